"""Choosing workers to remove, retiring them, and reaping dead entries."""

import json

import pytest
from harness import NO_SOAK, Observer, service_spec, stays, wait_for
from harness.laptop import Laptop
from harness.services import database


@pytest.mark.lab(workers=4)
def test_the_chosen_worker_is_retired_and_dead_entries_are_reaped(lab, control, tmp_path):
    with lab.only_on("w1"):
        lab.deploy(database(memory=lab.memory(1)))
    with lab.only_on("w2", "w3", "w4"):
        lab.deploy(service_spec("web", 3, labels=NO_SOAK, memory=lab.memory(40)))
    controller, laptop = control(SWARMCTL_REAP_AFTER="2s"), Laptop(lab["m1"], tmp_path)

    plan = laptop.ask("plan", "--shrink")
    assert plan["removable"] == ["w2", "w3"] and plan["headroom"]["after"]["workers"] == 2
    reasons = {one["hostname"]: (one["safe"], one["reason"]) for one in plan["candidates"]}
    assert reasons["w4"][0] and "no_capacity" in reasons["w4"][1]
    assert not reasons["w1"][0] and "db-data" in reasons["w1"][1]
    assert "Removable together: w2, w3" in laptop.run("plan", "--shrink").stdout
    wait_for("the count", lambda: controller.metric("swarmctl_removable_workers") == 2)

    for nodes, cause in [("w1", "db-data"), ("w2 w3 w4", "nowhere to run"), ("m1", "manager")]:
        refused = laptop.run("retire", "--json", *nodes.split(), check=False)
        assert refused.returncode == 1 and cause in json.loads(refused.stdout)["error"]
    assert {node["Spec"]["Availability"] for node in lab.nodes().values()} == {"active"}

    with Observer(lab) as seen:
        assert laptop.ask("retire", "w2", "w3")["retired"]
    assert seen.replica_seconds_missing == 0
    lab["w2"].docker("swarm", "leave")
    lab.kill("w1")
    wait_for("w2's entry to go", lambda: "w2" not in lab.nodes())
    wait_for("w1 to be down", lambda: "w1" not in lab.ready())
    stays("a node with data, and a live one, to stay", lambda: {"w1", "w3"} <= set(lab.nodes()), 6)

    lab.api.delete("/services/db")
    stays("a removed service's data to be protected", lambda: "w1" in lab.nodes(), 3)
    laptop.run("data", "forget", "--node", "w1")
    wait_for("w1 to be reaped", lambda: "w1" not in lab.nodes())
    wait_for(
        "the history",
        lambda: [e["node"] for e in laptop.events() if e["type"] == "node-removed"] == ["w2", "w1"],
    )


@pytest.mark.full
@pytest.mark.lab(managers=3, workers=3)
def test_the_time_down_survives_a_failover_and_a_rejoined_machine_is_reaped_at_once(lab, control):
    control(SWARMCTL_REAP_AFTER="1h")
    old = lab.nodes()["w2"]["ID"]
    lab["w2"].docker("swarm", "leave")
    lab.join("w2")
    wait_for(
        "the old entry to go", lambda: old not in [node["ID"] for node in lab.api.get("/nodes")]
    )
    lab.kill("w1")
    label = wait_for("the label", lambda: lab.nodes()["w1"]["Spec"]["Labels"].get("swarmctl.down"))
    written = lab.nodes()["w1"]["UpdatedAt"]
    lab.kill(lab.leader())
    wait_for("the new leader to write it", lambda: lab.nodes()["w1"]["UpdatedAt"] != written)
    assert lab.nodes()["w1"]["Spec"]["Labels"]["swarmctl.down"] == label
