"""Waiting on conditions."""

import time
from collections.abc import Callable
from http.client import HTTPException
from typing import TypeVar

T = TypeVar("T")


def wait_for(what: str, condition: Callable[[], T | None], timeout: float = 90) -> T:
    """Returns the condition's first true value. A peer that does not answer means "not yet"."""
    deadline = time.monotonic() + timeout
    while True:
        last: object
        try:
            if value := condition():
                return value
            last = value
        except (OSError, HTTPException) as error:
            last = error
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what}; last saw {last!r}")
        time.sleep(0.1)


def stays(what: str, condition: Callable[[], object], seconds: float) -> None:
    """Shows that something does not happen: the condition must hold for the whole time."""
    deadline = time.monotonic() + seconds
    while condition():
        if time.monotonic() > deadline:
            return
        time.sleep(0.1)
    raise AssertionError(f"expected for {seconds:g} s: {what}")
