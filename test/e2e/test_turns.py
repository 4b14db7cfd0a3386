"""Unattended reboots: the real hook asks a real controller for its turn."""

import pytest
from harness import DRAIN_TOKEN, NO_SOAK, ROOT, Observer, await_clean, wait_for
from harness.deployer import container
from harness.installer import Installer
from harness.reboots import reboot


class Timer:
    """What swarmctl-reboot.timer runs on a node. The reboot command only leaves a file."""

    def __init__(self, host, folder, token=DRAIN_TOKEN):
        self.host = host
        self.needed, self.told = folder / f"{host.name}-needed", folder / f"{host.name}-told"
        (folder / "token").write_text(token)
        self.settings = [
            f"SWARMCTL_DRAIN_TOKEN_FILE={folder / 'token'}",
            f"SWARMCTL_REBOOT_FILE={self.needed}",
            f"SWARMCTL_REBOOT_COMMAND=mv {self.needed} {self.told}",
        ]

    def run(self, command="turn"):
        return self.host.run(
            "env", *self.settings, ROOT / "worker/swarmctl-worker-hook", command
        ).stderr


def test_workers_reboot_one_at_a_time_and_not_too_often(lab, control, tmp_path):
    lab.create("web", 2, labels=NO_SOAK)
    written, controller = lab.specs(), control()
    first, second = Timer(lab["w1"], tmp_path), Timer(lab["w2"], tmp_path)
    assert first.run() == ""
    first.needed.touch()
    second.needed.touch()
    with Observer(lab) as seen:
        first.run()
        assert first.told.exists() and not lab["w1"].containers()
        assert "it is the turn of" in second.run() and not second.told.exists()
        assert '"in_round":true' in first.run("drain")
        reboot(lab, "w1")
        controller.await_log("round ended")
    assert seen.replica_seconds_missing == 0
    assert lab.nodes()["w1"]["Spec"]["Availability"] == "active"
    first.needed.touch()
    assert "429" in first.run()
    lab.update_node("w2", Labels={"swarmctl.turns": "false"})
    assert "403" in second.run()
    await_clean(lab, written)


@pytest.mark.full
@pytest.mark.lab(managers=3, workers=1)
def test_the_leader_takes_a_turn_and_gets_a_controller_back(lab, tmp_path):
    installer = Installer(lab, tmp_path)
    installer.run("install", *installer.others, "--set=SWARMCTL_TURNS=all")
    lab.create("web", 4, labels=NO_SOAK, constraints=[])
    leader = lab[lab.leader()]
    timer = Timer(leader, tmp_path, installer.drain_token())
    timer.needed.touch()
    with Observer(lab) as seen:
        wait_for("its turn", lambda: timer.run() and timer.told.exists())
        assert "web" not in leader.containers()
        assert timer.run() == ""
        # As if it had rebooted, and had been elected again.
        leader.docker("kill", container(leader)["Id"])
        wait_for("the hook to activate it", lambda: "makes itself active" in timer.run())
        wait_for("its controller", lambda: "swarmctl_swarmctl" in leader.containers())
    assert seen.replica_seconds_missing == 0
