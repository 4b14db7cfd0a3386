"""Finds what each release has left under test/released/."""

from harness import ROOT

RELEASES = sorted((ROOT / "test/released").glob("[0-9]*"))
assert RELEASES, "test/released/ holds no release"
