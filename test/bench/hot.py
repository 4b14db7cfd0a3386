"""One worker is hot because of one heavy task among light ones.

Exits 1 unless the agent's figures cool it with one move, unasked, and no more follow.
"""

import sys
import time
from statistics import pvariance

from harness import Controller, Lab, Observer
from harness.agents import deploy_hot_worker, start_agents, threshold
from harness.memory import MIB, Prometheus, bytes_held

DELAY = 5
WATCHED = 6 * DELAY  # After the pass, for further moves.


def run(title: str, strategy: str | None) -> tuple[int, bool]:
    """Prints a row. With a strategy, Prometheus gives the nodes' figures for one manual pass."""
    with Lab(workers=3) as lab:
        deploy_hot_worker(lab)
        env = {"REBALANCE_PHASE": "2", "REBALANCE_SERVICE_DELAY": ""}
        if strategy:
            prometheus = Prometheus(lab)
            prometheus.await_truth()
            env |= {
                "REBALANCE_TRIGGERS": "none",
                "REBALANCE_STRATEGY": strategy,
                "REBALANCE_PROMETHEUS_URL": prometheus.url,
                # Its nodes are deemed to have 256 MiB, and the agent's 400.
                "REBALANCE_VARIANCE_THRESHOLD": f"{25 * (400 / 256) ** 2}",
            }
        else:
            start_agents(lab, lab.dir)
            env |= {
                "REBALANCE_TRIGGERS": "imbalance",
                "REBALANCE_IMBALANCE_DELAY": f"{DELAY}s",
                "REBALANCE_VARIANCE_THRESHOLD": threshold(lab),
            }
        before = [bytes_held(lab[name]) // MIB for name in lab.workers]
        with Observer(lab) as seen:
            controller = Controller(lab["m1"], 9876, None, **env).await_leading()
            if strategy:
                controller.rebalance()
            else:
                controller.await_pass()
                time.sleep(WATCHED)
        after = [bytes_held(lab[name]) // MIB for name in lab.workers]
        held = " | ".join(", ".join(map(str, each)) for each in (before, after))
        print(f"| {title} | {seen.restarts} | {seen.replica_seconds_missing:.1f} | {held} |")
        return seen.restarts, pvariance(size / 4 for size in after) < 25


def main() -> int:
    print("| | Restarts | Replica-seconds missing | MiB by worker, before | After |")
    print("|---|---|---|---|---|")
    met = run("The agent, unasked", None) == (1, True)
    run("Node-level figures, `minimal`", "minimal")
    run("Node-level figures, `force-update`", "force-update")
    print("\n" + ("met   " if met else "MISSED"), "the agent's figures cool it with one move")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
