"""`serve --http`: its checks, the JSON API, and MCP with the official clients."""

import json
import os
import pty
import signal
import subprocess
import tomllib
from pathlib import Path

import httpx2
import pytest
from conftest import BINARY, NODE, NODE_MODULES, PROJECT, Sleep, in_background
from local_services import eventually
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


def test_only_the_health_check_and_the_console_need_no_token(served):
    served.configure("[http]\nallowed_hosts = ['rack.example']")
    server = served.start()
    for path, headers, status in [
        ("/healthz", {"Authorization": ""}, 200),
        ("/main.js", {"Authorization": ""}, 200),
        ("/api/events", {"Authorization": ""}, 401),
        ("/nothing", {"Authorization": "Bearer "}, 401),
        ("/mcp", {"Authorization": f"Basic {server.token}"}, 401),
        ("/", {"Host": "localhost.example.com"}, 403),
        ("/api/tools", {"Host": "10.0.0.1"}, 403),
        ("/api/tools", {"Origin": "null"}, 403),
        ("/api/tools", {"Origin": "http://127.0.0.1:1"}, 403),
        ("/api/tools", {"Origin": f"http://{server.address}"}, 200),
        ("/api/tools", {"Host": "rack.example", "Origin": "https://rack.example"}, 200),
        ("/api/tools?channel=absent", {}, 404),
        ("/api/tools?chanel=a", {}, 400),
    ]:
        assert server.open("GET", path, **headers).status == status, (path, headers)
    assert served.start().token == server.token


def test_the_token_is_out_of_the_tools_reach(served):
    server = served.start("--allow-process")
    assert server.call("read", path=str(served.home / "state/token"))[0] == 403
    reversing = server.call("bash", command=f"echo ab | rev; rev {served.home}/state/token")[1]["data"]
    assert reversing["stdout"] == "ba\n" and (served.home / "state/token").read_text() == server.token
    served.put("notes", server.token)
    assert "[redacted:" in server.call("read", path="notes")[1]["text"]
    with open(served.work / "log", "w") as log:
        logging = subprocess.Popen([BINARY, "serve", "--http", "0"], env=served.env, cwd=served.work, stderr=log)
    eventually(lambda: "console is at" in served.get("log"))
    logging.kill(), logging.wait()
    assert server.token not in served.get("log")
    served.env["TOOLRACK_TOKEN"] = "given-token-12345"
    served.env["HARMLESS"] = "given-word-12345"
    served.configure("[shell]\nenv_allow = ['*']")
    spying = served.start("--allow-process").call("bash", command="(env; cat /proc/*/environ) | grep -ao 'given-.'")
    assert set(spying[1]["data"]["stdout"].split()) == {"given-w"}


def test_the_token_is_printed_only_to_a_terminal(served):
    command = [BINARY, "serve", "--http", "0"]
    with subprocess.Popen(command, env=served.env, cwd=served.work, stderr=subprocess.PIPE, text=True) as piped:
        said = piped.stderr.readline()
        piped.kill()
    token = (served.home / "state/token").read_text()
    assert token not in said and str(served.home / "state/token") in said
    screen, terminal = pty.openpty()
    with subprocess.Popen(command, env=served.env, cwd=served.work, stderr=terminal) as shown, open(screen) as lines:
        said = lines.readline()
        shown.kill()
    os.close(terminal)
    assert f"#token={token}" in said


def test_the_token_only_switches_tools_and_channels_and_sets_limits(served):
    text = "[tools.read]\ndeny_paths = ['a']\n[security]\ndeny = ['bash']\n"
    served.configure(text)
    server, file = served.start("--read-only"), served.home / "config.toml"
    for refused in (
        {"hooks": {"before": [{"command": "touch ran"}]}},
        {"security": {"open": ["write"]}},
        {"security": {"allow": ["write"]}},
        {"security": {"auto_approve_up_to": "T3"}},
        {"security": None},
        {"approvals": {str(served.work): {"allow": ["write"]}}},
        {"sandbox": {"mode": "off"}},
        {"shell": {"env_allow": ["*"]}},
        {"files": {"deny_paths": ["!.env"]}},
        {"tools": {"bash": {"tier": "T0"}}},
        {"tools": {"read": None}},
        {"mcp": {"servers": {"s": {"command": "touch"}}}},
        {"browser": {"path": "/bin/sh"}},
        {"model": {"base_url": "http://127.0.0.1:1"}},
        {"embeddings": {"base_url": "http://127.0.0.1:1"}},
        {"network": {"allow_private": ["localhost"]}},
        {"http": {"token_env": "HOME"}},
    ):
        status, envelope = server.api("PUT", "settings/agent", refused)
        assert (status, file.read_text()) == (403, text), refused
        assert next(iter(refused)) in envelope["text"] and "settings file" in envelope["text"]
    allowed = {"tools": {"read": {"max_lines": 1, "enabled": True}}, "channels": {"c": {}}, "agent": {"max_turns": 3}}
    assert server.api("PUT", "settings/agent", allowed)[0] == 200
    served.put("f", "1\n2\n")
    assert server.call("read", path="f")[1]["data"]["content"] == "1\n"


def test_a_change_binds_every_entrance_and_keeps_the_file(served):
    text = "# mine\n[tools.write_file]\nenabled = false  # for now\n"
    text += "[mcp.servers.s]\ncommand = 'x'\nenv = { KEY = 'abcdef' }\n"
    served.configure(text)
    server, file = served.start("--allow-write"), served.home / "config.toml"
    shown = server.api("GET", "settings/agent")[1]
    assert shown["tools"]["write"]["enabled"] is False and "abcdef" not in json.dumps(shown)
    assert server.api("PUT", "settings/agent", shown)[0] == 200 and file.read_text() == text
    for wrong in (
        {"tools": {"read": {"max_line": 1}}},
        {"tools": {"nope": {"enabled": False}}},
        {"tools": {"read": 1}},
        [],
        b"{",
    ):
        assert server.api("PUT", "settings/agent", wrong)[0] == 400 and file.read_text() == text
    with served.serve() as stdio:
        server.api("PUT", "settings/agent", {"tools": {"write": {"enabled": True}}})
        stdio.call("write", path="f", content="x")
        assert server.api("PUT", "tools", {"disabled": ["edit_file", "grep"]})[1] == {"disabled": ["edit", "grep"]}
        with pytest.raises(RuntimeError, match="disabled"):
            stdio.call("grep", pattern="x")
    assert server.api("PUT", "tools", {"disabled": ["grepp"]})[0] == 400 and file.read_text().startswith("# mine")
    assert (
        server.api("PUT", "tools", {"disabled": []})[1] == {"disabled": []}
        and server.call("grep", pattern="x")[0] == 200
    )


def test_concurrent_changes_all_land_and_a_channel_is_its_own_session(served):
    server, sleep = served.start("--allow-process"), Sleep()
    adding = [in_background(lambda n=n: server.api("POST", "channels", {"id": f"c{n}"})) for n in range(20)]
    assert {one.result()[0] for one in adding} == {201}
    assert len(tomllib.loads((served.home / "config.toml").read_text())["channels"]) == 20
    changed = server.api("PUT", "channels/c1", {"disabledTools": ["group:files"]})[1]
    assert changed == {"id": "c1", "label": "c1", "disabledTools": ["group:files"]}
    assert (server.call("glob", "?channel=c1", pattern="*")[0], server.call("glob", "?channel=c2", pattern="*")[0]) == (
        403,
        200,
    )
    server.call("bash", "?channel=c1", command=str(sleep), background=True)
    assert server.call("job", action="list")[1]["data"]["jobs"] == [] and sleep.count() == 1
    assert [server.api("DELETE", "channels/c1")[0] for _ in range(2)] == [200, 404]
    eventually(lambda: not sleep.count())
    assert server.call("glob", "?channel=c1", pattern="*")[0] == 404


def test_limits_and_a_client_that_leaves(served):
    served.configure("[http]\nmax_concurrent_calls = 1")
    server, sleep = served.start("--allow-process"), Sleep()
    assert server.open("POST", "/api/tools/read/execute", b"", **{"Content-Length": str(33 << 20)}).status == 413
    assert server.api("POST", "tools/read/execute", b"[" * 500)[0] == 400
    command = ["curl", "-s", "-H", f"Authorization: Bearer {server.token}", "-d", json.dumps({"command": str(sleep)})]
    with subprocess.Popen([*command, f"{server.address}/api/tools/bash/execute"], env=served.env) as waiting:
        eventually(sleep.count)
        assert server.call("glob", pattern="*")[0] == 429 and server.api("GET", "approvals")[0] == 200
        waiting.kill()
    eventually(lambda: not sleep.count() and server.call("glob", pattern="*")[0] == 200)


def test_a_stop_lets_calls_finish_and_leaves_nothing(served):
    server, sleep = served.start("--allow-process", "--ask"), Sleep()
    server.call("bash", command=str(sleep), background=True)
    events = server.open("GET", "/api/events")
    asking = in_background(lambda: server.call("write", path="f", content="x"))
    eventually(lambda: server.api("GET", "approvals")[1]["approvals"])
    running = in_background(lambda: server.call("bash", command="echo begun; sleep 1; echo finished"))
    while b'"progress"' not in events.readline():
        pass
    server.process.send_signal(signal.SIGTERM)
    assert "finished" in running.result()[1]["text"] and asking.result()[0] == 403
    assert server.process.wait(20) == 0 and sleep.count() == 0


@pytest.mark.anyio
@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
async def test_the_python_sdk_with_an_approval_in_the_console(served, mode, version):
    served.configure("[channels.c]\ndisabled_tools = ['grep']")
    server = served.start("--ask")

    def approve():
        eventually(lambda: server.api("GET", "approvals")[1]["approvals"])
        [waiting] = server.api("GET", "approvals")[1]["approvals"]
        assert "+é" in waiting["details"] and waiting["channel"] == "c"
        answers = ("maybe", "once", "once")
        return [server.api("POST", f"approvals/{waiting['id']}", {"answer": answer})[0] for answer in answers]

    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {server.token}"}, timeout=30) as http:
        async with Client(
            streamable_http_client(f"http://{server.address}/mcp?channel=c", http_client=http), mode=mode
        ) as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            assert client.protocol_version == version and "write" in names and "grep" not in names
            approving = in_background(approve)
            assert not (await client.call_tool("write", {"path": "f", "content": "é"})).is_error
    assert approving.result() == [400, 200, 404] and served.get("f") == "é"


def test_the_vercel_ai_sdk(served):
    server = served.start()
    served.put("f", "quince")
    command = [
        NODE,
        PROJECT / "tests/fixtures/ai_sdk_client.mjs",
        NODE_MODULES,
        f"http://{server.address}/mcp",
        server.token,
    ]
    found = json.loads(subprocess.check_output(command, env=served.env, timeout=60))
    assert "grep" in found["tools"] and "quince" in found["text"]


def test_a_canvas_is_saved_with_no_console_and_obeys_the_roots(rack):
    shown = rack.ok("canvas_show", content='[{"a": 1}]', type="table")
    assert shown["url"] == Path(shown["path"]).as_uri() and Path(shown["path"]).read_text() == '[{"a": 1}]'
    assert rack.ok("canvas_show", content="data:image/png;base64,iVBORw0KGgo=", type="image")["path"].endswith(".png")
    rack.fails("denied", "canvas_show", content=str(rack.outside / "a.png"), type="image")
    rack.put("fake.png", "text")
    rack.fails("unsupported", "canvas_show", content="fake.png", type="image")
