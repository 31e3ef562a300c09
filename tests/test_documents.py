"""`read` of pictures and documents, which other programs have written."""

import base64
import datetime
import json
import random
import re
import struct
import subprocess
import zipfile
import zlib

import docx
import openpyxl
import pytest
from conftest import PROJECT

PICTURE = (PROJECT / "docs/console.png").read_bytes()


def png(width, height, rows=None):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    pixels = zlib.compress(bytes(width + 1) * (height if rows is None else rows))
    head = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", head) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def run(rack, *command):
    subprocess.run(command, cwd=rack.work, env=rack.env, check=True, capture_output=True)


def test_a_picture_is_known_by_its_content_and_scaled_down(rack):
    rack.put("notes.txt", png(2400, 60))
    rack.put("missing.png", "BMW 404 not found\n")
    with rack.serve() as client:
        blocks = {block["type"]: block for block in client.call("read", path="notes.txt")["content"]}
    assert "2400 by 60; shown at 2000 by 50" in blocks["text"]["text"]
    assert struct.unpack(">II", base64.b64decode(blocks["image"]["data"])[16:24]) == (2000, 50)
    assert "404" in rack.text("read", path="missing.png")
    for text in ("A PDF starts with %PDF-1.4\n", "RIFF is WEBP\n"):
        assert rack.ok("read", path=rack.put("a", text).name)["content"] == text


@pytest.mark.parametrize("picture", [PICTURE[:5000], png(90_000, 90_000, rows=1)], ids=["cut", "enormous"])
def test_a_bad_picture_is_an_error_and_no_image(rack, picture):
    rack.put("a.png", picture)
    assert "damaged, too large" in rack.fails("unsupported", "read", path="a.png")


def test_a_pdf_is_read_by_pages_and_says_why_it_cannot_be(rack):
    rack.put(
        "a.html",
        "<meta charset=utf-8>"
        + "<p style=break-after:page>".join(["", "Año 1111 is <b>one</b>, then", "Two", "Three"]),
    )
    run(
        rack,
        "chromium",
        "--headless",
        "--no-sandbox",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--no-pdf-header-footer",
        "--print-to-pdf=a.pdf",
        "a.html",
    )
    assert (
        rack.ok("read", path="a.pdf", pages="1,3-")["content"]
        == "[pages: 3]\n[page 1]\nAño 1111 is one, then\n[page 3]\nThree\n"
    )
    assert rack.ok("read", path="a.pdf", start_line=-1)["content"] == "Three\n"
    assert "it has 3 pages" in rack.fails("invalid_arguments", "read", path="a.pdf", pages="4")
    rack.fails("invalid_arguments", "read", path="a.pdf", pages="3-1")
    run(rack, "qpdf", "--encrypt", "", "owner", "256", "--", "a.pdf", "open.pdf")
    assert "Three" in rack.text("read", path="open.pdf")
    run(rack, "qpdf", "--encrypt", "user", "owner", "256", "--", "a.pdf", "locked.pdf")
    assert "encrypted" in rack.fails("unsupported", "read", path="locked.pdf")
    rack.put("scan.html", f"<img src='data:image/png;base64,{base64.b64encode(png(9, 9)).decode()}'>")
    run(
        rack,
        "chromium",
        "--headless",
        "--no-sandbox",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--no-pdf-header-footer",
        "--print-to-pdf=scan.pdf",
        "scan.html",
    )
    assert "[page 1] is a scan or a drawing; OCR finds no words" in rack.text("read", path="scan.pdf")


def word_document(path):
    document = docx.Document()
    document.add_heading("Survey", 2)
    document.add_paragraph("Depth &\t").add_run("tide").bold = True
    document.add_paragraph("Buoy", style="List Bullet")
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("North\nberth", "12"), strict=True):
        cell.text = text
    for step in ("First", "10"):
        paragraph = document.add_paragraph(step, style="List Number")
    paragraph.add_run("6").font.superscript = True
    table = document.add_table(1, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text, table.cell(0, 2).text = "a|b", "c"
    document.save(path)


def workbook(path):
    book = openpyxl.Workbook()
    book.active.append(["Day", None, "a|b", 0.1 + 0.2, True])
    book.active.append([datetime.date(2031, 2, 3), datetime.time(13, 45), "=SUM(D1:D1)"])
    book.create_sheet("Far")["XFD1048576"] = "corner"
    book["Far"]["A1"] = 1
    book.save(path)


def test_a_word_document_keeps_its_structure(rack):
    word_document(rack.work / "a")
    rest = "1. First\n2. 10^6\n| a\\|b | | c |\n"
    assert rack.ok("read", path="a")["content"] == "## Survey\nDepth &\ttide\n- Buoy\n| North berth | 12 |\n" + rest


@pytest.mark.parametrize(
    ("start", "override"), [(0, ""), (1, '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="0"/></w:lvlOverride>')]
)
def test_a_word_list_can_start_at_zero(rack, start, override):
    namespace = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    level = f'<w:lvl w:ilvl="0"><w:start w:val="{start}"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl>'
    definition = f'<w:abstractNum {namespace} w:abstractNumId="90">{level}</w:abstractNum>'
    numbered = f'<w:num {namespace} w:numId="91"><w:abstractNumId w:val="90"/>{override}</w:num>'
    document = docx.Document()
    document.part.numbering_part.element.extend(map(docx.oxml.parse_xml, [definition, numbered]))
    for text in "abc":
        item = f'<w:numPr {namespace}><w:ilvl w:val="0"/><w:numId w:val="91"/></w:numPr>'
        document.add_paragraph(text).paragraph_format.element.get_or_add_pPr().append(docx.oxml.parse_xml(item))
    document.save(rack.work / "a.docx")
    assert rack.ok("read", path="a.docx")["content"] == "0. a\n1. b\n2. c\n"


def test_a_spreadsheet_gives_rows_dates_and_far_cells(rack):
    workbook(rack.work / "a.xlsx")
    assert rack.ok("read", path="a.xlsx")["content"].splitlines() == [
        "[sheets: 2]",
        "[sheet 1] Sheet",
        "1: Day |  | a\\|b | 0.3 | true",
        "2: 2031-02-03 | 13:45:00 | =SUM(D1:D1)",
        "[sheet 2] Far",
        "1: 1",
        "1048576:  | [XFD] corner",
    ]


def test_a_notebook_gives_cells_and_other_json_stays_text(rack):
    outputs = [{"text": ["\x1b[31mred\x1b[0m\n"]}, {"data": {"image/png": "QUJD" * 999, "text/plain": "<Figure>"}}]
    cells = [{"cell_type": "code", "source": ["a = 1\n", "plot(a)"], "outputs": outputs}]
    raw = rack.put("a.ipynb", json.dumps({"cells": cells, "nbformat": 4}, indent=1)).read_text()
    shown = "[cells: 1]\n[cell 1] code\na = 1\nplot(a)\n[output]\nred\n[output image/png]\n<Figure>\n"
    assert rack.ok("read", path="a.ipynb")["content"] == shown
    assert rack.ok("read", path="a.ipynb", encoding="utf-8")["content"].startswith(raw[:40])
    assert rack.ok("read", path=rack.put("grid.json", '{"cells": [1]}').name)["content"] == '{"cells": [1]}'


def test_damaged_and_swollen_documents_get_an_answer(rack):
    with zipfile.ZipFile(rack.work / "swollen.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * (65 << 20))
    rack.fails("too_large", "read", path="swollen.docx")
    with zipfile.ZipFile(rack.work / "deep.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", "<a>" * 200_000 + "</a>" * 200_000)
    rack.fails("unsupported", "read", path="deep.docx")
    word_document(rack.work / "a.docx")
    workbook(rack.work / "a.xlsx")
    rack.ok("pdf_generate", content="Hello", output_path="a.pdf")
    chance = random.Random(1)
    for name in ("a.docx", "a.xlsx", "a.pdf") * 4:
        damaged = bytearray((rack.work / name).read_bytes())
        for _ in range(8):
            damaged[chance.randrange(10, len(damaged))] = chance.randrange(256)
        answer = rack.call("read", path=rack.put("damaged", damaged).name)
        assert answer["ok"] or answer["error"]["code"] == "unsupported", answer


def test_the_parser_is_a_new_confined_process_with_no_variable(rack):
    docx.Document().save(rack.work / "a.docx")
    rack.env["OPENAI_API_KEY"] = "made-up-secret"
    calls = "trace=execve,landlock_restrict_self,seccomp"
    rack.prefix = ["strace", "-f", "-v", "-o", rack.outside / "trace", "-e", calls]
    rack.ok("read", path="a.docx")
    start, *later = (rack.outside / "trace").read_text().split('"toolrack-parser"')
    assert "made-up-secret" in start and len(later) == 1 and "made-up-secret" not in later[0]
    assert re.search(r"landlock_restrict_self\(.*= 0\n.*seccomp\(SECCOMP_SET_MODE_FILTER.*= 0\n", later[0])
