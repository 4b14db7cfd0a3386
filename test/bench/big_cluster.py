"""A large cluster's Engine replies, and a server for them."""

import hashlib
import json
import socketserver
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from multiprocessing import Process
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from harness.engine import Json

STAMP = "2024-05-06T07:08:09.123456789Z"
REPLICAS = [1, 2, 3, 4, 6, 20]  # Six on average.
LISTS = ("nodes", "services", "tasks")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def header(kind: str, number: int) -> Json:
    identity = digest(kind, number)[:25]
    return {
        "ID": identity,
        "Version": {"Index": number + 9},
        "CreatedAt": STAMP,
        "UpdatedAt": STAMP,
    }


def node(number: int) -> Json:
    """Node 0 is the manager."""
    address = f"10.1.{number // 250}.{number % 250 + 1}"
    plugins = [("Log", name) for name in ("awslogs", "fluentd", "gelf", "journald", "json-file")]
    plugins += [("Network", name) for name in ("bridge", "host", "ipvlan", "macvlan", "overlay")]
    manager = {"Leader": True, "Reachability": "reachable", "Addr": f"{address}:2377"}
    return header("node", number) | {
        "Spec": {
            "Labels": {"zone": f"zone-{number % 3}"},
            "Role": "worker" if number else "manager",
            "Availability": "active",
        },
        "Description": {
            "Hostname": f"node-{number:05}",
            "Platform": {"Architecture": "x86_64", "OS": "linux"},
            "Resources": {"NanoCPUs": 16 * 10**9, "MemoryBytes": 64 << 30},
            "Engine": {
                "EngineVersion": "27.3.1",
                "Plugins": [{"Type": kind, "Name": name} for kind, name in plugins],
            },
            "TLSInfo": {"TrustRoot": digest() * 9, "CertIssuerPublicKey": digest() * 2},
        },
        "Status": {"State": "ready", "Addr": address},
        **({} if number else {"ManagerStatus": manager}),
    }


def task_template(number: int, reserve: bool) -> Json:
    reservations = {"Reservations": {"MemoryBytes": (128 << number % 4) << 20}} if reserve else {}
    return {
        "ContainerSpec": {
            "Image": f"registry.invalid/team/app-{number}:1.2.3@sha256:{digest(number)}",
            "Labels": {"com.docker.stack.namespace": f"stack-{number // 10}"},
            "Env": [f"SETTING_NUMBER_{n}={digest(number, n)[:24]}" for n in range(10)],
            "Healthcheck": {"Test": ["CMD", "/app", "healthcheck"], "Interval": 10**10},
            "Secrets": [
                {
                    "File": {"Name": "token", "UID": "0", "GID": "0", "Mode": 292},
                    "SecretID": digest("secret", number)[:25],
                    "SecretName": f"app-{number}-token",
                }
            ],
            "Isolation": "default",
        },
        "Resources": {"Limits": {"MemoryBytes": 2 << 30}} | reservations,
        "RestartPolicy": {"Condition": "any", "Delay": 5 * 10**9, "MaxAttempts": 0},
        "Placement": {
            "Constraints": ["node.role==worker"],
            "Platforms": [{"Architecture": "amd64", "OS": "linux"}],
        },
        "Networks": [{"Target": digest("network")[:25], "Aliases": [f"app-{number}"]}],
        "ForceUpdate": 0,
    }


def service(number: int, replicas: int, reserve: bool) -> Json:
    spec = {
        "Name": f"stack-{number // 10}_app-{number}",
        "Labels": {"com.docker.stack.namespace": f"stack-{number // 10}"},
        "TaskTemplate": task_template(number, reserve),
        "Mode": {"Replicated": {"Replicas": replicas}},
        "UpdateConfig": {"Parallelism": 1, "FailureAction": "pause", "Order": "start-first"},
        "EndpointSpec": {"Mode": "vip"},
    }
    virtual_ip = {"NetworkID": digest("network")[:25], "Addr": "10.128.0.2/9"}
    return header("service", number) | {
        "Spec": spec,
        "PreviousSpec": spec,
        "Endpoint": {"Spec": {"Mode": "vip"}, "VirtualIPs": [virtual_ip]},
        "UpdateStatus": {"State": "completed", "StartedAt": STAMP, "Message": "update completed"},
    }


def task(number: int, owner: Json, slot: int, host: int) -> Json:
    network = header("network", 0) | {
        "Spec": {"Name": "apps", "Labels": {}, "DriverConfiguration": {"Name": "overlay"}},
        "DriverState": {"Name": "overlay", "Options": {"vxlanid_list": "4097"}},
        "IPAMOptions": {"Driver": {"Name": "default"}, "Configs": [{"Subnet": "10.128.0.0/9"}]},
    }
    return header("task", number) | {
        "Labels": {},
        "Spec": owner["Spec"]["TaskTemplate"],
        "ServiceID": owner["ID"],
        "Slot": slot,
        "NodeID": header("node", host)["ID"],
        "Status": {
            "Timestamp": STAMP,
            "State": "running",
            "Message": "started",
            "ContainerStatus": {"ContainerID": digest(number), "PID": 4321, "ExitCode": 0},
            "PortStatus": {},
        },
        "DesiredState": "running",
        "NetworksAttachments": [{"Network": network, "Addresses": ["10.128.0.3/9"]}],
    }


@dataclass
class Cluster:
    """`workers` that hold 30 tasks each, and a tenth as many new ones that hold none."""

    dir: Path
    workers: int
    reserve: bool = False  # Tasks reserve memory, of four sizes.

    @property
    def files(self) -> list[Path]:
        return [self.dir / f"{name}.json" for name in LISTS]

    @property
    def least_moves(self) -> int:
        """Without reservations: each new worker needs the average, rounded down."""
        new = self.workers // 10
        return new * (self.workers * 30 // (self.workers + new))

    def write(self) -> None:
        count = self.workers * 5
        sizes = [REPLICAS[n % 6] if n < count - count % 6 else 6 for n in range(count)]
        services = [service(n, size, self.reserve) for n, size in enumerate(sizes)]
        slots = ((owner, n + 1) for owner, size in zip(services, sizes) for n in range(size))
        lists: list[Iterable[Json]] = [
            map(node, range(1 + self.workers * 11 // 10)),
            services,
            (task(n, owner, slot, 1 + n % self.workers) for n, (owner, slot) in enumerate(slots)),
        ]
        for path, items in zip(self.files, lists):
            with path.open("w") as file:
                for n, item in enumerate(items):
                    file.write(("," if n else "[") + json.dumps(item, separators=(",", ":")))
                file.write("]\n")

    def relists(self) -> list[tuple[float, float]]:
        """When the sending of each whole list began and ended, by time.monotonic()."""
        lines = (self.dir / "sent").read_text().splitlines()
        return [(float(line.split()[0]), float(line.split()[1])) for line in lines]

    @contextmanager
    def served(self) -> Iterator[str]:
        """Yields a DOCKER_HOST. The server is a process of its own, so it slows no measurement."""
        path = self.dir / "docker.sock"
        with socketserver.ThreadingUnixStreamServer(str(path), Handler) as server:
            process = Process(target=server.serve_forever, daemon=True)
            process.start()
            try:
                yield f"unix://{path}"
            finally:
                process.kill()
                process.join()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, format: str, *args: object) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def begin(self, length: int, status: int = 200) -> None:
        self.send_response(status)
        self.send_header("Api-Version", "1.47")
        self.send_header("Content-Length", str(length))
        self.end_headers()

    def reply(self, value: Json, status: int = 200) -> None:
        body = json.dumps(value).encode()
        self.begin(len(body), status)
        self.wfile.write(body)

    def send_list(self, name: str) -> None:
        folder = Path(self.connection.getsockname()).parent
        began = time.monotonic()
        with (folder / f"{name}.json").open("rb") as file:
            self.begin((folder / f"{name}.json").stat().st_size)
            self.connection.sendfile(file)
        with (folder / "sent").open("a") as log:
            print(began, time.monotonic(), file=log)

    def do_POST(self) -> None:
        """The controller's reports are taken, and forgotten."""
        self.rfile.read(int(self.headers["Content-Length"]))
        self.reply({"ID": "config"}, 201 if self.path.endswith("/configs/create") else 500)

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        name = url.path.rpartition("/")[2]
        manager = node(0)
        if name == "_ping":
            self.reply("OK")
        elif name == "info":
            swarm = {"NodeID": manager["ID"], "LocalNodeState": "active", "ControlAvailable": True}
            self.reply({"Swarm": swarm})
        elif name == "events":
            self.begin(1)
            self.rfile.read()
        elif name in LISTS and "filters" not in parse_qs(url.query):
            self.send_list(name)
        elif name in ("nodes", manager["ID"]):
            self.reply([manager] if name == "nodes" else manager)
        elif name == "configs":
            self.reply([])
        elif "/configs/" in url.path:
            self.reply({"message": "no such config"}, 404)
        else:
            self.reply({"message": f"the benchmark does not serve {self.path}"}, 500)
