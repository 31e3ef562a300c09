"""Answering toolrack's own requests: to run a function, to approve a call, or to ask a person."""

import asyncio
import concurrent.futures
import inspect
import logging
import threading
from collections.abc import Awaitable, Callable
from typing import Any

from ._connection import encoded
from ._options import Options
from ._types import Approval, Image, Json, Question, ToolError, record_of

log = logging.getLogger("toolrack")


class Requests:
    def __init__(self, options: Options):
        self.options = options
        self.functions = {own.description["name"]: own.run_with for own in options.get("tools", [])}
        self.loop: asyncio.AbstractEventLoop | None = None
        """Where async functions run. Without it, each gets a loop of its own."""
        self.awaited: dict[int, concurrent.futures.Future[Any]] = {}

    def take(self, message: Json, write: Callable[[bytes], None]) -> None:
        if message["type"] == "withdraw":
            if future := self.awaited.get(message["request"]):
                future.cancel()
            return
        # The function may take long, and may make calls itself.
        threading.Thread(target=lambda: write(self.answer(message)), daemon=True).start()

    def answer(self, message: Json) -> bytes:
        address = {"type": "answer", "request": message["request"]}
        try:
            value = self.start(message)
            if inspect.isawaitable(value):
                value = self.wait_for(value, message["request"])
            return encoded({**address, "value": as_result(value) if message["type"] == "run" else value})
        except ToolError as error:
            return encoded({**address, "error": error.message, "code": error.code})
        except concurrent.futures.CancelledError:
            return encoded({**address, "error": "it was cancelled", "code": "cancelled"})
        except BaseException as error:
            # The model is told of a tool's error, but nobody else would hear of an approver's.
            log.log(logging.DEBUG if message["type"] == "run" else logging.ERROR, "A callback failed", exc_info=True)
            return encoded({**address, "error": f"{type(error).__name__}: {error}".encode(errors="replace").decode()})

    def start(self, message: Json) -> Any:
        if message["type"] == "approve":
            return self.options["approver"](record_of(Approval, message["approval"]))
        if message["type"] == "ask":
            return self.options["asker"]([record_of(Question, fields) for fields in message["questions"]])
        return self.functions[message["tool"]](message["arguments"])

    def wait_for(self, work: Awaitable[Any], request: int) -> Any:
        async def awaited() -> Any:
            return await work

        if self.loop is None:
            return asyncio.run(awaited())
        self.awaited[request] = asyncio.run_coroutine_threadsafe(awaited(), self.loop)
        try:
            return self.awaited[request].result()
        finally:
            del self.awaited[request]


def as_result(returned: Any) -> Json:
    """A function returns a value, a picture, or a tuple of a value and pictures."""
    parts = returned if isinstance(returned, tuple) else (returned,)
    images = [part.base64 for part in parts if isinstance(part, Image)]
    value = next((part for part in parts if not isinstance(part, Image)), None) if images else returned
    return {"value": value, "images": images}
