"""Stand-ins for servers and programs that a test cannot have."""

import json
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer

from .engine import Json


@dataclass
class Call:
    peer: str
    method: str
    path: str
    headers: Message
    body: bytes


class StubServer:
    """Answers each request with the status and body from `answer`. A body not text goes as JSON."""

    def __init__(
        self,
        answer: Callable[[Call], tuple[int, Json]],
        address: tuple[str, int] = ("127.0.0.1", 0),
        tls: ssl.SSLContext | None = None,
    ) -> None:
        calls: list[Call] = []

        class Handler(BaseHTTPRequestHandler):
            def serve(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                call = Call(self.client_address[0], self.command, self.path, self.headers, body)
                calls.append(call)
                status, reply = answer(call)
                text = reply if isinstance(reply, str) else json.dumps(reply)
                with suppress(ConnectionError):  # The client has given up.
                    self.send_response(status)
                    self.end_headers()
                    self.wfile.write(text.encode())

            do_GET = do_HEAD = do_POST = do_PATCH = do_DELETE = serve

            def log_message(self, format: str, *args: object) -> None:
                pass

        self.calls = calls
        self._server = ThreadingHTTPServer(address, Handler, bind_and_activate=False)
        # HTTPServer's own bind looks its address up in DNS.
        TCPServer.server_bind(self._server)
        self._server.server_activate()
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port: int = self._server.socket.getsockname()[1]
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


def stub_program(folder: Path, name: str, script: str) -> None:
    """Writes a shell script, to be found through PATH before the real program."""
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/bash\n{script}\n")
    (folder / name).chmod(0o755)
