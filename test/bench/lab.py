"""Both rebalancing strategies and both drain strategies, on a real Swarm.

With --against, only `minimal` and `start-first`, from this swarmctl and from the other.
Exits 1 if a target is missed.
"""

import argparse
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import mean, median

from against import add_against, in_turns, programs, ratio
from harness import Controller, Lab, Observer, Traffic, binary, release, service_spec
from pacer import START_UP, Pacer

REPLICAS = [6, 4, 4, 3, 2, 2, 1, 1, 1]
SERVICES = [f"s{number}" for number in range(len(REPLICAS))]


@dataclass
class Run:
    placed: float  # Seconds until Swarm lists the tasks that run in the end, and no others.
    done: float  # Seconds until swarmctl reports, which also waits for old tasks to stop.
    start_ups: list[float] = field(repr=False)  # Seconds that each new task took to be healthy.
    placement: list[int]
    restarts: int
    missing: float
    at_zero: int
    failed: int
    sent: int
    requests: float  # That swarmctl made of the Engine, its writes included.
    writes: float


def deploy(lab: Lab, pacer: Pacer, **labels: str) -> None:
    """Eight tasks on each of three workers."""
    with lab.only_on("w1", "w2", "w3"):
        for name, replicas in zip(SERVICES, REPLICAS):
            lab.deploy(pacer.paced(service_spec(name, replicas, labels=labels)))
    assert lab.placement() == {"w1": 8, "w2": 8, "w3": 8}, lab.placement()


def engine_requests(controller: Controller) -> tuple[float, float]:
    total = controller.metric("rest_client_requests_total")
    return total, total - controller.metric("rest_client_requests_total", method="GET")


def measure(lab: Lab, pacer: Pacer, controller: Controller, work: Callable[[], object]) -> Run:
    with Traffic(lab, *SERVICES) as traffic, Observer(lab) as seen:
        before = engine_requests(controller)
        began = time.time()
        work()
        done = time.time() - began
        after = engine_requests(controller)
    placement = lab.placement()
    return Run(
        pacer.changed - began,
        done,
        pacer.start_ups(began),
        [placement[name] for name in lab.workers],
        seen.restarts,
        seen.replica_seconds_missing,
        sum(count == 0 for count in seen.fewest.values()),
        traffic.failed.total(),
        traffic.sent.total(),
        after[0] - before[0],
        after[1] - before[1],
    )


def start(lab: Lab, program: Path, **env: str) -> Controller:
    """As in production: with the default intervals, and no proxy in front of the Engine."""
    env |= {"REBALANCE_SERVICE_DELAY": "", "REBALANCE_POLL_INTERVAL": ""}
    env["DOCKER_HOST"] = f"unix://{lab['m1'].socket}"
    return Controller(lab["m1"], 9876, program, REBALANCE_TRIGGERS="none", **env).await_leading()


def scale_out(strategy: str, program: Path) -> Run:
    with Lab(workers=4) as lab, Pacer(lab) as pacer:
        deploy(lab, pacer)
        controller = start(lab, program, REBALANCE_STRATEGY=strategy)
        return measure(lab, pacer, controller, controller.rebalance)


def drain(strategy: str, program: Path) -> Run:
    with Lab(workers=3) as lab, Pacer(lab) as pacer:
        deploy(lab, pacer, **{"swarmctl.overlap": "true"})
        controller = start(lab, program, DRAIN_STRATEGY=strategy)

        def work() -> None:
            reply = controller.drain(lab["w1"])
            assert reply.json.get("status") == "drained", reply

        return measure(lab, pacer, controller, work)


def spread(values: list[float], digits: int = 0) -> str:
    low, high = f"{min(values):.{digits}f}", f"{max(values):.{digits}f}"
    return low if low == high else f"{low} to {high}"


def tabulate(rows: dict[str, Callable[[], Run]], runs: int) -> list[list[Run]]:
    """Prints a table, and returns the runs of each row."""
    results: dict[str, list[Run]] = {row: [] for row in rows}
    for row in in_turns(list(rows), runs):
        results[row].append(rows[row]())
        print(row, results[row][-1], file=sys.stderr)
    print(
        "\n| Strategy | Tasks by worker | Restarts | Replica-seconds missing | Services at zero "
        "| Requests failed | Start-up, s | Placed, s | Done, s | Engine requests | Writes |\n"
        + "|---" * 11
        + "|"
    )
    for row, done in results.items():
        cells = [
            row,
            " or ".join(sorted({", ".join(map(str, run.placement)) for run in done})),
            spread([run.restarts for run in done]),
            spread([run.missing for run in done], 1),
            spread([run.at_zero for run in done]),
            f"{sum(run.failed for run in done)} of {sum(run.sent for run in done)}",
            spread([seconds for run in done for seconds in run.start_ups], 1),
            spread([run.placed for run in done], 1),
            spread([run.done for run in done], 1),
            spread([run.requests for run in done]),
            spread([run.writes for run in done]),
        ]
        print(f"| {' | '.join(cells)} |")
    return list(results.values())


def compare_strategies(
    scenario: Callable[[str, Path], Run], old: str, new: str, runs: int
) -> tuple[list[Run], float]:
    """Returns the new strategy's runs, and the worse ratio of the median times."""
    rows = {f"`{strategy}`": partial(scenario, strategy, binary()) for strategy in (old, new)}
    before, after = tabulate(dict(rows), runs)
    placed = median(r.placed for r in after) / median(r.placed for r in before)
    reported = median(r.done for r in after) / median(r.done for r in before)
    print(f"\n`{new}` over `{old}`: placed {placed:.3f}, done {reported:.3f}\n")
    return after, max(placed, reported)


def compare_programs(
    scenario: Callable[[str, Path], Run], strategy: str, against: Path, runs: int
) -> list[Run]:
    """Returns our runs. Harm is compared by its mean, since a median would hide one bad run."""
    rows = {
        f"`{strategy}`, {name}": partial(scenario, strategy, program)
        for name, program in programs(against).items()
    }
    ours, other = tabulate(dict(rows), runs)
    figures: dict[str, Callable[[list[Run]], float]] = {
        "restarts": lambda done: mean(run.restarts for run in done),
        "replica-seconds missing": lambda done: mean(run.missing for run in done),
        "requests failed": lambda done: mean(run.failed for run in done),
        "placed": lambda done: median(run.placed for run in done),
        "done": lambda done: median(run.done for run in done),
        "Engine requests": lambda done: median(run.requests for run in done),
        "writes": lambda done: median(run.writes for run in done),
    }
    ratios = [f"{name} {ratio(figure(ours), figure(other))}" for name, figure in figures.items()]
    print(f"\n`{strategy}`, ours over other: {', '.join(ratios)}\n")
    return ours


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each row (default: 3)")
    add_against(parser)
    options = parser.parse_args()
    print(f"On Docker {release().version}")
    targets = {}
    if options.against:
        passes = compare_programs(scale_out, "minimal", options.against, options.runs)
        drains = compare_programs(drain, "start-first", options.against, options.runs)
    else:
        passes, pass_ratio = compare_strategies(scale_out, "force-update", "minimal", options.runs)
        drains, drain_ratio = compare_strategies(drain, "swarm", "start-first", options.runs)
        targets["minimal takes at most 0.2 of force-update's time"] = pass_ratio <= 0.2
        targets["start-first takes at most 1.25 of a plain drain's time"] = drain_ratio <= 1.25
    quickest = min(seconds for run in passes + drains for seconds in run.start_ups)
    targets |= {
        f"no task that they move is healthy in under {START_UP:g} s": quickest >= START_UP,
        "minimal reaches 6, 6, 6, 6": all(run.placement == [6] * 4 for run in passes),
        "minimal restarts 6 tasks": all(run.restarts == 6 for run in passes),
        "minimal loses no replica": all(run.missing == 0 for run in passes),
        "start-first loses no replica": all(run.missing == 0 for run in drains),
    }
    for target, met in targets.items():
        print("met   " if met else "MISSED", target)
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
