import json
import subprocess
import tomllib

from conftest import PROJECT


def test_the_tool_reference_is_current(rack):
    made = rack.cli("tools", "--format", "markdown").stdout
    assert made == (PROJECT / "docs/tools.md").read_text(), "run: cargo run -- tools --format markdown > docs/tools.md"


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
    settings = (PROJECT / "docs/settings.md").read_text().split("```toml")[1].split("```")[0]
    assert "security" in tomllib.loads(settings)
    rack.configure(settings)
    done = rack.cli("tools")
    assert (done.returncode, done.stderr) == (0, "")


def test_completions_complete_although_the_settings_are_broken(rack):
    rack.configure("nonsense")
    script = rack.cli("completions", "bash").stdout
    ask = 'COMP_WORDS=(toolrack connect cl) COMP_CWORD=2; _toolrack toolrack cl connect; echo "${COMPREPLY[@]}"'
    done = subprocess.run(["bash"], input=f"{script}\n{ask}", env=rack.env, capture_output=True, text=True)
    assert done.stdout.split() == ["claude-desktop", "claude-code"]
    assert all("allow-write" in rack.cli("completions", shell).stdout for shell in ("zsh", "fish", "powershell"))


def test_the_log_has_one_span_for_a_call_and_none_of_its_arguments(rack):
    call = ["call", "write", "path=name-in-arguments", "content=text-in-arguments", "--allow-write"]
    assert rack.cli(*call).stderr == ""
    rack.env["TOOLRACK_LOG"] = "trace"
    log = rack.cli(*call).stderr
    (closed,) = [line for line in log.splitlines() if "close" in line]
    assert 'call{tool=write caller="local"}' in closed and "time.busy" in closed
    assert "in-arguments" not in log
