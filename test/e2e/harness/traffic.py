"""A client on the overlay network, which makes real requests to the services."""

import socket
import struct
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException

from .engine import Json
from .lab import Lab, in_network
from .services import NETWORK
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


def start_client(lab: Lab, host: str) -> Json:
    """Gives a node an idle container on the overlay network, and returns its inspection."""
    name = f"client-{host}"
    # Global, so that it neither moves nor counts as a task to balance.
    lab.create(name, None, constraints=[f"node.hostname=={host}"], script="exec sleep inf")
    return inspect_client(lab, host)


def inspect_client(lab: Lab, host: str) -> Json:
    container = lab.tasks(f"client-{host}")[0]["Status"]["ContainerStatus"]["ContainerID"]
    return lab[host].engine.get(f"/containers/{container}/json")


def client_network(lab: Lab, host: str) -> str:
    """Starts a client, and returns the path of its network namespace."""
    return network_of(lab, host, start_client(lab, host))


def network_of(lab: Lab, host: str, container: Json) -> str:
    key = container["NetworkSettings"]["SandboxKey"]
    holder = (lab.dir / host / "holder.pid").read_text().strip()
    return f"/proc/{holder}/root{key.removeprefix('/var')}"


class Traffic:
    """While entered, looks each service up as tasks.NAME and fetches a page, with no retry.

    It does not use the service's virtual IP, which needs IPVS in the kernel. The client is on the
    node `host`, which the test must leave running and connected.
    """

    def __init__(self, lab: Lab, *services: str, host: str = "m1") -> None:
        self.sent: Counter[str] = Counter()  # By service; there on exit.
        self.failed: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()  # By address and cause.
        self._lab = lab
        self._host = host
        self._services = services
        self._network = client_network(lab, host)
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def reattach(self) -> None:
        """Finds the client's new container, after its node has restarted."""
        wait_for("the client to run", lambda: self._lab.tasks(f"client-{self._host}"))
        self._network = network_of(self._lab, self._host, inspect_client(self._lab, self._host))

    def listed(self, service: str) -> set[str]:
        """The addresses that tasks.NAME gives now."""
        with in_network(self._network):
            return set(resolve(f"tasks.{service}"))

    def pages(self, service: str) -> list[str]:
        """What each of those addresses serves."""
        with in_network(self._network):
            return [self._page(address) for address in resolve(f"tasks.{service}")]

    def await_listed(self, timeout: float = 30) -> None:
        """Waits until tasks.NAME gives every replica of every service, and nothing else."""
        for service in self._services:
            replicas = {
                attachment["Addresses"][0].split("/")[0]
                for task in self._lab.tasks(service)
                for attachment in task["NetworksAttachments"]
                if attachment["Network"]["Spec"]["Name"] == NETWORK
            }
            what = f"tasks.{service} to list {sorted(replicas)}"
            try:
                wait_for(what, lambda: self.listed(service) == replicas, timeout)
            except AssertionError:
                raise AssertionError(f"expected {what}, not {self.listed(service)}") from None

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
    def _page(address: str) -> str:
        with closing(HTTPConnection(address, timeout=TIMEOUT)) as connection:
            connection.request("GET", "/")
            return connection.getresponse().read().decode()

    def _fetch(self, address: str) -> bool:
        return self._page(address) == "ok\n"

    def _request(self, service: str) -> str:
        """Says what went wrong, or is empty."""
        addresses = []
        try:
            addresses = resolve(f"tasks.{service}")
            if addresses and self._fetch(addresses[0]):
                return ""
            cause = "no page"
        except (OSError, HTTPException) as error:
            cause = str(error)
        return f"{service} at {addresses[0] if addresses else 'no address'}: {cause}"

    def _run(self) -> None:
        """A slow request delays no other, or an outage would hide most of its own failures."""
        requests = []
        # The pool's threads start in the network of this one.
        with in_network(self._network), ThreadPoolExecutor(max_workers=256) as pool:
            while not self._done.wait(PAUSE):
                requests += [(name, pool.submit(self._request, name)) for name in self._services]
        self.sent.update(name for name, _ in requests)
        self.failed.update(name for name, error in requests if error.result())
        self.errors.update(error.result() for _, error in requests if error.result())
