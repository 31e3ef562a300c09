"""Reading documents beside markitdown, which is already loaded and so pays nothing for its start."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import Row, Setup, medians, require
from media import section

# Both run in markitdown's own environment, which has the libraries that write these files.
MAKE_FILES = """
import docx, openpyxl, pptx, zipfile
text, book, deck = docx.Document(), openpyxl.Workbook(), pptx.Presentation()
for number in range(2000):
    text.add_paragraph(f"The pilot took the vessel past berth {number}, where the channel is deeper than charted.")
    book.active.append([f"berth {number}", number, number / 7, "Clear"])
for number in range(100):
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = f"berth {number}", "The channel is deep.\\n" * 8
text.save("a.docx"), book.save("a.xlsx"), deck.save("a.pptx")
with zipfile.ZipFile("a.epub", "w") as epub:
    items = "".join(f'<item id="c{number}" href="{number}.xhtml"/>' for number in range(40))
    order = "".join(f'<itemref idref="c{number}"/>' for number in range(40))
    epub.writestr("META-INF/container.xml", '<container><rootfile full-path="a.opf"/></container>')
    epub.writestr("a.opf", f"<package><manifest>{items}</manifest><spine>{order}</spine></package>")
    for number in range(40):
        lines = (f"<p>The pilot took the <b>vessel</b> past berth {berth}.</p>" for berth in range(100))
        epub.writestr(f"{number}.xhtml", "".join(lines))
"""
CONVERT = """
import sys, markitdown
converter = markitdown.MarkItDown()
for path in sys.stdin:
    print("berth 7" in converter.convert(path.strip()).text_content, flush=True)
"""


def beside_markitdown(setup: Setup) -> Iterator[Row]:
    python, pipe = setup.peers / "markitdown/bin/python", subprocess.PIPE
    subprocess.run([python, "-c", MAKE_FILES], cwd=setup.scratch, check=True)
    with (
        setup.serve(setup.scratch, "--structured", "--allow-write") as toolrack,
        subprocess.Popen([python, "-c", CONVERT], stdin=pipe, stdout=pipe, stderr=sys.stderr, text=True) as peer,
    ):
        toolrack.call("pdf_generate", content="".join(map(section, range(20))), output_path="a.pdf")
        # A choice of pages that is new each time, and still has them all, keeps toolrack from using its last text.
        last_pages = iter(range(1000, 100_000))

        def ours(path: Path) -> None:
            require("berth 7" in toolrack.text("read", path=str(path), pages=f"1-{next(last_pages)}"), "the text")

        def theirs(path: Path) -> None:
            assert peer.stdin and peer.stdout
            print(path, file=peer.stdin, flush=True)
            require(peer.stdout.readline() == "True\n", "markitdown's text")

        for kind in ("pdf", "docx", "pptx", "xlsx", "epub"):
            path = setup.scratch / f"a.{kind}"
            own, other = medians(5, [partial(ours, path), partial(theirs, path)])
            yield Row(f"Read a `.{kind}` file", own, 0.1, "markitdown", other)
