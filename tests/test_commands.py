"""The process runner: output, time limits, jobs, and no survivors."""

import json
import shutil
import subprocess

import pytest
from conftest import Sleep
from local_services import eventually


@pytest.fixture(params=["namespaces", "landlock", "off"])
def each(request, shell):
    if request.param == "landlock":
        shell.without_user_namespaces()
    shell.flags += ["--sandbox", "off"] if request.param == "off" else []
    return shell


def stubborn(sleep):
    """Three sleeps: one in a session of its own, one orphaned, and one that ignores SIGTERM."""
    return f"setsid {sleep} & (setsid sh -c '{sleep} &'); trap '' TERM; {sleep}"


def test_a_timeout_ends_the_whole_tree_before_it_is_reported(each):
    sleep = Sleep()
    result = each.call("bash", command=f"echo so far; {stubborn(sleep)}", timeout_ms=500)
    assert result["text"].startswith("timed out") and result["data"]["stdout"] == "so far\n"
    assert (result["data"]["exit_code"], sleep.count()) == (None, 0)


@pytest.mark.parametrize("how", ["kill", "cancel", "close", "sigkill"])
def test_nothing_survives(each, how):
    sleep, bystander = Sleep(), Sleep()
    with each.serve() as server:
        server.data("bash", command=str(bystander), background=True)
        if how == "kill":
            job = server.data("bash", command=stubborn(sleep), background=True)["job_id"]
        else:
            call = server.send("tools/call", {"name": "bash", "arguments": {"command": stubborn(sleep)}})
        eventually(lambda: sleep.count() == 3)
        if how == "kill":
            assert not server.data("job", action="kill", job_id=job)["running"]
        elif how == "cancel":
            server.write({"method": "notifications/cancelled", "params": {"requestId": call}})
        else:
            server.process.kill() if how == "sigkill" else server.input.close()
        eventually(lambda: sleep.count() == 0)
        eventually(lambda: bystander.count() == (how in ("kill", "cancel")))


@pytest.mark.parametrize("signal", ["KILL", "STOP"])
def test_a_command_gains_nothing_by_signalling_its_supervisor(shell, signal):
    sleep = Sleep()
    with shell.serve() as server:
        command = f"setsid {sleep} & until [ -e go ]; do sleep 0.01; done; kill -{signal} $PPID; {sleep}"
        job = server.data("bash", command=command, background=True)["job_id"]
        eventually(sleep.count)
        shell.put("go")
        if signal == "STOP":
            # The second sleep starts only after the signal.
            eventually(lambda: sleep.count() == 2)
            server.data("job", action="kill", job_id=job)
        eventually(lambda: not sleep.count())
        # Nor does it escape its time limit.
        server.data("bash", command=command, timeout=0.3)
        assert sleep.count() == 0 and server.data("bash", command="true")["exit_code"] == 0


def test_what_is_left_running_becomes_a_job_that_later_commands_can_see(shell):
    sleep = Sleep()
    with shell.serve() as server:
        left = server.data("bash", command=f"({sleep}; echo ended) & echo $!; exit 4")
        assert (left["exit_code"], left["running"]) == (4, True)
        assert [job["job_id"] for job in server.data("job", action="list")["jobs"]] == [left["job_id"]]
        assert server.data("bash", command=f"kill $(pgrep -P {left['stdout']})")["exit_code"] == 0
        assert server.data("job", action="wait", job_id=left["job_id"])["stdout"] == "ended\n"
        assert server.data("bash", command="echo a | tee >(cat >/dev/null)")["job_id"] is None


def test_the_default_timeout_ends_a_call_but_not_a_job(shell):
    shell.configure("[tools.shell]\ntimeout_secs = 1")
    with shell.serve() as server:
        job = server.data("bash", command="sleep 1.5; echo done", background=True)["job_id"]
        assert server.data("bash", command=str(Sleep()))["timed_out"]
        assert server.data("job", action="wait", job_id=job)["stdout"] == "done\n"


def test_a_terminal_job_takes_input_and_control_keys(each):
    sleep = Sleep()
    with each.serve() as server:
        job = server.data("bash", command="bash --norc", tty=True, background=True)["job_id"]
        server.data("job", action="write", job_id=job, input=f"{sleep}\n")
        eventually(sleep.count)
        server.data("job", action="write", job_id=job, input="\x03")
        eventually(lambda: not sleep.count())
        with pytest.raises(RuntimeError, match="denied.*T4"):
            server.data("job", action="write", job_id=job, input="git reset --hard\n")
        last = server.data("job", action="write", job_id=job, input="echo $((6*7)); exit 5\n", timeout=20)
        assert last["exit_code"] == 5 and "42\n" in last["stdout"] and "\x1b" not in last["stdout"]


def test_input_environment_and_folder(shell):
    shell.put("a b/f")
    shell.env |= {"TEAM_NAME": "x", "TEAM_SIZE": "3", "OTHER": "hidden"}
    shell.configure("[shell]\nenv_allow = ['TEAM_*']")
    script = 'wc -c; echo "$TEAM_NAME$TEAM_SIZE$OTHER $N $TMPDIR"; ls; yes | head -1'
    data = shell.sh(script, stdin="x" * 1_000_000, env={"N": 1}, working_dir="a b")
    assert (data["stdout"], data["stderr"]) == (f"1000000\nx3 1 {shell.home}/cache/files/tmp\nf\ny\n", "")
    assert shell.sh("wc -c", stdin="ab", tty=True, timeout=20)["stdout"].endswith("2\n")
    assert shell.sh("true", stdin="x" * 1_000_000)["exit_code"] == 0
    shell.fails("not_found", "bash", command="true", cwd="absent")
    shell.fails("denied", "bash", command="true", cwd="../outside")
    shell.fails("invalid_arguments", "bash", command="true", env={"A=B": "c"})


def test_output_is_cleaned_and_bounded(shell):
    assert shell.sh(r"printf '\033[31mred\033[0m \377\n'")["stdout"] == "red \ufffd\n"
    assert shell.text("bash", command="kill -SEGV $$").startswith("exit 139 (signal 11)")
    data = shell.sh("seq 100000; head -c 50000 /dev/urandom >&2; echo last >&2")
    assert data["truncated"] and data["stdout"].startswith("1\n2\n") and data["stdout"].endswith("100000\n")
    assert data["stderr"].endswith("last\n")
    assert shell.ok("read", path=data["output_path"], start_line=50_000, limit=1)["content"] == "50000\n"


def test_output_streams_as_progress(shell):
    call = {"name": "bash", "arguments": {"command": "echo early; sleep 1"}, "_meta": {"progressToken": "t"}}
    with shell.serve() as server:
        server.send("tools/call", call)
        assert json.loads(server.output.readline())["params"]["message"] == "early\n"


def test_folder_names_in_shell_text(shell):
    shell.env["TOOLRACK_HOME"] = str(shell.outside / "it's $here")
    shell.ok("write", path="file_cache_dir/a b", content="x\n")
    shell.put("f", "y\n")
    script = "cat 'file_cache_dir/a b' \"file_cache_dir/a b\" file_cache_dir/a\\ b workspace_dir\\f"
    assert (
        shell.sh(script + "; cat <<E\nworkspace_dir/f\nE", cwd="file_cache_dir")["stdout"]
        == "x\nx\nx\ny\nworkspace_dir/f\n"
    )
    assert shell.ok("run_process", command="cat", args=["file_cache_dir/a b"])["stdout"] == "x\n"


def test_interpreters(shell):
    shell.use("node")
    long = "x = 1\n" * 30_000
    for language, code in [
        ("python", long + "print(42)"),
        ("shell", long.replace(" ", "") + "echo 42"),
        ("javascript", "console.log(require('path').basename('/a/42'))"),
        ("javascript", "import path from 'path'\nconsole.log(await Promise.resolve(path.basename('/a/42')))"),
    ]:
        assert shell.ok("code_exec", language=language, code=code)["stdout"] == "42\n"
    task = shell.sh("exit 2", run_in_subtask=True)
    assert (task["status"], task["output"]["exit_code"]) == ("failed", 2)
    shell.env["PATH"] = str(shell.outside)
    assert "install Node.js" in shell.fails("unavailable", "code_exec", language="javascript", code="1")
    shell.flags += ["--sandbox", "container"]
    assert "install Podman" in shell.fails("unavailable", "bash", command="true")


def test_powershell(shell, distant_home):
    assert shutil.which("pwsh"), "scripts/test installs PowerShell and puts it on the PATH"
    shell.use("pwsh")
    shell.env["HOME"] = distant_home
    assert "tools.powershell.enabled" in shell.fails("denied", "powershell", command="1")
    shell.configure("[tools.powershell]\nenabled = true")
    shell.put(".env", "secret")
    script = "'é' | Set-Content workspace_dir\\f; Get-Content f; Write-Error oops; Get-Content .env; sh -c 'exit 7'"
    data = shell.ok("powershell", command=script)
    assert (data["stdout"], data["exit_code"], shell.get("f")) == ("é\n", 7, "é\n")
    assert "oops" in data["stderr"] and "\x1b" not in data["stderr"]
    assert "f" in shell.ok("powershell", command="Get-Item f | Select Name; Get-Item absent")["stdout"].split()
    assert shell.ok("powershell", command="Read-Host name", timeout=60)["exit_code"] == 1


def test_a_failure_of_the_commands_own_gets_no_hint(shell):
    shell.put(".env")
    text = shell.text("code_exec", language="python", code="import os; os.environ.get('A'); {}[1]")
    assert "KeyError" in text and "sandbox" not in text


def test_a_command_tool_brings_job(shell):
    shell.flags += ["--tools", "shell"]
    assert shell.listed() == ["shell", "job"]


def test_git_tools_run_nothing_of_the_repositorys_and_show_no_denied_file(rack):
    rack.flags = ["--read-only", "--sandbox", "off"]
    for name in ("f", "sub/g", ".env"):
        rack.put(name, "one\n")
    rack.put(".gitattributes", "* filter=x diff=x\n")
    assert "not in a git repository" in rack.fails("not_found", "git_status")
    rack.git("init")
    rack.git("add", ".")
    rack.git("commit", "-m", "one")
    for name in ("f", "sub/g", ".env"):
        rack.put(name, "two\n")
    rack.git("add", "sub")
    blob = rack.git("rev-parse", "HEAD:.env").strip()
    marker = rack.outside / "ran"
    for key in (
        "core.fsmonitor",
        "core.pager",
        "diff.external",
        "diff.x.textconv",
        "filter.x.clean",
        "filter.x.process",
    ):
        rack.git("config", key, f"touch {marker}; cat")

    assert rack.ok("git_status")["output"] == " M f\nM  sub/g\n"
    assert rack.ok("git_status", path="sub")["output"] == "M  sub/g\n"
    for arguments, names in [({}, ["f"]), ({"staged": True}, ["sub/g"]), ({"base": "HEAD"}, ["f", "sub/g"])]:
        diff = rack.ok("git_diff", **arguments)["output"]
        assert [line[6:] for line in diff.splitlines() if line.startswith("+++")] == names
    rack.fails("invalid_arguments", "git_diff", base=f"--output={marker}")
    rack.fails("not_found", "git_diff", base=f"{blob}..{blob}")
    assert not marker.exists()
    subprocess.run(["git", "status"], cwd=rack.work, env=rack.env, capture_output=True, stdin=subprocess.DEVNULL)
    assert marker.exists(), "plain git would have run them"


def test_input_for_a_terminal_is_judged_to_its_last_word(shell):
    shell.configure("[security]\ndeny = ['bash(git push)']")
    for tty in (False, True):
        assert shell.verdict("bash", command="sh", stdin="git status", tty=tty) == "allow"
        assert shell.verdict("bash", command="sh", stdin="git push", tty=tty) == "deny"


def test_input_that_would_arrive_changed_is_refused(shell):
    assert "3.1" in shell.fails("invalid_arguments", "run_process", command="echo", args="[3.10]")
    assert shell.ok("run_process", command="echo", args="[3.5, 7]")["stdout"] == "3.5 7\n"
    shell.fails("invalid_arguments", "write", path="a", content={"id": 12345678901234567890123})
    shell.fails("invalid_arguments", "bash", command="wc -c", tty=True, stdin="x" * 6000)
