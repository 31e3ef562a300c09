"""Scores memory_search on a folder of LoCoMo conversations, one JSON file each: recall at 10 of the evidence turns."""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from memory import model_folder
from stdio_client import StdioClient

LEAST = {"lexical": 0.73, "hybrid": 0.77}


def recalls(toolrack: Path, conversation: dict[str, Any], database: str | None) -> dict[str, list[float]]:
    found: dict[str, list[float]] = {mode: [] for mode in LEAST}
    with tempfile.TemporaryDirectory() as home:
        env, turns = {"TOOLRACK_HOME": home, "DATABASE_URL": database or ""}, {}
        store = "[store]\nurl_env = 'DATABASE_URL'\n" if database else ""
        Path(home, "config.toml").write_text(store)
        with StdioClient([toolrack, "serve", "--structured", "--no-workspace"], env, Path(home)) as server:
            for session in filter(re.compile(r"session_\d+").fullmatch, conversation):
                for turn in conversation[session]:
                    said = f"{turn['speaker']}: {turn['text']}"
                    saved = server.data("memory_save", content=said, kind="transcript", thread=session)
                    turns[saved["id"]] = turn["dia_id"]
            Path(home, "config.toml").write_text(f"{store}[embeddings]\npath = '{model_folder(toolrack)}'")
            subprocess.run([toolrack, "memory", "setup", "--no-workspace"], env=env, check=True, capture_output=True)
            for asked in conversation["qa"]:
                evidence = set(asked.get("evidence", []))
                for mode in LEAST if asked["category"] <= 4 and evidence else ():
                    answer = server.data("memory_search", query=asked["question"], lexical=mode == "lexical")
                    if answer["mode"] != mode:
                        raise RuntimeError(f"a {mode} search was {answer['mode']}")
                    found[mode].append(len(evidence & {turns[row["id"]] for row in answer["results"]}) / len(evidence))
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--toolrack", type=Path, default=Path("target/release/toolrack"))
    parser.add_argument("--database", help="the URL of a scratch PostgreSQL database, in place of SQLite")
    options = parser.parse_args()
    files = sorted(options.data.glob("*.json"))
    each = [recalls(options.toolrack.resolve(), json.loads(file.read_text()), options.database) for file in files]
    all_met = True
    for mode, least in LEAST.items():
        scores = [score for found in each for score in found[mode]]
        print(f"{mode}: recall at 10 is {statistics.mean(scores):.3f} on {len(scores)} questions")
        all_met &= statistics.mean(scores) >= least
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
