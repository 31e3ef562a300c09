"""Heavy work: many clients over HTTP, a read beside other calls, and very large patches."""

import asyncio
import json
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from http_server import HttpServer
from measure import Row, Setup, require
from stdio_client import Json, StdioClient

CLIENTS, CALLS = 200, 50_000
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def request(server: HttpServer, number: int) -> tuple[bytes, bytes]:
    """The bytes to send, and some that the answer must hold. Every other call goes over MCP."""
    mix: list[tuple[str, dict[str, str], str]] = [
        *(("read", {"path": f"src/f{(number + step) % 20}.txt"}, "needle") for step in range(5)),
        ("grep", {"pattern": "needle 7$", "path": "src"}, "f7.txt"),
        ("glob", {"pattern": "src/f1*"}, "f19.txt"),
        ("list_files", {"path": "src"}, "f3.txt"),
        ("memory_search", {"query": "kettle"}, "blue"),
        ("write", {"path": f"out/{number % CLIENTS}", "content": str(number)}, "out/"),
    ]
    tool, arguments, wanted = mix[number // 2 % len(mix)]
    path, headers, body = f"/api/tools/{tool}/execute", "", json.dumps(arguments)
    if number % 2:
        params = {"name": tool, "arguments": arguments, "_meta": META}
        path, body = "/mcp", json.dumps({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params})
        headers = f"MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: {tool}\r\n"
    headers += f"Host: {server.address}\r\nAuthorization: Bearer {server.token}\r\nContent-Length: {len(body)}\r\n"
    headers += "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
    return f"POST {path} HTTP/1.1\r\n{headers}\r\n{body}".encode(), wanted.encode()


async def client(server: HttpServer, numbers: Iterator[int], times: list[float]) -> None:
    """Makes calls on one connection, until `numbers` has no more."""
    reader, writer = await asyncio.open_connection(*server.address.split(":"))
    for number in numbers:
        (sent, wanted), started = request(server, number), time.perf_counter()
        writer.write(sent)
        head = await reader.readuntil(b"\r\n\r\n")
        length = head.partition(b"content-length: ")[2].partition(b"\r")[0]
        body = await (reader.readexactly(int(length)) if length else reader.readuntil(b"\r\n0\r\n\r\n"))
        times.append((time.perf_counter() - started) * 1000)
        is_fine = b" 200 " in head and wanted in body and b'"ok":false' not in body and b'"isError":true' not in body
        require(is_fine, f"{head!r} {body!r}")
    writer.close()


def prepare(server: HttpServer) -> None:
    """Gives the server what `request` asks about."""
    for number in range(20):
        server.call("write", path=f"src/f{number}.txt", content="some ordinary line\n" * 100 + f"needle {number}\n")
    server.call("memory_save", content="The kettle is blue")


def mixed_calls(setup: Setup) -> Iterator[Row]:
    times: list[float] = []

    async def crowd(numbers: Iterator[int]) -> float:
        await asyncio.gather(*(client(server, numbers, times) for _ in range(CLIENTS)))
        return int(Path(f"/proc/{server.process.pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024

    with HttpServer([setup.toolrack, "serve", "--allow-write"], setup.env, setup.scratch) as server:
        prepare(server)
        started = time.perf_counter()
        early, late = asyncio.run(crowd(iter(range(CALLS // 5)))), asyncio.run(crowd(iter(range(CALLS // 5, CALLS))))
        rate = CALLS / (time.perf_counter() - started)
    yield Row(
        f"{CALLS:,} mixed calls from {CLIENTS} HTTP clients, none failing", rate, None, unit="a second", at_least=4000
    )
    yield Row("Their 99th percentile", statistics.quantiles(times, n=100)[98], 100)
    yield Row("Memory after them", late, 1.25, f"after {CALLS // 5:,}", early, "MiB")


def slowest_read_beside(server: StdioClient, calls: list[Json]) -> float:
    """Reads again and again, from when the server has taken the calls in until it has answered them."""
    waiting = {server.send("tools/call", call) for call in calls}

    def round_trip(method: str, params: Json) -> float:
        started, own = time.perf_counter(), server.send(method, params)
        while (answer := server.receive())["id"] != own:
            require(not answer["result"].get("isError"), str(answer)[:200])
            waiting.remove(answer["id"])
        require(not answer["result"].get("isError"), "the read")
        return (time.perf_counter() - started) * 1000

    times = [round_trip("tools/call", {"name": "read", "arguments": {"path": "README"}})]
    while waiting:
        time.sleep(0.002)
        times.append(round_trip("tools/call", {"name": "read", "arguments": {"path": "README"}}))
    return max(times)


def read_beside_heavy_calls(setup: Setup) -> Iterator[Row]:
    grep = {"name": "grep", "arguments": {"pattern": r"^\s+[0-9]{25}$", "path": "kernel"}}
    write = {"name": "write", "arguments": {"path": str(setup.scratch / "large"), "content": "a line\n" * 4_000_000}}
    with setup.serve(setup.linux, "--allow-write", "--root", str(setup.scratch)) as server:
        for work, calls in (("40 greps", [grep] * 40), ("a 28 MB write", [write])):
            slowest = statistics.median(slowest_read_beside(server, calls) for _ in range(5))
            yield Row(f"The slowest read beside {work}", slowest, 20)


def large_patches(setup: Setup) -> Iterator[Row]:
    def milliseconds(count: int, section: str) -> float:
        sections = "".join(section.format(f"d{count}/s{number // 100}/f{number}.txt") for number in range(count))
        started = time.perf_counter()
        server.call("apply_patch", patch=f"*** Begin Patch\n{sections}*** End Patch\n")
        return (time.perf_counter() - started) * 1000

    kinds = {"adds": "Add File: {}\n+one", "edits": "Update File: {}\n-one\n+two", "deletes": "Delete File: {}"}
    with setup.serve(setup.scratch, "--allow-write") as server:
        for verb, section in kinds.items():
            small, large = (milliseconds(count, f"*** {section}\n") for count in (500, 5000))
            yield Row(f"A patch that {verb} 5,000 files", large, 3000)
            yield Row(f"A patch that {verb} 5,000 files", large, 12, "500 files", small)
