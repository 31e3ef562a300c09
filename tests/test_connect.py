"""`toolrack connect`, and the real Codex and Claude Code on what it writes."""

import codecs
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from conftest import NODE, NODE_MODULES, PROJECT
from stdio_client import StdioClient

# Each client's file, and the key of its servers.
CLIENTS = {
    "claude-desktop": ("~/.config/Claude/claude_desktop_config.json", "mcpServers"),
    "claude-code": (".mcp.json", "mcpServers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "vscode": (".vscode/mcp.json", "servers"),
    "codex": ("~/.codex/config.toml", "mcp_servers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
    "zed": (".zed/settings.json", "context_servers"),
    "opencode": ("opencode.json", "mcp"),
}
CANNOT_ASK = ["claude-desktop", "gemini", "zed", "opencode"]


def file_of(rack, client):
    return rack.work / CLIENTS[client][0].replace("~", rack.env["HOME"])


def entry_in(client, text):
    return (tomllib if client == "codex" else json).loads(text)[CLIENTS[client][1]]["toolrack"]


def start(rack, client, entry):
    command = entry["command"] if client == "opencode" else [entry["command"], *entry["args"]]
    command = [word.replace("${workspaceFolder}", str(rack.work)) for word in command]
    folder = "/" if client in ("claude-desktop", "cursor", "vscode", "zed") else rack.work
    return StdioClient(command, entry.get("env") or entry["environment"], folder)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_configuration_starts_a_server_with_the_same_flags(rack, client):
    (rack.outside / 'a "b"').mkdir()
    flags = ["--allow-write", "--root", '../outside/a "b"']
    printed = rack.cli("connect", client, *flags).stdout
    assert not file_of(rack, client).exists() and "--ask" in printed
    assert str(file_of(rack, client)) in rack.cli("connect", client, "--write", *flags).stdout
    assert entry_in(client, file_of(rack, client).read_text()) == entry_in(client, printed)
    with start(rack, client, entry_in(client, printed)) as started:
        started.call("write", path="a.txt", content="a")
        started.call("write", path=f'{rack.outside}/a "b"/b.txt', content="b")
    assert rack.get("a.txt") == "a"


@pytest.mark.parametrize("client", CLIENTS)
def test_with_no_flags_someone_asks_before_a_change(rack, client):
    printed = rack.cli("connect", client).stdout
    assert ("--allow-write" in printed) == (client in CANNOT_ASK) and "--allow-external" not in printed
    assert '"trust": true' not in printed and ('"toolrack_*": "ask"' in printed) == (client == "opencode")
    assert "--a" not in rack.cli("connect", client, "--read-only").stdout


@pytest.mark.parametrize(
    "mark, encoding", [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")]
)
def test_writing_keeps_the_rest_of_a_file_as_it_was_saved(rack, mark, encoding):
    start = '// mine\r\n{\r\n  "theme": "é", // dark\r\n  "context_servers": {\r\n    "other": {"command": "x"},\r\n'
    old = '    "toolrack": {"url": "http://old", "env": {"MINE": "1"}},\r\n  },\r\n}\r\n'
    real = rack.outside / "dotfile.json"
    real.write_bytes(mark + (start + old).encode(encoding))
    file_of(rack, "zed").parent.mkdir(), file_of(rack, "zed").symlink_to(real)
    rack.cli("connect", "zed", "--write")
    once = real.read_bytes()
    text = once.removeprefix(mark).decode(encoding)
    assert once.startswith(mark + start.encode(encoding)) and text.count("\n") == text.count("\r\n")
    assert '"MINE": "1"' in text and '"serve"' in text and "http://old" not in text
    rack.cli("connect", "zed", "--write")
    assert real.read_bytes() == once and file_of(rack, "zed").is_symlink()


@pytest.mark.parametrize("broken", ['{"permissions": ', "[]", '{"permissions": "all"}'])
def test_a_file_that_cannot_be_merged_stops_all_writing(rack, broken):
    rack.put(".claude/settings.local.json", broken)
    done = rack.cli("connect", "claude-code", "--write")
    assert done.returncode and "left as it is" in done.stderr
    assert rack.get(".claude/settings.local.json") == broken and not (rack.work / ".mcp.json").exists()


def test_codex_passes_on_the_variables_that_the_settings_name(rack):
    rack.configure("[model]\napi_key_env = 'MY_KEY'\n[mcp.servers.a]\nurl = 'http://a/${MY_PATH}'")
    rack.env["MY_KEY"] = "made-up-value"
    old = "# mine\nmodel = 'm'\n\n[mcp_servers.toolrack]\nenv_vars = ['MINE']\n"
    file_of(rack, "codex").parent.mkdir(parents=True), file_of(rack, "codex").write_text(old)
    rack.cli("connect", "codex", "--write")
    text = file_of(rack, "codex").read_text()
    assert {"MINE", "MY_KEY", "MY_PATH", "HTTPS_PROXY"} <= set(entry_in("codex", text)["env_vars"])
    assert text.startswith("# mine\nmodel = 'm'\n") and "made-up" not in text


def test_a_printed_configuration_finds_the_same_settings(rack):
    del rack.env["TOOLRACK_HOME"]
    rack.env["XDG_CONFIG_HOME"] = str(rack.outside)
    assert entry_in("codex", rack.cli("connect", "codex").stdout)["env"] == {"XDG_CONFIG_HOME": str(rack.outside)}


def real_command(client):
    if client == "claude-code":
        (program,) = NODE_MODULES.glob("@anthropic-ai/claude-code-linux-*[0-9]/claude")
        return [program, "-p", "Do the work"]
    provider = 'model_providers.own={name="own", base_url="MODEL_URL/v1", wire_api="responses"}'
    settings = ["-c", provider, "-c", "model_provider=own", "-c", "model=scripted"]
    return [
        NODE,
        NODE_MODULES / "@openai/codex/bin/codex.js",
        "exec",
        "--skip-git-repo-check",
        *settings,
        "Do the work",
    ]


@pytest.mark.parametrize("client", ["codex", "claude-code"])
@pytest.mark.parametrize("is_open", [True, False])
def test_a_real_client_reads_edits_and_runs_and_is_refused(rack, client, is_open):
    rack.put("a.txt", "quince\n"), rack.git("init")
    assert not rack.cli("connect", client, "--write", *["--allow-write", "--allow-process"] * is_open).returncode
    calls = [
        ("read", {"path": "a.txt"}),
        ("edit", {"path": "a.txt", "old_text": "quince", "new_text": "pear"}),
        ("bash", {"command": "echo $((6 * 7)) $PIP_INDEX_URL"}),
        ("bash", {"command": "rm -rf .git"}),
    ]
    env = rack.env | {
        "ANTHROPIC_API_KEY": "sk-ant-made-up",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        # As at Anthropic's own address, where it defers a server's tools.
        "ENABLE_TOOL_SEARCH": "true",
        "PIP_INDEX_URL": "http://index.invalid/",
        "PYTHONPATH": f"{PROJECT}/tests:{PROJECT}/bench",
    }
    Path(env["HOME"]).mkdir(exist_ok=True)
    driver = [sys.executable, PROJECT / "tests/fixtures/real_client.py", json.dumps(calls), *real_command(client)]
    done = subprocess.run(["unshare", "-rn", *driver], env=env, cwd=rack.work, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert "All done." in seen["stdout"], seen

    read, edit, command, removal = map(json.dumps, seen["results"])
    assert "old_text" in seen["tools"]["edit"]["properties"] and "quince" in read
    assert "denied" in removal and (rack.work / ".git/HEAD").exists()
    if is_open:
        assert rack.get("a.txt") == "pear\n" and "42 http://index.invalid/" in command
    else:
        assert rack.get("a.txt") == "quince\n" and "denied" in edit and "denied" in command


def test_opencodes_own_rules_about_a_tool_still_win(rack):
    rack.put("opencode.json", '{"permission": {"*": "allow", "toolrack_bash": "deny"}}')
    rack.cli("connect", "opencode", "--write")
    assert list(json.loads(rack.get("opencode.json"))["permission"]) == ["*", "toolrack_*", "toolrack_bash"]


def test_gemini_is_told_the_keys_that_are_set_and_keeps_a_value_of_its_own(rack):
    rack.env |= {"GEMINI_API_KEY": "made-up-1", "OPENAI_API_KEY": "made-up-2"}
    old = {"httpUrl": "http://old", "env": {"OPENAI_API_KEY": "mine"}}
    rack.put(".gemini/settings.json", json.dumps({"mcpServers": {"toolrack": old}}))
    rack.cli("connect", "gemini", "--write")
    entry = entry_in("gemini", rack.get(".gemini/settings.json"))
    assert (entry["env"]["GEMINI_API_KEY"], entry["env"]["OPENAI_API_KEY"]) == ("$GEMINI_API_KEY", "mine")
    assert "httpUrl" not in entry
