"""What a command sees of home, of secrets and of other programs, and how it asks for more."""

import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import python, runs, suggested_needs
from local_services import eventually

SECRET = "made-up-secret-0123456789"


def plant(folder, name, content=SECRET, mode=0o644):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    path.chmod(mode)
    return path


def test_home_is_hidden_but_for_its_toolchains(either_sandbox):
    rack, home = either_sandbox, either_sandbox.user
    for name in ("Documents/taxes", ".config/new/token", ".local/share/new/db", "project/notes", "project/.git/HEAD"):
        plant(home, name)
    script = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/text"'
    for top in ("sdk/one", "project", "kept/tools/two"):
        plant(home, f"{top}/bin/{Path(top).name}", script, 0o755), plant(home, f"{top}/lib/text", f"{top} ")
    (home / ".local/bin").mkdir()
    (home / ".local/bin/two").symlink_to("../../kept/tools/two/bin/two")
    (home / "current").symlink_to("sdk/one")
    rack.env["PATH"] += f":{home}/current/bin:{home}/project/bin:{home}/.local/bin:{home}:{rack.work}/bin"
    # A command could have made this one.
    (rack.work / "bin").symlink_to(home / "Documents")

    with rack.serve() as server:
        assert runs(server, "one; project; two") == "sdk/one project kept/tools/two "
        assert SECRET not in server.text(
            "bash", command="grep -r secret ~/ bin/; cat ~/Documents/taxes ~/.config/*/token"
        )
        assert "taxes" not in server.data("bash", command="ls ~/Documents")["stdout"]
        rack.configure("[sandbox]\nread_roots = ['~/Documents']")
        assert runs(server, "cat ~/Documents/taxes") == SECRET


@pytest.mark.parametrize("encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16")])
def test_settings_come_without_their_credentials(either_sandbox, encode):
    rack, home = either_sandbox, either_sandbox.user
    plant(home, "dotfiles/git", f"[include]\n\tpath = .gitconfig.work\n[github]\n\ttoken = {SECRET}\n")
    (home / ".gitconfig").unlink(), (home / ".gitconfig").symlink_to("dotfiles/git")
    plant(home, ".gitconfig.work", "[user]\n\tname = At Work\n[core]\n\texcludesFile = ~/.ignored\n")
    plant(home, ".ignored", "*.log\n"), plant(home, "dotfiles/other")
    plant(home, ".config/pip/pip.conf", encode(f"[global]\nindex-url = https://me:{SECRET}@mirror.example/simple\n"))
    plant(home, ".nvm/versions/node/v22/etc/npmrc", f"//a.example/:_authToken={SECRET}")
    plant(home, ".cargo/config.toml", f"[build]\njobs = 1\n[registry]\ntoken = '{SECRET}'\n")
    with rack.serve() as server:
        assert runs(server, "git config user.name; git init -q; git check-ignore a.log") == "At Work\na.log\n"
        text = runs(server, "cat ~/.gitconfig ~/.config/pip/pip.conf ~/.cargo/config.toml ~/dotfiles/*; true")
        text += runs(server, "cat ~/.nvm/versions/node/v22/etc/npmrc")
        assert "https://mirror.example/simple" in text and "jobs = 1" in text and SECRET not in text


def test_settings_lead_only_to_what_the_user_has_named_and_not_denied(distant):
    plant(distant.user, "notes"), plant(distant.user, ".yarnrc", f"# a token\nname {SECRET}")
    plant(distant.user, ".gitconfig", f"[include]\n\tpath = {distant.work}/shared")
    distant.put("shared", "[core]\n\texcludesFile = ~/notes")
    distant.configure("[files]\ndeny_paths = ['~/.yarnrc']")
    assert distant.sh("cat ~/notes ~/.yarnrc")["stdout"] == ""


def test_denied_paths_hold_at_any_depth_and_for_files_made_later(either_sandbox):
    rack = either_sandbox
    rack.configure("[files]\ndeny_paths = ['private/', '*.pem']\nprotected_paths = ['*.lock']")
    for name in ("a/b/c/d/e/f/.env", "node_modules/x/y/.env", "a/b/c/d/e/private/f", "a/b/c/d/e/g.lock"):
        rack.put(name, SECRET if "lock" not in name else "kept")
    rack.put("plain", "a secret that is shown")
    tricks = "ln -s /proc/self/cwd here; ln -s new/.env link; ln new/.env twin; mv new $TMPDIR/; mv new/.env free"
    tricks += "; echo > there/.env; mkdir empty; echo > empty/.env; rm empty/.env; mv -T new empty; cat empty/.env"
    tricks += "; mv empty there; cat there/.env; mv there new"
    reading = "cat link twin free here/new/.env $TMPDIR/new/.env; grep -r secret ."
    with rack.serve() as server:
        job = server.data("bash", command=f"until [ -e go ]; do sleep 0.02; done; {tricks}; {reading}", background=True)
        rack.put("new/.env", SECRET), rack.put("new/key.pem", SECRET), rack.put("go")
        text = server.text("job", action="wait", job_id=job["job_id"])
        assert "a secret that is shown" in text and SECRET not in text

        server.call("bash", command="echo x > a/b/c/d/e/g.lock; echo x > new.lock; rm -f new/key.pem; mv a b")
        assert rack.get("a/b/c/d/e/g.lock") == "kept" and rack.get("new/key.pem") == SECRET
        assert not (rack.work / "new.lock").exists()
        runs(server, "rm -r node_modules && cat /etc/ssl/certs/*.pem >/dev/null")


def test_a_secret_that_is_replaced_between_commands_stays_hidden(distant):
    with distant.serve() as server:
        for _ in range(4):
            distant.put("deep/er/.env", SECRET)
            # Its size shows that the mount is there. A program that looks before it reads must still try.
            assert runs(server, "stat -c %F:%s deep/er/.env") == "regular file:31\n"
            (distant.work / "deep/er/.env").unlink()


def test_env_files_that_hold_no_secret(either_sandbox):
    rack = either_sandbox
    rack.put(".env.test", "MODE=test\n"), rack.put(".env.example", "KEY=\n")
    rack.git("init", "-b", "main"), rack.git("add", "-A"), rack.git("commit", "-m", "one")
    with rack.serve() as server:
        assert "MODE=test" in server.text("read", path=".env.test")
        runs(
            server,
            "git switch -qc other && sed -i s/test/other/ .env.test && git commit -qam two && git switch -q main",
        )
        runs(server, "mkdir new && cp .env.example new/.env && mv new app && echo PORT=1 >> app/.env && cat app/.env")
        assert runs(server, "cat .env.test app/.env") == "MODE=test\nKEY=\nPORT=1\n"

        for name in (".env.test", "app/.env"):
            rack.put(name, f"KEY={SECRET}\n")
            text = server.text("bash", command=f"cat {name} | tail -1")
            assert SECRET not in text and suggested_needs(text) == {"read": [name]}
            with pytest.raises(RuntimeError, match="denied path"):
                server.call("read", path=name)
        server.call("bash", command="git checkout .env.test; rm app/.env; : > app/.env")
        assert rack.get(".env.test") == rack.get("app/.env") == f"KEY={SECRET}\n"


def test_a_real_env_file_is_granted_by_a_person_and_then_redacted(either_sandbox):
    rack = either_sandbox
    rack.put(".env", f"\ufeffMODE=development\r\nexport KEY='{SECRET}'\r\n"), rack.git("init")
    needs = {"read": [".env"]}
    assert "may hold secrets" in rack.fails("denied", "bash", command="cat .env", needs=needs)
    with rack.ask("session") as server:
        shown = runs(server, "cat .env; cp .env copy; cp .env .env.bak; git add -A copy", needs=needs)
        assert "MODE=development" in shown and "[redacted:KEY]" in shown
        assert runs(server, "grep -c KEY .env", needs=needs) == "1\n" and len(server.asked) == 1
        rack.configure("# The settings are read again.")
        assert "[redacted:KEY]" in server.text("read", path="copy")
        assert server.data("bash", command="cat .env.bak")["exit_code"] == 1
        assert "[redacted:KEY]" in runs(server, "cat .env")
        assert server.data("bash", command="echo >> .env", needs=needs)["exit_code"] == 1


def test_each_hint_gives_the_call_that_works(either_sandbox):
    rack = either_sandbox
    plant(rack.user, "notes/todo", "plain"), plant(rack.user, ".config/tool/settings", "plain")
    with rack.ask("once") as server:
        for command, needs in [
            ("cat ~/notes/todo", {"read": ["~/notes/todo"]}),
            ("ls ~/notes", {"read": ["~/notes"]}),
            ("cat ~/.config/tool/settings", {"read": ["~/.config/tool"]}),
            (f"echo x > {rack.outside}/new", {"write": [str(rack.outside)]}),
            ("mkdir ~/new", {"write": ["~/new"]}),
            ("mkdir -p ~/.config/other/a", {"write": ["~/.config/other"]}),
        ]:
            text = server.text("bash", command=f"({command}) 2>/dev/null | tail -1")
            assert text.startswith("exit 0") and suggested_needs(text) == needs, text
            runs(server, command, needs=needs)
        assert len(server.asked) == 6

        plant(rack.user, ".ssh/id"), rack.git("init", str(rack.outside))
        assert SECRET not in server.text("bash", command="cat ~/.ssh/id", needs={"read": ["~"]})
        server.call("bash", command=f"touch {rack.outside}/.git/hooks/pre-commit", needs={"write": [str(rack.outside)]})
        assert not (rack.outside / ".git/hooks/pre-commit").exists()
        for path in ("~/.ssh", str(rack.home / "state/audit.jsonl")):
            with pytest.raises(RuntimeError, match="denied"):
                server.call("bash", command="true", needs={"read": [path]})


def test_a_folder_that_is_allowed_for_the_session_is_there_for_later_commands(distant):
    distant.flags = []
    with distant.ask("workspace", "session") as server:
        runs(server, "true"), runs(server, f"touch {distant.outside}/a", needs={"write": [str(distant.outside)]})
        runs(server, f"cp {distant.outside}/a {distant.outside}/b")
        runs(server, f"mkdir {distant.outside}/c", needs={"write": [str(distant.outside)]})
        assert len(server.asked) == 2
        runs(server, f"rm {distant.outside}/a")
        assert "undo cannot bring it back" in server.asked[2]


def test_a_cache_opens_for_a_program_that_is_not_on_the_path(distant):
    plant(distant.work, ".venv/bin/uv", "#!/bin/sh\ntouch ~/.cache/uv/a", 0o755)
    assert distant.sh(".venv/bin/uv")["exit_code"] == 0


def test_a_command_can_end_the_process_of_an_earlier_call(either_sandbox):
    with either_sandbox.serve() as server:
        runs(server, "sleep 60 >/dev/null 2>&1 & echo $! > pid"), runs(server, "kill $(cat pid)")


def connects(address):
    return python(f"import socket; socket.socket(socket.AF_UNIX).connect({address!r})")


def test_only_the_sessions_own_sockets_answer(either_sandbox):
    rack = either_sandbox
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, rack.ask("once") as server:
        agent, abstract = f"{folder}/agent", f"\0{folder}"
        with socket.create_server(agent, family=socket.AF_UNIX), socket.create_server(abstract, family=socket.AF_UNIX):
            assert suggested_needs(server.text("bash", command=connects(agent))) == {"write": [agent]}
            assert server.data("bash", command=connects(abstract))["exit_code"] == 1
            bound = f"import os, socket; socket.socket(socket.AF_UNIX).bind('{folder}/own')"
            swapped = f"{bound}; os.rename('{agent}', '{folder}/own')"
            assert server.data("bash", command=f"{python(swapped)}; {connects(f'{folder}/own')}")["exit_code"] == 1
            runs(server, connects(f"{folder}/own"), needs={"write": [f"{folder}/own"]})
            assert "is a socket" in server.asked[0]
            rack.configure(f"[sandbox]\nsockets = ['{folder}']")
            runs(server, connects(f"{folder}/own"))

        serving = (
            "import socket, time; held = [socket.create_server(a, family=socket.AF_UNIX) for a in %r]; time.sleep(60)"
        )
        server.call("bash", command=python(serving % ([abstract, "own"],)), background=True)
        eventually((rack.work / "own").exists)
        runs(server, f"{connects('own')} && {connects(abstract)}")


def test_only_the_sessions_own_terminals_open(either_sandbox):
    keyboard, terminal = os.openpty()
    os.write(keyboard, f"{SECRET}\n".encode())
    with either_sandbox.serve() as server:
        name = os.ttyname(terminal)
        assert SECRET not in server.text("bash", command=f"timeout 1 head -n1 {name}")
        assert server.data("bash", command=f"echo x > {name}")["exit_code"] == 1
        own = python("import os; a, b = os.openpty(); open(os.ttyname(b), 'w').write('x'); print(os.read(a, 1))")
        assert runs(server, own) == "b'x'\n"
        assert runs(server, "echo one > $(tty); echo two > /dev/tty", tty=True) == "one\ntwo\n"
    os.close(keyboard), os.close(terminal)


def test_other_workspaces_files_in_the_cache_are_hidden(either_sandbox):
    for name in ("cache/files/output/other/a", "cache/mcp/a", "state/a"):
        plant(either_sandbox.home, name)
    assert SECRET not in either_sandbox.text("bash", command=f"grep -r secret {either_sandbox.home}")


def test_the_answer_workspace_covers_what_stays_there_and_can_be_undone(distant):
    rack = distant
    rack.flags = []
    rack.put(".gitignore", "data/\n"), rack.put("data/only-copy", "x"), rack.put("a", "a"), rack.git("init")
    with rack.ask("workspace") as server:
        server.call("write", path="b", content="b")
        runs(server, "X=1 sh -c 'cat a b' > c && rm a"), server.call("edit", path="b", old_text="b", new_text="d")
        server.call("code_exec", language="python", code="open('e', 'w')"), server.call("undo")
        job = server.data("bash", command="cat", background=True, tty=True)["job_id"]
        server.call("job", action="write", job_id=job, input="x\n"), server.call("job", action="kill", job_id=job)
        assert len(server.asked) == 1

        for tool, arguments in [
            ("bash", {"command": "rm data/only-copy"}),
            ("bash", {"command": "true", "network": True}),
            ("bash", {"command": "true", "unsandboxed": True}),
            ("bash", {"command": "true", "needs": {"write": [str(rack.outside)]}}),
            ("write", {"path": str(rack.outside / "f"), "content": ""}),
            ("write", {"path": ".mcp.json", "content": "{}"}),
        ]:
            server.asked.clear(), server.call(tool, **arguments)
            assert len(server.asked) == 1 and '"workspace"' not in server.asked[0], arguments

    rack.flags = ["--sandbox", "off"]
    with rack.ask("workspace") as server:
        server.call("write", path="f", content=""), runs(server, "true"), runs(server, "true")
        assert len(server.asked) == 3


@pytest.mark.parametrize("answer", ["session", "always"])
def test_a_remembered_command_does_not_cover_what_cannot_be_undone(distant, answer):
    rack = distant
    rack.flags = []
    for name in ("a", "b", "c", "d", "e.log", "data/c", "data/d", "data/e"):
        rack.put(name, "x")
    rack.put(".gitignore", "data/\n"), rack.git("init"), rack.git("add", "-A"), rack.git("commit", "-m", "one")
    subprocess.run(["git", "clone", "-q", "--bare", ".", "far.git"], cwd=rack.work, env=rack.env, check=True)
    with rack.ask(answer) as server:
        for command, asks in [
            ("rm a", True),
            ("rm b", False),
            ("rm data/c", True),
            ("cd . && mv c moved", True),
            ("cd . && rm *.log", False),
            ("mv d data/", True),
            ("cd data && rm *", True),
            ("git push far.git HEAD:one HEAD:two", True),
            ("git push far.git HEAD:three", False),
            ("git push far.git :one", True),
            ("git push --delete far.git two", True),
        ]:
            server.asked.clear(), runs(server, command)
            assert bool(server.asked) == asks, command
