"""`swarmctl roll` on a real Swarm. test/simulation/round_test.cpp has the rarer cases."""

import json
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import NO_SOAK, Observer, Traffic, await_clean, binary, service_spec, stays, wait_for
from harness.deployer import container
from harness.installer import Installer
from harness.laptop import Laptop
from harness.postgres import Writer, postgres_spec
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


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except FileNotFoundError:
        return True


def test_nothing_of_a_command_that_timed_out_or_failed_acts_later(lab, control, tmp_path):
    control()
    laptop, pids = Laptop(lab["m1"], tmp_path), tmp_path / "pids"
    later = shlex.quote(f"echo $$ >>{pids}; sleep 25; : >{tmp_path}/acted")
    for script, code in (f"sh -c {later}; true", 124), (f"sh -c {later} & sleep 0.5; exit 3", 3):
        result = outcome(laptop, "--node=w1", "--exec-timeout=2s", "--exec", script, expect=1)
        assert result["nodes"][0]["exit_code"] == code
    assert not (tmp_path / "acted").exists()
    first, second = map(int, pids.read_text().split())
    assert has_ended(first) and has_ended(second)


@pytest.mark.parametrize("ssh", [False, pytest.param(True, marks=pytest.mark.full)])
def test_ctrl_c_waits_for_the_command(lab, control, tmp_path, ssh):
    control()
    laptop, began, go = Laptop(lab["m1"], tmp_path, ssh), tmp_path / "began", tmp_path / "go"
    script = f": >{began}; until [ -e {go} ]; do sleep 0.1; done"
    words = laptop.command(binary(), "roll", "--json", "--role=worker", "--settle=1s", "--exec")
    roll = subprocess.Popen(
        # Tests that run in the background would pass SIGINT on as ignored.
        lab.hub.command("env", "--default-signal=INT", *words, script),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    lab.cleanups.callback(roll.kill)
    lab.cleanups.callback(go.touch)
    wait_for("the command", began.exists)
    os.killpg(roll.pid, signal.SIGINT)  # As a terminal does.
    wait_for("the round to stop", lambda: record(lab)["stopped"])
    stays("the command runs on", lambda: record(lab)["nodes"][0]["step"] == "running", 1)
    go.touch()
    result = json.loads(roll.communicate(timeout=60)[0])
    assert (roll.returncode, result["error"]) == (1, "swarmctl roll was interrupted")
    assert [node["exit_code"] for node in result["nodes"]] == [0, None]
    wait_for("every node", lambda: set(availability(lab).values()) == {"active"})


@pytest.mark.full
def test_a_node_that_is_cut_off_is_emptied_first_and_has_not_restarted(lab, control, tmp_path):
    with lab.only_on("w1"):
        lab.create("web", 2, labels=OVERLAPS, ready_after=3, stop_after=5)
    control()
    left = tmp_path / "left"
    script = f"docker --host unix://{lab['w1'].socket} ps --quiet >{left}; exit 255"
    arguments = ["--node=w1", "--settle=25s", "--exec", script]
    roll = Laptop(lab["m1"], tmp_path).begin("roll", *arguments, output=tmp_path / "output")
    wait_for("the drain", lambda: availability(lab)["w1"] == "pause")
    lab.cut("w1")
    stays("no command", lambda: not left.exists(), 25)
    assert "w1" not in lab.ready()
    lab.heal("w1")
    assert roll.wait(300) == 1
    assert "the node was not seen to restart" in (tmp_path / "output").read_text()
    assert left.read_text() == ""


@pytest.mark.full
@pytest.mark.parametrize("mode", ["ReplicatedJob", "GlobalJob"])
def test_a_job_is_waited_for(lab, control, tmp_path, mode):
    job = service_spec("job", script="sleep 30; exit 0", constraints=["node.hostname==w1"])
    lab.api.post("/services/create", job | {"Mode": {mode: {}}})
    wait_for("the job", lambda: lab.containers("job"))
    control()
    laptop, left = Laptop(lab["m1"], tmp_path), tmp_path / "left"
    plan = outcome(laptop, "--node=w1", "--dry-run", expect=0)["plan"]
    assert not plan["interruptions"] and "waits for its jobs" in str(plan["notes"])
    forced = outcome(laptop, "--node=w1", "--dry-run", "--force", expect=0)["plan"]
    assert [one["service"] for one in forced["interruptions"]] == ["job"]

    script = f"docker --host unix://{lab['w1'].socket} ps --quiet >{left}"
    arguments = ["--node=w1", "--settle=1s", "--exec", script]
    assert "job job still runs" in outcome(laptop, "--timeout=3s", *arguments, expect=1)["error"]
    assert not left.exists()
    outcome(laptop, *arguments, expect=0)
    assert left.read_text() == ""
    tasks = lab.api.get("/tasks", filters={"service": ["job"]})
    assert [task["Status"]["State"] for task in tasks] == ["complete"]


@pytest.mark.full
def test_a_database_stops_first_and_is_back_soon_after_a_quick_restart(lab, control, tmp_path):
    with lab.only_on("w1"):
        lab.deploy(postgres_spec(stop_after=90))
    control()
    writer, asked = Writer(lab), tmp_path / "asked"
    writer.await_row()
    script = (
        f"docker --host unix://{lab['w1'].socket} ps --quiet >{asked}.new; mv {asked}.new {asked}"
    )
    roll = Laptop(lab["m1"], tmp_path).begin(
        "roll", "--node=w1", "--exec", script, output=tmp_path / "output"
    )
    wait_for("the command", asked.exists, 200)
    assert asked.read_text() == ""
    began = time.monotonic()
    await_step(lab, "returning")
    lab.restart("w1")
    writer.await_row()
    took = time.monotonic() - began
    print(f"the database served {took:.0f} s after the command")
    assert took < 70, "it waited out --settle"
    assert roll.wait(120) == 0 and not writer.missing()
    assert set(writer.acknowledged.values()) == {"w1"}


@pytest.mark.full
@pytest.mark.lab(managers=3, workers=1)
def test_a_database_on_a_manager_has_every_row(lab, control, tmp_path):
    control()
    home = next(name for name in lab.managers if name != lab.leader())
    spec = postgres_spec()
    spec["TaskTemplate"]["Placement"]["Constraints"] = [f"node.hostname=={home}"]
    lab.deploy(spec)
    lab.update_service("db", lambda spec: spec["TaskTemplate"]["Placement"].update(Constraints=[]))
    writer = Writer(lab)
    writer.await_row()
    with Reboots(lab, tmp_path) as reboots:
        laptop = Laptop(lab[lab.leader()], tmp_path)
        result = outcome(laptop, "--node", home, "--exec", reboots.command, expect=0)
    assert result["nodes"][0]["restarted"] and not writer.missing()
    assert set(writer.acknowledged.values()) == {home}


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
