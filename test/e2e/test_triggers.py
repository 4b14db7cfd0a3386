"""What starts a pass, and what must not."""

import subprocess

import pytest
from harness import NO_SOAK, Controller, Observer, await_clean, service_spec, stays, wait_for

SEVERAL_STABILIZATION_DELAYS = 5


def no_further_pass(controllers, passes):
    def quiet():
        stabilizing = sum(len(c.logs("new nodes detected; stabilizing")) for c in controllers)
        return stabilizing == passes == sum(len(c.passes()) for c in controllers)

    stays(f"{passes} passes", quiet, SEVERAL_STABILIZATION_DELAYS)


@pytest.mark.lab(managers=3, workers=2)
def test_a_join_starts_one_pass_and_a_restart_or_a_failover_none(lab):
    lab.create("web", 6, labels=NO_SOAK)
    controllers = {name: Controller(lab[name]) for name in lab.managers}
    leader = controllers.pop(lab.leader()).await_leading()
    followers = list(controllers.values())

    lab.join("w3")
    leader.await_pass()
    assert lab.placement() == {"w1": 2, "w2": 2, "w3": 2}
    no_further_pass([leader, *followers], passes=1)
    for follower in followers:
        assert not follower.leads()
        assert follower.drain(lab["w1"]).status == 503
        assert follower.local("POST", "/rebalance").status == 503
        assert follower.proxy.writes == follower.proxy.reports == []

    # From here on a pass would find something to move.
    assert leader.stop() == 0
    with lab.only_on("w1"):
        lab.create("lopsided", 3, labels=NO_SOAK)
    written, tasks = lab.specs(), lab.task_ids()
    leader.start()
    leader.await_leading()
    no_further_pass([leader, *followers], passes=0)

    lab.cut(leader.host.name)
    successor = wait_for("a new leader", lambda: next((c for c in followers if c.leads()), None))
    successor.await_leading()
    wait_for("the old leader to step down", lambda: not leader.leads())
    assert leader.local("POST", "/rebalance").status == 503
    assert leader.local("GET", "/healthz").status == 200
    lab.heal(leader.host.name)
    wait_for("every node to report in", lambda: len(lab.ready()) == 6)
    no_further_pass([leader, *followers], passes=0)
    assert lab.task_ids() == tasks

    # Swarm may now give the leader's address as 0.0.0.0. It must not drain itself, or another.
    assert successor.drain(successor.host).status in (403, 404)
    assert successor.drain(lab["w1"]).json["status"] == "drained"
    assert "w1" not in lab.placement()
    await_clean(lab, written)


@pytest.mark.lab(workers=3)
def test_two_workers_that_join_together_get_one_pass(lab):
    lab.deploy(service_spec("web", 8, labels=NO_SOAK), service_spec("api", 4, labels=NO_SOAK))
    written = lab.specs()
    lab.start("w4", "w5")
    controller = Controller(lab["m1"], REBALANCE_STABILIZATION_DELAY="4s").await_leading()
    with Observer(lab) as seen:
        lab.join("w4", "w5")
        controller.await_pass()
    assert sorted(lab.placement().values()) == [2, 2, 2, 3, 3]
    assert (seen.restarts, seen.replica_seconds_missing) == (4, 0)
    stays("one pass", lambda: len(controller.passes()) == 1, SEVERAL_STABILIZATION_DELAYS)
    await_clean(lab, written)

    scrape = controller.local("GET", "/metrics").text
    assert "workqueue_depth{" in scrape
    subprocess.run(["promtool", "check", "metrics"], input=scrape, text=True, check=True)


@pytest.mark.lab(workers=1)
def test_the_relist_finds_a_join_that_no_event_announced(lab):
    lab.create("web", 2)
    controller = Controller(lab["m1"])
    controller.kill()
    silence = [controller.proxy.hold(lambda request: request.path == "/events") for _ in range(99)]
    controller.start()
    controller.await_leading()
    silence[0].wait()
    lab.join("w2")
    controller.await_pass()
    assert lab.placement() == {"w1": 1, "w2": 1}


@pytest.mark.lab(workers=1)
@pytest.mark.full
def test_a_worker_that_joined_while_nobody_acted_is_filled(lab):
    lab.create("web", 2)
    lab.join("w2")
    Controller(lab["m1"], REBALANCE_BOOT_QUIESCENCE="8s").await_pass()
    assert lab.placement() == {"w1": 1, "w2": 1}


@pytest.mark.full
def test_a_failed_worker_is_refilled_with_the_return_trigger(lab):
    lab["m1"].docker("swarm", "update", "--dispatcher-heartbeat", "2s")
    lab.create("web", 4)
    controller = Controller(lab["m1"], REBALANCE_TRIGGERS="join,return").await_leading()
    lab.kill("w2")
    wait_for("Swarm to replace the lost tasks", lambda: lab.placement() == {"w1": 4})
    assert controller.passes() == []
    lab.start("w2")
    controller.await_pass()
    assert lab.placement() == {"w1": 2, "w2": 2}
