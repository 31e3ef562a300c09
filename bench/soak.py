"""A long mixed run with cancellations and killed children, after which the server must hold no more than before."""

import contextlib
import json
import os
import random
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from loopback import Reply, Request, Site, page
from measure import Row, Setup, require
from stdio_client import StdioClient

MINUTES = float(os.environ.get("SOAK_MINUTES", 20))
AT_ONCE = 12
# Long enough for a cancelled call to end, and for idle threads to go.
REST_SECONDS = 12
SAMPLES = 10
KEPT_JOBS = 50

Call = tuple[str, dict[str, Any]]


def respond(request: Request) -> Reply:
    if "slow" in request.path or b"slow" in request.body[-4000:]:
        time.sleep(1)
    if request.path.endswith("/chat/completions"):
        chunk = {"choices": [{"delta": {"content": "pong"}, "finish_reason": "stop"}]}
        return 200, {"Content-Type": "text/event-stream"}, f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
    return page("<h1>Quay</h1><button>Moor</button>" + "<p>Some words about the harbour.</p>" * 200)


def quick_calls(number: int, url: str) -> list[Call]:
    name = f"src/d{number % 30}/f{number % 100}.py"
    return [
        ("read", {"path": name}),
        ("write", {"path": name, "content": f"f({number})\n" * 50}),
        ("grep", {"pattern": rf"f\({number}\)"}),
        ("glob", {"pattern": "f7*.py"}),
        ("atomic_ops", {"action": "search", "path": "src/d1", "pattern": "f($A)", "pattern_type": "ast"}),
        ("bash", {"command": "seq 20000"}),
        ("bash", {"command": "setsid sleep 0.2 & kill -9 $$"}),
        ("bash", {"command": "sleep 30", "timeout": 0.1}),
        ("bash", {"command": "echo a", "tty": True}),
        ("bash", {"command": f"echo 'g({number})' >> {name}"}),
        ("bash", {"command": f"curl -fsS --noproxy '' {url}"}),
        ("changes", {"limit": 5}),
        ("code", {"action": "hover", "path": "typed.py", "symbol": "moor"}),
        ("code", {"action": "diagnostics", "path": name}),
        ("execute", {"code": f"return (await callTool('read', {{path: '{name}'}})).sha256"}),
        ("web_fetch", {"url": url}),
        ("memory_save", {"key": f"k{number % 200}", "content": f"Berth {number} is free"}),
        ("memory_search", {"query": "free berth"}),
        ("todo_update", {"action": "list"}),
        ("spawn", {"prompt": "ping", "tools": []}),
        ("read", {"path": "a.pdf"}),
    ]


def slow_calls(url: str) -> list[Call]:
    return [
        ("bash", {"command": "setsid sleep 30 & sleep 30"}),
        ("execute", {"code": "for (;;) {}"}),
        ("web_fetch", {"url": f"{url}/slow"}),
        ("spawn", {"prompt": "slow", "tools": []}),
        ("grep", {"pattern": r"\w{30}", "no_ignore": True}),
    ]


def descendants(pid: int) -> list[int]:
    found = []
    with contextlib.suppress(OSError):
        for task in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(OSError):
                found += [int(child) for child in Path(f"/proc/{pid}/task/{task}/children").read_text().split()]
    return found + [below for child in found for below in descendants(child)]


def kill_those(server: StdioClient, word: bytes) -> int:
    """Ends processes below the server that have this argument, as the kernel does when memory runs out. Counts them."""
    killed = 0
    for pid in descendants(server.process.pid):
        with contextlib.suppress(OSError):
            if word in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
                os.kill(pid, signal.SIGKILL)
                killed += 1
    return killed


def burst(server: StdioClient, chance: random.Random, url: str) -> int:
    def send(call: Call) -> int:
        return server.send("tools/call", {"name": call[0], "arguments": call[1]})

    doomed = [send(call) for call in chance.sample(slow_calls(url), 2)]
    waiting = {send(chance.choice(quick_calls(chance.randrange(10**6), url))) for _ in range(AT_ONCE)}
    time.sleep(chance.random() / 20)
    if chance.random() < 0.2:
        kill_those(server, b"30")
    for number in doomed:
        server.write({"method": "notifications/cancelled", "params": {"requestId": number}})
    while waiting:
        answer = server.receive()
        require(answer["id"] in doomed or not answer["result"].get("isError"), str(answer))
        waiting.discard(answer["id"])
    return AT_ONCE + len(doomed)


def crash_helpers(server: StdioClient, url: str) -> None:
    """The browser, a bridged server and the language server are killed, and must come back."""
    calls: list[Call] = [("browser", {"action": "navigate", "url": url}), ("mcp_read_resource", {"uri": "many:"})]
    calls.append(("code", {"action": "hover", "path": "typed.py", "symbol": "moor"}))
    for is_killed in (True, False):
        for tool, arguments in calls:
            wanted = server.send("tools/call", {"name": tool, "arguments": arguments})
            while server.receive()["id"] != wanted:
                pass
        for word in (b"--remote-debugging-pipe", b"soaked", b"server") if is_killed else ():
            require(kill_those(server, word) > 0, f"no process with {word!r} to kill")
    server.call("browser", action="navigate", url=url)
    server.call("browser", action="stop")


def holdings(server: StdioClient) -> list[float]:
    # The last jobs are kept, each with the file of its output if that was long. These take their places.
    for _ in range(2 * KEPT_JOBS):
        server.call("bash", command="true", background=True)
    time.sleep(REST_SECONDS)
    pid = server.process.pid
    counts = [len(os.listdir(f"/proc/{pid}/{folder}")) for folder in ("fd", "task")]
    return [server.memory_mib("RssAnon"), *counts, len(descendants(pid))]


def mixed_run(setup: Setup) -> Iterator[Row]:
    for number in range(3000):
        (setup.scratch / f"src/d{number % 30}").mkdir(parents=True, exist_ok=True)
        (setup.scratch / f"src/d{number % 30}/f{number // 30}.py").write_text(f"f({number})\n" * 50)
    (setup.scratch / "typed.py").write_text("def moor(berth: int) -> int:\n    return berth\n")
    setup.env["PATH"] += f":{setup.peers}/serena/bin"
    chance, home, calls, samples = random.Random(1), Path(setup.env["TOOLRACK_HOME"]), 0, []
    flags = [f"--allow-{effect}" for effect in ("write", "process", "external", "mcp")]
    with Site(respond) as site:
        home.mkdir()
        bridged = json.dumps([str(Path(__file__).with_name("many_tools.py").resolve()), "1", "soaked"])
        (home / "config.toml").write_text(
            f"network.allow_private = ['{site.address}']\n"
            f"model = {{ provider = 'openai', base_url = '{site.url}/v1', name = 'm' }}\n"
            f"mcp.servers.many = {{ command = '{sys.executable}', args = {bridged} }}\n"
        )
        with setup.serve(setup.scratch, *flags) as server:
            server.call("pdf_generate", content="# Quay", output_path="a.pdf")
            for _ in range(SAMPLES):
                end = time.monotonic() + MINUTES * 60 / SAMPLES - REST_SECONDS
                crash_helpers(server, site.url)
                while time.monotonic() < end:
                    calls += burst(server, chance, site.url)
                samples.append(holdings(server))
                print(f"after {calls} calls: {samples[-1]}", file=sys.stderr)
    yield Row(f"Calls in {MINUTES:g} minutes, a seventh of them cancelled", calls, None, unit="")
    columns = zip(("Memory", "Descriptors", "Threads", "Processes"), zip(*samples, strict=True), strict=True)
    for what, values in columns:
        # A leak raises the floor.
        early, late, is_memory = min(values[1:5]), min(values[-4:]), what == "Memory"
        yield Row(f"{what} at rest, late", late, 1.25 if is_memory else 1, "early", early, "MiB" if is_memory else "")
