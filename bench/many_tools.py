"""An MCP server with 500 tools, in pages of 100, that echoes each call. With `stateless` it refuses `initialize`."""

import json
import sys
from typing import Any

VERBS = "create delete list update archive export merge approve assign restore".split()
THINGS = [
    f"{owner}{thing}"
    for owner in "Customer Vendor Team Project Store".split()
    for thing in "Invoice Ticket Note Report Contract Payment Order Label Schedule Photo".split()
]
SCHEMA = {"type": "object", "properties": {"id": {"type": "integer"}}}
TOOLS = [
    {"name": verb + thing, "description": f"{verb.title()} one record of this kind.", "inputSchema": SCHEMA}
    for verb in VERBS
    for thing in THINGS
]


def answer(method: str, params: dict[str, Any], is_stateless: bool) -> dict[str, Any] | None:
    about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "many", "version": "1"}}
    if method == "initialize" and not is_stateless:
        return {"protocolVersion": "2024-11-05", **about}
    if is_stateless != ("io.modelcontextprotocol/protocolVersion" in params.get("_meta", {})):
        return None
    modern = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if is_stateless else {}
    if method == "server/discover" and is_stateless:
        return {"supportedVersions": ["2026-07-28"], **about, **modern}
    if method == "tools/list":
        start = int(params.get("cursor", 0))
        more = {"nextCursor": str(start + 100)} if start + 100 < len(TOOLS) else {}
        return {"tools": TOOLS[start : start + 100], **more, **modern}
    if method == "tools/call":
        return {"content": [{"type": "text", "text": json.dumps([params["name"], params["arguments"]])}], **modern}
    return None


if __name__ == "__main__":
    print("A banner, which is no JSON", flush=True)
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(request["method"], request.get("params", {}), "stateless" in sys.argv)
            outcome = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
