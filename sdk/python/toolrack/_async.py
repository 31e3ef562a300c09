"""The client for asyncio."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any, Self, TypeVar, Unpack

from ._client import Link, call_request, given
from ._connection import Connection
from ._methods import AsyncMethods
from ._options import Options
from ._types import Explanation, Format, Json, Result, ToolError, checked, record_of

Kind = TypeVar("Kind", bound=Result)


async def exchange(connection: Connection, request: Json, on_progress: Callable[[str], object] | None = None) -> Json:
    """Sends a request, and gives its envelope. Cancelling the task cancels the request."""
    loop = asyncio.get_running_loop()
    messages: asyncio.Queue[Json] = asyncio.Queue()

    def deliver(message: Json) -> None:
        # The loop may have been closed since.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(messages.put_nowait, message)

    cancel = connection.send(request, deliver)
    try:
        while (message := await messages.get())["type"] != "result":
            if on_progress:
                on_progress(message["message"])
    except BaseException:
        cancel()
        raise
    return checked(message["result"])


class AsyncToolrack(AsyncMethods):
    """The tools, for one session. It starts in an `async with` block, or with `await rack.open()`."""

    def __init__(self, **options: Unpack[Options]):
        self._options = options
        self._opened: Link | None = None

    @property
    def _link(self) -> Link:
        if self._opened is None:
            raise ToolError("unavailable", "this AsyncToolrack has not started; use it in an async with block")
        return self._opened

    async def open(self) -> Self:
        link = self._opened = Link(self._options)
        link.requests.loop = asyncio.get_running_loop()
        try:
            link.workspace = (await exchange(link.connection, link.greeting))["data"].get("workspace", "")
        except BaseException:
            await self.close()
            raise
        return self

    async def call(self, tool: str, /, **arguments: Any) -> Result:
        """Calls any tool by its name. A failure raises `ToolError`. Cancelling the task cancels the call."""
        return Result(await exchange(self._link.connection, call_request(tool, arguments)))

    def start(
        self, tool: str, arguments: Json, *, on_progress: Callable[[str], object] | None = None
    ) -> asyncio.Task[Result]:
        """Starts a call as a task, and follows its progress."""
        request = call_request(tool, arguments, on_progress is not None)

        async def result() -> Result:
            return Result(await exchange(self._link.connection, request, on_progress))

        return asyncio.create_task(result())

    async def explain(self, tool: str, /, **arguments: Any) -> Explanation:
        """What the gate would say to a call. Nothing runs."""
        envelope = await exchange(self._link.connection, {"type": "explain", "tool": tool, "arguments": arguments})
        return record_of(Explanation, envelope["data"])

    async def definitions(self, format: Format = "mcp") -> list[Json]:
        """The tools to offer a model, as its provider takes them."""
        envelope = await exchange(self._link.connection, {"type": "definitions", "format": format})
        return list(envelope["data"]["tools"])

    async def close(self) -> None:
        """Ends the calls that run, and all that they have started."""
        await asyncio.to_thread(self._link.connection.close)

    async def __aenter__(self) -> Self:
        return await self.open()

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _call(self, kind: type[Kind], tool: str, arguments: Json) -> Kind:
        return kind(await exchange(self._link.connection, call_request(tool, given(arguments))))
