"""What `swarmctl agent` costs beside 100 containers, and how near it is to `docker stats`.

Exits 1 if a target is missed.
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Controller, Lab, wait_for
from harness.agents import agent_command, holding
from harness.engine import Json
from harness.lab import Host
from harness.services import IMAGE
from process import cpu_seconds, megabytes

CONTAINERS = 100
WATCHED = 60


def start_containers(host: Host) -> list[str]:
    """They hold from 1 to 10 MiB, and the first is busy within a limit of half a CPU."""

    def start(number: int) -> str:
        work = "while :; do :; done" if number == 0 else "exec sleep inf"
        script = f"{holding(1 + number % 10)} {work}"
        return host.docker("run", "-d", "--cpus=0.5", "--network=none", IMAGE, "sh", "-c", script)

    with ThreadPoolExecutor(3) as pool:
        return [name.strip()[:12] for name in pool.map(start, range(CONTAINERS))]


def in_bytes(text: str) -> float:
    """As `docker stats` prints them."""
    return float(text[:-3]) * {"KiB": 2**10, "MiB": 2**20}[text[-3:]]


def docker_stats(host: Host, *names: str) -> dict[str, Json]:
    lines = host.docker("stats", "--no-stream", "--format={{json .}}", *names).splitlines()
    return {one["ID"][:12]: one for one in map(json.loads, lines)}


def main() -> int:
    with Lab(workers=1) as lab:
        host = lab["w1"]
        busy = start_containers(host)[0]
        Controller(lab["m1"]).await_leading()
        log = Path(lab.dir, "agent.log")
        agent = host.spawn(*agent_command(host), log=log)
        wait_for("the agent to report", lambda: '"reporting"' in log.read_text())
        before = cpu_seconds(agent.pid)
        time.sleep(WATCHED)
        percent = 100 * (cpu_seconds(agent.pid) - before) / WATCHED
        peak, own = megabytes(agent.pid, "VmHWM"), megabytes(agent.pid, "RssAnon")

        ours = json.loads(host.run(*agent_command(host, "--once", "--json")).stdout)["containers"]
        cpu = float(docker_stats(host, busy)[busy]["CPUPerc"].rstrip("%")) / 100
        theirs = {name: one["MemUsage"].split()[0] for name, one in docker_stats(host).items()}
    assert len(ours) == len(theirs) == CONTAINERS
    memory_off = max(abs(ours[name]["memory_bytes"] / in_bytes(theirs[name]) - 1) for name in ours)
    cpu_off = abs(ours[busy]["cpus"] / cpu - 1)
    targets = {
        f"it needs {peak:.1f} MB, {own:.1f} of them its own (under 15)": peak < 15,
        f"it needs {percent:.2f}% of a core (under 1)": percent < 1,
        f"its memory figures are within {memory_off:.2%} of docker stats (5%)": memory_off <= 0.05,
        f"its CPU figure is within {cpu_off:.2%} of docker stats (5%)": cpu_off <= 0.05,
    }
    for target, met in targets.items():
        print("met   " if met else "MISSED", target)
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
