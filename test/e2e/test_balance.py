"""The agent, the trigger `imbalance` and the operator's rules, on a real Swarm."""

import json
import time

import pytest
from harness import NO_SOAK, Controller, Observer, await_clean, wait_for
from harness.agents import HEAVY_MIB, deploy_hot_worker, start_agents, threshold
from harness.installer import Installer, inventory
from harness.laptop import Laptop
from harness.memory import MIB


def measured(laptop):
    top = json.loads(laptop.run("top", "--json", check=False).stdout)
    return {one["service"]: one for one in top["services"] if one["measured_tasks"]}


@pytest.mark.lab(workers=3)
def test_a_hot_worker_is_cooled_with_one_move_once_the_pause_ends(lab, tmp_path):
    deploy_hot_worker(lab)
    written, laptop = lab.specs(), Laptop(lab["m1"], tmp_path)
    controller = Controller(
        lab["m1"],
        REBALANCE_TRIGGERS="imbalance",
        REBALANCE_PHASE="2",
        REBALANCE_IMBALANCE_DELAY="4s",
        REBALANCE_VARIANCE_THRESHOLD=threshold(lab),
    ).await_leading()
    assert "no agent has reported" in laptop.run("top", check=False).stderr
    assert laptop.ask("pause")["paused"]
    with Observer(lab) as seen:
        start_agents(lab, tmp_path)
        heavy = wait_for("figures", lambda: len(found := measured(laptop)) == 9 and found["heavy"])
        assert heavy["used"]["memory_bytes"] == pytest.approx(HEAVY_MIB * MIB, rel=0.1)
        assert heavy["flags"] == ["memory_under_reserved"]
        wait_for("the pass", lambda: "(imbalance) is held back" in laptop.run("status").stdout)
        plan = laptop.ask("plan")
        assert [move["service"] for move in plan["moves"]] == ["heavy"]
        assert plan["held_by"] == [{"rule": "paused", "until": None}]
        assert laptop.ask("plan", "--shrink")["by_use"]
        laptop.run("resume")
        assert controller.await_pass()["trigger"] == "imbalance"
        time.sleep(12)
    assert seen.restarts == 1 and seen.replica_seconds_missing == 0
    assert lab.placement("heavy") == {"w3": 1}

    refused = laptop.run("move", "heavy", "--from", "w1", check=False)
    assert refused.returncode == 1 and "has no task on" in refused.stderr
    laptop.run("move", "heavy", "--from", "w3")
    assert "w3" not in lab.placement("heavy")
    await_clean(lab, written)


@pytest.mark.lab(workers=1)
def test_install_adds_the_agent_and_takes_it_away(lab, tmp_path):
    lab.create("web", 1, labels=NO_SOAK)
    before, installer, laptop = (
        inventory(lab),
        Installer(lab, tmp_path),
        Laptop(lab["m1"], tmp_path),
    )
    assert "not a time zone" in installer.run(
        "install", "--set=REBALANCE_WINDOW=22:00-06:00 Berlin", expect=2
    )
    assert "add --worker for w1" in installer.run("install", "--agent", expect=1)
    window = "--set=REBALANCE_WINDOW=22:00-06:00 Europe/Berlin"
    installer.run("install", "--agent", f"--worker=unix://{lab['w1'].socket}", window)
    agent = lab.service("swarmctl_agent")["Spec"]["TaskTemplate"]["ContainerSpec"]
    assert agent["ReadOnly"]
    assert [(m["Source"], m["ReadOnly"]) for m in agent["Mounts"]] == [("/sys/fs/cgroup", True)]
    wait_for("the agent's figures", lambda: "web" in measured(laptop), 120)
    installer.run("uninstall", "--yes")
    assert inventory(lab) == before
