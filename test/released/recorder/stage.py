"""Kills a controller at a chosen write, and takes down what it has left in Swarm."""

import base64
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone

from harness import DRAIN_TOKEN, IMAGE, REBALANCE_TOKEN, Controller, Json, Lab, Request, wait_for
from harness.controller import bearer
from harness.laptop import Laptop

from .layout import with_names

# Swarm's orchestrator and scheduler answer a write well within this.
QUIET_SECONDS = 0.8


@dataclass
class End:
    """How a later release must finish a scene."""

    placement: Mapping[str, int]  # Running tasks by hostname.
    least_serving: int  # Never fewer on the way there.
    drained: Sequence[str] = field(default_factory=list)  # The other nodes are active.
    may_undrain_itself: Sequence[str] = field(default_factory=list)
    # The rest is what must hold first, and what is then done to get to the end above.
    waits_for: Sequence[str] = field(default_factory=list)  # The service does; they are undrained.
    out_for_round: Sequence[str] = field(
        default_factory=list
    )  # They stay so until it is cancelled.
    cancel_round: bool = False
    removed: Sequence[str] = field(default_factory=list)  # Their entries, once they are down.
    paused: bool = False  # Automatic passes are.
    rolls_back: bool = False  # The owner's rollback gives the earlier spec.
    rolled_back: bool = False  # The owner has asked for that already.


def _task(task: Json) -> Json:
    """No scene changes a container, so of a task's spec only the placement is its own."""
    return {
        "Slot": task["Slot"],
        "Version": task["Version"]["Index"],
        "CreatedAt": task["CreatedAt"],
        "NodeID": task.get("NodeID", ""),
        "DesiredState": task["DesiredState"],
        "State": task["Status"]["State"],
        "Err": task["Status"].get("Err", ""),
        "Placement": task["Spec"]["Placement"],
    }


def recorded_config(config: Json) -> Json:
    """Its data is left as text, in which IDs can be replaced."""
    spec = config["Spec"]
    text = base64.b64decode(spec["Data"]).decode()
    return {
        "Name": spec["Name"],
        "Labels": spec["Labels"],
        "Text": text,
        "UpdatedAt": config["UpdatedAt"],
    }


class Stage:
    """One scene's use of a lab, with one service: web."""

    controller: Controller
    owner_spec: Json

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.earlier_spec: Json = None
        self._commands: list[subprocess.Popen[bytes]] = []

    def deploy(
        self,
        on: Sequence[str],
        replicas: int,
        *,
        slow: bool = False,
        volume: bool = False,
        placement: Json = None,
        **spec: Json,
    ) -> None:
        """With `slow`, a task that starts anywhere but on w1 is still starting when recorded."""
        container: Json = {"Image": IMAGE, "Init": True, "Command": ["sleep", "inf"]}
        if slow:
            container["Env"] = ["NODE={{.Node.Hostname}}"]
            check = ["CMD-SHELL", "[ $NODE = w1 ]"]
            container["Healthcheck"] = {"Test": check, "Interval": 10**9, "Retries": 600}
        if volume:
            container["Mounts"] = [{"Type": "volume", "Source": "data", "Target": "/data"}]
        rules = {"Constraints": ["node.role==worker"]} | (placement or {})
        spec |= {
            "Name": "web",
            "Mode": {"Replicated": {"Replicas": replicas}},
            "TaskTemplate": {"ContainerSpec": container, "Placement": rules},
        }
        with self.lab.only_on(*on):
            self.lab.deploy(spec)
        self.owner_spec = self.lab.service("web")["Spec"]

    def owner_writes(self, edit: Callable[[Json], object]) -> None:
        edit(self.owner_spec)
        self.lab.update_service("web", edit)

    def owner_releases(self) -> None:
        """Gives the service a previous spec that is worth rolling back to."""
        self.earlier_spec = self.lab.service("web")["Spec"]
        self.owner_writes(lambda spec: spec["Labels"].update(edition="2"))

    def operator_begins(self, *words: str) -> None:
        """The command dies with the controller."""
        laptop = Laptop(self.lab["m1"], self.lab.dir)
        self._commands.append(laptop.begin(*words, output=self.lab.dir / "commands.log"))

    def operator_runs(self, *words: str) -> None:
        Laptop(self.lab["m1"], self.lab.dir).run(*words)

    def configs(self) -> list[Json]:
        return sorted(
            map(recorded_config, self.lab.api.get("/configs")), key=lambda c: str(c["Name"])
        )

    def kill_commands(self) -> None:
        for command in self._commands:
            command.kill()

    def kill(self) -> None:
        self.controller.kill()
        self.kill_commands()
        self.controller.proxy.cut_all()

    def start(self, **env: str) -> Controller:
        settings = {"REBALANCE_TRIGGERS": "none", "REBALANCE_MAX_IN_FLIGHT": "1"} | env
        self.controller = Controller(self.lab["m1"], 9876, **settings).await_leading()
        return self.controller

    def rebalance(self) -> None:
        self.controller.begin_rebalance()

    def worker_drains(self) -> None:
        self.lab["w1"].send("POST", self.controller.address, "/drain", bearer(DRAIN_TOKEN)).close()

    def operator_drains(self) -> None:
        address, headers = self.controller.loopback, bearer(REBALANCE_TOKEN)
        self.lab["m1"].send("POST", address, "/nodes/w1/drain", headers).close()

    def kill_after(self, begin: Callable[[], object], write: Callable[[Request], object]) -> None:
        """The controller dies once Swarm has taken the first write that matches."""
        hold = self.controller.proxy.hold(lambda request: request.is_write and write(request))
        begin()
        hold.wait(60)
        self.kill()

    def _tasks_at_rest(self) -> list[Json]:
        def read() -> list[Json]:
            tasks = map(_task, self.lab.api.get("/tasks", filters={"service": ["web"]}))
            return sorted(tasks, key=lambda task: (task["Slot"], task["Version"]))

        def at_rest() -> list[Json] | None:
            before = read()
            time.sleep(QUIET_SECONDS)
            passing = {"new", "assigned", "accepted", "preparing", "ready"}
            still = before == read() and not any(task["State"] in passing for task in before)
            return before if still else None

        return wait_for("the tasks to come to rest", at_rest)

    def record(self, scene: Callable[["Stage"], End]) -> Json:
        end = scene(self)
        tasks = self._tasks_at_rest()
        service, nodes = self.lab.service("web"), self.lab.nodes()
        stored = {key: service[key] for key in ("Spec", "PreviousSpec") if key in service}
        if "UpdateStatus" in service:
            stored["UpdateStatus"] = {k: service["UpdateStatus"][k] for k in ("State", "Message")}
        recording = {
            "about": scene.__doc__,
            "time": datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "workers": {name: nodes[name]["Spec"] for name in self.lab.workers},
            "down": [name for name in self.lab.workers if name not in self.lab.ready()],
            "configs": self.configs(),
            "service": {"ID": service["ID"], "Version": service["Version"]} | stored,
            "tasks": tasks,
            "owner_spec": self.owner_spec,
            "earlier_spec": self.earlier_spec,
            "end": vars(end),
        }
        names = {node["ID"]: name for name, node in nodes.items()} | {service["ID"]: "web"}
        return with_names(recording, names)
