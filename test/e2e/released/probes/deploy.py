"""hack/deploy's flags and keys, and the variables of compose.yml."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, Json, binary
from harness.stub import stub_program

from .programs import run

# The keys of an environment file that become variables of the controller.
SETTINGS = {
    "gcp_project": "some-project",
    "rebalance_strategy": "force-update",
    "drain_strategy": "swarm",
    "triggers": "return",
    "phase": "2",
    "instance_group": "some-group",
    "prometheus_url": "http://127.0.0.1:9/prometheus",
    "snitch_url": "http://127.0.0.1:9/snitch",
    "snitch_interval": "6h",
}
OTHER_KEYS: dict[str, list[Json]] = {
    "image": ["registry.invalid:5000/swarmctl"],
    "registry_auth": ["true", "false"],
    "docker_gid": ["999"],
    "memory_limit": ["512M", "1G"],
    "tokens_from": ["files", "generated", "secret-manager"],
    "drain_token": ["drain"],
    "rebalance_token": ["rebalance"],
    "managers": [["local"], ["unix:///a.sock"], ["ssh://me@127.0.0.1:9"], ["gcloud://mgr-*"]],
}
COMPOSE_VARIABLES = {
    "IMAGE": "some.invalid/image:1",
    "DOCKER_GID": "4242",
    "MEMORY_LIMIT": "123456789",
} | {
    name: f"value of {name}."
    for name in (
        "DRAIN_STRATEGY",
        "GOOGLE_CLOUD_PROJECT",
        "REBALANCE_PHASE",
        "REBALANCE_PROMETHEUS_URL",
        "REBALANCE_STRATEGY",
        "REBALANCE_TRIGGERS",
        "REBALANCE_WORKER_MIG_NAME",
        "SWARMCTL_SNITCH_INTERVAL",
        "SWARMCTL_SNITCH_URL",
    )
}


def _flags() -> Iterator[str]:
    shown = run({}, ROOT / "hack/deploy", "--help").stdout
    for line in re.findall(r"(?m)^  (-.*?)(?:  |$)", shown):
        yield from (f"hack/deploy {flag.split()[0]}" for flag in line.split(", "))


def _keys(folder: Path) -> Iterator[str]:
    """The stub refuses the settings, which ends each run before it looks for a manager."""
    stub_program(folder, "swarmctl", f"/usr/bin/env >{folder}/seen; exit 2")
    seen = folder / "seen"
    base = {key: values[0] for key, values in OTHER_KEYS.items()} | SETTINGS
    base["managers"] = [f"unix://{folder}/absent.sock"]

    def variables(**keys: object) -> list[str]:
        seen.write_text("")
        (folder / "env.yaml").write_text(json.dumps(base | keys))
        env = {"SWARMCTL_BIN": str(folder / "swarmctl"), "HOME": str(folder), "PATH": str(folder)}
        env["DOCKER_HOST"] = f"unix://{folder}/absent.sock"
        run(env, ROOT / "hack/deploy", "--env", folder / "env.yaml", "--image-tag=v1")
        return seen.read_text().splitlines()

    passed = variables(environment={"DRAIN_TIMEOUT": "30s"})
    if passed:
        yield "hack/deploy runs SWARMCTL_BIN"
    if "DRAIN_TIMEOUT=30s" in passed:
        yield "key environment sets any variable"
    for key, setting in SETTINGS.items():
        for name, _, value in (line.partition("=") for line in passed):
            if value == setting:
                yield f"key {key} sets {name}"
    for key, choices in OTHER_KEYS.items():
        yield from (f"key {key}: {json.dumps(c)}" for c in choices if variables(**{key: c}))


def _compose_file(folder: Path) -> Iterator[str]:
    (folder / "token").write_text("a token")
    paths = {"DRAIN_TOKEN_PATH": f"{folder}/token", "REBALANCE_TOKEN_PATH": f"{folder}/token"}

    def render(**more: str) -> str:
        env = COMPOSE_VARIABLES | paths | more
        shown = run(env, binary(), "stack", "render", "-c", ROOT / "compose.yml", "swarmctl")
        return shown.stdout + shown.stderr

    rendered = render()
    read = [name for name, value in COMPOSE_VARIABLES.items() if value in rendered]
    read += [name for name in paths if f"{folder}/absent" in render(**{name: f"{folder}/absent"})]
    yield from (f"compose.yml reads {name}" for name in read)


def probe(folder: Path) -> Iterator[str]:
    yield from _flags()
    yield from _keys(folder)
    yield from _compose_file(folder)
