"""Comparing this swarmctl with another, such as the released one."""

import argparse
import os
from pathlib import Path

from harness import binary


def _program(text: str) -> Path:
    path = Path(text).resolve()
    if not path.is_file() or not os.access(path, os.X_OK):
        raise argparse.ArgumentTypeError(f"{text} is not a program")
    return path


def add_against(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--against", type=_program, metavar="BINARY", help="another swarmctl, to run in turns"
    )


def programs(other: Path | None) -> dict[str, Path]:
    """By the name of their rows."""
    return {"ours": binary()} | ({"other": other} if other else {})


def in_turns(names: list[str], runs: int) -> list[str]:
    """Each name `runs` times. They take turns at going first, so that drift hits all alike."""
    return [name for run in range(runs) for name in (names[::-1] if run % 2 else names)]


def ratio(ours: float, other: float) -> str:
    """Counts of harm are often zero, and then have no ratio."""
    return f"{ours / other:.3f}" if other else f"{ours:g} against 0"
