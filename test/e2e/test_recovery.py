"""A controller that dies, or loses the lead, in the middle of its work."""

import itertools

import pytest
from harness import Controller, Observer, await_clean, service_spec, wait_for

# Recovery must not wait for this.
RESTART = {"REBALANCE_BOOT_QUIESCENCE": "1h"}


def kill_at_each_write(lab, controller, specs, begin, recovered):
    """Repeats some work, killing the controller one write later each time, until none is left.

    Returns the steps of a move at which it was killed.
    """
    steps = set()
    for number in itertools.count(1):
        with lab.only_on("w1"):
            lab.deploy(*specs)
        written = lab.specs()
        controller.start(**RESTART)
        controller.await_leading()
        hold = controller.proxy.hold_write(number)
        with Observer(lab) as seen:
            finished = begin()
            wait_for("the write, or the end", lambda: hold.caught or finished())
            killed = hold.caught
            controller.kill()
            controller.proxy.cut_all()
            controller.start()
            recovered()
            await_clean(lab, written)
        assert seen.replica_seconds_missing == 0, f"killed at write {number}"
        if not killed:
            return steps
        steps.add(hold.wait().step)
        controller.kill()
        lab.clear()


@pytest.mark.full
def test_killed_at_each_write_of_a_move(lab, control):
    controller = control()
    controller.kill()

    def begin():
        controller.begin_rebalance()
        return controller.passes

    specs = [service_spec("web", 2, ready_after=1)]
    steps = kill_at_each_write(lab, controller, specs, begin, controller.await_leading)
    assert steps >= {"add", "mark", "retire"}


@pytest.mark.smoke
def test_killed_at_each_write_of_a_drain(lab, control):
    controller = control()
    controller.kill()

    def recovered():
        """With no second request: the worker may be gone."""
        wait_for("the drain", lambda: lab.nodes()["w1"]["Spec"]["Availability"] == "drain")
        assert controller.await_leading().drain(lab["w1"]).json["status"] == "drained"
        assert lab.placement() == {"w2": 2}

    specs = [service_spec("web", 2, ready_after=1)]
    steps = kill_at_each_write(
        lab, controller, specs, lambda: controller.begin_drain(lab["w1"]).done, recovered
    )
    assert steps >= {"add", "mark", "retire"}


@pytest.mark.full
def test_a_stop_first_move_is_undone_after_a_crash(lab, control):
    with lab.only_on("w1"):
        lab.create("single")
    written = lab.specs()
    controller = control()
    evict = controller.proxy.hold_step("evict")
    controller.begin_drain(lab["w1"])
    evict.wait()
    controller.kill()
    controller.start(**RESTART)
    await_clean(lab, written)
    assert lab.placement() == {"w2": 1}


@pytest.mark.lab(workers=1)
@pytest.mark.full
def test_a_crash_halfway_does_not_leave_a_new_worker_underfilled(lab):
    lab.create("web", 4)
    written = lab.specs()
    controller = Controller(lab["m1"]).await_leading()
    retire = controller.proxy.hold_step("retire")
    lab.join("w2")
    retire.wait()
    controller.kill()
    controller.start()
    controller.await_pass()
    assert lab.placement() == {"w1": 2, "w2": 2}
    await_clean(lab, written)


@pytest.mark.lab(managers=3, workers=2)
@pytest.mark.parametrize("work", [pytest.param("pass", marks=pytest.mark.full), "drain"])
def test_swarm_changes_leader_while_a_replacement_starts(lab, work):
    with lab.only_on("w1"):
        lab.create("web", 2, ready_after=4)
    written = lab.specs()
    settings = {"REBALANCE_TRIGGERS": "none", "DRAIN_TIMEOUT": "3m", **RESTART}
    controllers = {name: Controller(lab[name], **settings) for name in lab.managers}
    leader = controllers[lab.leader()].await_leading()
    with Observer(lab) as seen:
        reply = leader.begin_drain(lab["w1"]) if work == "drain" else leader.begin_rebalance()
        wait_for("the replacement to start", lambda: lab["w2"].containers())
        lab.kill(leader.host.name)
        if reply:
            assert reply.result().status == 503
        await_clean(lab, written)
    assert seen.replica_seconds_missing == 0
    assert lab.placement() == ({"w2": 2} if reply else {"w1": 1, "w2": 1})
