"""What a command changes is reported, and can be taken back, whether the sandbox watches it or a scan finds it."""

import json
import os
import signal
import time
from pathlib import Path

import pytest
from conftest import Sleep
from local_services import eventually

COMMIT = "git -c user.name=test -c user.email=test@example.com commit"


@pytest.fixture(params=["watched", "scanned"])
def either(request, shell):
    shell.is_scanned = request.param == "scanned"
    if shell.is_scanned:
        shell.flags += ["--sandbox", "off"]
    return shell


def work_in_progress(rack):
    """A repository with a clean, a modified, a staged, an untracked and an ignored file, a branch and a stash."""
    for name in ("src/clean.py", "src/edited.py", "src/staged.py"):
        rack.put(name, f"{name}\n")
    rack.put(".gitignore", "local.db\ntarget/\ndata/\n")
    rack.git("init", "-q", "-b", "main")
    rack.git("add", ".")
    rack.git("commit", "-qm", "start")
    rack.git("branch", "topic")
    rack.put("src/edited.py", "stashed\n")
    rack.git("stash", "-q")
    rack.put("src/edited.py", "edited\n")
    rack.put("src/staged.py", "staged\n")
    rack.git("add", "src/staged.py")
    rack.put("src/new.py", b"caf\xe9\r\n").chmod(0o755)
    rack.put("local.db", b"\0rows")
    (rack.work / "link").symlink_to("src/new.py")
    (rack.work / "empty").mkdir(mode=0o750)


def state(rack):
    """The files, and what git says of itself. Objects may be added, and `git status` refreshes the index."""
    files = {name: entry for name, entry in rack.tree().items() if ".git" not in Path(name).parts}
    if not (rack.work / ".git").exists():
        return files
    questions = (["status", "--porcelain", "--branch"], ["for-each-ref"], ["stash", "list"], ["ls-files", "--stage"])
    return files, [rack.git(*words) for words in questions], rack.git("fsck", "--no-dangling")


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf src empty link",
        "git checkout -- . && git clean -fdx",
        "git branch -D topic; git stash drop; git rm -qf src/clean.py",
        f"git add -A && {COMMIT} -qm next && git checkout -q topic",
        "git stash -u",
        "mv src lib",
        "mv src lib; echo x >> lib/clean.py; mv lib/new.py .; chmod 600 new.py",
        "cd src; mv clean.py t; mv edited.py clean.py; mv t edited.py",
        "mv src/clean.py src/edited.py; mv local.db old.db; : > local.db",
        "chmod -R go= src empty; chmod a-w src/clean.py",
        "rm link; mkdir link; rm -r src; echo file > src; ln -s nowhere empty/dangling",
        "ln src/clean.py twin; echo more >> twin; ln -f local.db src/edited.py",
        "python3 -c \"import mmap; f = open('src/clean.py', 'r+b'); mmap.mmap(f.fileno(), 0)[0] = 33\"",
        "printf x > $'odd\\nname \\xff'; truncate -s 0 local.db",
    ],
)
def test_a_command_is_undone_and_redone(either, command):
    rack = either
    work_in_progress(rack)
    before = state(rack)
    result = rack.sh(command)
    assert (result["exit_code"], result["change_id"]) == (0, "c1"), result
    after = state(rack)
    assert after != before

    redo = rack.ok("undo")["change_id"]
    assert state(rack) == before
    rack.ok("undo", change_id=redo)
    assert state(rack) == after


def test_a_new_file_that_looks_like_a_deleted_one_is_no_move(either):
    # Most file systems give it the number of the deleted one.
    for name, text in [("old", "port=1111"), ("template", "port=2222")]:
        os.utime(either.put(name, text), (1e9, 1e9))
    before = either.tree()
    either.sh("rm old; cp -p template new")
    either.ok("undo")
    assert either.tree() == before


@pytest.mark.parametrize("link", ["ln -f a b", "ln -f b a"])
def test_a_rewind_reaches_every_name_of_a_file(either, link):
    either.put("a", "1\n"), either.put("b", "1\n")
    either.sh(link), either.sh("echo 2 >> a; : >> b")
    redo = either.ok("undo", to="c1")["change_id"]
    assert (either.get("a"), either.get("b")) == ("1\n", "1\n")
    either.ok("undo", change_id=redo)
    assert (either.get("a"), either.get("b")) == ("1\n2\n", "1\n2\n")


def test_writes_through_two_names_of_a_file_are_both_rewound(rack):
    os.link(rack.put("a", "1"), rack.work / "b")
    rack.ok("write", path="a", content="2"), rack.ok("write", path="b", content="3")
    rack.ok("undo", to="c1")
    assert (rack.get("a"), rack.get("b")) == ("1", "1")


def test_a_rewind_leaves_earlier_work_that_was_redone(rack):
    rack.ok("write", path="a", content="1"), rack.ok("write", path="b", content="1")
    rack.ok("undo", change_id=rack.ok("undo", to="c1")["change_id"])
    assert "c4 has redone c1 and c2 as one change" in rack.fails("conflict", "undo", to="c2")

    later = rack.ok("write", path="c", content="1")["change_id"]
    rack.ok("undo", change_id=rack.ok("undo", change_id="c4")["change_id"])
    rack.ok("undo", to=later)
    assert sorted(path.name for path in rack.work.iterdir()) == ["a", "b"]


def test_the_removal_of_a_read_only_folder_is_redone(either):
    either.put("d/f", "a").parent.chmod(0o555)
    either.sh("chmod u+w d; rm -r d")
    either.ok("undo", change_id=either.ok("undo")["change_id"])
    assert not (either.work / "d").exists()


def test_the_rest_of_a_change_is_undone_after_some_of_its_files(either):
    names = [f"src/{folder}/{file}" for folder in ("a", "a-b", "b") for file in "xy"]
    for name in names:
        either.put(name, name)
    before = either.tree()
    either.sh("rm -r src")
    either.ok("undo", paths=["src/a", "src/b/x"])
    assert [name for name in names if (either.work / name).exists()] == ["src/a/x", "src/a/y", "src/b/x"]
    either.ok("undo")
    assert either.tree() == before


def test_what_is_moved_into_an_ignored_folder_outlasts_that_folder(either):
    work_in_progress(either)
    before = state(either)
    either.sh("mkdir target; mv src target/")
    assert either.sh("rm -r target")["change_id"] is None
    either.ok("undo")
    assert state(either) == before


def test_commands_that_only_look_make_no_change(either):
    rack = either
    work_in_progress(rack)
    first = rack.sh("git add src/new.py")["change_id"]
    looks = (
        "touch src/clean.py; git status; git diff; git log; chmod 755 src/new.py; cp link t; rm t; sed -i s/no/x/ src/*"
    )
    assert "[" not in rack.text("bash", command=f"({looks}) > /dev/null").replace("[ran with no sandbox]", "")
    assert [change["change_id"] for change in rack.ok("changes")["changes"]] == [first]
    # The index has been written anew since, and still stages the same.
    rack.ok("undo")
    assert "?? src/new.py" in rack.git("status", "--porcelain")


@pytest.mark.parametrize("setting", ["index.version=4", "core.splitIndex=true", "init.defaultObjectFormat=sha256"])
def test_tracked_files_in_an_ignored_folder_are_covered_and_the_others_are_named(either, setting):
    rack = either
    rack.put(".gitignore", "dist/\n")
    rack.put("dist/deep/kept.js", "kept\n")
    rack.put("dist/built.js", "built\n")
    rack.git("-c", setting, "init", "-q")
    rack.git("-c", setting, "add", "-f", ".gitignore", "dist/deep/kept.js")
    text = rack.text("bash", command="rm -r dist")
    assert "deleted dist/deep/kept.js" in text and "undo does not cover dist/ (ignored)" in text
    assert rack.ok("undo")["not_covered"] == ["dist/ (ignored)"]
    assert rack.get("dist/deep/kept.js") == "kept\n"


def test_the_bytes_come_back_whatever_gits_filters_do(either):
    rack = either
    rack.put(".gitattributes", "*.txt text eol=crlf\n*.rot filter=rot\n")
    rack.git("init", "-q")
    for direction in ("clean", "smudge"):
        rack.git("config", f"filter.rot.{direction}", "tr a-z n-za-m")
    files = {"a.txt": "one\r\ntwo\r\n", "b.rot": "plain\n", "c.md": "as it is\n"}
    for name, content in files.items():
        rack.put(name, content)
    rack.git("add", ".")
    rack.git("commit", "-qm", "start")

    repository = {path: path.stat().st_ctime_ns for path in (rack.work / ".git").rglob("*")}
    rack.sh("rm a.txt b.rot; echo > c.md")
    rack.ok("undo")
    assert {name: rack.get(name) for name in files} == files
    assert {path: path.stat().st_ctime_ns for path in (rack.work / ".git").rglob("*")} == repository


def test_a_clean_checkout_takes_no_room(either):
    rack = either
    for number in range(40):
        rack.put(f"f{number}", os.urandom(100_000))
    rack.git("init", "-q")
    rack.git("add", ".")
    rack.sh("true")
    assert sum(path.stat().st_size for path in (rack.home / "state").rglob("*") if path.is_file()) < 40_000


def test_a_repository_that_a_command_made_goes_whole_unless_someone_has_committed(either):
    rack = either
    rack.put("a", "a")
    rack.sh(f"git init -q && git add a && {COMMIT} -qm one")
    rack.git("branch", "mine")
    assert "mine has changed" in rack.fails("conflict", "undo")
    rack.git("branch", "-D", "mine")
    (rack.work / ".git/packed-refs").unlink(missing_ok=True)
    redo = rack.ok("undo")["change_id"]
    assert list(rack.tree()) == ["a"]
    rack.ok("undo", change_id=redo)
    assert "one" in rack.git("log", "--oneline")


def test_objects_that_git_has_pruned_come_back(shell):
    work_in_progress(shell)
    before = state(shell)
    shell.sh("git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now")
    shell.ok("undo")
    assert state(shell) == before
    assert "stashed" in shell.git("stash", "show", "-p")


def test_destroying_what_nothing_can_bring_back_is_t4(either):
    rack = either
    work_in_progress(rack)
    rack.put("target/debug/built", "x")
    rack.git("clone", "-q", ".", "copy")
    assert [rack.verdict("bash", command=text) for text in ("rm -rf target", "git clean -fdx")] == ["allow"] * 2
    assert (rack.explain("bash", command="rm -rf copy")["tier"] == "T4") == rack.is_scanned

    rack.put("data/survey.csv", "answers")
    for command in (
        "rm -rf .git",
        "rm -r .git/*",
        "rm -rf data",
        "cd data && rm -r ./*",
        "git clean -fdx",
        "find data -delete",
    ):
        assert rack.explain("bash", command=command)["tier"] == "T4", command
    for command in ("git clean -ndx", "git clean -fd", "git clean -fdx src", "rm -rf data/missing"):
        assert rack.explain("bash", command=command)["tier"] == "T3", command


def test_a_large_file_survives_removal_and_its_overwriting_is_reported(shell):
    for name in ("removed", "overwritten"):
        os.truncate(shell.put(name, name), 300 << 20)
    text = shell.text("bash", command="rm removed; echo x > overwritten")
    assert "deleted removed" in text and "undo does not cover overwritten (over 256 MiB)" in text
    shell.ok("undo")
    assert (shell.work / "removed").stat().st_size == 300 << 20


def test_a_write_through_a_name_outside_the_workspace_is_undone(either):
    rack = either
    rack.put("a", "one")
    with rack.serve() as server:
        server.call("bash", command="true")
        os.link(rack.work / "a", rack.outside / "twin")
        (rack.outside / "twin").write_text("the person's")
        assert "edited a" in server.text("bash", command=f"echo x > {rack.outside}/twin")
        server.call("undo")
    assert (rack.get("a"), (rack.outside / "twin").read_text()) == ("the person's", "the person's")


def test_as_an_ordinary_user_and_without_namespaces(shell):
    shell.put("locked/file", "x").chmod(0o444)
    (shell.work / "locked").chmod(0o555)
    shell.put("open/file", "y")
    shell.without_user_namespaces()
    shell.as_ordinary_user()
    before = shell.tree()
    shell.sh("chmod -R u+w locked; rm -r locked; echo z > open/file; chmod a-w open/file open")
    shell.ok("undo")
    assert shell.tree() == before


def test_the_history_says_who_did_what_and_shows_no_denied_file(either):
    rack = either
    rack.put("a.txt", "one\n")
    rack.put("gone.txt", "gone\n")
    rack.put("old", "moved\n")
    rack.ok("write", path="note", content="x\n")
    command = "sed -i s/one/two/ a.txt; rm gone.txt; mv old new; printf '\\0' > bin; chmod +x note"
    change = rack.sh(f"{command}; echo KEY=second-$((1+1)) > .env; : --token made-up")["change_id"]

    latest, first = rack.ok("changes")["changes"]
    assert (first["tool"], first["created"], first["caller"]) == ("write", ["note"], "local")
    assert (latest["tool"], latest["created"], latest["deleted"]) == ("bash", [".env", "bin"], ["gone.txt"])
    assert latest["moved"] == [{"from": "old", "to": "new"}] and "made-up" not in json.dumps(latest)

    diff = rack.cli("changes", change).stdout
    for part in (
        "-one\n+two",
        "+++ /dev/null\n@@ -1,1 +0,0 @@\n-gone",
        "rename to new",
        "it is binary",
        "644 became 755",
    ):
        assert part in diff
    assert "denied path" in diff and "second-2" not in diff
    assert [one["tool"] for one in rack.ok("changes", paths=["a.txt"])["changes"]] == ["bash"]
    assert json.loads(rack.cli("log", "--json", "--tool", "bash").stdout)["change_id"] == change

    rack.ok("undo")
    assert not (rack.work / ".env").exists()


def test_undo_takes_paths_a_point_to_go_back_to_and_a_dry_run(either):
    rack = either
    for name in ("a", "b", "d/c", "d/e"):
        rack.put(name, "0\n")
    start = rack.tree()
    first = rack.sh("echo 1 | tee a b > d/c; echo new > made")["change_id"]
    rack.ok("file_ops", action="delete", path="d", recursive=True)

    before = rack.tree()
    rehearsed = rack.ok("undo", to=first, dry_run=True)
    assert (rehearsed["removed"], rehearsed["change_id"], rack.tree()) == (["made"], None, before)

    assert rack.ok("undo", paths=["d/e"])["restored"] == ["d/e"]
    assert rack.text("undo", paths=["a"]).endswith("restored a")
    assert (rack.get("a"), rack.get("b"), "d/c" in rack.tree()) == ("0\n", "1\n", False)
    rack.fails("not_found", "undo", paths=["a"])

    rack.put("b", "the person's")
    assert "b has changed since c1" in rack.fails("conflict", "undo", to=first)
    rack.put("b", "1\n")
    assert rack.cli("undo", "--to", first).returncode == 0
    assert rack.tree() == start
    rack.fails("not_found", "undo")


def test_a_timeout_a_kill_and_a_drop_in_leave_a_change(either):
    rack = either
    (rack.home / "tools/stamp").mkdir(parents=True)
    command = json.dumps(["sh", "-c", 'touch "$TOOLRACK_WORKSPACE/stamp"; exit 3'])
    (rack.home / "tools/stamp/tool.toml").write_text(f'name = "stamp"\ndescription = "Stamps"\ncommand = {command}')
    with rack.serve() as server:
        assert server.data("bash", command="echo x > late; sleep 60", timeout=0.5)["change_id"] == "c1"
        server.call("bash", command="echo x > killed; sleep 60", background=True)
        eventually((rack.work / "killed").exists)
        assert server.data("job", action="kill", job_id="j1")["change_id"] == "c2"
        failed = server.request("tools/call", {"name": "stamp", "arguments": {}})["result"]
        assert failed["isError"] and "change c3: created stamp" in failed["content"][0]["text"]
        server.call("undo", to="c1")
    assert rack.tree() == {}


def test_a_running_job_and_a_tool_that_change_one_file_are_undone_in_turn(either):
    rack = either
    rack.put("f", "0\n")
    with rack.serve() as server:
        server.call("bash", command="echo 1 > f; touch ready; sleep 60", background=True)
        eventually((rack.work / "ready").exists)
        server.call("write", path="f", content="2\n")
        server.call("write", path="other", content="x")
        for expected in ("2\n", "1\n", "0\n"):
            server.call("undo", paths=["f", "other"])
            assert rack.get("f") == expected


def test_what_others_write_during_a_watched_command_is_not_its_change(shell):
    shell.put("f", "0\n")
    with shell.serve() as server:
        server.call("bash", command="echo 1 > f; until [ -e go ]; do sleep 0.05; done; echo 1 > g", background=True)
        eventually(lambda: any('"settled"' in log.read_text() for log in shell.home.rglob("recordings/*/log")))
        shell.put("f", "typed\n")
        assert "change c1: created h]" in server.text("bash", command="echo 1 > h")
        shell.put("go")
        assert "edited f; created g]" in server.text("job", action="wait", job_id="j1")
    assert "f has changed since" in shell.fails("conflict", "undo")
    shell.ok("undo", paths=["g"])
    assert (sorted(shell.tree()), shell.get("f")) == (["f", "go", "h"], "typed\n")


def test_a_scan_beside_a_long_job_is_undone_only_by_its_id(shell):
    shell.flags += ["--sandbox", "off"]
    with shell.serve() as server:
        server.call("write", path="mine", content="x")
        server.call("bash", command="sleep 60", background=True)
        (mark,) = shell.home.rglob("background")
        os.utime(mark, (time.time() - 600,) * 2)
        shell.put("theirs", "typed")
        assert server.data("undo")["removed"] == ["mine"]
        assert "may hold a person's edits" in server.text("changes")


def test_the_command_of_a_killed_toolrack_can_be_undone(either):
    rack, sleep = either, Sleep()
    work_in_progress(rack)
    before = state(rack)
    with rack.serve() as server:
        command = f"rm -r empty src/clean.py; mv src lib; echo x > local.db; {sleep}"
        server.send("tools/call", {"name": "bash", "arguments": {"command": command}})
        eventually(sleep.count)
        server.process.send_signal(signal.SIGKILL)
        eventually(lambda: not sleep.count())
    assert rack.cli("undo").returncode == 0
    assert state(rack) == before


def test_a_plain_undo_is_for_the_sessions_own_changes(shell):
    with shell.serve() as first, shell.serve() as second:
        first.call("write", path="first", content="x")
        second.call("bash", command="touch second")
        assert first.data("undo")["removed"] == ["first"]
        refused = first.request("tools/call", {"name": "undo", "arguments": {}})["result"]
        assert refused["isError"] and "another session's" in refused["content"][0]["text"]
        assert "removed second" in shell.cli("undo").stdout


@pytest.mark.parametrize(
    "command",
    [
        "mv copy moved",
        f"mv copy moved; cd moved; echo x > src/clean.py; {COMMIT} -qam next",
        "mv data shown",
        "mv src lib; echo x > lib/clean.py",
        "echo src/ >> .gitignore; echo lost > src/new.py",
    ],
)
def test_repositories_and_ignored_folders_move_back_whole(either, command):
    rack = either
    work_in_progress(rack)
    rack.put("data/survey.csv", "answers")
    rack.put("src/data/more.csv", "answers")
    rack.git("clone", "-q", ".", "copy")
    rack.configure('[files]\nprotected_paths = ["!.git/hooks", "!.git/config"]')
    before = state(rack)
    assert rack.sh(command)["exit_code"] == 0
    rack.ok("undo")
    assert state(rack) == before
    assert rack.git("-C", "copy", "log", "--format=%s") == "start\n"


def test_what_comes_out_of_an_ignored_folder_is_never_just_removed(either):
    work_in_progress(either)
    either.put("data/survey.csv", "answers")
    text = either.text("bash", command="mv data/survey.csv .; touch new")
    either.ok("undo")
    assert either.get("survey.csv" if either.is_scanned else "data/survey.csv") == "answers"
    assert ("does not cover survey.csv" in text) == either.is_scanned


def test_an_undo_that_would_break_the_repository_is_a_conflict(either):
    rack = either
    work_in_progress(rack)
    rack.sh("git branch feature")
    rack.git("checkout", "-q", "feature")
    assert "checked out since" in rack.fails("conflict", "undo")

    rack.git("update-ref", "refs/heads/lone", rack.git("commit-tree", "-m", "lone", "HEAD^{tree}").strip())
    rack.sh("rm .git/refs/heads/lone .git/logs/refs/heads/lone")
    lock = rack.put(".git/index.lock")
    assert "git is at work" in rack.fails("conflict", "undo")
    lock.unlink()
    rack.git("prune")
    assert "has pruned" in rack.fails("conflict", "undo")


def test_paths_follow_a_move_and_a_replaced_folder_is_not_moved(either):
    rack = either
    rack.put("a/f", "1\n")
    first = rack.sh("mv a b")["change_id"]
    rack.sh("echo 2 > b/f")
    rack.ok("undo", to=first, paths=["a"])
    assert rack.get("a/f") == "1\n"

    rack.sh("mv a b")
    (rack.work / "b").rename(rack.outside / "b")
    rack.put("b/mine")
    rack.fails("conflict", "undo")


def test_a_change_whose_record_was_lost_is_not_passed_over(shell):
    shell.sh("touch first")
    shell.sh("touch second")
    (record,) = shell.home.rglob("changes/2/record")
    record.write_text("")
    assert "c2 was lost" in shell.fails("unavailable", "undo")
    assert "its record was lost" in shell.text("changes")
    assert shell.ok("undo", change_id="c1")["removed"] == ["first"]


def test_a_file_and_an_ignored_folder_that_take_each_others_place(either):
    either.put(".gitignore", "build/\nout/\n")
    either.put("build", "a script")
    either.put("out/made", "x")
    assert "does not cover" in (text := either.text("bash", command="rm -r build out; mkdir build; touch out"))
    assert "out/ (ignored)" in text
    either.ok("undo", paths=["build"])
    assert either.get("build") == "a script"


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_undo_asks_git_for_objects_without_the_repositorys_settings(either, object_format):
    """That git has no sandbox, and a command may have written the settings. These would stop any git that read them."""
    rack = either
    rack.put("a", "committed\n")
    rack.git("init", "-q", f"--object-format={object_format}")
    rack.git("add", "a")
    rack.git("commit", "-qm", "start")
    rack.git("update-ref", "refs/heads/lone", rack.git("commit-tree", "-m", "lone", "HEAD^{tree}").strip())
    rack.sh("rm .git/refs/heads/lone .git/logs/refs/heads/lone")
    rack.git("prune")
    rack.put(".git/config", "[broken")

    rack.sh("rm a")
    rack.ok("undo")
    assert rack.get("a") == "committed\n"
    assert "has pruned" in rack.fails("conflict", "undo")


def test_a_redone_change_points_to_its_redo_and_another_workspace_is_named(rack):
    made = rack.ok("write", path="a.txt", content="one")["change_id"]
    redo = rack.ok("undo", change_id=rack.ok("undo")["change_id"])["change_id"]
    assert f"[redoes {made}]" in rack.text("changes")
    assert f"undo {redo}" in rack.fails("conflict", "undo", change_id=made)

    elsewhere = rack.cli("undo", redo, "--workspace", str(rack.outside))
    assert "made in another workspace" in elsewhere.stderr and str(rack.work) not in elsewhere.stderr
    assert (rack.work / "a.txt").read_text() == "one"


def test_a_loss_in_an_ignored_folder_is_named_although_its_rule_went_too(either):
    either.put(".gitignore", "dist/\n"), either.put("dist/built.js")
    assert "undo does not cover dist/" in either.text("bash", command="rm .gitignore dist/built.js")
