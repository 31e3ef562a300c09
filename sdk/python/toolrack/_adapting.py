"""What the adapters for frameworks share. Each works with a `Toolrack` or an `AsyncToolrack`."""

from dataclasses import dataclass

from ._async import AsyncToolrack, exchange
from ._client import Link, call_request
from ._sync import PendingCall, Toolrack
from ._types import Json, Result

Rack = Toolrack | AsyncToolrack


@dataclass(frozen=True)
class OfferedTool:
    link: Link
    name: str
    description: str
    schema: Json

    def _explaining(self, arguments: Json) -> Json:
        return {"type": "explain", "tool": self.name, "arguments": arguments}

    def reason_to_ask(self, arguments: Json) -> str | None:
        """Why the framework must have a person approve this call, if it must."""
        if not self.link.leaves_approvals_to_framework:
            return None
        return reason_in(PendingCall(self.link.connection, self._explaining(arguments))._wait())

    async def reason_to_ask_async(self, arguments: Json) -> str | None:
        if not self.link.leaves_approvals_to_framework:
            return None
        return reason_in(await exchange(self.link.connection, self._explaining(arguments)))

    def call(self, arguments: Json, approved: bool) -> Result:
        return PendingCall(self.link.connection, call_request(self.name, arguments, approved=approved)).result()

    async def call_async(self, arguments: Json, approved: bool) -> Result:
        return Result(await exchange(self.link.connection, call_request(self.name, arguments, approved=approved)))


def reason_in(envelope: Json) -> str | None:
    explanation = envelope["data"]
    return str(explanation["reason"]) if explanation["verdict"] == "ask" else None


def offered_tools(rack: Rack) -> list[OfferedTool]:
    request = {"type": "definitions", "format": "anthropic", "can_ask": True}
    listed = PendingCall(rack._link.connection, request)._wait()["data"]["tools"]
    return [OfferedTool(rack._link, one["name"], one["description"], one["input_schema"]) for one in listed]
