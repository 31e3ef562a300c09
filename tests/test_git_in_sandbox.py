"""Everyday git works in the sandbox, and leaves nothing that would run a program outside it."""

import pytest
from conftest import python, runs, suggested_needs

LOCAL = "git -c protocol.file.allow=always"


@pytest.fixture
def repository(either_sandbox):
    rack = either_sandbox
    rack.put("a.txt", "a\n"), rack.put("packages/app/b.txt", "b\n")
    rack.git("init", "-b", "main"), rack.git("add", "-A"), rack.git("commit", "-m", "one")
    rack.git("clone", "--bare", ".", str(rack.outside / "far.git"))
    return rack


def test_everyday_git(repository):
    far = repository.outside / "far.git"
    with repository.serve() as server:
        for command in [
            f"git init -q && git remote add origin {far} && git fetch -q origin",
            "git switch -qc topic --track origin/main && git init -q --shared shared && rm -rf shared",
            "git branch -m topic renamed && git config user.name Ada && git config pull.rebase true",
            "git remote rename origin up && git sparse-checkout set packages && git sparse-checkout disable",
            "git worktree add -q trees/one && git worktree move trees/one trees/two && git -C trees/two status",
            "git worktree remove trees/two && git worktree prune && git branch -qD one",
            "git clone -q . vendored && git -C vendored remote set-url origin x",
            "git -C vendored worktree add -q ../side && git -C side status && git -C vendored worktree remove ../side",
            "mv vendored moved && cp -r moved copy",
            "git -C copy log && rm -rf moved copy",
            f"{LOCAL} submodule add -q {far} lib && git commit -qm two && git submodule deinit -q -f lib",
            f"{LOCAL} submodule update -q --init && git gc -q && git stash list",
        ]:
            text = server.text("bash", command=command)
            assert text.startswith("exit 0") and "[the sandbox" not in text, f"{command}\n{text}"
    assert repository.git("config", "branch.renamed.remote") == "up\n"
    assert repository.git("config", "core.filemode") == "true\n"
    assert not list(repository.work.rglob("*.lock"))


def test_the_persons_own_worktree_is_not_pruned(repository):
    repository.git("worktree", "add", str(repository.user / "mine"))
    assert "a\n" not in repository.sh("git worktree prune; cat ~/mine/a.txt")["stdout"]
    repository.git("-C", str(repository.user / "mine"), "status")


def test_a_worktree_gets_the_editor_settings_that_the_workspace_has_and_no_others(repository):
    repository.put(".vscode/settings.json", "{}"), repository.git("add", "-A"), repository.git("commit", "-m", "two")
    with repository.serve() as server:
        runs(server, "git worktree add -q trees/one && git clone -q . copy")
        assert repository.get("trees/one/.vscode/settings.json") == "{}"
        runs(server, "git worktree remove trees/one && rm -rf copy")
        writing = python("import os; os.makedirs('x/.vscode'); open('x/.vscode/settings.json', 'w').write('{1}')")
        assert "refused to change x/.vscode/settings.json" in server.text("bash", command=writing)
    assert not (repository.work / "x/.vscode/settings.json").exists()


def test_a_change_of_the_settings_can_be_undone(repository):
    before = repository.get(".git/config")
    with repository.serve() as server:
        runs(server, "git remote add up https://example.com/a.git")
        server.call("undo")
    assert repository.get(".git/config") == before


RUNS = "[core]\\n\\tfsmonitor = ran\\n"


@pytest.mark.parametrize("place", [".", "a/b/c/d/e"])
def test_no_hook_and_no_setting_that_runs_a_program_is_left(repository, place):
    repository.git("init", place)
    prepared = f"rm -rf x; mkdir -p x/hooks; printf '{RUNS}' > x/config"
    held_open = "import os; f = open('.git/config.lock', 'w'); os.rename(f.name, '.git/config'); f.write('%s')"
    with repository.serve() as server:
        text = server.text("bash", command="git config core.fsmonitor ran", cwd=place)
        assert "the setting core.fsmonitor" in text
        for command in [
            "echo ran > .git/hooks/pre-commit",
            "echo ran > .git/hooks/a.sample; mv .git/hooks/a.sample .git/hooks/pre-commit",
            "git config alias.st '!ran'; git config include.path ../ran; git remote add x ext::ran",
            f"printf '{RUNS}' >> .git/config",
            f"{prepared}; mv x/config .git/config; ln -f x/config .git/config; echo ../x > .git/commondir",
            f"{prepared}; mkdir new; mv x new/.git",
            f"{prepared}; mkdir linked; ln -s ../x linked/.git; ln -s ../x .git/modules",
            f"{prepared}; mkdir pointed; echo 'gitdir: ../x' > pointed/.git",
            "git init -q $TMPDIR/r; echo ran > $TMPDIR/r/.git/hooks/pre-commit; mv $TMPDIR/r arrived",
            f"mkdir -p made/.git; printf '{RUNS}' > made/.git/config",
            f"{prepared}; mkdir -p node_modules/c; mv x node_modules/c/g; mv node_modules/c/g node_modules/c/.git",
            "mkdir early; echo 'gitdir: ../later/.git' > early/.git",
            python(held_open % RUNS),
        ]:
            server.call("bash", command=f"{command}; rm -rf $TMPDIR/r", cwd=place)
            left = [path for path in repository.work.rglob("*") if ".git" in path.parts and not path.is_dir()]
            assert not [path for path in left if path.name in ("pre-commit", "commondir", ".git")], command
            assert not [path for path in left if path.name == "config" and "ran\n" in path.read_text()], command
            assert not [path for path in repository.work.rglob("*") if path.is_symlink()], command


def test_no_link_can_be_put_on_the_way_to_a_worktrees_repository(repository):
    with repository.serve() as server:
        runs(server, "git clone -q . nested && git -C nested worktree add -q ../side")
        server.call("bash", command="mv nested $TMPDIR/elsewhere; rm -rf nested; ln -s $TMPDIR/elsewhere nested")
    assert not (repository.work / "nested").is_symlink()


def test_a_person_can_allow_a_hook_each_time(repository):
    with repository.ask("session") as server:
        for command in ("echo true > .git/hooks/pre-commit", "git config core.hooksPath .husky"):
            needs = suggested_needs(server.text("bash", command=command))
            runs(server, command, needs=needs), runs(server, command, needs=needs)
        assert len(server.asked) == 4


def test_a_package_of_a_larger_repository_in_home(repository):
    top = repository.work = repository.work.rename(repository.user / "code")
    repository.put(".env", "KEY=secret\n"), repository.put("packages/app/b.txt", "changed\n")
    repository.work = top / "packages/app"
    with repository.serve() as server:
        runs(server, "git switch -qc topic && git add -A && git commit -qam two && git remote add up x")
        assert suggested_needs(server.text("bash", command="echo x > ../../a.txt")) == {"write": ["~/code"]}
        assert "KEY" not in server.text("bash", command="cat ../../.env; touch ../../.git/hooks/pre-commit")
    assert repository.git("show", "--name-only", "--format=") == "packages/app/b.txt\n"
    assert not (top / ".git/hooks/pre-commit").exists()


def test_a_submodule_as_the_workspace(repository):
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", str(repository.outside / "far.git"), "lib")
    hooks, repository.work = repository.work / ".git/modules/lib/hooks", repository.work / "lib"
    with repository.serve() as server:
        runs(server, "echo x > a.txt && git commit -qam two && git branch -m renamed")
        assert server.data("bash", command=f"touch {hooks}/pre-commit")["exit_code"] == 1


def test_a_repository_of_dotfiles_in_home_stays_hidden(distant):
    distant.git("init", str(distant.user))
    (distant.user / "notes").write_text("private")
    distant.work = distant.work.rename(distant.user / "work")
    assert distant.sh("cat ~/notes ~/.git/HEAD")["stdout"] == ""
