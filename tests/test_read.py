import os
import re

import pytest

PROSE = {
    "shift_jis": "これは設定ファイルの説明です。値を変更するときは注意してください。",
    "gbk": "这是配置文件的说明，修改数值的时候请务必小心。",
    "euc-kr": "이것은 설정 파일에 대한 설명입니다. 값을 바꿀 때 주의하세요.",
    "windows-1251": "Это описание файла настроек, меняйте значения осторожно.",
    "windows-1252": "Le café coûte 3 €, déjà payé à l'entrée.",
    "utf-16-le": "no byte-order mark, é",
    "utf-16-be": "no byte-order mark, é",
    "utf-8-sig": "marked é",
}


@pytest.mark.parametrize("encoding", PROSE)
@pytest.mark.parametrize("ascii_lines", [0, 30_000])
def test_encodings_are_guessed_however_late_they_show(rack, encoding, ascii_lines):
    rack.put("f", ("plain line\r\n" * ascii_lines + PROSE[encoding] + "\r\n").encode(encoding))
    data = rack.ok("read", path="f", start_line=-1)
    assert (data["content"], data["start_line"]) == (PROSE[encoding] + "\n", ascii_lines + 1)


@pytest.mark.parametrize("text", ["cost £5", "5 µs", "naïve"])
def test_thin_evidence_means_windows_1252(rack, text):
    rack.put("f", text.encode("cp1252"))
    assert rack.ok("read", path="f")["content"] == text


def test_stray_bytes_do_not_make_utf8_legacy(rack):
    rack.put("f", "naïve 日本\n".encode() + b"\xff\xfe\xfd bad\n")
    data = rack.ok("read", path="f")
    assert data["encoding"] == "utf-8" and data["content"].startswith("naïve 日本\n")
    rack.put("f", "café\n".encode() + b"a\x92b\nc\x92d\n")
    assert rack.ok("read", path="f")["encoding"] == "utf-8"


@pytest.mark.parametrize(
    ("content", "arguments", "wanted", "next_line"),
    [
        ("", {}, "", None),
        ("a\nb", {"start_line": -1}, "b", None),
        ("a\nb\n", {"start_line": -9}, "a\nb\n", None),
        ("a\nb\nc\n", {"end_line": -2}, "a\nb\n", None),
        ("a\nb\nc\n", {"end_line": 99, "limit": 2}, "a\nb\n", 3),
        ("a\nb\n", {"limit": 2}, "a\nb\n", None),
        ("a\rb\rc", {"start_line": 2}, "b\nc", None),
        ("50%\r100%\n", {}, "50%\r100%\n", None),
    ],
)
def test_ranges(rack, content, arguments, wanted, next_line):
    rack.put("f", content)
    data = rack.ok("read", path="f", **arguments)
    assert (data["content"], data["next_line"], data["truncated"]) == (wanted, next_line, next_line is not None)


def test_errors_say_what_to_do(rack):
    rack.put("src/main.rs", "a\nb")
    assert "last line is 2" in rack.fails("invalid_arguments", "read", path="src/main.rs", start_line=3)
    assert "src/main.rs" in rack.fails("not_found", "read", path="src/Main.py")
    assert "list_files" in rack.fails("invalid_arguments", "edit", path="src", old_text="a", new_text="b")
    assert "utf-8" in rack.fails("invalid_arguments", "read", path="src/main.rs", encoding="klingon")
    os.symlink("loop", rack.work / "loop")
    rack.fails("invalid_arguments", "read", path="loop")


def test_a_cut_line_can_be_read_to_its_end(rack):
    line = "".join(f"é{number}" for number in range(15_000))
    rack.put("f", f"{line}\nnext\n")
    result, seen = rack.call("read", path="f"), ""
    assert result["data"]["truncated"] and "2\tnext" in result["text"]
    while column := re.search(r"start_column=(\d+)", result["text"]):
        seen += result["data"]["content"].split("…")[0]
        result = rack.call("read", path="f", limit=1, start_column=column[1])
    assert seen + result["data"]["content"] == line + "\n"


def test_a_large_file_is_read_in_flat_memory_and_cannot_be_edited(rack):
    with (rack.work / "log").open("wb") as log:
        for block in range(80):
            log.write(f"{block:099}\n".encode() * 10_000)
    with rack.serve() as server:
        idle = server.memory_mib()
        data = server.data("read", path="log", start_line=400_000, limit=2)
        assert (data["content"], data["sha256"]) == (f"{39:099}\n{40:099}\n", None)
        assert server.data("read", path="log", start_line=-1)["start_line"] == 800_000
        assert server.memory_mib() - idle < 30
    assert rack.call("edit", path="log", old_text="x", new_text="y")["error"]["code"] == "too_large"


def test_every_spelling_of_a_path(rack):
    rack.put("a b/f", "x")
    for path in ("./a b//f", "workspace_dir\\a b\\f", f"{rack.work}/a b/../a b/f", (rack.work / "a b/f").as_uri()):
        assert rack.ok("read", path=path)["path"] == "a b/f"
    assert "look-alike" in rack.text("read", path="a\u00a0b/f")
    (rack.user / "note").write_text("home")
    rack.flags += ["--root", str(rack.user)]
    assert rack.ok("read", path="~/note")["content"] == "home"


def test_a_name_that_is_not_utf8_can_be_found_changed_and_restored(rack):
    path = rack.put(os.fsdecode(b"caf\xe9"), "x")
    [name] = rack.ok("glob", pattern="caf*")["files"]
    rack.ok("edit", path=name, old_text="x", new_text="y")
    assert path.read_text() == "y"
    rack.ok("undo")
    assert path.read_text() == "x"
