"""`toolrack check`."""

import json
import os
import pty
import subprocess
import sys

import pytest
from chats import TOKEN, Telegram
from conftest import BINARY, NODE, NODE_MODULES, PROJECT
from models import Raw

OPEN = [f"--allow-{effect}" for effect in ("write", "process", "external", "mcp", "agents")]
CHAT = ["message", "message_react", "contacts_send", "telegram_send_file", "telegram_send_photo", "telegram_send_voice"]
AGENTS = ["spawn", "task_status", "task_wait", "send_message", "task_cancel", "plan_create"]
PROGRAMS = ["mcp_read_resource", "mcp_get_prompt", "acp_spawn"]
EVERYTHING = NODE_MODULES / "@modelcontextprotocol/server-everything/dist/index.js"


def check(rack, *tools):
    return {row["tool"]: row for row in json.loads(rack.cli("check", *tools, "--json", *OPEN).stdout)}


@pytest.fixture
def set_up(agent):
    """Every service that can be had on loopback is in the settings."""
    agent.telegram, agent.env["TOKEN"] = Telegram(), TOKEN
    settings = f"""
        [telegram]
        token_env = 'TOKEN'
        base_url = '{agent.telegram.site.url}'
        allowed_chat_ids = [42]
        [mcp.servers.e]
        command = '{NODE}'
        args = ['{EVERYTHING}']
        [acp.agents.a]
        command = '{sys.executable}'
        args = ['{PROJECT}/tests/fixtures/acp_agent.py']
    """
    agent.says = '{"summary": "s", "steps": [{"step": "Boil"}]}'
    agent.scripted = agent.model(lambda body: agent.says, settings=settings)
    with agent.telegram.site:
        yield agent
    assert agent.telegram.faults == []


def test_unless_named_nothing_outside_is_used_and_nothing_of_the_users_changes(set_up):
    set_up.put("a.txt", "mine")
    settings, rows = (set_up.home / "config.toml").read_text(), check(set_up)
    outside = ["web_fetch", "web_search", "youtube", "image_generate", "ask_user", *CHAT, *AGENTS, *PROGRAMS]
    others = {tool: row["status"] for tool, row in rows.items() if row["status"] != "pass"}
    assert others == dict.fromkeys(["powershell", "desktop", "snapshot_capture", *outside], "skipped")
    assert all(f"toolrack check {tool}" in rows[tool]["detail"] for tool in outside)
    assert not set_up.telegram.requests and not set_up.scripted.bodies and list(set_up.tree()) == ["a.txt"]
    assert [file.read_text() for file in set_up.home.iterdir()] == [settings] and not list(set_up.user.iterdir())


def test_nothing_is_set_off_beside_the_calls(web):
    started, arguments, engine = (web.outside / name for name in ("started", "arguments", "podman"))
    engine.write_text(f'#!/bin/sh\necho "$@" >> {arguments}; exit 125')
    engine.chmod(0o755)
    settings = f"""
        [mcp.servers]
        s = {{ command = 'touch', args = ['{started}'] }}
        [[hooks.before]]
        command = ['touch', '{started}']
        [sandbox.container]
        engine = '{engine}'
        [embeddings]
        base_url = 'URL/v1'
    """
    site = web.site(lambda _: (500, {}, ""), settings=settings)
    rows = check(web, "list_tools", "memory_search", "bash", "mcp__s__x", "--sandbox", "container")
    assert [row["status"] for row in rows.values()] == ["pass", "pass", "skipped", "skipped"]
    assert not started.exists() and not site.requests and "--pull=never" in arguments.read_text()


def test_the_users_rules_make_no_tool_fail(shell):
    (shell.user / "ignored").write_text("*.txt")
    shell.git("config", "--global", "core.excludesFile", shell.user / "ignored")
    assert check(shell, "git_status")["git_status"]["status"] == "pass"
    shell.configure("files.deny_paths = ['*.txt', '*.rs', '*.py', '*.md']")
    rows = check(shell, "glob", "grep", "list_files", "atomic_ops", "git_status", "git_diff", "skill_search")
    assert {row["status"] for row in rows.values()} == {"skipped"}


def test_a_named_tool_tries_the_users_provider(web):
    tables = "".join(f"[{table}]\nbase_url = 'URL/v1'\nname = 'm'\n" for table in ("image", "speech", "vision"))
    web.site(
        lambda request: (400, {}, "") if request.method == "POST" else (200, {}, {"results": []}),
        settings=tables + "[web_search]\nprovider = 'searxng'\nbase_url = 'URL'",
    )
    rows = check(web, "image_generate", "speech_generate", "vision", "web_search")
    assert [row["fault"] for row in rows.values()] == ["provider"] * 4


def test_named_tools_make_their_real_calls(set_up):
    rows = check(set_up, *CHAT, *AGENTS, *PROGRAMS)
    assert set(rows) == {*CHAT, *AGENTS, *PROGRAMS}
    assert {tool: row["detail"] for tool, row in rows.items() if row["status"] != "pass"} == {}
    assert len(set_up.telegram.requests) == 7 and rows["mcp_get_prompt"]["call"]["name"].startswith("e:")
    (set_up.work / "sent.png").write_bytes(set_up.telegram.sent("sendPhoto")[0]["photo"])
    assert "1 by 1" in set_up.text("read", path="sent.png")


def test_a_providers_fault_is_told_from_the_tools(set_up):
    set_up.telegram.troubles["sendMessage"] = [(403, {}, {"ok": False, "description": "bot was blocked"})]
    set_up.says = Raw((402, {}, {"error": {"message": "no credit"}}))
    for tool, cause in (("message", "blocked"), ("spawn", "no credit")):
        row = check(set_up, tool)[tool]
        assert (row["status"], row["fault"]) == ("skipped", "provider") and cause in row["detail"]
    set_up.configure("[tools.write]\nmax_bytes = 1")
    assert check(set_up, "write")["write"]["fault"] == "tool"
    assert set_up.cli("check", "write", "--allow-write").returncode == 1


def test_the_table_gives_the_call_and_its_proof_or_the_remedy(rack):
    _, read, write, *_, total = rack.cli("check", "read", "write_file").stdout.splitlines()
    assert all(words in read for words in ('{"path"', "pass", "answered with")) and "--allow-write" in write
    assert total == "1 passed, 0 failed, 1 skipped"


def test_ask_user_asks_at_the_terminal(rack):
    ours, theirs = pty.openpty()
    os.write(ours, b"1\n")
    command = ["setsid", "--ctty", "--wait", BINARY, "check", "ask_user", "--ask"]
    done = subprocess.run(
        command, env=rack.env, cwd=rack.work, stdin=theirs, capture_output=True, text=True, timeout=60
    )
    os.close(ours)
    os.close(theirs)
    assert 'gave answers ["Yes"]' in done.stdout
