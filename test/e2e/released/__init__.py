"""Finds what each release has left under test/released/."""

from pathlib import Path

from harness import ROOT

RELEASES = sorted((ROOT / "test/released").glob("[0-9]*"))
assert RELEASES, "test/released/ holds no release"


def recorded(name: str) -> list[Path]:
    """Each release's file of this name, but for one that a later release's has every line of."""

    def repeated(path: Path, later: Path) -> bool:
        lines = iter(later.read_text().splitlines())
        return all(line in lines for line in path.read_text().splitlines())

    paths = [release / name for release in RELEASES if (release / name).exists()]
    assert paths, f"no release has {name}"
    return [p for n, p in enumerate(paths) if not any(repeated(p, q) for q in paths[n + 1 :])]


def release_of(path: Path) -> str:
    """For a test's ID."""
    return path.parent.name
