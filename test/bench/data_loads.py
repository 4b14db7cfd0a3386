"""What the suite `data` moves: a service, the load on it, and a client that times its absence."""

import os
import random
import socket
import struct
import subprocess
import threading
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from harness import Json, Lab, wait_for
from harness.postgres import postgres_spec, programs, query
from harness.services import database

VOLUME = "db-data"
PGBENCH_BYTES_PER_SCALE = 15_700_000


def _published(spec: Json, port: int) -> Json:
    """In host mode, so that a client finds the service without IPVS."""
    spec["EndpointSpec"] = {
        "Ports": [{"TargetPort": port, "PublishedPort": port, "PublishMode": "host"}]
    }
    spec["TaskTemplate"].pop("Networks", None)
    return spec


class Load:
    """Its client asks either worker every 10 ms, and notes when it gets an answer."""

    name = ""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.addresses = [lab[name].address for name in lab.workers]
        self.serving = self.addresses[0]
        self.answers: list[float] = []
        self.stopped = threading.Event()

    def create(self, folder: Path) -> None:
        raise NotImplementedError

    def ask(self, address: str) -> None:
        """Raises OSError unless the service answers there."""
        raise NotImplementedError

    def work(self) -> None:
        """Runs beside the client until `stopped` is set."""

    def check(self) -> str:
        """Fails if data was lost; otherwise says what was checked."""
        raise NotImplementedError

    def start(self) -> None:
        self.threads = [
            threading.Thread(target=job, daemon=True) for job in (self._watch, self.work)
        ]
        for thread in self.threads:
            thread.start()

    def stop(self) -> None:
        self.stopped.set()
        for thread in self.threads:
            thread.join()

    def _watch(self) -> None:
        with self.lab.hub.network():
            while not self.stopped.wait(0.01):
                for address in sorted(self.addresses, key=lambda one: one != self.serving):
                    try:
                        self.ask(address)
                    except (OSError, HTTPException):
                        continue
                    self.serving = address
                    self.answers.append(time.monotonic())
                    break

    def pause_since(self, began: float) -> float:
        """The longest time with no answer, once the service answers again."""
        now = time.monotonic()
        wait_for("an answer", lambda: self.answers[-1] > now, 600)
        times = [at for at in self.answers if at > began]
        return max(later - earlier for earlier, later in zip(times, times[1:]))


class Postgres(Load):
    """Under pgbench, while the client adds numbered rows."""

    def __init__(self, lab: Lab, gigabytes: float) -> None:
        super().__init__(lab)
        self.name = f"PostgreSQL, {gigabytes:g} GB"
        self.scale = round(gigabytes * 1e9 / PGBENCH_BYTES_PER_SCALE) + 1
        self.connection: socket.socket | None = None
        self.number = 0
        self.acknowledged: set[int] = set()

    def _client(self, program: str, *options: object) -> list[str]:
        return self.lab.hub.command(
            programs() / program, "-h", self.serving, "-U", "postgres", *options
        )

    def create(self, folder: Path) -> None:
        spec = _published(postgres_spec(), 5432)
        container = spec["TaskTemplate"]["ContainerSpec"]
        container["Command"][-1] = container["Command"][-1].replace("8MB", "128MB")
        container["StopGracePeriod"] = 120 * 10**9
        self.lab.deploy(spec)
        wait_for(
            "PostgreSQL", lambda: query(self.lab.hub, self.serving, "create table t (n int)") == ""
        )
        made = subprocess.run(
            self._client("pgbench", "-iq", "-s", self.scale, "postgres"), capture_output=True
        )
        assert made.returncode == 0, made.stderr.decode()

    def _await_ready(self, connection: socket.socket) -> None:
        with connection.makefile("rb") as replies:
            while (head := replies.read(5))[:1] != b"Z":
                if len(head) < 5 or head[:1] == b"E":
                    raise ConnectionError("PostgreSQL refused")
                replies.read(struct.unpack("!I", head[1:])[0] - 4)
            replies.read(1)

    def ask(self, address: str) -> None:
        try:
            if self.connection is None:
                self.connection = socket.create_connection((address, 5432), timeout=0.2)
                self.connection.settimeout(30)
                hello = struct.pack("!I", 3 << 16) + b"user\0postgres\0\0"
                self.connection.sendall(struct.pack("!I", len(hello) + 4) + hello)
                self._await_ready(self.connection)
            self.number += 1
            sql = f"insert into t values ({self.number})\0".encode()
            self.connection.sendall(b"Q" + struct.pack("!I", len(sql) + 4) + sql)
            self._await_ready(self.connection)
            self.acknowledged.add(self.number)
        except OSError:
            if self.connection is not None:
                self.connection.close()
            self.connection = None
            raise

    def work(self) -> None:
        while not self.stopped.wait(0.2):
            if self.answers and time.monotonic() - self.answers[-1] < 0.2:
                subprocess.run(
                    self._client("pgbench", "-n", "-c", 4, "-T", 5, "postgres"), capture_output=True
                )

    def check(self) -> str:
        rows = set(map(int, (query(self.lab.hub, self.serving, "select n from t") or "").split()))
        assert self.acknowledged <= rows, f"{len(self.acknowledged - rows)} rows are lost"
        subprocess.run(self._client("pg_amcheck", "--install-missing", "--all"), check=True)
        return (
            f"all {len(self.acknowledged):,} acknowledged rows are there, and pg_amcheck is clean"
        )


class Tree(Load):
    """Small files behind a web server, which adds or rewrites twenty of them each second."""

    def __init__(self, lab: Lab, files: int) -> None:
        super().__init__(lab)
        self.name = f"{files:,} small files"
        self.files = files
        self.folders: list[Path] = []

    def create(self, folder: Path) -> None:
        spec = _published(database(), 80)
        change = (
            f"head -c 900 /dev/urandom >/data/$((RANDOM % {self.files // 1000}))/$((RANDOM % 1100))"
        )
        spec["TaskTemplate"]["ContainerSpec"]["Command"][-1] = (
            f"(while usleep 50000; do {change}; done) 2>/dev/null &\n"
            + spec["TaskTemplate"]["ContainerSpec"]["Command"][-1]
        )
        self.lab.deploy(spec)
        self.folders = [folder.parent / name / VOLUME / "_data" for name in self.lab.workers]
        sizes = random.Random(1)
        for number in range(self.files):
            path = self.folders[0] / str(number // 1000) / str(number % 1000)
            if number % 1000 == 0:
                path.parent.mkdir()
            path.write_bytes(sizes.randbytes(sizes.randint(100, 4000)))

    def ask(self, address: str) -> None:
        with closing(HTTPConnection(address, timeout=0.2)) as connection:
            connection.connect()
            connection.sock.settimeout(30)
            connection.request("GET", "/")
            connection.getresponse().read()

    def check(self) -> str:
        top = self.folders[self.addresses.index(self.serving)]
        count = sum(len(os.listdir(top / str(n))) for n in range(self.files // 1000))
        assert count >= self.files
        return f"{count:,} files are there"
