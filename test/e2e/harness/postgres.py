"""A real PostgreSQL as a Swarm service, and a client that keeps writing to it.

The lab can pull nothing, so the server runs in the busybox image, from this machine's /usr. Those
mounts are read-only, which makes them no local data.
"""

import subprocess
import threading
from pathlib import Path

from .engine import Json
from .lab import Host, Lab
from .services import IMAGE, SECOND
from .wait import wait_for

PORT = 5432
HOST_MOUNTS = {"/usr": "/usr", "/usr/lib": "/lib", "/usr/lib64": "/lib64"}
DATA = "/var/lib/postgresql/data"


def programs() -> Path:
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
    assert found, "PostgreSQL is missing: run hack/setup test"
    return found[-1].parent


def script(stop_after: int = 0) -> str:
    """As the official image does, it makes a new database in an empty volume.

    With `stop_after`, the server goes on for that many seconds after SIGTERM.
    """
    return f"""set -e
echo 'postgres:x:999:999::/tmp:/bin/sh' >>/etc/passwd
chown 999:999 {DATA} && chmod 700 {DATA}
if [ ! -e {DATA}/PG_VERSION ]; then
  su postgres -c '{programs()}/initdb -D {DATA} --no-sync --no-locale -A trust' >/dev/null
  echo 'host all all all trust' >>{DATA}/pg_hba.conf
fi
su postgres -c 'exec {programs()}/postgres -D {DATA} -h "*" -k "" -c shared_buffers=8MB' &
server=$!
trap 'sleep {stop_after}; kill -INT $server; wait $server; exit 0' TERM
wait $server
"""


def postgres_spec(name: str = "db", stop_after: int = 0, labels: Json = None) -> Json:
    """One replica with a named volume and no health check, free to run on any worker."""
    mounts = [
        {"Type": "bind", "Source": source, "Target": target, "ReadOnly": True}
        for source, target in HOST_MOUNTS.items()
    ]
    container: Json = {
        "Image": IMAGE,
        "Command": ["/bin/sh", "-c", script(stop_after)],
        "Env": ["PATH=/bin"],
        "Mounts": [*mounts, {"Type": "volume", "Source": f"{name}-data", "Target": DATA}],
    }
    if stop_after:
        container["StopGracePeriod"] = (stop_after + 30) * SECOND
    return {
        "Name": name,
        "Labels": labels or {},
        "Mode": {"Replicated": {"Replicas": 1}},
        "TaskTemplate": {
            "ContainerSpec": container,
            "Placement": {"Constraints": ["node.role==worker"]},
        },
    }


def postgres_service(stop_after: int = 0, **environment: str) -> Json:
    """The same as a service of a stack file, which must also declare the volume `data`."""
    service = {
        "image": IMAGE,
        "command": ["/bin/sh", "-c", script(stop_after).replace("$", "$$")],
        "environment": {"PATH": "/bin", **environment},
        "volumes": [f"{source}:{target}:ro" for source, target in HOST_MOUNTS.items()]
        + [f"data:{DATA}"],
        "deploy": {"placement": {"constraints": ["node.role==worker"]}},
    }
    return service | ({"stop_grace_period": f"{stop_after + 30}s"} if stop_after else {})


def query(host: Host, address: str, sql: str) -> str | None:
    """What psql prints when it is run in the host's network, or None if it fails."""
    psql = [programs() / "psql", "-XAtq", "-h", address, "-U", "postgres", "-c", sql]
    enter = ["nsenter", f"--net={host.namespace}", "env", "PGCONNECT_TIMEOUT=3"]
    try:
        done = subprocess.run([*enter, *map(str, psql)], capture_output=True, text=True, timeout=20)
    except subprocess.TimeoutExpired:
        return None
    return done.stdout if done.returncode == 0 else None


class Writer:
    """Adds numbered rows to every server that the service runs, until the lab ends or stop().

    Like a careless application, it makes its table in a database that has none.
    """

    def __init__(
        self, lab: Lab, service: str = "db", pause: float = 0.5, after: "Writer | None" = None
    ) -> None:
        self.lab = lab
        self.service = service
        # The node that took each row, an earlier writer's included.
        self.acknowledged: dict[int, str] = dict(after.acknowledged) if after else {}
        self.most_servers = 0  # That were seen running on one node at once.
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._write, args=(pause,), daemon=True)
        self._thread.start()
        lab.cleanups.callback(self.stop)

    def servers(self) -> list[tuple[Host, str]]:
        """By the nodes' own account, so it includes those that are stopping."""
        found = []
        filters = {"label": [f"com.docker.swarm.service.name={self.service}"]}
        for host in list(self.lab.hosts.values()):
            try:
                containers = host.engine.get("/containers/json", filters=filters)
            except Exception:  # The node is down.
                continue
            self.most_servers = max(self.most_servers, len(containers))
            for container in containers:
                bridge = container["NetworkSettings"]["Networks"].get("bridge", {})
                if address := bridge.get("IPAddress") or self._gateway_address(host, container):
                    found.append((host, address))
        return found

    @staticmethod
    def _gateway_address(host: Host, container: Json) -> str:
        """A node reaches a container on an overlay network through docker_gwbridge."""
        try:
            attached = host.engine.get("/networks/docker_gwbridge")["Containers"]
            return str(attached[container["Id"]]["IPv4Address"].split("/")[0])
        except Exception:  # It has just started or stopped.
            return ""

    def _write(self, pause: float) -> None:
        number = max(self.acknowledged, default=0)
        while not self._stopped.wait(pause):
            for host, address in self.servers():
                number += 1
                sql = f"create table if not exists t (n int); insert into t values ({number})"
                if query(host, address, sql) is not None:
                    self.acknowledged[number] = host.name

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def await_row(self, timeout: float = 120) -> None:
        known = len(self.acknowledged)
        wait_for("the database to take a row", lambda: len(self.acknowledged) > known, timeout)

    def missing(self) -> set[int]:
        """Waits for the database to serve, and gives the acknowledged rows that it lacks."""
        self.await_row()
        expected = set(self.acknowledged.copy())

        def read() -> list[str] | None:
            servers = self.servers()
            rows = query(*servers[0], "select n from t") if len(servers) == 1 else None
            return None if rows is None else [rows]

        return expected - set(map(int, wait_for("one server to answer", read)[0].split()))
