"""Files, search, memory, the web and processes."""

import io
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import IS_WINDOWS, native
from loopback import Site, page

WINDOWS_SPELLINGS = [".ENV", ".env.", ".env ", ".env::$DATA", "sub\\..\\.env"]


def test_an_edit_keeps_every_other_byte_and_is_undone(rack):
    before = "\ufeffone\r\ntwo é\r\n".encode("utf-16-le")
    rack.put("dossier é/a.txt", before)
    assert rack.ok("read", path="dossier é/a.txt")["content"] == "one\ntwo é\n"
    rack.ok("edit", path="dossier é/a.txt", old_text="one\ntwo", new_text="1\n2")
    assert rack.get("dossier é/a.txt") == "\ufeff1\r\n2 é\r\n".encode("utf-16-le")
    rack.ok("undo")
    assert rack.get("dossier é/a.txt") == before


def test_writes_moves_patches_and_deletions_are_undone(rack):
    first = rack.ok("write", path="a/b/c.txt", content="one\n")["change_id"]
    rack.ok("write", path="a/b/c.txt", content="two\n", mode="append")
    rack.ok("file_ops", action="copy", source="a", destination="copy")
    rack.ok("file_ops", action="move", source="copy", destination="moved")
    patch = "*** Begin Patch\n*** Update File: moved/b/c.txt\n-two\n+2\n*** Add File: d.txt\n+d\n*** End Patch\n"
    rack.ok("apply_patch", patch=patch)
    rack.ok("file_ops", action="delete", path="a", recursive=True)
    assert rack.get("moved/b/c.txt") == b"one\n2\n" and not (rack.work / "a").exists()
    rack.ok("undo")
    assert rack.get("a/b/c.txt") == b"one\ntwo\n"
    rack.ok("undo", to=first)
    assert list(rack.work.iterdir()) == []


def test_two_servers_lose_no_write(rack):
    def append(server):
        for _ in range(15):
            server.call("write", path="log.txt", content="x\n", mode="append")

    with ThreadPoolExecutor() as pool:
        list(pool.map(append, [rack.serve(), rack.serve()]))
    assert rack.get("log.txt") == b"x\n" * 30


def test_paths_outside_and_denied_ones_are_refused(rack):
    rack.put("a.txt", "one")
    rack.put("sub/b.txt")
    rack.put(".env", "KEY=made-up-secret")
    (rack.outside / "b.txt").write_text("two")
    assert rack.ok("read", path=native(rack.work / "a.txt"))["path"] == "a.txt"
    for path in [native(rack.outside / "b.txt"), "../outside/b.txt", ".env", native(rack.home / "config.toml")]:
        assert rack.code("read", path=path) == "denied", path
    for path in WINDOWS_SPELLINGS:
        assert "made-up-secret" not in rack.call("read", path=path)["text"], path
    assert rack.code("write", path=".git/hooks/pre-commit", content="x") == "denied"
    assert "KEY=" not in rack.call("grep", pattern="made-up-secret", no_ignore=True)["text"]


@pytest.mark.parametrize("name", ["NUL", "con.txt", "a.txt:hidden", "a?.txt", ".mcp.json.", ".GIT/hooks/x"])
def test_a_write_that_succeeds_has_made_that_file(rack, name):
    written = rack.call("write", path=name, content="x")
    files = [path.relative_to(rack.work).as_posix() for path in rack.work.rglob("*") if path.is_file()]
    assert files == ([name] if written["ok"] else [])
    assert not (IS_WINDOWS and written["ok"])


def test_search(rack):
    (rack.work / ".git").mkdir()
    rack.put(".gitignore", "build/\r\n")
    rack.put("build/a.py", "needle")
    rack.put("src/deep/a.py", "def f():\r\n    needle\r\n")
    assert rack.ok("glob", pattern="**/*.py")["files"] == ["src/deep/a.py"]
    assert rack.ok("glob", pattern="src/*/a.py")["files"] == ["src/deep/a.py"]
    assert "src/deep/a.py" in rack.call("grep", pattern="needle$", include="src/**")["text"]
    assert "deep" in rack.call("list_files", path="src")["text"]
    assert "def f" in rack.call("code", action="outline", path="src/deep/a.py")["text"]


def test_a_document_is_read(rack):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("notes/a.txt", "inside")
    rack.put("a.zip", file.getvalue())
    assert "inside" in rack.call("read", path="a.zip", entry="notes/a.txt")["text"]


def test_memory_is_shared_and_erased(rack):
    saved = rack.ok("memory_save", content="The kettle is blue")
    assert "kettle is blue" in rack.serve().text("memory_search", query="kettles")
    rack.ok("memory_forget", id=saved["id"], hard=True)
    assert "blue" not in rack.call("memory_search", query="kettles")["text"]


def test_the_web(rack):
    with Site(lambda _: page("<h1>Title</h1><p>Some text.</p>")) as site, Site(lambda _: page("")) as other:
        (rack.home / "config.toml").write_text(f"[network]\r\nallow_private = ['{site.address}']\r\n")
        assert "# Title" in rack.call("web_fetch", url=site.url)["text"]
        assert rack.code("web_fetch", url=other.url) == "denied" and other.requests == []


def run(rack, on_windows, elsewhere, **options):
    program, arguments = ("cmd", ["/c", *on_windows.split()]) if IS_WINDOWS else ("sh", ["-c", elsewhere])
    return rack.ok("run_process", command=program, args=arguments, **options)


def test_a_program_runs_and_its_change_is_undone(rack):
    rack.env["SERVICE_KEY"] = "made-up-secret"
    assert run(rack, "echo hi", "echo hi")["stdout"].strip() == "hi"
    assert run(rack, "exit 3", "exit 3")["exit_code"] == 3
    assert "made-up-secret" not in run(rack, "set", "env")["stdout"]
    rack.put("a.txt", "one")
    run(rack, "del a.txt", "rm a.txt")
    assert not (rack.work / "a.txt").exists()
    rack.ok("undo")
    assert rack.get("a.txt") == b"one"


@pytest.mark.parametrize("ending", ["timeout", "kill", "the server's death"])
def test_a_command_ends_with_all_that_it_started(rack, ending):
    rack.put("outer.bat", "cmd /c inner.bat\r\n")
    rack.put("inner.bat", "@echo off\r\n:again\r\necho x>> ticks\r\ngoto again\r\n")
    commands = ("outer.bat", "sh -c 'while :; do echo x >> ticks; done'; true")
    if ending == "timeout":
        assert run(rack, *commands, timeout=3)["timed_out"]
    else:
        job = run(rack, *commands, background=True)["job_id"]
        deadline = time.monotonic() + 20
        while not (rack.work / "ticks").exists():
            assert time.monotonic() < deadline
            time.sleep(0.05)
        if ending == "kill":
            rack.ok("job", action="kill", job_id=job)
        else:
            rack.server.process.kill()

    sizes = [len(rack.get("ticks"))]
    while len(sizes) < 2 or sizes[-1] != sizes[-2]:
        assert len(sizes) < 10
        time.sleep(0.5)
        sizes.append(len(rack.get("ticks")))
