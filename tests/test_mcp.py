"""The server, driven by the official Python client in both eras, and by raw lines where that client cannot be."""

import json
import subprocess

import anyio
import pytest
from conftest import BINARY, BUILD
from mcp import Client, MCPError, StdioServerParameters

pytestmark = pytest.mark.anyio
eras = pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])


def connect(rack, mode, *words, program=BINARY, **options):
    server = StdioServerParameters(command=str(program), args=list(words), env=rack.env, cwd=rack.work)
    return Client(server, mode=mode, read_timeout_seconds=30, **options)


@eras
async def test_search_read_and_change_a_tree(rack, mode, version):
    rack.put("src/app.py", "def total():\r\n    return 1\r\n")
    async with connect(rack, mode, "serve", "--allow-write") as client:
        assert client.protocol_version == version
        tools = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert tools["read"].read_only_hint and tools["edit"].destructive_hint and not tools["call_tool"].read_only_hint

        found = await client.call_tool("grep", {"pattern": "def total"})
        assert found.content[0].text == "src/app.py\n1:def total():" and found.structured_content is None
        await client.call_tool("edit", {"path": "src/app.py", "old_text": "return 1", "new_text": "return 2"})
        assert rack.get("src/app.py") == "def total():\r\n    return 2\r\n"
        await client.call_tool("call_tool", {"name": "undo"})
        assert "2\t    return 1" in (await client.call_tool("read", {"path": "src/app.py"})).content[0].text

        for tool, arguments in [("read", {"path": "absent"}), ("call_tool", {"name": "gerp"})]:
            assert (await client.call_tool(tool, arguments)).is_error
        with pytest.raises(MCPError, match="grep") as unknown:
            await client.call_tool("gerp", {})
        assert unknown.value.code == -32602


@eras
async def test_fifty_concurrent_edits_all_land(rack, mode, version):
    rack.put("f", "".join(f"<{number}>\n" for number in range(50)))
    async with connect(rack, mode, "serve", "--allow-write") as client, anyio.create_task_group() as group:
        for number in range(50):
            group.start_soon(client.call_tool, "edit", {"path": "f", "old_text": f"<{number}>", "new_text": "done"})
    assert rack.get("f") == "done\n" * 50


@eras
async def test_the_example_serves_custom_tools_with_progress(rack, mode, version):
    rack.put("f", "two words\n" * 3000)
    reports = []

    async def report(progress, total, message):
        reports.append(message)

    async with connect(rack, mode, program=BUILD / "examples/custom_tool") as client:
        assert {"read", "word_count", "sum"} <= {tool.name for tool in (await client.list_tools()).tools}
        counted = await client.call_tool("word_count", {"path": "f"}, progress_callback=report)
        assert counted.content[0].text == "6000 words" and reports[0] == "counting from line 1"
        assert (await client.call_tool("sum", {"numbers": "[1, 2]"})).content[0].text == '{"sum":3.0}'
        (rack.outside / "f").write_text("two words\n")
        refused = await client.call_tool("word_count", {"path": "../outside/f"})
        assert refused.is_error and refused.content[0].text.startswith("denied")


async def test_a_change_of_the_listing_is_announced_in_both_eras(rack):
    told = anyio.Event()

    async def hear(message):
        if getattr(message, "method", None) == "notifications/tools/list_changed":
            told.set()

    async with (
        connect(rack, "legacy", "serve", message_handler=hear) as old,
        connect(rack, "auto", "serve") as new,
        new.listen(tools_list_changed=True) as changes,
    ):
        await old.list_tools()
        await new.list_tools()
        rack.configure("[tools.grep]\nenabled = false")
        with anyio.fail_after(20):
            await told.wait()
            await anext(changes)


@pytest.mark.parametrize("version", ["2024-11-05", "2025-03-26", "2025-06-18"])
def test_older_revisions(rack, version):
    with rack.serve(handshake=False) as server:
        server.write({"id": 99, "result": {}})
        hello = {"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        assert server.request("initialize", hello)["result"]["protocolVersion"] == version
        assert not server.request("tools/call", {"name": "list_files", "arguments": None})["result"]["isError"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [('"' + "x" * (33 << 20) + '"', "32 MiB"), ("[" * 500 + "]" * 500, "128"), ('"\\ud800"', "not JSON")],
    ids=["large", "deep", "lone surrogate"],
)
def test_a_refused_request_is_answered_by_its_id(rack, arguments, said):
    with rack.serve() as server:
        params = '{"id": 1, "name": "write", "arguments": {"content": ' + arguments + "}}"
        server.write_line(f'{{"jsonrpc": "2.0", "method": "tools/call", "params": {params}, "id": "a,}}"}}'.encode())
        answer = server.receive()
        assert answer["id"] == "a,}" and said in answer["error"]["message"]
        assert server.data("write", path="f", content="x" * (20 << 20))["bytes"] == 20 << 20


def test_a_cancelled_or_late_change_never_lands(rack):
    rack.put("f", "a")
    rack.configure("[tools.write]\ntimeout_secs = 1")
    hold = ["flock", rack.work, "sh", "-c", "echo held; cat"]
    with rack.serve() as server:
        with subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            holder.stdout.readline()
            edit = {"name": "edit", "arguments": {"path": "f", "old_text": "a", "new_text": "b"}}
            server.write(
                {"method": "notifications/cancelled", "params": {"requestId": server.send("tools/call", edit)}}
            )
            with pytest.raises(RuntimeError, match="timeout"):
                server.call("write", path="f", content="c")
        server.call("write", path="g", content="")
    assert rack.get("f") == "a"
    assert [json.loads(line).get("error") for line in rack.cli("log", "--json").stdout.splitlines()][-2:] == [
        "timeout",
        None,
    ]
    rack.ok("edit", **edit["arguments"])
    assert rack.get("f") == "b", "left alone, the same edit lands"


def test_requests_may_come_from_a_file(rack):
    rack.put("a.txt", "the text")
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    requests = [("initialize", hello), ("tools/call", {"name": "read", "arguments": {"path": "a.txt"}})]
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}) for method, params in requests
    ]
    with rack.put("requests", "\n".join(lines)).open() as file:
        answers = subprocess.check_output([BINARY, "serve"], stdin=file, env=rack.env, cwd=rack.work, timeout=30)
    assert "the text" in json.loads(answers.splitlines()[1])["result"]["content"][0]["text"]
