"""`swarmctl stack apply` while the Swarm changes its leader."""

import re
import subprocess
from contextlib import closing

import pytest
from harness import Controller, wait_for
from harness.postgres import Writer, postgres_service
from stacks import Stack, service


@pytest.mark.full
@pytest.mark.lab(managers=3, workers=1)
def test_a_task_that_was_starting_at_a_failover_is_not_taken_for_converged(lab, tmp_path):
    stack = Stack(lab, "shop", tmp_path)
    lab.cleanups.enter_context(closing(stack.proxy))
    leader = lab.leader()
    follower = next(name for name in lab.managers if name != leader)
    # The task never turns healthy, unless its node has the file.
    check = {"test": ["CMD", "test", "-e", "/lab/healthy"], "interval": "1s", "retries": 600}
    on_w1 = {"placement": {"constraints": ["node.role==worker"]}}
    slow = service(deploy=on_w1, healthcheck=check, volumes=[f"{tmp_path}:/lab"])
    stack.write({"slow": slow, "quick": service(deploy=on_w1)})
    options = ["--resolve-image=never", "--timeout", "3m", f"--host=unix://{lab[follower].socket}"]

    apply = stack.command("apply", *options)
    with subprocess.Popen(apply, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        assert any("shop_quick: converged" in line for line in run.stdout)
        wait_for("both containers", lambda: len(lab["w1"].containers()) == 2)
        lab.cut(leader)
        errors = run.communicate()[1]
    assert run.returncode == 1 and "shop_quick" not in errors and "timed out" not in errors
    spoiled = re.search(r"shop_slow: the leader changed while task (\w+) .* apply again", errors)[1]
    assert spoiled in stack.run("status", options[-1], status=1).stdout

    (tmp_path / "healthy").touch()
    stack.apply(*options)
    assert len(stack.running("slow") - {spoiled}) == 1


@pytest.mark.full
@pytest.mark.lab(managers=3, workers=2)
@pytest.mark.parametrize("by", ["apply", "the controller"])
def test_a_new_leader_starts_no_postgres_beside_the_one_that_is_stopping(lab, tmp_path, by):
    stack = Stack(lab, "shop", tmp_path)
    lab.cleanups.enter_context(closing(stack.proxy))
    leader = lab.leader()
    follower = lab[next(name for name in lab.managers if name != leader)]
    options = ["--resolve-image=never", f"--host=unix://{follower.socket}"]

    def write(version):
        # Short enough for Swarm to wait for, if only the leader stayed.
        db = postgres_service(stop_after=44, V=version) | {"stop_grace_period": "50s"}
        stack.write({"db": db}, volumes={"data": {}})

    def stopping():
        states = [(t["DesiredState"], t["Status"]["State"]) for t in follower.engine.get("/tasks")]
        return ("shutdown", "running") in states

    write("1")
    stack.apply(*options)
    writer = Writer(lab, "shop_db")
    writer.await_row()
    write("2")
    run = lab.cleanups.enter_context(
        subprocess.Popen(stack.command("apply", *options), stdout=subprocess.DEVNULL)
    )
    if by == "the controller":
        controllers = {name: Controller(lab[name]) for name in lab.managers}
        controllers[leader].await_leading()
        assert run.wait() == 0
        follower.docker("service", "rollback", "--detach", "shop_db")
    wait_for("the old task to be told to stop", stopping)
    lab.cut(leader)
    assert run.wait() == 0
    wait_for("the old server to exit", lambda: not stopping(), timeout=120)
    assert writer.missing() == set()
    assert writer.most_servers == 1
