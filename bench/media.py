"""How the time to typeset a PDF grows with its length."""

from collections.abc import Iterator
from functools import partial

from measure import Row, Setup, medians, require

SENTENCE = "The *pilot* took the vessel past berth {0}, where the **channel** is {0} cm deeper than charted. "


def section(number: int) -> str:
    rows = "".join(f"| Berth {row} | {number * row} | Clear |\n" for row in range(8))
    prose = "\n\n".join("".join(SENTENCE.format(number + at) for at in range(5)) for _ in range(4))
    return f"## Part {number}\n\n{prose}\n\n| Place | Depth | Note |\n|---|--:|---|\n{rows}\n"


def long_pdf(setup: Setup) -> Iterator[Row]:
    with setup.serve(setup.scratch, "--structured") as toolrack:

        def pages(sections: int) -> int:
            return int(toolrack.data("pdf_generate", content="".join(map(section, range(sections))))["pages"])

        # The fonts of the machine decide how much fills a page.
        sections = round(100 * 100 / pages(100))
        require(abs(pages(sections) - 100) <= 2 and abs(pages(sections // 10) - 10) <= 1, "the number of pages")
        long, short = medians(5, [partial(pages, sections), partial(pages, sections // 10)])
    yield Row("A PDF of 100 pages", long, 12, "of 10 pages", short)
