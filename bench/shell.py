"""What the sandbox costs, beside a bare shell and bubblewrap."""

import os
import shutil
from collections.abc import Iterator
from functools import partial

from files import OPEN
from measure import Row, Setup, medians, require
from stdio_client import StdioClient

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
