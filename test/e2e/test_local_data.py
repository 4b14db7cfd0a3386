"""A drain of a node that holds a service's data in a local volume."""

import json

import pytest
from harness import NO_SOAK, Observer, Traffic, await_clean, stays, wait_for
from harness.services import database


def served(client, service="db", replicas=1):
    def pages():
        found = sorted(client.pages(service))
        return len(found) == replicas and found

    return wait_for(f"{service} to serve", pages)


def kept(report):
    assert report["status"] == "drained", report
    return [entry["service"] for entry in report["kept"]]


def says_data_was_left(report):
    return any('without its local volume "db-data"' in text for text in report["warnings"])


def test_a_database_waits_for_its_node_until_an_operator_lets_it_go(lab, control):
    with lab.only_on("w1"):
        lab.deploy(database(labels=NO_SOAK))
    written, client, controller = lab.specs(), Traffic(lab), control()
    data = served(client)

    with Observer(lab) as seen:
        report = controller.ask("drain", "w1", "--local-data", "keep")
        assert kept(report) == ["db"] and "db-data" in report["kept"][0]["data"]
        assert not says_data_was_left(report) and not lab.running("db")
        controller.kill()
        controller.start()
        controller.await_leading()
        stays("db to wait", lambda: not lab.running("db"), 2)
        assert [entry["service"] for entry in controller.status()["kept"]] == ["db"]
        controller.cli("undrain", "w1")
        assert served(client) == data
        await_clean(lab, written)
    assert (seen.started["db"], lab.running("db")) == (1, {"w1": 1})
    assert controller.status()["kept"] == []

    assert kept(controller.ask("drain", "w1", "--local-data", "keep")) == ["db"]
    report = controller.ask("drain", "w1", "--local-data", "move")
    assert kept(report) == [] and says_data_was_left(report), report
    assert lab.running("db") == {"w2": 1}
    await_clean(lab, written)


def test_with_no_choice_it_refuses_and_with_move_it_is_named_before_and_after(lab, control):
    with lab.only_on("w1"):
        keep = {"swarmctl.local-data": "keep"}
        lab.deploy(database(labels=NO_SOAK), database("labelled", labels=keep))
    controller = control()
    for flags in [], ["--yes"], ["--force"]:
        refusal = controller.ask("drain", "w1", *flags)["error"]
        assert "db-data" in refusal and "--local-data keep" in refusal and "labelled" not in refusal
    assert lab.nodes()["w1"]["Spec"]["Availability"] == "active"

    report = controller.local("POST", "/nodes/w1/drain").json
    assert kept(report) == ["db", "labelled"] and not lab["w2"].containers()
    plan = controller.cli("plan", "--drain", "w1", "--local-data", "move", "--check", check=False)
    assert plan.returncode == 1 and "Not safe" in plan.stdout

    finished = controller.cli("drain", "w1", "--local-data", "move", "--json")
    assert "db will start elsewhere" in finished.stderr and "db-data" in finished.stderr
    assert "labelled" not in finished.stderr
    report = json.loads(finished.stdout)
    assert kept(report) == ["labelled"] and says_data_was_left(report), report
    assert lab["w2"].containers() == ["db"]
    assert controller.metric("swarmctl_harm_total", kind="data_left") == 1


@pytest.mark.full
@pytest.mark.lab(workers=3)
def test_data_outlasts_a_restart_of_its_node(lab, control):
    with lab.only_on("w1", "w2"):
        lab.deploy(database("pair", 2))
    with lab.only_on("w1"):
        lab.deploy(database(), database("cache", labels={"swarmctl.local-data": "move"}))
    written, client, controller = lab.specs(), Traffic(lab), control()
    data = served(client), served(client, "pair", 2)
    with Observer(lab) as seen:
        assert kept(controller.ask("drain", "w1", "--local-data", "keep")) == ["db", "pair"]
        assert lab.running("cache").total() == 1
        lab.restart("w1")
        controller.cli("undrain", "w1")
        await_clean(lab, written)
    assert (served(client), served(client, "pair", 2)) == data
    assert (lab.running("db"), lab.running("pair")) == ({"w1": 1}, {"w1": 1, "w2": 1})
    assert seen.fewest["pair"] == 1
