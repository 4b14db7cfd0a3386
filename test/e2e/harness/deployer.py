"""An operator who runs hack/deploy against a lab."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from .controller import binary
from .engine import Json
from .lab import Finished, Host, Lab
from .releases import ROOT
from .stub import stub_program
from .wait import wait_for

SERVICE = "swarmctl_swarmctl"
REPOSITORY = "swarmctl.invalid/swarmctl"

# One project, in which m1 is swarm-mgr-1. Any other call fails.
GCLOUD = r"""
cd "$(dirname "$0")"
echo "$@" >>gcloud.log
[[ " $* " == *" --project=lab-project "* ]] || exit 2
case "$1 $2 $3" in
  'compute instances list') printf 'swarm-worker-1\tzone-a\nswarm-mgr-1\tzone-b\n' ;;
  'compute ssh swarm-mgr-1')
    [[ $* == *" --zone=zone-b --tunnel-through-iap "* ]] || exit 2
    [[ $* == *" --ssh-key-expire-after="* ]] || exit 2
    while [[ $1 != -- ]]; do
      [[ $1 != --command=* ]] || command=${1#*=}
      shift
    done
    exec ssh "${@:2}" root@192.0.2.11 "$command"
    ;;
  'secrets versions access') cat "../${5#--secret=}" ;;
  *) exit 2 ;;
esac
"""


class Deployer:
    """Works in `folder`, which is also its home. `settings` become its environment file."""

    def __init__(self, folder: Path, lab: Lab | None = None) -> None:
        self.folder, self.lab = folder, lab
        self.programs = folder / "bin"
        stub_program(self.programs, "gcloud", GCLOUD)
        self.settings: Json = {
            "managers": self.sockets() or [f"unix://{folder}/none.sock"],
            "image": REPOSITORY,
            "tokens_from": "files",
            "drain_token": "drain",
            "rebalance_token": "rebalance",
        }

    def sockets(self) -> list[str]:
        return [f"unix://{self.lab[name].socket}" for name in self.lab.managers] if self.lab else []

    def write_tokens(self, **tokens: str) -> None:
        for name, token in tokens.items():
            (self.folder / name).write_text(token + "\n")

    def run(self, *arguments: str, env: str = "", expect: int = 0, **variables: str) -> str:
        """Returns all that hack/deploy printed."""
        if not env:
            env = str(self.folder / "env.yaml")
            Path(env).write_text(json.dumps(self.settings))
        result = subprocess.run(
            (self.lab.hub.command() if self.lab else [])
            + ["env", f"DOCKER_HOST=unix://{self.folder}/none.sock"]
            + [f"{name}={value}" for name, value in variables.items()]
            + [str(ROOT / "hack/deploy"), "--env", env, *arguments],
            env={
                "HOME": str(self.folder),
                "PATH": f"{self.programs}:{os.environ['PATH']}",
                "SWARMCTL_BIN": str(binary()),
            },
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert result.returncode == expect, result.stdout
        return result.stdout

    def serve_ssh(self, host: Host) -> None:
        """Starts an sshd on a node, and makes this operator's `ssh` trust it and have its key."""
        key = self.folder / "key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        known = self.folder / "known_hosts"
        known.write_text(f"{host.address} {key.with_suffix('.pub').read_text()}")
        client = f"{shutil.which('ssh')} -F /dev/null -i {key} -o UserKnownHostsFile={known}"
        stub_program(self.programs, "ssh", f'exec {client} "$@"')

        options = [f"HostKey={key}", f"AuthorizedKeysFile={key}.pub", "StrictModes=no"]
        options += [f"ListenAddress={host.address}", "PidFile=none", "UsePAM=yes"]
        host.lab.hack("enter", host.name, "mkdir", "/run/sshd")
        server = ["/usr/sbin/sshd", "-f", "/dev/null", *(f"-o{option}" for option in options)]
        host.lab.hack("enter", host.name, *server)
        login = [self.programs / "ssh", f"root@{host.address}", "true"]
        wait_for("sshd", lambda: host.lab.hub.run(*login, check=False).returncode == 0)


def container(host: Host) -> Json:
    """The controller's container on a manager, as `docker inspect` gives it."""
    label = [f"com.docker.swarm.service.name={SERVICE}"]
    (found,) = host.engine.get("/containers/json", filters={"label": label})
    return host.engine.get(f"/containers/{found['Id']}/json")


def in_container(host: Host, *command: str, check: bool = True) -> Finished:
    return host.run("docker", "exec", container(host)["Id"], *command, check=check)
