"""Restarts every node of three managers and four workers under traffic: with `swarmctl roll`, and
with the usual script. Exits 1 if a target is missed.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harness import Lab, Observer, Traffic, release, service_spec, wait_for
from harness.installer import Installer
from harness.reboots import Reboots, reboot
from harness.services import database
from lab import REPLICAS, SERVICES, spread

Before = Callable[[str], None]


@dataclass
class Run:
    seconds: float
    restarts: int  # Of the 24 tasks that may overlap, as are the next four.
    least: int
    missing: float
    failed: int
    sent: int
    placement: list[int]  # With the database.
    data_kept: bool
    errors: dict[str, int]


class Client:
    """Sends from one manager, and from another before that one restarts, as a user's would."""

    def __init__(self, lab: Lab) -> None:
        self.all = {name: Traffic(lab, *SERVICES, host=name) for name in lab.managers}
        self.host = lab.leader()
        self.sending = ExitStack()
        self.sending.enter_context(self.all[self.host])

    def leave(self, name: str) -> None:
        if name != self.host:
            return
        # The leader is last, so the others have restarted, and have new containers.
        self.host = next(other for other in self.all if other != name)
        self.all[self.host].reattach()
        earlier, self.sending = self.sending, ExitStack()
        self.sending.enter_context(self.all[self.host])
        earlier.close()

    def data(self) -> list[str]:
        return wait_for("the database to serve", lambda: self.all[self.host].pages("db"))


def with_swarmctl(lab: Lab, installer: Installer, before: Before) -> None:
    with Reboots(lab, Path(installer.variables["HOME"]), before) as reboots:
        printed = installer.finish("roll", "--json", "--exec", reboots.command, timeout=2400)
    result = json.loads(printed.stdout)
    print(f"planned {result['plan']['restarts']}; {result['warnings']}", file=sys.stderr)
    assert sorted(reboots.asked) == sorted(lab.hosts), reboots.asked
    assert all(node["restarted"] for node in result["nodes"]), result


def with_script(lab: Lab, _: Installer, before: Before) -> None:
    def settle() -> None:
        wait_for("the services", lambda: all(map(lab.settled, [*SERVICES, "db"])), 300)

    leader = lab.leader()
    for name in [*lab.workers, *sorted(lab.managers, key=lambda manager: manager == leader)]:
        before(name)
        lab.update_node(name, Availability="drain")
        wait_for(f"{name} to empty", lambda: not lab[name].containers())
        settle()
        reboot(lab, name)
        wait_for("every node", lambda: len(lab.ready()) == len(lab.hosts), 300)
        lab.update_node(name, Availability="active")
    for service in SERVICES:
        lab[lab.leader()].docker("service", "update", "--force", "--quiet", service)
    settle()


def measure(work: Callable[[Lab, Installer, Before], None]) -> Run:
    with Lab(managers=3, workers=4) as lab, tempfile.TemporaryDirectory() as home:
        installer = Installer(lab, Path(home))
        if work is with_swarmctl:
            installer.run("install", *installer.others)
        for name, replicas in zip(SERVICES, REPLICAS):
            lab.deploy(
                service_spec(name, replicas, ready_after=2, labels={"swarmctl.overlap": "true"})
            )
        at_first = lab.placement()
        assert [at_first[name] for name in lab.workers] == [6] * 4, at_first
        lab.deploy(database())
        client = Client(lab)
        with client.sending, Observer(lab) as seen:
            data, began = client.data(), time.time()
            try:
                work(lab, installer, client.leave)
            finally:
                seconds = time.time() - began
                client.sending.close()
        at_last: Counter[str] = sum((lab.placement(name) for name in SERVICES), Counter())
        with_data = at_last + lab.placement("db")
        return Run(
            seconds,
            sum(seen.started[name] for name in SERVICES),
            # Each task moves; the first worker's move twice; and the last worker is filled again.
            24 + 6 + min(6, *(at_last[name] for name in lab.workers)),
            sum(seen.missing[name] for name in SERVICES),
            sum(traffic.failed.total() for traffic in client.all.values()),
            sum(traffic.sent.total() for traffic in client.all.values()),
            [with_data[name] for name in lab.workers],
            client.data() == data,
            dict(
                sum((traffic.errors for traffic in client.all.values()), Counter()).most_common(8)
            ),
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1, help="of each row (default: 1)")
    runs = parser.parse_args().runs
    print(f"On Docker {release().version}")
    rows = {"`swarmctl roll`": with_swarmctl, "The usual script": with_script}
    results: dict[str, list[Run]] = {row: [] for row in rows}
    for row in list(rows) * runs:
        results[row].append(measure(rows[row]))
        print(row, results[row][-1], file=sys.stderr, flush=True)
    print(
        "\n| | Restarts | Replica-seconds missing | Requests failed | Tasks by worker | Data kept | Seconds |"
    )
    print("|---" * 7 + "|")
    for row, done in results.items():
        cells = [
            row,
            spread([run.restarts for run in done]),
            spread([run.missing for run in done], 1),
            f"{sum(run.failed for run in done)} of {sum(run.sent for run in done)}",
            " or ".join(sorted({", ".join(map(str, run.placement)) for run in done})),
            f"{sum(run.data_kept for run in done)} of {len(done)}",
            spread([run.seconds for run in done]),
        ]
        print(f"| {' | '.join(cells)} |")
    ours = results["`swarmctl roll`"]
    worst = max(run.restarts / run.least for run in ours)
    targets = {
        "no request fails": all(run.failed == 0 for run in ours),
        "no replica is missing": all(run.missing == 0 for run in ours),
        "it ends balanced": all(max(run.placement) - min(run.placement) <= 1 for run in ours),
        f"{worst:.2f} times the least restarts (at most 1.15)": worst <= 1.15,
        "the database keeps its data": all(run.data_kept for run in ours),
    }
    for target, met in targets.items():
        print("met   " if met else "MISSED", target)
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
