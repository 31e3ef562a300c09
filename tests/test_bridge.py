"""The tools of other MCP servers."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PROJECT, Sleep
from local_services import eventually

FOREIGN = PROJECT / "tests/fixtures/foreign_server.py"
MANY = PROJECT / "bench/many_tools.py"


def python_server(name, *args):
    return f"[mcp.servers.{name}]\ncommand = '{sys.executable}'\nargs = {json.dumps(list(map(str, args)))}\n"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def bridge(rack):
    rack.flags = ["--allow-mcp"]
    rack.configure(python_server("f", FOREIGN))
    return rack


@pytest.fixture(params=["stdio", "http"])
def either(bridge, request):
    if request.param == "stdio":
        yield bridge
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([sys.executable, FOREIGN, str(port)], env=bridge.env, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: is_listening(port))
            bridge.configure(f"[mcp.servers.f]\nurl = 'http://127.0.0.1:{port}/mcp'")
            yield bridge
        finally:
            server.kill()


def test_names_and_schemas_become_portable(bridge):
    bridge.flags += ["--tools", "mcp__f"]
    tools = {tool["name"]: tool for tool in json.loads(bridge.cli("tools", "--format", "gemini", *bridge.flags).stdout)}
    assert all(re.fullmatch(r"mcp__f__[\w-]{1,56}", name) for name in tools)
    assert not re.search(r"\$ref|anyOf|additionalProperties|\"title\"", json.dumps(tools))
    assert "(default 2) (minimum 1)" in json.dumps(tools["mcp__f__trees_count"])
    with bridge.serve() as server:
        assert [server.text(name) for name in tools if "a_b" in name or "very" in name] == ["dotted", "plain", "long"]
        tree = {"label": "a", "children": [{"label": "b"}]}
        counted = server.data("mcp__f__trees_count", tree=tree, parent=None, extra='{"k": 1}', depth="3")
        assert counted == {"children": 1, "parent": None, "extra": {"k": 1}, "depth": 3}
        with pytest.raises(RuntimeError, match="Did you mean name"):
            server.call("mcp__f__variable", nane="x")


def test_pictures_progress_and_cancellation_pass_through(either):
    mark = either.outside / "mark"
    with either.serve() as server:
        text, image = server.call("mcp__f__media")["content"]
        assert (image["type"], image["mimeType"], image["data"]) == ("image", "image/png", "iVBORw0KGgo=")
        assert Path(re.search(r"saved as (.*\.wav)", text["text"])[1]).read_bytes() == b"RIFF"
        call = {"name": "mcp__f__slow", "arguments": {"mark": str(mark)}, "_meta": {"progressToken": 7}}
        sent = server.send("tools/call", call)
        assert json.loads(server.output.readline())["params"]["message"] == "half way"
        server.write({"method": "notifications/cancelled", "params": {"requestId": sent}})
        eventually(mark.exists)


def test_a_crash_is_told_and_not_repeated_and_the_server_comes_back(bridge):
    # In the sandbox, its process id would mean nothing here.
    bridge.configure(python_server("f", FOREIGN) + "sandbox = false")
    with bridge.serve() as server:
        first = server.text("mcp__f__pid")
        with pytest.raises(RuntimeError, match="exited with 3.*last words"):
            server.call("mcp__f__crash", mark=str(bridge.outside / "mark"))
        second = server.text("mcp__f__pid")
        assert second != first and (bridge.outside / "mark").read_text() == "x"
        assert Path(f"/proc/{int(second)}").exists()
        os.kill(server.process.pid, signal.SIGKILL)
        eventually(lambda: not Path(f"/proc/{second}").exists())


def test_no_server_starts_unless_the_gate_allows_it(bridge):
    mark = bridge.outside / "started"
    server = f"[mcp.servers.s]\ncommand = 'touch'\nargs = ['{mark}']\n"
    for flags, settings in [
        (["--allow-external", "--allow-process"], ""),
        (["--allow-mcp", "--read-only"], ""),
        (["--allow-mcp"], "[security]\ndeny = ['mcp__s__*']"),
        (["--allow-mcp"], "tier = 'T3'\n[security]\ndeny_above = 'T2'"),
    ]:
        bridge.flags = flags
        bridge.configure(server + settings)
        bridge.fails("denied", "mcp__s__any")
        bridge.fails("denied", "mcp_read_resource", uri="s:file:///a")
        bridge.call("list_tools"), bridge.cli("tools", *flags)
    bridge.configure(server + "[channels.c]\ndisabled_tools = ['group:mcp']")
    bridge.flags = ["--allow-mcp", "--channel", "c"]
    bridge.fails("denied", "mcp__s__any")
    bridge.flags = ["--allow-mcp"]
    bridge.listed(), bridge.explain("mcp__s__any")
    assert not mark.exists()
    assert "exited with 0" in bridge.fails("unavailable", "mcp__s__any") and mark.exists()


def test_a_rule_opens_one_tool_and_only_named_variables_pass(bridge):
    bridge.flags, bridge.env["MY_TOKEN"], bridge.env["OTHER"] = [], "sk-0123456789", "x"
    rule = "env = { KEY = '${MY_TOKEN}' }\n[security]\nallow = ['mcp__f__variable']"
    bridge.configure(python_server("f", FOREIGN) + rule)
    with bridge.serve() as server:
        assert [row["name"] for row in server.data("list_tools", category="f")["tools"]] == ["mcp__f__variable"]
        assert server.text("mcp__f__variable", name="KEY") == "[redacted:MY_TOKEN]"
        assert server.text("mcp__f__variable", name="OTHER") == "unset"
    del bridge.env["MY_TOKEN"]
    assert "MY_TOKEN, which is not set" in bridge.fails("unavailable", "mcp__f__variable", name="KEY")


@pytest.mark.parametrize("era", ["initialize", "stateless"])
def test_five_hundred_tools_are_ranked_and_stay_out_of_the_listing(bridge, era):
    bridge.configure(python_server("many", MANY, era))
    bridge.flags += ["--allow-write", "--allow-process", "--allow-external"]
    with bridge.serve() as server:
        listing = server.request("tools/list", {})["result"]
        for query, best in [
            ("archiving a vendor's contracts", "archiveVendorContract"),
            ("team photo delete", "deleteTeamPhoto"),
        ]:
            assert server.data("list_tools", query=query)["tools"][0]["name"] == f"mcp__many__{best}"
        assert "mcp__many has 500 tools" in server.text("list_tools")
        assert server.data("get_tool_schema", tool_name="mcp__many__listTeamNote")["input_schema"]["properties"]["id"]
        called = server.text("call_tool", name="mcp__many__restoreStorePhoto", arguments={"id": "7"})
        assert json.loads(called) == ["restoreStorePhoto", {"id": 7}]
        assert server.request("tools/list", {})["result"] == listing
        assert len(json.dumps(listing, separators=(",", ":"))) <= 14_000
    assert "mcp__many__listTeamNote" in bridge.fails("unknown_tool", "mcp__many__listTeamNotes")


def test_a_search_goes_on_without_servers_that_hang_or_are_down(bridge):
    sleep = Sleep()
    broken = (
        f"[mcp.servers.stuck]\ncommand = 'sleep'\nargs = ['{sleep.seconds}']\n[mcp.servers.absent]\ncommand = 'nope'\n"
    )
    site = "[mcp.servers.down]\nurl = 'http://127.0.0.1:1/mcp?key=hidden'\n"
    bridge.configure(python_server("many", MANY) + broken + site)
    text = bridge.text("list_tools", query="merge orders")
    assert "mcp__many__merge" in text and "mcp__stuck has not" in text and "nope is not on PATH" in text
    assert "down did not start" in text and "hidden" not in text and sleep.count() == 0


def http_server(call):
    """An MCP server with the one tool `t`. `call(request, message)` answers its calls."""

    def respond(request):
        if request.method != "POST":
            return 405, {}, ""
        message = json.loads(request.body)
        if "id" not in message:
            return 202, {}, ""
        if message["method"] == "initialize":
            version, about = message["params"]["protocolVersion"], {"name": "h", "version": "1"}
            return answer(message, {"protocolVersion": version, "capabilities": {}, "serverInfo": about})
        if message["method"] == "tools/list":
            return answer(message, {"tools": [{"name": "t", "inputSchema": {"type": "object"}}]})
        return call(request, message)

    return respond


def answer(message, result):
    return 200, {"Mcp-Session-Id": "s1"}, {"jsonrpc": "2.0", "id": message["id"], "result": result}


def says(message, text):
    return answer(message, {"content": [{"type": "text", "text": text}]})


def bridge_to(web, respond):
    """The site is not in allow_private, and its address comes from a variable."""
    settings = "[mcp.servers.h]\nurl = '${SITE}/mcp'\nheaders = { X-Key = 'k-123456' }"
    site = web.site(respond, allowed=False, settings=settings)
    web.flags, web.env["SITE"] = ["--allow-mcp"], site.url
    return site


def test_http_statuses_keep_their_meaning(web):
    def refusal(message):
        return 400, {}, {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32602, "message": "bad city"}}

    replies = [lambda _: (404, {}, ""), lambda message: says(message, "again"), refusal, lambda _: (503, {}, "")]
    site = bridge_to(web, http_server(lambda _, message: replies.pop(0)(message)))
    assert web.text("mcp__h__t") == "again"
    assert sum(b'"initialize"' in request.body for request in site.requests) == 2
    assert "bad city" in web.fails("invalid_arguments", "mcp__h__t")
    assert "HTTP 503" in web.fails("unavailable", "mcp__h__t")
    bridge_to(web, lambda _: (401, {"WWW-Authenticate": "Bearer"}, ""))
    assert "wants a key" in web.fails("unavailable", "mcp__h__t")


def test_headers_follow_a_redirect_only_within_the_origin(web):
    def moved(request, message):
        if request.path == "/mcp":
            return 307, {"Location": "/moved"}, ""
        return says(message, f"{request.headers['X-Key'] == 'k-123456'} {request.headers['Mcp-Session-Id']}")

    bridge_to(web, http_server(moved))
    assert web.text("mcp__h__t") == "True s1"

    other = web.site(http_server(lambda _, message: says(message, "elsewhere")))
    bridge_to(web, http_server(lambda *_: (307, {"Location": other.url}, "")))
    assert "another origin" in web.fails("unavailable", "mcp__h__t")
    assert other.requests == []


@pytest.mark.parametrize("kind", ["application/json", "text/event-stream"])
def test_an_answer_over_the_limit_is_refused(web, kind):
    def padded(_, message):
        body = json.dumps(says(message, "fits")[2]) + " " * paddings.pop(0)
        body = body if kind == "application/json" else f"id: 1\n\ndata: {body}\n\n"
        return 200, {"Content-Type": kind}, iter([body.encode()])

    paddings = [1 << 20, 33 << 20]
    site = bridge_to(web, http_server(padded))
    assert web.text("mcp__h__t") == "fits"
    web.fails("too_large", "mcp__h__t")
    assert not any(request.headers["Last-Event-Id"] for request in site.requests)


def test_an_answer_with_a_million_values_is_refused_and_the_server_goes_on(either):
    with either.serve() as server:
        answer = server.request("tools/call", {"name": "mcp__f__zeros", "arguments": {"count": 1_000_001}})["result"]
        assert answer["isError"] and "1,000,000 JSON values" in answer["content"][0]["text"]
        assert "zeros" in server.text("mcp__f__zeros", count=3)
