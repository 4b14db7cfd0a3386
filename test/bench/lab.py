"""Both rebalancing strategies and both drain strategies, on a real Swarm.

Exits 1 if a target is missed.
"""

import argparse
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from harness import Controller, Lab, Observer, Traffic

REPLICAS = [6, 4, 4, 3, 2, 2, 1, 1, 1]
SERVICES = [f"s{number}" for number in range(len(REPLICAS))]


@dataclass
class Run:
    seconds: float
    placement: list[int]
    restarts: int
    missing: float
    at_zero: int
    failed: int
    sent: int


def deploy(lab: Lab, **labels: str) -> None:
    """Eight tasks on each of three workers, each healthy about 3 s after it is created."""
    with lab.only_on("w1", "w2", "w3"):
        for name, replicas in zip(SERVICES, REPLICAS):
            lab.create(name, replicas, ready_after=2, labels=labels)
    assert lab.placement() == {"w1": 8, "w2": 8, "w3": 8}, lab.placement()


def measure(lab: Lab, work: Callable[[], object]) -> Run:
    with Traffic(lab, *SERVICES) as traffic, Observer(lab) as seen:
        began = time.monotonic()
        work()
        seconds = time.monotonic() - began
    placement = lab.placement()
    return Run(
        seconds,
        [placement[name] for name in lab.workers],
        seen.restarts,
        seen.replica_seconds_missing,
        sum(count == 0 for count in seen.fewest.values()),
        traffic.failed.total(),
        traffic.sent.total(),
    )


def start(lab: Lab, **env: str) -> Controller:
    """With the default intervals, which the tests shorten."""
    env |= {"REBALANCE_SERVICE_DELAY": "", "REBALANCE_POLL_INTERVAL": ""}
    return Controller(lab["m1"], 9876, REBALANCE_TRIGGERS="none", **env).await_leading()


def scale_out(strategy: str) -> Run:
    with Lab(workers=4) as lab:
        deploy(lab)
        return measure(lab, start(lab, REBALANCE_STRATEGY=strategy).rebalance)


def drain(strategy: str) -> Run:
    with Lab(workers=3) as lab:
        deploy(lab, **{"swarmctl.overlap": "true"})
        controller = start(lab, DRAIN_STRATEGY=strategy)

        def work() -> None:
            reply = controller.drain(lab["w1"])
            assert reply.json.get("status") == "drained", reply

        return measure(lab, work)


def spread(values: list[float], digits: int = 0) -> str:
    low, high = f"{min(values):.{digits}f}", f"{max(values):.{digits}f}"
    return low if low == high else f"{low} to {high}"


def compare(
    scenario: Callable[[str], Run], old: str, new: str, runs: int
) -> tuple[list[Run], float]:
    """Prints a table. Returns the new strategy's runs, and its median time over the old one's."""
    results: dict[str, list[Run]] = {old: [], new: []}
    for _ in range(runs):
        for strategy, done in results.items():  # In turns, so that drift hits both alike.
            done.append(scenario(strategy))
            print(strategy, done[-1], file=sys.stderr)
    print(
        "\n| Strategy | Tasks by worker | Restarts | Replica-seconds missing | Services at zero "
        "| Requests failed | Seconds |\n|---|---|---|---|---|---|---|"
    )
    for strategy, done in results.items():
        cells = [
            f"`{strategy}`",
            " or ".join(sorted({", ".join(map(str, run.placement)) for run in done})),
            spread([run.restarts for run in done]),
            spread([run.missing for run in done], 1),
            spread([run.at_zero for run in done]),
            f"{sum(run.failed for run in done)} of {sum(run.sent for run in done)}",
            spread([run.seconds for run in done], 1),
        ]
        print(f"| {' | '.join(cells)} |")
    print()
    old_time, new_time = (median(run.seconds for run in done) for done in results.values())
    return results[new], new_time / old_time


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each strategy (default: 3)")
    runs = parser.parse_args().runs
    passes, pass_ratio = compare(scale_out, "force-update", "minimal", runs)
    drains, drain_ratio = compare(drain, "swarm", "start-first", runs)
    targets = {
        "minimal reaches 6, 6, 6, 6": all(run.placement == [6] * 4 for run in passes),
        "minimal restarts 6 tasks": all(run.restarts == 6 for run in passes),
        "minimal loses no replica": all(run.missing == 0 for run in passes),
        f"minimal takes {pass_ratio:.2f} of force-update's time (at most 0.2)": pass_ratio <= 0.2,
        "start-first loses no replica": all(run.missing == 0 for run in drains),
        f"start-first takes {drain_ratio:.2f} of a plain drain (at most 1.25)": drain_ratio <= 1.25,
    }
    for target, met in targets.items():
        print("met   " if met else "MISSED", target)
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
