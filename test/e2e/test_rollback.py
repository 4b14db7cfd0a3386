"""Plain `docker service rollback` after the controller has written to a service."""

import itertools
import json

import pytest
from harness import NO_SOAK, SECOND, Observer, await_clean, leftovers, service_spec, wait_for

PASSWORD = "not-for-labels"


def release(name, version, replicas=2):
    spec = service_spec(name, replicas, labels=NO_SOAK, start_first=True)
    spec["UpdateConfig"] |= {"Parallelism": 0, "Monitor": SECOND}
    container = spec["TaskTemplate"]["ContainerSpec"]
    container["Labels"] = {"release": version}
    container["Env"].append(f"PASSWORD={PASSWORD}-{version}")
    return spec


def releases(lab, name):
    return [container["Labels"]["release"] for container in lab.containers(name)]


def await_release(lab, name, version):
    def runs():
        state = lab.service(name).get("UpdateStatus", {}).get("State", "completed")
        return releases(lab, name) == [version] * 2 and state.endswith("completed")

    wait_for(f"{name} to run {version}", runs, timeout=60)


def deploy(lab, *specs):
    """Updates the services as `docker stack deploy` does, and returns every spec as stored."""
    for spec in specs:
        lab.update_service(spec["Name"], lambda old: (old.clear(), old.update(spec)))
    for spec in specs:
        version = spec["TaskTemplate"]["ContainerSpec"]["Labels"]["release"]
        await_release(lab, spec["Name"], version)
    return lab.specs()


def two_releases_on_w1(lab, *firsts):
    """Deploys these specs and then v2 of each. Returns the stored specs of both."""
    with lab.only_on("w1"):
        lab.deploy(*firsts)
        return lab.specs(), deploy(lab, *(release(spec["Name"], "v2") for spec in firsts))


def roll_back(lab, name, specs):
    lab["m1"].docker("service", "rollback", "--detach", name)
    await_rolled_back(lab, name, specs)


def await_rolled_back(lab, name, specs):
    await_release(lab, name, specs[name]["TaskTemplate"]["ContainerSpec"]["Labels"]["release"])
    await_clean(lab, {name: specs[name]}, timeout=60)


def saved(lab):
    names = [config["Spec"]["Name"] for config in lab.api.get("/configs")]
    return [name for name in names if name.startswith("swarmctl-rollback-")]


def test_after_a_pass_and_after_two_drains(lab, control):
    v1, v2 = two_releases_on_w1(lab, release("passed", "v1"), release("drained", "v1"))
    controller = control()
    controller.rebalance()
    assert lab.running("passed") == lab.running("drained") == {"w1": 1, "w2": 1}
    lab["m1"].docker("service", "rollback", "passed")
    assert releases(lab, "passed").count("v1") == 2, "the CLI waits for the earlier release"
    await_rolled_back(lab, "passed", v1)

    for node in "w1", "w2":
        assert controller.ask("drain", node)["status"] == "drained"
        controller.cli("undrain", node)
    await_clean(lab, {"passed": v1["passed"], "drained": v2["drained"]})
    roll_back(lab, "drained", v1)
    roll_back(lab, "drained", v2)
    roll_back(lab, "passed", v2)

    assert saved(lab)
    assert PASSWORD not in json.dumps([write.labels for write in controller.proxy.writes])
    assert PASSWORD not in controller.output()
    assert not controller.logs("harm done")


@pytest.mark.full
def test_after_force_updates(lab, control):
    v1, v2 = two_releases_on_w1(lab, release("web", "v1"))
    controller = control(REBALANCE_STRATEGY="force-update")
    for _ in range(2):
        controller.rebalance()
        for specs in v1, v2:
            specs["web"]["TaskTemplate"]["ForceUpdate"] += 1
        await_clean(lab, v2)
    roll_back(lab, "web", v1)
    roll_back(lab, "web", v2)


@pytest.mark.full
def test_a_saved_release_goes_with_the_next_deploy_or_with_its_service(lab, control):
    _, v2 = two_releases_on_w1(lab, release("web", "v1"), release("gone", "v1"))
    controller = control()
    controller.cli("drain", "w1")
    await_clean(lab, v2)
    assert len(saved(lab)) == 2
    lab.api.delete("/services/gone")
    deploy(lab, release("web", "v3"))
    wait_for("the saved releases to go", lambda: not saved(lab))
    roll_back(lab, "web", v2)


@pytest.mark.full
def test_rollback_config_is_honoured(lab, control):
    """Updates stop every task at once, so only the rollback's own policy keeps both replicas."""
    specs = [release("web", version) for version in ("v1", "v2")]
    for spec in specs:
        spec["UpdateConfig"]["Order"] = "stop-first"
        spec["RollbackConfig"] = {"Order": "start-first", "Parallelism": 1, "Monitor": SECOND}
    with lab.only_on("w1"):
        lab.deploy(specs[0])
        v1, v2 = lab.specs(), deploy(lab, specs[1])
    control().cli("drain", "w1")
    await_clean(lab, v2)
    for target in v1, v2:
        with Observer(lab) as seen:
            roll_back(lab, "web", target)
        assert (seen.restarts, seen.replica_seconds_missing) == (2, 0)


@pytest.mark.full
def test_a_release_whose_secret_is_gone_is_reported_lost(lab, control):
    secret = lab.api.post("/secrets/create", {"Name": "key", "Data": "eA=="})["ID"]
    first = release("web", "v1")
    first["TaskTemplate"]["ContainerSpec"]["Secrets"] = [
        {"SecretID": secret, "SecretName": "key", "File": {"Name": "key", "UID": "0", "GID": "0"}}
    ]
    _, v2 = two_releases_on_w1(lab, first)
    controller = control()
    controller.cli("drain", "w1")
    await_clean(lab, v2)
    lab.api.delete(f"/secrets/{secret}")
    with Observer(lab) as seen:
        lab["m1"].docker("service", "rollback", "--detach", "web")
        harm = controller.await_log("harm done", timeout=30)
        await_clean(lab, v2)
    assert (harm["kind"], harm["service"]) == ("rollback_lost", "web")
    assert controller.metric("swarmctl_harm_total", kind="rollback_lost") == 1
    assert (seen.restarts, seen.replica_seconds_missing) == (0, 0)


def killed_at(controller, hold, finished):
    """Restarts the controller at the held write. False if the work ended before that write."""
    wait_for("the write, or the end", lambda: hold.caught or finished())
    caught = hold.caught
    controller.kill()
    controller.proxy.cut_all()
    controller.start()
    controller.await_leading()
    return caught


@pytest.mark.full
def test_killed_at_each_write_of_a_drain(lab, control):
    controller = control()
    for number in itertools.count(1):
        v1, v2 = two_releases_on_w1(lab, release("web", "v1"))
        hold = controller.proxy.hold_write(number)
        killed = killed_at(controller, hold, controller.begin_drain(lab["w1"]).done)
        assert controller.drain(lab["w1"]).json["status"] == "drained"
        await_clean(lab, v2)
        roll_back(lab, "web", v1)
        if not killed:
            break
        lab.clear()
        wait_for("the saved release to go", lambda: not saved(lab))
    assert number > 6


@pytest.mark.full
def test_killed_at_each_write_of_the_rollback(lab, control):
    controller = control()
    for number in itertools.count(1):
        v1, v2 = (release("web", version) for version in ("v1", "v2"))
        v2["RollbackConfig"] = v1["RollbackConfig"] = {"Parallelism": 2, "Monitor": SECOND}
        with lab.only_on("w1"):
            lab.deploy(v1)
            v1, v2 = lab.specs(), deploy(lab, v2)
        controller.cli("drain", "w1")
        await_clean(lab, v2)
        hold = controller.proxy.hold_write(number)
        lab["m1"].docker("service", "rollback", "--detach", "web")
        killed = killed_at(controller, hold, lambda: not leftovers(lab, v1))
        await_rolled_back(lab, "web", v1)
        roll_back(lab, "web", v2)
        if not killed:
            break
        lab.clear()
        wait_for("the saved release to go", lambda: not saved(lab))
    assert number > 1
