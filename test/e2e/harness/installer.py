"""An operator who has only the binary, and runs `swarmctl install` against a lab."""

from pathlib import Path

from .controller import bearer, binary
from .debian import Debian
from .engine import Json
from .lab import Finished, Lab
from .wait import wait_for


class Installer:
    """Aimed at m1, from the lab's hub. No other program is on its PATH.

    With `debian`, it is the swarmctl that is installed there, and runs there.
    """

    def __init__(self, lab: Lab, home: Path, debian: Debian | None = None) -> None:
        self.lab, self.debian = lab, debian
        self.variables: dict[str, str | Path] = {
            "HOME": home,
            "PATH": home,
            "DOCKER_HOST": f"unix://{lab['m1'].socket}",
        }
        self.others = [f"--manager=unix://{lab[name].socket}" for name in lab.managers[1:]]
        self.printed = ""  # By every command but drain-token.

    def command(self, *arguments: object) -> list[object]:
        variables = [f"{name}={value}" for name, value in self.variables.items()]
        program = "/usr/bin/swarmctl" if self.debian else binary()
        return ["env", "-i", *variables, program, *arguments]

    def _run(self, *arguments: object, expect: int = 0, timeout: float = 800) -> Finished:
        command, hub = self.command(*arguments), self.lab.hub
        if self.debian:
            result = self.debian.run(*command, on=hub, check=False, timeout=timeout)
        else:
            result = hub.run(*command, check=False, timeout=timeout)
        assert result.returncode == expect, result.stdout + result.stderr
        return result

    def finish(self, *arguments: object, expect: int = 0, timeout: float = 800) -> Finished:
        result = self._run(*arguments, expect=expect, timeout=timeout)
        self.printed += result.stdout + result.stderr
        return result

    def run(self, *arguments: object, expect: int = 0) -> str:
        """Returns all that it printed."""
        result = self.finish(*arguments, expect=expect)
        return result.stdout + result.stderr

    def drain_token(self) -> str:
        return self._run("drain-token").stdout.strip()

    def ask_leader(self, worker: str, method: str, token: str) -> int:
        """The status that a worker gets for /drain. DELETE has no effect on an active one."""

        def ask() -> int | None:
            address = f"{self.lab[self.lab.leader()].address}:9876"
            status = self.lab[worker].http(method, address, "/drain", bearer(token)).status
            return None if status == 503 else status

        return wait_for("the leader to answer", ask, timeout=240)


def inventory(lab: Lab) -> dict[str, Json]:
    """All that an installation adds to, by name."""
    found = {
        kind: sorted(item["Spec"]["Name"] for item in lab.api.get(f"/{kind}"))
        for kind in ("services", "secrets", "configs")
    }
    networks = lab.api.get("/networks", filters={"scope": ["swarm"]})
    found["networks"] = sorted(network["Name"] for network in networks)
    for name in lab.managers:
        engine = lab[name].engine
        found[f"images on {name}"] = sorted(str(i["RepoTags"]) for i in engine.get("/images/json"))
        containers = engine.get("/containers/json", all="1")
        found[f"containers on {name}"] = sorted(c["Names"][0] for c in containers)
    return found
