"""A controller at work: its routes, the commands that call them, its logs and its metrics."""

import json
import re
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import HANGS_AWAY_FROM_W1, IMAGE, Controller, Json, Lab, Reply, service_spec, wait_for
from harness.web import serve

from .memory_sources import MemorySources
from .shapes import fields

# Those that the manual names. Any other message may change.
MESSAGES = {
    "starting",
    "became leader; seeded known workers",
    "lost leadership; standing by",
    "new nodes detected; stabilizing",
    "rebalance started",
    "rebalance complete",
    "rebalance interrupted",
    "filterByHotNodes: filtered services",
    "skipping service",
    "moving",
    "move complete",
    "move abandoned",
    "force-updating",
    "force-update failed",
    "draining",
    "drain complete",
    "drain cancelled",
    "undrained",
    "drain interrupts a service",
    "resuming a move",
    "resuming a drain",
    "request answered",
    "shutting down",
    "stopped",
    "reconcile failed; will retry",
    "cannot list the cluster; keeping what is known",
    "snitch check-in failed",
}
ENUMS = (".status", ".availability", ".exit_reason", ".trigger")
STATUS_ENUMS = (
    ".state",
    ".nodes[].role",
    ".passes[].trigger",
    ".moves[].step",
    ".drains[].step",
    ".skipped[].reason",
)
WORKER = re.compile(r"\bw\d\b")
# The other series of this metric depend on which races a run met.
CERTAIN_CODES = ('code="200"', 'code="<error>"')


def _metrics(text: str) -> Iterator[str]:
    for name, kind in re.findall(r"(?m)^# TYPE (\S+) (\S+)", text):
        yield f"metric {name} is a {kind}"
    for name, labels in re.findall(r"(?m)^(\w+)(?:{(.*)})? ", text):
        pairs = re.findall(r'\w+=".*?"', re.sub(r'\b(le|host)=".*?"', r'\1="*"', labels))
        if name != "rest_client_requests_total" or set(pairs) & set(CERTAIN_CODES):
            # One line for each label, so that a series may gain another.
            yield from (f"metric {name} has {pair}" for pair in pairs)


class Tour:
    """Takes one controller through its work, and notes what it shows on the way."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.found: set[str] = set()
        snitch = serve(lab.hub, lambda _: (500, "down"))
        lab.update_node("w2", Labels={"swarmctl.pending": '{"v":1}'})
        self.controller = Controller(
            lab["m1"],
            REBALANCE_TRIGGERS="return",
            DRAIN_TIMEOUT="40s",
            SWARMCTL_SNITCH_URL=f"http://{snitch}/check-in",
        ).await_leading()

    def note(self, route: str, reply: Reply) -> None:
        self.found.add(f"{route} {reply.status}")
        self.found.update(fields(f"{route} {reply.status}", reply.json, ENUMS))

    def call(self, method: str, path: str) -> None:
        self.note(f"{method} {WORKER.sub('{node}', path)}", self.controller.local(method, path))

    def worker_calls(self, method: str) -> None:
        self.note(f"{method} /drain", self.controller.drain(self.lab["w1"], method))

    def command(self, *words: str) -> None:
        shown = self.controller.cli(*words, check=False)
        name = WORKER.sub("NODE", " ".join(words))
        self.found.add(f"{name} can exit {shown.returncode}")
        self.found.update(fields(name, json.loads(shown.stdout), ENUMS))

    def await_status(self, what: str, holds: Callable[[Json], object]) -> None:
        def read() -> list[Json] | None:
            status = self.controller.status()
            return [status] if holds(status) else None

        self.found.update(fields("GET /status 200", wait_for(what, read, 60)[0], STATUS_ENUMS))

    def status_when(self, what: str, holds: Callable[[Json], object]) -> None:
        """The state must last, since the route and the command are asked in turn."""
        self.await_status(what, holds)
        shown = json.loads(self.controller.cli("status", "--json").stdout)
        self.found.update(fields("status --json", shown))

    def restart(self, **env: str) -> None:
        self.controller.kill()
        self.note_logs()
        self.controller.start(**env)
        self.controller.await_leading()

    def note_logs(self) -> None:
        for record in self.controller.logs():
            if record["msg"] in MESSAGES:
                self.found.update(f"log {record['msg']!r} has {key}" for key in record)

    def idle(self) -> None:
        self.call("GET", "/healthz")
        self.command("healthcheck")
        self.controller.await_pass()
        self.status_when("idleness", lambda status: status["state"] == "idle")
        watch = self.controller.command("status", "--watch", "--json")
        with subprocess.Popen(self.lab["m1"].command(*watch), stdout=subprocess.PIPE) as watching:
            assert watching.stdout
            line = watching.stdout.readline()
            watching.kill()
        self.found.update(fields("status --watch --json", json.loads(line)))
        self.controller.await_log("snitch check-in failed", timeout=30)

    def refusals(self) -> None:
        self.call("DELETE", "/rebalance")
        self.call("PUT", "/rebalance")
        self.call("POST", "/nodes/absent/drain")
        self.note("POST /rebalance", self.controller.local("POST", "/rebalance", token="wrong"))
        self.note("POST /drain", self.controller.drain(self.lab["w1"], token="wrong"))
        self.note("POST /drain", self.controller.drain(self.lab["m1"]))
        self.note("POST /drain", self.controller.drain(self.lab.hub))
        self.note("GET /status", self.lab["w1"].http("GET", self.controller.address, "/status"))

    def work_that_succeeds(self) -> None:
        self.lab.update_node("w2", Availability="pause")
        self.lab.deploy(service_spec("web", 2), service_spec("single"))
        self.lab.update_node("w2", Availability="active")
        self.await_status("the return", lambda status: status["state"] == "stabilizing")
        self.controller.await_pass(2)
        self.command("rebalance", "--wait", "--json")
        self.status_when("a skipped service", lambda status: status["skipped"])
        self.restart(REBALANCE_TRIGGERS="none")
        self.worker_calls("POST")
        self.worker_calls("DELETE")
        self.call("POST", "/nodes/w1/drain")
        self.worker_calls("DELETE")
        self.call("DELETE", "/nodes/w1/drain")
        self.command("drain", "w1", "--json")
        self.command("undrain", "w1", "--json")
        self.lab.clear()

    def _await_hung_move(self) -> None:
        def hung(status: Json) -> bool:
            return any(move["step"] == "add" and move["to"] for move in status["moves"])

        self.status_when("a move", hung)

    def _await_no_move(self) -> None:
        self.await_status(
            "the end", lambda status: status["state"] == "idle" and not status["moves"]
        )

    def _deploy_hanging(self) -> None:
        with self.lab.only_on("w1"):
            self.lab.create("hangs", 2, ready_after=1, script=HANGS_AWAY_FROM_W1, start_first=True)

    def passes_that_hang(self) -> None:
        self._deploy_hanging()
        self.call("POST", "/rebalance")
        self._await_hung_move()
        self.call("POST", "/rebalance")
        self.command("rebalance", "--cancel", "--json")
        self._await_no_move()

        # The move's first write fails.
        lost = self.controller.proxy.hold(lambda request: request.is_write, applied=False)
        self.command("rebalance", "--json")
        lost.wait(30)
        lost.cut()
        self.controller.await_log("reconcile failed; will retry", timeout=30)
        self._await_hung_move()
        self.call("DELETE", "/rebalance")
        self._await_no_move()

    def engine_goes_away(self) -> None:
        listing = self.controller.proxy.hold(
            lambda request: request.path == "/tasks" and not request.query, applied=False
        )
        listing.wait(30)
        listing.cut()
        self.controller.await_log("cannot list the cluster; keeping what is known", timeout=30)

        self.controller.begin_rebalance()
        self._await_hung_move()
        socket = self.controller.proxy.path
        hidden = socket.rename(socket.with_suffix(".hidden"))
        self.status_when("the lease to end", lambda status: status["state"] == "follower")
        self.worker_calls("POST")
        self.found.update(_metrics(self.controller.local("GET", "/metrics", token=None).text))
        self.found.add(f"SIGTERM exits {self.controller.stop()}")
        hidden.rename(socket)

    def drains_that_hang(self) -> None:
        self.restart()
        self.controller.await_log("resuming a move", timeout=30)
        self.controller.begin_drain(self.lab["w1"])
        self.status_when("a drain", lambda s: any(d["step"] == "moving" for d in s["drains"]))
        self.restart()
        self.controller.await_log("resuming a drain", timeout=30)
        self.worker_calls("DELETE")
        self.lab.clear()

    def a_worker_joins(self) -> None:
        self.restart(REBALANCE_TRIGGERS="join", DRAIN_STRATEGY="swarm")
        self.lab.join("w3")
        self.await_status("its pass", lambda status: status["passes"])

    def drains_with_no_room(self) -> None:
        """Each way to ask for a drain has a worker of its own, so that all wait together."""
        self.lab.deploy(service_spec("on-w1", constraints=["node.hostname==w1"]))
        # An operator's drain refuses a lack of room, but cannot know that an image is missing.
        for w in "w2", "w3":
            spec = service_spec(f"on-{w}", constraints=[])
            self.lab[w].docker("tag", IMAGE, f"lab.invalid/only-{w}")
            spec["TaskTemplate"]["ContainerSpec"]["Image"] = f"lab.invalid/only-{w}"
            spec["TaskTemplate"]["Placement"]["Constraints"] = [
                f"node.hostname!={o}" for o in self.lab.workers if o != w
            ]
            self.lab.update_node("m1", Availability="pause")
            self.lab.deploy(spec)
            self.lab.update_node("m1", Availability="active")
        with ThreadPoolExecutor() as pool:
            drains = [
                pool.submit(self.worker_calls, "POST"),
                pool.submit(self.call, "POST", "/nodes/w2/drain"),
                pool.submit(self.command, "drain", "w3", "--json"),
            ]
        for drain in drains:
            drain.result()
        self.lab.clear()

    def force_updates(self) -> None:
        self._deploy_hanging()
        self.restart(
            REBALANCE_STRATEGY="force-update",
            REBALANCE_MOVE_TIMEOUT="1s",
            REBALANCE_PHASE="3",
            REBALANCE_PROMETHEUS_URL=MemorySources(self.lab).url,
        )
        self.command("rebalance", "--wait", "--json")
        self.status_when("a signal", lambda s: any(n["memory_percent"] for n in s["nodes"]))
        self.note_logs()


def probe(lab: Lab, _: Path) -> Iterator[str]:
    tour = Tour(lab)
    tour.idle()
    tour.refusals()
    tour.work_that_succeeds()
    tour.passes_that_hang()
    tour.engine_goes_away()
    tour.drains_that_hang()
    tour.a_worker_joins()
    tour.drains_with_no_room()
    tour.force_updates()
    yield from tour.found
    written = {label for request in tour.controller.proxy.writes for label in request.labels}
    yield from (f"the controller writes the label {label}" for label in written)
