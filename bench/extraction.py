"""Scores web_fetch on a folder laid out as the article-extraction-benchmark: ground-truth.json and html/ID.html.gz."""

import argparse
import gzip
import json
import re
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from loopback import Site, page
from stdio_client import StdioClient

LEAST_F1 = 0.97


def shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[at : at + 4]) for at in range(max(1, len(words) - 3)) if words)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--toolrack", type=Path, default=Path("target/release/toolrack"))
    parser.add_argument("--save", type=Path, help="write each page's text into this folder")
    options = parser.parse_args()
    truth = json.loads((options.data / "ground-truth.json").read_text())
    precisions, recalls = [], []
    with (
        tempfile.TemporaryDirectory() as home,
        Site(
            lambda request: page(gzip.decompress((options.data / f"html{request.path}.html.gz").read_bytes()))
        ) as site,
    ):
        Path(home, "config.toml").write_text(f"[network]\nallow_private = ['{site.address}']")
        command = [options.toolrack.resolve(), "serve", "--structured", "--allow-external", "--no-workspace"]
        with StdioClient(command, {"TOOLRACK_HOME": home}, Path(home)) as toolrack:
            for name, labelled in truth.items():
                data = toolrack.data("web_fetch", url=f"{site.url}/{name}", format="text")
                text = Path(data["output_path"]).read_text() if data["truncated"] else data["content"]
                if options.save:
                    (options.save / name).write_text(text)
                found, wanted = shingles(text), shingles(labelled["articleBody"])
                precisions.append((found & wanted).total() / max(1, found.total()))
                recalls.append((found & wanted).total() / max(1, wanted.total()))
    precision, recall = statistics.mean(precisions), statistics.mean(recalls)
    f1 = statistics.harmonic_mean([precision, recall])
    print(f"{len(truth)} pages: precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}")
    return 0 if f1 >= LEAST_F1 else 1


if __name__ == "__main__":
    sys.exit(main())
