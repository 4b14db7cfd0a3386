"""Choosing the lab's Docker, and a cluster whose Docker is upgraded under the controller."""

import os
import shutil
import subprocess

import pytest
from harness import ROOT, Controller, Lab, Observer, Unavailable, await_clean, release, wait_for
from harness.stub import stub_program


@pytest.fixture
def engine_script(tmp_path):
    """Runs a copy of hack/engine that has nothing cached, an empty mirror and Docker 99 installed."""
    (tmp_path / "hack").mkdir()
    for name in "engine", "common.sh":
        shutil.copy(ROOT / "hack" / name, tmp_path / "hack")
    stub_program(tmp_path / "bin", "dockerd", "echo 'Docker version 99.1.2, build x'")
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "MIRROR": f"file:{tmp_path}/mirror"}

    def run(*arguments):
        command = [tmp_path / "hack/engine", *arguments]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return run


def test_only_the_default_engine_falls_back_to_the_installed_one(engine_script, tmp_path):
    assert engine_script().stdout == f"installed 99.1.2 {tmp_path}/bin\n"
    for name in "20.10", "newest":
        result = engine_script(name)
        assert (result.returncode, result.stdout) == (1, "")
        assert f"cannot get the Engine '{name}'" in result.stderr
    assert list((tmp_path / "build/engines").iterdir()) == []


def test_a_number_is_refused_once_debian_has_another(engine_script, tmp_path):
    (tmp_path / "build/engines").mkdir(parents=True)
    stub_program(tmp_path / "build/engines/sid", "dockerd", "echo 'Docker version 29.0.1+dfsg1, x'")
    result = engine_script("28")
    assert result.returncode == 1 and "gave 29.0.1" in result.stderr
    assert engine_script("newest").stdout.startswith("newest 29.0.1 ")


def test_the_controller_works_on_through_an_upgrade_from_the_oldest_engine():
    try:
        old, new = release("20.10").version, release("newest").version
    except Unavailable as error:
        pytest.skip(str(error))
    with Lab(engine="20.10") as lab:
        controller = Controller(lab["m1"], REBALANCE_TRIGGERS="none").await_leading()
        members = {name: node["ID"] for name, node in lab.nodes().items()}

        def versions():
            return [host.version() for host in lab.hosts.values()]

        def upgraded():
            nodes = lab.nodes().values()
            reported = {node["Description"]["Engine"]["EngineVersion"] for node in nodes}
            return {v.split("+")[0] for v in reported} == {new} and len(lab.ready()) == 3

        assert versions() == [old] * 3
        lab.restart("m1", engine="newest")
        assert versions() == [new, old, old]
        lab.restart("w1", "w2", engine="newest")
        wait_for("every node to be ready on the new Engine", upgraded)
        assert {name: node["ID"] for name, node in lab.nodes().items()} == members

        # Any write restarts a service that an older Engine stored, so this one is new.
        with lab.only_on("w1"):
            lab.create("web", 2, ready_after=2)
        written = lab.specs()
        wait_for("the controller to lead", controller.leads)
        with Observer(lab) as seen:
            controller.rebalance()
            assert lab.placement() == {"w1": 1, "w2": 1}
            assert controller.drain(lab["w1"]).json["status"] == "drained"
        assert lab.placement() == {"w2": 2}
        assert (seen.restarts, seen.replica_seconds_missing) == (2, 0)
        await_clean(lab, written)
