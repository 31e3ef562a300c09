"""A PDF's text is as its page shows it, however that was drawn."""

import base64
import subprocess

import pytest

HELVETICA = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica%s>>"


def stream(content, entries=""):
    return f"<<{entries}/Length {len(content)}>>\nstream\n{content}\nendstream"


def pdf(drawing, page="", resources="", font=HELVETICA % "", more=()):
    """One page. The objects in `more` are numbered from 6. It has no table of offsets."""
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R"
        f"/Resources<</Font<</F 5 0 R>>{resources}>>{page}>>",
        stream(drawing),
        font,
        *more,
    ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.7\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n"


def at(x, y, text, size=10):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET "


def lines(rack, content):
    return rack.ok("read", path=rack.put("a.pdf", content).name)["content"].splitlines()[1:]


def printed(rack, html):
    rack.put("a.html", f"<meta charset=utf-8>{html}")
    flags = ["--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-pdf-header-footer"]
    command = ["chromium", *flags, "--print-to-pdf=a.pdf", "a.html"]
    subprocess.run(command, cwd=rack.work, env=rack.env, check=True, capture_output=True)
    return rack.ok("read", path="a.pdf")["content"]


@pytest.mark.parametrize(
    "drawing, wanted",
    [
        (at(300, 700, "1,135") + at(200, 700, "2,248") + at(100, 700, "0"), ["0 | 2,248 | 1,135"]),
        (at(50, 600, "below") + at(50, 700, "above"), ["above", "below"]),
        (at(50, 700, "Year 2011") + at(50.3, 700, "Year 2011"), ["Year 2011"]),
        (at(50, 700, "2,007") + at(58.5, 700, "007,367"), ["2,007,367"]),
        (at(50, 700, "10") + at(61.2, 704, "3", 7), ["10^3"]),
        (at(50, 700, "(2)") + at(62.3, 704, "n+1", 7), ["(2)^(n+1)"]),
        ("BT /F 10 Tf 2.5 Tc 50 700 Td (WIDE TITLE) Tj ET", ["WIDE TITLE"]),
        ("BT /F 10 Tf 30 Tc 50 700 Td (123) Tj ET", ["1 | 2 | 3"]),
        (at(50, 700, "a bro-") + at(50, 688, "ken word"), ["a broken", "word"]),
        ("/Span<</ActualText(fi)>>BDC " + at(50, 700, "X") + "EMC", ["fi"]),
    ],
)
def test_text_is_put_together_by_its_places(rack, drawing, wanted):
    assert lines(rack, pdf(drawing)) == ["[page 1]", *wanted]


def test_a_rotated_table_keeps_its_empty_cell(rack):
    rows = [["Item", "Old", "New"], ["Nails", "", "15"], ["Glue", "7", "8"]]
    cells = [
        (100 + 20 * down, 50 + 100 * right, text) for down, row in enumerate(rows) for right, text in enumerate(row)
    ]
    drawing = "BT /F 12 Tf " + " ".join(f"0 1 -1 0 {x} {y} Tm ({text}) Tj" for x, y, text in cells) + " ET"
    assert lines(rack, pdf(drawing, "/Rotate 90"))[1:] == [" | ".join(row) for row in rows]


def test_columns_come_one_after_the_other(rack):
    left, right = (
        [f"line {number} of the {side} column goes here" for number in range(5)] for side in ("left", "right")
    )
    title = "A title that is long enough to run across the gutter between both of the columns"
    drawing = "".join(at(50, 700 - 12 * row, left[row]) + at(250, 700 - 12 * row, right[row]) for row in range(5))
    assert lines(rack, pdf(drawing + at(50, 730, title)))[1:] == [title, *left, *right]


def test_a_form_object_has_fonts_of_its_own(rack):
    part = stream(at(50, 600, "111"), "/Type/XObject/Subtype/Form/BBox[0 0 612 792]/Resources<</Font<</F 7 0 R>>>>")
    nines = HELVETICA % "/Encoding<</Differences[49/nine]>>"
    assert lines(rack, pdf(at(50, 700, "11") + "/X Do", "", "/XObject<</X 6 0 R>>", more=[part, nines]))[1:] == [
        "11",
        "999",
    ]


def cid_font(encoding, ordering):
    system = f"/CIDSystemInfo<</Registry(Adobe)/Ordering({ordering})/Supplement 2>>"
    inner = f"<</Type/Font/Subtype/CIDFontType0/BaseFont/Any{system}/FontDescriptor<</FontName/Any/Flags 4>>>>"
    return f"<</Type/Font/Subtype/Type0/BaseFont/Any/Encoding/{encoding}/DescendantFonts[{inner}]>>"


def test_a_predefined_cmap_is_known_and_an_unknown_font_is_not_guessed(rack):
    drawing = f"BT /F 12 Tf 50 700 Td <{'日本語'.encode('shift_jis').hex()}> Tj ET"
    assert lines(rack, pdf(drawing, font=cid_font("90ms-RKSJ-H", "Japan1"))) == ["[page 1]", "日本語"]
    assert lines(rack, pdf(drawing, font=cid_font("Identity-H", "Identity")))[0].startswith(
        "[page 1] has text that cannot"
    )


def test_fields_stand_beside_their_labels_and_comments_follow(rack):
    annotations = [
        "<</Subtype/Widget/FT/Tx/V<FEFF00540072006F006D007300F8>/Rect[100 695 200 712]>>",
        "<</Subtype/Widget/FT/Btn/AS/Yes/Rect[100 675 112 690]>>",
        "<</Subtype/Widget/FT/Tx/Ff 8192/V(a password)/Rect[100 600 200 612]>>",
        "<</Subtype/Text/T(Reviewer)/Contents(Check this)/Rect[0 0 9 9]>>",
    ]
    content = pdf(at(50, 700, "Town") + at(50, 680, "Paid"), f"/Annots[{''.join(annotations)}]")
    assert lines(rack, content)[1:] == ["Town | [Tromsø]", "Paid | [x]", "[comment by Reviewer] Check this"]


@pytest.mark.parametrize("text", ["שלום עולם (מחיר 250 שקל) כאן", "مرحبا بالعالم لا 2024 هنا"])
def test_right_to_left_text_comes_as_it_is_read(rack, text):
    assert text in printed(rack, f"<p dir=rtl style='font-family: DejaVu Sans'>{text}")


def test_a_page_can_be_seen_and_a_scan_is_read_by_ocr(rack):
    rack.put("words.pdf", pdf(at(50, 700, "The invoice total is 4821 crowns", 20)))
    with rack.serve() as client:
        blocks = {block["type"]: block for block in client.call("read", path="words.pdf", picture=True)["content"]}
    assert base64.b64decode(blocks["image"]["data"]).startswith(b"\x89PNG") and "page 1" in blocks["text"]["text"]
    assert "last page is 1" in rack.fails("invalid_arguments", "read", path="words.pdf", picture=True, pages="2")

    text = printed(rack, f"<img width=600 src='data:image/png;base64,{blocks['image']['data']}'>")
    assert "read by OCR" in text and "total is 4821 crowns" in text
    rack.env["PATH"] = ""
    assert "install tesseract-ocr" in rack.text("read", path="a.pdf")


def test_paging_converts_a_document_once_and_a_change_is_seen(rack):
    rack.put("a.pdf", pdf(at(50, 700, "one") + at(50, 680, "two")))
    rack.prefix = ["strace", "-f", "-o", rack.outside / "trace", "-e", "trace=execve"]
    with rack.serve() as client:
        assert [client.data("read", path="a.pdf", start_line=line, limit=1)["content"] for line in (3, 4)] == [
            "one\n",
            "two\n",
        ]
        rack.put("a.pdf", pdf(at(50, 700, "six") + at(50, 680, "two")))
        assert "six" in client.text("read", path="a.pdf")
    assert (rack.outside / "trace").read_text().count('"toolrack-parser"') == 2


def test_lines_strike_text_through_and_part_cells(rack):
    grid = "<tr><td>A<td>100<td>200<td>300<tr><td>B<td><td>222<td>"
    sparse = "<tr><td>Item<td>Debit<td>Credit<tr><td>Rent<td align=right>500<td><tr><td>Pay<td><td align=right>900"
    wrapped = "<tr><td>Sales<td>3<td>12<tr><td width=50>Costs of the sold goods<td><td>4<tr><td>Net<td>5<td>8"
    text = printed(
        rack,
        f"""<p>Price <s>30</s>25 and <u>not</u> this</p><table border style=border-collapse:collapse>{grid}</table>
        <p style=margin:3em>{"Some words. " * 8}<table width=600>{sparse}</table>
        <p style=margin:3em>{"Some words. " * 8}<table cellspacing=0 cellpadding=2 width=300>{wrapped}</table>""",
    )
    for wanted in (
        "Price ~~30~~25 and not this",
        "A | 100 | 200 | 300\nB |  | 222\n",
        "Rent | 500\nPay |  | 900",
        "|  | 4\n",
    ):
        assert wanted in text


def test_the_lines_of_a_table_tell_its_columns_and_rows(rack):
    style = "<style>table{border-collapse:collapse;width:100%}td{border:1px solid}.sum{text-align:right}</style>"
    rows = "<tr><td>Text<td>Debit<td>Credit<td>Left"
    rows += (
        "<tr><td>Rent<td class=sum>500.00 EUR<td><td class=sum>1<tr><td>Pay<td><td class=sum>2 900,00<td class=sum>2"
    )
    assert "Debit | Credit | Left\nRent | 500.00 EUR |  | 1\nPay |  | 2 900,00 | 2" in printed(
        rack, f"{style}<table>{rows}"
    )
    rows = "".join(f"<tr><td>If the goods come {days} days late<td>The fee is {days}0% of the price" for days in "234")
    assert "come 3 days late | The fee is 30%" in printed(rack, f"{style}<table>{rows}")
