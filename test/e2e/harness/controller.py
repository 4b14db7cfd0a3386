"""The controller as a process in a manager's network."""

import json
import os
import signal
import subprocess
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from .engine import Json
from .lab import Finished, Host, Reply
from .proxy import Proxy
from .releases import ROOT
from .wait import wait_for

DRAIN_TOKEN = "lab-drain-token"
REBALANCE_TOKEN = "lab-rebalance-token"
TREE = Path(os.environ.get("SWARMCTL_BUILD", ROOT / "build/release")).resolve()

# The defaults, but for waits that would only slow a test down.
QUICK = {
    "REBALANCE_BOOT_QUIESCENCE": "0s",
    "REBALANCE_STABILIZATION_DELAY": "2s",
    "REBALANCE_SERVICE_DELAY": "200ms",
    "REBALANCE_POLL_INTERVAL": "2s",
}


def binary() -> Path:
    path = Path(os.environ.get("SWARMCTL_BIN", ROOT / "build/swarmctl")).resolve()
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing: run hack/build, or set SWARMCTL_BIN")
    return path


def bearer(token: str | None) -> dict[str, str]:
    return {} if token is None else {"Authorization": f"Bearer {token}"}


class Controller:
    """Starts at once, and ends with the lab. Keyword arguments are its environment.

    It reaches the Engine through `proxy`, which records every request and can hold one.
    """

    def __init__(
        self, host: Host, port: int = 9876, program: Path | None = None, /, **env: str
    ) -> None:
        self.host = host
        self.program = program or binary()
        self.address = f"{host.address}:{port}"
        self.loopback = f"127.0.0.1:{port}"
        self.dir = Path(tempfile.mkdtemp(prefix="controller-", dir=host.lab.dir))
        self.proxy = Proxy(self.dir / "docker.sock", host.socket, host.lab.note)
        (self.dir / "drain_token").write_text(DRAIN_TOKEN + "\n")
        (self.dir / "rebalance_token").write_text(REBALANCE_TOKEN + "\n")
        self.env = {
            "DOCKER_HOST": f"unix://{self.proxy.path}",
            "SWARMCTL_LISTEN": f":{port}",
            "SWARMCTL_DRAIN_TOKEN_FILE": str(self.dir / "drain_token"),
            "SWARMCTL_REBALANCE_TOKEN_FILE": str(self.dir / "rebalance_token"),
            "HEARTBEAT_PATH": str(self.dir / "heartbeat"),
            # Nothing listens here, and nothing must ever ask the real metadata server.
            "GCE_METADATA_HOST": "127.0.0.1:9",
            **QUICK,
            **env,
        }
        self._log_start = 0
        self._ended = False  # By the test, as opposed to a crash.
        self.start()
        host.lab.cleanups.callback(self._close)

    def command(self, *arguments: object) -> list[object]:
        variables = [f"{name}={value}" for name, value in self.env.items()]
        return ["env", "-i", *variables, self.program, *arguments]

    def start(self, **env: str) -> None:
        """Starts a new process, with further settings. logs() begins afresh."""
        self.env |= env
        self._ended = False
        with open(self.dir / "stdout", "ab") as out, open(self.dir / "stderr", "ab") as err:
            self._log_start = out.tell()
            command = self.host.command(*self.command())
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )
        wait_for("the controller to listen", lambda: self.alive() and self.local("GET", "/healthz"))

    def alive(self) -> bool:
        """True, or fails with what the process said as it died."""
        status = self.process.poll()
        assert status is None, f"the controller exited {status}:\n{self.output()[-4000:]}"
        return True

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """Returns the exit status."""
        self.host.lab.note(f"{how.name} to the controller on {self.host.name}")
        self.process.send_signal(how)
        return self.wait()

    def wait(self) -> int:
        self._ended = True
        return self.process.wait(timeout=90)

    def _close(self) -> None:
        """A crash fails the test, as does an unclean exit, which is how sanitizers report a leak."""
        try:
            self.proxy.cut_all()
            if not self._ended and self.alive():
                status = self.stop()
                assert status == 0, f"the controller exited {status}:\n{self.output()[-4000:]}"
        finally:
            self.process.kill()
            self.process.wait()
            self.proxy.close()

    def output(self) -> str:
        """Everything that this and earlier processes wrote."""
        return (self.dir / "stdout").read_text() + (self.dir / "stderr").read_text()

    def logs(self, msg: str | None = None) -> list[Json]:
        """This process's log records, or those with a given message."""
        lines = (self.dir / "stdout").read_bytes()[self._log_start :].split(b"\n")[:-1]
        return [record for record in map(json.loads, lines) if msg in (None, record["msg"])]

    def await_log(self, msg: str, count: int = 1, timeout: float = 120) -> Json:
        """Returns the `count`th record with this message."""
        found = wait_for(
            repr(msg), lambda: self.alive() and self.logs(msg)[count - 1 :] or None, timeout
        )
        return found[0]

    def await_leading(self) -> "Controller":
        self.await_log("became leader; seeded known workers")
        return self

    def leads(self) -> bool:
        return bool(self.local("GET", "/healthz").json["leader"])

    def cli(self, *arguments: object, check: bool = True) -> Finished:
        """Runs a subcommand beside the controller, as `docker exec` would."""
        return self.host.run(*self.command(*arguments), check=check)

    def ask(self, *arguments: object) -> Json:
        """What a subcommand prints with --json, whatever its exit status."""
        finished = self.cli(*arguments, "--json", check=False)
        assert finished.stdout, finished.stderr
        return json.loads(finished.stdout)

    def local(self, method: str, path: str, token: str | None = REBALANCE_TOKEN) -> Reply:
        """A request over the manager's loopback."""
        return self.host.http(method, self.loopback, path, bearer(token))

    def drain(
        self,
        caller: Host,
        method: str = "POST",
        token: str | None = DRAIN_TOKEN,
        timeout: float = 240,
    ) -> Reply:
        return caller.http(method, self.address, "/drain", bearer(token), timeout)

    def begin_drain(self, caller: Host) -> Future[Reply]:
        """drain(), in the background."""
        pool = ThreadPoolExecutor(1)
        try:
            return pool.submit(self.drain, caller)
        finally:
            pool.shutdown(wait=False)

    def status(self) -> Json:
        return self.local("GET", "/status").json

    def passes(self) -> list[Json]:
        """This process's "rebalance complete" records."""
        return self.logs("rebalance complete")

    def await_pass(self, count: int = 1) -> Json:
        return self.await_log("rebalance complete", count, timeout=240)

    def begin_rebalance(self) -> None:
        reply = self.local("POST", "/rebalance")
        assert reply.status == 202, reply

    def rebalance(self) -> Json:
        """Runs a manual pass and returns its "rebalance complete" record."""
        done = len(self.passes())
        self.begin_rebalance()
        return self.await_pass(done + 1)

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have these labels."""
        series = [line.rsplit(" ", 1) for line in self.local("GET", "/metrics").text.splitlines()]
        values = [
            float(parts[1])
            for parts in series
            if parts[0].split("{")[0] == name
            and all(f'{key}="{value}"' in parts[0] for key, value in labels.items())
        ]
        assert values, f"no series {name} with {labels}"
        return sum(values)
