"""`swarmctl status` from a laptop, beside `docker node ls` plus `docker service ls`."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import Controller, Lab, binary, wait_for
from harness.laptop import Laptop

TARGET = 3


def seconds(laptop: Laptop, *commands: list[object]) -> float:
    """Runs them in the laptop's network, without the lab's own script in between."""
    with laptop.hub.network():
        began = time.perf_counter()
        for command in commands:
            words = [str(word) for word in laptop.command(*command)]
            subprocess.run(words, check=True, capture_output=True)
        return time.perf_counter() - began


def compare(laptop: Laptop, runs: int) -> float:
    wait_for("a status", lambda: laptop.run("status", check=False).returncode == 0)
    ours, dockers = [], []
    for _ in range(runs):
        ours.append(seconds(laptop, [binary(), "status"]))
        dockers.append(seconds(laptop, ["docker", "node", "ls"], ["docker", "service", "ls"]))
    mine, theirs = statistics.median(ours), statistics.median(dockers)
    way = laptop.url.split(":")[0]
    print(f"{way}: {mine * 1000:.0f} ms against {theirs * 1000:.0f} ms, {mine / theirs:.2f} times")
    return mine / theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15)
    runs = parser.parse_args().runs
    with Lab(managers=3, workers=3) as lab, tempfile.TemporaryDirectory() as folder:
        for number in range(6):
            lab.create(f"web{number}", 2)
        Controller(lab[lab.leader()]).await_leading()
        follower = next(lab[name] for name in lab.managers if name != lab.leader())
        ratios = [compare(Laptop(follower, Path(folder), ssh), runs) for ssh in (False, True)]
    if max(ratios) > TARGET:
        raise SystemExit(f"status took more than {TARGET} times as long")


if __name__ == "__main__":
    main()
