import os

import pytest


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("a  \nb\t\nc\n", "a\nb\nc", "a\nB\nc", "a  \nB\nc\n"),
        ("x = f(1)\ny\n", "f(1)  \ny", "g(1)\ny", "x = g(1)\ny\n"),
        ("a\nb", "b\n", "c\n", "a\nc"),
        (
            "class A:\n    def f():\n        return 1\n",
            "def f():\n    return 1\n",
            "def f():\n    if x:\n        return 2\n\n    return 1\n",
            "class A:\n    def f():\n        if x:\n            return 2\n\n        return 1\n",
        ),
        ("if a:\n    f()\n", "    if a:\n        f()", "    if a:\n        g()\n    h()", "if a:\n    g()\nh()\n"),
        ("{\n\t\tf()\n}\n", "    f()", "    if x {\n        f()\n    }", "{\n\t\tif x {\n\t\t\tf()\n\t\t}\n}\n"),
        ("a:\n    b\n", "a:\n\tb", "a:\n\tb:\n\t\tc", "a:\n    b:\n        c\n"),
        ("a:\n    b\n", "a:\n  b", "a:\n  b:\n    c", "a:\n    b:\n        c\n"),
        ("a:\n  b\n", "a:\n    b", "a:\n    b:\n        c", "a:\n  b:\n    c\n"),
        ("\tf(a,\n\t  b)\r\n", "    f(a,\n      b)", "    f(a,\n      b,\n      c)", "\tf(a,\n\t  b,\r\n\t  c)\r\n"),
    ],
)
def test_differences_of_form_are_forgiven_and_reported(rack, before, old, new, after):
    rack.put("f", before)
    assert "Matched at line" in rack.text("edit", path="f", old_text=old, new_text=new)
    assert rack.get("f") == after


@pytest.mark.parametrize(
    ("content", "old", "code", "said"),
    [
        ("aaa", "aa", "ambiguous", "lines 1"),
        ("\tx\ny\n\tx\n", "    x", "ambiguous", "lines 1, 3"),
        ("if a:\n    b\n    c\n", "if a:\n    b\nc", "no_match", "in indentation"),
        ("say 'x'\n", "say ‘x’", "no_match", "file:  say 'x'"),
        ("a  b\n", "a b", "no_match", "file:  a  b"),
        ("a\n\nb\n", "a\nb", "no_match", "at line 2"),
        ("\ttotals\n", "    total", "no_match", "totals"),
        ("one\ntwo\n", "1\tone\n2\ttwo", "no_match", "line numbers"),
        ("x\n" * 40 + "def f():\n  return total * rate\n", "def f():\n  return total * tax", "no_match", "lines 41-42"),
    ],
)
def test_differences_of_content_are_not(rack, content, old, code, said):
    rack.put("f", content)
    assert said in rack.fails(code, "edit", path="f", old_text=old, new_text="new")


def test_edits_apply_in_order_and_a_dry_run_writes_nothing(rack):
    rack.put("f", "a a\n")
    edits = [{"old_text": "a", "new_text": "b", "replace_all": True}, {"oldString": "b b", "newString": "c"}]
    rehearsed = rack.ok("edit", path="f", edits=edits, dry_run=True)
    assert (rack.get("f"), rehearsed["change_id"]) == ("a a\n", None) and "-a a\n+c\n" in rehearsed["diff"]
    done = rack.ok("edit", path="f", edits=edits, expected_sha256=rack.ok("read", path="f")["sha256"])
    assert (rack.get("f"), done["sha256"]) == ("c\n", rehearsed["sha256"])


@pytest.mark.parametrize(
    ("before", "operations", "after"),
    [
        ("a\r\nb", [("insert", 3, "c")], "a\r\nb\r\nc"),
        ("a\r\nb", [("delete", 2, None)], "a"),
        ("a\nb", [("delete", 1, None), ("delete", 2, None)], ""),
        ("a\nb", [("replace", 2, "x\n"), ("insert", 3, "y")], "a\nx\ny"),
        ("a\n", [("replace", 1, "b"), ("insert", 1, "1"), ("insert", 1, "2")], "1\n2\nb\n"),
        ("", [("insert", 1, "a")], "a\n"),
    ],
)
def test_operations_keep_the_final_newline(rack, before, operations, after):
    rack.put("f", before)
    rack.ok("edit", path="f", operations=[{"type": t, "start": s, "content": c} for t, s, c in operations])
    assert rack.get("f") == after


def test_bad_operations(rack):
    rack.put("f", "1\n2\n3\n")
    for operations in (
        [{"type": "delete", "start": 4}],
        [{"type": "delete", "start": 2, "end": 1}],
        [{"type": "replace", "start": 1}],
        [{"type": "delete", "start": 1, "end": 3}, {"type": "insert", "start": 2, "content": "x"}],
    ):
        rack.fails("invalid_arguments", "edit", path="f", operations=operations)


def test_a_stray_byte_is_never_replaced_by_its_stand_in(rack):
    rack.put("f", "é é\n".encode() + b"\xff\nb\n")
    rack.fails("unsupported", "edit", path="f", old_text="b", new_text="b\ufffd")


def test_owner_and_attributes_survive(rack):
    path = rack.put("f", "a\n")
    os.setxattr(path, "user.note", b"kept")
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    path.chmod(0o2750)
    rack.ok("edit", path="f", old_text="a", new_text="b")
    stat = path.stat()
    assert (stat.st_uid, stat.st_gid, stat.st_mode & 0o7777) == (*owner, 0o2750)
    assert os.getxattr(path, "user.note") == b"kept"


@pytest.mark.parametrize(
    ("before", "arguments", "after"),
    [
        (b"\xef\xbb\xbfa\r\n", {"content": "\ufeffb\nc\n"}, b"\xef\xbb\xbfb\r\nc\r\n"),
        ("a\r\n".encode("utf-16"), {"content": "é\n", "mode": "append"}, "a\r\né\r\n".encode("utf-16")),
        (b"a\r\nb\r\n", {"content": "a\nb\n", "line_endings": "lf"}, b"a\nb\n"),
        (b"caf\xe9\r\n", {"content": "café🙂\n", "encoding": "utf-8"}, "café🙂\r\n".encode()),
        (b"\0\1\2", {"content": "a\r\nb\n"}, b"a\r\nb\n"),
        (None, {"content": "é\n", "encoding": "latin-1", "line_endings": "CRLF"}, b"\xe9\r\n"),
        (None, {"content": "é", "encoding": "utf-16"}, "é".encode("utf-16")),
    ],
)
def test_write_keeps_or_converts_the_form(rack, before, arguments, after):
    if before is not None:
        rack.put("f", before)
    rack.ok("write", path="f", **arguments)
    assert (rack.work / "f").read_bytes() == after


def test_refused_writes(rack):
    rack.put("legacy", b"caf\xe9\n")
    rack.fails("unsupported", "write", path="legacy", content="🙂")
    rack.fails("conflict", "write", path="legacy/below", content="")
    rack.fails("conflict", "write", path="new/f", content="", expected_sha256="0" * 64)
    rack.configure("[tools.write_file]\nmax_bytes = 3")
    rack.fails("too_large", "write", path="f", content="four")


@pytest.mark.parametrize(
    "new, after",
    [("  x\n  z\n", "    x\n    z\n"), ("", ""), ("  x\n    z\n", "    x\n    z\n")],
)
def test_text_that_matches_part_of_an_indentation_stays_in_its_block(rack, new, after):
    rack.put("f", "  if a:\n    x\n  y\n")
    rack.ok("edit", path="f", old_text="  x\n", new_text=new)
    assert rack.get("f") == f"  if a:\n{after}  y\n"
