"""What the sandbox costs, beside a bare shell, bubblewrap and sandbox-runtime."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import registries
from files import OPEN
from loopback import Site
from measure import Row, Setup, medians, require
from stdio_client import StdioClient

PACKAGES = 100
BASH = shutil.which("bash") or "bash"


def spawn(setup: Setup, *command: str) -> None:
    """As lean as starting a program can be, so that the peers carry none of Python's weight."""
    require(os.waitpid(os.posix_spawn(command[0], command, setup.env), 0)[1] == 0, command[0])


def sandboxed(server: StdioClient) -> None:
    require(server.text("bash", command="true") == "exit 0", "a fully confined true")


def commands(setup: Setup) -> Iterator[Row]:
    bwrap = shutil.which("bwrap") or "bwrap"
    for place, workspace in [("an empty workspace", setup.scratch), ("the Linux tree", setup.linux)]:
        view = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", str(workspace), str(workspace)]
        wrapped = partial(spawn, setup, bwrap, *view, "--unshare-user", "--unshare-pid", BASH, "-c", "true")
        with setup.serve(workspace, *OPEN) as server:
            ours, bare, bubblewrap = medians(
                300, [partial(sandboxed, server), partial(spawn, setup, BASH, "-c", "true"), wrapped]
            )
        yield Row(f"Sandboxed `true` in {place}", ours, 3, "`bash -c true`", bare)
        yield Row(f"Sandboxed `true` in {place}", ours, 1, "bubblewrap", bubblewrap)

    with setup.serve(setup.scratch, "--structured", *OPEN) as server:
        flood = server.data("bash", command="yes 'a line of a build log' | head -c 200000000; echo end")
        require(flood["truncated"] and flood["stdout"].endswith("end\n"), "the end of the output")
        yield Row("Peak memory for 200 MB of output", server.memory_mib(), 60, unit="MiB")


def sandbox_runtime(setup: Setup, *writable: Path) -> list[str]:
    """The words that go before shell text. It may reach 127.0.0.1."""
    files = {"denyRead": [], "allowWrite": [str(path) for path in writable], "denyWrite": []}
    settings = setup.scratch.parent / "sandbox-runtime.json"
    settings.write_text(
        json.dumps({"network": {"allowedDomains": ["127.0.0.1"], "deniedDomains": []}, "filesystem": files})
    )
    return [str(setup.peers / "node_modules/.bin/srt"), "--settings", str(settings), "-c"]


def run(setup: Setup, *command: str) -> None:
    done = subprocess.run(command, env=setup.env, cwd=setup.scratch, capture_output=True, text=True)
    require(done.returncode == 0, done.stderr)


def succeeds(server: StdioClient, command: str) -> None:
    text = server.text("bash", command=command)
    require(text.startswith("exit 0"), text)


def real_work(setup: Setup) -> Iterator[Row]:
    peer = sandbox_runtime(setup, setup.scratch)
    with Site(lambda request: registries.respond(request, site.url), keep_alive=True) as site:
        Path(setup.env["TOOLRACK_HOME"]).mkdir(exist_ok=True)
        Path(setup.env["HOME"]).mkdir(exist_ok=True)
        Path(setup.env["TOOLRACK_HOME"], "config.toml").write_text(f"[network]\nallow_private = ['{site.address}']")
        dependencies = {f"dep{number}": "1" for number in range(PACKAGES)}
        (setup.scratch / "package.json").write_text(json.dumps({"dependencies": dependencies}))
        # Without NO_PROXY, a registry on loopback goes through a proxy like any other. The cache starts empty.
        install = (
            "mkdir -p .venv && mv node_modules $(mktemp -d -p .venv); "
            "NO_PROXY= no_proxy= npm install --silent --no-audit --no-package-lock --no-update-notifier "
            f"--cache $(mktemp -d -p .venv) --registry {site.url}/npm/ "
            f"&& test -f node_modules/dep{PACKAGES - 1}/index.js"
        )

        with setup.serve(setup.scratch, *OPEN) as server:
            ours, theirs = medians(10, [partial(sandboxed, server), partial(run, setup, *peer, "true")])
            yield Row("Sandboxed `true`", ours, 1, "sandbox-runtime", theirs)

            contenders = [partial(succeeds, server, install), partial(run, setup, BASH, "-c", install)]
            ours, direct, theirs = medians(15, [*contenders, partial(run, setup, *peer, install)], writes=True)
        work = f"`npm install` of {PACKAGES} packages through the proxy"
        yield Row(work, ours, 1.1, "direct, with no sandbox", direct)
        yield Row(work, ours, 1, "sandbox-runtime", theirs)

    reading = "grep -rc NO_SUCH_WORD . >/dev/null; true"
    with setup.serve(setup.linux, *OPEN) as server:
        bare = partial(run, setup, BASH, "-c", f"cd {setup.linux}; {reading}")
        ours, direct = medians(3, [partial(succeeds, server, reading), bare])
    yield Row("`grep -r` of the Linux tree in the sandbox", ours, None, "no sandbox", direct)
