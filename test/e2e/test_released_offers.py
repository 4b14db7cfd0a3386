"""All that a release offered is still there, unless it was withdrawn on purpose. Additions pass."""

import pytest
from harness import ROOT
from released import RELEASES
from released.probes import ON_A_LAB, WITHOUT_SWARM
from released.withdrawn import WITHDRAWN


def promised(name):
    """Every release's lines together, so that a probe runs only once."""
    lists = [path for release in RELEASES for path in release.glob(f"offers/{name}.txt")]
    assert lists, f"no release has a list for {name}"
    return {line for path in lists for line in path.read_text().splitlines()}


def assert_kept(name, lines):
    found = set(lines)
    withdrawn = {line for one in WITHDRAWN if one.probe == name for line in one.lines}
    gone = sorted(promised(name) - withdrawn - found)
    assert not gone, "\n".join(["Released, but no longer found:", *gone])
    back = sorted(withdrawn & found)
    assert not back, "\n".join(["Withdrawn, but still offered:", *back])


@pytest.mark.parametrize("withdrawal", WITHDRAWN, ids=lambda one: one.changelog)
def test_what_is_withdrawn_was_released_and_is_in_the_changelog(withdrawal):
    assert withdrawal.lines and set(withdrawal.lines) <= promised(withdrawal.probe)
    assert withdrawal.changelog in " ".join((ROOT / "CHANGELOG.md").read_text().split())


def test_every_list_has_its_probe():
    lists = {path.stem for release in RELEASES for path in release.glob("offers/*")}
    assert lists == {*WITHOUT_SWARM, *ON_A_LAB}


@pytest.mark.parametrize("name", WITHOUT_SWARM)
def test_without_a_swarm(name, tmp_path):
    assert_kept(name, WITHOUT_SWARM[name](tmp_path))


@pytest.mark.parametrize("name", ON_A_LAB)
def test_on_a_lab(name, lab, tmp_path):
    assert_kept(name, ON_A_LAB[name](lab, tmp_path))
