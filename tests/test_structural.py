"""`atomic_ops` with `pattern_type: ast`."""

import pytest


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
    rack.put("a.py", "if a:\n    f(1)\ng()\n")
    rack.put("deep.js", "f(" + "[" * 50_000 + "]" * 50_000 + ")")
    for pattern, replacement in (
        ("f($A)", "g($B)"),
        ("f($A", "g"),
        ("f($A)", "g($A"),
        ("f($A)", ""),
        ("", "g"),
        ("(" * 2000 + "1" + ")" * 2000, ""),
    ):
        arguments = {"pattern": pattern, "replacement": replacement, "pattern_type": "ast"}
        rack.fails("invalid_arguments", "atomic_ops", action="replace", **arguments)
    rack.put("a.js", "h(1, 2)")
    arguments = {"pattern": "h($$$A)", "replacement": "g($$$)", "pattern_type": "ast"}
    assert "$$$ARGS" in rack.fails("invalid_arguments", "atomic_ops", action="replace", **arguments)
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
        ("a.rs", "return $X;", "$X", "fn m() -> u8 { return 1; }", "fn m() -> u8 { 1 }"),
        ("a.rs", "$X.unwrap();", "$X?", "fn m() { a.unwrap(); b }", "fn m() { a?; b }"),
        ("a.rs", 'f(r"$A")', 'g(r"$A")', 'fn m() { f(r"a") }', 'fn m() { g(r"a") }'),
        ("a.js", "f($A);", "g($A)", "f(1);\n[2].map(h);", "g(1);\n[2].map(h);"),
        ("a.js", "if ($C) $B", "g($C)", "if (a) b();\n[2].map(h);", "g(a);\n[2].map(h);"),
        ("a.py", 'f"{$X:>{$W}}"', "g($X, $W)", 'f"{a:>{w}}", f"{a:<{w}}"', 'g(a, w), f"{a:<{w}}"'),
        ("a.py", "assert $A, $B", "g($A, $B)", "assert a, \\\n  b", "g(a, b)"),
        ("a.rs", "// drop", "", "// drop\n// keep\n", "\n// keep\n"),
        ("a.py", "$A = $B", "$A = f($B)", "x = 1,", "x = f(1,)"),
        ("a.py", r'f("a\n")', "g()", r'f("a\n"); f("b\n"); f("a \n")', r'g(); f("b\n"); f("a \n")'),
        ("a.py", 'f"{$X:.2f}"', "g($X)", 'f"{a:.2f}", f"{b:>9d}"', 'g(a), f"{b:>9d}"'),
        ("a.py", "f($A)", "g($A)", 'f("a\\n")\nf(1 + \\\n 2)', 'g("a\\n")\ng(1 + \\\n 2)'),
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
        ("a.py", 'f"{$X:{$W}}"', 'f"{a: {w}}"'),
        ("a.js", "f($A, $B)", "f(1, /* why */ 2)"),
    ],
)
def test_a_match_that_holds_more_than_its_pattern_is_left(rack, name, pattern, source):
    rack.put(name, source)
    arguments = {"action": "replace", "pattern": pattern, "replacement": "x", "pattern_type": "ast"}
    assert f"{name}:1 was left" in rack.text("atomic_ops", **arguments) and rack.get(name) == source


@pytest.mark.parametrize(
    "name, before, pattern, replacement, after",
    [
        ("a.py", "x = 2 * add(a, b) + add(c, d * e)", "add($A, $B)", "$A + $B", "x = 2 * (a + b) + (c + d * e)"),
        ("a.py", "x = twice(a + b)", "twice($A)", "$A * 2", "x = (a + b) * 2"),
        ("a.py", "x = neg(g(2 * neg(a - b)))", "neg($A)", "0 - $A", "x = 0 - g(2 * (0 - (a - b)))"),
        ("a.js", "x = size(a || b), same(a + 1, b);", "size($A)", "$A.length", "x = (a || b).length, same(a + 1, b);"),
        ("a.py", "x = f(a or {})", "f($A)", "$A.get(1)", "x = (a or {}).get(1)"),
        ("a.rs", "fn f() { no(a || b); }", "no($A)", "assert!(!$A)", "fn f() { assert!(!(a || b)); }"),
        ("a.js", "x = same(a + 1, b);", "same($A, $B)", "$A === $B", "x = a + 1 === b;"),
        ("a.rs", "fn f() { show(a + b); }", "show($A)", "dbg!($A)", "fn f() { dbg!(a + b); }"),
    ],
)
def test_an_expression_gets_the_parentheses_that_it_needs(rack, name, before, pattern, replacement, after):
    rack.put(name, before)
    replace(rack, pattern, replacement)
    assert rack.get(name) == after
