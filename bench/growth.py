"""Each tool at a large input and at ten times that. Time must grow no faster than the work, and memory is capped."""

import io
import json
import tarfile
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from loopback import Site
from measure import Row, Setup

# Twice what is linear, since each figure is from one run.
MOST_GROWTH = 20
# Shorter times are mostly noise.
LEAST_MILLISECONDS = 15

Call = tuple[str, dict[str, Any]]


def lines(count: int, pattern: str = "line {} of the text") -> str:
    return "".join(pattern.format(number) + "\n" for number in range(count))


class Inputs:
    """Each method gives a call for the size `self.count`."""

    def __init__(self, folder: Path, url: str, count: int):
        self.folder, self.url, self.count = folder, url, count
        folder.mkdir()

    def file(self, name: str, content: str | bytes) -> str:
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(self.folder / name)

    def tree(self, name: str) -> str:
        for number in range(self.count):
            (self.folder / name / str(number // 50)).mkdir(parents=True, exist_ok=True)
            self.file(f"{name}/{number // 50}/f{number}.py", f"def old{number}():\n    return call({number})\n")
        return str(self.folder / name)

    def fetch(self, html: str) -> Call:
        return "web_fetch", {"url": f"{self.url}{self.file('page.html', html)}"}

    def archive(self) -> str:
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w") as archive:
            for number in range(self.count * 10):
                archive.writestr(f"d{number // 50}/f{number}", "x")
        return self.file("a.zip", data.getvalue())

    def tar(self) -> str:
        with tarfile.open(self.folder / "a.tar", "w") as archive:
            for number in range(self.count * 10):
                archive.addfile(tarfile.TarInfo(f"f{number}"))
        return str(self.folder / "a.tar")

    def notebook(self) -> str:
        cell: dict[str, Any] = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
        cells = [{**cell, "source": [f"value_{number} = 1"]} for number in range(self.count * 5)]
        notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
        return self.file("a.ipynb", json.dumps(notebook, indent=1))

    def calls(self) -> dict[str, Callable[[], Call]]:
        count, file, tree = self.count, self.file, self.tree
        text, functions = lines(count * 100), lines(count * 10, "def f{}():\n    return 1")
        edits = [{"old_text": f"line {number * 7} of", "new_text": "x"} for number in range(count // 5)]
        operations = [{"type": "replace", "start": number * 7 + 1, "content": "x"} for number in range(count)]
        hunks = "".join(f"@@\n-line {number * 7} of the text\n+x\n" for number in range(count))
        replace = {"action": "replace", "pattern": "call($A)", "replacement": "new($A)", "pattern_type": "ast"}
        everywhere = {"old_text": "of the", "new_text": "in", "replace_all": True}
        table = "a,b\n" + lines(count * 10, "{},x")
        return {
            "`write`": lambda: ("write", {"path": file("w", text), "content": text.upper()}),
            "`edit` everywhere": lambda: ("edit", {"path": file("a", text), **everywhere}),
            "`edit`, many `edits`": lambda: ("edit", {"path": file("b", lines(20_000)), "edits": edits}),
            "`edit`, many `operations`": lambda: ("edit", {"path": file("c", text), "operations": operations}),
            "`edit` of a notebook": lambda: ("edit", {"path": self.notebook(), "old_text": "_7 =", "new_text": " ="}),
            "`apply_patch`, many hunks": lambda: (
                "apply_patch",
                {"patch": f"*** Begin Patch\n*** Update File: {file('d', text)}\n{hunks}*** End Patch\n"},
            ),
            "`grep`": lambda: ("grep", {"pattern": r"\d of", "path": file("e", text * 5)}),
            "`glob`": lambda: ("glob", {"pattern": "**/*.py", "path": tree("g")}),
            "`list_files`": lambda: ("list_files", {"path": tree("l"), "recursive": True}),
            "`file_ops` copy": lambda: ("file_ops", {"action": "copy", "source": tree("f"), "destination": f"{count}"}),
            "`atomic_ops` by syntax": lambda: ("atomic_ops", {"path": tree("r"), **replace}),
            "`undo` of that": lambda: ("undo", {}),
            "`code` outline": lambda: ("code", {"action": "outline", "path": file("o.py", functions)}),
            "`code` map": lambda: ("code", {"action": "map", "path": tree("m")}),
            "`read` of a zip": lambda: ("read", {"path": self.archive()}),
            "`read` of a tar": lambda: ("read", {"path": self.tar()}),
            "`read` of RTF": lambda: ("read", {"path": file("a.rtf", r"{\rtf1 " + r"word \par " * count * 50 + "}")}),
            "`read` of mail": lambda: ("read", {"path": file("a.eml", f"From: a@b.c\nSubject: x\n\n{text}")}),
            "`bash`, a long script": lambda: ("bash", {"command": lines(count, "echo {}")}),
            "`bash`, many new files": lambda: (
                "bash",
                {"command": f"mkdir n{count}; cd n{count}; seq {count} | xargs touch"},
            ),
            "`execute`": lambda: ("execute", {"code": f"return Array({count * 20}).fill(0).map((_, at) => at)"}),
            "`web_fetch` of a table": lambda: self.fetch(f"<table>{lines(count * 10, '<tr><td>{}<td>b')}</table>"),
            "`web_fetch` of prose": lambda: self.fetch(lines(count * 2, "<p>Sentence {} is of some length, too.</p>")),
            "`web_fetch` of links": lambda: self.fetch(lines(count * 10, "<li><a href=/{0}>Page {0}</a>")),
            "`browser`": lambda: (
                "browser",
                {"action": "navigate", "url": self.url + file("b.html", lines(count, "<p><button>{}</button>"))},
            ),
            "`browser` snapshot": lambda: ("browser", {"action": "snapshot"}),
            "`memory_save`": lambda: ("memory_save", {"content": lines(count * 2, "word{}")}),
            "`memory_search`": lambda: ("memory_search", {"query": lines(count // 10, "word{}")}),
            "`pdf_generate`": lambda: ("pdf_generate", {"content": lines(count, "Paragraph {}.\n")}),
            "`canvas_show`": lambda: ("canvas_show", {"type": "table", "content": table}),
        }


def tenfold(setup: Setup) -> Iterator[Row]:
    times: dict[str, list[float]] = {}
    with Site(lambda request: (200, {"Content-Type": "text/html"}, Path(request.path).read_bytes())) as site:
        (setup.scratch.parent / "settings").write_text(f"network.allow_private = ['{site.address}']")
        flags = ["--allow-write", "--allow-process", "--allow-external", f"--config={setup.scratch.parent}/settings"]
        with setup.serve(setup.scratch, *flags) as server:
            # The first size only warms up.
            for count in (20, 400, 4000):
                for work, make in Inputs(setup.scratch / f"in{count}", site.url, count).calls().items():
                    tool, arguments = make()
                    started = time.perf_counter()
                    server.call(tool, **arguments)
                    times.setdefault(work, []).append((time.perf_counter() - started) * 1000)
            peak = server.memory_mib()

    for work, (_, small, large) in times.items():
        yield Row(f"{work}, at ten times the input", large, MOST_GROWTH, "once", max(small, LEAST_MILLISECONDS))
    yield Row("Peak memory for all these", peak, 300, unit="MiB")
