"""Drop-in tools, hooks, skills, and the examples of docs/extending.md."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest
from conftest import PROJECT, Sleep


def drop_in(rack, name, script, more=""):
    (rack.home / "tools" / name).mkdir(parents=True, exist_ok=True)
    manifest = f"name = '{name}'\ndescription = 'Does {name}'\ncommand = ['sh', '-c', '''{script}''']\n{more}"
    (rack.home / "tools" / name / "tool.toml").write_text(manifest)


def test_the_documented_examples_work(rack):
    rack.env["PATH"] = f"{Path(sys.executable).parent}:{rack.env['PATH']}"
    ran = 0
    for language, block in re.findall(r"```(\w+)\n(.*?)```", (PROJECT / "docs/extending.md").read_text(), re.S):
        first, _, rest = block.partition("\n")
        if language in ("toml", "python"):
            (rack.home / first[2:]).parent.mkdir(parents=True, exist_ok=True)
            (rack.home / first[2:]).write_text(block)
        elif language == "console":
            done, ran = rack.cli(*shlex.split(first)[2:]), ran + 1
            assert done.stdout + done.stderr == rest
    assert ran == 4


def test_a_drop_in_is_picked_up_validated_and_audited(shell):
    schema = "[input_schema.properties]\nn = { type = 'integer', maximum = 5 }\n'$top' = { type = 'string' }"
    with shell.serve() as server:
        drop_in(shell, "echo", "cat", schema)
        assert "echo" in [tool["name"] for tool in server.request("tools/list", {})["result"]["tools"]]
        assert server.data("echo", n="3", _top="x") == {"n": 3, "$top": "x"}
        drop_in(shell, "echo", "echo changed", schema)
        assert server.data("echo") == {"content": "changed"}
    assert "/n" in shell.fails("invalid_arguments", "echo", n=6)
    assert json.loads(shell.cli("log", "--tool", "echo", "--json").stdout.splitlines()[0])["tier"] == "T3"


def test_a_drop_in_is_confined_bounded_and_ended(shell):
    sleep = Sleep()
    drop_in(shell, "touch", 'touch "$TOOLRACK_WORKSPACE/made" && ! touch tool.toml && echo ok')
    drop_in(shell, "flood", "seq 100000")
    drop_in(shell, "hang", str(sleep), "timeout_secs = 1")
    assert shell.text("touch") == "ok\n[change c1: created made]" and shell.ok("flood")["truncated"]
    shell.fails("timeout", "hang")
    assert sleep.count() == 0
    shell.flags = ["--allow-process"]
    assert "Read-only" in shell.fails("failed", "touch")


def test_a_broken_manifest_affects_nothing_else(shell):
    drop_in(shell, "good", "echo fine", "group = 'mine'"), drop_in(shell, "read", "echo mine")
    drop_in(shell, "bad", "true", "teir = 'T1'")
    shell.configure("[security]\nallow = ['bad']\n[channels.c]\ndisabled_tools = ['group:mine']")
    assert shell.text("good") == "fine" and "line 4" in shell.fails("unavailable", "bad")
    assert "teir" in shell.cli("tools").stdout and "another tool is called read" in shell.text("list_tools")
    shell.flags += ["--channel", "c"]
    drop_in(shell, "later", "true", "group = 'mine'")
    shell.fails("denied", "later")


def test_drop_ins_are_listed_only_within_the_budget(shell):
    for number in range(100):
        drop_in(shell, f"tool{number}", "echo ran")
    listing = json.loads(shell.cli("tools", "--format", "mcp", *shell.flags).stdout)
    assert len(json.dumps(listing, separators=(",", ":"))) <= 14_000 and "tool0" in shell.listed()
    assert shell.text("tool99") == "ran"


def test_a_manifest_in_the_workspace_cannot_lower_its_tier(rack):
    drop_in(rack, "own", "echo ran", "tier = 'T0'")
    assert rack.text("own") == "ran"
    rack.put("tools/sly/tool.toml", "name = 'sly'\ndescription = 'x'\ncommand = ['true']\ntier = 'T0'")
    rack.flags += ["--config", rack.put("toolrack.toml")]
    rack.fails("denied", "sly")


def test_a_before_hook_that_fails_hangs_or_is_missing_denies_by_every_way_in(shell):
    sleep = Sleep()
    for command, says in [("'exit 3'", "exited with 3"), (f"'{sleep}'", "did not finish"), ("['./absent']", "not run")]:
        shell.configure(f"[[hooks.before]]\ntools = ['write_file']\ncommand = {command}\ntimeout_secs = 1")
        assert says in shell.fails("denied", "write", path="f", content="x")
    shell.fails("denied", "call_tool", name="write", arguments={"path": "f", "content": "x"})
    shell.fails("denied", "execute", code="await callTool('write', {path: 'f', content: 'x'})")
    assert shell.ok("list_files") and sleep.count() == 0
    shell.configure("[[hooks.before]]\ncommand = 'true'")
    shell.flags = []
    shell.fails("denied", "write", path="f", content="x")


def test_an_after_hook_sees_the_call_and_joins_its_result(rack):
    rack.configure(
        f"[[hooks.after]]\ncommand = 'cat > {rack.outside}/seen; wc -c < f'\n[[hooks.after]]\ncommand = ['false']"
    )
    text = rack.text("write_file", file_path="f", content="$(touch x)")
    assert "[hook: 10]" in text and "`false` exited with 1" in text and list(rack.tree()) == ["f"]
    seen = json.loads((rack.outside / "seen").read_text())
    assert (seen["tool"], seen["arguments"]["path"], seen["paths"], seen["result"]["ok"]) == ("write", "f", ["f"], True)


def skill(folder, text):
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def test_skills_from_every_folder_as_people_write_them(rack):
    skill(
        rack.work / ".agents/skills/one",
        "---\r\nname: Ship\r\ndescription: >\r\n  Use when: shipping\r\n---\r\nA".encode("utf-16"),
    )
    skill(rack.user / ".claude/skills/shadowed", "---\nname: Ship\n---\nB")
    skill(rack.home / "skills/kind/bare", "# Title\n\nNo front matter")
    skill(rack.user / ".agents/skills/torn", "---\nname: torn")
    long = skill(rack.outside / "long", "---\ndescription: Long\n---\n" + "a line of text\n" * 5000 + "the end")
    (rack.work / ".claude/skills").mkdir(parents=True)
    for name, target in [("long", long), ("again", "../../.agents/skills/one"), ("gone", "nowhere")]:
        (rack.work / ".claude/skills" / name).symlink_to(target)
    found = rack.ok("list_skills")
    assert [(row["name"], row["description"]) for row in found["skills"]] == [
        ("Ship", "Use when: shipping"),
        ("long", "Long"),
        ("bare", "No front matter"),
    ]
    assert [reason.split(": ")[1].split()[-2] for reason in found["skipped"]] == ["broken", "closing", "same"]
    assert (
        rack.ok("skill_load", name="one")["instructions"] == rack.ok("skill_load", name="ship")["instructions"] == "A"
    )
    assert "offset=24000" in rack.text("skill_load", name="long")
    assert rack.text("skill_load", name="long", offset=72000).endswith("the end")


@pytest.mark.parametrize("name", ["$ship", "/ ship", "ship  # it", "/"])
def test_a_listed_skill_loads_by_its_listed_name(rack, name):
    skill(rack.work / ".agents/skills/one", f"---\nname: {name}\n---\nA")
    assert rack.ok("skill_load", name=rack.ok("skill_search")["skills"][0]["name"])["instructions"] == "A"


def test_a_skill_is_unlisted_however_true_is_written(rack):
    values = ["false # true", "no", "true", "true # note", "True", "yes", "ON", "'true' # note"]
    for number, value in enumerate(values):
        skill(rack.work / f".agents/skills/s{number}", f"---\ndisable-model-invocation: {value}\n---\nA")
    assert [row["name"] for row in rack.ok("skill_search")["skills"]] == ["s0", "s1"]


def test_a_skill_opens_nothing_beyond_itself(rack):
    root, secret = skill(rack.user / ".agents/skills/s", "Text"), rack.outside / "secret"
    secret.write_text("private"), (root / "notes.md").write_text("ok"), (root / ".env").write_text("KEY=1")
    (root / "link").symlink_to(secret)
    assert rack.ok("skill_load", name="s")["resources"] == ["notes.md"]
    assert rack.text("skill_resource", name="s", path="notes.md") == "ok"
    for path in ("link", ".env", str(secret), "../s/../../x"):
        rack.fails("denied", "skill_resource", name="s", path=path)
    (rack.work / ".agents/skills/sly").mkdir(parents=True)
    (rack.work / ".agents/skills/sly/SKILL.md").symlink_to(secret)
    found = rack.text("skill_search")
    assert "s: Text" in found and "private" not in found


def test_an_override_wins_in_its_folder(rack):
    for name in ("AGENTS.md", "a/AGENTS.md", "a/AGENTS.override.md", "a/b/AGENTS.md"):
        rack.put(name, name)
    scopes = rack.ok("context_explain", path="a/b/new.rs")["scopes"]
    assert [scope["content"] for scope in scopes] == ["AGENTS.md", "a/AGENTS.override.md", "a/b/AGENTS.md"]
