"""The ways in which moving a task by editing its service can go wrong."""

import signal

import pytest
from harness import (
    HANGS_AWAY_FROM_W1,
    NO_SOAK,
    Engine,
    Observer,
    await_clean,
    leftovers,
    service_spec,
    wait_for,
)


def test_a_move_keeps_every_field_and_restarts_no_bystander(lab, control):
    """Restoring an absent Placement crashes a manager; a reordered list restarts tasks."""
    lab.update_node("m1", Availability="drain")
    secret = lab.api.post("/secrets/create", {"Name": "key", "Data": "eA=="})["ID"]
    spec = service_spec("ornate", 4, labels={"team": 'a "quoted" näme', **NO_SOAK})
    del spec["TaskTemplate"]["Placement"]
    spec["TaskTemplate"]["ContainerSpec"] |= {
        "Env": ["Z=1", "A=2"],
        "Hosts": ["10.9.0.2 z", "10.9.0.1 a"],
        "Mounts": [{"Type": "tmpfs", "Target": "/z"}, {"Type": "tmpfs", "Target": "/a"}],
        "Ulimits": [{"Name": "nofile", "Soft": 512, "Hard": 1024}],
        "DNSConfig": {},
        "Secrets": [
            {
                "SecretID": secret,
                "SecretName": "key",
                "File": {"Name": "key", "UID": "0", "GID": "0"},
            }
        ],
    }
    spec["TaskTemplate"]["Resources"] = {"Limits": {"Pids": 100}}
    spec["UpdateConfig"] = {"Parallelism": 0, "Delay": 7 * 10**9, "FailureAction": "rollback"}
    with lab.only_on("w1"):
        lab.deploy(spec)
    written, before = lab.specs(), lab.task_ids()
    controller = control()
    with Observer(lab) as seen:
        controller.rebalance()
    assert lab.placement() == {"w1": 2, "w2": 2}
    assert len(before & lab.task_ids()) == 2
    assert (seen.restarts, seen.replica_seconds_missing) == (2, 0)
    assert leftovers(lab, written) == []

    version = lab.api.get("/version")["ApiVersion"]
    for write in controller.proxy.writes:
        assert write.target.startswith(f"/v{version}/")
        assert (
            write.path.startswith("/nodes/") or write.json["TaskTemplate"]["Placement"] is not None
        )


def test_an_update_of_the_source_node_during_a_mark_rejects_no_task(lab, control):
    with lab.only_on("w1"):
        lab.create("web", 3, labels=NO_SOAK)
    written = lab.specs()
    controller = control()
    mark = controller.proxy.hold_step("mark")
    with Observer(lab) as seen:
        controller.begin_rebalance()
        mark.wait()
        w1 = f"/nodes/{lab.nodes()['w1']['ID']}"
        lab.api.update(w1, lambda spec: spec["Labels"].update(rack="7"))
        mark.release()
        controller.await_pass()
    assert (seen.restarts, seen.replica_seconds_missing) == (1, 0)
    assert leftovers(lab, written) == []
    assert lab.nodes()["w1"]["Spec"]["Labels"] == {"rack": "7"}


@pytest.mark.full
def test_a_mark_is_finished_even_at_shutdown(lab, control):
    with lab.only_on("w1"):
        lab.create("web", 2)
    placement = lab.specs()["web"]["TaskTemplate"]["Placement"]
    controller = control()
    mark = controller.proxy.hold_step("mark")
    controller.begin_rebalance()
    mark.wait()
    controller.process.send_signal(signal.SIGTERM)
    mark.release()
    assert controller.wait() == 0
    assert lab.specs()["web"]["TaskTemplate"]["Placement"] == placement
    assert lab.nodes()["w1"]["Spec"]["Availability"] == "active"


@pytest.mark.parametrize("slotted", [False, True], ids=["start-first", "stop-first"])
def test_a_rotated_registry_login_restarts_no_bystander(lab, control, slotted):
    """Once the login has changed, Swarm restarts tasks for a change of placement alone."""
    spec = service_spec("web", 3)
    if slotted:
        spec["TaskTemplate"]["ContainerSpec"]["Env"] = ["SHARD={{.Task.Slot}}"]
    with lab.only_on("w1"):
        Engine(lab["m1"].socket, password="old").post("/services/create", spec)
        wait_for("the service to run", lambda: lab.settled("web"))
    before = lab.task_ids()
    Engine(lab["m1"].socket, password="new").update("/services/web", lambda spec: None)
    written = lab.specs()
    controller = control(REBALANCE_ALLOW_INTERRUPTION="true")
    with Observer(lab) as seen:
        controller.rebalance()
        await_clean(lab, written)
    moved = 0 if slotted else 1
    assert (seen.restarts, seen.replica_seconds_missing) == (moved, 0)
    assert len(before - lab.task_ids()) == moved
    if slotted:
        assert "registry credential" in controller.await_log("move abandoned")["reason"]


def scale_to(count):
    return lambda spec: spec["Mode"]["Replicated"].update(Replicas=count)


def deploy(spec):
    spec["TaskTemplate"]["ContainerSpec"]["Env"].append("RELEASE=2")


@pytest.mark.parametrize(
    "step, applied, edit",
    [
        pytest.param("add", False, deploy, id="deploy-races-the-add", marks=pytest.mark.full),
        pytest.param("add", True, deploy, id="deploy-during-the-add"),
        pytest.param("add", True, scale_to(5), id="scale-up-during-the-add"),
        pytest.param(
            "add", True, scale_to(1), id="scale-down-during-the-add", marks=pytest.mark.full
        ),
        pytest.param("mark", True, deploy, id="deploy-during-the-mark", marks=pytest.mark.full),
        pytest.param("retire", True, scale_to(5), id="scale-up-at-the-end", marks=pytest.mark.full),
    ],
)
def test_an_owners_write_during_a_move_survives(lab, control, step, applied, edit):
    with lab.only_on("w1"):
        lab.create("web", 2, ready_after=1)
    written = lab.specs()
    controller = control()
    hold = controller.proxy.hold_step(step, applied)
    controller.begin_rebalance()
    hold.wait()
    lab.update_service("web", edit)
    edit(written["web"])
    hold.release()
    controller.await_pass()
    await_clean(lab, written)
    container = written["web"]["TaskTemplate"]["ContainerSpec"]
    wait_for(
        "every task to run the owner's release",
        lambda: all(
            task["Spec"]["ContainerSpec"]["Env"] == container["Env"] for task in lab.tasks()
        ),
    )


@pytest.mark.full
def test_a_move_that_a_rollback_brings_back_is_undone(lab, control):
    with lab.only_on("w1"):
        lab.create("web", 2, ready_after=1)
    written = lab.specs()
    controller = control()
    add = controller.proxy.hold_step("add")
    controller.begin_rebalance()
    add.wait()
    controller.kill()
    # As `docker stack deploy` does: the whole spec, from the owner's file.
    lab.update_service("web", lambda spec: spec.update(written["web"]))
    lab["m1"].docker("service", "rollback", "--detach", "web")
    assert "swarmctl.move" in lab.specs()["web"]["Labels"]
    controller.start()
    await_clean(lab, written)


@pytest.mark.full
def test_paused_rollouts_and_jobs_are_never_written(lab, control):
    """Any write would resume the rollout, or run the job again."""
    paused = service_spec("paused", 3, start_first=True)
    paused["TaskTemplate"]["RestartPolicy"] = {"Condition": "none"}
    job = service_spec("job")
    job["Mode"] = {"ReplicatedJob": {"MaxConcurrent": 2, "TotalCompletions": 2}}
    with lab.only_on("w1"):
        lab.deploy(paused)
        lab.api.post("/services/create", job)
        wait_for("the job", lambda: len(lab["w1"].containers()) == 5)
        lab.update_service(
            "paused", lambda s: s["TaskTemplate"]["ContainerSpec"].update(Image="lab.invalid/gone")
        )
        wait_for(
            "the rollout to pause",
            lambda: lab.service("paused").get("UpdateStatus", {}).get("State") == "paused",
        )
    controller = control(REBALANCE_ALLOW_INTERRUPTION="true", DRAIN_TIMEOUT="6s")
    controller.rebalance()
    assert controller.drain(lab["w1"]).status == 200
    assert not [write for write in controller.proxy.writes if write.path.startswith("/services/")]
    assert lab.service("paused")["UpdateStatus"]["State"] == "paused"


@pytest.mark.lab(workers=3)
@pytest.mark.full
def test_a_moved_task_with_a_host_port_gets_a_later_port_change(lab, control):
    """A task made under a temporary constraint would keep it, and miss the change."""

    def publish(port):
        return {"Ports": [{"TargetPort": 80, "PublishedPort": port, "PublishMode": "host"}]}

    with lab.only_on("w1", "w2"):
        lab.deploy(service_spec("edge", 2) | {"EndpointSpec": publish(8080)})
    with lab.only_on("w1"):
        lab.create("ballast", 2, labels={"swarmctl.rebalance": "false"})
    written = lab.specs()
    control().rebalance()
    assert lab.placement("edge") == {"w2": 1, "w3": 1}
    assert leftovers(lab, written) == []
    lab.update_service("edge", lambda spec: spec.update(EndpointSpec=publish(8081)))

    def serving():
        tasks = lab.tasks("edge")
        replies = [lab.hub.http("GET", f"{lab[t['Hostname']].address}:8081", "/") for t in tasks]
        return [reply.status for reply in replies] == [200, 200]

    wait_for("both tasks to serve the new port", serving)


@pytest.mark.parametrize(
    "script, timeout",
    [
        pytest.param(HANGS_AWAY_FROM_W1, "6s", id="hung", marks=pytest.mark.full),
        pytest.param('[ "$NODE" = w1 ] || exit 1', "5m", id="crashing"),
    ],
)
def test_a_bad_replacement_is_abandoned_with_the_old_tasks_serving(lab, control, script, timeout):
    with lab.only_on("w1"):
        lab.create("web", 2, ready_after=2, script=script)
    written, tasks = lab.specs(), lab.task_ids()
    controller = control(REBALANCE_MOVE_TIMEOUT=timeout)
    with Observer(lab) as seen:
        controller.rebalance()
        await_clean(lab, written)
    assert lab.task_ids() == tasks
    assert seen.replica_seconds_missing == 0

    writes = len(controller.proxy.writes)
    controller.rebalance()
    assert len(controller.proxy.writes) == writes, "the service avoids that node for a while"


@pytest.mark.full
def test_a_replacement_that_cannot_be_placed_is_abandoned(lab, control):
    """Swarm would let it wait for ever, and report no update."""
    capacity = lab.nodes()["w1"]["Description"]["Resources"]["MemoryBytes"]
    with lab.only_on("w1"):
        lab.create("web", 2, memory=capacity * 4 // 10)
    tasks = lab.task_ids()
    controller = control(REBALANCE_MOVE_TIMEOUT="6s")
    add = controller.proxy.hold_step("add", applied=False)
    controller.begin_rebalance()
    add.wait()
    lab.create("latecomer", memory=capacity * 9 // 10)
    written = lab.specs()
    add.release()
    controller.await_pass()
    await_clean(lab, written)
    assert lab.task_ids("web") == tasks
