"""The known holes of a move and the ways to close them, by direct writes with no controller."""

import argparse
import copy
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from harness import Json, Lab, Observer, wait_for

START = 10  # Seconds that a task takes to turn healthy.
OUTAGE = 10  # Seconds for which a mark is left standing.


class Move:
    """One of three tasks on w1 is to go to w2. Its replacement has just started."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.owners = lab.specs()["web"]
        self.write(4)
        wait_for("the replacement to start", lab["w2"].containers)

    def write(self, replicas: int, edit: Callable[[Json], object] = lambda spec: None) -> None:
        def replace(live: Json) -> None:
            live.clear()
            live.update(copy.deepcopy(self.owners))
            live["Mode"]["Replicated"]["Replicas"] = replicas
            edit(live)

        self.lab.update_service("web", replace)

    def mark(self, node: str) -> None:
        constraint = f"node.id!={self.lab.nodes()[node]['ID']}"

        def edit(spec: Json) -> None:
            start_first(spec)
            spec["TaskTemplate"]["Placement"]["Constraints"].append(constraint)
            spec["TaskTemplate"]["Placement"]["Platforms"] = [{"Architecture": "x", "OS": "none"}]

        self.write(4, edit)
        wanted = {"service": ["web"], "desired-state": ["running", "ready"]}
        wait_for("a twin", lambda: len(self.lab.api.get("/tasks", filters=wanted)) == 5)

    def await_settled(self) -> None:
        wait_for("the service to settle", lambda: self.lab.settled("web"), timeout=180)


def start_first(spec: Json) -> None:
    spec["UpdateConfig"] = {"Order": "start-first", "Parallelism": 1, "FailureAction": "pause"}


def update_marked_source(move: Move, availability: str) -> None:
    move.await_settled()
    move.lab.update_node("w1", Availability=availability)
    move.mark("w1")
    move.lab.update_node("w1", Labels={"touched": "yes"})
    time.sleep(OUTAGE)
    move.write(3)


def redeploy_over_marked_replacement(move: Move) -> None:
    move.mark("w2")
    move.write(3)


def lose_two_tasks(move: Move, marked: bool) -> None:
    """Two, because the extra replica makes up for one."""
    if marked:
        move.mark("w2")
    source = move.lab["w1"].engine
    for container in source.get("/containers/json")[:2]:
        source.post(f"/containers/{container['Id']}/kill")
    wait_for("the replacement to serve", lambda: move.lab.placement()["w2"])
    if marked:
        move.write(4, start_first)


CASES: dict[str, Callable[[Move], None]] = {
    "Source updated while marked": lambda move: update_marked_source(move, "active"),
    "Source updated while marked and paused": lambda move: update_marked_source(move, "pause"),
    "Owner's spec written during the add": lambda move: move.write(3),
    "Owner's spec written, with the replacement marked": redeploy_over_marked_replacement,
    "Two tasks die during the add": lambda move: lose_two_tasks(move, False),
    "Two tasks die, with the replacement marked": lambda move: lose_two_tasks(move, True),
}


def run(case: Callable[[Move], None]) -> Observer:
    with Lab() as lab:
        with lab.only_on("w1"):
            lab.create("web", 3, ready_after=START)
        with Observer(lab) as seen:
            move = Move(lab)
            case(move)
            move.await_settled()
    return seen


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each case (default: 3)")
    runs = parser.parse_args().runs
    print("| Case | Replica-seconds lost | Tasks started |\n|---|---|---|")
    with ThreadPoolExecutor(3) as pool:
        for name, case in CASES.items():
            results = list(pool.map(run, [case] * runs))
            lost = ", ".join(f"{seen.replica_seconds_missing:.0f}" for seen in results)
            started = ", ".join(str(seen.restarts) for seen in results)
            print(f"| {name} | {lost} | {started} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
