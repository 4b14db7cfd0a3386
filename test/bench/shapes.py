"""Seeded clusters that look like people's: mostly one replica, with all that limits placement."""

import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import big_cluster
from harness.engine import Json

MANAGERS = 3
MIB = 1 << 20
GIB = 1 << 30
NAMESPACE = "com.docker.stack.namespace"
STARTED = "2024-05-06T07:08:15.123456789Z"


@dataclass
class Worker:
    number: int
    labels: dict[str, str]
    free_memory: int
    free_cpus: int
    ports: set[int] = field(default_factory=set)
    tasks: int = 0


@dataclass
class App:
    """What a service asks for. `labels` are the node labels that its constraints name."""

    replicas: int = 1
    labels: dict[str, str] = field(default_factory=dict)
    spread: str = ""
    memory: int = 0
    cpus: int = 0
    port: int = 0
    one_per_node: bool = False
    volume: bool = False
    pinned: bool = False  # To the host that it first lands on.


class Swarm:
    """The Engine's lists of one cluster, as they are made."""

    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)
        self.nodes = [self.manager(number) for number in range(MANAGERS)]
        self.services: list[Json] = []
        self.tasks: list[Json] = []
        self.networks: list[Json] = []
        self.secrets: list[Json] = []
        self.usage: Json = None  # The agents' figures, if it has agents.
        self.workers: list[Worker] = []  # Those that may get tasks.
        self.with_labels: dict[frozenset[tuple[str, str]], list[Worker]] = {}
        self.strayed = False
        self.stacks = 0
        self.left_in_stack = 0

    @staticmethod
    def manager(number: int) -> Json:
        node = big_cluster.node(number)
        status = {"Leader": number == 0, "Reachability": "reachable"}
        node["Spec"] |= {"Role": "manager", "Labels": {}}
        return node | {"ManagerStatus": status}

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def add_worker(self, labels: dict[str, str], gibibytes: int, empty: bool = False) -> Json:
        number = len(self.nodes)
        node = big_cluster.node(number)
        # Machines of one type differ by a few pages.
        memory, cpus = gibibytes * GIB - 4096 * self.random.randrange(999), gibibytes * 10**9 // 4
        node["Spec"]["Labels"] = labels
        node["Description"]["Resources"] = {"NanoCPUs": cpus, "MemoryBytes": memory}
        self.nodes.append(node)
        if not empty:
            self.workers.append(Worker(number, labels, memory, cpus))
        return node

    def place(self, app: App) -> list[int]:
        """The emptiest of a few nodes with room, as in a cluster that has seen comings and goings."""
        key = frozenset(app.labels.items())
        if key not in self.with_labels:
            self.with_labels[key] = [w for w in self.workers if key <= w.labels.items()]
        pool, hosts = self.with_labels[key], []
        for _ in range(app.replicas):
            fitting = [
                worker
                for worker in self.random.sample(pool, min(len(pool), 3))
                if worker.free_memory >= app.memory and worker.free_cpus >= app.cpus
                if app.port not in worker.ports and worker.number not in hosts
            ]
            if fitting:
                worker = min(fitting, key=lambda one: one.tasks)
                worker.free_memory -= app.memory
                worker.free_cpus -= app.cpus
                worker.ports |= {app.port} - {0}
                worker.tasks += 1
                hosts.append(worker.number)
        return hosts

    def next_stack(self) -> tuple[str, Json]:
        """A stack has two to eight services, and a network."""
        if not self.left_in_stack:
            self.stacks += 1
            self.left_in_stack = self.random.randint(2, 8)
            self.networks.append(
                {
                    "Id": big_cluster.digest("network", self.stacks)[:25],
                    "Name": f"stack-{self.stacks}_default",
                    "Scope": "swarm",
                    "Driver": "overlay",
                    "Labels": {NAMESPACE: f"stack-{self.stacks}"},
                }
            )
        self.left_in_stack -= 1
        return f"stack-{self.stacks}", self.networks[-1]

    def add_service(self, app: App, hosts: list[int]) -> Json:
        number = len(self.services)
        stack, network = self.next_stack()
        service = big_cluster.service(number, len(hosts), False)
        spec = service["Spec"]
        template, name = spec["TaskTemplate"], f"{stack}_app-{number}"
        container, placement = template["ContainerSpec"], template["Placement"]
        spec |= {"Name": name, "Labels": {NAMESPACE: stack}}
        container["Labels"] = {NAMESPACE: stack}
        template["Networks"][0]["Target"] = network["Id"]
        if self.chance(0.5):
            del container["Healthcheck"]
        if app.volume or self.chance(0.3):
            spec["UpdateConfig"]["Order"] = "stop-first"
        if self.chance(0.7):
            del container["Secrets"]
        else:
            secret = {"Name": container["Secrets"][0]["SecretName"], "Labels": {NAMESPACE: stack}}
            self.secrets.append(big_cluster.header("secret", number) | {"Spec": secret})
        if self.chance(0.5):
            placement["Constraints"] = []
        placement["Constraints"] += [f"node.labels.{k} == {v}" for k, v in app.labels.items()]
        if app.pinned:
            placement["Constraints"].append(f"node.hostname == node-{hosts[0]:05}")
        if app.spread:
            placement["Preferences"] = [{"Spread": {"SpreadDescriptor": app.spread}}]
        if app.one_per_node:
            placement["MaxReplicas"] = 1
        if app.memory:
            template["Resources"]["Reservations"] = {
                "MemoryBytes": app.memory,
                "NanoCPUs": app.cpus,
            }
        if app.port:
            port = {"TargetPort": 80, "PublishedPort": app.port, "PublishMode": "host"}
            spec["EndpointSpec"]["Ports"] = [port | {"Protocol": "tcp"}]
        if app.volume:
            container["Mounts"] = [{"Type": "volume", "Source": f"{name}-data", "Target": "/data"}]
        self.services.append(service)
        return service

    def add_task(self, service: Json, slot: int, host: int, ended: bool = False) -> None:
        task = big_cluster.task(len(self.tasks), service, slot, host)
        task["Status"]["Timestamp"] = STARTED
        if ended:
            task["DesiredState"] = task["Status"]["State"] = "shutdown"
        self.tasks.append(task)

    def add_app(self, app: App) -> None:
        if not (hosts := self.place(app)):
            return
        service = self.add_service(app, hosts)
        if app.volume and not app.pinned and (not self.strayed or self.chance(0.02)):
            # It once ran on a manager, and left a copy of its volume there.
            self.add_task(service, 1, MANAGERS - 1, ended=True)
            self.strayed = True
        for slot, host in enumerate(hosts, 1):
            if self.chance(0.1):
                self.add_task(service, slot, host, ended=True)
            self.add_task(service, slot, host)

    def add_global(self, app: App) -> None:
        service = self.add_service(app, [])
        service["Spec"]["Mode"] = {"Global": {}}
        service["Spec"]["TaskTemplate"]["Placement"]["Constraints"] = []
        for number, node in enumerate(self.nodes):
            if node["Status"]["State"] == "ready":
                self.add_task(service, 0, number)

    def draw_app(self) -> App:
        if self.chance(0.87):
            volume = self.chance(0.3)
            app = App(volume=volume, pinned=volume and self.chance(0.4))
        else:
            app = App(self.random.choice([2, 2, 3, 3, 5]), one_per_node=self.chance(0.2))
            app.spread = "node.labels.zone" if self.chance(0.5) else ""
        app.port = self.random.choice([80, 443, 5432, 8080, 9000]) if self.chance(0.04) else 0
        return app

    def measure(self) -> None:
        """Each service uses between half of what it reserves and a little more than that."""
        used: dict[str, int] = defaultdict(int)
        services: Json = {}
        for service in self.services:
            reserved = service["Spec"]["TaskTemplate"]["Resources"].get("Reservations", {})
            each = int(reserved.get("MemoryBytes", 64 * MIB) * self.random.uniform(0.5, 1.1))
            services[service["ID"]] = {"tasks": 0, "each": [each, 0.05], "weight": each}
        for task in self.tasks:
            if task["DesiredState"] == "running":
                services[task["ServiceID"]]["tasks"] += 1
                used[task["NodeID"]] += services[task["ServiceID"]]["weight"]
        nodes = {}
        for node in self.nodes:
            memory = used[node["ID"]] + GIB // 2
            percent = round(100 * memory / node["Description"]["Resources"]["MemoryBytes"], 3)
            figures = {"memory": percent, "expected": percent, "cpu": 10, "outside": GIB // 2}
            nodes[node["ID"]] = {"use": [memory, 0.5]} | figures
        self.usage = {"nodes": nodes, "services": services}


def shared(workers: int) -> Swarm:
    """One pool for everybody: three zones, three sizes of machine, and some that are new or down."""
    swarm = Swarm(f"shared {workers}")
    pick = swarm.random.choice
    for _ in range(workers):
        labels = {"zone": pick("abc"), "disk": "ssd" if swarm.chance(0.15) else "hdd"}
        down = swarm.chance(0.01)
        node = swarm.add_worker(labels, pick([16, 32, 32, 64]), down or swarm.chance(0.05))
        if down:
            node["Status"]["State"] = "down"
    swarm.add_global(App(port=9100))
    swarm.add_global(App(volume=True))
    # The front ends grow with the cluster.
    for share in (5, 10):
        swarm.add_app(App(workers // share, spread="node.labels.zone", memory=256 * MIB))
    for _ in range(workers * 4):
        app = swarm.draw_app()
        if swarm.chance(0.25):
            app.labels = pick([{"zone": pick("abc")}, {"disk": "ssd"}])
        if swarm.chance(0.6):
            app.memory = pick([64, 128, 256, 512, 1024, 2048, 4096]) * MIB
            app.cpus = pick([0, 0, 1, 5]) * 10**8
        swarm.add_app(app)
    return swarm


def tenants(workers: int) -> Swarm:
    """Each tenant has about ten workers of its own, well filled, so the constraints that differ grow
    with the cluster. Everything reserves memory and CPU, and the agents run."""
    swarm = Swarm(f"tenants {workers}")
    pick = swarm.random.choice
    names = [f"tenant-{number}" for number in range(workers // 10)]
    for _ in range(workers):
        swarm.add_worker({"tenant": pick(names), "zone": pick("ab")}, 16, swarm.chance(0.03))
    swarm.add_global(App(memory=32 * MIB))
    for _ in range(workers * 4):
        app = swarm.draw_app()
        app.labels = {"tenant": pick(swarm.workers).labels["tenant"]}
        app.memory = pick([256, 512, 1024, 1536, 2048, 3072, 4096]) * MIB
        app.cpus = pick([1, 2, 5]) * 10**8
        swarm.add_app(app)
    swarm.measure()
    return swarm


SHAPES: dict[str, Callable[[int], Swarm]] = {"shared": shared, "tenants": tenants}
