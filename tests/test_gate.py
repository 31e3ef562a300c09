import json
import os
import threading

import pytest
from local_services import eventually

WRITE = {"path": "src/f", "content": "x"}


@pytest.mark.parametrize(
    ("flags", "settings", "verdict"),
    [
        ([], "", "ask"),
        ([], "[security]\nopen = ['write']", "allow"),
        ([], "[security]\nauto_approve_up_to = 'T2'", "allow"),
        ([], "[tools.write]\ntier = 'T0'", "allow"),
        ([], "[security]\nallow = ['write_file(src/**)']", "allow"),
        ([], "[security]\nallow = ['write(docs/**)', 'edit', 'call_tool']", "ask"),
        (["--read-only"], "[security]\nallow = ['write']\nauto_approve_up_to = 'T4'", "deny"),
        (["--allow-write"], "[security]\nask = ['write(src)']", "ask"),
        (["--allow-write"], "[tools.write]\ntier = 'T4'\n[security]\nallow = ['write']", "ask"),
        (["--allow-write"], "[security]\nallow = ['write']\nask = ['write']\ndeny = ['write(f)']", "deny"),
        (["--allow-write"], "[security]\ndeny_above = 'T1'", "deny"),
        (["--allow-write"], "[files]\nprotected_paths = ['src/']", "deny"),
        (["--allow-write"], "[tools.write_file]\nenabled = false\n[tools.write]\nenabled = true", "deny"),
        (["--allow-write", "--channel", "c"], "[channels.c]\ndisabled_tools = ['write_file']", "deny"),
    ],
)
def test_the_first_line_that_applies_decides_by_every_route(rack, flags, settings, verdict):
    rack.flags = flags
    rack.configure(settings)
    routes = [("write", WRITE), ("file_ops", {"action": "write", **WRITE})]
    routes += [("call_tool", {"name": name, "arguments": arguments}) for name, arguments in routes]
    assert [rack.verdict(tool, **arguments) for tool, arguments in routes] == [verdict] * 4
    assert rack.tree() == {}
    assert rack.call("write", **WRITE)["ok"] == (verdict == "allow")


def test_an_allow_rule_must_cover_every_real_path(rack):
    rack.flags = []
    rack.configure("[security]\nallow = ['apply_patch(src/**)', 'write(src/**)']")
    rack.put("src/kept")
    os.symlink("..", rack.work / "src/up")
    assert {"write", "apply_patch"} <= set(rack.listed()) and "edit" not in rack.listed()
    rack.fails("denied", "write", path="src/up/f", content="")
    rack.fails("denied", "apply_patch", patch="*** Add File: src/a\n+a\n*** Add File: b\n+b\n")
    rack.ok("apply_patch", patch="*** Add File: src/a\n+a\n")


def test_read_and_write_rules_guard_a_path_against_every_tool(rack):
    rack.configure("[security]\ndeny = ['read(private/**)', 'write(gen/**)']")
    for name in ("private/a", "gen/a", "open"):
        rack.put(name, "needle\n")
    assert rack.ok("grep", pattern="needle", output="files")["files"] == ["gen/a", "open"]
    rack.fails("denied", "edit", path="private/a", old_text="absent", new_text="")
    rack.fails("denied", "atomic_ops", action="replace", pattern="needle", replacement="")
    rack.fails("denied", "file_ops", action="move", source="private", destination="public")


def test_selection(rack):
    rack.flags += ["--tools", "file_ops,call_tool"]
    rack.configure("[tools.edit]\nenabled = false")
    assert rack.listed() == ["file_ops", "call_tool"]
    rack.ok("file_ops", action="write", **WRITE)
    rack.fails("denied", "file_ops", action="edit", path="src/f", old_text="x", new_text="y")
    rack.fails("denied", "call_tool", name="read", arguments={"path": "src/f"})
    rack.flags = ["--tools", "group:meta"]
    assert rack.listed() == ["list_tools", "get_tool_schema", "call_tool"]
    rack.flags = ["--tools", ""]
    assert "file_ops" in rack.listed()
    wrong = rack.cli("tools", "--tools", "gerp")
    assert wrong.returncode == 2 and "grep" in wrong.stderr


def test_denied_paths_cannot_be_reached_or_carried_away(rack):
    rack.configure("[files]\ndeny_paths = ['keys/*.pem', '!.env.local']")
    for name in ("app/.env", "app/.env.local", "keys/a.pem", "template/hooks/post-merge", "vendor/x/.git/config"):
        rack.put(name, "needle")
    assert rack.ok("grep", pattern="needle", path="app", no_ignore=True, output="files")["files"] == ["app/.env.local"]
    listing = rack.text("list_files", recursive=True)
    assert "post-merge" in listing and "a.pem" not in listing
    rack.fails("denied", "file_ops", action="move", source="keys", destination="open")
    rack.fails("denied", "file_ops", action="delete", path="app", recursive=True)
    rack.fails("denied", "file_ops", action="copy", source="template", destination=".git")
    for path in (".git", "vendor/x/.git/config", "new/.env"):
        rack.fails("denied", "write", path=path, content="x")
    os.symlink(rack.outside / "planted", rack.work / "dangling")
    rack.fails("denied", "write", path="dangling", content="x")


def test_own_folders_stay_closed_inside_a_root(rack):
    rack.flags += ["--root", str(rack.home.parent)]
    rack.configure("[files]\ndeny_paths = ['!config.toml']")
    (rack.user / ".ssh").mkdir()
    rack.ok("write", path="file_state_dir/note", content="x")
    for path in (rack.home / "config.toml", rack.home / "state/audit.jsonl", "~/.ssh/id"):
        rack.fails("denied", "read", path=str(path))
    rack.fails("denied", "write", path=str(rack.home / "tools/x/tool.toml"), content="x")
    assert rack.ok("glob", pattern="*", path=str(rack.home))["files"] == [str(rack.home / "state/files/note")]


def test_read_roots_and_package_sources_are_only_readable(rack):
    source = rack.user / ".cargo/registry/src/lib.rs"
    source.parent.mkdir(parents=True)
    rack.configure(f"[files]\nread_roots = ['{rack.outside}']")
    for path in (source, rack.outside / "f"):
        path.write_text("x")
        assert (rack.verdict("read", path=str(path)), rack.verdict("write", path=str(path), content="")) == (
            "allow",
            "ask",
        )


def test_a_worktrees_git_folder_is_a_root_only_if_it_points_back(rack):
    rack.git("init")
    rack.git("commit", "--allow-empty", "-m", "one")
    rack.git("worktree", "add", str(rack.outside / "tree"))
    (rack.user / "fake").mkdir()
    (rack.user / "fake/.git").write_text((rack.outside / "tree/.git").read_text())
    for workspace, verdict in [(rack.outside / "tree", "allow"), (rack.user / "fake", "ask")]:
        rack.flags = ["--workspace", str(workspace)]
        assert rack.verdict("read", path=str(rack.work / ".git/HEAD")) == verdict


def test_home_is_no_workspace(rack):
    rack.work = rack.user
    assert rack.ok("write", path="f", content="x")["path"] == str(rack.home / "cache/files/f")


def test_a_folder_swapped_for_a_link_is_never_followed(rack):
    rack.put("real/f", "inside")
    (rack.outside / "f").write_text("secret")
    os.symlink(rack.outside, rack.work / "link")
    done = threading.Event()

    def swap():
        while not done.is_set():
            for name in ("real", "link"):
                os.rename(rack.work / name, rack.work / "d")
                os.rename(rack.work / "d", rack.work / name)

    outcomes = set()

    def has_met_both(server):
        for _ in range(300):
            answer = server.request("tools/call", {"name": "read", "arguments": {"path": "d/f"}})
            assert "secret" not in json.dumps(answer)
            envelope = answer["result"]["structuredContent"]
            outcomes.add(envelope["data"]["content"] if envelope["ok"] else envelope["error"]["code"])
        # Otherwise the reads have not raced with the swaps.
        return {"inside", "denied"} <= outcomes

    swapper = threading.Thread(target=swap)
    swapper.start()
    try:
        with rack.serve() as server:
            eventually(lambda: has_met_both(server))
    finally:
        done.set()
        swapper.join()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("[secuirty]", 'line 1: unknown key "secuirty". Did you mean security?'),
        ("\r\n[tools.read]\r\nmax_line = 1", 'line 3: unknown key "max_line". Did you mean max_lines?'),
        ("[tools.wirte]\nenabled = false", "write"),
        ("[tools.read]\nenabled = 'no'", "line 2"),
        ("[tools.read]\ntimeout_secs = 0", "line 2"),
        ("[security]\nopen = ['writ']", "Did you mean write?"),
        ("[security]\ndeny = [\n  'write(',\n]", "line 3"),
        ("[security]\ndeny = ['list_tools(x)']", "brackets"),
        ("[channels.c]\ndisabled_tools = ['reed']", "line 2"),
        ("[files]\ndeny_paths = ['[']", "line 2"),
        ("[files]\nread_roots = ['relative']", "absolute"),
        ("[security", "line 1"),
    ],
)
def test_faulty_settings_stop_the_start(rack, settings, said):
    rack.configure(settings)
    done = rack.cli("call", "list_files")
    assert done.returncode == 2 and said in done.stderr, done.stderr


def test_settings_broken_while_serving_are_reported_and_the_last_good_stay(rack):
    rack.configure("[tools.write]\nenabled = false")
    with rack.serve() as server:
        rack.configure("[tools.write]\nenabeld = true")
        assert "line 2" in server.text("list_files")
        with pytest.raises(RuntimeError, match="denied"):
            server.call("write", **WRITE)
        rack.configure("")
        server.call("write", **WRITE)


def test_a_misspelt_channel_does_not_lift_its_limits(rack):
    rack.configure("[channels.research]\ndisabled_tools = ['group:files']")
    assert rack.cli("call", "list_files", "--channel", "research").returncode == 1
    misspelt = rack.cli("call", "list_files", "--channel", "reserch")
    assert misspelt.returncode == 2 and "reserch" in misspelt.stderr


def test_secrets_reach_no_result_or_log_and_are_not_overwritten_by_their_mark(rack):
    secret = rack.env["SERVICE_KEY"] = "sk-live-0123456789"
    rack.configure("[security]\nsecret_env = ['SERVICE_KEY']")
    rack.put("f", f"key = {secret}\n{'x' * 1990}{secret}\n")
    results = [rack.call("read", path="f"), rack.call("grep", pattern="key"), rack.call("read", path=secret)]
    for text in (*map(json.dumps, results), (rack.home / "state/audit.jsonl").read_text()):
        assert "[redacted:SERVICE_KEY]" in text and "sk-live" not in text
    rack.fails("conflict", "write", path="f", content=results[0]["data"]["content"])


def test_the_audit_log_holds_verdicts_and_paths_but_no_contents(rack):
    change = rack.ok("write_file", path="f", content="private words")["change_id"]
    rack.call("edit", path="f", old_text="private word!", new_text="")
    rack.call("read", path=".env")
    rack.call("nonsense")
    log = rack.cli("log", "--json").stdout
    entries = [json.loads(line) for line in log.splitlines()]
    assert [(entry["tool"], entry.get("verdict"), entry.get("error"), entry.get("paths")) for entry in entries] == [
        ("write", "allow", None, ["f"]),
        ("edit", "allow", "no_match", ["f"]),
        ("read", "deny", "denied", [".env"]),
        ("nonsense", None, "unknown_tool", None),
    ]
    assert "private" not in log and entries[0]["argument_bytes"]["content"] == 13
    assert change in rack.cli("log", "--tool", "write").stdout
    assert len(rack.cli("log", "--denied").stdout.splitlines()) == 1
