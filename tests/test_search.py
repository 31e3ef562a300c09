import os
import subprocess

import pytest


def pages(rack, tool, key, **arguments):
    items, offset = [], 0
    while offset is not None:
        data = rack.ok(tool, offset=offset, **arguments)
        items, offset = items + data[key], data["next_offset"]
    return items


def ripgrep(rack, *words):
    command = ["rg", "--hidden", "-g", "!.git", *words]
    done = subprocess.run(
        command, cwd=rack.work, env=rack.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    return done.stdout.splitlines()


@pytest.fixture
def project(rack):
    rack.git("init")
    for number in range(120):
        rack.put(
            f"d{number % 7}/e{number % 3}/f{number}.{'c' if number % 2 else 'h'}", f"int Word{number};\nword\n" * 3
        )
    for name in (
        ".hidden/a.c",
        "d1.c",
        "built/a.c",
        "d1/x.log",
        "d1/keep.log",
        "d2/local.c",
        "skipped.c",
        "excluded.c",
    ):
        rack.put(name, "word\n")
    rack.put(".gitignore", "/built\n*.log\n!keep.log\n")
    rack.put("d2/.gitignore", "local.c\n")
    rack.put(".ignore", "skipped.c\n")
    rack.put(".git/info/exclude", "excluded.c\n")
    rack.put("binary.c", b"word\0\n")
    rack.put("wide.c", "é word\r\n".encode("utf-16"))
    os.symlink("d1", rack.work / "folder-link")
    os.symlink("d1.c", rack.work / "file-link.c")
    return rack


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"pattern": "word"}, ["word"]),
        ({"pattern": r"word1\d;", "ignore_case": True}, ["-i", r"word1\d;"]),
        ({"pattern": "word", "no_ignore": True, "limit": 1000}, ["--no-ignore", "word"]),
        ({"pattern": "word", "include": "*.h", "path": "d2"}, ["-g", "*.h", "word", "d2"]),
        ({"pattern": "word", "include": "!d[0-5]"}, ["-g", "!d[0-5]", "word"]),
        ({"pattern": "d1;", "literal": True, "limit": 2}, ["-F", "d1;"]),
    ],
)
def test_grep_agrees_with_ripgrep_across_pages(project, arguments, words):
    rows = [line.split(":", 2) for line in ripgrep(project, "-n", *words)]
    wanted = sorted((path, int(line), text) for path, line, text in rows)
    assert wanted
    assert [(m["path"], m["line"], m["text"]) for m in pages(project, "grep", "matches", **arguments)] == wanted
    assert pages(project, "grep", "files", output="files", **arguments) == sorted({path for path, *_ in wanted})
    assert project.ok("grep", output="count", **arguments)["count"] == len(wanted)


@pytest.mark.parametrize("pattern", ["*.h", "d1/**/*.{c,h}", "d?/*/f1*", "**/e1/*.h"])
def test_glob_agrees_with_ripgrep(project, pattern):
    wanted = sorted(ripgrep(project, "--files", "-g", pattern))
    assert wanted and pages(project, "glob", "files", pattern=pattern, limit=25) == wanted


def test_a_glob_may_say_where_to_look(project):
    for arguments in (
        {"pattern": f"{project.work}/d1/*.log"},
        {"pattern": "../d1/*.log", "path": "d2"},
        {"pattern": "d1/*.log", "path": "d1"},
        {"pattern": r"^k.*\.log$", "regex": True},
    ):
        assert project.ok("glob", **arguments)["files"] == ["d1/keep.log"]
    project.fails("denied", "glob", pattern="../outside/*")
    assert "no_ignore" in project.text("glob", pattern="built/*")
    assert project.ok("file_ops", action="search", path=".", pattern="d1.*", recursive=False)["files"] == ["d1.c"]


def test_listing(project):
    top = {entry["path"]: (entry["type"], entry["size"]) for entry in project.ok("list_files")["entries"]}
    assert (top["built"], top["d1.c"], top["folder-link"]) == (("directory", None), ("file", 5), ("symlink", None))
    everything = [entry["path"] for entry in pages(project, "list_files", "entries", recursive=True, limit=50)]
    assert "d1/e1" in everything and "built" not in everything and everything == sorted(set(everything))


def test_context_columns_and_multiline(rack):
    rack.put("f", "1\r\né hit\r\n3\r\n4\r\n5\r\n6\r\nhit\r\nend\r\n")
    assert rack.text("grep", pattern="hit$", context=1) == "f\n1-1\n2:é hit\n3-3\n6-6\n7:hit\n8-end"
    assert rack.ok("grep", pattern="hit")["matches"][0]["column"] == 3
    [match] = rack.ok("grep", pattern=r"hit\nend", multiline=True)["matches"]
    assert (match["line"], match["text"]) == (7, "hit\nend")
    assert "multiline" in rack.fails("invalid_arguments", "grep", pattern=r"hit\nend")


def test_legacy_text_is_shown_decoded(rack):
    rack.put("f", "name = 'déjà vu, café'\n".encode("cp1252"))
    for pattern in ("name", "café"):
        assert rack.ok("grep", pattern=pattern)["matches"][0]["text"] == "name = 'déjà vu, café'"


def test_globs_as_models_write_them(rack):
    for name in ("app/[id]/p.tsx", "a.rs", "b.md"):
        rack.put(name, "x")
    assert rack.ok("glob", pattern="app/[id]/*.tsx")["files"] == ["app/[id]/p.tsx"]
    assert rack.ok("grep", pattern="x", include="*.rs, *.md", output="files")["files"] == ["a.rs", "b.md"]


def test_a_page_ends_where_its_text_does(rack):
    rack.put("f", "".join(f"{number} {'é' * 190}\n" for number in range(500)))
    assert [match["line"] for match in pages(rack, "grep", "matches", pattern="é", limit=10**9)] == list(range(1, 501))


def test_replace_in_any_encoding_and_only_once_for_hard_links(rack):
    files = {"wide": "utf-16", "legacy": "cp1252", "plain": "utf-8"}
    for name, encoding in files.items():
        rack.put(name, "déjà café_1\r\n".encode(encoding))
    os.link(rack.work / "plain", rack.work / "twin")
    assert rack.ok("atomic_ops", action="search", pattern="café")["files"] == ["legacy", "plain", "twin", "wide"]
    rack.fails("unsupported", "atomic_ops", action="replace", pattern="café", replacement="☕")
    rack.fails("invalid_arguments", "atomic_ops", action="replace", pattern="(café)", replacement="$2")
    rack.ok("atomic_ops", action="replace", pattern="(café)", replacement="$1_new$$")
    for name, encoding in {**files, "twin": "utf-8"}.items():
        assert (rack.work / name).read_bytes() == "déjà café_new$_1\r\n".encode(encoding)
    rack.ok("atomic_ops", action="replace", pattern="$", replacement="$1", pattern_type="literal", include="plain")
    assert rack.get("plain") == "déjà café_new$1_1\r\n"


def test_move_reports_what_still_refers_to_the_old_path(rack):
    for name, content in {
        "lib/util.py": "",
        "a.py": "from lib.util import f\n",
        "b.md": "a util, or utility.py\n",
    }.items():
        rack.put(name, content)
    data = rack.ok("atomic_ops", action="move", path=".", source="lib/util.py", destination="core/helpers.py")
    assert [reference["path"] for reference in data["references"]] == ["a.py"]
    assert (rack.work / "core/helpers.py").exists()


def test_an_excluded_folder_is_left_out_at_any_depth(rack):
    rack.put("src/test/a.py", "needle"), rack.put("src/b.py", "needle")
    replaced = rack.ok("atomic_ops", action="replace", pattern="needle", replacement="x", include=["!test/"])
    assert replaced["files"] == ["src/b.py"]


def test_a_search_for_crlf_does_not_say_that_there_is_none(rack):
    rack.put("windows.txt", b"a\r\n"), rack.put("unix.txt", b"a\n")
    found = rack.text("grep", pattern=r"\r\n", multiline=True)
    assert "windows.txt" in found and "unix.txt" not in found
    assert "grep finds" in rack.fails(
        "invalid_arguments", "atomic_ops", action="search", pattern=r"\r\n", pattern_type="regex"
    )
