"""A toolrack that serves HTTP."""

import contextlib
import http.client
import json
import os
import socket
import threading
from collections.abc import Callable
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from ._connection import Deliver, encoded
from ._options import Options
from ._types import Json, failure

CONNECTING_SECONDS = 30
MAX_REQUEST_BYTES = 32 << 20


class HttpConnection:
    def __init__(self, options: Options):
        self.url = urlsplit(options["url"])
        if self.url.scheme not in ("http", "https"):
            raise ValueError("url starts with http:// or https://")
        self.token = (options.get("token") or os.environ.get("TOOLRACK_TOKEN", "")).strip()
        # The error of a header that cannot be sent would show it.
        if not self.token.isascii() or not self.token.isprintable():
            raise ValueError("the token has a character that no token has")
        parameters = dict(parse_qsl(self.url.query))
        if "channel" in options and parameters.setdefault("channel", options["channel"]) != options["channel"]:
            raise ValueError("url and channel name different channels")
        self.query = f"?{urlencode(parameters, quote_via=quote)}" if parameters else ""
        self.running: set[Exchange] = set()

    def send(self, request: Json, deliver: Deliver) -> Callable[[], None]:
        if request["type"] == "definitions":
            route, body = f"definitions/{quote(request['format'], safe='')}", None
        else:
            action = "execute" if request["type"] == "call" else "explain"
            route, body = f"tools/{quote(request['tool'], safe='')}/{action}", encoded(request["arguments"])
        if body and len(body) > MAX_REQUEST_BYTES:
            # The server would hang up before it has all of it.
            deliver(failure("too_large", "the call is over 32 MiB; send less in one call"))
            return lambda: None
        path = f"{self.url.path.rstrip('/').removesuffix('/mcp')}/api/{route}{self.query}"
        kind = http.client.HTTPSConnection if self.url.scheme == "https" else http.client.HTTPConnection
        exchange = Exchange(kind(self.url.netloc, timeout=CONNECTING_SECONDS), deliver)

        def run() -> None:
            exchange.run(path, body, self.token)
            self.running.discard(exchange)

        self.running.add(exchange)
        threading.Thread(target=run, daemon=True).start()
        return exchange.cancel

    def close(self) -> None:
        for exchange in list(self.running):
            exchange.cancel()


class Exchange:
    """One request, on a connection of its own, since hanging up is what cancels a call."""

    def __init__(self, connection: http.client.HTTPConnection, deliver: Deliver):
        self.connection = connection
        self.deliver = deliver
        self.is_cancelled = False

    def cancel(self) -> None:
        self.is_cancelled = True
        with contextlib.suppress(OSError, AttributeError):
            self.connection.sock.shutdown(socket.SHUT_RDWR)

    def run(self, path: str, body: bytes | None, token: str) -> None:
        try:
            self.deliver({"type": "result", "result": self.envelope(path, body, token)})
        except (OSError, ValueError, http.client.HTTPException) as error:
            if self.is_cancelled:
                self.deliver(failure("cancelled", "the call was cancelled"))
            else:
                self.deliver(failure("unavailable", f"no answer from {self.connection.host}: {error}"))
        finally:
            self.connection.close()

    def envelope(self, path: str, body: bytes | None, token: str) -> Json:
        self.connection.connect()
        # A call has its own limit on the server, and may wait for a person.
        self.connection.sock.settimeout(None)
        if self.is_cancelled:
            raise ConnectionAbortedError
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/x-ndjson"}
        self.connection.request("GET" if body is None else "POST", path, body, headers)
        for line in self.connection.getresponse():
            answer: Json = json.loads(line)
            if "progress" not in answer:
                return answer if "ok" in answer else {"ok": True, "data": answer}
            self.deliver({"type": "progress", "message": answer["progress"]})
        raise ConnectionError("the connection has ended")
