"""The ways by which a request can reach a service, all set up in one lab."""

import time
from dataclasses import dataclass

from harness import Guest, Lab, traefik, wait_for
from harness.services import NETWORK
from harness.traefik import POLL, Traefik
from harness.traffic import client_network, start_client
from traffic_clients import Client, keep_alive, new_connection, next_address
from traffic_services import PUBLISHED_PORT

PROXIES = 5  # That route to task addresses, each at another point of its poll.
DOOR = "192.0.2.2"  # On the lab's network, and no node's.
ENGINE_PORT = 2375


@dataclass(frozen=True)
class Path:
    name: str
    lossless: bool  # Whether it is a target that swarmctl fails no request.
    clients: tuple[Client, ...]  # One, or one for each of the proxies.


def open_door(guest: Guest) -> str:
    """Routes the hub's packets for the overlay through a container on the guest.

    They then meet the guest's IPVS as that container's own would, while the client's work is done
    outside the emulator. Returns a command prefix that enters the container's network.
    """
    lab = guest.lab
    pid = start_client(lab, guest.name)["State"]["Pid"]
    subnet = lab.api.get(f"/networks/{NETWORK}")["IPAM"]["Config"][0]["Subnet"]
    inside = f"nsenter --target {pid} --net"
    guest.shell(f"ip link add door link eth0 netns {pid} type macvlan")
    guest.shell(f"{inside} ip address add {DOOR}/24 dev door; {inside} ip link set door up")
    guest.shell(f"{inside} sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'")
    guest.shell(f"{inside} iptables -t nat -A POSTROUTING -d {subnet} -j MASQUERADE")
    lab.hub.run("ip", "route", "add", subnet, "via", DOOR)
    return inside


def start_guest_proxy(guest: Guest, inside: str) -> None:
    """With lbswarm Traefik sends to virtual IPs, so it has to run where there is IPVS."""
    lab = guest.lab
    relay = [f"TCP-LISTEN:{ENGINE_PORT},fork", f"UNIX:{lab['m1'].socket}"]
    lab.hub.spawn("socat", *relay, log=lab.dir / "relay.log")
    arguments = traefik.arguments(f"tcp://{lab.hub.address}:{ENGINE_PORT}", 80)
    guest.shell(f"systemd-run --unit traefik {inside} /root/traefik {' '.join(arguments)}")


def start_proxies(lab: Lab, network: str) -> list[Traefik]:
    """Their polls are evenly spread, so that one drain begins at a different point of each."""
    began = time.time()
    proxies = []
    for number in range(PROXIES):
        time.sleep(max(began + number * POLL / PROXIES - time.time(), 0))
        proxies.append(Traefik(lab, network, 8000 + number))
    wait_for("every proxy's first poll", lambda: all(proxy.polls() for proxy in proxies))
    return proxies


def virtual_ip(lab: Lab, service: str) -> str:
    network = lab.api.get(f"/networks/{NETWORK}")["Id"]
    addresses = lab.service(service)["Endpoint"]["VirtualIPs"]
    return next(str(a["Addr"]).split("/")[0] for a in addresses if a["NetworkID"] == network)


def set_up(lab: Lab, guest: Guest) -> tuple[list[Path], list[Traefik]]:
    """Call it while the guest boots, once the services run."""
    overlay = client_network(lab, "m1")
    proxies = start_proxies(lab, overlay)
    guest.join()
    start_guest_proxy(guest, open_door(guest))
    # It only routes. Tasks there would make its slowness part of the result.
    lab.update_node(guest.name, Availability="pause")

    hub = lab.hub.namespace
    web, slow, mesh = virtual_ip(lab, "web"), virtual_ip(lab, "slow"), guest.address

    def proxied(service: str) -> tuple[Client, ...]:
        return tuple(Client(overlay, new_connection("127.0.0.1", p.port, service)) for p in proxies)

    paths = [
        Path("Virtual IP", True, (Client(hub, new_connection(web)),)),
        Path("Ingress mesh", True, (Client(hub, new_connection(mesh, PUBLISHED_PORT)),)),
        Path("Traefik, `lbswarm`", True, (Client(hub, new_connection(DOOR, host="lbswarm")),)),
        Path("Traefik, retry as advised", True, proxied("retry")),
        Path("Traefik, retry alone", False, proxied("retry-alone")),
        Path("Traefik, no retry", False, proxied("plain")),
        Path("No health check: next address", True, (Client(overlay, next_address("slow")),)),
        Path("No health check: Traefik, retry as advised", True, proxied("slow-retry")),
        Path("No health check: virtual IP", False, (Client(hub, new_connection(slow)),)),
        Path("Keep-alive: virtual IP", False, (Client(hub, keep_alive(web)),)),
        Path("Keep-alive: ingress mesh", False, (Client(hub, keep_alive(mesh, PUBLISHED_PORT)),)),
    ]
    return paths, proxies
