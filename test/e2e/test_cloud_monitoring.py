"""Cloud Monitoring as the memory source, against a local server. Nothing here reaches Google."""

import json
import threading
from datetime import datetime, timedelta, timezone

from harness import binary
from harness.web import serve

USED = {"w1": 80.5, "w2": 20}
NAME = "metadata.system_labels.name"


def failure(code, status):
    return code, {"error": {"code": code, "message": f"it is {status}", "status": status}}


class Google:
    """The metadata server, and projects.timeSeries.list as the v3 API reference describes it."""

    PAGE_POINTS = 3  # With view=FULL, a page is counted in points.

    def __init__(self, lab):
        self.faults = []  # Each replaces one answer of the API; None hangs.
        self.extra = {}  # Fields added to each page.
        self.used = dict(USED)
        self.token_life = 3599
        self.tokens = []
        self.requests = 0
        self._ended = threading.Event()
        self.env = {
            "REBALANCE_PHASE": "3",
            "REBALANCE_WORKER_MIG_NAME": "workers",
            "GCE_METADATA_HOST": serve(lab.hub, self._metadata),
            "REBALANCE_MONITORING_URL": "http://" + serve(lab.hub, self._list),
        }
        lab.cleanups.callback(self._ended.set)

    def _metadata(self, get):
        if get.headers.get("Metadata-Flavor") != "Google":
            return 403, "Missing Metadata-Flavor"
        if get.path == "/computeMetadata/v1/project/project-id":
            return 200, "shop"
        if get.path != "/computeMetadata/v1/instance/service-accounts/default/token":
            return 404, "Not Found"
        self.tokens.append(f"secret-token-{len(self.tokens)}")
        return 200, {"access_token": self.tokens[-1], "expires_in": self.token_life}

    def _list(self, get):
        self.requests += 1
        if self.faults:
            return self.faults.pop(0) or (self._ended.wait() and failure(504, "DEADLINE_EXCEEDED"))
        if get.headers.get("Authorization") not in [f"Bearer {token}" for token in self.tokens]:
            return failure(401, "UNAUTHENTICATED")
        if get.path != "/v3/projects/shop/timeSeries":
            return failure(404, "NOT_FOUND")
        query = dict(get.query)
        offset, _, first_query = query.pop("pageToken", "0+").partition("+")
        if not self._valid(query) or first_query not in ("", json.dumps(query)):
            return failure(400, "INVALID_ARGUMENT")

        # Newest first, and only the newest holds today's figure.
        end = datetime.fromisoformat(query["interval.endTime"])
        points = [
            (name, end - timedelta(minutes=age), used if age == 1 else 50)
            for name, used in self.used.items()
            for age in (1, 2)
        ]
        stop = int(offset) + self.PAGE_POINTS
        series = {}
        for name, time, used in points[int(offset) : stop]:
            stamp = time.astimezone(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            point = {"interval": {"endTime": stamp}, "value": {"doubleValue": used}}
            empty = {"metadata": {"systemLabels": {"name": name}}, "points": []}
            series.setdefault(name, empty)["points"].append(point)
        page = {"timeSeries": list(series.values())} if series else {}
        if stop < len(points):
            page["nextPageToken"] = f"{stop}+{json.dumps(query)}"
        return 200, page | self.extra

    @staticmethod
    def _valid(query):
        """A metadata label is returned only if a reduction names it, which needs an alignment."""
        terms = {
            'metric.type="agent.googleapis.com/memory/percent_used"',
            'metric.labels.state="used"',
            'metadata.system_labels.instance_group="workers"',
        }
        return (
            terms <= set(query["filter"].split(" AND "))
            and query["interval.startTime"] < query["interval.endTime"]
            and int(query["aggregation.alignmentPeriod"].removesuffix("s")) >= 60
            and query["aggregation.perSeriesAligner"].startswith("ALIGN_")
            and query["aggregation.crossSeriesReducer"].startswith("REDUCE_")
            and query["aggregation.groupByFields"] == NAME
        )


def check_every_kind_of_reply(lab, google):
    def plan(*faults):
        """The memory that the plan saw, all that it said, and how many requests it took."""
        google.faults, google.requests = list(faults), 0
        variables = [f"{name}={value}" for name, value in google.env.items()]
        result = lab["m1"].run("env", *variables, binary(), "plan", "--json")
        assert "secret-token" not in result.stdout + result.stderr
        report = json.loads(result.stdout)
        used = {n["hostname"]: n["memory_before"] for n in report["nodes"] if "memory_before" in n}
        return used, " ".join([*report["notes"], result.stderr]), google.requests

    def without_signal(*faults):
        used, said, requests = plan(*faults)
        assert (used, requests) == ({}, max(len(faults), 1))
        return said

    # Two pages, with w2's series split between them.
    assert plan()[::2] == (USED, 2)
    expired = failure(401, "UNAUTHENTICATED")
    for fault in expired, failure(429, "RESOURCE_EXHAUSTED"), failure(503, "UNAVAILABLE"), None:
        tokens = len(google.tokens)
        assert plan(fault)[::2] == (USED, 3), fault
        assert len(google.tokens) - tokens == (2 if fault == expired else 1)

    assert "401" in without_signal(expired, expired)
    assert "roles/monitoring.viewer" in without_signal(failure(403, "PERMISSION_DENIED"))
    assert "it is INTERNAL" in without_signal(*[failure(500, "INTERNAL")] * 3)
    assert "no list of time series" in without_signal((200, '{"timeSeries": ['))
    assert "signal" in without_signal((200, {}))

    google.extra = {"executionErrors": [{"code": 14, "message": "a zone did not answer"}]}
    google.used = USED | {"gone": 99}
    used, said, _ = plan()
    assert used == USED and "a zone did not answer" in said
    google.used = {}
    assert "a zone did not answer" in without_signal()


def check_token_expiry(control, google):
    google.token_life = 0
    controller = control(**google.env)
    controller.rebalance()
    assert len(google.tokens) >= 2, "each of the two pages needs a new token"

    google.token_life = 3599
    controller.rebalance()
    tokens, requests = len(google.tokens), google.requests
    controller.rebalance()
    assert len(google.tokens) == tokens and google.requests > requests
    assert "secret-token" not in controller.output()


def test_cloud_monitoring(lab, control):
    check_every_kind_of_reply(lab, Google(lab))
    check_token_expiry(control, Google(lab))
