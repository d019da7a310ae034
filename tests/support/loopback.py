"""An HTTP client and a server that stay on 127.0.0.1, whatever proxy the environment names."""

import json
import socket
import ssl
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import urlsplit

from polling import DEADLINE_SECONDS

HOST = "127.0.0.1"
Json = dict[str, Any]


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    """The path and the query."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """A server gets the names in lower case."""
    body: bytes = b""


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)
    """A client gets the names in lower case."""

    @classmethod
    def of(cls, document: Json, status: int = 200) -> Self:
        return cls(status, json.dumps(document).encode())

    def json(self) -> Json:
        document: Json = json.loads(self.body)
        return document


def send(base_url: str, request: Request) -> Response:
    base = urlsplit(base_url)
    if base.hostname != HOST:
        raise ValueError(f"{base_url} is not on loopback")
    with closing(HTTPConnection(HOST, base.port, timeout=DEADLINE_SECONDS)) as connection:
        connection.request(request.method, base.path + request.target, request.body, dict(request.headers))
        answer = connection.getresponse()
        return Response(answer.status, answer.read(), {name.lower(): value for name, value in answer.getheaders()})


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # A sweep opens dozens of connections at once.

    def handle_error(self, request: Any, client_address: Any) -> None:  # noqa: ANN401 - as in the base class
        """Tests end their clients in mid-request, and have them refuse certificates."""
        if not isinstance(sys.exception(), ConnectionError | ssl.SSLError):
            super().handle_error(request, client_address)


@contextmanager
def serving(respond: Callable[[Request], Response], tls: ssl.SSLContext | None = None) -> Iterator[str]:
    """Serves `respond` on a free port, and yields the base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            headers = {name.lower(): value for name, value in self.headers.items()}
            body = self.rfile.read(int(headers.get("content-length", 0)))
            response = respond(Request(self.command, self.path, headers, body))
            self.send_response_only(response.status)
            for name, value in {"Content-Type": "application/json", "Connection": "close", **response.headers}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(response.body)))
            self.end_headers()
            self.wfile.write(response.body)

        do_GET = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_POST

    with _Server((HOST, 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://{HOST}:{server.server_port}"
        finally:
            server.shutdown()


def free_port() -> int:
    """For a program that cannot pick its own."""
    with socket.create_server((HOST, 0)) as holder:
        return int(holder.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
