"""Stands between denest and the tests' PostgreSQL server, on loopback, to count round trips and to hold or cut."""

import select
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

COMMIT = b"Q\0\0\0\x0bCOMMIT\0"
COPY = b"FROM STDIN"


class Proxy:
    """When the client first sends `sign`, `action` gets the server's socket and the bytes. False cuts the line."""

    def __init__(
        self, server_port: int, sign: bytes | None = None, action: Callable[[socket.socket, bytes], bool] | None = None
    ) -> None:
        self.server_port, self.sign, self.action = server_port, sign, action
        self.round_trips = 0
        self.takes_connections = True
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self) -> "Proxy":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def url_parts(self) -> dict[str, object]:
        """For `PostgresDestination.url`. The proxy must be able to read what passes."""
        return {"parameters": "sslmode=disable", "port": self.port}

    def accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self.relay, args=[self.listener.accept()[0]], daemon=True).start()

    def relay(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self.server_port)) as server:
            for end in [client, server]:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            awaits_answer = False
            while self.takes_connections:
                sender = select.select([client, server], [], [])[0][0]
                data = sender.recv(1 << 20)
                if not data:
                    return
                if sender is client and self.action and self.sign and self.sign in data:
                    self.sign = None
                    if not self.action(server, data):
                        return
                self.round_trips += awaits_answer and sender is server
                awaits_answer = sender is client
                (server if sender is client else client).sendall(data)
