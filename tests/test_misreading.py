"""Documents and pages whose numbers or meaning a careless reader would change."""

import zipfile

import docx
import openpyxl
import pptx
import pytest
from conftest import PROJECT
from test_more_documents import lines, open_document, page, zipped

NAMES = docx.oxml.ns.nsdecls("w", "m")
RAISED = '<w:vertAlign w:val="superscript"/>'
LOWERED = '<w:vertAlign w:val="subscript"/>'


def tag(name, *inside):
    return f"<{name}>{''.join(inside)}</{name}>"


def run(text, properties=""):
    return tag("w:r", tag("w:rPr", properties), tag("w:t", text))


def paragraph(*runs, properties=""):
    return tag("w:p", tag("w:pPr", properties), *runs)


def row(*texts, properties=""):
    return tag("w:tr", tag("w:trPr", properties), *(tag("w:tc", paragraph(run(text))) for text in texts))


def word(rack, body, styles="", numbering=""):
    parts = {"document": tag("w:body", body), "styles": styles, "numbering": numbering}
    files = {f"word/{name}.xml": f"<w:{name} {NAMES}>{inside}</w:{name}>" for name, inside in parts.items()}
    return lines(rack, "a.docx", zipped(files))


@pytest.mark.parametrize(
    "body, wanted",
    [
        (paragraph(run("9", "<w:vanish/>"), run("00", "<w:vanish/>"), run("750")), ["[hidden: 900]750"]),
        (paragraph(run("10"), run("-", RAISED), run("6", RAISED)), ["10^(-6)"]),
        (paragraph(run("2"), run("n", RAISED), run(" on the 2"), run("nd", RAISED)), ["2^n on the 2nd"]),
        (
            paragraph(run("1"), run("1", RAISED), run("/"), run("2", LOWERED), run(" e"), run("-x", RAISED)),
            ["1 1/2 e^(-x)"],
        ),
        (paragraph(run("2024"), tag("w:r", "<w:ptab/>"), run("15")), ["2024\t15"]),
        (paragraph(run("12"), tag("w:txbxContent", paragraph(run("5 days"))), run("EUR")), ["12 [box: 5 days] EUR"]),
        (row("A", "B") + row("2", properties='<w:gridBefore w:val="1"/>'), ["| A | B |", "| | 2 |"]),
    ],
)
def test_word(rack, body, wanted):
    assert word(rack, body) == wanted


def part(name, text):
    return tag(f"m:{name}", tag("m:r", tag("m:t", text)))


@pytest.mark.parametrize(
    "equation, wanted",
    [
        (tag("m:sSup", tag("m:e", tag("m:d", part("e", "1+r"))), part("sup", "n")), "(1+r)^n"),
        (tag("m:sSup", part("e", "a+b"), part("sup", "2")), "(a+b)^2"),
        (tag("m:sSup", part("e", "2"), part("sup", "3")) + tag("m:r", tag("m:t", "4")), "2^3 4"),
        (tag("m:rad", part("deg", "3"), part("e", "27")), "(27)^(1/3)"),
        (tag("m:rad", "<m:deg/>", part("e", "9")), "√(9)"),
        (tag("m:f", part("num", "1"), part("den", "2")), "(1)/(2)"),
        (tag("m:nary", tag("m:naryPr", '<m:chr m:val="∑"/>'), part("sub", "i=1"), part("e", "x")), "∑_(i=1) x"),
        (tag("m:m", *[tag("m:mr", part("e", "1"), part("e", "2"))] * 2), "[1, 2; 1, 2]"),
    ],
)
def test_an_equation(rack, equation, wanted):
    assert word(rack, paragraph(tag("m:oMath", equation))) == [wanted]


def test_clauses_have_the_numbers_that_word_shows(rack):
    level = tag("w:lvl", '<w:start w:val="39"/><w:numFmt w:val="upperRoman"/><w:lvlText w:val="%1."/>')
    numbering = f'<w:abstractNum w:abstractNumId="0"><w:styleLink w:val="L"/>{level}</w:abstractNum>'
    numbering += '<w:abstractNum w:abstractNumId="1"><w:numStyleLink w:val="L"/></w:abstractNum>'
    numbering += '<w:num w:numId="1"><w:abstractNumId w:val="1"/></w:num>'
    styles = '<w:style w:styleId="A"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
    styles += '<w:style w:styleId="B"><w:basedOn w:val="A"/></w:style>'
    plain, based = '<w:pStyle w:val="A"/>', '<w:pStyle w:val="B"/>'
    body = paragraph(run("Scope"), properties=plain)
    body += paragraph(tag("w:del", run("Penalty")), properties=plain + tag("w:rPr", "<w:del/>"))
    body += paragraph(run("Payment"), properties=based)
    assert word(rack, body, styles, numbering) == ["XXXIX. Scope", "XL. Payment"]


def test_open_document_fields_hidden_text_and_clauses(rack):
    body = "<text:p>Due <text:date>1 March</text:date></text:p>"
    body += '<text:section text:display="none"><text:p>900</text:p></text:section>'
    item = "<text:list-item><text:p>step</text:p></text:list-item>"
    body += f'<text:list text:style-name="L" text:continue-numbering="true">{item}</text:list>' * 2
    assert lines(rack, "a.odt", open_document("text", body)) == ["Due 1 March", "[hidden: 900]", "1. step", "2. step"]
    saved = zipfile.ZipFile(PROJECT / "tests/fixtures/saved-by-libreoffice.zip").read("clauses.odt")
    assert lines(rack, "a.odt", saved) == ["1. Scope", "2. Penalty", "3. Payment"]


def test_hidden_text_in_other_files(rack):
    assert lines(rack, "a.rtf", r"{\rtf1 {\v 900}750 {\deleted old\plain new}}") == ["[hidden: 900]750 new"]
    mail = "Subject: a\nContent-Type: text/html\n\n<span style=display:none>900</span>750"
    assert lines(rack, "a.eml", mail)[-1] == "[hidden: 900]750"
    deck = pptx.Presentation()
    box = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 9, 9)
    box.text_frame.text = "900"
    box._element.nvSpPr.cNvPr.set("hidden", "1")
    deck.save(rack.work / "a.pptx")
    assert lines(rack, "a.pptx")[-1] == "[hidden: 900]"


def test_a_cells_label_is_kept_whole(rack):
    shown = {
        '0" x10-3"': "5 x10-3",
        '"INV-"00000': "INV-00005",
        '[>=1000]0" big";0': "5",
        "0.0°C": "5°C",
        "[$£-809]#,##0;[Red]#,##0": "£5",
        'General" kg"': "5 kg",
        "0.00E+00": "5",
        "#,##0_);\\(#,##0\\)": "5",
    }
    book = openpyxl.Workbook()
    for column, pattern in enumerate(shown, 1):
        book.active.cell(1, column, 5).number_format = pattern
    book.save(rack.work / "a.xlsx")
    assert lines(rack, "a.xlsx")[2] == "1: " + " | ".join(shown.values())


PLAN = '<div class="plan{}"><h3>Plan</h3><p>It costs ${} a month for each of your users.</p></div>'
SPANNED = "<table><tr><th>A<th>B<tr><td rowspan=70>North<td>0" + "<tr><td>7" * 68 + "<tr><td>9</table>"


@pytest.mark.parametrize(
    "html, wanted",
    [
        ("<p>It is <span aria-hidden=true>−</span><span class=sr-only>minus </span>4% now.", "minus 4%"),
        ("<p>The price is <span aria-label=x><span aria-hidden=true>$19</span></span> now.", "is $19 now"),
        ("<p>What is left on your account: <span class=credit>250.00</span></p>", "account: 250.00"),
        ("<table><tr><td>Rent<td>5<td><tr><td>Pay<td><td class=credit>900</table>", "| Pay |  | 900 |"),
        (PLAN.format("", 5) + PLAN.format(" plan-popular", 15), "$15"),
        ("<style>.gone{display:none}</style><p>In all it is <span class=gone>12</span>34", "[hidden: 12]34"),
        ("<style>@media print{a{}.b{display:none}}</style><p>In all it is <span class=b>12</span>", "is 12"),
        ("<table><tr><th>A<th>B<tr><td style=display:none>7<td>Tea<td>3</table>", "| Tea | 3 |"),
        (SPANNED, "|  | 9 |"),
        ("<figure><table><tr><th>A<th>B<tr><td>1<td>2</table><figcaption>In millions</figure>", "In millions"),
        ("<figure><figcaption>In src/main.rs</figcaption><pre>fn main() {}</pre></figure>", "In src/main.rs"),
        ("<figure><blockquote>It cannot be done.</blockquote><figcaption>Our rival</figure>", "Our rival"),
        ("<figure><img src=a.png><figcaption><b>Fig. 2.</b> Sales fell by 4%</figure>", "Sales fell by 4%"),
        ("<div class=wide><figure><img src=a.png><figcaption>Figure 3: The valve</figure></div>", "The valve"),
        ("<p>It grows as 2<sup>n+1</sup> does, or 1<sup>1</sup>/<sub>2</sub>.", "2^(n+1) does, or 1 1/2"),
        ("<p>Take <math><msup><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><mn>2</mn></msup></math> here.", "(a+b)^2"),
        ("<style>/* a */.p .was{text-decoration:line-through}</style><p class=p>It was <b class=was>5</b>4", "~~5~~4"),
        ("<style>.up{position:relative;top:-0.33em}</style><p>It is about 10<span class=up>3</span>", "10^3"),
        ("<style>.h{display:none}</style><table><tr><th>A<th>B<tr class=h><td>a<td>4</table>", "| a | [hidden: 4] |"),
        ("<ul><li><span aria-hidden=true>✗</span> <b>Backups</b> are made daily</ul>", "✗ **Backups**"),
        ("<p>The energy is <span style=display:none><math><mi>E</mi></math></span> exactly.", "is E exactly"),
        ("<p class=recommended-dose>Take 5 mg a day.</p>", "Take 5 mg"),
        ("<table><tfoot><tr><td>Sum<td>3<tbody><tr><td rowspan=0>a<td>1<tr><td>2</table>", "|  | 2 |\n| Sum | 3 |"),
        ("<ol type=a><li>first<li>second</ol>", "a. first\nb. second"),
    ],
)
def test_a_page(web, html, wanted):
    assert wanted in web.text("web_fetch", url=web.site(lambda _: page(html)).url)
