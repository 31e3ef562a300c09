"""Prints the benchmark as a Markdown table, and exits with 1 if a target is missed. Start it through bench/run."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import browser
import coding
import documents
import extending
import files
import gateway
import growth
import load
import media
import memory
import search
import shell
import soak
import undo
import web
from measure import Setup

import sdk

AREAS = {
    "start": files.start,
    "files": files.read_and_edit,
    "log": files.large_log,
    "search": search.beside_ripgrep,
    "code": coding.beside_serena,
    "syntax": coding.syntax_check,
    "shell": shell.commands,
    "sandbox": shell.real_work,
    "undo": undo.commands,
    "web": web.markdown,
    "browser": browser.actions,
    "script": extending.script,
    "bridge": extending.bridged_start,
    "sdk": sdk.overhead,
    "http": load.mixed_calls,
    "crowding": load.read_beside_heavy_calls,
    "patch": load.large_patches,
    "documents": documents.beside_markitdown,
    "pdf": media.long_pdf,
    "memory": memory.save_and_search,
    "memory-scale": memory.scale,
}
LONG_AREAS = {
    "gateway": gateway.overhead_and_cost,
    "postgres": memory.scale_in_postgres,
    "growth": growth.tenfold,
    "soak": soak.mixed_run,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--toolrack", "--peers", "--linux"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("areas", nargs="*", help=f"any of {', '.join(AREAS)}; only if named: {', '.join(LONG_AREAS)}")
    options = parser.parse_args()
    if unknown := set(options.areas) - set(AREAS | LONG_AREAS):
        parser.error(f"no such area: {', '.join(unknown)}")

    print("| Work | toolrack | Peer | Ratio | Target, at most |\n|---|---|---|---|---|")
    all_met = True
    for area in options.areas or AREAS:
        with tempfile.TemporaryDirectory(prefix="toolrack-bench-") as scratch:
            env = {
                "PATH": os.environ["PATH"],
                "SHELL": "/bin/sh",
                "HOME": f"{scratch}/user",
                "TOOLRACK_HOME": f"{scratch}/rack",
            }
            work = Path(scratch, "work")
            work.mkdir()
            for row in (AREAS | LONG_AREAS)[area](Setup(options.toolrack, options.peers, options.linux, work, env)):
                print(row.markdown(), flush=True)
                all_met &= row.met()
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
