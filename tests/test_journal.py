"""Changes land whole or not at all, whatever interrupts them, and can be undone."""

import collections
import fcntl
import json
import os
import random
import shutil

import pytest

CHANGING_CALLS = "write,pwrite64,ftruncate,fchmod,rename,renameat,renameat2,mkdir,mkdirat,unlinkat,copy_file_range"


def populate(rack, seed):
    """Fills the workspace afresh, and gives a patch of every kind of step in a seeded order."""
    for folder in (rack.work, rack.home):
        for entry in folder.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    for name in ("edited", "linked", "deep/removed", "moved", "first", "second"):
        rack.put(name, f"{name}\nend\n")
    os.link(rack.work / "linked", rack.work / "deep/twin")
    parts = [
        "*** Update File: edited\n-edited\n+EDITED\n",
        "*** Update File: linked\n-linked\n+l\n",
        "*** Delete File: deep/removed\n",
        "*** Add File: new/folder/added\n+added\n",
        "*** Update File: moved\n*** Move to: elsewhere/moved\n-moved\n+MOVED\n",
        "*** Delete File: first\n*** Update File: second\n*** Move to: first\n",
    ]
    random.Random(seed).shuffle(parts)
    return "*** Begin Patch\n" + "".join(parts) + "*** End Patch\n"


def traced(rack, tool, arguments, fault=None):
    """Makes the call under strace, which can fail or kill it at the nth use of a system call."""
    log = rack.outside / "trace"
    rack.prefix = ["strace", "-f", "-y", "-o", log, "-e", f"trace={CHANGING_CALLS}"]
    rack.prefix += ["-e", f"inject={fault}"] if fault else []
    done = rack.cli("call", tool, json.dumps(arguments), "--allow-write")
    rack.prefix = []
    uses, steps, wake_ups = collections.Counter(), set(), set()
    for line in log.read_text().splitlines():
        key = tuple(line.split("(")[0].split())
        if "(" in line and len(key) == 2:
            uses[key] += 1
            # The runtime wakes its threads with a write, which no disk can fail.
            (wake_ups if "[eventfd]" in line else steps).add((key[1], uses[key]))
    return done, sorted(steps - wake_ups)


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("undoing", [False, True])
def test_a_kill_at_any_step_leaves_all_or_none(anywhere, seed, undoing):
    rack, chance = anywhere, random.Random(seed)

    def prepare():
        patch = populate(rack, seed)
        if undoing:
            rack.ok("apply_patch", patch=patch)
        return ("undo", {}) if undoing else ("apply_patch", {"patch": patch})

    call, before = prepare(), rack.tree()
    (_, steps), after = traced(rack, *call), rack.tree()
    outcomes = collections.Counter()
    for name, nth in steps:
        traced(rack, *prepare(), f"{name}:signal=KILL:when={nth}")
        outcomes["half done"] += rack.tree() not in (before, after)
        # The recovery is killed too, somewhere.
        traced(rack, "list_files", {}, f"{chance.choice(steps)[0]}:signal=KILL:when={chance.randint(1, 3)}")
        rack.ok("list_files")
        assert rack.tree() in (before, after), f"killed at {name} {nth}"
        outcomes[rack.tree() == after] += 1
    assert outcomes["half done"] > 10 and outcomes[True] and outcomes[False]


def test_a_full_disk_at_any_step_is_an_error_that_changes_nothing(anywhere):
    rack = anywhere
    patch, before = populate(rack, 3), rack.tree()
    (_, steps), after = traced(rack, "apply_patch", {"patch": patch}), rack.tree()
    failures = 0
    # The first write of each thread is left alone, since the runtime's own wake-up is one.
    for name, nth in (step for step in steps if step[0] != "write" or step[1] > 3):
        populate(rack, 3)
        done, _ = traced(rack, "apply_patch", {"patch": patch}, f"{name}:error=ENOSPC:when={nth}")
        failures += done.returncode != 0
        if done.returncode == 0:
            rack.ok("list_files")
        assert rack.tree() == (before if done.returncode else after), f"{name} {nth}: {done.stderr}"
    assert failures > 10


def test_the_disk_has_the_record_before_the_first_rename_and_the_files_before_it_is_done(rack):
    """That order is what lets the next start complete or revert a change after a power cut."""
    patch, log = populate(rack, 1), rack.outside / "trace"
    rack.prefix = ["strace", "-f", "-y", "-o", log, "-e", "trace=write,fsync,renameat,renameat2"]
    rack.ok("apply_patch", patch=patch)
    calls = [call for call in log.read_text().splitlines() if "/sessions/" not in call]

    def lines_with(*parts):
        return [at for at, call in enumerate(calls) if all(part in call for part in parts)]

    renames, record_syncs = lines_with("renameat"), lines_with("fsync", "pending/record")
    first_mark, (done,) = lines_with("pending/record>", '".')[0], lines_with("pending/record>", '"!"')
    assert any(first_mark < at < renames[0] for at in record_syncs) and record_syncs[-1] > done
    assert lines_with("fsync", "pending/0>")[0] < renames[0] and lines_with("fsync", ".toolrack-")[-1] < renames[0]
    assert any(renames[-1] < at < done for at in lines_with("fsync", str(rack.work)))


def test_sigterm_lets_a_change_finish_and_a_killed_ones_staging_files_are_never_shown(rack):
    patch = populate(rack, 1)
    rack.ok("apply_patch", patch=patch)
    after = rack.tree()
    traced(rack, "apply_patch", {"patch": populate(rack, 1)}, "renameat2:signal=TERM:when=1")
    assert rack.tree() == after

    populate(rack, 1)
    rack.git("init", "-q")
    with rack.serve() as survivor:
        traced(rack, "apply_patch", {"patch": patch}, "renameat2:signal=KILL:when=1")
        assert any(name.startswith(".toolrack-") for name in rack.tree())
        for tool, arguments in (("grep", {"pattern": "."}), ("list_files", {}), ("git_status", {})):
            assert ".toolrack-" not in survivor.text(tool, **arguments)


def test_small_changes_to_a_large_file_take_little_room_and_are_all_undone(rack):
    content = os.urandom(2_500_000).hex()
    rack.put("log", content)
    with rack.serve() as server:
        for _ in range(10):
            server.call("write", path="log", content="x\n", mode="append")
        assert sum(path.stat().st_size for path in rack.home.rglob("*") if path.is_file()) < 7_000_000
        server.call("undo", to="c1")
    assert rack.get("log") == content


def test_a_workspace_does_not_wait_for_anothers_journal(rack):
    rack.ok("write", path="a", content="a")
    (lock,) = rack.home.glob("state/journal/workspaces/*/lock")
    rack.configure("[tools.write]\ntimeout_secs = 1")
    with lock.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        rack.fails("timeout", "write", path="a", content="b")
        rack.flags += ["--workspace", str(rack.outside)]
        assert rack.ok("write", path="a", content="b")["change_id"] == "c2"


def test_recovery_spares_what_a_person_has_typed_since(rack):
    patch = populate(rack, 1)
    traced(rack, "apply_patch", {"patch": patch}, "renameat2:signal=KILL:when=1")
    assert rack.get("edited") == "EDITED\nend\n"
    rack.put("edited", "typed\n")
    assert "earlier contents are in" in rack.cli("call", "list_files").stderr
    assert (rack.get("edited"), rack.get("linked")) == ("typed\n", "linked\nend\n")


def test_undo_walks_back_through_every_kind_of_change(anywhere):
    rack = anywhere
    rack.put("d/e/f", "one\n").chmod(0o700)
    os.symlink("nowhere", rack.work / "d/link")
    states = []
    for tool, arguments in [
        ("write", {"path": "n/e/w", "content": "x"}),
        ("file_ops", {"action": "mkdir", "path": "m/k"}),
        ("file_ops", {"action": "copy", "source": "d", "destination": "c"}),
        ("edit", {"path": "c/e/f", "old_text": "one", "new_text": "two"}),
        ("file_ops", {"action": "copy", "source": "c/e/f", "destination": "n/e/w", "overwrite": True}),
        ("file_ops", {"action": "move", "source": "c", "destination": "m", "overwrite": True}),
        ("file_ops", {"action": "move", "source": "m", "destination": "file_cache_dir/m"}),
        ("file_ops", {"action": "move", "source": "n/e/w", "destination": "d/"}),
        ("file_ops", {"action": "delete", "path": "d/link"}),
        ("file_ops", {"action": "delete", "path": "d", "recursive": True}),
    ]:
        states.append(rack.tree())
        rack.ok(tool, **arguments)
    for state in reversed(states):
        assert rack.cli("undo").returncode == 0
        assert rack.tree() == state
    rack.fails("not_found", "undo")


def test_undo_by_id_redo_and_conflicts(rack):
    first = rack.ok("write", path="a", content="a")["change_id"]
    rack.ok("write", path="b", content="b")
    undone = rack.ok("undo", change_id=first)
    assert (undone["files"], list(rack.tree())) == (["a"], ["b"])
    rack.fails("conflict", "undo", change_id=first)
    rack.ok("undo", change_id=undone["change_id"])
    assert rack.get("a") == "a"
    rack.ok("file_ops", action="delete", path="b")
    rack.put("b", "made again")
    rack.fails("conflict", "undo")
    rack.flags += ["--workspace", str(rack.outside)]
    rack.fails("not_found", "undo")


def test_dangerous_file_ops_are_refused(rack):
    rack.put("d/f")
    rack.put("g")
    rack.fails("invalid_arguments", "file_ops", action="delete", path="d")
    rack.fails("denied", "file_ops", action="delete", path=".", recursive=True)
    rack.fails("invalid_arguments", "file_ops", action="move", source="d", destination="d/inner")
    rack.fails("invalid_arguments", "file_ops", action="move", source="d/f", destination="d/f", overwrite=True)
    rack.fails("conflict", "file_ops", action="move", source="g", destination="d", overwrite=True)
    rack.fails("invalid_arguments", "file_ops", action="delete", path="g", pattern="*.tmp")
    os.symlink("g", rack.work / "link")
    rack.fails("invalid_arguments", "file_ops", action="move", source="link", destination="g", overwrite=True)
    rack.put("e/kept")
    assert rack.ok("file_ops", action="copy", source="d", destination="e/", overwrite=True)["path"] == "e/d"
    rack.fails("not_found", "file_ops", action="copy", source="absent", destination="new/place")


def test_concurrent_changes_from_servers_with_different_homes_all_land(rack):
    rack.put("f")
    with rack.serve() as first:
        rack.env["TOOLRACK_HOME"] = str(rack.outside)
        with rack.serve() as second:
            servers = [first, second] * 40
            for number, server in enumerate(servers):
                arguments = {"path": "f", "content": f"{number}\n", "mode": "append"}
                server.send("tools/call", {"name": "write", "arguments": arguments})
            assert not any(server.receive()["result"]["isError"] for server in servers)
    assert sorted(map(int, rack.get("f").split())) == list(range(80))


def test_format_1_of_the_journal_is_read_and_a_newer_one_is_left_alone(rack):
    rack.put("f", "after")
    change = rack.home / "state/journal/changes/7"
    change.mkdir(parents=True)
    header = {"format": 1, "number": 7, "workspace": str(rack.work), "reverts": None, "is_undo": False, "scratch": []}
    rewrite = {"step": "rewrite", "path": str(rack.work / "f"), "after_sha256": rack.ok("read", path="f")["sha256"]}
    steps = [{**rewrite, "mode_before": 420, "mode_after": 420, "in_place": False}]
    (change / "0").write_text("before")
    (change / "record").write_text(f"{json.dumps({**header, 'format': 3})}\n[]\n!")
    assert "newer" in rack.cli("undo").stderr and (change / "0").exists()
    (change / "record").write_text(f"{json.dumps(header)}\n{json.dumps(steps)}\n.!")
    assert (rack.ok("undo")["change_id"], rack.get("f")) == ("c8", "before")


def test_a_folder_that_is_replaced_says_what_only_it_had(rack):
    for name in ("new/both", "old/both", "old/own"):
        rack.put(name)
    said = rack.text("file_ops", action="copy", source="new", destination="old", overwrite=True)
    assert "deleting 1 item that only old had" in said
