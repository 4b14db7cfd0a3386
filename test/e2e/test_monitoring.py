"""The snitch, and the files in monitoring/. test_memory.py runs the dashboard's queries."""

import json
import re
import subprocess

import pytest
from harness import ROOT, Controller, wait_for
from harness.web import serve


def test_the_alert_rules_pass_their_tests_and_are_documented():
    subprocess.run(["promtool", "test", "rules", ROOT / "monitoring/alerts_test.yml"], check=True)
    alerts = set(re.findall(r"alert: (\w+)", (ROOT / "monitoring/alerts.yml").read_text()))
    for path in "monitoring/alerts_test.yml", "docs/reference/monitoring.md":
        assert set(re.findall(r"Swarmctl[A-Z]\w+", (ROOT / path).read_text())) == alerts, path


@pytest.mark.full
@pytest.mark.lab(managers=2, workers=0)
def test_the_scrape_configuration_finds_the_task_on_each_manager(lab):
    lab.create("swarmctl_swarmctl", None, constraints=["node.role==manager"])
    wait_for("both tasks", lambda: len(lab.tasks()) == 2)
    addresses = [task["NetworksAttachments"][0]["Addresses"][0] for task in lab.tasks()]

    # Debian's promtool, with the network and the resolver of a container on the overlay.
    engine = lab["m1"].engine
    container = engine.get(f"/containers/{engine.get('/containers/json')[0]['Id']}/json")
    script = 'mount --bind "$0" /etc/resolv.conf && exec "$@"'
    command = lab.command(
        *("enter", "m1", "nsenter", f"--net={container['NetworkSettings']['SandboxKey']}"),
        *("unshare", "--mount", "sh", "-c", script, container["ResolvConfPath"]),
        *("promtool", "check", "service-discovery", "--timeout=2s"),
        *(ROOT / "monitoring/prometheus.yml", "swarmctl"),
    )

    def found():
        targets = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        return {target["labels"]["instance"] for target in targets or []}

    expected = {address.split("/")[0] + ":9876" for address in addresses}
    wait_for(f"the targets {expected}", lambda: found() == expected)


@pytest.mark.lab(managers=3, workers=0)
def test_only_the_leader_checks_in_before_and_after_a_failover(lab):
    names = {lab[name].address: name for name in lab.managers}
    heard, statuses = [], [500]

    def snitch(get):
        assert get.path == "/capability"
        heard.append(names[get.peer])
        return statuses.pop() if statuses else 202, "Got it"

    def listen():
        """Who makes the next five check-ins."""
        heard.clear()
        wait_for("five check-ins", lambda: len(heard) >= 5)
        return set(heard)

    url = f"http://{serve(lab.hub, snitch)}/capability"
    env = {"SWARMCTL_SNITCH_URL": url, "SWARMCTL_SNITCH_INTERVAL": "300ms"}
    controllers = {name: Controller(lab[name], **env) for name in lab.managers}
    first = lab.leader()
    old = controllers[first].await_leading()
    assert listen() == {first}
    assert old.metric("swarmctl_snitch_checkins_total", result="failure") == 1

    follower = next(c for name, c in controllers.items() if name != first)
    assert f"Leader  {first}" in follower.cli("status").stdout
    for command in ["rebalance"], ["rebalance", "--cancel"], ["drain", "m1"], ["undrain", "m1"]:
        refused = follower.cli(*command, check=False)
        assert refused.returncode == 1 and first in refused.stderr, refused

    # The old leader loses the other managers, but can still reach the snitch.
    for name in set(lab.managers) - {first}:
        lab[first].run("ip", "route", "add", "blackhole", lab[name].address)
    second = wait_for(
        "a new leader",
        lambda: next((n for n, c in controllers.items() if c != old and c.leads()), None),
    )
    wait_for("the old leader to step down", lambda: not old.leads())
    assert listen() == {second}
    assert not any("capability" in controller.output() for controller in controllers.values())
