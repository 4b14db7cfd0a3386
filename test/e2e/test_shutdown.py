"""A real shutdown of a worker that has systemd, and the hook as our .deb installs it.

$SWARMCTL_DEB names a package to test in place of one made from the build tree.
"""

import os
import subprocess
from pathlib import Path

import pytest
from harness import (
    DRAIN_TOKEN,
    ROOT,
    TREE,
    Guest,
    Observer,
    Traffic,
    await_clean,
    service_spec,
    stays,
    wait_for,
)
from harness.guest import SLOW

pytestmark = [pytest.mark.full, pytest.mark.lab(workers=1), pytest.mark.timeout(2400)]


@pytest.fixture
def guest(lab, tmp_path):
    """A worker set up as the guide says, but for its mode and the start of the unit."""
    if "SWARMCTL_DEB" in os.environ:
        deb = Path(os.environ["SWARMCTL_DEB"]).resolve()
    else:
        subprocess.run([ROOT / "hack/package", TREE, tmp_path], check=True)
        (deb,) = tmp_path.glob("swarmctl_*.deb")
    guest = Guest(lab, deb)
    guest.join()
    guest.shell(f"dpkg --install /root/{deb.name}")
    guest.shell(f"echo {DRAIN_TOKEN} | install -D -m 600 /dev/stdin /etc/swarmctl/drain_token")
    return guest


def deploy_on(guest, *specs):
    """No constraint keeps them there."""
    lab = guest.lab
    with lab.only_on(guest.name):
        lab.deploy(*specs)
    assert lab.placement().keys() == {guest.name}
    return lab.specs()


def await_down(guest):
    wait_for("Swarm to miss the worker", lambda: guest.name not in guest.lab.ready())


def test_a_poweroff_loses_no_replica(lab, control, guest):
    guest.shell("systemctl enable --now swarmctl-worker")
    written = deploy_on(
        guest,
        service_spec("web", 2, ready_after=5),
        service_spec("only", ready_after=5, start_first=True),
    )
    control()
    with Traffic(lab, "web", "only") as traffic, Observer(lab) as seen:
        guest.shut_down("poweroff")
        await_down(guest)
        await_clean(lab, written)
    assert (seen.restarts, seen.replica_seconds_missing) == (3, 0)
    assert lab.placement("web") + lab.placement("only") == {"w1": 3}
    traffic.await_listed()
    print(f"{traffic.failed.total()} of {traffic.sent.total()} requests failed")


def test_after_a_reboot_a_database_serves_the_data_that_it_had(lab, control, guest):
    guest.shell("echo SWARMCTL_HOOK_MODE=drain >>/etc/swarmctl/worker.env")
    guest.shell("systemctl enable --now swarmctl-worker")
    # Like a real one, it starts without complaint on an empty volume.
    database = service_spec("db", script="touch /data/index.html; exec httpd -f -h /data")
    volume = {"Type": "volume", "Source": "records", "Target": "/data"}
    database["TaskTemplate"]["ContainerSpec"]["Mounts"] = [volume]
    written = deploy_on(guest, database, service_spec("web", 2, ready_after=5))
    container = lab.tasks("db")[0]["Status"]["ContainerStatus"]["ContainerID"]
    guest.docker("exec", container, "sh", "-c", "echo order 1234 >/data/index.html")
    client = Traffic(lab)
    wait_for("the record", lambda: client.pages("db") == ["order 1234\n"])
    control()

    with Observer(lab) as seen:
        guest.shut_down("reboot")
        await_down(guest)
    assert seen.missing["web"] == 0
    stays("no database elsewhere", lambda: "db" not in lab["w1"].containers(), 10)

    guest.power_on()
    guest.await_boot()
    assert wait_for("the database", lambda: client.pages("db"), SLOW) == ["order 1234\n"]
    await_clean(lab, written)
    assert lab.placement("db") == {guest.name: 1}
    assert client.pages("db") == ["order 1234\n"]
    assert lab["w1"].docker("volume", "ls", "--quiet") == "", "it started on an empty volume"
