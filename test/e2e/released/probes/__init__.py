"""Each probe uses the program, and gives one line for each thing that it found on offer.

The recorder keeps a release's lines, and the tests ask today's program for all of them again. So a
probe may give only lines that every run gives, and a line's wording never changes.
"""

from collections.abc import Callable, Iterable
from pathlib import Path

from harness import Lab

from . import commands, controller, deploy, hook, planning, stacks, variables

# Each takes an empty folder to work in.
WITHOUT_SWARM: dict[str, Callable[[Path], Iterable[str]]] = {
    "commands": commands.probe,
    "variables": variables.probe,
    "hook": hook.probe,
    "deploy": deploy.probe,
}
# These also take a new lab of one manager and two workers.
ON_A_LAB: dict[str, Callable[[Lab, Path], Iterable[str]]] = {
    "controller": controller.probe,
    "planning": planning.probe,
    "stacks": stacks.probe,
}
