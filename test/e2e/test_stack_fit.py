"""What `stack diff` says of whether a rollout can finish, against what Swarm then does."""

import random
import time
from collections import Counter

import pytest
from harness import wait_for
from stacks import Stack, service

CONSTRAINTS = ["node.role==worker", "node.labels.zone==a", "node.labels.zone!=a"]
NETWORKS = {"bridge": {"external": True}}


def random_service(rng, capacity, mode, release):
    placement = {"constraints": rng.sample(CONSTRAINTS, rng.choice([0, 0, 1, 1, 2]))}
    deploy = {
        "mode": mode,
        "placement": placement,
        "resources": {"reservations": {"memory": capacity * rng.choice([0, 0, 15, 30, 55]) // 100}},
        "update_config": {
            "order": rng.choice(["start-first", "stop-first"]),
            "parallelism": rng.choice([0, 1, 2]),
            "monitor": "1s",
        },
    }
    if mode == "replicated":
        deploy["replicas"] = rng.randint(1, 3)
        if rng.random() < 0.3:
            placement["max_replicas_per_node"] = rng.randint(1, 2)
    port = {"target": 80, "published": rng.choice([8000, 8001]), "mode": "host"}
    ports = [port] if rng.random() < 0.3 else []
    # With no overlay network nothing updates a node, which would make Swarm stop old tasks there.
    return service(f"echo {release}", deploy, ports=ports, networks=["bridge"])


def await_rest(stack):
    """The services that have a task with no place, once no task has changed for a while."""
    last, since = None, 0.0

    def at_rest():
        nonlocal last, since
        tasks = stack.objects("tasks")
        picture = {(t["ID"], t["DesiredState"], t["Status"]["State"]) for t in tasks}
        if picture != last:
            last, since = picture, time.monotonic()
        steady = {("running", "running"), ("running", "pending"), ("ready", "pending")}
        ended = ("shutdown", "failed", "rejected", "complete", "pending")
        idle = all((want, state) in steady or state in ended for _, want, state in picture)
        return idle and time.monotonic() - since > 2.5 and [tasks]

    (tasks,) = wait_for("Swarm to come to rest", at_rest)
    names = {item["ID"]: item["Spec"]["Name"] for item in stack.objects("services")}
    waiting = (t for t in tasks if t["DesiredState"] in ("ready", "running"))
    return {names[t["ServiceID"]] for t in waiting if t["Status"]["State"] == "pending"}


def compare(stack, services, tally, kind):
    stack.write(services, networks=NETWORKS)
    options = "--resolve-image=never"
    hangs = {one["service"]: one for one in stack.report("diff", options, status=1)["hangs"]}
    stack.apply(options, "--detach")
    stuck = await_rest(stack)
    for key in services:
        hang = hangs.get(name := f"{stack.name}_{key}")
        if hang and not hang["certain"]:
            tally[f"left open, and {'hung' if name in stuck else 'finished'}"] += 1
            continue
        assert bool(hang and hang["tasks"]) == (name in stuck), (name, hangs, services)
        tally[f"{kind} foreseen to {'hang' if name in stuck else 'finish'}"] += 1
    return stuck


@pytest.mark.lab(workers=2)
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 20))]
)
def test_the_verdict_is_what_swarm_then_does(lab, tmp_path, seed, record_property):
    rng = random.Random(seed)
    capacity = lab.nodes()["w1"]["Description"]["Resources"]["MemoryBytes"]
    stack = Stack(lab, "fit", tmp_path)
    lab.cleanups.callback(stack.proxy.close)
    tally = Counter()
    for _ in range(2):
        for name in lab.hosts:
            lab.update_node(name, Labels={"zone": rng.choice("aab")})
        modes = {key: rng.choice(["replicated"] * 3 + ["global"]) for key in "abc"}
        services = {key: random_service(rng, capacity, modes[key], 1) for key in modes}
        for name in compare(stack, services, tally, "creations"):
            stack.docker("service", "rm", name)
            del services[name.removeprefix("fit_")]
        await_rest(stack)
        for key, old in services.items():
            services[key] = rng.choice(
                [random_service(rng, capacity, modes[key], 2), old | {"user": "1"}]
            )
        if services:
            compare(stack, services, tally, "updates")
        stack.run("rm")
    record_property("rollouts", dict(tally))


def test_start_first_at_the_replica_cap_is_named_before_any_write(stack):
    deploy = {
        "replicas": 2,
        "placement": {"max_replicas_per_node": 1},
        "update_config": {"order": "start-first", "monitor": "1s"},
    }
    stack.write({"web": service("echo 1", deploy)})
    assert "hang" not in stack.apply().stderr
    stack.write({"web": service("echo 2", deploy)})
    warning = stack.run("diff", status=1).stderr
    assert "_web would hang with 2 tasks to go" in warning and "use stop-first" in warning
    assert "would hang" in stack.apply("--detach").stderr and len(stack.writes) == 1
