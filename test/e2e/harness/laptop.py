"""An operator's machine: it is no node of the Swarm, and has no token."""

import json
import os
import subprocess
from pathlib import Path

from .controller import binary
from .deployer import Deployer
from .engine import Json
from .lab import Finished, Host


class Laptop:
    """Aimed at `manager` by DOCKER_HOST, over its socket or over a real sshd."""

    def __init__(self, manager: Host, folder: Path, ssh: bool = False) -> None:
        self.hub = manager.lab.hub
        self.url = f"unix://{manager.socket}"
        self.env = {"HOME": str(folder), "PATH": os.environ["PATH"]}
        if ssh:
            login = Deployer(folder, manager.lab)
            login.serve_ssh(manager)
            self.url = f"ssh://root@{manager.address}"
            self.env["PATH"] = f"{login.programs}:{self.env['PATH']}"
        self.env["DOCKER_HOST"] = self.url

    def command(self, *words: object) -> list[object]:
        return ["env", "-i", *(f"{name}={value}" for name, value in self.env.items()), *words]

    def run(self, *arguments: object, check: bool = True) -> Finished:
        return self.hub.run(*self.command(binary(), *arguments), check=check)

    def ask(self, *arguments: object) -> Json:
        return json.loads(self.run(*arguments, "--json").stdout)

    def events(self, *arguments: object) -> list[Json]:
        lines = self.run("events", "--json", *arguments).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def begin(self, *arguments: object, output: Path) -> subprocess.Popen[bytes]:
        """Starts a command that ends with the lab at the latest."""
        return self.hub.spawn(*self.command(binary(), *arguments), log=output)
