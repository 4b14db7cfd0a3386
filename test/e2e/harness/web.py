"""Small web servers inside a lab, standing in for outside services."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from .engine import Json
from .lab import Host
from .stub import Call, StubServer


@dataclass
class Get:
    peer: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]


def serve(host: Host, answer: Callable[[Get], tuple[int, Json]], port: int = 0) -> str:
    """Answers GETs until the lab goes down, and returns "IP:port"."""

    def answer_get(call: Call) -> tuple[int, Json]:
        if call.method != "GET":
            return 501, "Unsupported method"
        url = urlsplit(call.path)
        return answer(Get(call.peer, url.path, dict(parse_qsl(url.query)), dict(call.headers)))

    with host.network():
        server = StubServer(answer_get, (host.address, port))
    host.lab.cleanups.callback(server.close)
    return f"{host.address}:{server.port}"
