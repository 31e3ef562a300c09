"""What the sync and the async client share."""

from typing import Any

from ._connection import Connection
from ._http import HttpConnection
from ._options import Options, checked
from ._process import ProcessConnection
from ._requests import Requests
from ._types import Json


class Link:
    """A connection, with what adapters need to know of it."""

    def __init__(self, options: Options):
        options = checked(options)
        self.requests = Requests(options)
        self.is_remote = "url" in options
        self.leaves_approvals_to_framework = not self.is_remote and options.get("approver") is None
        self.workspace = ""
        self.connection: Connection
        self.greeting: Json
        """The first request, whose result says that all is well."""
        if self.is_remote:
            self.connection = HttpConnection(options)
            self.greeting = {"type": "definitions", "format": "mcp"}
        else:
            process = ProcessConnection(options, self.requests)
            self.connection = process
            self.greeting = process.greeting()


def call_request(tool: str, arguments: Json, progress: bool = False, approved: bool = False) -> Json:
    return {"type": "call", "tool": tool, "arguments": arguments, "progress": progress, "approved": approved}


def given(arguments: dict[str, Any]) -> Json:
    return {name: value for name, value in arguments.items() if value is not None}
