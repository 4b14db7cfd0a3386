"""depends_on, on a real Swarm."""

from harness import wait_for
from stacks import job, service


def after(**conditions):
    return {name: {"condition": f"service_{it}"} for name, it in conditions.items()}


def release(number, migration="true"):
    ready = {"test": "test -e /tmp/ready", "interval": "500ms", "retries": 100}
    return {
        # The names sort against the order.
        "api": service(
            f"echo {number} >/tmp/v", depends_on=after(migrate="completed_successfully")
        ),
        "migrate": job(
            f"sleep 1; echo to {number}; {migration}", depends_on=after(store="healthy")
        ),
        "store": service("sleep 2; touch /tmp/ready", healthcheck=ready),
        "unrelated": service(f"echo {number} >/tmp/v"),
    }


def test_a_migration_runs_between_its_database_and_its_release(stack):
    stack.write(release(1))
    stack.apply()
    names = {item["ID"]: item["Spec"]["Name"].split("_")[1] for item in stack.objects("services")}
    tasks = {names[task["ServiceID"]]: task for task in stack.objects("tasks")}
    healthy, migrated = (tasks[key]["Status"]["Timestamp"] for key in ("store", "migrate"))
    assert tasks["unrelated"]["CreatedAt"] < healthy < tasks["migrate"]["CreatedAt"]
    assert migrated < tasks["api"]["CreatedAt"]
    stack.assert_settled()
    api = stack.spec("api"), stack.running("api")

    stack.write(release(2, "echo no such column >&2; exit 7"))
    error = stack.apply(status=1).stderr
    assert "non-zero exit (7)" in error and f"{stack.name}_migrate | no such column" in error
    assert f"_api: not written, as it depends on {stack.name}_migrate" in error
    assert (stack.spec("api"), stack.running("api")) == api
    assert [stack.read(key, "/tmp/v") for key in ("api", "unrelated")] == ["1", "2"]

    # A retry of the pipeline tries the job again, and still holds the release back.
    assert "runs it again" in stack.apply(status=1).stdout
    assert len(stack.writes) == 1 and stack.spec("api") == api[0]


def test_a_migration_that_no_node_runs_lets_no_release_through(stack):
    migrate = job("true")
    migrate["deploy"] |= {
        "mode": "global-job",
        "placement": {"constraints": ["node.labels.no==such"]},
    }
    api = service(depends_on=after(migrate="completed_successfully"))
    stack.write({"migrate": migrate, "api": api})
    error = stack.apply(status=1).stderr
    assert "would run nowhere" in error and "_api: not written" in error


def test_no_later_command_stops_a_migration_half_way(stack):
    def write(migration):
        api = service(depends_on=after(migrate="completed_successfully"))
        stack.write({"migrate": job(migration), "api": api})

    def states():
        return [task["Status"]["State"] for task in stack.objects("tasks")]

    write("true")
    stack.apply("--detach")
    write("sleep 8")
    assert "_migrate: not written, as it is still running" in (
        stack.apply("--atomic", "--timeout", "2s", status=1).stderr
    )
    write("echo next")
    assert "waiting for its present run to end" in stack.apply().stdout
    assert states().count("complete") == 3

    write("sleep 4")
    stack.interrupt(lambda request: request.is_write, "apply")
    wait_for("the migration", lambda: states().count("running") == 2)
    stack.write({"api": service()})
    assert "waiting for its present run to end" in stack.apply("--prune", "--detach").stdout
