"""Compares the shell analysis with `bash -n` on a file of commands, one a line. None of them is run."""

import argparse
import collections
import re
import subprocess
import sys
from pathlib import Path

ANALYSE = ["cargo", "run", "-q", "-p", "toolrack-policy", "--features", "shell", "--example", "judge_lines"]
LEAST_AGREEMENT = 0.98


def bash_parses(line: str) -> bool:
    return subprocess.run(["bash", "-n"], input=line + "\n", text=True, capture_output=True).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", type=Path)
    parser.add_argument("--list", action="store_true", help="print each disagreement and each T4 line")
    options = parser.parse_args()
    text = options.commands.read_text().strip("\n")
    done = subprocess.run(ANALYSE, input=text, text=True, stdout=subprocess.PIPE, check=True, cwd=Path(__file__).parent)
    lines, verdicts = text.split("\n"), [row.split("\t") for row in done.stdout.rstrip("\n").split("\n")]
    differences, dangers = collections.Counter[str](), collections.Counter[str]()
    for line, (parsed, danger) in zip(lines, verdicts, strict=True):
        difference = {(True, False): "only toolrack takes", (False, True): "only bash takes"}.get(
            (parsed == "true", bash_parses(line))
        )
        differences.update([difference] if difference else [])
        dangers.update([re.sub(r"(removes|owners in|device) .*", r"\1 ...", danger)] if danger else [])
        if options.list and (difference or danger):
            print(f"{difference or danger}: {line}")
    agreement = 1 - differences.total() / len(lines)
    print(f"{len(lines)} lines; agreement with bash -n {agreement:.2%} {dict(differences)}")
    print(f"T4 {dangers.total() / len(lines):.2%} {dict(dangers.most_common())}")
    return 0 if agreement >= LEAST_AGREEMENT else 1


if __name__ == "__main__":
    sys.exit(main())
