"""Measures what a disturbance costs the services, from each node's own container events.

It asks no manager, so it sees through elections, and it does not sample, so it misses no gap.
"""

import json
import socket
import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple
from urllib.parse import urlencode

from .engine import Json, connect
from .lab import SERVICE_LABEL, Host, Lab


class Change(NamedTuple):
    time: float
    service: str
    delta: int


class Observer:
    """Watches the replicated services that exist on entry; the results are there on exit.

    A replica serves from when it starts, or passes its health check if it has one, until it is
    signalled to stop or dies, or its Engine does.
    """

    def __init__(self, lab: Lab) -> None:
        specs = {name: s for name, s in lab.specs().items() if "Replicated" in s["Mode"]}
        self.wanted = {name: s["Mode"]["Replicated"]["Replicas"] for name, s in specs.items()}
        self.started: Counter[str] = Counter()  # Containers, by service.
        self.missing: dict[str, float] = {}  # Replica-seconds below `wanted`, by service.
        self.fewest: dict[str, int] = {}  # The lowest number of serving replicas, by service.
        self.most: dict[str, int] = {}  # And the highest.
        self.signals: defaultdict[str, list[int]] = defaultdict(list)  # Sent, by service.
        self.exits: defaultdict[str, list[int]] = defaultdict(list)  # Exit codes, by service.
        self._checked = {
            n for n, s in specs.items() if "Healthcheck" in s["TaskTemplate"]["ContainerSpec"]
        }
        self._lab = lab
        self._changes: list[Change] = []
        self._streams: list[socket.socket] = []
        self._threads: list[threading.Thread] = []
        self._lock = threading.Lock()
        self._done = threading.Event()

    @property
    def restarts(self) -> int:
        return sum(self.started.values())

    @property
    def replica_seconds_missing(self) -> float:
        return sum(self.missing.values())

    def __enter__(self) -> "Observer":
        """Start a node that is to join later before this, with Lab.start()."""
        self._began = time.time()
        for host in self._lab.hosts.values():
            serving: dict[str, str] = {}
            with suppress(ConnectionError, FileNotFoundError):  # The node is dead just now.
                for container in host.engine.get("/containers/json"):
                    service = container["Labels"].get(SERVICE_LABEL)
                    self._lab.note(
                        f"{host.name}: {container['Names'][0][1:]} {container['Status']}"
                    )
                    if service not in self._checked or "(healthy)" in container["Status"]:
                        self._set(serving, container["Id"], service, True, self._began)
            self._threads.append(
                threading.Thread(target=self._watch, args=(host, serving), daemon=True)
            )
            self._threads[-1].start()
        return self

    def __exit__(self, *_: object) -> None:
        ended = time.time()
        time.sleep(0.2)  # For events on their way.
        with self._lock:
            self._done.set()
            for stream in self._streams:
                with suppress(OSError):
                    stream.shutdown(socket.SHUT_RDWR)
        for thread in self._threads:
            thread.join()
        for service, wanted in self.wanted.items():
            changes = sorted(c for c in self._changes if c.service == service and c.time < ended)
            count, since, missing, levels = 0, self._began, 0.0, []
            for change in [*changes, Change(ended, service, 0)]:
                if change.time > since:
                    missing += max(wanted - count, 0) * (change.time - since)
                    levels.append(count)
                    since = change.time
                count += change.delta
            self.missing[service] = missing
            self.fewest[service], self.most[service] = min(levels), max(levels)

    def _set(
        self, serving: dict[str, str], container: str, service: str, up: bool, at: float
    ) -> None:
        if up and container not in serving:
            serving[container] = service
            self._changes.append(Change(at, service, +1))
        elif not up and container in serving:
            self._changes.append(Change(at, serving.pop(container), -1))

    def _watch(self, host: Host, serving: dict[str, str]) -> None:
        since = self._began
        while not self._done.is_set():
            with suppress(OSError, HTTPException):
                self._follow(host, serving, since)
            since = time.time()
            for container, service in list(serving.items()):
                self._set(serving, container, service, False, since)
            self._done.wait(0.2)

    def _follow(self, host: Host, serving: dict[str, str], since: float) -> None:
        filters = {"type": ["container"], "event": ["start", "health_status", "kill", "die"]}
        query = urlencode({"since": f"{since:.9f}", "filters": json.dumps(filters)})
        connection = HTTPConnection("lab")
        with connect(host.socket, None) as connection.sock:
            with self._lock:
                if self._done.is_set():
                    return
                self._streams.append(connection.sock)
            connection.request("GET", f"/events?{query}")
            for line in connection.getresponse():
                self._apply(host, json.loads(line), serving)

    def _apply(self, host: Host, event: Json, serving: dict[str, str]) -> None:
        action, service = event["Action"], event["Actor"]["Attributes"].get(SERVICE_LABEL)
        if service not in self.wanted:
            return
        at = event["timeNano"] / 1e9
        self._lab.note(f"{host.name}: {event['Actor']['Attributes']['name']} {action}", at)
        with self._lock:
            if action == "start":
                self.started[service] += 1
            elif action == "kill":
                self.signals[service].append(int(event["Actor"]["Attributes"]["signal"]))
            elif action == "die":
                self.exits[service].append(int(event["Actor"]["Attributes"]["exitCode"]))
        up = action == ("health_status: healthy" if service in self._checked else "start")
        self._set(serving, event["Actor"]["ID"], service, up, at)
