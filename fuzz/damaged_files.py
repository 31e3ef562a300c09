"""Damages sample files at random, and has a toolrack read them: damaged_files.py BINARY FOLDER...

It is for the parsers that the other targets do not reach: those of documents, notebooks, pages and code. A debug
binary also checks for overflows. Each file that makes a parser crash or hang goes to fuzz/artifacts.
"""

import argparse
import collections
import io
import random
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parent.parent / "bench"))
from loopback import Site  # noqa: E402
from stdio_client import StdioClient  # noqa: E402

MAX_SAMPLE_BYTES = 150_000
CODE = {".c", ".cpp", ".go", ".java", ".js", ".json", ".md", ".py", ".rb", ".rs", ".toml", ".ts", ".yaml"}
AWKWARD = [
    b"0",
    b"-1",
    b"4294967295",
    b"99999999999999999999",
    b"\xff\xff\xff\x7f",
    b"\0",
    "é😀".encode(),
    b"\r",
    b"{<([",
]
SIGNS_OF_A_FAULT = ["crashed", "panicked", "timeout:", "or takes more than"]


def damaged(data: bytes, chance: random.Random) -> bytes:
    for _ in range(chance.choice([1, 2, 5, 20])):
        start = chance.randrange(len(data) + 1)
        end = start + chance.choice([0, 1, 2, 4, 30, 500])
        elsewhere = chance.randrange(len(data) + 1)
        choices = [
            b"",
            chance.randbytes(end - start),
            data[start:end] * 3,
            data[elsewhere:][:60],
            chance.choice(AWKWARD),
        ]
        data = data[:start] + chance.choice(choices) + data[end:]
    return data


def with_odd_numbers(data: bytes, chance: random.Random) -> bytes:
    """The XML stays well-formed, so its reader gets further."""
    parts = data.split(b'"')
    numbers = [at for at, part in enumerate(parts) if part.isdigit()]
    for at in chance.sample(numbers, min(len(numbers), chance.choice([1, 5, 50]))):
        parts[at] = chance.choice(AWKWARD[:4])
    return b'"'.join(parts)


def mutant(sample: Path, chance: random.Random) -> bytes:
    if not zipfile.is_zipfile(sample) or chance.random() < 0.1:
        return damaged(sample.read_bytes(), chance)
    result = io.BytesIO()
    with zipfile.ZipFile(sample) as old, zipfile.ZipFile(result, "w") as new:
        for name in old.namelist():
            change = chance.choice([damaged, with_odd_numbers, with_odd_numbers])
            new.writestr(name, change(old.read(name), chance) if chance.random() < 0.3 else old.read(name))
    return result.getvalue()


def calls_for(file: Path, url: str) -> list[tuple[str, dict[str, Any]]]:
    if file.suffix == ".html":
        return [("web_fetch", {"url": url})]
    insertion = ("edit", {"path": file.name, "operations": [{"type": "insert", "start": 2, "content": "x("}]})
    if file.suffix in CODE:
        return [("code", {"action": "outline", "path": file.name}), insertion]
    return [("read", {"path": file.name}), *([insertion] if file.suffix == ".ipynb" else [])]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    samples = collections.defaultdict(list)
    for path in sorted(path for folder in options.folders for path in folder.rglob("*.*")):
        if path.is_file() and path.stat().st_size < MAX_SAMPLE_BYTES:
            samples[path.suffix].append(path)

    chance, tried, faults = random.Random(options.seed), collections.Counter[str](), 0
    artifacts = Path(__file__).with_name("artifacts")
    artifacts.mkdir(exist_ok=True)
    data = b""
    with tempfile.TemporaryDirectory() as scratch, Site(lambda _: (200, {"Content-Type": "text/html"}, data)) as site:
        work = Path(scratch, "work")
        work.mkdir()
        Path(scratch, "settings").write_text(f"network.allow_private = ['{site.address}']")
        command = [
            options.binary.resolve(),
            "serve",
            "--allow-write",
            "--allow-external",
            f"--config={scratch}/settings",
        ]
        deadline = time.monotonic() + options.seconds
        with StdioClient(command, {"HOME": scratch}, work) as server:
            while time.monotonic() < deadline:
                sample = chance.choice(samples[chance.choice(list(samples))])
                data, file = mutant(sample, chance), work / f"file{sample.suffix}"
                file.write_bytes(data)
                tried[sample.suffix] += 1
                for tool, arguments in calls_for(file, site.url):
                    result = server.request("tools/call", {"name": tool, "arguments": arguments})["result"]
                    text = result["content"][0]["text"]
                    if result.get("isError") and any(sign in text for sign in SIGNS_OF_A_FAULT):
                        faults += 1
                        (artifacts / f"{options.seed}-{tried.total()}{sample.suffix}").write_bytes(data)
                        print(f"{options.seed}-{tried.total()}{sample.suffix}: {text[:200]}", flush=True)
    print(f"{faults} faults in {tried.total()} files: {dict(tried)}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
