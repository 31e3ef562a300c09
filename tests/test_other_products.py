"""Calls and settings as Aleph, Alisio, Mister Morph, OpenAlice and Ryvos document them; see docs/switching.md."""

import json
import re

import pytest
from conftest import PROJECT
from loopback import page

OPEN = [f"--allow-{effect}" for effect in ("write", "process", "external", "mcp", "agents")]
URL, TAB, REF = "https://example.com/", {"tab_id": "t1"}, {"ref_id": "e1"}
# The other tests hold what these do. Here each name, action and argument must pass the gate as it is written there.
ACCEPTED = {
    "bash": [{"command": "cargo test --release"}, {"cmd": "ls file_cache_dir/", "run_in_subtask": True}],
    "powershell": [{"command": r"cat file_cache_dir\foo.txt"}],
    "code_exec": [
        {"language": language, "code": "1", "working_dir": ".", "timeout": 60}
        for language in ("shell", "python", "javascript")
    ],
    "web_fetch": [
        {"url": "https://api.github.com/repos/rust-lang/rust", "headers": {"Accept": "application/json"}},
        {"url": "https://docs.rs/tokio/latest/tokio/"},
    ],
    "webfetch": [{"url": "https://example.com"}],
    "url_fetch": [
        {"url": URL, "method": method, "download_path": "a", "auth_profile": "p"}
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE")
    ],
    "youtube": [{"url": "https://www.youtube.com/watch?v=dQw4w9WgXcQ"}],
    "browser": [
        {"action": "start", "headless": True},
        {"action": "stop"},
        {"action": "open_tab", "url": URL},
        {"action": "list_tabs"},
        {"action": "navigate", **TAB, "url": URL},
        *({"action": action, **TAB} for action in ("close_tab", "snapshot")),
        *({"action": action, **TAB, **to} for action in ("click", "hover") for to in (REF, {"selector": "a"})),
        *({"action": action, **TAB, **REF, "text": "a"} for action in ("type", "fill")),
        {"action": "scroll", **TAB, "direction": "down"},
        {"action": "screenshot", **TAB, "full_page": True},
        {"action": "evaluate", **TAB, "js": "1"},
    ],
    "desktop": [{"action": "screenshot"}],
    "snapshot_capture": [
        {"target": "region", "region": {"x": 0, "y": 0, "width": 9, "height": 9}}
        | dict.fromkeys(("include_ax", "include_vision", "include_image"), True)
    ],
    "vision": [{"action": "ocr", "image": "a.png"}],
    "image_generate": [{"prompt": "a", "provider": "default", "size": "512x512"}],
    "speech_generate": [{"text": "a"}],
    "pdf_generate": [{"content": "a", "template": "report"}],
    "canvas_show": [{"content": "a", "type": "markdown"}],
    "ask_user": [{"question": "a", "options": ["b"]}],
    "ask_user_question": [{"questions": [{"question": "a"}] * 4}],
    "mcp_read_resource": [{"uri": "server:file:///path"}],
    "mcp_get_prompt": [{"name": "server:prompt_name", "arguments": {"a": "b"}}],
    "spawn": [
        {"prompt": "a", "tools": ["read_file"], "observe_profile": profile}
        for profile in ("default", "long_shell", "web_extract")
    ],
    "acp_spawn": [{"agent": "a", "prompt": "a"}],
    "plan_create": [{"task": "a"}],
    "message": [
        {"action": action, "channel": "telegram:1", "content": "a", "message_id": "1"}
        for action in ("send", "reply", "edit", "delete", "react")
    ],
    "message_react": [{"emoji": "👀", "message_id": "1", "is_big": True}],
    "contacts_send": [{"contact_id": "tg:1", "message_text": "a"}],
    **{f"telegram_send_{kind}": [{"path": "a"}] for kind in ("voice", "photo", "file")},
    "todo_update": [
        {"action": "add", "content": "a", "people": []},
        {"action": "complete", "content": "a"},
        {"action": "add_recurring", "content": "a", "repeat": "daily"},
    ],
}
SETTINGS = """
    tools.read_file.deny_paths = ['secret']
    tools.write_file.max_bytes = 100
    files.deny_paths = ['hidden']
    tools.powershell.enabled = true
    tools.web_search.max_results = 3
    tools.plan_create.max_steps = 3
    tools.spawn.enabled = true
    tools.acp_spawn.enabled = true
    tools.url_fetch.enabled = true
    tools.contacts_send.enabled = true
    tools.todo_update.enabled = true
    security.sub_agent_policy = { auto_approve_up_to = 'T0', deny_above = 'T2' }
    auth_profiles.p = { secret_env = 'KEY', url_prefixes = ['https://example.com/'] }
    acp.agents.a.command = 'true'
    mcp.servers.server.command = 'true'
    model = { provider = 'openai', base_url = 'http://127.0.0.1:9/v1', name = 'm' }
    image = { provider = 'openai', base_url = 'http://127.0.0.1:9/v1', name = 'm' }
    telegram = { token_env = 'KEY', allowed_chat_ids = [1] }
"""


def test_every_name_action_argument_and_setting_is_accepted(rack):
    rack.flags, rack.env["KEY"] = OPEN, "key-0123456789"
    rack.configure(SETTINGS)
    rack.put("a.png")
    rack.put("hidden")
    rack.put("secret")
    (rack.home / "state/files/contacts").mkdir(parents=True)
    (rack.home / "state/files/contacts/ACTIVE.md").write_text("```yaml\ncontact_id: tg:1\n```")
    answers = [(tool, one, rack.explain(tool, **one)) for tool, calls in ACCEPTED.items() for one in calls]
    assert [answer for answer in answers if answer[2]["verdict"] != "allow"] == []
    assert [rack.sh(f"cat {name}")["exit_code"] for name in ("a.png", "hidden")] == [0, 1]
    assert [rack.verdict("read_file", path=name) for name in ("a.png", "secret")] == ["allow", "deny"]
    assert rack.verdict("bash", cmd="rm -rf /") == "ask"
    assert "read" in rack.fails("unknown_tool", "raed") and rack.fails("unknown_tool", "invalid")


def test_the_examples_on_files(rack):
    rack.flags += ["--root", "/etc", "--root", str(rack.outside)]
    main = rack.put("src/main.rs", "fn main() {}\n" * 60)
    rack.put("file.rs", "old\n")
    assert rack.ok("read", path="src/main.rs", start_line=1, end_line=50)["end_line"] == 50
    rack.ok("write", path="output.txt", content="Hello, world!")
    rack.ok(
        "edit", path="src/main.rs", operations=[{"type": "replace", "start": 10, "end": 12, "content": "new code here"}]
    )
    assert rack.ok("glob", pattern="**/*.rs", base_dir=".")["files"] == ["file.rs", "src/main.rs"]
    assert len(rack.ok("grep", pattern="fn main", path="src/", include="*.rs")["matches"]) == 57
    rack.ok("apply_patch", patch="--- a/file.rs\n+++ b/file.rs\n@@ -1,3 +1,3 @@\n-old\n+new")
    assert (rack.get("file.rs"), rack.get("output.txt")) == ("new\n", "Hello, world!")

    def file_ops(action, **arguments):
        return rack.ok("file_ops", action=action, **arguments)

    assert file_ops("read", path="/etc/hostname", encoding="utf-8")["path"] == "/etc/hostname"
    file_ops("write", path=f"{rack.outside}/output.txt", content="Hello, Aleph!")
    for pattern in ("*.rs", r".*\.rs$"):
        assert file_ops("search", path=str(main.parent), pattern=pattern, recursive=True)["files"] == ["src/main.rs"]
    file_ops("mkdir", path="d")
    file_ops("copy", source="file.rs", destination="d/a")
    file_ops("move", source="d/a", destination="d/b")
    file_ops("edit", path="d/b", edits=[{"old_text": "new", "new_text": "newer"}])
    rack.ok("atomic_ops", action="replace", path="d", pattern="newer", replacement="newest")
    rack.ok("atomic_ops", action="move", path=".", source="d/b", destination="d/c")
    assert rack.ok("atomic_ops", action="search", path=".", pattern="newest")["files"] == ["d/c"]
    assert [entry["path"] for entry in file_ops("list", path="d", recursive=True)["entries"]] == ["d/c"]
    for path in ("d/c", "d"):
        file_ops("delete", path=path)

    first = rack.ok("write_file", path="file_state_dir/a", content="one", mode="overwrite")["sha256"]
    rack.ok("write_file", path="file_state_dir/a", content=" two", mode="append")
    second = rack.ok("edit_file", path="file_state_dir/a", oldText="two", newText="2")["sha256"]
    assert first != second == rack.ok("read_file", path="file_state_dir/a")["sha256"]
    assert {"truncated", "next_offset"} <= set(rack.ok("list_files", path="src"))
    assert rack.ok("search_text", pattern="Hello")["matches"][0]["line"] == 1


def test_the_examples_on_commands(shell):
    shell.use("node")
    shell.put("a.rs")
    shell.git("init")
    shell.git("add", ".")
    shell.git("commit", "-m", "first")
    shell.put("a.rs", "new\n")
    assert (
        shell.ok("bash", cmd="find . -name '*.rs' | wc -l", working_dir=str(shell.work), timeout=30)["stdout"] == "1\n"
    )
    assert "3.14159" in shell.text("code_exec", language="python", code="import math\nprint(math.pi)")
    short = ["rev-parse", "--short", "HEAD"]
    assert shell.ok("run_process", command="git", args=short)["stdout"] == shell.git(*short)
    assert re.fullmatch(rf"{shell.work}\nv\d.*\n", shell.ok("shell", command="pwd && node --version")["stdout"])
    assert shell.ok("git_status")["output"].strip() == "M a.rs" and "+new" in shell.ok("git_diff")["output"]
    assert shell.ok("execute", code="return callTool('read_file', {path: 'a.rs'})")["value"]["path"] == "a.rs"


def test_the_examples_on_memory_skills_and_discovery(rack):
    saved = rack.ok("memory_write", key="project_context", content="This is a Rust workspace with 10 crates")
    fact = rack.ok("memory_store", content="My coding preferences: tabs", tags=["style"])["id"]
    assert rack.ok("memory_search", query="What are my coding preferences?", max_results=10)["results"][0]["id"] == fact
    assert rack.ok("memory_search", query="deployment configuration")["results"] == []
    assert "tabs" in rack.text("memory_browse", action="list") and rack.ok("memory_forget", fact_id=fact)["forgotten"]
    assert [rack.ok("memory_pin", id=saved["id"], pinned=value)["pinned"] for value in (True, False)] == [True, False]
    for tool, arguments in (("memory_get", saved), ("memory_timeline", saved), ("memory_context", {})):
        assert "10 crates" in rack.text(tool, **{key: arguments[key] for key in arguments if key == "id"})
    assert rack.ok("memory_forget", id=saved["id"], hard=True)["forgotten"]

    rack.put(".agents/skills/tea/SKILL.md", "---\nname: tea\ndescription: Brew\n---\nBoil")
    rack.put("AGENTS.md", "Use tabs")
    assert "tea" in rack.text("list_skills") and rack.ok("skill_search", query="zzz")["skills"] == []
    assert rack.ok("skill_read", skill_name="tea")["instructions"] == "Boil"
    assert "Boil" in rack.ok("skill_resource", name="tea", path="SKILL.md")["content"]
    assert rack.ok("context_explain", path=".")["scopes"][-1]["content"] == "Use tabs"
    assert "grep" in rack.text("list_tools", category="files")
    assert "pattern" in rack.ok("get_tool_schema", tool_name="search_text")["input_schema"]["properties"]
    assert "plain text" in rack.fails("unavailable", "ask_user_question", questions=[{"question": "a"}])


@pytest.mark.parametrize("tool", ["search", "websearch", "web_search"])
def test_the_examples_on_search(web, tool):
    def respond(request):
        return (
            page("<title>Are you a bot?</title>")
            if "2025" not in request.path
            else (200, {}, {"results": [{"title": "a", "url": URL}]})
        )

    web.site(respond, settings="[web_search]\nprovider = 'searxng'\nbase_url = 'URL'")
    assert web.ok(tool, query="Rust async trait patterns 2025", engine="searxng")["results"][0]["url"] == URL
    web.fails("unavailable", tool, query="any")


def test_the_examples_on_agents(agent):
    agent.model(lambda body: "Compared")
    agent.flags = OPEN
    prompt, tools = (
        "Research the best Rust HTTP frameworks and write a comparison",
        ["web_search", "web_fetch", "read", "write"],
    )
    with agent.serve() as server:
        assert server.data("spawn_agent", prompt=prompt, tools=tools)["output"] == "Compared"
        key = server.data("sessions_spawn", prompt=prompt, model="m", thinking=True)["task_id"]
        assert server.data("task_wait", task_id=key)["status"] == "done"
        server.call("sessions_send", session_key=key, message="More")
        assert server.data("task_wait", task_id=key)["tokens"] == 200
        task = server.data("task", prompt=prompt, subagent_type="explore")["task_id"]
        assert server.data("task_status", task_id=task)["agent"] == "explore"
        assert server.data("send_message", task_id=task, message="More")["status"] != "done"


def test_the_page_on_switching_names_only_tools_that_exist(rack):
    rows = re.findall(
        r"^\| (`.*?`) \| `(\w+)` \|$", (PROJECT / "docs/switching.md").read_text().split("##")[0], re.MULTILINE
    )
    pairs = [(other, ours) for others, ours in rows for other in re.findall(r"`(\w+)`", others)]
    assert len(pairs) > 15
    for other, ours in pairs:
        assert json.loads(rack.cli("check", other, "--json", "--tools", "read").stdout)[0]["tool"] == ours


def test_a_models_first_guesses_work_or_are_all_named(shell):
    shell.git("init")
    shell.put("d/a.txt", "one\ntwo\n")
    shell.git("add", ".")
    assert shell.ok("read", file_path="d/a.txt", offset=2, limit=1)["content"].strip() == "two"
    assert shell.ok("grep", query="two", output_mode="files_with_matches", head_limit=1)["files"] == ["d/a.txt"]
    shell.ok("edit", path="d/a.txt", old_str="two", new_str="2")
    shell.ok("bash", cmd="touch new", workdir="d")
    assert "untracked files are not shown" in shell.text("git_diff")
    assert "colour or why" in shell.fails("invalid_arguments", "bash", command="ls", colour=1, why="x")
