"""The worker hook's commands and variables, with stubs for the manager, Docker and systemd."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from harness import ROOT
from harness.stub import StubServer, stub_program

from .programs import run


def probe(folder: Path) -> Iterator[str]:
    left = folder / "left"
    stub_program(folder, "systemctl", "echo stopping")
    stub_program(folder, "docker", f'[[ $* != "swarm leave" ]] || >{left}; echo active false')
    (folder / "token").write_text("from-file")
    status, answer = [200], {"status": "drained"}
    with closing(StubServer(lambda _: (status[0], answer))) as manager:
        env = {
            "PATH": f"{folder}:/usr/bin:/bin",
            "SWARMCTL_MANAGERS": "127.0.0.1",
            "SWARMCTL_PORT": str(manager.port),
            "SWARMCTL_DRAIN_TOKEN_FILE": str(folder / "token"),
            "SWARMCTL_HOOK_BUDGET": "10",
            # Not dpkg's own, which anything else on this machine may hold.
            "SWARMCTL_REBOOT_LOCKS": str(folder / "lock"),
        }

        def effect(command: str, **more: str) -> str:
            manager.calls.clear()
            left.unlink(missing_ok=True)
            ended = run(env | more, ROOT / "worker/swarmctl-worker-hook", command)
            sent = [call for call in manager.calls if call.path.partition("?")[0] == "/drain"]
            done = sorted({f"{c.method} /drain as {c.headers['Authorization']}" for c in sent})
            done += ["leaves the Swarm"] * left.exists() + [f"exits {ended.returncode}"]
            settings = [f"{name}={value}" for name, value in more.items()]
            return f"{' '.join([*settings, command])}: {', '.join(done)}"

        yield from map(effect, ["leave", "drain", "undrain", "start", "stop", "-h", "--help"])
        if "POST /drain as Bearer from-file" in effect("drain"):
            yield "SWARMCTL_MANAGERS, SWARMCTL_PORT and SWARMCTL_DRAIN_TOKEN_FILE are read"
        for mode in "leave", "drain":
            yield from (effect(command, SWARMCTL_HOOK_MODE=mode) for command in ("start", "stop"))
        yield effect("drain", SWARMCTL_DRAIN_TOKEN_COMMAND="echo from-command")

        flag, rebooted = folder / "reboot-required", folder / "rebooted"
        flag.touch()
        answer["status"] = "reboot"
        turn = {"SWARMCTL_REBOOT_FILE": str(flag), "SWARMCTL_REBOOT_COMMAND": f": >{rebooted}"}
        run(env | turn, ROOT / "worker/swarmctl-worker-hook", "turn")
        if rebooted.exists():
            yield "turn runs SWARMCTL_REBOOT_COMMAND if SWARMCTL_REBOOT_FILE exists"

        # Without the variable it would try for 70 s, which is longer than run() allows.
        status[0] = 503
        yield effect("drain", SWARMCTL_HOOK_BUDGET="3")
