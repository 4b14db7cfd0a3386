"""Small web servers inside a lab, standing in for outside services."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from .engine import Json
from .lab import Host


@dataclass
class Get:
    peer: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]


def serve(host: Host, answer: Callable[[Get], tuple[int, Json]], port: int = 0) -> str:
    """Answers GETs until the lab goes down, and returns "IP:port". A body not text goes as JSON."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            get = Get(
                self.client_address[0], url.path, dict(parse_qsl(url.query)), dict(self.headers)
            )
            status, body = answer(get)
            with suppress(ConnectionError):  # The client has given up.
                self.send_response(status)
                self.end_headers()
                self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    with host.network():
        server = ThreadingHTTPServer((host.address, port), Handler)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    host.lab.cleanups.callback(server.server_close)
    host.lab.cleanups.callback(server.shutdown)
    return f"{host.address}:{server.server_port}"
