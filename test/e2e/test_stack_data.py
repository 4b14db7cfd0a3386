"""Deploys and rollbacks of services with local data. Swarm by itself would choose another node."""

import signal
import subprocess
import time

import pytest
from harness import service_spec, wait_for
from harness.postgres import Writer, postgres_service
from stacks import Stack, job, service

VOLUMES = {"volumes": {"data": {}}}
ON_WORKERS = {"placement": {"constraints": ["node.role==worker"]}}
QUICK = {"monitor": "1s"}
# Each start adds a line, and one more if another task has the volume open.
JOURNAL = """echo start $$V >>/data/log
[ ! -e /data/open ] || echo overlap >>/data/log
[ "$$V" != bad ] || exit 3
trap 'rm /data/open; exit 0' TERM
touch /data/open; sleep 3600 & wait"""


@pytest.fixture
def shop(lab, tmp_path):
    stack = Stack(lab, "shop", tmp_path)
    lab.cleanups.callback(stack.proxy.close)
    return stack


def apply(stack, *options, status=0):
    return stack.apply("--resolve-image=never", *options, status=status)


def begin_on_w1(stack):
    """Deploys the stack on w1, and then makes that the fuller node."""
    with stack.lab.only_on("w1"):
        ballast = service_spec("ballast", 2)
        ballast["TaskTemplate"]["Placement"] = {"Constraints": ["node.hostname==w1"]}
        stack.lab.deploy(ballast)
        apply(stack)


def journal(version, **deploy):
    deploy = ON_WORKERS | {"update_config": QUICK} | deploy
    return service(JOURNAL, deploy, volumes=["data:/data"], environment={"V": version})


def write_journal(stack, version, **deploy):
    stack.write({"db": journal(version, **deploy)}, **VOLUMES)


def starts(stack, key="db"):
    return stack.read(key, "/data/log").replace("start ", "").split()


def is_pinned(stack, key="db"):
    return any(
        "node.id" in one for one in stack.spec(key)["TaskTemplate"]["Placement"]["Constraints"]
    )


def nodes_used(stack):
    names = {node["ID"]: name for name, node in stack.lab.nodes().items()}
    return {names[task["NodeID"]] for task in stack.objects("tasks") if task.get("NodeID")}


def write_postgres(stack, version, stop_after=0, **deploy):
    db = postgres_service(stop_after, V=version)
    if version == "bad":
        db["command"] = ["false"]
    db["deploy"] |= {"update_config": QUICK} | deploy
    stack.write({"db": db}, **VOLUMES)


def test_an_update_and_a_rollback_stay_with_the_data_and_leave_no_pin(shop):
    order = {"update_config": QUICK | {"order": "start-first"}}
    write_journal(shop, "1", **order)
    begin_on_w1(shop)
    before = shop.specs()
    write_journal(shop, "2", **order)
    assert "is updated stop-first" in apply(shop).stderr
    shop.run("rollback")
    assert starts(shop) == ["1", "2", "1"]
    assert shop.specs() == before
    shop.run("status")


@pytest.mark.full
@pytest.mark.parametrize("pinned_by_owner", [False, True])
def test_postgres_keeps_every_row_through_start_first_updates(shop, pinned_by_owner):
    first = {"order": "start-first", "monitor": "3s"}
    deploy = {"update_config": first, "rollback_config": first}
    if pinned_by_owner:
        deploy["placement"] = {"constraints": ["node.hostname==w1"]}
    write_postgres(shop, "1", **deploy)
    begin_on_w1(shop)
    writer = Writer(shop.lab, "shop_db")
    writer.await_row()
    write_postgres(shop, "2", **deploy)
    apply(shop, "--atomic")
    writer.await_row()
    write_postgres(shop, "bad", **deploy)
    assert "every service is back" in apply(shop, "--atomic", status=1).stderr
    writer.await_row()
    shop.run("rollback", "--to", "1")
    writer.await_row()
    write_postgres(
        shop, "bad", **deploy | {"update_config": first | {"failure_action": "rollback"}}
    )
    assert "rolled back" in apply(shop, status=1).stderr
    assert writer.missing() == set()
    assert (writer.most_servers, nodes_used(shop)) == (1, {"w1"})
    assert not is_pinned(shop)


@pytest.mark.full
def test_postgres_that_needs_90_s_to_stop_has_exited_before_the_next_starts(shop):
    write_postgres(shop, "1", stop_after=90)
    begin_on_w1(shop)
    writer = Writer(shop.lab, "shop_db", pause=1)
    writer.await_row()
    write_postgres(shop, "2")
    began = time.monotonic()
    apply(shop)
    assert time.monotonic() - began > 90
    assert writer.missing() == set()
    assert (writer.most_servers, nodes_used(shop)) == (1, {"w1"})
    assert not is_pinned(shop)
    shop.assert_settled("--resolve-image=never")


@pytest.mark.full
@pytest.mark.parametrize("mode", ["replicated", "global"])
def test_a_service_with_a_long_grace_period_survives_a_failure_and_an_interruption(shop, mode):
    def write(version):
        policy = {"order": "start-first", "monitor": "3s", "failure_action": "rollback"}
        db = journal(version, mode=mode, update_config=policy) | {"stop_grace_period": "2m"}
        shop.write({"db": db}, **VOLUMES)

    write("1")
    begin_on_w1(shop)
    wait_for("every task", lambda: len(shop.running("db")) == (2 if mode == "global" else 1))
    write("2")
    shop.interrupt(lambda sent: sent.is_write and "/services/" in sent.path, "apply")
    assert "stopped for an update" in shop.run("status", status=1).stdout
    apply(shop)
    assert starts(shop) == ["1", "2"]
    write("bad")
    apply(shop, *(["--atomic"] if mode == "global" else []), status=1)
    assert starts(shop)[-1] == "2" and "overlap" not in starts(shop)
    assert "swarmctl" not in str(shop.lab.service("shop_db")["PreviousSpec"]["TaskTemplate"])
    write("2")
    shop.assert_settled("--resolve-image=never")


@pytest.mark.full
def test_an_interrupted_apply_does_not_leave_a_service_stopped(shop):
    def write(version):
        shop.write({"db": journal(version) | {"stop_grace_period": "2m"}}, **VOLUMES)

    write("1")
    begin_on_w1(shop)
    write("2")
    hold = shop.proxy.hold(lambda sent: sent.is_write and b"unplaceable" in sent.body)
    command = shop.command("apply", "--resolve-image=never")
    with subprocess.Popen(command, env=shop.env, stderr=subprocess.PIPE, text=True) as run:
        hold.wait()
        run.send_signal(signal.SIGTERM)
        hold.release()
        assert "Interrupt again to leave it stopped" in run.communicate()[1]
    assert run.returncode == -signal.SIGTERM
    wait_for("the new release", lambda: shop.running("db") and starts(shop) == ["1", "2"])


def test_the_home_outlasts_a_scale_to_0_a_removal_and_a_new_name(shop):
    write_journal(shop, "1")
    begin_on_w1(shop)
    write_journal(shop, "1", replicas=0)
    apply(shop)
    write_journal(shop, "2")
    apply(shop)
    shop.run("rm")
    write_journal(shop, "3")
    apply(shop)

    migrate = job("echo migrated >>/data/log", volumes=["data:/data"])
    shop.write({"pg": journal("4"), "migrate": migrate}, **VOLUMES)
    assert "--prune removes it" in apply(shop, status=1).stderr and shop.writes == []
    apply(shop, "--prune")
    assert sorted(starts(shop, "pg")) == ["1", "2", "3", "4", "migrated"]
    assert not is_pinned(shop, "pg")
    shop.assert_settled("--resolve-image=never")


@pytest.mark.full
def test_a_controller_ends_a_detached_pin_and_serves_dockers_rollback(shop, control):
    write_journal(shop, "1")
    begin_on_w1(shop)
    control()
    wait_for("its status", lambda: shop.docker("config", "ls", "-qf", "name=swarmctl-status"))

    def reached(version):
        tasks = shop.lab.tasks("shop_db")
        running = tasks and tasks[0]["Spec"]["ContainerSpec"]["Env"] == [f"V={version}"]
        return running and "swarmctl.move" not in shop.spec("db")["Labels"]

    write_journal(shop, "2")
    assert "stays pinned" not in apply(shop, "--detach").stderr
    wait_for("the pin to go", lambda: reached("2"))
    write_journal(shop, "3")
    apply(shop)
    assert not is_pinned(shop)
    shop.docker("service", "rollback", "--detach", "shop_db")
    wait_for("the previous release", lambda: reached("2"))
    assert starts(shop) == ["1", "2", "3", "2"]


@pytest.mark.full
def test_keep_keeps_its_pin_and_is_otherwise_ordinary(shop):
    keep = {"labels": {"swarmctl.local-data": "keep"}}
    write_journal(shop, "1", **keep)
    begin_on_w1(shop)
    for version in "23":
        write_journal(shop, version, **keep)
        assert apply(shop).stderr == ""
    assert is_pinned(shop) and starts(shop) == ["1", "2", "3"]
    shop.assert_settled("--resolve-image=never")
    shop.run("status")

    shop.lab.leave("w1")
    for shown in apply(shop, status=1).stderr, shop.run("status", status=1).stdout:
        assert "w1, which has left" in shown and "swarmctl data use shop_db" in shown


@pytest.mark.full
def test_a_service_that_swarm_started_elsewhere_stops_the_deploy(shop):
    write_journal(shop, "1")
    begin_on_w1(shop)
    shop.docker("service", "update", "--force", "shop_db")
    assert shop.lab.running("shop_db") == {"w2": 1}
    write_journal(shop, "2")
    assert "data use shop_db --node w1" in apply(shop, status=1).stderr and shop.writes == []
    assert "runs on w2 without its data" in shop.run("status", status=1).stdout


@pytest.mark.full
@pytest.mark.lab(workers=3)
def test_replicas_with_a_volume_each_find_their_own(shop):
    def write(version, replicas):
        db = journal(version, replicas=replicas, update_config=QUICK | {"parallelism": 0})
        shop.write({"db": db}, volumes={"data": {"name": "data-{{.Task.Slot}}"}})

    def slots():
        return {task["Slot"]: task["Hostname"] for task in shop.lab.tasks("shop_db")}

    write("1", 2)
    with shop.lab.only_on("w1", "w2"):
        apply(shop)
    homes = slots()
    write("2", 3)
    apply(shop)
    assert slots() == homes | {3: "w3"}
    shop.run("rm")
    apply(shop)
    assert slots() == homes | {3: "w3"}
    assert not is_pinned(shop)
