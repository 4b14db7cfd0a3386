"""Every command that reads or asks a cluster, on seeded clusters of several shapes and sizes.

Prints Markdown. Exits 1 if a command grows too fast with the cluster, or is worse than the other
program's.
"""

import argparse
import math
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from against import add_against, in_turns, programs
from harness.controller import binary
from served_swarm import Served, serve
from shapes import SHAPES
from timed_commands import COMMANDS, HANG, Command, Cost, prepare

# Ten times the size may cost 13 times the time, and twice the size 2.6 times.
GROWTH = 1.3
# Noise, as a ratio and an amount on top: of CPU seconds, wall seconds and peak megabytes.
NOISE = {"cpu": (1.1, 0.005), "wall": (1.2, 0.03), "megabytes": (1.05, 2)}
TIMES = ("cpu", "wall")
# More rounds for a command whose time seems to miss, in case the machine was busy.
RETRIES = 3


@dataclass
class Runs:
    """Of one command and program, on one cluster."""

    costs: list[Cost] = field(default_factory=list)
    timed_out: bool = False

    def least(self, figure: str) -> float:
        """Other work on the machine only ever adds to a run."""
        return min((float(getattr(cost, figure)) for cost in self.costs), default=math.inf)


class Timing:
    """One command on every size of one shape."""

    def __init__(
        self, command: Command, clusters: dict[int, Served], paths: dict[str, Path], limit: int
    ) -> None:
        self.command, self.clusters, self.limit = command, clusters, limit
        self.paths = {name: path for name, path in paths.items() if command.known_to(path)}
        self.runs = {name: {size: Runs() for size in clusters} for name in self.paths}
        self.rounds = 0

    def outclassed(self, name: str, size: int) -> bool:
        """No further run of the other program would change the verdict."""
        runs, ours = self.runs[name][size], self.runs["ours"][size]
        return bool(runs.costs) and runs.least("cpu") > max(1, 3 * ours.least("cpu"))

    def run_round(self) -> None:
        """The sizes take turns too, so that a change in the machine's speed hits all alike."""
        self.rounds += 1
        for name in in_turns(list(self.paths), self.rounds)[-len(self.paths) :]:
            too_slow = False
            limit = HANG if name == "ours" else self.limit
            for size, runs in self.runs[name].items():
                too_slow = runs.timed_out = too_slow or runs.timed_out
                if too_slow or self.outclassed(name, size):
                    continue
                if cost := self.command.run(self.paths[name], self.clusters[size], limit):
                    runs.costs.append(cost)
                too_slow = runs.timed_out = not runs.costs

    def growth(self) -> list[float]:
        ours = self.runs["ours"].values()
        return [large.least("cpu") / small.least("cpu") for small, large in pairwise(ours)]

    def misses(self, figures: Iterable[str]) -> Iterator[str]:
        for (small, large), growth in zip(pairwise(self.clusters), self.growth()):
            if growth > (most := GROWTH * large / small):
                yield f"{growth:.1f} times the CPU at {large:,} as at {small:,} (at most {most:g})"
        for size, ours in self.runs["ours"].items():
            if ours.timed_out:
                yield f"over {HANG} s at {size:,}"
            elif "other" in self.runs:
                for figure in figures:
                    ratio, more = NOISE[figure]
                    own, other = ours.least(figure), self.runs["other"][size].least(figure)
                    if own > other * ratio + more:
                        yield f"{figure} {own:.3f} against {other:.3f} at {size:,}"

    def cell(self, size: int, figure: str, unit: float) -> str:
        unknown = f"over {self.limit} s" if figure in TIMES else "unknown"
        own, *other = (
            unknown if runs.timed_out else f"{runs.least(figure) * unit:,.0f}"
            for runs in (by_size[size] for by_size in self.runs.values())
        )
        return own + "".join(f" ({text})" for text in other)

    def row(self) -> list[str]:
        largest = max(self.clusters)
        return [
            f"`{self.command.name}`",
            *(self.cell(size, "cpu", 1000) for size in self.clusters),
            ", ".join(f"{growth:.1f}" for growth in self.growth()),
            self.cell(largest, "wall", 1000),
            self.cell(largest, "megabytes", 1),
        ]


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_head(shape: str, clusters: dict[int, Served]) -> None:
    size, largest = max(clusters.items())
    print(
        f"\n`{shape}`, which at {size:,} workers has {largest.services:,} services and "
        f"{largest.tasks:,} tasks, in {largest.megabytes:.0f} MB of replies:\n"
    )
    cpu = [f"CPU ms, {each:,}" for each in clusters]
    cells = ["Command", *cpu, "Growth", f"Wall ms, {size:,}", f"Peak MB, {size:,}"]
    print_row(cells)
    print("|---" * len(cells) + "|")


def time_shape(shape: str, options: argparse.Namespace) -> Iterator[str]:
    """Prints its table, and yields what it misses."""
    with ExitStack() as stack:
        clusters = {}
        for size in sorted(options.workers):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            clusters[size] = stack.enter_context(serve(shape, size, folder))
            prepare(binary(), clusters[size])
        print_head(shape, clusters)
        for command in COMMANDS:
            if options.only and command.name not in options.only:
                continue
            timing = Timing(command, clusters, programs(options.against), options.timeout)
            try:
                while timing.rounds < options.runs + (RETRIES if any(timing.misses(TIMES)) else 0):
                    timing.run_round()
            except AssertionError as error:
                yield f"{command.name} on {shape} did not do its work: {error}"
                continue
            print_row(timing.row())
            yield from (f"{command.name} on {shape}: {miss}" for miss in timing.misses(NOISE))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only",
        action="append",
        choices=[command.name for command in COMMANDS],
        metavar="COMMAND",
        help="as the table names it, such as 'plan --shrink'; repeat it for more",
    )
    parser.add_argument("--shapes", nargs="+", choices=list(SHAPES), default=list(SHAPES))
    parser.add_argument("--workers", nargs="+", type=int, default=[100, 1000, 2000], metavar="N")
    parser.add_argument("--runs", type=int, default=2, help="of each command (default: 2)")
    parser.add_argument(
        "--timeout", type=int, default=5, help="seconds of CPU for the other program (default: 5)"
    )
    add_against(parser)
    options = parser.parse_args()
    if options.runs < 1 or not all(20 <= size <= 2000 for size in options.workers):
        parser.error("it takes one run at least, and 20 to 2,000 workers, as a round has no more")
    misses = [miss for shape in options.shapes for miss in time_shape(shape, options)]
    print()
    print("\n".join(f"MISSED {miss}" for miss in misses) or "Every target is met.")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
