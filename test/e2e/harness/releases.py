"""The releases of Docker that a lab can run; see hack/engine --help."""

import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


class Unavailable(Exception):
    pass


@dataclass(frozen=True)
class Release:
    name: str  # As hack/lab takes it.
    version: str


@cache
def release(name: str = "") -> Release:
    """Fetches it if need be. With no name, that of $LAB_ENGINE or the newest that can be had."""
    result = subprocess.run([ROOT / "hack/engine", name], capture_output=True, text=True)
    if result.returncode != 0:
        raise Unavailable(result.stderr.strip())
    return Release(*result.stdout.split()[:2])
