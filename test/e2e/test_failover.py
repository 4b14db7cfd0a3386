"""The leader is cut off while a replacement on an overlay network waits for its health check.

Swarm then calls that task running too early, and never puts it into DNS. The full set mostly
waits, so run it in parallel:  pytest test/e2e/test_failover.py --full -n 6
"""

import time
from contextlib import closing

import pytest
from harness import DRAIN_TOKEN, Controller, Observer, Traffic, await_clean, service_spec, wait_for
from harness.controller import bearer

START_UP = 40


def fail_over(lab, spec, work, once_replaced=lambda: None):
    """Moves `spec` from w1 to w2, which has yet to join, and cuts the leader off 2 s into that."""
    lab.deploy(spec)
    written = lab.specs()
    lab.start("w2")
    if work == "drain":
        lab.join("w2")
    # A pass that a join started is resumed by the next leader, unlike a manual one.
    settings = {"REBALANCE_TRIGGERS": "join" if work == "pass" else "none", "DRAIN_TIMEOUT": "5m"}
    controllers = {name: Controller(lab[name], **settings) for name in lab.managers}
    leader = controllers.pop(lab.leader()).await_leading()
    traffic = Traffic(lab, "web", host=next(iter(controllers)))
    placement = {"w1": 1, "w2": 1} if work == "pass" else {"w2": 2}

    with traffic, Observer(lab) as seen:
        if work == "pass":
            lab.join("w2")
        else:
            caller = lab["w1"].send("POST", leader.address, "/drain", bearer(DRAIN_TOKEN))
            lab.cleanups.enter_context(closing(caller))
        wait_for("a replacement to start", lab["w2"].containers)
        time.sleep(2)
        lab.cut(leader.host.name)
        wait_for("a replacement or an old task to be stopped", lambda: seen.signals, timeout=180)
        once_replaced()
        wait_for("the moves", lambda: healthy(lab) == placement, timeout=300)
        await_clean(lab, written)

    assert seen.fewest["web"] == 2, f"{seen.replica_seconds_missing:.1f} replica-seconds missing"
    assert lab.placement("web") == placement
    traffic.await_listed()
    # The move starts anew at once if the drain has its plan by then, and is ended first if not.
    reasons = [line.get("reason") for one in controllers.values() for line in one.logs()]
    assert "the leader changed while its replacement was starting" in reasons
    if work == "drain":
        successor = controllers[lab.leader()]
        assert successor.drain(lab["w1"]).json["status"] == "drained"
    return {"sent": traffic.sent.total(), "failed": traffic.failed.total()}


def healthy(lab):
    """Containers by worker, by the workers' own account, since Swarm's is in doubt here."""
    filters = {"health": ["healthy"]}
    counts = {w: len(lab[w].engine.get("/containers/json", filters=filters)) for w in lab.workers}
    return {worker: count for worker, count in counts.items() if count}


@pytest.mark.lab(managers=3, workers=1)
def test_a_replacement_that_a_failover_interrupts_is_not_trusted(lab):
    """The test says when a start-up ends, so that it need not wait for a long one."""
    gate = lab.dir / "gate"
    gate.mkdir()
    (gate / "w1").touch()
    spec = service_spec(
        "web", 2, ready_after=1, script="until [ -e /gate/$NODE ]; do sleep 1; done"
    )
    container = spec["TaskTemplate"]["ContainerSpec"]
    container["Healthcheck"]["Retries"] = 600
    container["Mounts"] = [
        {"Type": "bind", "Source": str(gate), "Target": "/gate", "ReadOnly": True}
    ]
    fail_over(lab, spec, "drain", (gate / "w2").touch)


def on(engine):
    return pytest.param(engine, marks=pytest.mark.lab(managers=3, workers=1, engine=engine))


@pytest.mark.full
@pytest.mark.parametrize("engine", [on("oldest"), on("newest")])
@pytest.mark.parametrize("work", ["pass", "drain"])
@pytest.mark.parametrize("run", [1, 2, 3])
def test_a_failover_costs_a_slow_starter_no_replica(lab, record_property, engine, work, run):
    requests = fail_over(lab, service_spec("web", 2, ready_after=START_UP), work)
    record_property(f"requests in a failover during a {work}, on the {engine} Engine", requests)
