"""Deploys swarmctl to the Swarm that an environment describes."""

import argparse
import hashlib
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from . import tokens
from .commands import ROOT, Failure, output, say
from .environment import Environment, load
from .managers import Manager, aimed_at, docker_gid, reach, unreached
from .variables import Variables, choose, passed_on

STACK = "swarmctl"
SERVICE = "swarmctl_swarmctl"


def image_tag(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,127}", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not an image tag")
    return text


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="hack/deploy",
        description=__doc__,
        epilog="It runs the swarmctl that SWARMCTL_BIN names, or else the one from hack/build.",
    )
    add = parser.add_argument
    add("--env", required=True, metavar="NAME", help="envs/NAME.yaml, or the path of such a file")
    image = parser.add_mutually_exclusive_group(required=True)
    image.add_argument("--image-tag", type=image_tag, metavar="TAG", help="deploy this tag")
    image.add_argument(
        "--build", action="store_true", help="build the image on each manager, with no registry"
    )
    add("--manager", action="append", default=[], help="replaces the file's managers; repeatable")
    add("--wait", action="store_true", help="fail unless it becomes healthy on every manager")
    add("--timeout", default="10m", help="how long to wait (default: %(default)s)")
    add("--diff", action="store_true", help="only show what would change; exit 1 if anything would")
    return parser.parse_args()


def find_binary() -> Path:
    if named := os.environ.get("SWARMCTL_BIN"):
        return Path(named).resolve()
    if subprocess.run([ROOT / "hack/build"]).returncode != 0:
        raise Failure("hack/build failed; SWARMCTL_BIN can name a swarmctl built elsewhere")
    return ROOT / "build/swarmctl"


def check_settings(binary: Path, environment: Environment, chosen: Variables) -> None:
    """The controller judges its own settings here, rather than by failing on a manager."""
    for note in chosen.notes:
        say(note)
    try:
        output(
            [binary, "run", "--check"], chosen.unknown | chosen.listed | chosen.further, warn=True
        )
    except Failure as error:
        raise Failure(f"the settings for {environment.path} do not pass: {error}") from None


def live_mode(manager: Manager) -> str | None:
    rows = manager.docker("service", "ls", "--format={{.Name}} {{.Mode}}").splitlines()
    return dict(row.split(maxsplit=1) for row in rows).get(SERVICE)


def apply(
    command: list[str], variables: dict[str, str], extra: dict[str, str], values: dict[str, str]
) -> int:
    """Runs a stack command on compose.yml, with the tokens and further variables beside it."""
    literal = {name: value.replace("$", "$$") for name, value in extra.items()}
    override = {"services": {"swarmctl": {"environment": literal}}}
    descriptors = {f"{key.upper()}_PATH": tokens.in_memory(token) for key, token in values.items()}
    return subprocess.run(
        [*command, "-c", ROOT / "compose.yml", "-c", "-", STACK],
        input=json.dumps(override, ensure_ascii=False).encode(),
        env=variables | {name: f"/dev/fd/{number}" for name, number in descriptors.items()},
        pass_fds=list(descriptors.values()),
    ).returncode


def deploy(
    options: argparse.Namespace,
    environment: Environment,
    chosen: Variables,
    binary: Path,
    managers: list[Manager],
) -> int:
    settings, manager = environment.settings, managers[0]
    gid = settings["docker_gid"] or str(docker_gid(managers))
    if others := ", ".join(unreached(managers)):
        if options.build:
            raise Failure(f"--build must reach every manager; add --manager for {others}")
        say(f"Not reached, so their docker group is taken to be {gid}: {others}")

    mode = live_mode(manager)
    if settings["tokens_from"] == "generated" and not options.diff:
        tokens.generate_missing(environment, deployed=mode is not None)
    values = tokens.fetch(environment)

    # A tag that follows the binary makes a new build roll out, and an equal one change nothing.
    tag = options.image_tag or "build-" + hashlib.sha256(binary.read_bytes()).hexdigest()[:12]
    image = f"{settings['image']}:{tag}"
    # A secret that another tool made may hold any token, so it is replaced.
    command = [str(binary), "stack", "diff" if options.diff else "apply", "--rotate-secrets"]
    if settings["registry_auth"] == "true":
        command.append("--with-registry-auth")
    if options.build:
        command.append("--resolve-image=never")
    if not options.diff:
        for target in managers if options.build else []:
            say(f"Building {image} on {target.hostname}")
            output([ROOT / "hack/image", image, binary], aimed_at(target.socket), timeout=900)
        if mode not in (None, "global"):
            say(f"{SERVICE} is {mode}, and Swarm cannot change a mode: recreating it")
            command.append("--recreate")
        command.append(f"--timeout={options.timeout}" if options.wait else "--detach")
        say(f"Deploying {image} through {manager.hostname}")

    variables = aimed_at(manager.socket) | chosen.listed
    variables |= {"IMAGE": image, "DOCKER_GID": gid, "MEMORY_LIMIT": settings["memory_limit"]}
    return apply(command, variables, chosen.further, values)


def main() -> int:
    options = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        environment = load(options.env, options.manager)
        binary = find_binary()
        chosen = choose(environment, os.environ, passed_on())
        check_settings(binary, environment, chosen)
        with reach(environment) as managers:
            return deploy(options, environment, chosen, binary, managers)
    except (Failure, OSError) as error:
        print(f"deploy: {error}", file=sys.stderr)
        return 2 if options.diff else 1
    except KeyboardInterrupt:
        print("deploy: interrupted; run it again to finish", file=sys.stderr)
        return 130
