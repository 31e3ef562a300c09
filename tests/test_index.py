"""The search index under `serve`."""

import mmap
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from local_services import eventually


@pytest.fixture
def indexed(rack):
    """`indexed.start()` gives a server, and `indexed.finds(WORD)` its answer."""
    log = rack.outside / "log"
    rack.configure("[search]\nindex_min_files = 20")
    for number in range(40):
        rack.put(f"d{number % 4}/f{number}.c", f"int filler_{number};\n" * 10)

    def start(logs="indexed"):
        rack.server = rack.serve(log=log)
        rack.finds("marker")
        eventually(lambda: logs in rack.log())
        return rack.server

    rack.finds = lambda word: rack.server.data("grep", pattern=word, output="files")["files"]
    rack.start, rack.log = start, log.read_text
    return rack


def reads(server):
    """How many bytes the process has read."""
    return int(Path(f"/proc/{server.process.pid}/io").read_text().split()[1])


def test_only_candidates_are_read_and_a_changed_file_is_indexed_again(indexed):
    large = indexed.put("large.txt", "filler\n" * 300_000)
    with indexed.start() as server:

        def skips_the_large_file():
            before = reads(server)
            assert "in the 41 text files" in server.text("grep", pattern="(?i)no_such_word|other_word")
            # A search also reads a little about each process.
            return reads(server) - before < 1_000_000

        eventually(skips_the_large_file)
        large.write_text("marker\n" * 300_000)
        assert indexed.finds("marker") == ["large.txt"]
        eventually(skips_the_large_file)
        os.link(large, indexed.work / "twin")
        assert indexed.finds("marker") == ["large.txt", "twin"]
        time.sleep(1)
        (indexed.work / "twin").unlink()
        eventually(skips_the_large_file)


def test_a_small_tree_and_a_single_call_start_no_index(indexed):
    trace = indexed.outside / "trace"
    indexed.prefix = ["strace", "-f", "-o", trace, "-e", "trace=inotify_init1"]
    indexed.ok("grep", pattern="marker")
    assert "inotify_init1" not in trace.read_text()
    for settings, starts in (("", False), ("index_min_files = 1\nindex = false", False), ("index_min_files = 1", True)):
        indexed.configure(f"[search]\n{settings}")
        with indexed.serve() as server:
            server.call("grep", pattern="marker")
            time.sleep(0.3)
        assert ("inotify_init1" in trace.read_text()) == starts


def test_changes_by_roundabout_ways_are_seen(indexed):
    indexed.git("init")
    with indexed.start():
        os.link(indexed.work / "d0/f0.c", indexed.outside / "twin")
        (indexed.outside / "twin").write_text("marker")
        with open(indexed.work / "d1/f1.c", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
            mapped[:6] = b"marker"
        with open(indexed.work / "d2/f2.c", "ab", buffering=0) as still_open:
            still_open.write(b"marker")
            assert indexed.finds("marker") == ["d0/f0.c", "d1/f1.c", "d2/f2.c"]
        (indexed.user / "ignored").write_text("d0\n")
        indexed.git("config", "--global", "core.excludesFile", indexed.user / "ignored")
        indexed.put(".git/info/exclude", "d1\n")
        assert indexed.finds("marker") == ["d2/f2.c"] and "scan" not in indexed.log()
        indexed.work.rename(indexed.outside / "old")
        indexed.put("new.c", "marker")
        assert indexed.finds("marker") == ["new.c"] and "was replaced" in indexed.log()


@pytest.mark.parametrize("watches", [10, 1000])
def test_a_map_that_is_still_open_and_a_later_hard_link_are_seen(indexed, watches):
    """Ten watches are enough for the folders, and not for the files."""
    limit = f'echo {watches} > /proc/sys/user/max_inotify_watches && exec "$@"'
    indexed.prefix = ["unshare", "--map-root-user", "sh", "-c", limit, "sh"]
    with indexed.start(), open(indexed.work / "d1/f1.c", "r+b") as file:
        with mmap.mmap(file.fileno(), 0) as mapped:
            mapped[:6] = b"marker"
            assert indexed.finds("marker") == ["d1/f1.c"]
            mapped[:6] = b"second"
        assert indexed.finds("second") == ["d1/f1.c"]
        os.link(indexed.work / "d0/f0.c", indexed.outside / "twin")
        (indexed.outside / "twin").write_text("linked")
        assert indexed.finds("linked") == ["d0/f0.c"] and "scan" not in indexed.log()


def test_what_lay_outside_only_between_two_searches_leaves_no_trace(indexed):
    indexed.git("init")
    indexed.put(".git/info/exclude", "")
    with indexed.start():
        indexed.put(".git/info/exclude", "made\n")
        indexed.put("made/a.c", "marker")
        time.sleep(0.3)
        indexed.put(".git/info/exclude", "")
        assert indexed.finds("marker") == ["made/a.c"]
        away = indexed.work.rename(indexed.outside / "away")
        (away / "d0/new.c").write_text("marker")
        time.sleep(0.3)
        away.rename(indexed.work)
        assert indexed.finds("marker") == ["d0/new.c", "made/a.c"]


def test_a_write_through_an_unlinked_name_is_seen(indexed):
    with indexed.start():
        with open(indexed.work / "first", "wb") as file:
            os.link(file.name, indexed.work / "second")
            os.unlink(file.name)
            time.sleep(0.5)
            file.write(b"marker")
        assert indexed.finds("marker") == ["second"]


def test_after_an_overflow_it_scans_and_rebuilds(indexed):
    limit = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    with indexed.start() as server:
        server.process.send_signal(signal.SIGSTOP)
        for number in range(limit + 100):
            os.utime(indexed.work / f"d0/f{number % 2 * 4}.c")
        indexed.put("d1/f1.c", "marker")
        server.process.send_signal(signal.SIGCONT)
        assert indexed.finds("marker") == ["d1/f1.c"] and "overflowed" in indexed.log()
        eventually(lambda: indexed.log().count("indexed") == 2)


@pytest.mark.parametrize(
    ("setup", "reason"),
    [
        ("echo 3 > /proc/sys/user/max_inotify_watches", "too few inotify watches"),
        ('mount -t ramfs none . && cd "$PWD" && mkdir d1 && touch $(seq 30)', "as a network one does"),
    ],
)
def test_where_events_cannot_be_trusted_it_scans(indexed, setup, reason):
    indexed.prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{setup} && exec "$@"', "sh"]
    with indexed.start(logs=reason) as server:
        server.call("write", path="d1/f1.c", content="marker")
        assert indexed.finds("marker") == ["d1/f1.c"]


def test_a_mount_inside_the_workspace_is_noticed(indexed):
    indexed.prefix = ["unshare", "--map-root-user", "--mount"]
    (indexed.outside / "new.c").write_text("marker")
    with indexed.start() as server:
        enter = ["nsenter", "--target", str(server.process.pid), "--user", "--mount", "--preserve-credentials"]
        subprocess.run([*enter, "mount", "--bind", indexed.outside, indexed.work / "d1"], check=True)
        assert indexed.finds("marker") == ["d1/new.c"]
        eventually(lambda: "is a mount" in indexed.log())
