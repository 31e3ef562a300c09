"""`code` beside Serena, on Django with the same ty, and what the syntax check adds to an edit."""

import itertools
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from measure import Row, Setup, medians, require
from stdio_client import StdioClient

SERENA = "Serena"
FILE, SYMBOL = "django/utils/text.py", "capfirst"
# It is used there, so an answer that lacks it is wrong.
USER = "django/contrib/admin/sites.py"
SERENA_SETTINGS = """
agent_interface: tools
web_dashboard: false
projects: []
ls_specific_settings: {{python_ty: {{ls_path: "{ty}"}}}}
"""


class Contenders:
    """Each has a copy of Django to itself."""

    def __init__(self, setup: Setup):
        self.setup = setup
        self.ours, self.theirs = setup.scratch / "ours", setup.scratch / "theirs"
        for copy in (self.ours, self.theirs):
            shutil.copytree(setup.peers / "django", copy)
            subprocess.run(["git", "init", "-q"], cwd=copy, check=True)
        programs = setup.peers / "serena/bin"
        setup.env["PATH"] += f":{programs}"

        settings = Path(setup.env["HOME"], ".serena/serena_config.yml")
        settings.parent.mkdir(parents=True)
        settings.write_text(SERENA_SETTINGS.format(ty=programs / "ty"))
        (self.theirs / ".serena").mkdir()
        (self.theirs / ".serena/project.yml").write_text('project_name: django\nlanguage_servers: ["python_ty"]\n')

    def toolrack(self) -> StdioClient:
        return self.setup.serve(self.ours, "--allow-write", "--allow-process")

    def serena(self) -> StdioClient:
        return self.setup.start("serena", "start-mcp-server", "--project", self.theirs)


def our_references(server: StdioClient) -> str:
    text = server.text("code", action="references", path=FILE, symbol=SYMBOL, max_tokens=8000)
    require(USER in text and "by name" not in text and "continue" not in text, "our references")
    return text


def their_references(server: StdioClient) -> str:
    text = server.text("find_referencing_symbols", name_path=SYMBOL, relative_path=FILE)
    require(USER in text, "Serena's references")
    return text


def time_to_first_answer(start: Callable[[], StdioClient], ask: Callable[[StdioClient], str]) -> float:
    started = time.perf_counter()
    with start() as server:
        ask(server)
        return (time.perf_counter() - started) * 1000


def beside_serena(setup: Setup) -> Iterator[Row]:
    both = Contenders(setup)
    pairs = [(both.toolrack, our_references), (both.serena, their_references)]
    # The first round fills Serena's cache of symbols, and is not counted.
    rounds = [[time_to_first_answer(*pair) for pair in pairs] for _ in range(4)][1:]
    ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
    yield Row("From the start to the first references", ours, 0.5, SERENA, theirs)

    with both.toolrack() as toolrack, both.serena() as serena:
        ours, theirs = medians(9, [partial(our_references, toolrack), partial(their_references, serena)])
        yield Row("References", ours, 0.5, SERENA, theirs)
        sizes = [len(text.encode()) / 1000 for text in (our_references(toolrack), their_references(serena))]
        yield Row("Size of the references", sizes[0], 1, SERENA, sizes[1], "KB")

        answers = ["", ""]

        def rename(which: int, counter: Iterator[int]) -> None:
            count = next(counter)
            old, new = f"{SYMBOL}{count or ''}", f"{SYMBOL}{count + 1}"
            if which == 0:
                answers[0] = toolrack.text("code", action="rename", path=FILE, symbol=old, new_name=new)
            else:
                answers[1] = serena.text("rename_symbol", name_path=old, relative_path=FILE, new_name=new)
            require(f"{new}(" in ((both.ours, both.theirs)[which] / USER).read_text(), "the rename")

        ours, theirs = medians(5, [partial(rename, which, itertools.count()) for which in (0, 1)], writes=True)
        yield Row("Rename", ours, 0.5, SERENA, theirs)
        yield Row("Size of its result", len(answers[0]) / 1000, 1, SERENA, len(answers[1]) / 1000, "KB")

        large = [path for path in both.ours.glob("django/**/*.py") if path.stat().st_size >= 4000]
        shares = [
            len(toolrack.text("code", action="outline", path=str(path)).encode()) / path.stat().st_size
            for path in large
        ]
        yield Row(f"The largest share of an outline in its file, of {len(large)}", max(shares) * 100, 10, unit="%")


def syntax_check(setup: Setup) -> Iterator[Row]:
    """The same edits of real code, under its own name and as a text file. Each is at another place."""
    source = "".join((setup.peers / "django/django/db/models" / name).read_text() for name in ("query.py", "base.py"))
    lines = source.splitlines()
    require(len(lines) > 5000, "the size of the file")
    numbers = [
        number for number, line in enumerate(lines, 1) if line.startswith("        return ") and line.endswith(")")
    ]

    with setup.serve(setup.scratch, "--allow-write") as server:

        def edit(name: str, remaining: Iterator[int]) -> None:
            number = next(remaining)
            operation = {"type": "replace", "start": number, "content": f"{lines[number - 1]} or None"}
            require("syntax" not in server.text("edit", path=name, operations=[operation]), "a harmless edit")

        names = ("long.py", "long.txt")
        for name in names:
            (setup.scratch / name).write_text(source)
        checked, plain = medians(len(numbers) - 1, [partial(edit, name, iter(numbers)) for name in names], writes=True)
        yield Row("What the syntax check adds to an edit of 5,000 lines", checked - plain, 5)
