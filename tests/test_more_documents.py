"""Presentations, OpenDocument text, e-books, Rich Text, mail and archives, and what Word and Excel files mark."""

import datetime
import gzip
import io
import tarfile
import zipfile
from email.message import EmailMessage

import docx
import openpyxl
import pptx
import pytest
from conftest import PROJECT
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files, mode):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            facts = tarfile.TarInfo(name)
            facts.size = len(content)
            archive.addfile(facts, io.BytesIO(content))
    return buffer.getvalue()


def lines(rack, name, content=None, **arguments):
    if content is not None:
        rack.put(name, content)
    return rack.ok("read", path=name, **arguments)["content"].splitlines()


def test_word_marks_struck_text_and_keeps_links_and_margins(rack):
    document = docx.Document()
    paragraph = document.add_paragraph("Due in ")
    for text, is_struck in [("3", True), ("0", True), ("60 days, see ", False)]:
        paragraph.add_run(text).font.strike = is_struck
    link = docx.oxml.OxmlElement("w:hyperlink")
    kind = docx.opc.constants.RELATIONSHIP_TYPE.HYPERLINK
    link.set(docx.oxml.ns.qn("r:id"), document.part.relate_to("https://example.com/a", kind, is_external=True))
    link.append(paragraph.add_run("terms")._r), paragraph._p.append(link)
    document.sections[0].header.paragraphs[0].text, document.sections[0].footer.paragraphs[0].text = "Draft", "Secret"
    document.save(rack.work / "a.docx")
    body = "Due in ~~30~~60 days, see [terms](https://example.com/a)"
    assert lines(rack, "a.docx") == ["[header] Draft", body, "[footer] Secret"]


def test_a_spreadsheet_keeps_percentages_codes_and_comments(rack):
    book = openpyxl.Workbook()
    cells = [(0.155, "0.0%"), (0.07, "0%"), (501, "00000"), (5011234, "00000-0000"), (15, '0"%"'), (1.2345, "0.00")]
    for column, (value, code) in enumerate(cells, 1):
        book.active.cell(1, column, value).number_format = code
    book.active["B1"].comment = openpyxl.comments.Comment("An\nestimate", "")
    book.save(rack.work / "a.xlsx")
    row = "1: 15.5% | 7% | 00501 | 00501-1234 | 15% | 1.2345"
    assert lines(rack, "a.xlsx")[2:] == [row, "[comment on B1] An estimate"]


SHEET = ["[sheets: 1]", "[sheet 1] Sheet", "2: 15.5% | 7% | 00501 | 00501-1234 | 15% | 1.2345 | 0.5"]
SLIDE = ["[slides: 2]", "[slide 1]", "# Harbour"]


@pytest.mark.parametrize(
    "name, wanted",
    [
        ("a.xls", [*SHEET, "[comment on B2] An estimate"]),
        ("a.ods", [*SHEET, "[comment on B2] An estimate"]),
        ("a.doc", ["Draft", "# Terms", "Due in ~~30~~60 days in Tromsø, 10^(3)", "| Depth | Tide |"]),
        ("dense.doc", ["Pay in 45 days. " + "a~~b~~" * 60]),
        ("a.ppt", [*SLIDE, "Tromsø has 10^3 ships", "[notes]", "Say this slowly", "[slide 2]"]),
        ("a.odp", [*SLIDE, "- Tromsø has 10^3 ships", "[notes]", "Say this slowly", "[slide 2]", "| Depth | Tide |"]),
    ],
)
def test_files_that_libreoffice_saved(rack, name, wanted):
    content = zipfile.ZipFile(PROJECT / "tests/fixtures/saved-by-libreoffice.zip").read(name)
    assert lines(rack, name, content)[: len(wanted)] == wanted
    rack.put("cut", content[:2000])
    rack.fails("unsupported", "read", path="cut")


def test_a_binary_workbook_keeps_its_formats(rack):
    content = (PROJECT / "tests/fixtures/saved-by-sheetjs.xlsb").read_bytes()
    wanted = [*SHEET[:2], "[hidden columns: B]", SHEET[2], "3 (hidden): 9", "[comment on B2] An estimate"]
    assert lines(rack, "a.xlsb", content) == wanted


@pytest.mark.parametrize("name", ["hidden.xls", "hidden.ods", "hidden.xlsx"])
def test_hidden_rows_and_columns_are_marked(rack, name):
    content = zipfile.ZipFile(PROJECT / "tests/fixtures/saved-by-libreoffice.zip").read(name)
    assert lines(rack, name, content)[2:] == [
        "[hidden columns: B]",
        "1: Item | Old | Price",
        "2: A | 90 | 2.5 kg",
        "3 (hidden): B | 900 | 1500 mg/(kg-day)",
        "4: C | 80 | 1500000",
    ]


def test_slides_have_their_tables_charts_and_notes(rack):
    deck = pptx.Presentation()
    first, second = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(2))
    first.shapes.title.text, first.notes_slide.notes_text_frame.text = "Harbour", "Say this slowly"
    table = first.shapes.add_table(1, 2, 0, 0, 9, 9).table
    table.cell(0, 0).text, table.cell(0, 1).text = "Depth", "12"
    data = CategoryChartData()
    data.categories = ["May", "June"]
    data.add_series("Ships", [None, 4])
    second.shapes.add_chart(XL_CHART_TYPE.BAR_CLUSTERED, 0, 0, 9, 9, data)
    deck.save(rack.work / "a.pptx")
    assert lines(rack, "a.pptx", pages="1")[1:] == [
        "[slide 1]",
        "# Harbour",
        "| Depth | 12 |",
        "[notes]",
        "Say this slowly",
    ]
    assert lines(rack, "a.pptx", pages="2")[-1] == "Ships | June: 4"


def open_document(kind, body):
    names = " ".join(f'xmlns:{prefix}="urn:{prefix}"' for prefix in ("office", "text", "style", "table", "draw"))
    styles = '<style:style style:name="S"><style:text-properties style:text-line-through-style="solid"/></style:style>'
    level = '<text:list-level-style-number text:level="1" style:num-format="1"/>'
    styles += f'<text:list-style style:name="L">{level}</text:list-style>'
    content = (
        f"<office:document-content {names}>{styles}<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    )
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "content.xml": content + "</office:document-content>",
        }
    )


def test_open_document_text_and_slides(rack):
    item, cell = (
        "<text:list-item><text:p>step</text:p></text:list-item>",
        "<table:table-cell><text:p>7</text:p></table:table-cell>",
    )
    body = '<text:h text:outline-level="2">Terms</text:h>'
    body += '<text:p><text:span text:style-name="S">30</text:span>60<text:s/>days</text:p>'
    body += f'<text:list text:style-name="L">{item * 2}</text:list><table:table-row>{cell * 2}</table:table-row>'
    assert lines(rack, "a.odt", open_document("text", body)) == [
        "## Terms",
        "~~30~~60 days",
        "1. step",
        "2. step",
        "| 7 | 7 |",
    ]
    slides = open_document("presentation", "<draw:page><text:p>One</text:p></draw:page>" * 2)
    assert lines(rack, "a.odp", slides, pages="2") == ["[slides: 2]", "[slide 2]", "One"]


def test_an_e_book_comes_in_reading_order(rack):
    items = '<item id="a" href="a%20b.xhtml"/><item id="z" href="z.xhtml"/>'
    book = {
        "META-INF/container.xml": '<container><rootfile full-path="in/book.opf"/></container>',
        "in/book.opf": f'<package>{items}<itemref idref="z"/><itemref idref="a"/></package>',
        "in/z.xhtml": "<html><head><title/></head><body><h1>First</h1></body></html>",
        "in/a b.xhtml": "<p>Second</p>",
    }
    assert lines(rack, "a.epub", zipped(book)) == ["[chapters: 2]", "[chapter 1]", "# First", "[chapter 2]", "Second"]


def test_rich_text_in_several_code_pages(rack):
    source = r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}{\f1\fcharset128 Gothic;}}{\*\generator Hidden;}"
    source += (
        r"caf\'e9 {\f1\'93\'fa} \u-10179?\u-8704? {\strike 30}60{\deleted gone}\par\intbl a\cell 10{\super 3}\cell\row}"
    )
    assert lines(rack, "a.rtf", source) == ["café 日 😀 ~~30~~60", "| a | 10^3 | "]
    assert lines(rack, "a.rtf", encoding="utf-8") == [source]
    assert lines(rack, "a.rtf", r"{\rtf1 Tromsø \'e9}") == ["Tromsø é"]


@pytest.mark.parametrize(
    "save",
    [
        bytes,
        lambda raw: b"\xef\xbb\xbf" + raw.replace(b"\n", b"\r\n"),
        lambda raw: raw.decode().encode("utf-16"),
        lambda raw: raw.replace(b"\n", b"\r"),
    ],
)
def test_a_mail_names_its_attachments_and_gives_them(rack, save):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "a@example.com", "Møte"
    mail.set_content("<p>På <b>tirsdag</b></p>", subtype="html", charset="latin-1", cte="base64")
    for content in (b"first", b"second"):
        mail.add_attachment(content, maintype="text", subtype="plain", filename="notes.txt")
    shown = lines(rack, "a.EML", save(mail.as_bytes()))
    assert shown[1] == "Subject: Møte" and shown[3].endswith("] 2-notes.txt") and shown[-1] == "På **tirsdag**"
    assert lines(rack, "a.EML", entry="2-notes.txt") == ["second"]


@pytest.mark.parametrize("pack", [zipped, lambda files: tarred(files, "w"), lambda files: tarred(files, "w:gz")])
def test_an_archive_is_listed_and_a_file_in_it_is_read(rack, pack):
    files = {"docs/é.txt": "één\r\n".encode("utf-16"), "a.rtf": rb"{\rtf1 Rich}", "app/.env": b"KEY=made-up"}
    assert lines(rack, "archive", pack(files))[1] == "docs/é.txt (12 bytes)"
    assert lines(rack, "archive", entry="docs/é.txt") == ["één"] and lines(rack, "archive", entry="a.rtf") == ["Rich"]
    assert "without entry" in rack.fails("not_found", "read", path="archive", entry="other")
    rack.fails("denied", "read", path="archive", entry="app/.env")


def test_a_compressed_file_is_read_within_the_limit(rack):
    assert lines(rack, "a.log.gz", gzip.compress(b"a line\n"), entry="content") == ["a line"]
    rack.put("big.gz", gzip.compress(bytes(65 << 20), 1)), rack.put(".env.gz", gzip.compress(b"KEY=made-up"))
    rack.fails("too_large", "read", path="big.gz", entry="content")
    rack.fails("denied", "read", path=".env.gz", entry="content")
    rack.fails("invalid_arguments", "read", path=rack.put("plain", "text").name, entry="a")


def test_each_page_of_a_tiff_can_be_seen(rack):
    Image.new("RGB", (10, 10)).save(rack.work / "a.tiff", save_all=True, append_images=[Image.new("RGB", (20, 30))])
    assert "10 by 10; page 1 of 2" in rack.text("read", path="a.tiff")
    assert "20 by 30; page 2 of 2" in rack.text("read", path="a.tiff", pages="2")
    rack.fails("invalid_arguments", "read", path="a.tiff", pages="3")


PROSE = "<p>This paragraph says at some length how the pump is set up, and why each step of that matters to you.</p>"


def page(body):
    return 200, {"Content-Type": "text/html"}, f"<title>Pump</title><article>{PROSE * 4}{body}{PROSE * 4}</article>"


@pytest.mark.parametrize(
    "part, wanted",
    [
        ('<aside class="warning"><p>It drains the tank.</p></aside>', "It drains the tank."),
        ("<aside><p>Never more than 4 g.</p></aside>", "Never more than 4 g."),
        ("<footer><p id=fn1>1. Unaudited.</p></footer>", "Unaudited."),
        ("<section id=share-capital><h2>Shares</h2><p>1,000 of them.</p></section>", "1,000 of them."),
        ("<style>.old{text-decoration:line-through}</style><p>It costs <b class=old>50</b>40 now.", "~~50~~40"),
        ("<p>Here it is 101<sub>2</sub> as ever.", "101_2"),
        ("<p style=display:flex>The sizes are <i>12</i><i>34</i>", "*12* *34*"),
        ("<ol reversed><li>bronze<li value=9>silver<li>gold</ol>", "3. bronze\n9. silver\n8. gold"),
        ("<table><tr><th>A<th>B<tr><td><svg aria-label=Yes></svg><td><s>8</s></table>", "| Yes | ~~8~~ |"),
        ("<aside><b>Caution:</b> it is hot.</aside>", "it is hot."),
        ('<aside role="doc-footnote">1. As measured.</aside>', "As measured."),
        ("<p>It is <math><mfrac><msup><mn>10</mn><mn>3</mn></msup><mi>x</mi></mfrac></math> a day.</p>", "((10^3)/x)"),
        ("<table><tr><td><pre>1\n2</pre></td><td><pre>open()\nrun()</pre></td></tr></table>", "you.\n\n```\nopen()"),
    ],
)
def test_a_page_keeps_its_meaning(web, part, wanted):
    assert wanted in web.text("web_fetch", url=web.site(lambda _: page(part)).url)


def test_a_refresh_and_a_redirects_cookie_lead_to_the_page(web):
    def respond(request):
        if request.path in ("/old", "/away"):
            target = "/new" if request.path == "/old" else closed.url
            return 200, {"Content-Type": "text/html"}, f"<meta http-equiv=Refresh content=\"0; URL='{target}'\">"
        if request.headers["Cookie"] == "visit=1":
            return page("")
        return 302, {"Location": "/new", "Set-Cookie": "visit=1; Path=/"}, ""

    closed = web.site(lambda _: page(""), allowed=False)
    site = web.site(respond)
    assert "how the pump is set up" in web.text("web_fetch", url=f"{site.url}/old")
    assert "redirected to" in web.fails("denied", "web_fetch", url=f"{site.url}/away") and not closed.requests


def test_a_fetch_says_when_much_was_left_out_and_reads_documents(web):
    comments = "".join(
        f'<div class="comment"><p>Reader {number} had a good deal to say about all of it.</p></div>'
        for number in range(50)
    )
    whole = (
        f'<meta property="og:type" content="article"><article>{PROSE * 8}</article><div id="comments">{comments}</div>'
    )
    bodies = {"/a": (200, {"Content-Type": "text/html"}, whole), "/b": page(""), "/c": (200, {}, r"{\rtf1 Rich words}")}
    site = web.site(lambda request: bodies[request.path])
    assert "extract=full" in web.text("web_fetch", url=f"{site.url}/a")
    assert "extract=full" not in web.text("web_fetch", url=f"{site.url}/b")
    assert web.ok("web_fetch", url=f"{site.url}/c")["content"] == "Rich words"


def test_a_fetch_gives_pictures_and_notebooks_and_leads_into_archives(web):
    Image.new("RGB", (20, 30)).save(picture := io.BytesIO(), "PNG")
    cell = '{"cell_type": "markdown", "metadata": {}, "source": ["The tide"]}'
    notebook = f'{{"cells": [{cell}], "metadata": {{}}, "nbformat": 4, "nbformat_minor": 4}}'
    bodies = {"/a": picture.getvalue(), "/a.ipynb": notebook, "/b": zipped({"in.txt": "inside"})}
    site = web.site(lambda request: (200, {}, bodies[request.path]))
    assert "png picture, 20 by 30" in web.text("web_fetch", url=f"{site.url}/a")
    cells = web.text("web_fetch", url=f"{site.url}/a.ipynb")
    assert "The tide" in cells and "nbformat" not in cells
    saved = web.text("web_fetch", url=f"{site.url}/b").split("path=")[-1].rstrip("]")
    assert web.ok("read", path=saved, entry="in.txt")["content"] == "inside"


def test_an_article_is_not_lost_to_its_markup(web):
    said = [
        f"Step {number} of the pump's setup takes a while, and it matters to all who use it." for number in range(12)
    ]
    marked = "".join(f'<p class="subscription">{line}</p>' for line in said[2:])
    data = f'{{"@type": "NewsArticle", "articleBody": "{" ".join(said)}"}}'
    pages = {
        "/marked": f"<article><p>{said[0]}</p><p>{said[1]}</p>{marked}</article>",
        "/undrawn": f'<script type="application/ld+json">{data}</script><body><div id="app">Loading</div>',
    }
    site = web.site(lambda request: (200, {"Content-Type": "text/html"}, pages[request.path]))
    for path in pages:
        text = web.text("web_fetch", url=site.url + path)
        assert all(line in text for line in said), text


def test_word_gives_signs_ticks_and_the_marks_of_styles(rack):
    document = docx.Document()
    document.styles["Quote"].font.strike = True
    document.add_paragraph("Old", "Quote")
    paragraph = document.add_paragraph("5 ")
    paragraph.add_run("m").font.name = "Symbol"
    paragraph.add_run("g, 101")
    paragraph.add_run("2").font.subscript = True
    box = (
        f"<w:ffData {docx.oxml.ns.nsdecls('w')}><w:checkBox><w:default w:val='0'/><w:checked/></w:checkBox></w:ffData>"
    )
    document.add_paragraph().add_run()._r.append(docx.oxml.parse_xml(box))
    document.save(rack.work / "a.docx")
    assert lines(rack, "a.docx") == ["~~Old~~", "5 μg, 101_2", "[x]"]


def test_a_spreadsheet_keeps_currencies_units_and_struck_cells(rack):
    book = openpyxl.Workbook()
    patterns = ['"$"#,##0;\\("$"#,##0\\)', "[$€-407] 0", '0" kg"', '0,,"M"', '0" Dr";0" Cr"', "(000) 000", "General"]
    for column, pattern in enumerate(patterns, 1):
        book.active.cell(1, column, 30).number_format = pattern
    book.active["G1"].font = openpyxl.styles.Font(strike=True)
    book.save(rack.work / "a.xlsx")
    assert lines(rack, "a.xlsx")[2] == "1: $30 | € 30 | 30 kg | 30 | 30 | 30 | ~~30~~"


def test_a_charts_dates_and_levels_are_as_shown(rack):
    deck = pptx.Presentation()
    dated, levelled = CategoryChartData(number_format="0%"), CategoryChartData()
    dated.categories = [datetime.date(2024, 1, 31)]
    for year in ("2023", "2024"):
        levelled.add_category(year).add_sub_category("Q1")
    dated.add_series("A", [0.1]), levelled.add_series("B", [1, 2])
    for data in (dated, levelled):
        deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, data)
    deck.save(rack.work / "a.pptx")
    assert {"A | 2024-01-31: 10%", "B | 2023 Q1: 1 | 2024 Q1: 2"} <= set(lines(rack, "a.pptx"))


def test_merged_cells_of_rich_text_keep_their_columns(rack):
    rows = r"\trowd\cellx900\cellx1800\cellx2700\intbl a\cell b\cell c\cell\row"
    rows += r"\trowd\cellx1800\cellx2700 Sum\cell 9\cell\row"
    assert lines(rack, "a.rtf", rf"{{\rtf1{rows}}}") == ["| a | b | c | ", "| Sum | | 9 | "]


def test_a_mail_with_struck_text_is_read_from_its_html(rack):
    mail = EmailMessage()
    mail["Subject"] = "Offer"
    mail.set_content("30 25"), mail.add_alternative("<s>30</s> 25", subtype="html")
    assert lines(rack, "a.eml", mail.as_bytes())[-1] == "~~30~~ 25"
