"""The released lines that no longer hold, on purpose: each was a default that could do harm.

A line may be listed only with the entry of CHANGELOG.md that tells users what to do about it. The
tests fail if a listed line is still offered, so nothing can be parked here.
"""

from typing import NamedTuple


class Withdrawal(NamedTuple):
    changelog: str  # Words of its entry.
    probe: str
    lines: list[str]


WITHDRAWN: list[Withdrawal] = []
