"""The Docker Engine API over a Unix socket."""

import base64
import json
import socket
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

Json = Any


class EngineError(OSError):
    def __init__(self, request: str, status: int, message: str) -> None:
        super().__init__(f"{request}: {status} {message}")
        self.status = status


def connect(path: Path, timeout: float | None) -> socket.socket:
    peer = socket.socket(socket.AF_UNIX)
    peer.settimeout(timeout)
    try:
        peer.connect(str(path))
    except OSError:
        peer.close()
        raise
    return peer


class Engine:
    def __init__(self, path: Path, timeout: float = 30, password: str = "") -> None:
        """With `password`, its requests carry a registry login."""
        self.path = path
        self.timeout = timeout
        self._headers = {"Content-Type": "application/json"}
        if password:
            login = json.dumps({"username": "lab", "password": password}).encode()
            self._headers["X-Registry-Auth"] = base64.urlsafe_b64encode(login).decode()

    def call(self, method: str, path: str, body: Json = None, **query: Json) -> Json:
        """A query value that is not a string is sent as JSON, as `filters` needs."""
        pairs = {k: v if isinstance(v, str) else json.dumps(v) for k, v in query.items()}
        with closing(HTTPConnection("lab")) as connection:
            connection.sock = connect(self.path, self.timeout)
            connection.request(
                method,
                f"{path}?{urlencode(pairs)}",
                None if body is None else json.dumps(body),
                self._headers,
            )
            reply = connection.getresponse()
            text = reply.read().decode()
        if reply.status >= 400:
            raise EngineError(f"{method} {path}", reply.status, text.strip())
        return json.loads(text) if text else None

    def get(self, path: str, **query: Json) -> Json:
        return self.call("GET", path, **query)

    def post(self, path: str, body: Json = None, **query: Json) -> Json:
        return self.call("POST", path, body, **query)

    def delete(self, path: str, **query: Json) -> Json:
        return self.call("DELETE", path, **query)

    def update(self, path: str, edit: Callable[[Json], object], **query: Json) -> None:
        """Lets `edit` change the spec of the node or service at `path`, retrying on a conflict."""
        while True:
            current = self.get(path)
            edit(current["Spec"])
            version = current["Version"]["Index"]
            try:
                self.post(f"{path}/update", current["Spec"], version=version, **query)
                return
            except EngineError as error:
                if "out of sequence" not in str(error):
                    raise
