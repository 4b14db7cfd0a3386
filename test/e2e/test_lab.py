"""The lab and the instruments that the other tests trust."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, Engine, Observer, Proxy, wait_for


def traces(name):
    """Whatever a lab has put on the machine."""
    found = [*Path("/run/netns").glob(f"swarmctl-lab.{name}.*")]
    found += Path("/var/opt/swarmctl-lab").glob(name)
    for folder, children, _ in os.walk("/sys/fs/cgroup"):
        found += [f"{folder}/{child}" for child in children if child == f"swarmctl-lab.{name}"]
    processes = ["pgrep", "-af", f"swarmctl-lab/{name}/"]
    return found + subprocess.run(processes, capture_output=True).stdout.splitlines()


def test_ctrl_c_during_up_leaves_nothing():
    name = f"interrupted-{os.getpid()}"
    command = [ROOT / "hack/lab", "-n", name, "up", "--owner", str(os.getpid())]
    # A background job inherits an ignored SIGINT, which a terminal's foreground job does not.
    up = subprocess.Popen(["env", "--default-signal=INT", *command], start_new_session=True)
    wait_for("an Engine to start", Path(f"/var/opt/swarmctl-lab/{name}/m1/docker.sock").exists)
    assert traces(name)
    os.killpg(up.pid, signal.SIGINT)
    assert up.wait(120) != 0
    assert traces(name) == []


def test_a_lab_goes_down_with_its_owner():
    name = f"orphaned-{os.getpid()}"
    lab = [ROOT / "hack/lab", "-n", name]
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as owner:
        subprocess.run([*lab, "up", "-w", "0", "--owner", str(owner.pid)], check=True)
        subprocess.run([*lab, "docker", "m1", "run", "-d", "lab.invalid/busybox"], check=True)
        assert traces(name)
    wait_for("the lab to go", lambda: not traces(name))


@pytest.mark.full
def test_the_proxy_holds_a_write_before_or_after_it_lands(lab):
    proxy = Proxy(lab.dir / "proxy.sock", lab["m1"].socket)
    lab.cleanups.callback(proxy.close)
    for name, applied in ("early", False), ("late", True):
        proxy.hold(lambda request: request.is_write, applied).cut()
        with pytest.raises(ConnectionError):
            Engine(proxy.path).post("/configs/create", {"Name": name, "Data": "eA=="})
    assert [c["Spec"]["Name"] for c in Engine(proxy.path).get("/configs")] == ["late"]
    assert [write.json["Name"] for write in proxy.writes] == ["early", "late"]


def test_the_observer_sees_what_a_plain_drain_costs(lab):
    with lab.only_on("w1"):
        lab.create("moved", ready_after=2)
    with lab.only_on("w2"):
        lab.create("bystander")
    with Observer(lab) as seen:
        lab.update_node("w1", Availability="drain")
        wait_for("the replacement", lambda: lab.placement("moved") == {"w2": 1})
    assert seen.started == {"moved": 1}
    assert seen.fewest == {"moved": 0, "bystander": 1}
    assert seen.missing["moved"] > 1.5 and seen.missing["bystander"] == 0
