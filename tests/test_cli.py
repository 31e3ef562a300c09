import json

from conftest import PROJECT


def test_the_tool_reference_is_current(rack):
    made = rack.cli("tools", "--format", "markdown").stdout
    assert made == (PROJECT / "docs/tools.md").read_text(), "run: cargo run -- tools --format markdown > docs/tools.md"


def test_check_proves_what_is_open_and_skips_the_rest(rack):
    rows = json.loads(rack.cli("check", "--json", "--allow-write", "--allow-process").stdout)
    outside = ["web_fetch", "web_search", "youtube", "plugin_install", "mcp_read_resource", "mcp_get_prompt"]
    outside += [
        "spawn",
        "task_status",
        "task_wait",
        "send_message",
        "task_cancel",
        "acp_spawn",
        "plan_create",
        "ask_user",
    ]
    outside += ["browser", "desktop", "snapshot_capture", "image_generate"]
    outside += ["message", "message_react", "contacts_send"]
    outside += ["telegram_send_file", "telegram_send_photo", "telegram_send_voice"]
    others = {row["tool"]: row["status"] for row in rows if row["status"] != "pass"}
    assert others == dict.fromkeys(["powershell", *outside], "skipped")
    [row] = json.loads(rack.cli("check", "write_file", "--json").stdout)
    assert row["status"] == "skipped" and "--allow-write" in row["detail"]
    assert rack.tree() == {} and list(rack.home.iterdir()) == []


def test_check_fails_when_a_tool_does(rack):
    rack.configure("[tools.write]\nmax_bytes = 1")
    done = rack.cli("check", "write", "--allow-write")
    assert done.returncode == 1 and "too_large" in done.stdout


def test_the_inventory_says_why_a_tool_is_off(rack):
    tools = {tool["name"]: tool for tool in json.loads(rack.cli("tools", "--json").stdout)}
    assert tools["read"]["enabled"] and not tools["file_ops"]["listed"]
    assert "--allow-write" in tools["edit"]["reason"]


def test_bad_usage_is_exit_2(rack):
    for words in (
        ["call", "read", "{oops"],
        ["call", "read", "f"],
        ["call", "read", "--workspace", "absent"],
        ["nope"],
    ):
        assert rack.cli(*words).returncode == 2, words
    assert rack.cli("call", "list_files", "--config", "absent.toml").returncode == 2


def test_discovery_ranks_by_meaning_and_explains_what_is_off(rack):
    for query, best in [("rename a folder", "file_ops"), ("roll back", "undo"), ("apply a diff", "apply_patch")]:
        assert rack.ok("list_tools", query=query)["tools"][0]["name"] == best
    assert {tool["group"] for tool in rack.ok("list_tools", category="meta")["tools"]} == {"meta"}
    rack.flags = []
    assert "--allow-write" in rack.text("list_tools", query="undo")


def test_the_documented_settings_are_valid(rack):
    rack.configure((PROJECT / "docs/settings.md").read_text().split("```toml")[1].split("```")[0])
    assert rack.cli("tools").stderr == ""
