"""The file tools beside two filesystem servers."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial

from measure import Row, Setup, medians, require
from stdio_client import StdioClient

RUST, NODE = "rust-mcp-filesystem", "server-filesystem"
OPEN = ("--allow-write", "--allow-process", "--allow-external")


def starters(setup: Setup) -> list[Callable[[], StdioClient]]:
    node_server = setup.peers / "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
    return [
        partial(setup.serve, setup.scratch, *OPEN),
        partial(setup.start, setup.peers / "bin" / RUST, "--allow-write", setup.scratch),
        partial(setup.start, "node", node_server, setup.scratch),
    ]


def start(setup: Setup) -> Iterator[Row]:
    with ExitStack() as running:
        last: dict[int, StdioClient] = {}

        def until_listed(which: int) -> None:
            last[which] = running.enter_context(starters(setup)[which]())
            require(bool(last[which].request("tools/list", {})["result"]["tools"]), "an empty listing")

        ours, rust = medians(30, [partial(until_listed, 0), partial(until_listed, 1)])
        yield Row("Start to `tools/list`", ours, 1.3, RUST, rust)
        yield Row("Start to `tools/list`", ours, None, NODE, medians(3, [partial(until_listed, 2)])[0])
        idle = last[0].memory_mib("VmRSS")
        yield Row("Idle memory", idle, 16, unit="MiB")
        yield Row("Idle memory", idle, None, RUST, last[1].memory_mib("VmRSS"), "MiB")


def read_and_edit(setup: Setup) -> Iterator[Row]:
    small, text = setup.scratch / "small.txt", "".join(f"line {number:03} {'x' * 31}\n" for number in range(100))
    small.write_text(text)
    source = "".join(f"    let value_{number} = compute({number}, 0);\n" for number in range(5000))
    with ExitStack() as running:
        servers = [running.enter_context(starter()) for starter in starters(setup)]

        def read(server: StdioClient, tool: str) -> None:
            require("line 099" in server.text(tool, path=str(small)), "the end of the file")

        tools = ("read", "read_text_file", "read_text_file")
        ours, rust, node = medians(1000, [partial(read, *pair) for pair in zip(servers, tools, strict=True)])
        yield Row("Read 4 KB", ours, 1, RUST, rust)
        yield Row("Read 4 KB", ours, None, NODE, node)

        def edit(which: int, counter: Iterator[int]) -> None:
            path, count = str(setup.scratch / f"{which}.rs"), next(counter)
            old, new = (f"    let value_2500 = compute(2500, {number});" for number in (count, count + 1))
            if which == 0:
                servers[0].call("edit", path=path, old_text=old, new_text=new)
            else:
                servers[which].call("edit_file", path=path, edits=[{"oldText": old, "newText": new}])

        for which in range(3):
            (setup.scratch / f"{which}.rs").write_text(source)
        edits = [partial(edit, which, itertools.count()) for which in range(3)]
        ours, rust, node = medians(200, edits, writes=True)
        require((setup.scratch / "0.rs").read_text() == source.replace("(2500, 0)", "(2500, 201)"), "the edits")
        yield Row("One edit in 5,000 lines", ours, 0.7, RUST, rust)
        yield Row("One edit in 5,000 lines", ours, None, NODE, node)


def large_log(setup: Setup) -> Iterator[Row]:
    log = setup.scratch / "large.log"
    with log.open("w") as lines:
        lines.writelines(f"{number:09} {'x' * 89}\n" for number in range(1, 5_000_001))

    def read(server: StdioClient, tool: str, **arguments: int) -> None:
        text = server.text(tool, path=str(log), limit=50, **arguments)
        require("002500001 " in text and "002500050 " in text and "002500051 " not in text, "the lines")

    with starters(setup)[0]() as toolrack, starters(setup)[1]() as peer:
        reads = [
            partial(read, toolrack, "read", start_line=2_500_001),
            partial(read, peer, "read_file_lines", offset=2_500_000),
        ]
        ours, theirs = medians(7, reads)
        yield Row("50 lines from the middle of 500 MB", ours, 1 / 3, RUST, theirs)
        yield Row("Peak memory for that", toolrack.memory_mib(), 30, unit="MiB")
