"""Workers whose containers really hold memory, watched by a real Prometheus."""

import json
import os
import subprocess
from functools import partial
from pathlib import Path
from statistics import pvariance
from urllib.parse import urlencode

from .engine import Json
from .lab import Host, Lab
from .services import service_spec
from .wait import wait_for
from .web import Get, serve

MIB = 2**20
# The nodes share one machine, so each is deemed to have this much memory.
NODE_MEMORY = 256 * MIB


def bytes_held(host: Host) -> int:
    """By the kernel's account of the cgroup that holds the node's containers."""
    v1 = Path("/sys/fs/cgroup/memory")
    root, field = (v1, "total_rss") if v1.is_dir() else (v1.parent, "anon")
    for folder, _, _ in os.walk(root):
        if folder.endswith(f"/swarmctl-lab.{host.lab.name}/{host.name}"):
            lines = Path(folder, "memory.stat").read_text().splitlines()
            return int(dict(map(str.split, lines))[field])
    return 0  # No container has run there yet.


def percent_used(lab: Lab) -> dict[str, float]:
    return {name: 100 * bytes_held(lab[name]) / NODE_MEMORY for name in lab.workers}


def variance(lab: Lab) -> float:
    return pvariance(percent_used(lab).values())


def deploy_uneven(lab: Lab) -> None:
    """Three tasks on each of three workers. Those on w1 hold 48 MiB each, the rest next to none."""
    hold = "dd if=/dev/zero bs=48M count=1 | sleep inf &"  # dd blocks with its buffer full.
    with lab.only_on("w1"):
        lab.deploy(*(service_spec(f"heavy{n}", script=hold, start_first=True) for n in range(3)))
    with lab.only_on("w2", "w3"):
        lab.create("light", 6)
    assert lab.placement() == {"w1": 3, "w2": 3, "w3": 3}, lab.placement()
    wait_for("the memory to be taken", lambda: bytes_held(lab["w1"]) >= 3 * 47 * MIB)


def _export(host: Host, _: Get) -> tuple[int, str]:
    """The two series of node_exporter that the default query reads."""
    available = NODE_MEMORY - bytes_held(host)
    return 200, (
        f"node_memory_MemTotal_bytes {NODE_MEMORY}\nnode_memory_MemAvailable_bytes {available}\n"
    )


class Prometheus:
    """Runs on the hub, and scrapes each worker's memory and each manager's controller."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._address = f"{lab.hub.address}:9090"
        self.url = f"http://{self._address}"
        jobs = {
            "node": [serve(lab[name], partial(_export, lab[name]), 9100) for name in lab.workers],
            "swarmctl": [f"{lab[name].address}:9876" for name in lab.managers],
        }
        config = {
            "global": {"scrape_interval": "1s"},
            "scrape_configs": [
                {"job_name": job, "static_configs": [{"targets": targets}]}
                for job, targets in jobs.items()
            ],
        }
        (lab.dir / "prometheus.json").write_text(json.dumps(config))
        command = lab.hub.command(
            "prometheus",
            f"--config.file={lab.dir}/prometheus.json",
            f"--storage.tsdb.path={lab.dir}/prometheus",
            f"--web.listen-address={self._address}",
            "--log.level=error",
        )
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        lab.cleanups.callback(process.wait)
        lab.cleanups.callback(process.kill)

    def query(self, expression: str) -> list[Json]:
        path = "/api/v1/query?" + urlencode({"query": expression})
        reply = self._lab.hub.http("GET", self._address, path)
        if reply.status == 503:  # It is still starting.
            return []
        assert reply.status == 200, (expression, reply)
        return list(reply.json["data"]["result"])

    def await_truth(self) -> None:
        """Waits until every worker's latest sample is what its containers hold now."""

        def current() -> bool:
            samples = self.query("node_memory_MemTotal_bytes - node_memory_MemAvailable_bytes")
            seen = {s["metric"]["instance"]: float(s["value"][1]) for s in samples}
            hosts = [self._lab[name] for name in self._lab.workers]
            return all(
                abs(seen.get(f"{host.address}:9100", -MIB) - bytes_held(host)) < MIB
                for host in hosts
            )

        wait_for("Prometheus to catch up", current)
