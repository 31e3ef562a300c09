"""The search index under `serve`, and structural patterns."""

import mmap
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import eventually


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
            return reads(server) - before < 100_000

        assert skips_the_large_file()
        large.write_text("marker\n" * 300_000)
        assert indexed.finds("marker") == ["large.txt"]
        eventually(skips_the_large_file)
        os.link(large, indexed.work / "twin")
        assert indexed.finds("marker") == ["large.txt", "twin"]
        time.sleep(0.3)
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


def replace(rack, pattern, replacement):
    return rack.ok("atomic_ops", action="replace", pattern=pattern, replacement=replacement, pattern_type="ast")


def test_a_structural_pattern_matches_code_in_each_language(rack):
    sources = {
        "a.rs": 'fn m() { log.put(1, 2); "log.put(3)"; } // log.put(4)\r\n',
        "a.py": "log.put(1, 2)  # log.put(4)\n",
        "a.js": "log.put(1, 2); `log.put(3)`\n",
        "a.ts": "const a: number = log.put(1, 2)\n",
        "a.tsx": "const a = <b>log.put(3) {log.put(1, 2)}</b>\n",
        "a.go": "package a\nfunc m() {\n\tlog.put(1, 2)\n}\n",
    }
    for name, source in (sources | {"a.txt": "log.put(1, 2)"}).items():
        rack.put(name, source)
    assert replace(rack, "log.put($A, $$$REST)", "say($$$REST, $A)")["files"] == sorted(sources)
    assert all(rack.get(name) == source.replace("log.put(1, 2)", "say(2, 1)") for name, source in sources.items())
    rack.put("b.go", "package a\nfunc m() { fmt.Println(x) }\n")
    assert "b.go:2:" in rack.text("atomic_ops", action="search", pattern="fmt.Println($A)", pattern_type="ast")


def test_a_structural_replacement_reaches_inner_matches_and_keeps_indentation(rack):
    rack.put("a.py", b"# caf\xe9\ndef m():\r\n    x = f(f(1))\r\n    if a:\r\n        b()\r\n        c()\r\n")
    assert replace(rack, "f($A)", "g($A, '$x')")["count"] == 2
    replace(rack, "if a:\n    $$$BODY", "with lock:\n    if a:\n        $$$BODY")
    body = "    with lock:\n        if a:\n            b()\n            c()\n"
    wanted = "def m():\n    x = g(g(1, '$x'), '$x')\n" + body
    assert (rack.work / "a.py").read_bytes() == b"# caf\xe9\n" + wanted.replace("\n", "\r\n").encode()


def test_a_faulty_structural_call_changes_nothing(rack):
    rack.put("a.py", "f(1)\n")
    rack.put("deep.js", "f(" + "[" * 50_000 + "]" * 50_000 + ")")
    for pattern, replacement in (
        ("f($A)", "g($B)"),
        ("f($A", "g"),
        ("f($A)", "g($A"),
        ("", "g"),
        ("(" * 2000 + "1" + ")" * 2000, ""),
    ):
        arguments = {"pattern": pattern, "replacement": replacement, "pattern_type": "ast"}
        rack.fails("invalid_arguments", "atomic_ops", action="replace", **arguments)
    assert "1 file unreadable or too large" in rack.text(
        "atomic_ops", action="search", pattern="f($A)", pattern_type="ast"
    )


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "before", "after"),
    [
        ("a.rs", "Ok($A)", "Some($A)", "fn m() { Ok(()) }", "fn m() { Some(()) }"),
        ("a.rs", "$X.len()", "size(&$X)", "fn m() { a.b.len(); }", "fn m() { size(&a.b); }"),
        ("a.rs", "Vec<$T>", "Box<[$T]>", "struct S(Vec<u8>);", "struct S(Box<[u8]>);"),
        ("a.rs", "let $A = $B", "let $A = w($B)", "fn m() { let a = 1; }", "fn m() { let a = w(1); }"),
        ("a.rs", "Err($_) => $B", "_ => $B", "fn m() { match a { Err(e) => 1, } }", "fn m() { match a { _ => 1, } }"),
        ("a.py", "@fixture", "@given", "@fixture\ndef m(): pass", "@given\ndef m(): pass"),
        ("a.py", "f($$$A)", "g($$$A)", "f(\n    1,  # one\n)", "g(\n    1,  # one\n)"),
        ("a.py", "f($$$A)", "g($$$A, k=0)", "f()\nf(1,)\nf(2)", "g(k=0)\ng(1, k=0)\ng(2, k=0)"),
        ("a.py", "f($$$)", "g()", "f(1, 2)", "g()"),
        (
            "a.py",
            "if a:\n  $$$B",
            "if a:\n  with b:\n    $$$B",
            'if a:\n  c("""x\n  y""")\n  d()',
            'if a:\n  with b:\n    c("""x\n  y""")\n    d()',
        ),
        ("a.js", "m($$$A) { $$$B }", "n($$$A) { $$$B }", "class C { m(a) { b(); } }", "class C { n(a) { b(); } }"),
        ("a.tsx", 'id="a"', 'id="b"', '<p id="a" />', '<p id="b" />'),
        ("a.go", "interface{}", "any", "package a\nvar v interface{}\n", "package a\nvar v any\n"),
    ],
)
def test_structural_replacements(rack, name, pattern, replacement, before, after):
    rack.put(name, before)
    replace(rack, pattern, replacement)
    assert rack.get(name) == after


@pytest.mark.parametrize(
    ("name", "pattern", "source"),
    [
        ("a.rs", "if $C { $$$B }", "fn m() { if a { b() } else { c() } }"),
        ("a.py", "import os", "import os, re"),
        ("a.py", "def $N(): $$$B", "async def m(): pass"),
        ("a.js", "f($A, $B)", "f(1, /* why */ 2)"),
    ],
)
def test_a_match_that_holds_more_than_its_pattern_is_left(rack, name, pattern, source):
    rack.put(name, source)
    arguments = {"action": "replace", "pattern": pattern, "replacement": "x", "pattern_type": "ast"}
    assert f"{name}:1 was left" in rack.text("atomic_ops", **arguments) and rack.get(name) == source
