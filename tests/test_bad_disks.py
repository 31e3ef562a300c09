"""A state folder that is full or read-only gives clear errors, and all is whole once it is well again."""

import contextlib
import subprocess
from pathlib import Path

import pytest

KEEPING = [
    ("write", {"path": "a.txt", "content": "new"}),
    ("edit", {"path": "a.txt", "old_text": "kept", "new_text": "new"}),
    ("file_ops", {"action": "delete", "path": "a.txt"}),
    ("undo", {}),
    ("memory_save", {"content": "The cup is red. " * 5000}),
    ("todo_update", {"action": "add", "content": "new", "people": []}),
    ("spawn", {"prompt": "ping"}),
]


def on_own_disk(rack, folder):
    folder.mkdir(exist_ok=True)
    mount = f'mount -t tmpfs -o size=2m none {folder} && cd "$PWD" && exec "$@"'
    rack.prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]


@contextlib.contextmanager
def full(server, folder):
    filler = Path(f"/proc/{server.process.pid}/root{folder}/filler")
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(3 << 20))
    yield "disk is full"
    filler.unlink()


@contextlib.contextmanager
def read_only(server, folder):
    enter = ["nsenter", "--target", str(server.process.pid), "--user", "--mount", "--preserve-credentials"]
    subprocess.run([*enter, "mount", "--bind", "-o", "ro", folder, folder], check=True)
    yield "read-only"
    subprocess.run([*enter, "umount", "--lazy", folder], check=True)


def attempt(server, tool, arguments):
    return server.request("tools/call", {"name": tool, "arguments": arguments})["result"]["structuredContent"]


@pytest.mark.parametrize("trouble", [full, read_only])
def test_the_state_folder(agent, trouble):
    agent.model(lambda body: "pong")
    agent.flags = ["--allow-write", "--allow-process"]
    on_own_disk(agent, agent.home / "state")
    with agent.serve() as server:
        server.call("write", path="a.txt", content="kept")
        server.call("todo_update", action="add", content="kept", people=[])
        if trouble is full:
            server.call("memory_save", content="The kettle is blue")
        before = agent.tree()
        with trouble(server, agent.home / "state") as cause:
            for tool, arguments in KEEPING:
                result = attempt(server, tool, arguments)
                assert not result["ok"] and cause in result["text"], (tool, result["text"])
            assert "kept" in server.text("read", path="a.txt")
            assert server.data("grep", pattern="kept", output="files")["files"] == ["a.txt"]
            assert "kept" in server.text("bash", command="cat a.txt") and agent.tree() == before
        assert server.data("todo_update", action="list")["open_count"] == 1
        assert len(server.data("memory_search", query="kettle cup")["results"]) == (trouble is full)
        server.call("undo")
        assert agent.tree() == {}
        server.call("memory_save", content="The cup is red")


@pytest.mark.parametrize("trouble", [full, read_only])
def test_the_workspace(shell, trouble):
    on_own_disk(shell, shell.work)
    with shell.serve() as server:
        server.call("write", path="a.txt", content="kept")
        with trouble(server, shell.work) as cause:
            for path in ("a.txt", "new/b.txt"):
                assert cause in attempt(server, "write", {"path": path, "content": "new" * 5000})["text"]
        assert server.text("list_files") == "a.txt 4" and "kept" in server.text("read", path="a.txt")


def test_the_cache(shell):
    on_own_disk(shell, shell.home / "cache")
    with shell.serve() as server, full(server, shell.home / "cache") as cause:
        assert "could not be saved" in server.text("bash", command="seq 100000")
        assert cause in attempt(server, "pdf_generate", {"content": "# Quay"})["text"]
