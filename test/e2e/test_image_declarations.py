"""What an image declares, read from a real Engine."""

import json

from harness import IMAGE, binary, service_spec, wait_for
from harness.services import database

REDIS = "lab.invalid/redis:7"


def build(host):
    """Like Redis, it declares its volume. Like many others, it has a health check of its own."""
    source = host.docker("create", IMAGE, "true")
    changes = ["--change=VOLUME /data/", "--change=HEALTHCHECK --interval=1s CMD true"]
    host.docker("commit", *changes, source, REDIS)
    host.docker("rm", source)


def test_its_volume_is_local_data_wherever_the_image_can_be_seen(lab, control):
    manager = lab["m1"]
    specs = [service_spec("redis"), database(), service_spec("web", 2, start_first=True)]
    for spec in specs:
        spec["TaskTemplate"]["ContainerSpec"]["Image"] = REDIS
    scratch = {"Type": "tmpfs", "Target": "/data"}
    specs[2]["TaskTemplate"]["ContainerSpec"]["Mounts"] = [scratch]
    build(lab["w1"])
    with lab.only_on("w1"):
        lab.deploy(*specs)
    controller = control(REBALANCE_POLL_INTERVAL="1h")

    def plan():
        return json.loads(manager.run(binary(), "plan", "--drain=w1", "--json").stdout)

    def data():
        return {one["service"]: one["data"] for one in plan()["local_data"]}

    def inspections():
        return [r for r in controller.proxy.requests if r.path.startswith("/images/")]

    assert data() == {"db": 'local volume "db-data"'} and plan()["no_health_check"] == ["web"]
    assert len(inspections()) == 1

    build(manager)
    assert data() == {"db": 'local volume "db-data"', "redis": 'anonymous volume "/data"'}
    assert plan()["no_health_check"] == []
    wait_for("the leader to look again", lambda: len(inspections()) > 1, 10)
    assert {request.method for request in inspections()} == {"GET"}
