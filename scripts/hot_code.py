"""Writes crates/toolrack/hot-code.ld, by which the linker puts together the code that a start runs: hot_code.py BINARY

The system maps 64 KiB around each page that is touched, so a start whose code is spread out maps a third of the binary.
Run this on a release binary when the idle memory has grown. It needs valgrind. A stale list only costs speed.
"""

import collections
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
sys.path.append(str(PROJECT / "bench"))
from stdio_client import StdioClient  # noqa: E402

HEADING = "/* Written by scripts/hot_code.py. Do not edit it. */\n"
# The standard library's own functions are few, and their names change with each release.
STANDARD_LIBRARY = "_R"
FUNCTION = re.compile(r"\b_ZN\S+17h[0-9a-f]{16}E")
HASH_LENGTH = 17


def functions_of_a_start(binary: Path) -> set[str]:
    with tempfile.TemporaryDirectory() as scratch:
        profile, workspace = Path(scratch, "profile"), Path(scratch, "work")
        workspace.mkdir()
        (workspace / "a.txt").write_text("one\n")
        valgrind = ["valgrind", "--tool=callgrind", "--demangle=no", f"--callgrind-out-file={profile}"]
        command = [*valgrind, str(binary), "serve", "--ask", "--allow-write", "--allow-process", "--allow-external"]
        with StdioClient(command, {"PATH": "/usr/bin:/bin", "HOME": scratch}, workspace) as server:
            server.request("tools/list", {})
            server.call("read", path="a.txt")
        return set(FUNCTION.findall(profile.read_text()))


def patterns_for(binary: Path) -> set[str]:
    """A name's hash changes with the dependencies, so it is kept only for a function with many instances."""
    symbols = set(FUNCTION.findall(subprocess.check_output(["nm", binary], text=True)))
    instances = collections.Counter(name[:-HASH_LENGTH] for name in symbols)
    patterns = set()
    for name in functions_of_a_start(binary):
        path, hash = name[:-HASH_LENGTH], name[-HASH_LENGTH:]
        patterns.add(f"{path[:20]}*{hash}" if instances[path] > 3 else path)
    return patterns


def main() -> None:
    names = [STANDARD_LIBRARY, *sorted(patterns_for(Path(sys.argv[1]).resolve()))]
    sections = "".join(f".text.{name}* .text.unlikely.{name}*\n" for name in names)
    script = f"{HEADING}SECTIONS {{ .text.hot : {{ *(\n{sections}) }} }} INSERT BEFORE .text;\n"
    (PROJECT / "crates/toolrack/hot-code.ld").write_text(script)


if __name__ == "__main__":
    main()
