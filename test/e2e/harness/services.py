"""Specs for test services."""

from collections.abc import Mapping, Sequence

from .engine import Json

IMAGE = "lab.invalid/busybox:latest"
NETWORK = "lab"
SECOND = 10**9
NO_SOAK = {"swarmctl.soak": "0s"}  # `labels`, which spare a move 10 s if there is no health check.
HANGS_AWAY_FROM_W1 = '[ "$NODE" = w1 ] || exec sleep inf'  # A `script`.
# Each check costs Docker tens of milliseconds of CPU, and all nodes share one machine. This Docker
# has no start interval, so once a check has passed, each later one waits before it looks.
HEALTH_CHECK = "[ ! -e /tmp/up ] || sleep 30; wget -qO /dev/null http://127.0.0.1/ && : >/tmp/up"


def service_spec(
    name: str,
    replicas: int | None = 1,
    *,
    ready_after: int = 0,
    stop_after: int = 0,
    script: str = "",
    constraints: Sequence[str] = ("node.role==worker",),
    labels: Mapping[str, str] | None = None,
    memory: int = 0,
    start_first: bool = False,
) -> Json:
    """A web server on port 80 of the lab's overlay network; global if `replicas` is None.

    With `ready_after`, a task turns healthy that many seconds after it starts. With `stop_after`,
    it exits 0 that long after SIGTERM, within its grace period. `script` runs before the server,
    with the node's hostname in $NODE.
    """
    container: Json = {"Image": IMAGE, "Init": True, "Env": ["NODE={{.Node.Hostname}}"]}
    if ready_after:
        script += f"\nsleep {ready_after - 0.5}"
        container["Healthcheck"] = {
            "Test": ["CMD-SHELL", HEALTH_CHECK],
            "Timeout": 60 * SECOND,
            "Interval": ready_after * SECOND,
            "Retries": 30,
        }
    server = "exec httpd -f -h /www"
    if stop_after:
        server = f"trap 'sleep {stop_after}; exit 0' TERM; httpd -f -h /www & wait"
        container["StopGracePeriod"] = (stop_after + 4) * SECOND
    container["Command"] = ["sh", "-c", f"{script}\n{server}".strip()]
    spec: Json = {
        "Name": name,
        "Labels": dict(labels or {}),
        "Mode": {"Global": {}} if replicas is None else {"Replicated": {"Replicas": replicas}},
        "TaskTemplate": {
            "ContainerSpec": container,
            "Placement": {"Constraints": list(constraints)},
            "Networks": [{"Target": NETWORK}],
        },
    }
    if memory:
        spec["TaskTemplate"]["Resources"] = {"Reservations": {"MemoryBytes": memory}}
    if start_first:
        spec["UpdateConfig"] = {"Order": "start-first", "Parallelism": 1}
    return spec


# The page names the container that found the volume empty.
SERVES_ITS_DATA = "[ -e /data/index.html ] || hostname >/data/index.html; exec httpd -f -h /data"


def database(name: str = "db", replicas: int = 1, **options: Json) -> Json:
    spec = service_spec(name, replicas, script=SERVES_ITS_DATA, **options)
    mount = {"Type": "volume", "Source": f"{name}-data", "Target": "/data"}
    spec["TaskTemplate"]["ContainerSpec"]["Mounts"] = [mount]
    return spec
