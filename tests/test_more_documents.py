"""Presentations, OpenDocument text, e-books, Rich Text, mail and archives, and what Word and Excel files mark."""

import datetime
import io
import json
import zipfile

import docx
import openpyxl
import pptx
import pytest
from conftest import PROJECT
from document_files import lines, zipped
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE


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


def smart_art():
    """The data of a diagram, whose points are stored in another order than they are shown."""
    points = '<pt modelId="0" type="doc"/>'
    for name in ("Tech", "Ann", "Sales"):
        points += f'<pt modelId="{name}"><t><p><r><t>{name}</t></r></p></t></pt>'
    links = [("0", "Tech", 1), ("0", "Sales", 0), ("Sales", "Ann", 0), ("Ann", "Nowhere", 0)]
    links = "".join(f'<cxn srcId="{above}" destId="{below}" srcOrd="{order}"/>' for above, below, order in links)
    return f"<dataModel><ptLst>{points}</ptLst><cxnLst>{links}</cxnLst></dataModel>"


def relationships(**targets):
    found = "".join(f'<Relationship Id="{kind}" Type="x/{kind}" Target="{path}"/>' for kind, path in targets.items())
    return f"<Relationships>{found}</Relationships>"


def test_diagrams_and_charts_stand_where_they_are_drawn(rack):
    body = '<body xmlns:r="r"><p><r><t>Before</t></r></p><relIds r:dm="diagramData"/><chart r:id="chart"/>'
    body += "<p><r><t>After</t></r></p></body>"
    links = relationships(diagramData="/data.xml", chart="/chart.xml")
    drawings = {"data.xml": smart_art(), "chart.xml": '<c><ser><val><pt idx="0"><v>7</v></pt></val></ser></c>'}
    word = {"word/document.xml": body, "word/_rels/document.xml.rels": links}
    slides = {
        "ppt/presentation.xml": '<all xmlns:r="r"><sldId r:id="slide"/></all>',
        "ppt/_rels/presentation.xml.rels": relationships(slide="one.xml"),
        "ppt/one.xml": body,
        "ppt/_rels/one.xml.rels": links,
    }
    wanted = ["Before", "[diagram]", "- Sales", "  - Ann", "- Tech", "[chart] ", "series | 7", "After"]
    assert lines(rack, "a.docx", zipped(word | drawings)) == wanted
    assert lines(rack, "a.pptx", zipped(slides | drawings))[2:] == wanted


def test_a_slide_gives_signs_and_the_link_of_a_shape(rack):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    slide.element.set("show", "false")
    box = slide.shapes.add_textbox(0, 0, 9, 9)
    box.click_action.hyperlink.address = "https://example.com/x"
    symbol, inserted = box.text_frame.paragraphs[0].add_run(), box.text_frame.paragraphs[0].add_run()
    symbol.text, symbol.font.name, inserted.text = "5 m", "Symbol", "g \uf0b3 3"
    font = pptx.oxml.xmlchemy.OxmlElement("a:sym")
    font.set("typeface", "Symbol")
    inserted.font._rPr.append(font)
    deck.save(rack.work / "a.pptx")
    assert lines(rack, "a.pptx")[1:] == ["[slide 1] (hidden)", "5 μg ≥ 3", "<https://example.com/x>"]


def test_open_document_keeps_shapes_apart_and_gives_ticks(rack):
    tick = (
        '<text:fieldmark text:type="FORMCHECKBOX"><text:param name="Checkbox_Checked" value="true"/></text:fieldmark>'
    )
    body = f'<text:p>5<draw:rect><text:p>7</text:p></draw:rect>{tick}<text:a href="b.pdf">annex</text:a></text:p>'
    assert lines(rack, "a.odt", open_document("text", body)) == ["5 [box: 7] [x][annex](b.pdf)"]


@pytest.mark.parametrize(
    ("data", "wanted"),
    [
        ({"text/plain": "<Styler at 0x7f>", "text/html": "<style>a {}</style><td>420"}, ["[output]", "<td>420"]),
        ({"text/plain": "<display.Math object>", "text/latex": "$x=42$"}, ["[output]", "$x=42$"]),
        ({"text/plain": "<display.JSON object>", "application/json": {"a": 42}}, ["[output]", '{"a":42}']),
        ({"application/vnd.plotly.v1+json": {}}, ["[output application/vnd.plotly.v1+json]"]),
    ],
)
def test_a_notebook_gives_a_result_and_not_its_placeholder(rack, data, wanted):
    cell = {"cell_type": "code", "source": "f()", "outputs": [{"output_type": "display_data", "data": data}]}
    assert lines(rack, "a.ipynb", json.dumps({"nbformat": 4, "cells": [cell]}))[3:] == wanted
