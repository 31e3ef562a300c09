"""`grep` and `glob` on the Linux tree beside ripgrep: the first search, building the index, and searching with it."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from measure import Row, Setup, medians, require
from stdio_client import StdioClient

SELECTIVE = [
    r"\bkvm_vcpu_kick\b",
    "ext4_journal_start",
    "tcp_v4_connect",
    "struct sched_entity",
    "PAGE_FRAG_CACHE_MAX_SIZE",
    "vfs_fsync",
    "nr_hugepages",
    "Unable to mount root fs",
    "fput_light",
    "do_exit",
    r"spin_lock_irqsave\(&\w+->tx_lock",
    r"[A-Z]+_SUSPEND_LATE\w*",
    r"static int \w+_remount\(",
    r"^#include <linux/kfifo\.h>",
    "io_uring_(setup|enter|register)",
    "oom_kill_process|out_of_memory|select_bad_process",
    r"(kmem_cache|mempool)_create_\w+",
    "(?i)deadline scheduler",
    "(?i)btrfs_inode_item",
    "(?i)todo.*deprecated",
    "no_such_symbol_at_all",
    "(?i)UseEffectHook",
    r"handleSubmit|onClickOutside",
    "MAX_RETRY_BUFFER_COUNT",
]
NO_LITERAL = [r"\b[a-z]{30}\b", r"^\s+[0-9]{25}$"]
GLOBS = ["*.rs", "**/kvm/**/*.c", "fs/ext4/*.{c,h}", "*sched*.h", "Kconfig.debug", "drivers/net/**/main.c"]


def ripgrep(setup: Setup, *words: str) -> list[str]:
    command = ["rg", "--hidden", "-g", "!.git", *words]
    done = subprocess.run(command, cwd=setup.linux, env=setup.env, stdin=subprocess.DEVNULL, capture_output=True)
    require(done.returncode in (0, 1), f"ripgrep says {done.stderr!r}")
    return done.stdout.decode(errors="replace").split("\n")[:-1]


def whole(toolrack: StdioClient, tool: str, pattern: str) -> list[Any]:
    """Every page, so that stopping early cannot flatter the time."""
    items, offset = [], 0
    while offset is not None:
        page = toolrack.data(tool, pattern=pattern, offset=offset, limit=100_000)
        items += page["matches" if tool == "grep" else "files"]
        offset = page["next_offset"]
    return items


def pair(setup: Setup, toolrack: StdioClient, tool: str, pattern: str, rounds: int) -> list[float]:
    ours = partial(whole, toolrack, tool, pattern)
    theirs = partial(ripgrep, setup, *(("-n", "-e") if tool == "grep" else ("--files", "-g")), pattern)
    found = [f"{match['path']}:{match['line']}" for match in ours()] if tool == "grep" else ours()
    require(sorted(found) == sorted(":".join(line.split(":")[:2]) for line in theirs()), f"{tool} {pattern}")
    times = medians(rounds, [ours, theirs])
    print(f"{tool} {pattern}: {len(found)} found, {times[0]:.1f} ms beside {times[1]:.0f} ms", file=sys.stderr)
    return times


def summary(work: str, pairs: list[list[float]], at_most: float) -> Iterator[Row]:
    ours, theirs = (statistics.geometric_mean(times) for times in zip(*pairs, strict=True))
    yield Row(f"{work}, geometric mean of {len(pairs)}", ours, at_most, "ripgrep", theirs)
    ours, theirs = max(pairs, key=lambda times: times[0] / times[1])
    yield Row("The worst of those", ours, None, "ripgrep", theirs)


def beside_ripgrep(setup: Setup) -> Iterator[Row]:
    log, pattern, first = setup.scratch / "log", SELECTIVE[0], []
    serve = partial(StdioClient, [setup.toolrack, "serve", "--structured"], setup.env, setup.linux)

    def timed(work: partial[Any]) -> float:
        started = time.perf_counter()
        work()
        return (time.perf_counter() - started) * 1000

    for _ in range(8):
        with serve() as toolrack:
            ours = timed(partial(whole, toolrack, "grep", pattern))
        first.append((ours, timed(partial(ripgrep, setup, "-n", pattern))))
    ours, scan = (statistics.median(times) for times in zip(*first[1:], strict=True))
    yield Row("The first `grep`", ours, 1.1, "ripgrep", scan)

    with serve(log=log) as toolrack:
        started, wanted, meanwhile = time.perf_counter(), whole(toolrack, "grep", pattern), []
        require(bool(wanted), f"no {pattern} in {setup.linux}")
        while "indexed" not in log.read_text():
            require(time.perf_counter() - started < 300, f"no index: {log.read_text()}")
            time.sleep(0.5)
            meanwhile.append(timed(partial(lambda: require(whole(toolrack, "grep", pattern) == wanted, pattern))))
        built = (time.perf_counter() - started) * 1000
        yield Row("Building the index, with a `grep` every half second", built, 20, "one ripgrep", scan)
        yield Row("The slowest of those calls", max(meanwhile), None, "ripgrep", scan)
        yield Row("Peak memory for that", toolrack.memory_mib(), 250, unit="MiB")
        yield from summary("Selective `grep`", [pair(setup, toolrack, "grep", one, 3) for one in SELECTIVE], 1 / 15)
        yield from summary("`glob`", [pair(setup, toolrack, "glob", one, 15) for one in GLOBS], 1 / 10)
        for one in NO_LITERAL:
            ours, theirs = pair(setup, toolrack, "grep", one, 3)
            yield Row(f"`grep {one}`, which has no literal", ours, 1.1, "ripgrep", theirs)
