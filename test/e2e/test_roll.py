"""`swarmctl roll` on a real Swarm. test/simulation/round_test.cpp has the rarer cases."""

import json
import shlex
import signal

import pytest
from harness import NO_SOAK, Observer, Traffic, await_clean, service_spec, wait_for
from harness.deployer import container
from harness.installer import Installer
from harness.laptop import Laptop
from harness.reboots import Reboots
from harness.services import database

OVERLAPS = NO_SOAK | {"swarmctl.overlap": "true"}


def record(lab):
    return json.loads(lab.api.get("/configs/swarmctl-round")["Spec"]["Labels"]["swarmctl.round"])


def await_step(lab, step, done=0):
    """Returns the node at that step, once so many are done."""

    def find():
        steps = {node["hostname"]: node["step"] for node in record(lab)["nodes"]}
        enough = list(steps.values()).count("done") >= done
        return enough and next((name for name in steps if steps[name] == step), None)

    return wait_for(f"a node to be {step}", find, 400)


def availability(lab):
    return {name: node["Spec"]["Availability"] for name, node in lab.nodes().items()}


def outcome(laptop, *arguments, expect):
    finished = laptop.run("roll", "--json", *arguments, check=False)
    assert finished.returncode == expect, finished.stdout + finished.stderr
    return json.loads(finished.stdout)


def test_a_round_outlives_its_command_and_keeps_replicas_and_data(lab, control, tmp_path):
    with lab.only_on("w2"):
        lab.deploy(database(), service_spec("one", labels=NO_SOAK))
    lab.create("web", 4, labels=OVERLAPS)
    written, client, laptop = lab.specs(), Traffic(lab), Laptop(lab["m1"], tmp_path)
    data = wait_for("the database", lambda: client.pages("db"))
    control()

    assert "m1 would lose quorum" in outcome(laptop, "--dry-run", expect=1)["plan"]["refusals"][0]
    plan = outcome(laptop, "--dry-run", "--role=worker", expect=0)["plan"]
    assert [node["hostname"] for node in plan["order"]] == ["w1", "w2"]
    printed = laptop.run("roll", "--dry-run", "--role=worker").stdout.splitlines()
    assert [line.split()[:2] for line in printed[1:3]] == [["1", "w1"], ["2", "w2"]]
    assert [(one["service"], one["node"]) for one in plan["interruptions"]] == [
        ("db", "w2"),
        ("one", "w2"),
    ]

    with Reboots(lab, tmp_path) as reboots, Observer(lab) as seen:
        arguments = ["--role=worker", "--exec", reboots.command]
        first = laptop.begin("roll", *arguments, output=tmp_path / "first")
        await_step(lab, "returning")
        assert "another swarmctl roll" in outcome(laptop, *arguments, expect=1)["error"]
        first.kill()
        assert "other nodes" in outcome(laptop, "--node=w2", "--exec=true", expect=1)["error"]
        result = outcome(laptop, *arguments, expect=0)
    assert reboots.asked == ["w1", "w2"]
    assert result["status"] == "completed" and all(node["restarted"] for node in result["nodes"])
    assert seen.missing["web"] == 0 and seen.started["one"] == seen.started["db"] == 1
    assert wait_for("the database", lambda: client.pages("db")) == data
    assert lab.placement() == {"m1": 1, "w1": 3, "w2": 3}
    await_clean(lab, written)


def test_what_a_command_did_is_reported_truly(lab, control, tmp_path):
    laptop = Laptop(lab["m1"], tmp_path)
    w1 = ["--node=w1", "--settle=6s", "--exec"]
    assert "no controller" in outcome(laptop, *w1, "true", expect=1)["error"]
    control()
    lab.update_node("w2", Availability="pause")
    before = availability(lab)

    seen = tmp_path / "seen"
    script = f'echo "$NODE_HOSTNAME $NODE_ADDRESS $NODE_ID" >{seen}; echo noise'
    result = outcome(laptop, "--node=w2", "--settle=1s", "--exec", script, expect=0)
    assert seen.read_text().split() == ["w2", lab["w2"].address, lab.nodes()["w2"]["ID"]]
    assert result["warnings"] == ["w2 was not seen to restart"] and availability(lab) == before

    result = outcome(laptop, *w1, "exit 3", expect=1)
    assert (result["status"], result["error"]) == ("stopped", "the command for w1 exited with 3")
    assert result["nodes"][0]["state"] == "w1 is ready and drained"
    assert "not seen to restart" in outcome(laptop, *w1, "exit 255", expect=1)["error"]
    assert "124" in outcome(laptop, "--exec-timeout=1s", *w1, "exec sleep 60", expect=1)["error"]
    assert outcome(laptop, "--cancel", expect=0)["status"] == "cancelled"
    assert availability(lab) == before
    assert "no round" in outcome(laptop, "--cancel", expect=1)["error"]

    # Too quick for Swarm to call the node down.
    restart = shlex.join(lab.command("restart", "w1"))
    result = outcome(
        laptop, "--node=w1", "--settle=12s", "--exec", f"{restart}; exit 255", expect=0
    )
    assert result["nodes"][0]["restarted"]


@pytest.mark.full
@pytest.mark.timeout(2400)
@pytest.mark.lab(managers=3, workers=3)
def test_it_resumes_after_each_loss_and_stops_for_a_node_that_stays_away(lab, tmp_path):
    installer = Installer(lab, tmp_path)
    installer.run("install", *installer.others)
    lab.create("web", 6, labels=OVERLAPS)
    written = {"web": lab.specs()["web"]}

    def follower():
        return Laptop(lab[next(name for name in lab.managers if name != lab.leader())], tmp_path)

    with Reboots(lab, tmp_path) as reboots, Observer(lab) as seen:
        arguments = ["--timeout=90s", "--exec", reboots.command]
        command = follower().begin("roll", *arguments, output=tmp_path / "first")
        await_step(lab, "emptying")
        leader = lab[lab.leader()]
        leader.docker("kill", container(leader)["Id"])
        await_step(lab, "emptying", done=1)
        command.kill()
        command = follower().begin("roll", *arguments, output=tmp_path / "second")
        await_step(lab, "returning", done=1)
        lab.kill(leader.name)
        lab.start(leader.name)
        reboots.lost = {await_step(lab, "emptying", done=2)}
        assert command.wait(600) == 1
        (lost,) = reboots.lost
        printed = (tmp_path / "second").read_text()
        assert f"{lost} did not come back" in printed and f"{lost} is down and drained" in printed
        assert len(reboots.asked) == 3

        lab.start(lost)
        command = follower().begin("roll", *arguments, output=tmp_path / "third")
        await_step(lab, "returning", done=3)
        command.send_signal(signal.SIGTERM)
        assert command.wait(300) == 1
        command = follower().begin("roll", *arguments, output=tmp_path / "fourth")
        assert command.wait(900) == 0, (tmp_path / "fourth").read_text()
    assert sorted(reboots.asked) == sorted(lab.hosts)
    assert seen.replica_seconds_missing == 0
    await_clean(lab, written)


@pytest.mark.full
@pytest.mark.lab(managers=3, workers=0)
def test_a_leader_with_tasks_is_emptied_and_is_rescued_if_it_loses_its_controller(lab, tmp_path):
    installer = Installer(lab, tmp_path)
    installer.run("install", *installer.others)
    lab.create("web", 3, labels=OVERLAPS, constraints=[])
    leader = lab[lab.leader()]
    # Swarm does not start it again on a paused node, just as after a reboot and a new election.
    kill = shlex.join(leader.command("docker", "kill", container(leader)["Id"]))
    with Observer(lab) as seen:
        result = outcome(
            Laptop(leader, tmp_path), "--node", leader.name, "--settle=5s", "--exec", kill, expect=0
        )
    assert result["status"] == "completed" and seen.replica_seconds_missing == 0
    assert lab.placement("web") == dict.fromkeys(lab.managers, 1)
    assert set(availability(lab).values()) == {"active"}
