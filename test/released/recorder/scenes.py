"""What moves and drains can leave behind. Each function's text goes into its recording."""

from collections.abc import Callable

from harness import Json, Request, wait_for

from .stage import End, Stage

SCENES: dict[str, Callable[[Stage], End]] = {}
MOVED = End({"w1": 1, "w2": 1}, least_serving=2)
STAYED = End({"w1": 2}, least_serving=2)
# A mark replaces both of these for a while, so the label has to carry them.
POLICY = {
    "Parallelism": 2,
    "Delay": 3 * 10**9,
    "FailureAction": "rollback",
    "Order": "stop-first",
}
PLATFORMS = [{"OS": "linux"}]


def scene(function: Callable[[Stage], End]) -> Callable[[Stage], End]:
    SCENES[function.__name__] = function
    return function


def at_step(step: str) -> Callable[[Request], bool]:
    return lambda write: write.step == step


def at_node(availability: str, label: str) -> Callable[[Request], bool]:
    return lambda write: write.json.get("Availability") == availability and label in write.labels


def all_on_w1(
    stage: Stage, replicas: int = 2, slow: bool = False, volume: bool = False, **env: str
) -> None:
    """A constraint rules out w3, so every replacement lands on w2 unsteered."""
    rules = {"Constraints": ["node.role==worker", "node.hostname!=w3"], "Platforms": PLATFORMS}
    stage.deploy(["w1"], replicas, slow=slow, volume=volume, placement=rules, UpdateConfig=POLICY)
    stage.start(**env)


def _needs_steering(stage: Stage) -> None:
    """Swarm might choose w3, which has opted out."""
    stage.lab.update_node("w3", Labels={"swarmctl.rebalance": "false"})
    spread = [{"Spread": {"SpreadDescriptor": "node.labels.zone"}}]
    stage.deploy(["w1"], 2, slow=True, placement={"Platforms": PLATFORMS, "Preferences": spread})
    stage.start()


def _owner_labels(spec: Json) -> None:
    spec["Labels"]["team"] = "shop"


def _await_replacement(stage: Stage) -> None:
    wait_for("the replacement", stage.lab["w2"].containers)


@scene
def move_probe(stage: Stage) -> End:
    """A move that needs steering has made the service unplaceable."""
    _needs_steering(stage)
    stage.kill_after(stage.rebalance, at_step("probe"))
    return STAYED


@scene
def move_add(stage: Stage) -> End:
    """A move has added a replica, which is still starting."""
    all_on_w1(stage, slow=True)
    stage.kill_after(stage.rebalance, at_step("add"))
    return MOVED


@scene
def move_add_steered(stage: Stage) -> End:
    """A move has added a replica, excluded w3, and set the spread preference aside."""
    _needs_steering(stage)
    stage.kill_after(stage.rebalance, at_step("add"))
    return MOVED


@scene
def move_add_then_owner_edits(stage: Stage) -> End:
    """A move has added a replica, and the owner has since labelled the service."""
    all_on_w1(stage, slow=True)
    stage.kill_after(stage.rebalance, at_step("add"))
    stage.owner_writes(_owner_labels)
    return MOVED


@scene
def move_add_then_owner_scales(stage: Stage) -> End:
    """A move has added a replica, and the owner has since scaled the service to four."""
    all_on_w1(stage, slow=True)
    stage.kill_after(stage.rebalance, at_step("add"))
    stage.owner_writes(lambda spec: spec["Mode"]["Replicated"].update(Replicas=4))
    return End({"w1": 2, "w2": 2}, least_serving=2)


@scene
def move_add_yielded(stage: Stage) -> End:
    """A steered move has seen the owner's write, and has taken its constraint out again."""
    _needs_steering(stage)
    added = stage.controller.proxy.hold_step("add")

    def begin() -> None:
        stage.rebalance()
        added.wait()
        _await_replacement(stage)
        stage.owner_writes(_owner_labels)
        added.release()

    stage.kill_after(begin, lambda write: write.move.get("yielded"))
    return MOVED


@scene
def move_mark(stage: Stage) -> End:
    """A slot on w1 is marked, and w1 is on hold for the task that stays."""
    all_on_w1(stage)
    stage.kill_after(stage.rebalance, at_step("mark"))
    return MOVED


@scene
def move_retire(stage: Stage) -> End:
    """The marked slot is retired, and w1 is still on hold."""
    all_on_w1(stage)
    stage.kill_after(stage.rebalance, at_step("retire"))
    return MOVED


@scene
def move_only_in_previous_spec(stage: Stage) -> End:
    """The owner's spec is back, but a rollback would bring the move's label with it."""
    all_on_w1(stage)
    stage.kill_after(stage.rebalance, lambda write: "Mode" in write.json and not write.move)
    return MOVED


@scene
def move_abandoned(stage: Stage) -> End:
    """The replacement was not ready in time, so it is the one that is marked."""
    all_on_w1(stage, slow=True, REBALANCE_MOVE_TIMEOUT="3s")
    stage.kill_after(stage.rebalance, lambda write: write.move.get("abandoned"))
    return STAYED


@scene
def move_evict(stage: Stage) -> End:
    """A drain moves a single replica stop-first."""
    all_on_w1(stage, replicas=1, slow=True)
    stage.kill_after(stage.worker_drains, at_step("evict"))
    return End({"w2": 1}, least_serving=0, drained=["w1"], may_undrain_itself=["w1"])


@scene
def move_forced(stage: Stage) -> End:
    """A drain is out of time, and has marked its tasks though their replacements are not ready."""
    all_on_w1(stage, slow=True, DRAIN_TIMEOUT="6s")
    stage.kill_after(stage.worker_drains, lambda write: write.move.get("forced"))
    return End({"w2": 2}, least_serving=0, drained=["w1"], may_undrain_itself=["w1"])


@scene
def drain_paused_by_itself(stage: Stage) -> End:
    """A worker has asked for its drain, and is paused."""
    all_on_w1(stage)
    stage.kill_after(stage.worker_drains, at_node("pause", "swarmctl.drain"))
    return End({"w2": 2}, least_serving=2, drained=["w1"], may_undrain_itself=["w1"])


@scene
def drain_paused_by_operator(stage: Stage) -> End:
    """An operator drains a worker, whose replacements are still starting."""
    all_on_w1(stage, slow=True)
    stage.kill_after(stage.operator_drains, at_step("add"))
    return End({"w2": 2}, least_serving=2, drained=["w1"])


@scene
def drain_set_by_itself(stage: Stage) -> End:
    """A worker that asked for its drain is set to drain, and has not had its answer."""
    all_on_w1(stage)
    stage.kill_after(stage.worker_drains, at_node("drain", "swarmctl.drain"))
    return End({"w2": 2}, least_serving=2, drained=["w1"], may_undrain_itself=["w1"])


@scene
def drain_set_by_operator(stage: Stage) -> End:
    """An operator has drained a worker that was paused before, and has not had the answer."""
    all_on_w1(stage)
    stage.lab.update_node("w1", Availability="pause")
    stage.kill_after(stage.operator_drains, at_node("drain", "swarmctl.drain"))
    return End({"w2": 2}, least_serving=2, drained=["w1"])


@scene
def drained(stage: Stage) -> End:
    """A worker has drained itself, and has had its answer."""
    all_on_w1(stage)
    assert stage.controller.drain(stage.lab["w1"]).json["status"] == "drained"
    stage.controller.kill()
    return End({"w2": 2}, least_serving=2, drained=["w1"], may_undrain_itself=["w1"])


@scene
def hold(stage: Stage) -> End:
    """The source of a move is on hold, and the mark has not been written."""
    all_on_w1(stage)
    stage.kill_after(stage.rebalance, at_node("pause", "swarmctl.hold"))
    return MOVED


@scene
def pending(stage: Stage) -> End:
    """A worker is back from a pause, and is owed a pass."""
    rules = {"Constraints": ["node.role==worker", "node.hostname!=w3"]}
    stage.lab.update_node("w2", Availability="pause")
    stage.deploy(["w1"], 2, placement=rules)
    stage.start(REBALANCE_TRIGGERS="return")
    stage.kill_after(
        lambda: stage.lab.update_node("w2", Availability="active"),
        at_node("active", "swarmctl.pending"),
    )
    return MOVED
