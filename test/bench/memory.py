"""Both rebalancing strategies in phases 2 and 3, with equal task counts but uneven memory.

Exits 1 if `minimal` leaves the variance above the threshold.
"""

import sys

from harness import Controller, Lab, Observer
from harness.memory import Prometheus, deploy_uneven, percent_used, variance

THRESHOLD = 25  # The default REBALANCE_VARIANCE_THRESHOLD.


def run(phase: str, strategy: str) -> bool:
    """Prints a row of the table. Returns whether the memory ended even."""
    with Lab(workers=3) as lab:
        prometheus = Prometheus(lab)
        deploy_uneven(lab)
        prometheus.await_truth()
        controller = Controller(
            lab["m1"],
            9876,
            REBALANCE_TRIGGERS="none",
            REBALANCE_SERVICE_DELAY="",
            REBALANCE_STRATEGY=strategy,
            REBALANCE_PHASE=phase,
            REBALANCE_MAX_HOT_NODES="1",
            REBALANCE_PROMETHEUS_URL=prometheus.url,
        ).await_leading()
        before = variance(lab)
        with Observer(lab) as seen:
            controller.rebalance()
        prometheus.await_truth()
        after = variance(lab)
        used = ", ".join(f"{percent:.0f}" for percent in percent_used(lab).values())
        print(f"| {phase} | `{strategy}` | {seen.restarts} | {before:.0f} | {after:.0f} | {used} |")
        return after < THRESHOLD


def main() -> int:
    print("| Phase | Strategy | Restarts | Variance before | Variance after | Percent used after |")
    print("|---|---|---|---|---|---|")
    even = []
    for phase in "2", "3":
        run(phase, "force-update")
        even.append(run(phase, "minimal"))
    print("\n" + ("met   " if all(even) else "MISSED"), f"minimal ends under {THRESHOLD}")
    return 0 if all(even) else 1


if __name__ == "__main__":
    sys.exit(main())
