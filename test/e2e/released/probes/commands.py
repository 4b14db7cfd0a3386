"""Commands, their aliases and their flags, by --help."""

import re
from collections.abc import Iterator
from pathlib import Path

from harness import binary

from .programs import run


def _walk(*words: str) -> Iterator[str]:
    shown = run({}, binary(), *words, "--help")
    if shown.returncode != 0:
        return
    command = " ".join(["swarmctl", *words])
    yield command
    for flags, rest in re.findall(r"(?m)^  (-\S+)(.*)", shown.stdout):
        yield from (f"{command} {flag}" for flag in flags.split(","))
        for choices in re.findall(r"^ \w+:{(.*?)}", rest):
            yield from (f"{command} {flags}={choice}" for choice in choices.split(","))
    for names in re.findall(r"(?m)^  (\w[\w-]*(?:, [\w-]+)*)(?:  |$)", shown.stdout):
        for name in names.split(", "):
            yield from _walk(*words, name)


def probe(_: Path) -> Iterator[str]:
    return _walk()
