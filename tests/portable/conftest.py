"""These tests need only Python and the binary, so they run on Linux, macOS and Windows. scripts/wine runs them too."""

import contextlib
import json
import os
import sys
from pathlib import Path

import pytest
from stdio_client import StdioClient

PROJECT = Path(__file__).resolve().parents[2]
UNDER_WINE = os.environ.get("TOOLRACK_UNDER_WINE")
IS_WINDOWS = bool(UNDER_WINE) or sys.platform == "win32"
BINARY = Path(os.environ.get("CARGO_TARGET_DIR", PROJECT / "target")) / "debug/toolrack"
COMMAND = ["wine", UNDER_WINE] if UNDER_WINE else [BINARY]
KEPT_VARIABLES = ["PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC", "TEMP", "WINEPREFIX", "WINEDEBUG"]


def native(path):
    """The path as the binary spells it."""
    return "Z:" + str(path).replace("/", "\\") if UNDER_WINE else str(path)


class Rack:
    def __init__(self, scratch, servers):
        self.work, self.home, self.outside = (scratch / name for name in ("work", "rack", "outside"))
        for folder in (self.work, self.home, self.outside):
            folder.mkdir()
        self.env = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
        self.env |= {"HOME": str(scratch), "USERPROFILE": native(scratch), "TOOLRACK_HOME": native(self.home)}
        # Wine takes the encoding of file names from here.
        self.env["LC_ALL"] = "C.UTF-8"
        self.flags = ["--allow-write", "--allow-process", "--allow-external"] + ["--sandbox", "off"] * IS_WINDOWS
        self.servers, self.server = servers, None

    def serve(self):
        return self.servers.enter_context(
            StdioClient([*COMMAND, "serve", "--structured", *self.flags], self.env, self.work)
        )

    def put(self, name, content=""):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def get(self, name):
        return (self.work / name).read_bytes()

    def call(self, tool, /, **arguments):
        self.server = self.server or self.serve()
        return self.server.request("tools/call", {"name": tool, "arguments": arguments})["result"]["structuredContent"]

    def ok(self, tool, /, **arguments):
        envelope = self.call(tool, **arguments)
        assert envelope["ok"], envelope["text"]
        return envelope["data"]

    def code(self, tool, /, **arguments):
        envelope = self.call(tool, **arguments)
        assert not envelope["ok"], json.dumps(envelope)
        return envelope["error"]["code"]


@pytest.fixture
def rack(tmp_path):
    with contextlib.ExitStack() as servers:
        yield Rack(tmp_path.resolve(), servers)
