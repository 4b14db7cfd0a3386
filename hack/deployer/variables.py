"""Decides the controller's variables, from an environment file and from what is exported."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import yaml

from .commands import ROOT
from .environment import Environment

# Exported, these describe the operator's machine. In the container, compose.yml provides them.
LOCAL = [
    "HEARTBEAT_PATH",
    "SWARMCTL_DRAIN_TOKEN_FILE",
    "SWARMCTL_DRAIN_TOKEN_PREVIOUS_FILE",
    "SWARMCTL_LISTEN",
    "SWARMCTL_REBALANCE_TOKEN_FILE",
]
# Google's tools export this for their own use, so it does not override a file.
AMBIENT = "GOOGLE_CLOUD_PROJECT"
OURS = re.compile(r"(DRAIN|REBALANCE|SWARMCTL)_\w+")
FOR_OUR_SCRIPTS = re.compile(r"SWARMCTL_(BIN|BUILD)|\w+_TOKEN_PATH")


@dataclass
class Variables:
    listed: dict[str, str]  # Each one that compose.yml passes on; empty if it is not set.
    further: dict[str, str]  # From the file, to be added to those.
    unknown: dict[str, str] = field(default_factory=dict)  # Exported, and perhaps mistyped.
    notes: list[str] = field(default_factory=list)  # No values: one may be the check-in URL.


def passed_on() -> list[str]:
    stack = yaml.safe_load((ROOT / "compose.yml").read_text())
    return list(stack["services"]["swarmctl"]["environment"])


def choose(environment: Environment, exported: Mapping[str, str], names: list[str]) -> Variables:
    """What is exported comes before the file, as in Compose. `names` are those of passed_on()."""
    further = environment.variables | environment.extra
    chosen = Variables({name: further.pop(name, "").strip() for name in names}, further)
    for name, value in sorted(exported.items()):
        value, in_file = value.strip(), chosen.listed.get(name)
        if not value or value == in_file or (name == AMBIENT and in_file):
            continue
        if name in names:
            chosen.listed[name] = value
            chosen.notes.append(
                f"{name} is exported, and " + ("overrides the file" if in_file else "is passed on")
            )
        elif name in LOCAL:
            chosen.notes.append(f"{name} is exported, but only the file's `environment` can set it")
        elif OURS.fullmatch(name) and not FOR_OUR_SCRIPTS.fullmatch(name):
            chosen.unknown[name] = value
    return chosen
