"""A real PostgreSQL, written to throughout, through all that can restart it."""

import json

import pytest
from harness import service_spec, stays, wait_for
from harness.laptop import Laptop
from harness.postgres import Writer, postgres_service, postgres_spec
from harness.services import database
from harness.stub import StubServer
from stacks import Stack

KEEP = {"swarmctl.local-data": "keep"}


def write_stack(stack, release, stop_after=0, **deploy):
    db = postgres_service(stop_after, RELEASE=str(release))
    db["deploy"] |= deploy
    stack.write({"db": db}, volumes={"data": {}})


def make_w1_the_fuller_node(lab):
    """Swarm then starts each new task on another node, unless something stops it."""
    with lab.only_on("w1"):
        lab.deploy(service_spec("ballast", 2, labels={"swarmctl.rebalance": "false"}))


def pin_of(lab, service):
    constraints = lab.service(service)["Spec"]["TaskTemplate"]["Placement"]["Constraints"]
    return [text for text in constraints if text.startswith("node.id")]


def await_pin(lab, service, node="w1"):
    wanted = [f"node.id=={lab.nodes()[node]['ID']}"]
    wait_for("the pin", lambda: pin_of(lab, service) == wanted and lab.settled(service), 200)


def findings(laptop):
    report = json.loads(laptop.run("doctor", "--json", check=False).stdout)
    return {one["reason"]: one for one in report["findings"]}


def copies(laptop):
    (volume,) = laptop.ask("data")["volumes"]
    return {copy["node"]: copy["role"] for copy in volume["copies"]}


@pytest.mark.timeout(2400)
@pytest.mark.parametrize("stop_after", [0, pytest.param(90, marks=pytest.mark.full)])
def test_each_command_keeps_every_row_or_refuses_first(lab, control, tmp_path, stop_after):
    stack, laptop = Stack(lab, "shop", tmp_path), Laptop(lab["m1"], tmp_path)
    write_stack(stack, 1, stop_after)
    with lab.only_on("w1"):
        stack.apply()
    controller, writer = control(), Writer(lab, "shop_db")
    writer.await_row()
    make_w1_the_fuller_node(lab)

    def task():
        (one,) = wait_for("the database to run", lambda: lab.task_ids("shop_db"), 200)
        return one

    def restarts(command):
        before = task()
        command()
        wait_for("a new task", lambda: lab.task_ids("shop_db") - {before}, 200)
        assert writer.missing() == set()
        assert (set(writer.acknowledged.values()), writer.most_servers) == ({"w1"}, 1)

    first, specs = task(), lab.specs()
    for command in ["drain w1", "drain w1 --yes", "retire w1 --yes", "move shop_db --from w1"]:
        refused = laptop.run(*command.split(), check=False)
        assert refused.returncode == 1 and "shop_d" in refused.stdout + refused.stderr, command
    laptop.run("rebalance", "--wait", check=False)
    assert "w1" not in laptop.ask("plan", "--shrink")["removable"]
    assert (task(), lab.specs()) == (first, specs)
    assert lab.nodes()["w1"]["Spec"]["Availability"] == "active"

    write_stack(stack, 2, stop_after, update_config={"order": "start-first"})
    restarts(lambda: stack.apply("--atomic", "--timeout", "10m"))
    restarts(lambda: stack.run("rollback", "--timeout", "10m"))
    lab.api.delete("/services/ballast")

    def own_drain():
        report = controller.drain(lab["w1"]).json
        assert [one["service"] for one in report["kept"]] == ["shop_db"], report
        # A machine that is going down is answered by its deadline, even while a server stops.
        assert report["status"] == ("timed_out" if stop_after else "drained"), report
        assert controller.drain(lab["w1"], "DELETE").status == 200

    restarts(own_drain)
    restarts(lambda: laptop.run("roll", "--node=w1", "--exec=true", "--settle=1s"))
    wait_for("the pin to come off", lambda: not pin_of(lab, "shop_db"))
    assert copies(laptop) == {"w1": "home"}


def test_keep_waits_for_a_node_that_dies(lab, control, tmp_path):
    spec = postgres_spec(labels=KEEP)
    spec["TaskTemplate"]["RestartPolicy"] = {"MaxAttempts": 1, "Delay": 0}
    with lab.only_on("w1"):
        lab.deploy(spec)
    first, laptop = lab.task_ids("db"), Laptop(lab["m1"], tmp_path)
    controller, writer = control(), Writer(lab)
    await_pin(lab, "db")
    writer.await_row()
    assert lab.task_ids("db") == first and controller.status()["kept"] == []

    lab.kill("w1")
    warning = controller.await_log("local data needs a person")
    assert (warning["reason"], warning["hostname"]) == ("data_node_down", "w1")
    assert findings(laptop)["data_node_down"]["severity"] == "error"
    lab.start("w1")
    assert writer.missing() == set()

    # Swarm counts each of these stops against max_attempts.
    for _ in range(2):
        assert controller.drain(lab["w1"]).json["status"] == "drained"
        controller.drain(lab["w1"], "DELETE")
        assert writer.missing() == set()
    assert set(writer.acknowledged.values()) == {"w1"}


@pytest.mark.full
def test_keep_has_one_writer_when_its_node_was_only_cut_off(lab, control):
    with lab.only_on("w1"):
        lab.deploy(postgres_spec(stop_after=8, labels=KEEP))
    first, controller, writer = lab.task_ids("db"), control(), Writer(lab)
    await_pin(lab, "db")
    lab.cut("w1")
    controller.await_log("local data needs a person")
    lab.heal("w1")
    wait_for("a new task", lambda: lab.task_ids("db") - first)
    assert (writer.missing(), writer.most_servers) == (set(), 1)


@pytest.mark.parametrize(
    "deploys, stop_after",
    [
        (1, 0),
        pytest.param(20, 0, marks=pytest.mark.full),
        pytest.param(10, 3, marks=pytest.mark.full),
    ],
)
def test_keep_ends_at_home_after_docker_stack_deploy(
    lab, control, tmp_path, record_property, deploys, stop_after
):
    stack = Stack(lab, "shop", tmp_path)

    def deploy(release):
        write_stack(stack, release, stop_after, labels=KEEP)
        stack.docker("stack", "deploy", "--resolve-image=never", "-c", stack.file, "shop")

    with lab.only_on("w1"):
        deploy(0)
        wait_for("the database", lambda: lab.settled("shop_db"))
    make_w1_the_fuller_node(lab)
    control()
    writer = Writer(lab, "shop_db")
    for release in range(1, deploys + 1):
        await_pin(lab, "shop_db")
        writer.await_row()
        earlier = lab.task_ids("shop_db")
        deploy(release)
        wait_for("a new task", lambda: lab.task_ids("shop_db") - earlier)
        await_pin(lab, "shop_db")
        assert lab.placement("shop_db") == {"w1": 1}
        at_home = {row for row, node in writer.acknowledged.copy().items() if node == "w1"}
        assert not writer.missing() & at_home
    assert writer.most_servers == 1

    def count(node, action):
        window = ["--since=1", "--until=0s", "--filter=type=container", "--format={{.Action}}"]
        return len(lab[node].docker("events", *window, f"--filter=event={action}").split())

    assert count("w1", "start") > deploys
    strays = count("w2", "start")
    elsewhere = sum(node != "w1" for node in writer.acknowledged.values())
    record_property(
        f"docker stack deploy, stopping in {stop_after} s",
        {
            "deploys": deploys,
            "containers were made elsewhere": count("w2", "create"),
            "stray tasks ran": strays,
            "rows went to them": elsewhere,
        },
    )
    if strays:
        assert copies(Laptop(lab["m1"], tmp_path)) == {"w1": "home", "w2": "other"}


def test_an_undecided_service_that_swarm_starts_elsewhere_is_told_of_and_sent_back(
    lab, control, tmp_path
):
    stack, laptop = Stack(lab, "shop", tmp_path), Laptop(lab["m1"], tmp_path)
    write_stack(stack, 1)
    with lab.only_on("w1"):
        stack.apply()
    with lab["m1"].network():
        webhook = StubServer(lambda call: (200, "ok"))
    lab.cleanups.callback(webhook.close)
    controller = control(SWARMCTL_WEBHOOK_URL=f"http://127.0.0.1:{webhook.port}/")
    writer = Writer(lab, "shop_db")
    writer.await_row()
    writer.stop()
    assert not pin_of(lab, "shop_db")

    lab.kill("w1")
    said = "shop_db runs on w2 without its data"
    wait_for("the webhook", lambda: any(said in call.body.decode() for call in webhook.calls))
    lab.start("w1")
    assert any(said in event["message"] for event in laptop.events())
    assert controller.metric("swarmctl_data_errors") == 1
    assert said in findings(laptop)["data_away"]["advice"]
    assert "swarmctl data use" in stack.run("status", status=1).stdout
    wait_for("w1", lambda: "w1" in lab.ready())
    assert copies(laptop) == {"w1": "home", "w2": "other"}
    assert laptop.ask("plan", "--shrink")["removable"] == []
    for node in ("w1", "w2"):
        assert "shop_data" in laptop.run("retire", node, check=False).stderr

    laptop.run("data", "use", "shop_db", "--node", "w1")
    assert Writer(lab, "shop_db", after=writer).missing() == set()
    wait_for("the alert to end", lambda: controller.metric("swarmctl_data_errors") == 0)
    wait_for("the pin to come off", lambda: not pin_of(lab, "shop_db"))
    assert "a second copy" in laptop.run("retire", "w2", check=False).stderr
    laptop.run("data", "forget", "--node", "w2")
    assert laptop.ask("retire", "w2")["retired"]


def test_data_that_was_copied_by_hand_lets_the_old_node_retire(lab, control, tmp_path):
    with lab.only_on("w1"):
        lab.deploy(database(labels=KEEP))
    laptop = Laptop(lab["m1"], tmp_path)
    control()
    await_pin(lab, "db")
    assert "db cannot be copied" in laptop.run("retire", "w1", check=False).stderr
    for arguments, cause in [
        ("use dn --node w2", 'did you mean "db"'),
        ("use db --node w9", "no node has"),
        ("forget --node w1", "db uses its"),
        ("use db --node w2", "db is still running on"),
    ]:
        refused = laptop.run("data", *arguments.split(), "--json", check=False)
        assert refused.returncode == 1 and cause in json.loads(refused.stdout)["error"]

    lab["m1"].docker("service", "scale", "--detach", "db=0")
    use = ["data", "use", "db", "--node", "w2"]
    wait_for("its server to have exited", lambda: laptop.run(*use, check=False).returncode == 0)
    assert not lab.running("db")
    lab["m1"].docker("service", "scale", "--detach", "db=1")
    await_pin(lab, "db", "w2")
    assert laptop.run("data").stdout.splitlines()[1].split() == "db-data db keep w2 w1".split()
    assert laptop.ask("retire", "w1")["retired"]
    stays("it to stay on w2", lambda: lab.placement("db") == {"w2": 1}, 1)


@pytest.mark.full
def test_data_use_fails_if_the_service_does_not_stay_up_on_that_copy(lab, control, tmp_path):
    spec = database(labels=KEEP)
    container = spec["TaskTemplate"]["ContainerSpec"]
    container["Command"][2] = '[ "$NODE" = w1 ] || { sleep 2; exit 2; }\n' + container["Command"][2]
    with lab.only_on("w1"):
        lab.deploy(spec)
    laptop = Laptop(lab["m1"], tmp_path)
    control()
    await_pin(lab, "db")
    laptop.run("drain", "w1")
    failed = laptop.run("data", "use", "db", "--node", "w2", check=False)
    assert failed.returncode == 1 and "its tasks there fail" in failed.stderr
    assert copies(laptop) == {"w1": "other", "w2": "home"}
