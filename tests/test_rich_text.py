"""Reading Rich Text."""

import pytest
from document_files import lines


def test_rich_text_in_several_code_pages(rack):
    source = r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}{\f1\fcharset128 Gothic;}}{\*\generator Hidden;}"
    source += (
        r"caf\'e9 {\f1\'93\'fa} \u-10179?\u-8704? {\strike 30}60{\deleted gone}\par\intbl a\cell 10{\super 3}\cell\row}"
    )
    assert lines(rack, "a.rtf", source) == ["café 日 😀 ~~30~~60", "| a | 10^3 | "]
    assert lines(rack, "a.rtf", encoding="utf-8") == [source]
    assert lines(rack, "a.rtf", r"{\rtf1 Tromsø \'e9}") == ["Tromsø é"]


def test_merged_cells_of_rich_text_keep_their_columns(rack):
    rows = r"\trowd\cellx900\cellx1800\cellx2700\intbl a\cell b\cell c\cell\row"
    rows += r"\trowd\cellx1800\cellx2700 Sum\cell 9\cell\row"
    assert lines(rack, "a.rtf", rf"{{\rtf1{rows}}}") == ["| a | b | c | ", "| Sum | | 9 | "]


def field(instruction, result=""):
    return r"{\field{\*\fldinst " + instruction + r"}{\fldrslt " + result + "}}"


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        (r"100\column 200", ["100", "200"]),
        (r"{\header Draft 2}5 items", ["[header] Draft 2", "5 items"]),
        (r"Apples{\xe Fruit} cost{\tc Entry} 5", ["Apples cost 5"]),
        (r"\deff0{\fonttbl{\f0\fcharset204 A;}{\f1\fcharset0 B;}}\f1\'e9\plain\'cf", ["éП"]),
        (r"\mac caf\'8e", ["café"]),
        (r"\ansicpg850 caf\'82", ["café"]),
        (r"\ansicpg866 \'8f", ["П"]),
        (r"{\upr{?}{\*\ud{\u1055?}}}\u8212\emdash y", ["П—y"]),
        (r"{\info{\upr{\title ?}{\*\ud{\title T}}}}x", ["x"]),
        (field('{HYPERLINK "https://exa}{mple.com/x"}', "site"), ["<https://example.com/x> site"]),
        (field("HYPERLINK mailto:a@example.com", "write"), ["<mailto:a@example.com> write"]),
        ("5 " + field(r'SYMBOL 109 \\f "Symbol"') + "g", ["5 μg"]),
        (field(r"FORMCHECKBOX {\*\formfield{\ffres25\ffdefres1}}") + field(r"FORMCHECKBOX \ffres0"), ["[x][ ]"]),
        (r"\intbl A{\footnote\pard n\par m}\par B\cell C\cell\row", ["| A [note: n m] B | C | "]),
        (
            r"\trowd\cellx100\cellx200\intbl A\cell B\cell\row\trowd\trleft100\cellx200\intbl b\cell\row",
            ["| A | B | ", "| | b | "],
        ),
    ],
)
def test_no_word_is_fused_lost_or_moved(rack, source, wanted):
    assert lines(rack, "a.rtf", r"{\rtf1 " + source + "}") == wanted
