"""Where `swarmctl plan` says that a replacement will land, against where Swarm puts it."""

import json
import random
from collections import Counter

import pytest
from harness import service_spec, wait_for


def random_service(rng, name, port, capacity):
    constraints = ["node.role==worker"] if rng.random() < 0.8 else []
    if rng.random() < 0.3:
        constraints.append(rng.choice(["node.labels.disk==ssd", "node.labels.zone!=c"]))
    memory = rng.choice([0, 0, capacity // 20, capacity // 6])
    spec = service_spec(name, rng.randint(1, 4), constraints=constraints, memory=memory)
    spec["Labels"]["swarmctl.overlap"] = "true"
    placement = spec["TaskTemplate"]["Placement"]
    levels = rng.choice([[], [], ["zone"], ["zone", "disk"]])
    placement["Preferences"] = [
        {"Spread": {"SpreadDescriptor": f"node.labels.{x}"}} for x in levels
    ]
    if rng.random() < 0.25:
        placement["MaxReplicas"] = rng.randint(1, 2)
    if rng.random() < 0.2:
        ports = [{"TargetPort": 80, "PublishedPort": port, "PublishMode": "host"}]
        spec["EndpointSpec"] = {"Ports": ports}
    return spec


def build_cluster(lab, rng):
    """Random services, each started on a few of the workers and cut down to what fits there."""
    for name in lab.hosts:
        labels = {"zone": rng.choice("abc"), "disk": rng.choice(["ssd", "ssd", "hdd"])}
        lab.update_node(name, Labels={k: v for k, v in labels.items() if rng.random() < 0.9})
    capacity = lab.nodes()["w1"]["Description"]["Resources"]["MemoryBytes"]
    crowded = rng.sample(lab.workers, 3)
    for number in range(5):
        name = f"s{number}"
        with lab.only_on(*rng.sample(crowded, rng.randint(1, 2))):
            spec = random_service(rng, name, 8000 + number % 3, capacity)
            lab.api.post("/services/create", spec)

            def scheduled():
                tasks = lab.api.get("/tasks", filters={"service": [name]})
                decided = [t for t in tasks if t.get("NodeID") or t["Status"].get("Err")]
                return len(decided) == spec["Mode"]["Replicated"]["Replicas"] and decided

            fit = sum("NodeID" in task for task in wait_for("the scheduler", scheduled))
            lab.update_service(name, lambda s: s["Mode"]["Replicated"].update(Replicas=fit))
            wait_for("the service to run", lambda: lab.settled(name))


def compare_one_pass(lab, controller, tally):
    """Stops each move before it begins, asks for a plan, and then lets Swarm decide."""
    hostnames = {node["ID"]: name for name, node in lab.nodes().items()}

    def hold_next_move():
        def begins_a_move(request):
            return request.move.get("writes") == 1

        return controller.proxy.hold(begins_a_move, applied=False)

    hold = hold_next_move()
    controller.begin_rebalance()
    while (
        wait_for("a move, or the end", lambda: hold.caught or controller.passes()) and hold.caught
    ):
        write = hold.wait().json
        tasks = {"filters": {"service": [write["Name"]]}}
        known = {task["ID"] for task in lab.api.get("/tasks", **tasks)}
        moves = json.loads(controller.cli("plan", "--json").stdout)["moves"]
        hold, held = hold_next_move(), hold
        held.release()
        # A pass remembers what it has moved, and so may choose otherwise than a fresh plan.
        if not moves or moves[0]["service"] != write["Name"]:
            tally["not the plan's first move"] += 1
            continue

        def landings():
            new = [task for task in lab.api.get("/tasks", **tasks) if task["ID"] not in known]
            return [hostnames[task["NodeID"]] for task in new if "NodeID" in task]

        assert wait_for("the replacement to land", landings)[0] in moves[0]["candidates"], moves[0]
        tally["agreed"] += 1
        tally["of which had a single candidate"] += len(moves[0]["candidates"]) == 1
        tally["of which were steered"] += held.wait().step == "probe"


@pytest.mark.lab(workers=5)
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 20))]
)
def test_replacements_land_where_the_plan_says(lab, control, seed, record_property):
    build_cluster(lab, random.Random(seed))
    tally = Counter()
    compare_one_pass(lab, control(REBALANCE_MAX_IN_FLIGHT="1"), tally)
    assert tally["agreed"] > 0
    record_property("placements", dict(tally))
