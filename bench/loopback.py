"""A web server on loopback, for the benchmark and the tests."""

import json
import ssl
import sys
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes


Body = str | bytes | dict[str, Any] | Iterable[bytes]
# None closes the connection with no answer.
Reply = tuple[int, dict[str, str], Body] | None


class Site(ThreadingHTTPServer):
    """Answers with `respond`. A dict is sent as JSON, and an iterator as it comes.

    It closes each connection after one answer, unless `keep_alive` is set.
    """

    daemon_threads = True

    def __init__(
        self, respond: Callable[[Request], Reply], tls: ssl.SSLContext | None = None, keep_alive: bool = False
    ):
        super().__init__(("127.0.0.1", 0), KeepAliveHandler if keep_alive else Handler)
        self.connections = 0
        self.respond, self.address = respond, f"127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.faults: list[AssertionError] = []
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
        if self.faults:
            raise self.faults[0]

    def process_request(self, request: Any, client_address: Any) -> None:
        self.connections += 1
        super().process_request(request, client_address)

    def handle_error(self, request: object, client_address: object) -> None:
        """A client that hangs up early is what many tests are about. Only a failed assertion is kept."""
        if isinstance(fault := sys.exception(), AssertionError):
            self.faults.append(fault)


class Handler(BaseHTTPRequestHandler):
    server: Site

    def answer(self) -> None:
        request = Request(
            self.command, self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0))
        )
        self.server.requests.append(request)
        if not (reply := self.server.respond(request)):
            return
        status, headers, body = reply
        if isinstance(body, dict):
            headers, body = {"Content-Type": "application/json", **headers}, json.dumps(body)
        body = body.encode() if isinstance(body, str) else body
        if isinstance(body, bytes):
            headers, body = {"Content-Length": str(len(body)), **headers}, [body]
        elif not self.close_connection:
            headers, body = {"Transfer-Encoding": "chunked", **headers}, chunked(body)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in body:
            self.wfile.write(chunk)

    do_CONNECT = do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, format: str, *args: object) -> None:
        """Quiet."""


class KeepAliveHandler(Handler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True


def chunked(parts: Iterable[bytes]) -> Iterable[bytes]:
    for part in parts:
        if part:
            yield b"%x\r\n%b\r\n" % (len(part), part)
    yield b"0\r\n\r\n"


def page(html: str | bytes, charset: str = "; charset=utf-8") -> Reply:
    return 200, {"Content-Type": "text/html" + charset}, html
