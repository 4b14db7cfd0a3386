"""A client on the overlay network, which makes real requests to the services."""

import socket
import struct
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException

from .lab import Lab, in_network
from .wait import wait_for

PAUSE = 0.1  # Seconds between one service's requests.
TIMEOUT = 2
DOCKER_DNS = ("127.0.0.11", 53)


def resolve(name: str) -> list[str]:
    """Asks Docker's resolver, which the C library of this process knows nothing of."""
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    question = labels + b"\0" + struct.pack("!HH", 1, 1)
    with socket.socket(type=socket.SOCK_DGRAM) as dns:
        dns.settimeout(TIMEOUT)
        dns.sendto(struct.pack("!6H", 1, 0x100, 1, 0, 0, 0) + question, DOCKER_DNS)
        reply = dns.recv(4096)
    (count,) = struct.unpack_from("!H", reply, 6)
    answers = reply[12 + len(question) :]
    # The answers are address records for one name, so they have one size and end in the address.
    ends = [len(answers) * (n + 1) // count for n in range(count)]
    return [socket.inet_ntoa(answers[end - 4 : end]) for end in ends]


class Traffic:
    """While entered, looks each service up as tasks.NAME and fetches a page, with no retry.

    It does not use the service's virtual IP, which needs IPVS in the kernel.
    """

    def __init__(self, lab: Lab, *services: str) -> None:
        self.sent: Counter[str] = Counter()  # By service; there on exit.
        self.failed: Counter[str] = Counter()
        self._services = services
        # Global, so that it neither moves nor counts as a task to balance.
        lab.create("client", None, constraints=["node.hostname==m1"])
        container = lab.tasks("client")[0]["Status"]["ContainerStatus"]["ContainerID"]
        key = lab["m1"].engine.get(f"/containers/{container}/json")["NetworkSettings"]["SandboxKey"]
        holder = (lab.dir / "m1/holder.pid").read_text().strip()
        self._network = f"/proc/{holder}/root{key.removeprefix('/var')}"
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def _reaches_all(self) -> bool:
        """Overlay routes and names spread by gossip, so they lag behind the tasks."""
        with in_network(self._network):
            found = [resolve(f"tasks.{service}") for service in self._services]
            return all(addresses and all(map(self._fetch, addresses)) for addresses in found)

    def __enter__(self) -> "Traffic":
        wait_for("the client to reach every service", self._reaches_all)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    @staticmethod
    def _fetch(address: str) -> bool:
        with closing(HTTPConnection(address, timeout=TIMEOUT)) as connection:
            connection.request("GET", "/")
            return connection.getresponse().read() == b"ok\n"

    def _request(self, service: str) -> bool:
        try:
            addresses = resolve(f"tasks.{service}")
            return bool(addresses) and self._fetch(addresses[0])
        except (OSError, HTTPException):
            return False

    def _run(self) -> None:
        """A slow request delays no other, or an outage would hide most of its own failures."""
        requests = []
        # The pool's threads start in the network of this one.
        with in_network(self._network), ThreadPoolExecutor(max_workers=256) as pool:
            while not self._done.wait(PAUSE):
                requests += [(name, pool.submit(self._request, name)) for name in self._services]
        self.sent.update(name for name, _ in requests)
        self.failed.update(name for name, served in requests if not served.result())
