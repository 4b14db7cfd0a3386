"""Planning and relisting on an even cluster of 1,100 workers, 5,000 services and 30,000 tasks.

Exits 1 if a target is missed.
"""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles

from against import add_against, in_turns, programs, ratio
from big_cluster import LISTS, Cluster
from harness.controller import TREE, binary
from harness.wait import wait_for
from process import megabytes

# A list is still being parsed and indexed for a moment after its last byte was sent.
RELIST_TAIL = 0.1


@dataclass
class Planning:
    moves: int
    seconds: float
    megabytes: float
    parse_seconds: float


@contextmanager
def serve(workers: int, reserve: bool = False) -> Iterator[tuple[Cluster, str]]:
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(Path(folder), workers, reserve)
        cluster.write()
        with cluster.served() as host:
            yield cluster, host


def plan_once(cluster: Cluster, host: str, program: Path) -> Planning:
    """GNU time reports the peak memory: a child of this process would inherit ours as its own."""
    yardstick = TREE / "test/bench/even_bench"
    parse_seconds = float(subprocess.check_output([yardstick, *cluster.files]))
    peak = cluster.dir / "peak"
    began = time.monotonic()
    output = subprocess.check_output(
        ["/usr/bin/time", "-f%M", "-o", peak, program, "plan", "--json"], env={"DOCKER_HOST": host}
    )
    seconds = time.monotonic() - began
    most = int(peak.read_text()) * 1024 / 1e6
    return Planning(len(json.loads(output)["moves"]), seconds, most, parse_seconds)


def summary(done: list[Planning]) -> Planning:
    return Planning(
        max(run.moves for run in done),
        median(run.seconds for run in done),
        max(run.megabytes for run in done),
        median(run.parse_seconds for run in done),
    )


def plan(
    workers: int, runs: int, against: Path | None, reserve: bool = False
) -> tuple[Planning, int]:
    """Prints a row for each program, and returns our medians with the least number of moves."""
    paths = programs(against)
    done: dict[str, list[Planning]] = {name: [] for name in paths}
    with serve(workers, reserve) as (cluster, host):
        for name in in_turns(list(paths), runs):
            done[name].append(plan_once(cluster, host, paths[name]))
        size = sum(path.stat().st_size for path in cluster.files) / 1e6
    results = {name: summary(each) for name, each in done.items()}
    title = f"{workers * 30:,}{', reserving memory' if reserve else ''}"
    for name, result in results.items():
        print(
            f"| {title}{f', {name}' if against else ''} | {size:.0f} "
            f"| {result.moves:,} | {result.parse_seconds:.3f} | {result.seconds:.3f} "
            f"| {result.seconds / result.parse_seconds:.2f} | {result.megabytes:.0f} |",
            flush=True,
        )
    ours = results["ours"]
    if other := results.get("other"):
        print(
            f"| {title}, ours over other | | {ratio(ours.moves, other.moves)} | "
            f"| {ratio(ours.seconds, other.seconds)} | | {ratio(ours.megabytes, other.megabytes)} |",
            flush=True,
        )
    return ours, cluster.least_moves


def shrink(runs: int, reserve: bool) -> float:
    """The time of `plan --shrink` over that of `plan`, in turns on one cluster."""
    seconds: dict[str, list[float]] = {"--json": [], "--json --shrink": []}
    with serve(1000, reserve) as (_, host):
        for flags in in_turns(list(seconds), runs):
            began = time.monotonic()
            output = subprocess.check_output(
                [binary(), "plan", *flags.split()], env={"DOCKER_HOST": host}
            )
            seconds[flags].append(time.monotonic() - began)
            if "--shrink" in flags:
                removable = len(json.loads(output)["removable"])
    usual, ours = (median(each) for each in seconds.values())
    print(
        f"\nplan --shrink{', reserving memory' if reserve else ''}: {removable} of 1,100 workers "
        f"in {ours:.3f} s; plan takes {usual:.3f} s"
    )
    return ours / usual


def probe(port: int) -> tuple[float, float, bool]:
    """When one GET /healthz began, how long it took, and whether the controller leads."""
    began = time.monotonic()
    with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        connection.request("GET", "/healthz")
        body = connection.getresponse().read()
    return began, time.monotonic() - began, json.loads(body)["leader"]


@contextmanager
def controller_on(cluster: Cluster, host: str, **env: str) -> Iterator[tuple[int, int]]:
    """Yields its process ID and its port, once it leads. Its log is the file `log`."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    env |= {
        "DOCKER_HOST": host,
        "SWARMCTL_LISTEN": f"127.0.0.1:{port}",
        "HEARTBEAT_PATH": str(cluster.dir / "heartbeat"),
    }
    with (cluster.dir / "log").open("w") as log:
        with subprocess.Popen([binary()], env=env, stdout=log) as controller:
            try:
                wait_for("the controller to lead", lambda: probe(port)[2])
                yield controller.pid, port
            finally:
                controller.kill()


def controller_memory(workers: int) -> tuple[float, float]:
    """The peak through ten relists, a dry-run pass and two more; and its growth from the fifth
    relist to the tenth."""
    with serve(workers) as (cluster, host):
        log = cluster.dir / "log"
        (cluster.dir / "token").write_text("token")
        env = {
            "REBALANCE_POLL_INTERVAL": "500ms",
            "REBALANCE_TRIGGERS": "join,return,imbalance",
            "REBALANCE_DRY_RUN": "true",
            "SWARMCTL_REBALANCE_TOKEN_FILE": str(cluster.dir / "token"),
        }
        with controller_on(cluster, host, **env) as (pid, port):

            def peak_after(relists: int) -> float:
                wait_for("the relists", lambda: len(cluster.relists()) > len(LISTS) * relists, 600)
                return megabytes(pid, "VmHWM")

            early, late = peak_after(5), peak_after(10)
            with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                connection.request("POST", "/rebalance", headers={"Authorization": "Bearer token"})
                reply = connection.getresponse()
                assert reply.status == 202, (reply.read(), log.read_text()[-3000:])
            wait_for("the pass", lambda: '"exit_reason":"dry_run"' in log.read_text(), 600)
            peak = peak_after(len(cluster.relists()) // len(LISTS) + 2)
    print(f"| {workers * 30:,} | {early:.0f} | {late:.0f} | {peak:.0f} |", flush=True)
    return peak, late / early


def healthz(seconds: float) -> tuple[float, float]:
    """The 99th percentile of /healthz between relists, and during them."""
    with serve(1000) as (cluster, host):
        with controller_on(cluster, host, REBALANCE_POLL_INTERVAL="2s") as (_, port):
            samples = []
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                samples.append(probe(port))
                time.sleep(0.002)
        windows = cluster.relists()
    groups: tuple[list[float], list[float]] = ([], [])
    for began, took, _ in samples:
        groups[any(a < began + took and began < b + RELIST_TAIL for a, b in windows)].append(took)
    idle, busy = (quantiles(group, n=100, method="inclusive")[98] for group in groups)
    print(
        f"\n/healthz p99: {idle * 1e3:.2f} ms idle ({len(groups[0])} requests), {busy * 1e3:.2f} ms "
        f"in a relist ({len(groups[1])}); the slowest took {max(groups[1]) * 1e3:.1f} ms\n"
    )
    return idle, busy


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="of each plan (default: 5)")
    add_against(parser)
    options = parser.parse_args()
    print("| Tasks | Replies, MB | Moves | Bare parse, s | `plan`, s | Ratio | Peak MB |")
    print("|---|---|---|---|---|---|---|")
    (small, _), (full, least), (huge, _) = (
        plan(size, options.runs, options.against) for size in (100, 1000, 10_000)
    )
    reserving, _ = plan(1000, options.runs, options.against, reserve=True)
    print("\n| Tasks | Peak MB after 5 relists | After 10 | After a dry-run pass |")
    print("|---|---|---|---|")
    (usual, usual_growth), (most, most_growth) = map(controller_memory, (1000, 10_000))
    creep = max(usual_growth, most_growth)
    reserved = reserving.seconds / reserving.parse_seconds
    shrinking = max(shrink(options.runs, reserve) for reserve in (False, True))
    idle, busy = healthz(30)
    parses = full.seconds / full.parse_seconds
    growth = max(full.seconds / small.seconds, huge.seconds / full.seconds)
    targets = {
        f"plan makes {full.moves} moves (the least is {least})": full.moves == least,
        f"plan takes {parses:.2f} times a bare parse (at most 3)": parses <= 3,
        f"with reservations it takes {reserved:.2f} times (at most 1.5)": reserved <= 1.5,
        f"the controller needs {usual:.0f} MB for 30,000 tasks (at most 60)": usual <= 60,
        f"the controller needs {most:.0f} MB for 300,000 tasks (at most 400)": most <= 400,
        f"five more relists raise its peak {creep:.2f} times (at most 1.05)": creep <= 1.05,
        f"plan needs {full.megabytes:.0f} MB (at most 150)": full.megabytes <= 150,
        f"ten times the size takes {growth:.1f} times as long (at most 12)": growth <= 12,
        f"plan --shrink takes {shrinking:.2f} times as long as plan (at most 3)": shrinking <= 3,
        f"a relist slows /healthz {busy / idle:.1f} times at p99 (at most 5)": busy <= 5 * idle,
    }
    for target, met in targets.items():
        print("met   " if met else "MISSED", target)
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
