"""Fixtures for tests on a real Swarm. They need root, and the binary named by $SWARMCTL_BIN.

    @pytest.mark.lab(managers=1, workers=3)
    def test_something(lab):
        lab.create("web", 2)
        controller = Controller(lab["m1"], DRAIN_TIMEOUT="20s").await_leading()
"""

import pytest
from harness import Lab


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked full")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Shows what the controllers logged when a test fails, and retires that test's lab."""
    report = (yield).get_result()
    lab = getattr(item, "funcargs", {}).get("lab")
    if report.failed and report.when == "call" and lab:
        lab.disturbed = True
        for path in sorted(lab.dir.glob("controller-*/std*")):
            if text := path.read_text():
                report.sections.append((f"{path.parent.name} {path.name}", text[-20000:]))


@pytest.fixture(scope="session")
def spare_labs():
    """The lab that the last test left in good order, if any."""
    labs = []
    yield labs
    for lab in labs:
        lab.down()


@pytest.fixture
def lab(request, spare_labs):
    """An empty Swarm. Consecutive tests that ask for the same size share one."""
    marker = request.node.get_closest_marker("lab")
    size = {"managers": 1, "workers": 2} | (marker.kwargs if marker else {})
    if spare_labs and spare_labs[0].size != (size["managers"], size["workers"]):
        spare_labs.pop().down()
    lab = spare_labs.pop() if spare_labs else Lab(**size)
    yield lab
    try:
        if not lab.disturbed:
            lab.reset()
            spare_labs.append(lab)
    finally:
        if lab not in spare_labs:
            lab.down()
