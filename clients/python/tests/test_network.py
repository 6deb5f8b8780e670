"""How the client connects."""

import os
import select
import socket
import socketserver
import unittest
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import Any
from unittest.mock import patch

from mock_server import Server
from stand_in import ALICE, SERVICE, payment

from sumac_client import Client, Unreachable, connection

BUFFER_BYTES = 1 << 16


def relay(near: socket.socket, port: int) -> None:
    with socket.create_connection(("127.0.0.1", port)) as far:
        while True:
            for source in select.select([near, far], [], [])[0]:
                if not (data := source.recv(BUFFER_BYTES)):
                    return
                (far if source is near else near).sendall(data)


class Network(unittest.TestCase):
    def setUp(self) -> None:
        self.server = Server()
        self.addCleanup(self.server.grpc.stop, None)

    def listen(self, serve: Callable[[socket.socket], None]) -> int:
        """The port of a listener on loopback, which closes each connection after `serve`."""

        class Handler(socketserver.BaseRequestHandler):
            def handle(self) -> None:
                with suppress(ConnectionError):
                    serve(self.request)

        listener = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
        listener.daemon_threads = True
        self.enterContext(listener)
        Thread(target=listener.serve_forever, args=[0.05], daemon=True).start()
        self.addCleanup(listener.shutdown)
        return listener.server_address[1]

    def pay(self, scheme: str, port: int, **settings: Any) -> int:
        with Client(f"{scheme}://127.0.0.1:{port}", service=SERVICE.hex(), **settings) as client:
            return client.call(ALICE, "transfer", payment()).seq

    def test_the_pause_between_connections_stops_growing(self) -> None:
        # If it grew as by default, these would take longer than the client's patience.
        drops = iter(range(14))

        def handle(near: socket.socket) -> None:
            if next(drops, None) is None:
                relay(near, self.server.port)

        with patch.object(connection, "MAX_RECONNECT_MILLIS", connection.FIRST_RECONNECT_MILLIS):
            self.assertEqual(self.pay("http", self.listen(handle)), 1)

    def test_only_tls_goes_through_the_https_proxy(self) -> None:
        seen: list[bytes] = []
        proxy = f"http://127.0.0.1:{self.listen(lambda it: seen.append(it.recv(BUFFER_BYTES)))}"
        with patch.dict(os.environ, {"https_proxy": proxy}, clear=True):
            self.assertEqual(self.pay("http", self.server.port, patience=0), 1)
            self.assertEqual(seen, [])
            self.assertRaises(Unreachable, self.pay, "https", self.server.port, patience=0)
        self.assertIn(f"CONNECT 127.0.0.1:{self.server.port} ".encode(), seen[0])

    def test_a_bad_token_is_refused_without_showing_it(self) -> None:
        with self.assertRaisesRegex(ValueError, "line break") as caught:
            self.pay("http", self.server.port, token="hush\n")
        self.assertNotIn("hush", str(caught.exception))
