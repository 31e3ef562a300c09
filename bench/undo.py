"""What recording a command costs in a large repository, beside a shadow git repository."""

import itertools
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from files import OPEN
from measure import Row, Setup, medians, require
from shell import BASH, spawn
from stdio_client import StdioClient

EDITED = "kernel/fork.c"
LINES = itertools.count()
NO_SANDBOX = ("--sandbox", "off")


def git(setup: Setup, tree: Path, *words: str | Path) -> str:
    command = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0", *words]
    return subprocess.run(command, cwd=tree, env=setup.env, check=True, capture_output=True, text=True).stdout


def repository(setup: Setup) -> Path:
    """A committed copy of the Linux tree, which is kept beside it for the next run."""
    tree = setup.linux.with_name(f"{setup.linux.name}-git")
    if not tree.exists():
        staged = tree.with_name(f"{tree.name}.part")
        subprocess.run(["rm", "-rf", staged], check=True)
        subprocess.run(["cp", "-a", setup.linux, staged], check=True)
        # Debian's own rules ignore the whole tree.
        rules = staged / ".gitignore"
        rules.write_text(rules.read_text().replace("\n/*\n", "\n"))
        for words in (["init", "-q"], ["add", "--force", "."], ["commit", "-qm", "start"]):
            git(setup, staged, *words)
        staged.rename(tree)
    git(setup, tree, "checkout", "--", ".")
    require(git(setup, tree, "status", "--porcelain") == "", "a clean checkout")
    return tree


def mebibytes(folder: Path) -> float:
    usage = subprocess.run(["du", "-sk", "--exclude=.git", folder], check=True, capture_output=True, text=True)
    return int(usage.stdout.split()[0]) / 1024


def first_command(setup: Setup, tree: Path, *flags: str) -> float:
    with setup.serve(tree, *OPEN, *flags) as server:
        started = time.perf_counter()
        server.call("bash", command=f"echo >> {EDITED}")
        taken = (time.perf_counter() - started) * 1000
        server.call("undo")
    return taken


def bare(setup: Setup, tree: Path) -> None:
    spawn(setup, BASH, "-c", f"echo {next(LINES)} >> {tree / EDITED}")


def recorded(server: StdioClient) -> None:
    require(f"edited {EDITED}]" in server.text("bash", command=f"echo {next(LINES)} >> {EDITED}"), "the change")


def shadow_repository(setup: Setup, tree: Path) -> Callable[[], None]:
    """The same command and then a snapshot. It borrows the repository's objects and index, which is its best case."""
    git(setup, setup.scratch, "init", "-q", "--bare", "shadow")
    folder = setup.scratch / "shadow"
    (folder / "objects/info/alternates").write_text(f"{tree}/.git/objects\n")
    (folder / "index").write_bytes((tree / ".git/index").read_bytes())
    shadow = partial(git, setup, tree, "--git-dir", folder, "--work-tree", tree)

    def step() -> None:
        bare(setup, tree)
        shadow("add", "--all")
        require(len(shadow("write-tree").strip()) == 40, "a snapshot")

    return step


def commands(setup: Setup) -> Iterator[Row]:
    tree = repository(setup)
    state = Path(setup.env["TOOLRACK_HOME"], "state")
    (status,) = medians(5, [partial(git, setup, tree, "status")])
    (snapshot,) = medians(10, [shadow_repository(setup, tree)])
    git(setup, tree, "checkout", "--", ".")

    first = median(first_command(setup, tree) for _ in range(5))
    yield Row("The first command of a session", first, 2, "`git status`", status)
    yield Row("Disk used for a clean checkout", mebibytes(state), 0.01, "the checkout", mebibytes(tree), "MiB")
    with setup.serve(tree, *OPEN) as server:
        ours, shell = medians(300, [partial(recorded, server), partial(bare, setup, tree)])
    yield Row("A command that changes one file", ours, 6, "a bare shell", shell)
    yield Row("A command that changes one file", ours, 1 / 30, "a shadow repository", snapshot)
    git(setup, tree, "checkout", "--", ".")

    for work in ("By scans: the first command ever", "By scans: the first command of a later session"):
        yield Row(work, first_command(setup, tree, *NO_SANDBOX), None, "`git status`", status)
    yield Row("By scans: disk used", mebibytes(state), None, "the checkout", mebibytes(tree), "MiB")
    with setup.serve(tree, *OPEN, *NO_SANDBOX) as server:
        (ours,) = medians(10, [partial(recorded, server)])
    yield Row("By scans: a command that changes one file", ours, None, "a shadow repository", snapshot)
