"""All that a release offered is still there. Additions pass."""

import pytest
from released import RELEASES
from released.probes import ON_A_LAB, WITHOUT_SWARM


def assert_kept(name, found):
    lists = [path for release in RELEASES for path in release.glob(f"offers/{name}.txt")]
    promised = {line for path in lists for line in path.read_text().splitlines()}
    assert promised, f"no release has a list for {name}"
    gone = sorted(promised - set(found))
    assert not gone, "\n".join(["Released, but no longer found:", *gone])


def test_every_list_has_its_probe():
    lists = {path.stem for release in RELEASES for path in release.glob("offers/*")}
    assert lists == {*WITHOUT_SWARM, *ON_A_LAB}


@pytest.mark.parametrize("name", WITHOUT_SWARM)
def test_without_a_swarm(name, tmp_path):
    assert_kept(name, WITHOUT_SWARM[name](tmp_path))


@pytest.mark.parametrize("name", ON_A_LAB)
def test_on_a_lab(name, lab, tmp_path):
    assert_kept(name, ON_A_LAB[name](lab, tmp_path))
