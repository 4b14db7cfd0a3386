"""Runs a program with a given environment and nothing of the caller's."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from harness.lab import Finished


def run(env: Mapping[str, str], *command: str | Path) -> Finished:
    return subprocess.run(
        command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60
    )
