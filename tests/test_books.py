"""Reading e-books."""

import pytest
from document_files import lines, zipped


def test_an_e_book_comes_in_reading_order(rack):
    items = '<item id="a" href="a%20b.xhtml"/><item id="z" href="z.xhtml"/>'
    book = {
        "META-INF/container.xml": '<container><rootfile full-path="in/book.opf"/></container>',
        "in/book.opf": f'<package>{items}<itemref idref="z"/><itemref idref="a"/></package>',
        "in/z.xhtml": "<html><head><title/></head><body><h1>First</h1></body></html>",
        "in/a b.xhtml": "<p>Second</p>",
    }
    assert lines(rack, "a.epub", zipped(book)) == ["[chapters: 2]", "[chapter 1]", "# First", "[chapter 2]", "Second"]


@pytest.mark.parametrize(
    ("page", "wanted"),
    [
        ('1984<a epub:type="noteref" href="#n">1</a>', "1984[1]"),
        ('12<span role="doc-pagebreak">47</span>', "12 [page 47]"),
        ("<m:math><m:mfrac><m:mn>1</m:mn><m:mn>2</m:mn></m:mfrac></m:math>", "(1/2)"),
        ("<p>if <![CDATA[a > b && c<d]]></p>", "if a > b && c<d"),
        ('So <img src="a.png" alt="x = 5"/> holds', "So [picture x = 5] holds"),
        ('<img src="a.png"/>', "[only pictures]"),
        ("<ruby>漢<rt>かん</rt></ruby> <ruby>字<rp>(</rp><rt>じ</rt><rp>)</rp></ruby>", "漢(かん) 字(じ)"),
        ('<link href="../plain.css"/><span class="c">30</span>', "30"),
        ('<link href="../importing.css"/><span class="c">30</span>', "~~30~~"),
    ],
)
def test_a_chapter_keeps_its_meaning(rack, page, wanted):
    sheets = {
        "plain.css": ".c {color: red}",
        "struck.css": ".c {text-decoration: line-through}",
        "importing.css": "@import url(struck.css); @import 'importing.css';",
    }
    items = "".join(f'<item href="{name}" media-type="text/css"/>' for name in sheets)
    book = {
        "META-INF/container.xml": '<container><rootfile full-path="book.opf"/></container>',
        "META-INF/rights.xml": "<rights>Free to copy</rights>",
        "book.opf": f'<package>{items}<item id="a" href="text/a.xhtml"/><itemref idref="a"/></package>',
        "text/a.xhtml": page,
    }
    assert lines(rack, "a.epub", zipped(book | sheets))[2:] == [wanted]


def test_a_locked_book_is_refused(rack):
    rack.put("a.epub", zipped({f"META-INF/{name}.xml": "<a/>" for name in ("container", "rights", "encryption")}))
    assert "DRM" in rack.fails("unsupported", "read", path="a.epub")
