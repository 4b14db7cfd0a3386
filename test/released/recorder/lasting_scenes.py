"""Records that outlast a move or a drain: pins, saved specs, rounds, removals, pacing, requests."""

import json
import time
from collections.abc import Callable
from dataclasses import replace

from harness import DRAIN_TOKEN, Json, Request, wait_for
from harness.agents import start_agents
from harness.controller import bearer

from .scenes import MOVED, STAYED, all_on_w1, at_node, at_step, scene
from .stage import End, Stage

BACK_ON_W1 = End({"w1": 1}, least_serving=0, waits_for=["w1"])
EMPTIED = End({"w2": 2}, least_serving=2)
KEEP = ("--local-data", "keep")


def _records(stage: Stage, label: str) -> list[Json]:
    return [json.loads(c["Labels"][label]) for c in stage.configs() if label in c["Labels"]]


def _at_round_step(step: str) -> Callable[[Request], bool]:
    def matches(write: Request) -> bool:
        nodes = json.loads(write.labels.get("swarmctl.round", "{}")).get("nodes", [])
        return any(node["step"] == step for node in nodes)

    return matches


def _rolls(stage: Stage, *options: str, command: str = "sleep 20") -> Callable[[], None]:
    return lambda: stage.operator_begins("roll", "--node=w1", "--yes", "--exec", command, *options)


def _await_round_step(stage: Stage, step: str) -> None:
    wait_for(
        step,
        lambda: [r for r in _records(stage, "swarmctl.round") if r["nodes"][0]["step"] == step],
    )


def _await_label(stage: Stage, node: str, label: str) -> None:
    wait_for(label, lambda: label in stage.lab.nodes()[node]["Spec"]["Labels"])


@scene
def keep_half_pinned(stage: Stage) -> End:
    """A drain has pinned a service with a volume, but not yet in its previous spec."""
    all_on_w1(stage, replicas=1, volume=True)
    stage.kill_after(lambda: stage.operator_begins("drain", "w1", *KEEP), at_step("keep"))
    return BACK_ON_W1


@scene
def kept(stage: Stage) -> End:
    """A service with a volume waits for its drained node."""
    all_on_w1(stage, replicas=1, volume=True)
    stage.operator_runs("drain", "w1", *KEEP)
    stage.kill()
    return BACK_ON_W1


@scene
def kept_by_label(stage: Stage) -> End:
    """A service that is labelled keep waits for a worker that has drained itself."""
    stage.deploy(["w1"], 1, volume=True, Labels={"swarmctl.local-data": "keep"})
    stage.start().drain(stage.lab["w1"])
    stage.kill()
    return BACK_ON_W1


@scene
def kept_replica(stage: Stage) -> End:
    """One of two replicas with volumes waits for its drained node."""
    stage.deploy(["w1", "w2"], 2, volume=True)
    stage.start()
    stage.operator_runs("drain", "w1", *KEEP)
    stage.kill()
    return End({"w1": 1, "w2": 1}, least_serving=1, waits_for=["w1"])


@scene
def saved_during_move(stage: Stage) -> End:
    """A move has saved the owner's previous spec, and added a replica."""
    all_on_w1(stage, slow=True)
    stage.owner_releases()
    stage.kill_after(stage.rebalance, at_step("add"))
    return replace(MOVED, rolls_back=True)


@scene
def saved_marker_in_spec(stage: Stage) -> End:
    """A move has ended, and its marker has yet to go into the previous spec."""
    all_on_w1(stage)
    stage.owner_releases()
    stage.kill_after(
        stage.rebalance, lambda write: "Mode" in write.json and "swarmctl.rollback" in write.labels
    )
    return replace(MOVED, rolls_back=True)


@scene
def saved(stage: Stage) -> End:
    """A move is over. The marker in the previous spec names the saved one."""
    all_on_w1(stage)
    stage.owner_releases()
    stage.controller.rebalance()
    stage.kill()
    return replace(MOVED, rolls_back=True)


@scene
def saved_then_owner_rolls_back(stage: Stage) -> End:
    """After a move the owner has rolled back, and got only the marker."""
    saved(stage)
    stage.lab["m1"].docker("service", "rollback", "--detach", "web")
    return replace(MOVED, rolled_back=True)


@scene
def round_emptying(stage: Stage) -> End:
    """A forced round has begun to empty w1, and its runner is gone."""
    all_on_w1(stage)
    stage.kill_after(_rolls(stage, "--force"), at_node("pause", "swarmctl.round"))
    return replace(EMPTIED, cancel_round=True)


@scene
def round_running(stage: Stage) -> End:
    """A round's command runs for a node that a service waits for, and its runner is gone."""
    all_on_w1(stage, replicas=1, volume=True)
    _rolls(stage)()
    _await_round_step(stage, "running")
    stage.kill()
    return End({"w1": 1}, least_serving=0, out_for_round=["w1"], cancel_round=True)


@scene
def round_failed(stage: Stage) -> End:
    """A round's command has failed."""
    all_on_w1(stage)
    stage.kill_after(_rolls(stage, command="exit 3"), _at_round_step("failed"))
    return replace(EMPTIED, out_for_round=["w1"], cancel_round=True)


@scene
def round_restoring(stage: Stage) -> End:
    """The last node of a round is about to be put back, and a pass is to follow."""
    all_on_w1(stage)
    stage.kill_after(_rolls(stage, "--settle=2s", command="true"), _at_round_step("restoring"))
    return MOVED


@scene
def round_ended(stage: Stage) -> End:
    """A round has ended, with its pass."""
    all_on_w1(stage)
    stage.operator_runs("roll", "--node=w1", "--yes", "--settle=2s", "--exec=true")
    stage.kill()
    return MOVED


@scene
def turn(stage: Stage) -> End:
    """A worker has been told to reboot, and never does."""
    all_on_w1(stage)

    def told() -> bool:
        reply = stage.lab["w1"].http("POST", stage.controller.address, "/turn", bearer(DRAIN_TOKEN))
        return bool(reply.json.get("status") == "reboot")

    wait_for("the turn", told)
    stage.kill()
    return EMPTIED


@scene
def retired(stage: Stage) -> End:
    """A worker has been retired, and is still up."""
    all_on_w1(stage)
    stage.operator_runs("retire", "w1", "--yes")
    stage.kill()
    return replace(EMPTIED, removed=["w1"])


@scene
def down(stage: Stage) -> End:
    """Reaping is on, and a worker that had no data has died."""
    all_on_w1(stage, SWARMCTL_REAP_AFTER="1h")
    stage.lab.kill("w3")
    _await_label(stage, "w3", "swarmctl.down")
    stage.kill()
    return replace(STAYED, removed=["w3"])


@scene
def down_with_data(stage: Stage) -> End:
    """Reaping is on, and a worker with a volume has died. Swarm has started the service elsewhere."""
    all_on_w1(stage, replicas=1, volume=True, SWARMCTL_REAP_AFTER="1h")
    stage.lab.kill("w1")
    _await_label(stage, "w1", "swarmctl.down")
    wait_for("the service", lambda: stage.lab.placement("web") == {"w2": 1})
    stage.kill()
    return End({"w2": 1}, least_serving=1)


@scene
def pacing(stage: Stage) -> End:
    """A pass for an imbalance has used up the budget, and an operator has paused the rest."""
    all_on_w1(
        stage,
        replicas=8,
        REBALANCE_TRIGGERS="imbalance",
        REBALANCE_IMBALANCE_DELAY="1s",
        REBALANCE_MAX_MOVES_PER_HOUR="1",
    )
    wait_for("a move", lambda: stage.lab.placement("web") == {"w1": 7, "w2": 1})
    stage.controller.await_log("move complete")
    stage.operator_runs("pause", "--for=48h")
    stage.kill()
    return End({"w1": 7, "w2": 1}, least_serving=8, paused=True)


@scene
def usage(stage: Stage) -> End:
    """The agents have reported."""
    all_on_w1(stage)
    start_agents(stage.lab, stage.lab.dir)
    wait_for("the figures", lambda: [r for r in _records(stage, "swarmctl.usage") if r["services"]])
    stage.kill()
    return STAYED


@scene
def request_accepted(stage: Stage) -> End:
    """A command has asked for a drain, whose replacements are still starting."""
    all_on_w1(stage, slow=True)
    stage.kill_after(
        lambda: stage.operator_begins("drain", "w1", "--timeout=5m", *KEEP), at_step("add")
    )
    return replace(EMPTIED, drained=["w1"])


@scene
def requests_unheard(stage: Stage) -> End:
    """Three commands were killed before any controller had heard them."""
    all_on_w1(stage)
    stage.controller.kill()
    stage.operator_begins("move", "web", "--from=w1")
    stage.operator_begins("pause", "--for=1h")
    stage.operator_begins("retire", "w1", "--force", "--yes")
    wait_for("the requests", lambda: len(_records(stage, "swarmctl.request")) == 3, 20)
    stage.kill_commands()
    time.sleep(11)  # A request lapses after 10 s.
    return STAYED
