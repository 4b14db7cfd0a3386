"""Gives every task the same start-up time, however busy the machine is.

All nodes of a lab share its cores, so a fixed sleep in the container would come on top of Docker's
own start, which takes several times as long when tasks start together.
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from harness import Lab
from harness.engine import Json
from harness.services import HEALTH_CHECK, SECOND

START_UP = 3.0  # Seconds from when Swarm wants a task to run until its health check may pass.
POLL = 0.1
AWAIT_RELEASE = 'until [ -e "/released/$TASK" ]; do sleep 0.02; done'


def epoch(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


class Pacer:
    """While entered, watches the tasks, and releases each one's health check when it is due."""

    def __init__(self, lab: Lab) -> None:
        self.changed = 0.0  # When the set of running tasks last did, by time.time().
        self._lab = lab
        self._folder = lab.dir / "released"
        self._folder.mkdir()
        self._wanted_at: dict[str, float] = {}
        self._running: dict[str, str] = {}  # Since when, by Swarm's account.
        self._timers: list[threading.Timer] = []
        self._done = threading.Event()
        self._pool = ThreadPoolExecutor(1)

    def paced(self, spec: Json) -> Json:
        """Adds the health check to a service_spec(). A read-only mount ties it to no node."""
        container = spec["TaskTemplate"]["ContainerSpec"]
        container["Env"].append("TASK={{.Task.ID}}")
        container["Mounts"] = [
            {"Type": "bind", "Source": str(self._folder), "Target": "/released", "ReadOnly": True}
        ]
        container["Healthcheck"] = {
            "Test": ["CMD-SHELL", f"{AWAIT_RELEASE}; {HEALTH_CHECK}"],
            "Timeout": 60 * SECOND,
            "Interval": SECOND // 10,
            "Retries": 30,
        }
        return spec

    def start_ups(self, since: float) -> list[float]:
        """How long each task took that runs now, and was wanted after `since`."""
        return [
            epoch(healthy) - self._wanted_at[task]
            for task, healthy in self._running.items()
            if self._wanted_at[task] >= since
        ]

    def __enter__(self) -> "Pacer":
        self._watcher = self._pool.submit(self._watch)
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._pool.shutdown()
        for timer in self._timers:
            timer.cancel()
        self._watcher.result()

    def _watch(self) -> None:
        looked = time.time()
        while not self._done.wait(POLL):
            before, looked = looked, time.time()
            tasks = self._lab.api.get("/tasks", filters={"desired-state": ["running"]})
            for task in tasks:
                if task["ID"] not in self._wanted_at:
                    # A stop-first replacement is created long before it is wanted.
                    self._schedule(task["ID"], max(epoch(task["CreatedAt"]), before))
            running = {
                t["ID"]: t["Status"]["Timestamp"]
                for t in tasks
                if t["Status"]["State"] == "running"
            }
            if running.keys() != self._running.keys():
                self._running, self.changed = running, time.time()

    def _schedule(self, task: str, wanted_at: float) -> None:
        self._wanted_at[task] = wanted_at
        delay = wanted_at + START_UP - time.time()
        self._timers.append(threading.Timer(delay, (self._folder / task).touch))
        self._timers[-1].start()
