"""What the SDKs add to a call, beside the barest MCP client in the same language."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import Row, Setup, medians, require

PROJECT = Path(__file__).resolve().parent.parent
TEXT = "".join(f"line {number:03} {'x' * 31}\n" for number in range(100))
ROUNDS = 2000


def overhead(setup: Setup) -> Iterator[Row]:
    sys.path.append(str(PROJECT / "sdk/python"))
    from toolrack import Toolrack

    (setup.scratch / "small.txt").write_text(TEXT)
    os.environ["TOOLRACK_BIN"] = str(setup.toolrack)
    with setup.serve(setup.scratch) as server, Toolrack(workspace=setup.scratch, env=setup.env) as rack:
        by_sdk, by_mcp = medians(
            ROUNDS,
            [
                lambda: require(rack.read(path="small.txt").content == TEXT, "the file"),
                lambda: require("line 099" in server.text("read", path="small.txt"), "the file"),
            ],
        )
    yield Row("What the Python SDK adds to a read over MCP", by_sdk - by_mcp, 0.2)

    subprocess.run(["npm", "run", "--silent", "build"], cwd=PROJECT / "sdk/typescript", check=True)
    command = ["node", str(PROJECT / "bench/sdk.mjs"), str(ROUNDS)]
    env = {**setup.env, "TOOLRACK_BIN": str(setup.toolrack)}
    by_sdk, by_mcp = json.loads(subprocess.check_output(command, env=env, cwd=setup.scratch))
    yield Row("What the TypeScript SDK adds", by_sdk - by_mcp, 0.2)
