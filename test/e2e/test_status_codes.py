"""Every answer of /drain and /rebalance, from real callers. Followers are in test_triggers.py."""

import shutil

import pytest
from harness import DRAIN_TOKEN, REBALANCE_TOKEN, Controller, wait_for


def refused(reply):
    assert reply.json["error"]
    return reply.status


@pytest.mark.lab(managers=3, workers=2)
def test_drain(lab):
    lab.create("web", 2)
    controller = Controller(lab[lab.leader()]).await_leading()
    w1, w2 = lab["w1"], lab["w2"]

    for token in None, "wrong", REBALANCE_TOKEN:
        assert refused(controller.drain(w1, token=token)) == 401
    assert refused(controller.drain(lab["m2"])) == 403
    assert refused(controller.drain(lab.hub)) == 404
    forwarded = {"Authorization": f"Bearer {DRAIN_TOKEN}", "X-Forwarded-For": w1.address}
    assert refused(lab.hub.http("POST", controller.address, "/drain", forwarded)) == 404
    assert controller.proxy.writes == []

    add = controller.proxy.hold_step("add")
    first = controller.begin_drain(w1)
    add.wait()
    assert controller.local("GET", "/healthz").json["active_drains"] == 1
    assert refused(controller.drain(w1)) == 409
    add.release()
    assert first.result().status == 200
    assert first.result().json == {
        "node": lab.nodes()["w1"]["ID"],
        "hostname": "w1",
        "status": "drained",
        "moved": 1,
        "remaining": [],
        "kept": [],
        "warnings": [],
    }
    assert controller.drain(w1).json["status"] == "drained"

    assert controller.drain(w1, "DELETE").status == 200
    spec = lab.nodes()["w1"]["Spec"]
    assert (spec["Availability"], spec["Labels"]) == ("active", {})
    lab.update_node("w2", Availability="drain")
    wait_for("a refusal", lambda: controller.drain(w2, "DELETE").status == 409)
    assert lab.nodes()["w2"]["Spec"]["Availability"] == "drain"


@pytest.mark.lab(workers=1)
@pytest.mark.full
def test_drain_from_an_address_that_two_nodes_share(lab):
    """A worker that leaves and joins again is a new node, and the old one lingers."""
    m1, w1 = lab["m1"], lab["w1"]
    lab.leave("w1")
    m1.docker("swarm", "update", "--dispatcher-heartbeat", "10m")
    lab.join("w1")
    old = lab.nodes()["w1"]["ID"]
    lab.kill("w1")
    shutil.rmtree(lab.dir / "w1/data/swarm")
    lab.join("w1")
    wait_for("three ready nodes", lambda: m1.docker("node", "ls").count("Ready") == 3)
    controller = Controller(m1).await_leading()
    assert refused(controller.drain(w1)) == 409

    m1.docker("node", "rm", "--force", old)
    wait_for("the drain", lambda: controller.drain(w1).status == 200)


@pytest.mark.lab(managers=3, workers=2)
def test_rebalance(lab):
    with lab.only_on("w1"):
        lab.create("web", 2)
    controller = Controller(lab[lab.leader()], REBALANCE_TRIGGERS="none").await_leading()

    for token in None, "wrong", DRAIN_TOKEN:
        assert refused(controller.local("POST", "/rebalance", token)) == 401
    token = {"Authorization": f"Bearer {REBALANCE_TOKEN}"}
    for caller in lab["w1"], controller.host:
        assert refused(caller.http("POST", controller.address, "/rebalance", token)) == 403

    add = controller.proxy.hold_step("add")
    assert controller.local("POST", "/rebalance").status == 202
    add.wait()
    assert refused(controller.local("POST", "/rebalance")) == 409
    add.release()
    assert controller.await_pass()["exit_reason"]
    assert lab.placement() == {"w1": 1, "w2": 1}


@pytest.mark.lab(workers=1)
def test_unavailable_before_the_first_sync_and_without_secrets(lab):
    controller = Controller(lab["m1"])
    controller.kill()
    listing = controller.proxy.hold(lambda request: request.path == "/tasks")
    controller.start()
    listing.wait()
    assert refused(controller.drain(lab["w1"])) == 503
    assert refused(controller.local("POST", "/rebalance")) == 503
    listing.release()
    controller.await_leading()
    assert controller.stop() == 0

    (controller.dir / "drain_token").unlink()
    (controller.dir / "rebalance_token").write_text("\n")
    controller.start()
    controller.await_leading()
    assert refused(controller.drain(lab["w1"])) == 503
    assert refused(controller.local("POST", "/rebalance", "")) == 503
    assert lab.nodes()["w1"]["Spec"]["Availability"] == "active"
