"""Phases 2 and 3, fed by a real Prometheus."""

import json
import re
from statistics import pvariance

import pytest
from harness import ROOT, Observer, await_clean, wait_for
from harness.memory import Prometheus, deploy_uneven, variance

THRESHOLD = 25


def assert_monitoring_files_fit(prometheus):
    """Every dashboard query gives data, and every metric that an alert reads exists."""
    dashboard = json.loads((ROOT / "monitoring/dashboard.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    selectors = re.findall(r"\w+\{job=.*?\}", (ROOT / "monitoring/alerts.yml").read_text())
    assert queries and selectors
    for query in queries + selectors:
        wait_for(query, lambda: prometheus.query(query.replace("$__rate_interval", "1m")), 30)


@pytest.mark.lab(workers=3)
@pytest.mark.parametrize("phase", [pytest.param("2", marks=pytest.mark.full), "3"])
def test_equal_task_counts_with_uneven_memory_are_evened_out(lab, control, phase):
    prometheus = Prometheus(lab)
    controller = control(
        REBALANCE_PHASE=phase, REBALANCE_MAX_HOT_NODES="1", REBALANCE_PROMETHEUS_URL=prometheus.url
    )
    deploy_uneven(lab)
    prometheus.await_truth()
    written, light = lab.specs(), lab.task_ids("light")
    assert variance(lab) > 10 * THRESHOLD

    plan = json.loads(controller.cli("plan", "--json").stdout)
    assert [move["from"] for move in plan["moves"]] == ["w1"] * 2
    workers = [node for node in plan["nodes"] if node["hostname"] in lab.workers]
    assert pvariance(node["memory_after"] for node in workers) < THRESHOLD

    with Observer(lab) as seen:
        controller.rebalance()
        # At once, while Prometheus may still show the memory where it was.
        controller.rebalance()
    await_clean(lab, written)
    prometheus.await_truth()
    assert variance(lab) < THRESHOLD
    assert (seen.restarts, seen.replica_seconds_missing) == (2, 0)
    assert lab.task_ids("light") == light
    assert bool(controller.logs("filterByHotNodes: filtered services")) == (phase == "3")
    assert "MEMORY" in controller.cli("status").stdout
    assert_monitoring_files_fit(prometheus)
