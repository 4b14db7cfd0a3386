"""A stand-in for `ssh NODE sudo reboot`, for `swarmctl roll --exec`."""

import shlex
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from .lab import Lab

# Seconds from the command's return until the Engine stops, and until it starts again.
SHUTDOWN, DOWNTIME = 2, 20


def reboot(lab: Lab, name: str, comes_back: bool = True) -> None:
    time.sleep(SHUTDOWN)
    lab.stop(name)
    if comes_back:
        time.sleep(DOWNTIME)
        lab.start(name)


class Reboots:
    """While entered, `command` makes its node reboot. Like the real one, it returns first."""

    def __init__(
        self, lab: Lab, folder: Path, before: Callable[[str], object] = lambda name: None
    ) -> None:
        self.asked: list[str] = []  # The nodes that the command was run for, in order.
        self.lost: set[str] = set()  # These do not come back.
        self._lab, self._before = lab, before
        self._folder = folder / "reboots"
        self._folder.mkdir()
        request = f'{shlex.quote(str(self._folder))}/"$NODE_HOSTNAME"'
        self.command = f": >{request}; while [ -e {request} ]; do /bin/sleep 0.1; done"
        self._done = threading.Event()
        self._pool = ThreadPoolExecutor(8)
        self._work: list[Future[None]] = []

    def __enter__(self) -> "Reboots":
        self._work.append(self._pool.submit(self._serve))
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        for work in self._work:
            work.result()
        self._pool.shutdown()

    def _serve(self) -> None:
        while not self._done.wait(0.1):
            for request in self._folder.iterdir():
                try:
                    self._before(request.name)
                    self.asked.append(request.name)
                finally:
                    request.unlink()
                comes_back = request.name not in self.lost
                self._work.append(self._pool.submit(reboot, self._lab, request.name, comes_back))
