"""A script's calls beside a client's, and the start with many bridged tools beside that with none."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import Row, Setup, medians, require


def script(setup: Setup) -> Iterator[Row]:
    (setup.scratch / "f.txt").write_text("forty characters of text on this line..\n" * 100)
    code = "let n = 0; for (let i = 0; i < 100; i++) n += (await callTool('read', {path: 'f.txt'})).end_line; return n"
    with setup.serve(setup.scratch, "--allow-process") as toolrack:
        inside, outside = medians(
            30,
            [
                lambda: require(toolrack.text("execute", code=code) == "10000", "the script's sum"),
                lambda: require(all("100\t" in toolrack.text("read", path="f.txt") for _ in range(100)), "the reads"),
            ],
        )
    yield Row("100 reads in one `execute`", inside, 1, "over MCP", outside)


def bridged_start(setup: Setup) -> Iterator[Row]:
    bridged, plain = setup.scratch / "bridged.toml", setup.scratch / "plain.toml"
    command = [str(Path(__file__).with_name("many_tools.py"))]
    bridged.write_text(f"[mcp.servers.many]\ncommand = '{sys.executable}'\nargs = {json.dumps(command)}")
    plain.write_text("")
    with setup.serve(setup.scratch, "--allow-mcp", "--config", str(bridged)) as toolrack:
        require("has 500 tools" in toolrack.text("list_tools"), "500 bridged tools")

    def start(settings: Path) -> None:
        with setup.serve(setup.scratch, "--allow-mcp", "--config", str(settings)) as toolrack:
            require(bool(toolrack.request("tools/list", {})["result"]["tools"]), "a listing")

    ours, theirs = medians(100, [lambda: start(bridged), lambda: start(plain)])
    yield Row("Start, list and exit with 500 bridged tools", ours, 1.1, "with none", theirs)
