"""Drains that are short of time or room. None may do worse than Swarm's own."""

import re
import signal
import time

import pytest
from harness import HANGS_AWAY_FROM_W1, SECOND, Observer, await_clean, service_spec, stays, wait_for


def at_risk(plan):
    return {skip["service"]: skip["reason"] for skip in plan["skipped"]}


@pytest.mark.lab(workers=3)
@pytest.mark.parametrize("stop", [8, pytest.param(20, marks=pytest.mark.full)])
def test_a_task_stops_in_peace_while_a_second_node_drains(lab, control, stop):
    with lab.only_on("w1", "w2"):
        lab.create("web", 2, ready_after=1, stop_after=stop)
    written, controller = lab.specs(), control(DRAIN_TIMEOUT="90s")
    with Observer(lab) as seen:
        replies = {"w1": controller.begin_drain(lab["w1"])}
        wait_for("w1's task to be signalled", lambda: seen.signals["web"])
        replies["w2"] = controller.begin_drain(lab["w2"])
        for node, reply in replies.items():
            assert reply.result().json["status"] == "drained"
            assert lab[node].containers() == []
        await_clean(lab, written)
    assert (seen.signals["web"], seen.exits["web"]) == ([signal.SIGTERM] * 2, [0, 0])
    assert (seen.restarts, seen.replica_seconds_missing) == (2, 0)


@pytest.mark.lab(workers=3)
def test_a_replica_that_fits_nowhere_starts_once_there_is_room(lab, control):
    for node in "w1", "w2":
        with lab.only_on(node):
            lab.create(f"large-{node}", memory=lab.memory(60), ready_after=1, start_first=True)
    written = lab.specs()
    controller = control(DRAIN_TIMEOUT="20s", REBALANCE_MOVE_TIMEOUT="3s")
    reports = controller.ask("drain", "w1", "w2", "--force")
    assert sorted(report["status"] for report in reports) == ["degraded", "drained"], reports
    # Once it has placed another task, Swarm forgets an unplaced one whose service was written.
    lab.create("unrelated")
    stays("one replica to wait", lambda: len(lab["w3"].containers()) == 2, 4)
    controller.cli("undrain", "w1")
    wait_for("the replica to start", lab["w1"].containers, timeout=15)
    await_clean(lab, written)


@pytest.mark.parametrize("stop, timeout", [(14, 36), pytest.param(20, 45, marks=pytest.mark.full)])
def test_a_hung_neighbour_does_not_use_up_a_services_time_to_stop(lab, control, stop, timeout):
    edge = service_spec("edge", stop_after=stop)
    edge["EndpointSpec"] = {
        "Ports": [{"TargetPort": 80, "PublishedPort": 8080, "PublishMode": "host"}]
    }
    hung = service_spec("hung", ready_after=1, start_first=True, script=HANGS_AWAY_FROM_W1)
    hung["TaskTemplate"]["ContainerSpec"]["Healthcheck"]["Retries"] = 600
    with lab.only_on("w1"):
        lab.deploy(edge, hung)
    controller = control(DRAIN_TIMEOUT="10m")
    with Observer(lab) as seen:
        began = time.monotonic()
        report = controller.ask("drain", "w1", "--force", "--timeout", f"{timeout}s")
        assert time.monotonic() - began < timeout + 30, "the request sets the timeout"
        # Signalled only at the drain's usual cut-off, it would run for some 7 s more.
        wait_for("w1 to be empty", lambda: not lab["w1"].containers(), timeout=3)
    assert (seen.signals["edge"], seen.exits["edge"]) == ([signal.SIGTERM], [0])
    assert report["status"] == "timed_out"
    assert [entry["service"] for entry in report["remaining"]] == ["hung"], report
    assert sorted(warning.split()[0] for warning in report["warnings"]) == ["edge", "hung"], report
    assert controller.metric("swarmctl_moves_total", result="moved") == 0


@pytest.mark.full
def test_a_request_may_lengthen_the_timeout_and_a_restart_keeps_it(lab, control):
    with lab.only_on("w1"):
        lab.create("web", ready_after=10, start_first=True)
    written, controller = lab.specs(), control(DRAIN_TIMEOUT="6s")
    with Observer(lab) as seen:
        command = controller.command("drain", "w1", "--timeout", "2m")
        controller.host.spawn(*command, log=lab.dir / "drain.log")
        wait_for("the replacement to start", lab["w2"].containers)
        controller.kill()
        controller.start()
        assert controller.await_log("drain complete")["status"] == "drained"
        await_clean(lab, written)
    assert (seen.restarts, seen.replica_seconds_missing) == (1, 0)


def test_a_resting_replica_is_not_woken(lab, control):
    spec = service_spec("hourly", 2, script="exit 0")
    spec["TaskTemplate"]["RestartPolicy"] = {"Condition": "any", "Delay": 3600 * SECOND}

    def resting():
        tasks = lab.api.get("/tasks", filters={"service": ["hourly"]})
        return sorted(task["Status"]["State"] for task in tasks) == ["complete"] * 2 + ["ready"] * 2

    with lab.only_on("w1"):
        lab.api.post("/services/create", spec)
        wait_for("both replicas to rest", resting)
    controller = control()
    with Observer(lab) as seen:
        report = controller.ask("drain", "w1")
        stays("nothing to start", lambda: not seen.started, 3)
    assert report["status"] == "drained", report


def test_the_plan_names_a_job_and_a_slow_starter_with_the_timeout_that_would_do(lab, control):
    job = service_spec("job") | {"Mode": {"ReplicatedJob": {}}}
    with lab.only_on("w1"):
        lab.api.post("/services/create", job)
        lab.create("slow", ready_after=5, start_first=True)
    controller = control()
    plan = controller.ask("plan", "--drain", "w1", "--timeout", "6s")
    assert at_risk(plan) == {"job": "job", "slow": "slow_start"} and not plan["safe"]
    assert [move["interrupts"] for move in plan["moves"]] == [True]

    (timeout,) = re.findall(r"--timeout (\w+)", str(plan["skipped"]))
    assert at_risk(controller.ask("plan", "--drain", "w1", "--timeout", timeout)) == {"job": "job"}
    with Observer(lab) as seen:
        report = controller.ask("drain", "w1", "--force", "--timeout", timeout)
    assert (report["status"], seen.replica_seconds_missing) == ("drained", 0), report
    assert report["warnings"] == ["job is a job, and is not waited for"]


@pytest.mark.full
def test_replacements_that_fit_start_first_and_the_rest_wait_for_room(lab, control):
    with lab.only_on("w2"):
        lab.create("ballast", memory=lab.memory(30))
    with lab.only_on("w1"):
        lab.create("web", 3, memory=lab.memory(30), ready_after=1)
    written, controller = lab.specs(), control()
    with Observer(lab) as seen:
        report = controller.ask("drain", "w1", "--force")
    assert report["status"] == "degraded" and "1 of its 3 tasks" in report["warnings"][0], report
    assert (seen.restarts, seen.fewest["web"], lab.running("web")) == (2, 2, {"w2": 2})
    lab.create("unrelated")
    lab.api.delete("/services/ballast")
    wait_for("the last replica", lambda: lab.running("web") == {"w2": 3}, timeout=20)
    await_clean(lab, {"web": written["web"]})


@pytest.mark.full
def test_room_that_comes_during_a_drain_takes_a_second_wave(lab, control):
    with lab.only_on("w2"):
        lab.create("ballast", memory=lab.memory(30))
    with lab.only_on("w1"):
        lab.create("web", 3, memory=lab.memory(30), ready_after=1, stop_after=4)
    written, controller = lab.specs(), control(DRAIN_TIMEOUT="90s")
    with Observer(lab) as seen:
        retire = controller.proxy.hold_step("retire")
        reply = controller.begin_drain(lab["w1"])
        retire.wait()
        lab.api.delete("/services/ballast")
        retire.release()
        assert reply.result().json["status"] == "drained"
        await_clean(lab, {"web": written["web"]})
    assert (seen.started["web"], seen.missing["web"]) == (3, 0)
    assert seen.signals["web"] == [signal.SIGTERM] * 3
