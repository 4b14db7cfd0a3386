"""The manual's recipe for a move that a removed controller left open."""

import re

import pytest
from harness import ROOT, wait_for


@pytest.mark.full
def test_the_recipe_clears_a_marked_service(lab, control):
    manual = (ROOT / "docs/guides/remove.md").read_text()
    recipe = re.search(r"```sh\n(service=web\n.*?)```", manual, re.DOTALL)[1]
    with lab.only_on("w1"):
        lab.create("web", 2)
    written = lab.specs()
    controller = control()
    mark = controller.proxy.hold_step("mark")
    controller.begin_rebalance()
    mark.wait()
    controller.kill()

    manager = lab["m1"]
    assert "web" in manager.docker("service", "ls", "--filter", "label=swarmctl.move")
    manager.run("env", f"DOCKER_SOCKET={manager.socket}", "bash", "-c", recipe)
    assert lab.specs() == written
    wait_for("the service to settle", lambda: lab.settled("web"))
