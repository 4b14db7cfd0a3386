"""An operator's drain checks first, waits, and stops no task for a replacement that does not serve."""

import json
import subprocess

import pytest
from harness import IMAGE, NO_SOAK, Observer, await_clean, service_spec, wait_for
from harness.laptop import Laptop
from harness.postgres import Writer, postgres_spec


def availability(lab, node="w1"):
    return lab.nodes()[node]["Spec"]["Availability"]


def with_image_only_on_w1(lab, spec):
    lab["w1"].docker("tag", IMAGE, "lab.invalid/gone")
    spec["TaskTemplate"]["ContainerSpec"]["Image"] = "lab.invalid/gone"
    return spec


def test_tasks_serve_on_if_their_image_is_on_no_other_node(lab, control, tmp_path):
    with lab.only_on("w1"):
        lab.deploy(with_image_only_on_w1(lab, service_spec("web", 2)), service_spec("single"))
    written, tasks = lab.specs(), lab.task_ids()
    control()
    ended = Laptop(lab["m1"], tmp_path).run("drain", "w1", "--timeout", "5s", "--json", check=False)
    report = json.loads(ended.stdout)
    assert (ended.returncode, report["status"], report["put_back"]) == (1, "timed_out", True)
    assert availability(lab) == "active" and report["warnings"] == []
    await_clean(lab, written)
    assert lab.task_ids() == tasks


@pytest.mark.full
def test_tasks_serve_on_through_a_start_of_55_seconds(lab, control):
    spec = service_spec("web", 2, ready_after=1, script='[ "$NODE" = w1 ] || sleep 55')
    spec["TaskTemplate"]["ContainerSpec"]["Healthcheck"]["Retries"] = 600
    with lab.only_on("w1"):
        lab.deploy(spec)
    controller = control()
    with Observer(lab) as seen:
        report = controller.ask("drain", "w1")
    assert (report["status"], seen.replica_seconds_missing) == ("drained", 0), report


@pytest.mark.full
@pytest.mark.lab(workers=3)
@pytest.mark.parametrize("fault", ["no image", "crash", "never restarts"])
def test_a_service_goes_back_if_its_stop_first_replacement_cannot_start(lab, control, fault):
    spec = service_spec("app", script='[ "$NODE" = w1 ] || { sleep 2; exit 1; }')
    if fault != "crash":
        with_image_only_on_w1(lab, spec)
    if fault == "never restarts":
        spec["TaskTemplate"]["RestartPolicy"] = {"Condition": "none"}
    with lab.only_on("w1"):
        lab.deploy(spec)
    written, controller = lab.specs(), control()
    report = controller.ask("drain", "w1")
    assert (report["status"], report["put_back"]) == ("degraded", True), report
    wait_for("app to be back", lambda: lab.running("app") == {"w1": 1}, timeout=20)
    await_clean(lab, written)


@pytest.mark.full
@pytest.mark.parametrize("attached", [True, False])
def test_waves_go_on_in_a_network_with_few_addresses(lab, control, attached):
    """A node needs an address there too, which a wave's tasks can take first."""
    small = {"Name": "small", "Driver": "overlay", "IPAM": {"Config": [{"Subnet": "10.77.0.0/28"}]}}
    lab.api.post("/networks/create", small)
    specs = {"w1": service_spec("web", 8, labels=NO_SOAK), "w2": service_spec("neighbour")}
    for node in ["w1", "w2"] if attached else ["w1"]:
        specs[node]["TaskTemplate"]["Networks"] = [{"Target": "small"}]
        if node == "w2":
            specs[node]["EndpointSpec"] = {"Mode": "dnsrr"}
        with lab.only_on(node):
            lab.deploy(specs[node])
    written, controller = lab.specs(), control()
    with Observer(lab) as seen:
        report = controller.ask("drain", "w1", "--timeout", "4m")
        assert report["status"] == "drained", report
        await_clean(lab, written)
    assert (lab.running("web"), seen.fewest["web"]) == ({"w2": 8}, 8)


@pytest.mark.full
@pytest.mark.lab(workers=3)
@pytest.mark.parametrize("by", ["operator", "node"])
def test_a_move_by_hand_does_not_keep_a_drain_from_its_room(lab, control, by):
    with lab.only_on("w3"):
        lab.create(
            "picky", 2, labels=NO_SOAK, constraints=["node.hostname!=w1", "node.role==worker"]
        )
    with lab.only_on("w2"):
        lab.create("web", 2, labels={"swarmctl.soak": "20s"})
    controller = control()
    with Observer(lab) as seen:
        add = controller.proxy.hold_step("add")
        move = controller.host.command(*controller.command("move", "web", "--from", "w2"))
        with subprocess.Popen(move, stdout=subprocess.DEVNULL):
            add.wait()
            assert availability(lab, "w2") == "pause"
            if by == "node":
                answer = controller.begin_drain(lab["w3"])
            else:
                drain = controller.host.command(*controller.command("drain", "w3", "--json"))
                draining = subprocess.Popen(drain, stdout=subprocess.PIPE)
            wait_for("the drain", lambda: availability(lab, "w3") == "pause")
            add.release()
            report = answer.result().json if by == "node" else json.loads(draining.communicate()[0])
    assert report["status"] == "drained", report
    assert (lab.running("picky"), seen.replica_seconds_missing) == ({"w2": 2}, 0)


def test_it_waits_for_a_running_job(lab, control):
    job = service_spec("backup", script="sleep 5; exit 0") | {"Mode": {"GlobalJob": {}}}
    job["TaskTemplate"]["RestartPolicy"] = {"Condition": "none"}
    controller = control()
    lab.api.post("/services/create", job)
    wait_for("the job to run", lambda: lab["w1"].containers() == ["backup"])
    shown = controller.cli("drain", "w1").stdout
    assert "waiting for the job backup" in shown and "w1: drained" in shown
    on_w1 = lab.api.get("/tasks", filters={"node": [lab.nodes()["w1"]["ID"]]})
    assert [task["Status"]["State"] for task in on_w1] == ["complete"]


def test_an_anonymous_volume_is_refused_without_force(lab, control):
    spec = service_spec("cache", labels=NO_SOAK)
    spec["TaskTemplate"]["ContainerSpec"]["Mounts"] = [{"Type": "volume", "Target": "/data"}]
    with lab.only_on("w1"):
        lab.deploy(spec)
    controller = control()
    for flags in [], ["--local-data", "keep"]:
        assert "anonymous_volume" in controller.ask("drain", "w1", *flags)["error"]
    assert availability(lab) == "active"
    report = controller.ask("drain", "w1", "--force")
    assert (report["status"], report["kept"]) == ("drained", []), report


@pytest.mark.full
@pytest.mark.parametrize("how", ["undrain", "timeout"])
def test_a_database_that_needs_90_seconds_to_stop_gets_no_second_server(lab, control, how):
    with lab.only_on("w1"):
        lab.deploy(postgres_spec(stop_after=90))
    writer, controller = Writer(lab), control()
    writer.await_row()
    if how == "timeout":
        assert controller.ask("drain", "w1", "--local-data", "keep", "--timeout", "10s")["put_back"]
    else:
        command = controller.command("drain", "w1", "--local-data", "keep")
        controller.host.spawn(*command, log=lab.dir / "drain.log")
        wait_for("the drain", lambda: availability(lab) == "drain")
        controller.cli("undrain", "w1")
    wait_for("the database", lambda: lab.running("db") == {"w1": 1})
    assert (writer.missing(), writer.most_servers) == (set(), 1)


@pytest.mark.full
def test_a_stop_first_replacement_waits_for_a_stop_of_over_a_minute(lab, control):
    with lab.only_on("w1"):
        lab.create("app", stop_after=70, labels=NO_SOAK)
    written, controller = lab.specs(), control()
    answer = subprocess.Popen(controller.host.command(*controller.command("drain", "w1")))
    wait_for("the replacement", lab["w2"].containers, timeout=100)
    assert lab["w1"].containers() == []
    assert answer.wait(30) == 0
    await_clean(lab, written)
