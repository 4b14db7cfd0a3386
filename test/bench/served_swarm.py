"""A server that plays a manager's Engine for a seeded cluster, and the leader's part in a request.

The cluster never changes. What commands create is kept beside it, and its tasks run at once.
"""

import json
import socketserver
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from multiprocessing import Pipe, Process
from multiprocessing.connection import Connection
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import big_cluster
from harness.engine import Json
from shapes import MANAGERS, NAMESPACE, SHAPES, Swarm

KINDS = ("nodes", "services", "tasks", "networks", "secrets", "configs")
TOKEN = b"a-drain-token\n"


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def compact(value: Json) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def identity(item: Json) -> str:
    return str(item.get("ID") or item["Id"])


def keys(item: Json) -> Iterator[tuple[str, str]]:
    """The filters that it passes."""
    spec = item.get("Spec", item)
    yield "id", identity(item)
    for key, value in (("name", "Name"), ("role", "Role")):
        if value in spec:
            yield key, spec[value]
    for key, value in (("service", "ServiceID"), ("node", "NodeID")):
        if value in item:
            yield key, item[value]
    for name, value in (spec.get("ContainerSpec", spec).get("Labels") or {}).items():
        yield "label", name
        if name == NAMESPACE:
            yield "label", f"{name}={value}"


class Objects:
    """Those of one kind. The seeded ones are encoded once, so a list costs the server little."""

    def __init__(self, seeded: list[Json]) -> None:
        texts = [compact(item) for item in seeded]
        self.whole = b",".join(texts)
        self.index: dict[tuple[str, str], list[bytes]] = defaultdict(list)
        for item, text in zip(seeded, texts):
            for key in keys(item):
                self.index[key].append(text)
        self.made: dict[str, Json] = {}

    def parts(self, filters: Json) -> list[bytes]:
        """No command sends more than one kind of filter."""
        made = list(self.made.values())
        if not filters:
            return [self.whole] * bool(self.whole) + [compact(item) for item in made]
        [(kind, values)] = filters.items()
        wanted = {(kind, value) for value in values}
        seeded = [text for key in sorted(wanted) for text in self.index.get(key, [])]
        return seeded + [compact(item) for item in made if wanted.intersection(keys(item))]

    def made_as(self, name: str) -> Json:
        wanted = {("id", name), ("name", name)}
        return next((item for item in self.made.values() if wanted.intersection(keys(item))), None)

    def find(self, name: str) -> Json:
        seeded = self.index.get(("id", name)) or self.index.get(("name", name))
        return json.loads(seeded[0]) if seeded else self.made_as(name)


def answer(request: Json) -> Json:
    """A success, in the fields that the commands read."""
    drained = {"status": "drained", "hostname": "worker", "availability": "active"}
    reply = drained | {"moved": 1, "pass": 1, "exit_reason": "balanced", "succeeded": True}
    reply["paused"] = request["command"] == "pause"
    return request | {"heard": request["asked"], "pass": 1, "answers": [reply]}


class Engine:
    def __init__(self, swarm: Swarm) -> None:
        self.lock = threading.Lock()
        self.objects = {kind: Objects(getattr(swarm, kind, [])) for kind in KINDS}
        self.version = 1_000_000
        self.leader = swarm.nodes[0]
        self.usage = swarm.usage
        # A history that is full.
        for page in range(1, 33):
            event = {"time": now(), "type": "move", "message": "moved a task of a service"}
            events = [event | {"id": f"{page}-{number}"} for number in range(100)]
            self.store(f"swarmctl-events-{page}", "swarmctl.events", events=events, full=True)
        if self.usage:
            self.store("swarmctl-usage", "swarmctl.usage", time=big_cluster.STAMP, **self.usage)
            self.store("swarmctl-usage-confirmed", "swarmctl.usage")

    def store(self, name: str, label: str, **record: Json) -> None:
        spec = {"Name": name, "Labels": {label: compact({"v": 1} | record).decode()}}
        self.write("configs", self.objects["configs"].made_as(name), spec)

    def confirm_usage(self) -> None:
        if self.usage:
            self.store(
                "swarmctl-usage-confirmed", "swarmctl.usage", of=big_cluster.STAMP, time=now()
            )

    def write(self, kind: str, old: Json, spec: Json) -> Json:
        self.version += 1
        item = dict(old or big_cluster.header(kind, self.version) | {"CreatedAt": now()})
        item |= {"Version": {"Index": self.version}, "UpdatedAt": now(), "Spec": spec}
        if kind == "networks":
            item = spec | {"Id": item["ID"], "Scope": "swarm"}
        if request := (spec.get("Labels") or {}).get("swarmctl.request"):
            spec["Labels"]["swarmctl.request"] = json.dumps(answer(json.loads(request)))
        if kind == "services" and not old:
            task = big_cluster.task(self.version, item, 1, MANAGERS)
            self.objects["tasks"].made[task["ID"]] = task
        # So that each run finds the same record of data.
        if not (old and spec["Name"] == "swarmctl-data"):
            self.objects[kind].made[identity(item)] = item
        return item

    def remove(self, kind: str, item: Json) -> None:
        del self.objects[kind].made[identity(item)]
        tasks = self.objects["tasks"]
        tasks.made = {k: v for k, v in tasks.made.items() if v["ServiceID"] != identity(item)}


class Handler(big_cluster.Handler):
    engine: Engine

    def route(self) -> tuple[str, str, Json]:
        """The kind, the name and the query."""
        url = urlsplit(self.path)
        parts = url.path.split("/")[2 if url.path.startswith("/v1.") else 1 :]
        return parts[0], "".join(parts[1:2]), parse_qs(url.query)

    def send(self, parts: list[bytes]) -> None:
        self.begin(sum(map(len, parts)))
        for part in parts:
            self.wfile.write(part)

    def missing(self) -> None:
        self.reply({"message": f"{self.path} not found"}, 404)

    def send_objects(self, kind: str, filters: Json) -> None:
        with self.engine.lock:
            if kind == "configs":
                self.engine.confirm_usage()
            parts = self.engine.objects[kind].parts(filters)
        self.send([b"[", *parts[:1], b"".join(b"," + part for part in parts[1:]), b"]"])

    def do_GET(self) -> None:
        kind, name, query = self.route()
        if kind in KINDS and not name:
            return self.send_objects(kind, json.loads(query.get("filters", ["{}"])[0]))
        if kind in ("_ping", "events"):
            return super().do_GET()
        swarm = {"NodeID": self.engine.leader["ID"], "LocalNodeState": "active"}
        swarm |= {"ControlAvailable": True, "Cluster": {"ID": "cluster"}}
        fixed = {
            ("info", ""): {"Name": "node-00000", "Architecture": "x86_64", "Swarm": swarm},
            ("images", "json"): [],
            ("containers", "json"): [{"Id": "controller"}] if "filters" in query else [],
            ("volumes", ""): {"Volumes": []},
        }
        with self.engine.lock:
            found = (
                self.engine.objects[kind].find(name) if kind in KINDS else fixed.get((kind, name))
            )
        return self.missing() if found is None else self.reply(found)

    def do_POST(self) -> None:
        kind, name, _ = self.route()
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])) or "{}")
        if kind == "containers":
            return self.reply({"Id": "exec"}, 201)
        if kind == "exec":
            return self.send([b"\1\0\0\0", len(TOKEN).to_bytes(4, "big"), TOKEN])
        with self.engine.lock:
            old = self.engine.objects[kind].made_as(body["Name"] if name == "create" else name)
            if name == "create" and old:
                return self.reply({"message": "the name already exists"}, 409)
            if name != "create" and not old:
                return self.reply({"message": "the seeded cluster never changes"}, 500)
            written = identity(self.engine.write(kind, old, body))
        return self.reply({"ID": written, "Id": written}, 200 if old else 201)

    def do_DELETE(self) -> None:
        kind, name, _ = self.route()
        with self.engine.lock:
            if item := self.engine.objects[kind].made_as(name):
                self.engine.remove(kind, item)
        return self.begin(0, 204) if item else self.missing()


@dataclass
class Served:
    """A cluster that is being served, and what commands may name in it."""

    dir: Path
    services: int
    tasks: int
    megabytes: float
    busy: str  # The worker with the most tasks.
    database: str  # A service with a volume.
    home: str  # Its node.
    stateless: str  # A service with none.

    @property
    def socket(self) -> Path:
        return self.dir / "docker.sock"


def describe(swarm: Swarm, engine: Engine, folder: Path) -> Served:
    hostnames = {node["ID"]: node["Description"]["Hostname"] for node in swarm.nodes}
    names = {service["ID"]: service["Spec"]["Name"] for service in swarm.services}
    with_data = [t for t in swarm.tasks if t["Slot"] and "Mounts" in t["Spec"]["ContainerSpec"]]
    busy = max(swarm.workers, key=lambda worker: worker.tasks)
    first = next(task for task in with_data if task["DesiredState"] == "running")
    return Served(
        folder,
        len(swarm.services),
        len(swarm.tasks),
        sum(len(objects.whole) for objects in engine.objects.values()) / 1e6,
        f"node-{busy.number:05}",
        names[first["ServiceID"]],
        hostnames[first["NodeID"]],
        next(
            names[t["ServiceID"]]
            for t in swarm.tasks
            if t["Slot"] and "Mounts" not in t["Spec"]["ContainerSpec"]
        ),
    )


def run_server(shape: str, workers: int, folder: Path, ready: Connection) -> None:
    swarm = SHAPES[shape](workers)
    Handler.engine = Engine(swarm)
    served = describe(swarm, Handler.engine, folder)
    del swarm
    with socketserver.ThreadingUnixStreamServer(str(served.socket), Handler) as server:
        ready.send(served)
        server.serve_forever()


@contextmanager
def serve(shape: str, workers: int, folder: Path) -> Iterator[Served]:
    """The server is a process of its own, so that no measurement counts it."""
    ours, theirs = Pipe()
    process = Process(target=run_server, args=(shape, workers, folder, theirs), daemon=True)
    process.start()
    theirs.close()
    try:
        yield ours.recv()
    finally:
        process.kill()
        process.join()
