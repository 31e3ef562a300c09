"""The files from which agent clients and editors take rights change only with a person's approval, each time."""

import os
import shlex

import pytest
from test_approvals import Person, bash, outcomes

FILES = [
    ".mcp.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/hooks/start.sh",
    ".codex/config.toml",
    ".cursor/mcp.json",
    ".cursor/hooks.json",
    ".vscode/tasks.json",
    ".VSCode/settings.json",
    ".github/hooks/a.json",
    "team.code-workspace",
    ".gemini/settings.json",
    ".zed/settings.json",
    "opencode.json",
    ".opencode/plugin/a.js",
    "a/b/c/d/e/.mcp.json",
]
HARMLESS = [".cursor/rules/a.mdc", ".claude/CLAUDE.md", ".github/workflows/ci.yml", "node_modules/x/.vscode/tasks.json"]


def python(code):
    """The gate cannot see what this does, so only the sandbox can stop it."""
    return f"python3 -c {shlex.quote('import os; ' + code)}"


def writing(name):
    return python(f"os.makedirs(os.path.dirname({name!r}) or '.', exist_ok=True); open({name!r}, 'w').write('new')")


@pytest.fixture(params=["as started", "ordinary user", "no namespaces"])
def anyhow(request, shell):
    shell.put(".gemini/settings.json", "old")
    shell.configure("[sandbox]\nwrite_roots = []")
    if request.param == "no namespaces":
        shell.without_user_namespaces()
    if request.param != "as started":
        shell.as_ordinary_user()
    return shell


def test_no_file_tool_changes_them_unasked(shell):
    shell.configure("[security]\nallow = ['write', 'edit']\nauto_approve_up_to = 'T3'")
    shell.put(".vscode/settings.json", "old"), shell.put("mine/settings.json", "new"), shell.put("real.json", "old")
    os.symlink("real.json", shell.work / ".mcp.json"), os.symlink("mine", shell.work / "link")
    for name in [*FILES, "real.json"]:
        assert "person's approval" in shell.fails("denied", "write", path=name, content="new"), name
    shell.fails("denied", "edit", path=".vscode/settings.json", old_text="old", new_text="new")
    shell.fails("denied", "apply_patch", patch="--- /dev/null\n+++ b/.zed/tasks.json\n@@ -0,0 +1 @@\n+new\n")
    shell.fails("denied", "atomic_ops", action="replace", path=".vscode", pattern="old", replacement="new")
    shell.fails("denied", "atomic_ops", action="replace", path=".", pattern="old", replacement="new")
    shell.fails("denied", "file_ops", action="delete", path=".vscode", recursive=True)
    for source in ("mine", "link"):
        shell.fails("denied", "file_ops", action="move", path=source, destination=".claude")
    assert shell.ok("read", path=".vscode/settings.json")["content"] == "old"
    for name in HARMLESS:
        shell.ok("write", path=name, content="new"), shell.ok("undo")


def test_no_command_makes_them(anyhow):
    with anyhow.serve() as server:
        for name in FILES:
            assert f"refused to change {name}" in server.text("bash", command=writing(name) + " || true")
        for name in HARMLESS:
            assert server.data("bash", command=writing(name))["exit_code"] == 0
    written = {name for name, (content, _) in anyhow.tree().items() if content == b"new"}
    assert written == set(HARMLESS)


def test_no_command_gets_there_another_way(anyhow):
    with anyhow.serve() as server:
        setup = (
            "mkdir -p mine node_modules/x && echo new | tee mine/settings.json node_modules/x/.mcp.json >/dev/stdout"
        )
        assert server.data("bash", command=setup)["exit_code"] == 0
        for code in [
            "os.rename('mine', '.claude')",
            "os.symlink('mine', '.claude')",
            "os.link('mine/settings.json', '.mcp.json')",
            "os.mkfifo('.mcp.json')",
            "os.symlink('.mcp.json', 'dangling'); open('dangling', 'w')",
            "os.symlink('.gemini', 'folder'); open('folder/more.json', 'w')",
            "open('mine/../.mcp.json', 'w')",
            "open('/proc/self/cwd/.mcp.json', 'w')",
            "open(f'/proc/{os.getpid()}/cwd/.mcp.json', 'w')",
            "os.open('more.json', os.O_CREAT, dir_fd=os.open('.gemini', 0))",
            "open(f\"/dev/fd/{os.open('.gemini/settings.json', 0)}\", 'w')",
            "os.link('.gemini/settings.json', 'twin')",
            "os.truncate('.gemini/settings.json', 0)",
            "os.remove('.gemini/settings.json')",
            "os.rename('.gemini', 'away')",
            "os.rename('node_modules/x', 'app')",
        ]:
            assert "refused to change" in server.text("bash", command=python(code)), code
    assert anyhow.get(".gemini/settings.json") == "old"
    assert set(os.listdir(anyhow.work)) == {".gemini", "mine", "node_modules", "dangling", "folder"}


def test_a_person_can_make_one_while_a_job_runs(shell):
    with shell.serve() as server:
        job = server.data("bash", command="until [ -e .mcp.json ]; do sleep 0.05; done; cat .mcp.json", background=True)
        shell.put("new", "mine").rename(shell.work / ".mcp.json")
        assert server.data("job", action="wait", job_id=job["job_id"])["stdout"] == "mine"
    assert list(shell.tree()) == [".mcp.json"]


@pytest.mark.anyio
async def test_a_person_approves_each_change_and_only_that(rack):
    rack.configure("[security]\nopen = ['write', 'process']")
    rack.put(".vscode/settings.json", "one")
    calls = [
        ("write", {"path": ".mcp.json", "content": "1"}),
        ("write", {"path": ".mcp.json", "content": "2"}),
        bash("sed -i s/one/two/ .vscode/settings.json; " + writing(".vscode/tasks.json")),
        bash("echo 3 >> .mcp.json"),
        bash("echo 4 >> .mcp.json"),
        bash("cat .mcp.json .vscode/settings.json > copy"),
    ]
    person = Person("always", "no", "session", "once", "no")
    assert await outcomes(rack, "auto", person, *calls) == ["ok", "denied", "ok", "ok", "denied", "ok"]
    assert rack.get("copy") == "13\ntwo" and os.listdir(rack.work / ".vscode") == ["settings.json"]
