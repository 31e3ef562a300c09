"""Calls as the models of Claude Code, Codex, Gemini CLI and opencode send them, and answers that they can act on."""

import json
import unicodedata

import pytest
from conftest import python, runs
from local_services import free_port


def lines(data):
    return [(match["path"], match["line"]) for match in data["matches"]]


def test_grep(rack):
    rack.put("src/a.py", "one\nTWO\nthree\nfour\ntwo\n")
    rack.put("src/b.txt", "two\n")
    rack.put("lib/c.py", "two\n")
    flags = {"-i": True, "-n": True, "-o": False, "output_mode": "content", "head_limit": 0}
    assert (
        rack.text("grep", pattern="two", type="py", glob="a*", **flags, **{"-A": 1})
        == "src/a.py\n2:TWO\n3-three\n5:two"
    )
    assert rack.text("grep", pattern="three", **{"-B": 2}) == "src/a.py\n1-one\n2-TWO\n3:three"
    assert rack.text("grep", pattern="three", **{"-C": 1, "-A": 0}) == "src/a.py\n2-TWO\n3:three"

    both = [("lib/c.py", 1), ("src/b.txt", 1)]
    for path in (["src/b.txt", "lib", "lib/c.py"], "src/b.txt lib", "src/b.txt,lib"):
        assert lines(rack.ok("grep", pattern="two", path=path)) == both
    gemini = {"dir_path": "src", "include_pattern": "*.py", "case_sensitive": False, "fixed_strings": True}
    assert lines(rack.ok("grep", pattern="two", max_matches_per_file=1, **gemini)) == [("src/a.py", 2)]
    assert rack.ok("grep", pattern="two", names_only=True, type="txt")["files"] == ["src/b.txt"]
    assert rack.text("grep", pattern="o", output="count", limit="", context="").splitlines() == [
        "5 matching lines in 3 files",
        "lib/c.py:1",
        "src/a.py:3",
        "src/b.txt:1",
    ]
    rack.fails("denied", "grep", pattern="two", path=["src", str(rack.outside)])


def test_the_listing_does_not_grow_by_them(shell):
    shell.flags.append("--allow-external")
    listing = json.loads(shell.cli("tools", "--format", "mcp", *shell.flags).stdout)
    arguments = {tool["name"]: set(tool["inputSchema"]["properties"]) for tool in listing}
    assert "code" in arguments and len(json.dumps(listing, separators=(",", ":"))) <= 14_000
    assert not arguments["grep"] & {"type", "paths", "before"} and "description" not in arguments["bash"]


def test_read_edit_and_the_folder_tools(rack):
    rack.put("d/a.txt", "one\ntwo\nthree\n")
    rack.put("d/e/B.LOG")
    for arguments in (
        {"offset": 0, "limit": 2},
        {"view_range": [1, 2]},
        {"view_range": "[0, -2]"},
        {"end_line": 2, "limit": ""},
    ):
        assert rack.ok("read", filePath="d/a.txt", **arguments)["content"] == "one\ntwo\n", arguments
    assert rack.text("read", absolute_path=str(rack.work / "d")).startswith("d/a.txt 14\nd/e/\n")
    assert rack.ok("list_files", dir_path="d", depth=2, ignore=["*.txt"])["total"] == 2
    assert rack.ok("glob", pattern="*.log", dir_path="d", case_sensitive=False, respect_git_ignore=True)["total"] == 1

    rack.ok("edit", file_path="d/a.txt", old_string="o", new_string="0", allow_multiple=True, instruction="Zeros")
    rack.ok("apply_patch", patchText="*** Begin Patch\n*** Add File: n.txt\n+n\n*** End Patch")
    rack.ok("write", path="w.txt", file_text="", mode="", line_endings="")
    assert (rack.get("d/a.txt"), rack.get("n.txt"), rack.get("w.txt")) == ("0ne\ntw0\nthree\n", "n\n", "")
    assert "limit must be a whole number" in rack.fails("invalid_arguments", "read", path="n.txt", limit="many")


def test_bash(shell):
    shell.put("d/x")
    with shell.serve() as server:
        assert runs(server, "echo hi", description="Greet", timeout="") == "hi\n"
        assert (
            runs(server, ["bash", "-lc", "echo $((1 + 1))"], justification="Add", sandbox_permissions="use_default")
            == "2\n"
        )
        assert runs(server, ["printf", "%s|", "a b", "$HOME", "it's", ""], timeout_ms=9000) == "a b|$HOME|it's||"
        assert runs(server, '[ "a" ]') == ""
        assert runs(server, "ls", dir_path="d", is_background=False) == "x\n"
    assert shell.explain("bash", command=["rm", "-rf", "/"])["tier"] == "T4"
    for escalation in ({"dangerouslyDisableSandbox": True}, {"sandbox_permissions": "require_escalated"}):
        assert shell.verdict("bash", command="true", **escalation) == "ask"


def test_a_timeout_beside_a_description_is_in_milliseconds(shell):
    assert shell.sh("sleep 60", description="Wait", timeout=5000)["timed_out"]
    assert not shell.sh("sleep 1", description="Wait", timeout=600)["timed_out"]


def test_web_fetch_takes_a_prompt(web):
    site = web.site(lambda request: (200, {"Content-Type": "text/plain"}, "the page"))
    assert web.ok("web_fetch", url=site.url, prompt="What does it say?")["content"] == "the page"
    assert web.ok("web_fetch", prompt=f"Summarise {site.url}/a.")["content"] == "the page"
    assert "url" in web.fails("invalid_arguments", "web_fetch", prompt="Summarise the news")


def test_a_missing_path_names_the_nearest_that_may_be_named(rack):
    for name in ("src/shop/cart.py", "tests/cart.py", "src/shop/Order.tsx", "vault/plans.txt"):
        rack.put(name)
    rack.configure('[files]\ndeny_paths = ["vault"]\n')
    for wrong, meant in (
        ("src/shop/carts.py", "src/shop/cart.py"),
        ("shop/cart.py", "src/shop/cart.py"),
        ("src/shpo/order.ts", "src/shop/Order.tsx"),
    ):
        assert f"did you mean {meant}?" in rack.fails("not_found", "read", path=wrong)
    assert "src/shop/cart.py?" in rack.fails("not_found", "edit", path="src/cart.py", old_text="a", new_text="b")
    assert "src/shop?" in rack.fails("not_found", "grep", pattern="a", path="shops")
    assert "vault" not in rack.fails("not_found", "read", path="plans.txt")


@pytest.mark.parametrize(
    "in_file, sent, named",
    [
        ("pay 10\u00a0euros", "pay 10 euros", "a no-break space (U+00A0) where yours has a space"),
        ("pay\u200b 10 euros", "pay 10 euros", "an invisible character (U+200B)"),
        ("a long line in which\tthe tab is far in", "which the", "a tab where yours has a space"),
        ("say \u201chi\u201d now", '"hi" now', "(U+201C)"),
        ("cafe\u0301 au lait", "caf\u00e9 au lait", "a separate accent (U+0301)"),
        ("p\u0430y 10", "pay 10", "(U+0430) where yours has a"),
        ("pay  10 euros", "pay 10 euros", "a space where yours has 1"),
    ],
)
def test_no_match_names_what_cannot_be_seen(rack, in_file, sent, named):
    rack.put("a.txt", f"first\n{in_file}\nlast\n")
    text = rack.fails("no_match", "edit", path="a.txt", old_text=sent, new_text="x")
    assert "At line 2, the file has" in text and named in text
    assert named in rack.fails("no_match", "apply_patch", patch=f"--- a/a.txt\n+++ b/a.txt\n@@\n-{sent}\n+x\n")


def test_write_says_what_it_did_and_a_short_hash_guards_it(rack):
    assert rack.text("write", path="a.txt", content="one\n").startswith("Created a.txt")
    assert rack.text("write", path="a.txt", content="1\n").startswith("Replaced all of a.txt (4 bytes before, 2 now")
    assert rack.text("write", path="a.txt", content="2\n", mode="append").startswith("Appended to a.txt")

    read = rack.call("read", path="a.txt")
    short = read["text"].removesuffix("]").split("sha256 ")[1]
    assert short == read["data"]["sha256"][:12]
    rack.fails("invalid_arguments", "write", path="a.txt", content="x", expected_sha256=short[:3])
    rack.ok("edit", path="a.txt", old_text="1", new_text="3", expected_sha256=short)
    rack.fails("conflict", "write", path="a.txt", content="x", expected_sha256=short)


def test_a_stray_nul_leaves_a_file_text(rack):
    source = b"// joins two names\n" * 3 + b"const joinKey = (a, b) => a + '\0' + b;\njoinKey(1, 2);\n"
    rack.put("early.ts", source)
    rack.put("late.ts", b"// filler\n" * 20_000 + source)
    rack.put("wide.ts", "joinKey();\n".encode("utf-16-le"))
    rack.put("program.bin", b"\x7fELF\0\0\0\x01joinKey\0")
    found = [("early.ts", 4), ("early.ts", 5), ("late.ts", 20_004), ("late.ts", 20_005), ("wide.ts", 1)]
    assert lines(rack.ok("grep", pattern="joinKey")) == found
    assert "program.bin is binary; its bytes do match" in rack.text("grep", pattern="joinKey", path="program.bin")
    rack.ok("edit", path="early.ts", old_text="(1, 2)", new_text="(3, 4)")
    assert (rack.work / "early.ts").read_bytes() == source.replace(b"1, 2", b"3, 4")


def test_globs_as_people_mean_them(rack):
    decomposed = unicodedata.normalize("NFD", "thé.txt")
    for name in ("app/[[...user-id]]/page.ts", "café.txt", decomposed, "packages/core/notes.md", "{{name}}/a.cfg"):
        rack.put(name, "text")
    (rack.work / "core").symlink_to("packages/core")
    (rack.work / "CLAUDE.md").symlink_to("packages/core/notes.md")
    (rack.work / "out").symlink_to(rack.outside)
    for pattern, found in (
        ("app/[[...user-id]]/*.[jt]s", ["app/[[...user-id]]/page.ts"]),
        ("caf?.txt", ["café.txt"]),
        ("caf??.txt", []),
        ("caf[éè].txt", ["café.txt"]),
        ("thé.*", [decomposed]),
        ("core/*.md", ["packages/core/notes.md"]),
        ("**/CLAUDE.md", ["CLAUDE.md"]),
        ("{{name}}/*", ["{{name}}/a.cfg"]),
    ):
        assert rack.ok("glob", pattern=pattern)["files"] == found, pattern
    assert lines(rack.ok("grep", pattern="text", include="core/*.md")) == [("packages/core/notes.md", 1)]
    rack.fails("denied", "glob", pattern="out/*")


def test_a_dry_run_needs_no_right_to_write(rack):
    rack.put("a.txt", "one\n")
    rack.put(".mcp.json", "{}")
    change = rack.ok("write", path="b.txt", content="b")["change_id"]
    rack.flags = ["--read-only"]
    before = rack.tree()
    for tool, arguments in (
        ("edit", {"path": "a.txt", "old_text": "one", "new_text": "two"}),
        ("edit", {"path": ".mcp.json", "old_text": "{}", "new_text": "[]"}),
        ("apply_patch", {"patch": "--- a/a.txt\n+++ b/a.txt\n@@\n-one\n+two\n"}),
        ("atomic_ops", {"action": "replace", "pattern": "one", "replacement": "two"}),
        ("atomic_ops", {"action": "move", "source": "a.txt", "destination": "c.txt"}),
        ("file_ops", {"action": "delete", "path": "a.txt"}),
        ("undo", {"change_id": change}),
    ):
        assert "nothing written" in rack.text(tool, **arguments, dry_run=True), tool
        rack.fails("denied", tool, **arguments)
    assert rack.tree() == before
    rack.put(".env", "A=made-up\n")
    rack.fails("denied", "edit", path=".env", old_text="A", new_text="B", dry_run=True)


@pytest.mark.parametrize(
    "name, text, pattern",
    [
        ("a.py", "def f(a):\n    pass\ndef f(a) -> int:\n    return 1\n", "def f($$$A): $$$B"),
        ("a.py", "class A:\n    pass\nclass A(Base):\n    pass\n", "class A: $$$B"),
        ("a.rs", "fn f(a: u8) {\n}\nfn f<T>(a: T) -> u8 { 1 }\n", "fn f($$$A) { $$$B }"),
        ("a.ts", "function f(a) {\n}\nfunction f(a): number { return 1 }\n", "function f($$$A) { $$$B }"),
    ],
)
def test_a_pattern_finds_definitions_that_say_more_than_it(rack, name, text, pattern):
    rack.put(name, text)
    assert rack.ok("atomic_ops", action="search", pattern_type="ast", pattern=pattern)["count"] == 2
    replace = {"action": "replace", "pattern_type": "ast", "pattern": pattern, "replacement": pattern, "dry_run": True}
    assert f"{name}:3 was left" in rack.text("atomic_ops", **replace)


def test_waiting_for_output_and_for_a_port(shell):
    port = free_port()
    serve = f"import socket, time; s = socket.create_server(('127.0.0.1', {port})); time.sleep(60)"
    noise = "seq 50000; printf rea; sleep 0.2; echo dy on 3000; seq 50000"
    command = f"echo early; sleep 0.3; {noise}; sleep 0.3; {python(serve)}"
    with shell.serve() as server:
        job = server.data("bash", command=command, background=True)["job_id"]
        wait = {"action": "wait", "job_id": job}
        assert server.data("job", **wait, until="^early$")["reached"]
        assert server.data("job", **wait, until=r"^ready on \d+$")["reached"]
        listening = server.data("job", **wait, port=port)
        assert listening["reached"] and listening["running"]
        text = server.text("job", **wait, until="ready", port=free_port(), timeout=0.1)
        assert "no new output has matched ready; the job does not listen on port" in text
        other = server.data("bash", command="sleep 5", background=True)["job_id"]
        assert not server.data("job", action="wait", job_id=other, port=port, timeout=0.1)["reached"]

        job = server.data("bash", command="sleep 0.2; exit 3", background=True)["job_id"]
        ended = server.data("job", action="wait", job_id=job, until="ready")
        assert (ended["reached"], ended["exit_code"]) == (False, 3)


@pytest.mark.parametrize(
    "command",
    [
        "read -p 'Name? ' name; echo got $name",
        "read -t 60 name; echo got $name",
        python("import getpass; print('got', getpass.getpass())"),
        python("import readline; print('got', input('> '))"),
    ],
)
def test_a_terminal_command_returns_at_its_prompt(either_sandbox, command):
    with either_sandbox.serve() as server:
        asking = server.call("bash", command=f"printf 'Working: '; sleep 0.8; echo done; {command}", tty=True)
        assert asking["content"][0]["text"].startswith("waiting for input (job j1")
        assert "done" in asking["structuredContent"]["data"]["stdout"]
        assert "got Ada" in server.data("job", action="write", job_id="j1", input="Ada\n", until="got")["stdout"]


def test_git_status_has_the_branch_and_what_is_in_progress(rack):
    rack.git("init", "-b", "main")
    assert rack.ok("git_status")["branch"] == "main"
    for branch, text in (("main", "base"), ("topic", "mine"), ("main", "theirs")):
        if text != "base":
            rack.git("checkout", *(["-b", branch, "--track", "main"] if branch == "topic" else [branch]))
        rack.put("a.txt", text)
        rack.git("add", "-A"), rack.git("commit", "-m", text)
    rack.git("checkout", "topic")
    assert rack.text("git_status") == "## topic...main [ahead 1, behind 1]\nNothing has changed."

    with pytest.raises(Exception, match="rebase"):
        rack.git("rebase", "main")
    assert rack.ok("git_status") == {"branch": "topic", "operation": "rebase", "output": "UU a.txt\n"}
    assert "rebase in progress on topic, at step 1 of 1" in rack.text("git_status")


def test_the_server_introduces_itself(shell):
    def instructions():
        with shell.serve(handshake=False) as server:
            hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
            return server.request("initialize", hello)["result"]["instructions"]

    shell.flags.append("--allow-external")
    text = instructions()
    assert len(text) < 2000 and all(word in text for word in (str(shell.work), "browser", "PDF", "undo", "list_tools"))
    shell.flags = ["--tools", "grep"]
    assert instructions() == f"The workspace is {shell.work}, and relative paths are in it."


def test_the_first_touch_of_a_folder_mentions_its_instructions(rack):
    for name in ("AGENTS.md", "a/AGENTS.md", "a/x.txt", "b/AGENTS.md", "c/AGENTS.md", "d/AGENTS.md"):
        rack.put(name, "Use tabs")
    with rack.serve() as server:
        assert server.text("read", path="a/x.txt").endswith("read AGENTS.md, a/AGENTS.md]")
        assert "AGENTS" not in server.text("read", path="a/x.txt")
        assert server.text("write", path="b/new/y.txt", content="").endswith("read b/AGENTS.md]")
        assert "instructions" not in server.text("read", path="c/AGENTS.md")
        server.call("context_explain", path="d")
        assert "AGENTS" not in server.text("write", path="d/y.txt", content="")


def test_memory_follows_the_repository(rack):
    def in_folder(folder, tool, **arguments):
        rack.flags = ["--workspace", str(folder)]
        return rack.call(tool, **arguments)

    # While there is no repository, each folder is a project, as all were in earlier releases.
    package, tree = rack.put("package/a.py").parent, rack.outside / "tree"
    in_folder(rack.work, "memory_save", content="The tests run with tox", key="runner")
    in_folder(package, "memory_save", content="The tests run with nox", key="runner")
    assert "nox" not in in_folder(rack.work, "memory_search", query="tests")["text"]
    exported = str(rack.outside / "all.jsonl")
    assert rack.cli("memory", "export", exported).returncode == 0

    rack.git("init"), rack.git("add", "-A"), rack.git("commit", "-m", "start"), rack.git("worktree", "add", str(tree))
    in_folder(tree, "memory_save", content="The tests need a database")
    for folder in (rack.work, package, tree):
        assert len(in_folder(folder, "memory_search", query="tests")["data"]["results"]) == 3
        assert "nox" in in_folder(folder, "memory_get", id="runner")["text"]
    assert rack.cli("memory", "import", exported).returncode == 0
    assert len(in_folder(tree, "memory_search", query="tests")["data"]["results"]) == 3

    # A `.git` file can claim any repository.
    (rack.user / "forged").mkdir()
    (rack.user / "forged/.git").write_text((tree / ".git").read_text())
    assert in_folder(rack.user / "forged", "memory_search", query="tests")["data"]["results"] == []


def test_skills_deep_down_and_at_a_monorepos_top(rack):
    for folder in (
        ".agents/skills/top",
        "app/.claude/skills/.curated/a/b/c/deep",
        "app/packages/ui/.agents/skills/inner",
    ):
        rack.put(f"{folder}/SKILL.md", "---\ndescription: Take notes\n---\nBody\n")
    rack.put(".agents/skills/top/more.md", "More")
    unreadable = {
        "lfs": "version https://git-lfs.github.com/spec/v1\noid sha256:00\n",
        "link": "../top/SKILL.md",
        "noise": bytes(range(129, 256)),
        "page": "<!DOCTYPE html>\n<title>Not found</title>\n",
    }
    for name, content in unreadable.items():
        rack.put(f"app/.agents/skills/{name}/SKILL.md", content)
    rack.git("init")
    rack.flags = ["--workspace", str(rack.work / "app")]
    found = rack.ok("skill_search")
    assert sorted(skill["name"] for skill in found["skills"]) == ["deep", "inner", "top"]
    assert len(found["skipped"]) == len(unreadable)
    assert rack.ok("skill_resource", name="top", path="more.md")["content"] == "More"
