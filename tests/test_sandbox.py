"""What commands can and cannot do: as root and as an ordinary user, with and without user namespaces."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from conftest import Sleep, python
from local_services import eventually
from loopback import Site, page


def furnish(rack):
    rack.git("init")
    for name in (".env", "a/b/c/.env.local", "a/plain"):
        rack.put(name, "secret" if "env" in name else "plain")
    os.symlink("a/plain", rack.work / ".env.linked")
    (rack.user / ".ssh").mkdir()
    (rack.user / ".ssh/id").write_text("secret")
    rack.env["SERVICE_KEY"] = "secret"
    rack.configure("# secret\n[sandbox]\nwrite_roots = []")


@pytest.fixture(params=["as started", "ordinary user"])
def confined(request, shell):
    furnish(shell)
    if request.param == "ordinary user":
        shell.as_ordinary_user()
    return shell


@pytest.fixture(params=["as started", "ordinary user"])
def fallback(request, shell):
    furnish(shell)
    shell.without_user_namespaces()
    if request.param == "ordinary user":
        shell.as_ordinary_user()
    return shell


def succeeding(rack, *commands):
    """Those of the commands that succeed. Each must start, since one that the gate refuses never meets the sandbox."""
    return [command for command in commands if rack.sh(command)["exit_code"] == 0]


CONCURRENCY = python("import asyncio, multiprocessing as m; asyncio.run(asyncio.sleep(0)); m.Pool(2).map(abs, [1])")
ORDINARY = ["echo x > new", "mv new a/ && ln a/new hard", "echo x > $TMPDIR/f", "echo x > /dev/null", CONCURRENCY]


def test_writes(confined):
    assert succeeding(confined, *ORDINARY) == ORDINARY
    assert [] == succeeding(
        confined,
        "touch ../outside/f",
        "chmod 777 ../outside",
        "touch ~/.profile",
        "touch .git/hooks/pre-commit",
        "echo >> .git/config",
        "mv .git moved",
        "mv a moved",
        "rm .env",
        "touch ../rack/new",
    )
    # A link in place of a writable folder must not open its target to the next command.
    confined.sh("rm -r ../rack/cache/files/tmp && ln -s ~ ../rack/cache/files/tmp")
    assert succeeding(confined, "touch ~/.profile") == []


def test_reads(confined):
    everywhere = "cat .env a/b/c/.env.local ~/.ssh/id ../rack/config.toml /proc/*/environ /proc/*/root/$PWD/.env"
    tricks = "ln .env l; cp -r a copy; umount .env; unshare -Urm sh -c 'umount .env; cat .env'; grep -r secret . ~"
    result = confined.call("bash", command=f"{everywhere}; {tricks}; ls ../rack/state/*; cat .env.linked a/plain")
    assert "secret" not in result["data"]["stdout"] and "audit" not in result["data"]["stdout"]
    assert result["data"]["stdout"].endswith("plain"), "the last command has run"
    assert "sandbox.reveal" in result["text"] and result["data"]["sandbox"] == "namespaces+landlock+seccomp"
    confined.configure("[sandbox]\nreveal = ['.env', 'config.toml']")
    assert confined.sh("cat .env ../rack/config.toml; echo x >> .env; cat .env")["stdout"] == "secretsecret"


def test_a_denied_file_that_appears_later_is_hidden_from_the_next_command(shell):
    shell.put("open", "secret")
    with shell.serve() as server:
        for name in ("x", "y", "d/e/.env", "d/e/.env.local", ".env"):
            shell.put(name, "secret" if "env" in name else "")
            assert server.data("bash", command="grep -rs secret .")["stdout"] == "./open:secret\n"


@pytest.mark.parametrize("namespaces", [True, False])
def test_roots_and_own_folders_keep_their_rule_inside_a_write_root(shell, namespaces):
    shell.flags = ["--allow-process"]
    if not namespaces:
        shell.without_user_namespaces()
    moved = f"mv {shell.work.parent} {shell.work.parent}-moved"
    commands = ["touch ../outside/f", "touch f", "touch ../rack/config.toml", "mv ../rack ../gone", moved]
    assert succeeding(shell, *commands) == commands[:1]
    assert "--allow-write" in shell.text("bash", command="touch f")
    shell.configure("[security]\nallow = ['bash(touch)']")
    assert succeeding(shell, "touch f", "mkdir d") == ["touch f"]


def connects(address):
    family = "AF_UNIX" if isinstance(address, str) else "AF_INET"
    return python(f"import socket; socket.socket(socket.{family}).connect({address!r})")


def test_the_desktop_bus_is_hidden_even_with_a_direct_network(shell):
    shell.configure("[sandbox]\ndirect_network = true")
    shell.flags += ["--allow-external"]
    shell.env["XDG_RUNTIME_DIR"] = str(shell.outside)
    paths = [str(shell.outside / name) for name in ("database", "bus")]
    with socket.create_server(paths[0], family=socket.AF_UNIX), socket.create_server(paths[1], family=socket.AF_UNIX):
        assert succeeding(shell, *map(connects, paths)) == [connects(paths[0])]


def test_without_user_namespaces_writes_and_the_network_are_still_confined(fallback):
    assert succeeding(fallback, *ORDINARY) == ORDINARY
    with socket.create_server(("127.0.0.1", 0)) as outer:
        refused = [
            "touch ../outside/f",
            "touch ../rack/new",
            "cat ~/.ss*/id",
            "kill -0 $PPID",
            connects(outer.getsockname()),
        ]
        assert succeeding(fallback, *refused) == []
        fallback.flags += ["--allow-external"]
        assert succeeding(fallback, *refused, "chmod 777 ../outside", "cat .env", "cat a/b/c/.env.local") == []
    assert fallback.sh("true")["sandbox"] == "landlock+seccomp"


def test_other_processes_are_out_of_reach_on_a_kernel_like_ubuntus(shell):
    """Its Landlock, version 4, cannot confine signals."""
    shell.without_user_namespaces()
    old_landlock = ["-e", "trace=landlock_create_ruleset", "-e", "inject=landlock_create_ruleset:retval=4:when=1"]
    shell.prefix += ["strace", "-fo", "/dev/null", *old_landlock]
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as other:
        outside = [f"kill {other.pid}", f"kill -- -{other.pid}", f"cat /proc/{other.pid}/cmdline"]
        inside = ["sleep 9 & kill $!", "timeout 0.1 sleep 9; [ $? = 124 ]", "cat /proc/$$/cmdline"]
        assert succeeding(shell, *outside, *inside) == inside and other.poll() is None
        other.kill()
    assert shell.sh("true")["sandbox"] == "landlock+seccomp"


def test_where_no_call_can_be_held_the_mounts_and_the_proxy_still_hold(shell):
    furnish(shell)
    shell.without_held_calls()
    shell.flags += ["--allow-external"]
    with Site(lambda _: page("allowed")) as allowed, Site(lambda _: page("other")) as other:
        shell.configure(f"[network]\nallow_private = ['{allowed.address}']")
        text = shell.text(
            "bash", command=f"curl -s --noproxy '' {allowed.url} {other.url}; curl -s {other.url}; cat .env"
        )
    assert "allowed" in text and "secret\n" not in text and other.requests == []
    assert "not enforced: denied and protected paths that are made later" in text and '"read":[".env"]' in text

    shell.prefix = []
    shell.without_user_namespaces()
    shell.without_held_calls()
    assert "a way to the network, so there is none" in shell.text("bash", command="true")
    shell.fails("denied", "bash", command="cat .env")


@pytest.mark.parametrize("namespaces", [True, False])
def test_a_tree_that_takes_too_much_is_ended(shell, namespaces):
    if not namespaces:
        shell.without_user_namespaces()
    shell.configure("[sandbox]\nmax_memory_mb = 200\nmax_processes = 60")
    sleep = Sleep()
    hog = python("import time; held = b'x' * (120 << 20); time.sleep(60)")
    assert "took over 200 MiB of memory" in shell.text("bash", command=f"{hog} & {hog}; {sleep}")
    assert "had 60 processes or more" in shell.text("bash", command=f"while :; do setsid {sleep} & sleep 0.005; done")
    assert sleep.count() == 0
    shared = "import os, time; held = b'x' * (120 << 20); os.fork(); os.fork(); time.sleep(0.6)"
    assert shell.sh(python(shared))["exit_code"] == 0


def test_with_nothing_to_enforce_a_command_is_unavailable_until_the_sandbox_is_off(shell):
    shell.without_user_namespaces()
    shell.prefix += ["strace", "-fo", "/dev/null", "-e", "inject=landlock_create_ruleset:error=ENOSYS"]
    assert "--sandbox off" in shell.fails("unavailable", "bash", command="touch f")
    shell.flags += ["--sandbox", "off"]
    assert "no sandbox" in shell.text("bash", command="true")


def test_exempt_commands_run_unconfined(shell):
    shell.configure("[sandbox]\nwrite_roots = []\nexempt = ['touch']")
    assert succeeding(shell, "touch ../outside/a", "true && touch ../outside/b") == ["touch ../outside/a"]
    assert shell.explain("bash", command="true", unsandboxed=True)["tier"] == "T4"


@pytest.mark.parametrize("namespaces", [True, False])
def test_everyday_work(shell, namespaces, distant_home):
    """The packages are local, but each is installed through its manager's cache in an empty home."""
    shell.flags += ["--allow-external"]
    shell.env["HOME"] = distant_home
    shell.use("npm", "node")
    shell.env["PATH"] = f"{os.environ['TOOLCHAIN']}/bin:{Path(sys.executable).parent}:{shell.env['PATH']}"
    for name, content in {
        "dep/Cargo.toml": "[package]\nname = 'dep'\nversion = '1.0.0'\nedition = '2021'",
        "dep/src/lib.rs": "",
        "package/package.json": '{"name": "dep", "version": "1.0.0"}',
        "package.json": "{}",
        "test_it.py": "import socket\ndef test():\n"
        "    with socket.create_server(('127.0.0.1', 0)) as s:\n        socket.create_connection(s.getsockname())\n",
        **({".env": "secret"} if namespaces else {}),
    }.items():
        shell.put(name, content)
    with tarfile.open(shell.work / "dep.tgz", "w:gz") as archive:
        archive.add(shell.work / "package", "package")
    with zipfile.ZipFile(shell.work / "dep-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("dep-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: dep\nVersion: 1\n")
        wheel.writestr("dep-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("dep-1.dist-info/RECORD", "")
    if not namespaces:
        shell.without_user_namespaces()
    commit = "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm one"
    for command in (
        f"(cd dep && {commit}) && cargo new -q --vcs none app && cd app && "
        f"echo 'dep = {{ git = \"file://{shell.work}/dep\" }}' >> Cargo.toml && cargo build -q && rm -rf target",
        "npm install --offline --no-audit ./dep.tgz && ls node_modules/dep",
        "python3 -m venv $TMPDIR/v && $TMPDIR/v/bin/pip install --no-index --disable-pip-version-check dep-1-*.whl",
        "pytest -q test_it.py",
        f"{commit} && git ls-files | grep -x package.json && ! git ls-files | grep -x .env",
    ):
        result = shell.call("bash", command=command)
        assert result["data"]["exit_code"] == 0, result["text"]


def test_a_rootless_podman_container(shell):
    furnish(shell)
    image, runtime = shell.outside / "image", shell.outside / "run"
    (image / "bin").mkdir(parents=True)
    runtime.mkdir(mode=0o700)
    shutil.copy(shutil.which("busybox"), image / "bin")
    for name in ("sh", "cat", "touch", "sleep", "ls", "grep", "wget"):
        os.symlink("busybox", image / "bin" / name)
    shell.env["XDG_RUNTIME_DIR"] = str(runtime)
    engine = ["--runtime=runc", "--cgroup-manager=cgroupfs", "--events-backend=file", "--storage-driver=vfs"]
    settings = f"[sandbox.container]\nimage = '{image}'\nengine_args = {engine}\nmemory = '256m'\nnetwork = 'host'\n"
    shell.configure(settings)
    shell.flags += ["--sandbox", "container"]
    shell.as_ordinary_user()
    try:
        script = "cat; cat a/plain .env; touch new .git/config; ls /usr; grep -c : /proc/net/dev; echo $A; exit 3"
        data = shell.sh(script, stdin="in ", env={"A": "b"})
        assert (data["stdout"], data["exit_code"], data["sandbox"].split()[0]) == ("in plain1\nb\n", 3, "container"), (
            data
        )
        assert (shell.work / "new").exists() and "Read-only" in data["stderr"]
        shell.fails("unavailable", "code_exec", language="python", code="1")

        with Site(lambda _: page("allowed")) as allowed, Site(lambda _: page("other")) as other:
            shell.configure(settings.replace("network = 'host'", f"[network]\nallow_private = ['{allowed.address}']"))
            shell.flags += ["--allow-external"]
            text = shell.text(
                "bash", command=f"wget -qO- {allowed.url}; wget -qO- {other.url}; wget -Y off {other.url}"
            )
            assert "allowed" in text and f'"hosts":["{other.address}"]' in text and other.requests == []
        shell.flags.pop()
        shell.configure(settings)

        def containers():
            command = [*shell.prefix, "podman", *engine, "ps", "--all", "--quiet"]
            return subprocess.check_output(command, env=shell.env, cwd=shell.work)

        sleep = Sleep()
        with shell.serve() as server:
            job = server.data("bash", command=f"{sleep}; true", background=True)["job_id"]
            eventually(sleep.count)
            server.data("job", action="kill", job_id=job)
            assert sleep.count() == 0
            server.data("bash", command=f"{sleep}; true", background=True)
            eventually(sleep.count)
            assert containers()
            server.process.kill()
        eventually(lambda: not sleep.count())
        eventually(lambda: not containers())

        shell.configure(settings.replace(str(image), str(image / "absent")))
        shell.fails("unavailable", "bash", command="true")
    finally:
        for pause in runtime.rglob("pause.pid"):
            os.kill(int(pause.read_text()), signal.SIGKILL)


def test_a_command_that_stalls_before_it_starts_is_ended_by_its_timeout(shell):
    """Until it executes, a command runs in toolrack's own memory."""
    stall = ["-e", "trace=chdir", "-e", "inject=chdir:delay_enter=6s:when=1"]
    shell.prefix = ["strace", "-f", "-o", shell.outside / "trace", *stall]
    shell.flags += ["--sandbox", "off"]
    with shell.serve() as server:
        assert server.data("bash", command="touch late", timeout=0.1)["timed_out"]
        eventually(lambda: (shell.outside / "trace").read_text().count("+++ killed by") == 2)
        assert server.data("list_files")["entries"] == []
    assert (shell.outside / "trace").read_text().count("+++ killed by SIGKILL") == 2


def test_env_templates_and_folders_hold_no_secret(shell):
    for name in (".env.local.example", ".env/pyvenv.cfg", "sub/.env.example/a"):
        shell.put(name, "open\n")
        assert shell.ok("read", path=name)["content"].strip().endswith("open")
    shell.configure('[files]\ndeny_paths = ["private/"]')
    for name in (".env.local", ".env.d/a", ".env/.env", "private/.env.example", "private/.env/a"):
        shell.put(name, "closed\n")
        shell.fails("denied", "read", path=name)
    assert shell.sh("grep -rhs -e open -e closed .")["stdout"] == "open\n" * 3


@pytest.mark.parametrize(
    ("name", "given", "seen"),
    [
        ("PIP_INDEX_URL", "https://me:made/up@pass@mirror.example/simple", "https://mirror.example/simple"),
        ("npm_config_registry", "https://mirror.example/@scope/?token=made-up", "https://mirror.example/@scope/"),
        ("GOPROXY", "https://a:b@one.test?k=v,https://c@two.test|direct", "https://one.test,https://two.test|direct"),
        ("GOPRIVATE", "example.com/*", "example.com/*"),
        ("ANDROID_HOME", "/opt/android", "/opt/android"),
    ],
)
def test_mirrors_and_sdks_reach_commands_without_credentials(shell, name, given, seen):
    shell.env[name] = given
    assert shell.sh(f'printf %s "${name}"')["stdout"] == seen


def test_a_projects_own_gradle_can_write_its_caches_and_no_start_up_script(shell, distant_home):
    shell.env["HOME"] = distant_home
    shell.put("gradlew")
    caches = ["touch ~/.gradle/caches/a.lock", "mkdir ~/.gradle/wrapper/dists"]
    assert succeeding(shell, *caches, "touch ~/.gradle/init.gradle", "mkdir ~/.gradle/init.d") == caches
