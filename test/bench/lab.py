"""Both rebalancing strategies and both drain strategies, on a real Swarm.

Exits 1 if a target is missed.
"""

import argparse
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median

from harness import Controller, Lab, Observer, Traffic, service_spec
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


def deploy(lab: Lab, pacer: Pacer, **labels: str) -> None:
    """Eight tasks on each of three workers."""
    with lab.only_on("w1", "w2", "w3"):
        for name, replicas in zip(SERVICES, REPLICAS):
            lab.deploy(pacer.paced(service_spec(name, replicas, labels=labels)))
    assert lab.placement() == {"w1": 8, "w2": 8, "w3": 8}, lab.placement()


def measure(lab: Lab, pacer: Pacer, work: Callable[[], object]) -> Run:
    with Traffic(lab, *SERVICES) as traffic, Observer(lab) as seen:
        began = time.time()
        work()
        done = time.time() - began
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
    )


def start(lab: Lab, **env: str) -> Controller:
    """As in production: with the default intervals, and no proxy in front of the Engine."""
    env |= {"REBALANCE_SERVICE_DELAY": "", "REBALANCE_POLL_INTERVAL": ""}
    env["DOCKER_HOST"] = f"unix://{lab['m1'].socket}"
    return Controller(lab["m1"], 9876, REBALANCE_TRIGGERS="none", **env).await_leading()


def scale_out(strategy: str) -> Run:
    with Lab(workers=4) as lab, Pacer(lab) as pacer:
        deploy(lab, pacer)
        return measure(lab, pacer, start(lab, REBALANCE_STRATEGY=strategy).rebalance)


def drain(strategy: str) -> Run:
    with Lab(workers=3) as lab, Pacer(lab) as pacer:
        deploy(lab, pacer, **{"swarmctl.overlap": "true"})
        controller = start(lab, DRAIN_STRATEGY=strategy)

        def work() -> None:
            reply = controller.drain(lab["w1"])
            assert reply.json.get("status") == "drained", reply

        return measure(lab, pacer, work)


def spread(values: list[float], digits: int = 0) -> str:
    low, high = f"{min(values):.{digits}f}", f"{max(values):.{digits}f}"
    return low if low == high else f"{low} to {high}"


def compare(
    scenario: Callable[[str], Run], old: str, new: str, runs: int
) -> tuple[list[Run], float]:
    """Prints a table. Returns the new strategy's runs, and the worse ratio of the median times."""
    results: dict[str, list[Run]] = {old: [], new: []}
    for _ in range(runs):
        for strategy, done in results.items():  # In turns, so that drift hits both alike.
            done.append(scenario(strategy))
            print(strategy, done[-1], file=sys.stderr)
    print(
        "\n| Strategy | Tasks by worker | Restarts | Replica-seconds missing | Services at zero "
        "| Requests failed | Start-up, s | Placed, s | Done, s |\n" + "|---" * 9 + "|"
    )
    for strategy, done in results.items():
        cells = [
            f"`{strategy}`",
            " or ".join(sorted({", ".join(map(str, run.placement)) for run in done})),
            spread([run.restarts for run in done]),
            spread([run.missing for run in done], 1),
            spread([run.at_zero for run in done]),
            f"{sum(run.failed for run in done)} of {sum(run.sent for run in done)}",
            spread([seconds for run in done for seconds in run.start_ups], 1),
            spread([run.placed for run in done], 1),
            spread([run.done for run in done], 1),
        ]
        print(f"| {' | '.join(cells)} |")
    placed = median(r.placed for r in results[new]) / median(r.placed for r in results[old])
    reported = median(r.done for r in results[new]) / median(r.done for r in results[old])
    print(f"\n`{new}` over `{old}`: placed {placed:.3f}, done {reported:.3f}\n")
    return results[new], max(placed, reported)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each strategy (default: 3)")
    runs = parser.parse_args().runs
    passes, pass_ratio = compare(scale_out, "force-update", "minimal", runs)
    drains, drain_ratio = compare(drain, "swarm", "start-first", runs)
    quickest = min(seconds for run in passes + drains for seconds in run.start_ups)
    targets = {
        f"no task that they move is healthy in under {START_UP:g} s": quickest >= START_UP,
        "minimal reaches 6, 6, 6, 6": all(run.placement == [6] * 4 for run in passes),
        "minimal restarts 6 tasks": all(run.restarts == 6 for run in passes),
        "minimal loses no replica": all(run.missing == 0 for run in passes),
        "minimal takes at most 0.2 of force-update's time": pass_ratio <= 0.2,
        "start-first loses no replica": all(run.missing == 0 for run in drains),
        "start-first takes at most 1.25 of a plain drain's time": drain_ratio <= 1.25,
    }
    for target, met in targets.items():
        print("met   " if met else "MISSED", target)
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
