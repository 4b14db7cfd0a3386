"""The released lines that no longer hold, on purpose: each was a default that could do harm.

A line may be listed only with the entry of CHANGELOG.md that tells users what to do about it. The
tests fail if a listed line is still offered, so nothing can be parked here.
"""

from typing import NamedTuple


class Withdrawal(NamedTuple):
    changelog: str  # Words of its entry.
    probe: str
    lines: list[str]


WITHDRAWN = [
    # A drain with no choice moved the data's service, which then started empty.
    Withdrawal(
        "`drain` does not part a service from its local data unasked",
        "planning",
        ["plan --drain moves data"],
    ),
    # Allowing two tasks at once says nothing about losing the data. `tied` has that label.
    Withdrawal(
        "`swarmctl.overlap=true` no longer means `move`",
        "planning",
        ["plan --drain moves tied", "plan --drain --local-data keep moves tied"],
    ),
    # The hook left the Swarm at every shutdown, so a service that waited for the node waited for
    # ever. Now the node may have stayed in any mode, so `start` always undrains it.
    Withdrawal(
        "The worker hook stays in the Swarm at a reboot",
        "hook",
        [
            "stop: POST /drain as Bearer from-file, leaves the Swarm, exits 0",
            "start: exits 0",
            "SWARMCTL_HOOK_MODE=leave start: exits 0",
        ],
    ),
]
