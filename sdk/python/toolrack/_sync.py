"""The client for code that blocks."""

import queue
from collections.abc import Callable
from typing import Any, Self, TypeVar, Unpack

from ._client import Link, call_request, given
from ._connection import Connection
from ._methods import Methods
from ._options import Options
from ._types import Explanation, Format, Json, Result, checked, record_of

Kind = TypeVar("Kind", bound=Result)


class PendingCall:
    """A call that has started."""

    def __init__(self, connection: Connection, request: Json, on_progress: Callable[[str], object] | None = None):
        self._messages: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self._on_progress = on_progress
        self._envelope: Json | None = None
        self._cancel = connection.send(request, self._messages.put)

    def cancel(self) -> None:
        """Ends the call and its commands. `result` then raises the error `cancelled`. Any thread may do this."""
        self._cancel()

    def result(self) -> Result:
        """Waits for the end. `on_progress` is called meanwhile, on this thread."""
        return Result(self._wait())

    def _wait(self) -> Json:
        try:
            while self._envelope is None:
                message = self._messages.get()
                if message["type"] == "result":
                    self._envelope = message["result"]
                elif self._on_progress:
                    self._on_progress(message["message"])
        except BaseException:
            self.cancel()
            raise
        return checked(self._envelope)


class Toolrack(Methods):
    """The tools, for one session. Any number of threads may use it. Close it, or use it in a `with` block."""

    def __init__(self, **options: Unpack[Options]):
        self._link = Link(options)
        try:
            self._link.workspace = self._request(self._link.greeting)["data"].get("workspace", "")
        except BaseException:
            self.close()
            raise

    def call(self, tool: str, /, **arguments: Any) -> Result:
        """Calls any tool by its name. A failure raises `ToolError`."""
        return self.start(tool, arguments).result()

    def start(self, tool: str, arguments: Json, *, on_progress: Callable[[str], object] | None = None) -> PendingCall:
        """Starts a call that can be cancelled, and whose progress can be followed."""
        return PendingCall(self._link.connection, call_request(tool, arguments, on_progress is not None), on_progress)

    def explain(self, tool: str, /, **arguments: Any) -> Explanation:
        """What the gate would say to a call. Nothing runs."""
        return record_of(Explanation, self._request({"type": "explain", "tool": tool, "arguments": arguments})["data"])

    def definitions(self, format: Format = "mcp") -> list[Json]:
        """The tools to offer a model, as its provider takes them."""
        return list(self._request({"type": "definitions", "format": format})["data"]["tools"])

    def close(self) -> None:
        """Ends the calls that run, and all that they have started."""
        self._link.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _request(self, request: Json) -> Json:
        return PendingCall(self._link.connection, request)._wait()

    def _call(self, kind: type[Kind], tool: str, arguments: Json) -> Kind:
        return kind(self._request(call_request(tool, given(arguments))))
