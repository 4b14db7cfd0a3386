"""Fixtures for tests on a real Swarm. They need root, and the binary named by $SWARMCTL_BIN.
$LAB_ENGINE chooses the Docker that they run on.

    @pytest.mark.lab(managers=1, workers=3)
    def test_something(lab):
        lab.create("web", 2)
        controller = Controller(lab["m1"], DRAIN_TIMEOUT="20s").await_leading()
"""

import itertools
from collections import Counter, defaultdict

import pytest
from harness import Controller, Lab, release
from stacks import Stack

stack_numbers = itertools.count()


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked full")


def pytest_report_header():
    return f"Docker {release().version}"


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    lab = getattr(item, "funcargs", {}).get("lab")
    if report.failed and report.when == "call" and lab:
        report.sections.append(("What happened in the lab", lab.story()[-60000:]))


def pytest_terminal_summary(terminalreporter):
    """Adds up the counts that tests gave to record_property()."""
    totals = defaultdict(Counter)
    for report in terminalreporter.stats.get("passed", []):
        for name, counts in report.user_properties:
            totals[name].update(counts)
    for name, counts in totals.items():
        terminalreporter.write_line(f"{name}: " + ", ".join(f"{n} {k}" for k, n in counts.items()))


@pytest.fixture
def lab(request):
    """A new Swarm, which takes less time than emptying a used one."""
    marker = request.node.get_closest_marker("lab")
    with Lab(**(marker.kwargs if marker else {})) as lab:
        yield lab


@pytest.fixture
def control(lab):
    """Starts the leader's controller, which makes only the passes that the test asks for."""

    def start(**env):
        return Controller(lab[lab.leader()], REBALANCE_TRIGGERS="none", **env).await_leading()

    return start


@pytest.fixture(scope="module")
def swarm():
    """One Swarm for a module's stacks, which keep out of each other's way."""
    with Lab(managers=1, workers=1) as lab:
        yield lab


@pytest.fixture
def stack(swarm, tmp_path):
    stack = Stack(swarm, f"s{next(stack_numbers)}", tmp_path)
    yield stack
    stack.proxy.close()
    for item in stack.objects("services"):
        swarm.api.delete(f"/services/{item['ID']}")
