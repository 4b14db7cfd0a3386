"""The stub server that other tests stand on."""

import socket
from contextlib import closing

from harness.stub import StubServer


def test_it_can_take_the_address_of_one_that_has_just_answered():
    address = ("127.0.0.1", 0)
    for _ in range(2):
        with closing(StubServer(lambda call: (200, "ok"), address)) as server:
            address = ("127.0.0.1", server.port)
            # Reading to the end lets the server close first, which leaves its port in TIME_WAIT.
            with socket.create_connection(address) as client, client.makefile("rb") as reply:
                client.sendall(b"GET / HTTP/1.0\r\n\r\n")
                assert reply.read().endswith(b"ok")
