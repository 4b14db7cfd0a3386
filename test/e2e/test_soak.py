"""A replacement must stay up for a while before the old task is retired."""

import pytest
from harness import SECOND, Observer, await_clean, service_spec


def test_a_replacement_that_dies_within_the_monitor_period_retires_nothing(lab, control):
    spec = service_spec("web", 4, script='[ "$NODE" = w1 ] || { sleep 3; exit 1; }')
    spec["UpdateConfig"] = {"Parallelism": 1, "Monitor": 20 * SECOND}
    with lab.only_on("w1"):
        lab.deploy(spec)
    written, before = lab.specs(), {c["Id"] for c in lab.containers("web")}
    controller = control()
    with Observer(lab) as seen:
        result = controller.ask("rebalance", "--wait")
        await_clean(lab, written)
    assert (result["moved"], result["succeeded"]) == (0, False) and result["failed"] > 0, result
    assert {c["Id"] for c in lab.containers("web")} == before
    assert seen.replica_seconds_missing == 0


@pytest.mark.full
def test_a_soak_does_not_count_against_the_move_timeout(lab, control):
    with lab.only_on("w1"):
        lab.create("web", 2)
    result = control(REBALANCE_MOVE_TIMEOUT="6s").ask("rebalance", "--wait")
    assert (result["moved"], result["failed"]) == (1, 0) and result["duration_seconds"] > 10
    assert lab.running("web") == {"w1": 1, "w2": 1}


@pytest.mark.full
def test_a_drain_shortens_a_soak_to_meet_its_deadline_and_says_so(lab, control):
    with lab.only_on("w1"):
        lab.create("web", 2, labels={"swarmctl.soak": "5m"})
    controller = control()
    with Observer(lab) as seen:
        report = controller.ask("drain", "w1", "--force", "--timeout", "21s")
    assert report["status"] == "drained" and lab["w1"].containers() == [], report
    assert ["soak shortened" in warning for warning in report["warnings"]] == [True], report
    assert controller.metric("swarmctl_harm_total", kind="soak_shortened") == 1
    assert seen.replica_seconds_missing == 0
