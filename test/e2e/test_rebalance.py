"""What a pass moves, and what it leaves alone."""

import json

import pytest
from harness import Observer, await_clean, leftovers, service_spec, wait_for


def skips(controller):
    return {skip["service"]: skip for skip in controller.status()["skipped"]}


@pytest.mark.lab(workers=5)
@pytest.mark.smoke
def test_a_fifth_worker_for_five_tasks_takes_one_move(lab, control):
    with lab.only_on("w1", "w2", "w3", "w4"):
        lab.create("web", 5, ready_after=2)
    written = lab.specs()
    controller = control()
    with Observer(lab) as seen:
        controller.rebalance()
    assert lab.placement() == dict.fromkeys(lab.workers, 1)
    assert (seen.restarts, seen.replica_seconds_missing) == (1, 0)
    assert leftovers(lab, written) == []

    writes, tasks = len(controller.proxy.writes), lab.task_ids()
    controller.rebalance()
    assert len(controller.proxy.writes) == writes

    lab["m1"].docker("service", "rollback", "--detach", "web")
    assert lab.specs() == written
    assert lab.task_ids() == tasks


def test_force_update_restarts_the_largest_first_and_skips_what_it_must(lab, control):
    with lab.only_on("w1"):
        lab.deploy(
            service_spec("small", 2),
            service_spec("large", 3),
            service_spec("opted-out", labels={"swarmctl.rebalance": "false"}),
            service_spec("idle", 0),
            service_spec("agent", None),
        )
    before, written = lab.task_ids("small") | lab.task_ids("large"), lab.specs()
    controller = control(REBALANCE_STRATEGY="force-update")
    controller.rebalance()
    assert [write.json["Name"] for write in controller.proxy.writes] == ["large", "small"]
    assert not before & lab.task_ids()
    assert set(lab.placement("large")) == set(lab.placement("small")) == {"w1", "w2"}
    assert set(skips(controller)) == {"opted-out", "idle", "agent"}
    for name in "large", "small":
        written[name]["TaskTemplate"]["ForceUpdate"] += 1
    assert leftovers(lab, written) == []


@pytest.mark.lab(workers=3)
@pytest.mark.full
def test_a_pass_restores_a_spread_over_zones(lab, control):
    for name, zone in ("w1", "a"), ("w2", "a"), ("w3", "b"):
        lab.update_node(name, Labels={"zone": zone})
    spread = service_spec("spread", 2)
    spread["TaskTemplate"]["Placement"]["Preferences"] = [
        {"Spread": {"SpreadDescriptor": "node.labels.zone"}}
    ]
    with lab.only_on("w1", "w2"):
        lab.deploy(spread)
    with lab.only_on("w3"):
        lab.create("other")
    written = lab.specs()
    controller = control()
    with Observer(lab) as seen:
        controller.rebalance()
        controller.rebalance()
    assert lab.placement("spread")["w3"] == 1
    assert (seen.started["spread"], seen.replica_seconds_missing) == (1, 0)
    assert leftovers(lab, written) == []


@pytest.mark.lab(workers=3)
@pytest.mark.full
def test_a_replacement_that_lands_elsewhere_is_not_moved_again(lab, control):
    with lab.only_on("w1", "w2"):
        lab.create("web", 3)
        lab.create("api", 3)
    written = lab.specs()
    controller = control(REBALANCE_MAX_IN_FLIGHT="1", REBALANCE_MOVE_TIMEOUT="20s")
    before = lab.task_ids()
    add = controller.proxy.hold_step("add", applied=False)
    with Observer(lab) as seen:
        controller.begin_rebalance()
        service = add.wait().json["Name"]
        with lab.only_on("w1", "w2"):
            add.release()
            wait_for("the replacement", lambda: lab.task_ids(service) - before)
        controller.await_pass()
    assert seen.replica_seconds_missing == 0
    assert lab.placement() == {"w1": 2, "w2": 2, "w3": 2}
    assert seen.restarts <= 3, "two moves, and the one that went astray"
    assert leftovers(lab, written) == []


def test_services_that_may_not_move_are_skipped_with_advice(lab, control):
    capped = service_spec("capped", 2)
    capped["TaskTemplate"]["Placement"]["MaxReplicas"] = 1
    lab.deploy(capped)
    tied = service_spec("tied", 2)
    tied["TaskTemplate"]["ContainerSpec"]["Mounts"] = [
        {"Type": "volume", "Source": "data", "Target": "/data"}
    ]
    slotted = service_spec("slotted", 2, labels={"swarmctl.overlap": "true"})
    slotted["TaskTemplate"]["ContainerSpec"]["Env"] = ["SHARD={{.Task.Slot}}"]
    opted_out = service_spec("opted-out", 2, labels={"swarmctl.rebalance": "false"})
    with lab.only_on("w1"):
        lab.deploy(tied, slotted, opted_out, service_spec("single"))
    controller = control()
    controller.rebalance()
    wait_for("the record of where data is", lambda: controller.proxy.writes)
    assert [write.json["Name"] for write in controller.proxy.writes] == ["swarmctl-data"]
    skipped = skips(controller)
    assert set(skipped) == set(lab.specs())
    assert all(skip["reason"] and skip["advice"] for skip in skipped.values())


@pytest.mark.full
def test_interruption_moves_single_replicas_only_when_allowed_and_not_in_a_dry_run(lab, control):
    with lab.only_on("w1"):
        lab.deploy(service_spec("one"), service_spec("two"))
    written = lab.specs()
    controller = control(REBALANCE_ALLOW_INTERRUPTION="true", REBALANCE_DRY_RUN="true")
    plan = json.loads(controller.cli("plan", "--json").stdout)
    assert [(move["from"], move["to"]) for move in plan["moves"]] == [("w1", "w2")]
    controller.rebalance()
    assert controller.proxy.writes == []

    assert controller.stop() == 0
    controller.start(REBALANCE_DRY_RUN="false")
    with Observer(lab) as seen:
        controller.await_leading().rebalance()
    assert lab.placement() == {"w1": 1, "w2": 1}
    assert seen.started == {plan["moves"][0]["service"]: 1}
    assert seen.most == {"one": 1, "two": 1}
    await_clean(lab, written)


@pytest.mark.full
def test_an_oversized_task_is_not_passed_back_and_forth(lab, control):
    capacity = lab.nodes()["w1"]["Description"]["Resources"]["MemoryBytes"]
    with lab.only_on("w1"):
        lab.create("huge", memory=capacity * 6 // 10, start_first=True)
        lab.create("small", 2, memory=capacity // 10)
    controller = control()
    controller.rebalance()
    assert not set(lab.placement("huge")) & set(lab.placement("small"))
    writes = len(controller.proxy.writes)
    controller.rebalance()
    assert len(controller.proxy.writes) == writes
