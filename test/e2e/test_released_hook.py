"""Workers are upgraded after the controller, so a released hook meets today's controller."""

import pytest
from harness import wait_for
from harness.postgres import Writer, postgres_spec
from released import recorded, release_of


@pytest.mark.full
@pytest.mark.parametrize("hook", recorded("swarmctl-worker-hook"), ids=release_of)
def test_it_leaves_under_a_database_and_the_way_out_is_named(lab, control, hook):
    with lab.only_on("w1"):
        lab.deploy(postgres_spec())
    controller, writer = control(), Writer(lab)
    writer.await_row()

    lab["w1"].run("env", f"SWARMCTL_DRAIN_TOKEN_FILE={controller.dir}/drain_token", hook, "leave")
    assert lab["w1"].engine.get("/info")["Swarm"]["LocalNodeState"] == "inactive"
    assert not lab.running("db")
    # The old entry stays, with the same hostname.
    lab.hack("join", "w1")

    way_out = "swarmctl data use db --node w1"
    wait_for("the warning", lambda: way_out in controller.cli("events").stdout)
    warnings = [
        line for line in controller.cli("events", "--json").stdout.splitlines() if way_out in line
    ]
    assert len(warnings) == 1 and '"severity":"warning"' in warnings[0]
    findings = controller.ask("doctor")["findings"]
    (gone,) = [finding for finding in findings if finding["reason"] == "data_node_gone"]
    assert gone["severity"] == "error" and way_out in str(gone)
    assert not lab.running("db")

    controller.cli(*way_out.split()[1:])
    assert writer.missing() == set()
    assert set(writer.acknowledged.values()) == {"w1"}
    assert "data_node_gone" not in str(controller.ask("doctor"))
