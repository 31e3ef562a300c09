import pytest

HEAD = "--- a/f\n+++ b/f\n"


def envelope(body):
    return f"*** Begin Patch\n*** Update File: f\n{body}*** End Patch\n"


@pytest.mark.parametrize(
    ("before", "patch", "after"),
    [
        ("a\nb\n", f"Here it is:\n```diff\n{HEAD}@@ -1 +1 @@\n-a\n+A\n```\n- changed a\n", "A\nb\n"),
        ("a\nb\n", f"{HEAD}@@ -1,2 +1,2 @@\n-a\n+A\n b\n".replace("\n", "\r\n"), "A\nb\n"),
        ("a\nb\nc\n", f"{HEAD}@@ -1,1 +1,1 @@\n-a\n+A\n b\n-c\n+C\n\n\n", "A\nb\nC\n"),
        ("a\n\nb\n", f"{HEAD}@@\n a\n\n-b\n+B\n", "a\n\nB\n"),
        ("x\ny\nx\ny\nx\n", f"{HEAD}@@ -3 +3 @@\n-x\n+X\n", "x\ny\nX\ny\nx\n"),
        ("a\nb\nc\n", f"{HEAD}@@ -3 +3 @@\n-c\n+C\n@@ -1 +1 @@\n-a\n+A\n", "A\nb\nC\n"),
        ("a\nb\n", f"{HEAD}@@\n-a\n+A\n{HEAD}@@\n-A\n+Z\n", "Z\nb\n"),
        ("-- old note\nb\n", f"{HEAD}@@ -1,9 +1,9 @@\n--- old note\n+++ new note\n@@\n-b\n+B\n", "++ new note\nB\n"),
        ("if a:\n\tb \n", f"{HEAD}@@\n if a:\n     b\n+    c\n", "if a:\n\tb \n\tc\n"),
        ("a\n", "--- f.orig\t2020-01-01\n+++ f\t2020-01-02\n@@ -1 +1 @@\n-a\n+A\n", "A\n"),
        ("a\n", "--- a/f\n+++ a/f\n@@\n-a\n+A\n", "A\n"),
        ("a\n", f"From 1 Mon\n---\n f | 2 +-\n\ndiff --git a/f b/f\n{HEAD}@@ -1 +1 @@\n-a\n+A\n-- \n2.39.5\n", "A\n"),
        ("def a():\n  x\ndef b():\n  x\n", envelope("@@ def b():\n-  x\n+  y\n"), "def a():\n  x\ndef b():\n  y\n"),
        ("def a():\n  x\ndef b():\n  x \n", envelope("@@ def b():\n-  x\n+  y\n"), "def a():\n  x\ndef b():\n  y\n"),
        ("def ab():\n  x\ndef a():\n  x\n", envelope("@@ def a\n-  x\n+  y\n"), "def ab():\n  x\ndef a():\n  y\n"),
        ("f:\n  x\n#if\n  a\n  x\n", f"{HEAD}@@ -4 +4 @@ f:\n-  x\n+  y\n", "f:\n  x\n#if\n  a\n  y\n"),
        ("x\nb\nx \n", f"{HEAD}@@ -3 +3 @@\n-x\n+y\n", "x\nb\ny\n"),
        ("if:\n    x\n  x\n", f"{HEAD}@@ -2 +2 @@\n-  x\n+  y\n", "if:\n    x\n  y\n"),
        ("@a\nf:\n  x\n", envelope("@@ f:\n-@a\n"), "f:\n  x\n"),
        ("f:\n  a\n  b\nf:\n  c\n", envelope("@@ f:\n-  a\n+  A\n@@ f:\n-  b\n+  B\n"), "f:\n  A\n  B\nf:\n  c\n"),
        ("x\ny\nx\n", envelope("@@\n-x\n+z\n*** End of File\n"), "x\ny\nz\n"),
        ("a", envelope("@@\n+b\n"), "a\nb"),
        ("a\nb\n", f"```\n{HEAD}@@\n-a\n+A\n```\n- and then\n```diff\n{HEAD}@@\n-b\n+B\n```", "A\nB\n"),
        ("a\n", f"{HEAD}@@ -1 +1 @@\n-a\n+A\n\nChanges:\n- a\n", "A\n"),
        ("a\n", "```\n" + envelope("-a\n+A\n") + "```\n- done", "A\n"),
        ("\ufeffa\n", f"{HEAD}@@ -1 +1 @@\n-\ufeffa\n+a\n", "a\n"),
    ],
)
def test_forms(rack, before, patch, after):
    rack.put("f", before)
    rack.ok("apply_patch", patch=patch)
    assert rack.get("f") == after


@pytest.mark.parametrize(
    ("before", "loose", "reindented"), [("a\n", False, False), ("a \n", True, False), ("  a\n", True, True)]
)
def test_the_summary_says_how_a_hunk_was_fitted(rack, before, loose, reindented):
    rack.put("f", before)
    text = rack.text("apply_patch", patch=f"{HEAD}@@\n-a\n+b\n")
    assert ("other whitespace" in text, "re-indented" in text) == (loose, reindented)


@pytest.mark.parametrize(
    ("patch", "code"),
    [
        ("just words", "invalid_arguments"),
        (HEAD, "invalid_arguments"),
        (f"{HEAD}@@ -1 +1 @@\n-a\n+A\nx\n-x\n+X\n", "invalid_arguments"),
        (f"{HEAD}@@\n-a\n+A\n```\n-x\n", "invalid_arguments"),
        (f"```\n{HEAD}@@\n-a\n+A\n```\n-x\n```\n", "invalid_arguments"),
        ("--- /dev/null\n+++ b/n\n@@ -0,0 +1,2 @@\n+x\ny\n", "invalid_arguments"),
        ("--- /dev/null\n+++ b/n\nx\n", "invalid_arguments"),
        (envelope("-a\n+A\n```\n-x\n"), "invalid_arguments"),
        ("*** Begin Patch\n*** Update File: f\n-a\n+cut of", "invalid_arguments"),
        ("diff --git a/f b/f\ndeleted file mode 100644\nindex e69de29..0000000\n", "no_match"),
        (f"{HEAD}@@\n-a\nunmarked\n+b\n", "invalid_arguments"),
        (f"{HEAD}@@ -1 +1 @@\n-a\n+A\n\nunmarked\n-x\n+y\n", "invalid_arguments"),
        (f"{HEAD}@@ -1 +1 @@\n-a\n+A\ndiff = 3\n-x\n", "invalid_arguments"),
        (f"{HEAD}@@ -1 +1 @@\n-a\n+A\n*** Delete File: d/kept\n", "invalid_arguments"),
        (envelope("-a\n+A\n") + "diff --git a/d/kept b/g\nrename from d/kept\nrename to g\n", "invalid_arguments"),
        (envelope("@@ x\n-a\n+A\n"), "no_match"),
        (f"{HEAD}@@\n-x\n+y\n", "ambiguous"),
        (f"{HEAD}@@ -1 +1 @@\n-b\n+B\n", "no_match"),
        (f"{HEAD}@@\n-a\n+1\n@@\n-a\n+2\n", "no_match"),
        ("--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "no_match"),
        ("--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+a\n", "conflict"),
        ("--- a/g\n+++ b/g\n@@ -1 +1 @@\n-a\n+b\n", "not_found"),
        ("*** Begin Patch\n*** Delete File: d\n*** End Patch", "invalid_arguments"),
        ("diff --git a/f b/f\nGIT binary patch\n", "unsupported"),
        ("--- /dev/null\n+++ b/../outside/f\n@@\n+a\n", "denied"),
        ("*** Begin Patch\n*** Update File: f\n*** Move to: .git/hooks/pre-push\n*** End Patch", "denied"),
    ],
)
def test_refusals(rack, patch, code):
    rack.put("f", "a\nx\nx\n")
    rack.put("d/kept")
    rack.fails(code, "apply_patch", patch=patch)


def test_a_real_git_diff_and_its_undo(rack):
    body = "".join(f"line {number}\n" for number in range(20))
    for name, content in {"moved": body, "gone": "x\n", "mode": "m\n", 'é "q".txt': "a\n", "a/b c": "s\n"}.items():
        rack.put(name, content)
    rack.git("init")
    rack.git("add", ".")
    rack.git("commit", "-m", "one")

    def files():
        return {name: state for name, state in rack.tree().items() if not name.startswith(".git")}

    before = files()
    for name in ("moved", "gone"):
        (rack.work / name).unlink()
    for name, content in {"new/place": body + "more\n", "empty": "", 'é "q".txt': "b", "a/b c": "t\n"}.items():
        rack.put(name, content)
    (rack.work / "mode").chmod(0o755)
    rack.git("add", "-A")
    patch, after = rack.git("diff", "--cached", "-M"), files()
    rack.git("reset", "--hard")
    assert "rename from" in patch and files() == before

    assert len(rack.ok("apply_patch", patch=patch)["files"]) == 6
    assert files() == after
    rack.ok("undo")
    assert files() == before


@pytest.mark.parametrize(
    ("head", "name"),
    [
        ("diff --git c/n i/n\nnew file mode 100644\n--- /dev/null\n+++ i/n\n", "n"),
        ("diff --git b/n b/n\nnew file mode 100644\n--- /dev/null\n+++ b/n\n", "b/n"),
        ("--- old/n\t1970-01-01 00:00:00.000000000 +0000\n+++ new/n\t2020-01-01\n", "n"),
        ("--- /dev/null\n+++ src/n\n", "src/n"),
    ],
)
def test_the_name_of_a_new_file(rack, head, name):
    assert rack.ok("apply_patch", patch=head + "@@ -0,0 +1,3 @@\n+a\n\n+b\n")["files"] == [name]
    assert rack.get(name) == "a\n\nb\n"


def test_a_git_diff_is_against_the_tree_as_it_was(rack):
    for name in ("a", "b", "d/inner"):
        rack.put(name, name + "\n")
    before = rack.tree()
    patch = "".join(f"diff --git a/{x} b/{y}\nrename from {x}\nrename to {y}\n" for x, y in ("ab", "ba"))
    patch += "--- a/b\n+++ b/a\n@@ -1 +1 @@\n-b\n+B\n"
    patch += "diff --git a/d b/d\nnew file mode 100644\ndiff --git a/d/inner b/d/inner\ndeleted file mode 100644\n"
    rack.ok("apply_patch", patch=patch)
    assert [rack.get(name) for name in "abd"] == ["B\n", "a\n", ""]
    rack.ok("undo")
    assert rack.tree() == before


@pytest.mark.parametrize("patch", [f"{HEAD}@@ -2 +2 @@\n-x\n+y\n", envelope("@@ f:\n-x\n+y\n")])
def test_a_hunk_that_fits_better_than_where_it_points_is_not_guessed(rack, patch):
    rack.put("f", "f:\n  x\n  a\n  b\nx\n")
    assert "line 5, and with other indentation at 2" in rack.fails("ambiguous", "apply_patch", patch=patch)


def test_a_wrong_number_does_not_overrule_the_name_beside_it(rack):
    rack.put("f", "a:\n  x\nb:\n  x\n")
    assert "its name to line 4" in rack.fails("ambiguous", "apply_patch", patch=f"{HEAD}@@ -1 +1 @@ b:\n-  x\n+  y\n")


def test_a_hunk_is_placed_right_among_very_many_equal_lines(rack):
    rack.put("f", "new\nhead\n" + "0\n" * 12_000 + "mark\n" + "0\n" * 5)
    assert "10000 places" in rack.fails("ambiguous", "apply_patch", patch=f"{HEAD}@@ -12003 +12003 @@\n-0\n+1\n")

    rack.ok("apply_patch", patch=f"{HEAD}@@ -1 +1 @@\n-head\n+top\n@@ -11000 +11000 @@\n-0\n+shifted\n")
    rack.ok("apply_patch", patch=envelope("@@ mark\n-0\n+named\n"))
    rack.ok("apply_patch", patch=envelope("@@\n-0\n+last\n*** End of File\n"))
    changed = {line: number for number, line in enumerate(rack.get("f").splitlines(), 1) if line != "0"}
    assert changed == {"new": 1, "top": 2, "shifted": 11_001, "mark": 12_003, "named": 12_004, "last": 12_008}


def test_a_file_takes_the_place_of_folders_that_the_patch_empties(rack):
    rack.put("b/y/z", "old\n")
    before = rack.tree()
    patch = "diff --git a/b b/b\nnew file mode 100644\n--- /dev/null\n+++ b/b\n@@ -0,0 +1 @@\n+new\n"
    patch += "diff --git a/b/y/z b/b/y/z\ndeleted file mode 100644\n--- a/b/y/z\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n"
    rack.ok("apply_patch", patch=patch)
    assert rack.get("b") == "new\n"
    rack.ok("undo")
    assert rack.tree() == before
