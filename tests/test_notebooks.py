"""Editing notebooks. Jupyter's own nbformat says what is valid, and how a file should look."""

import json

import nbformat
import pytest
from nbformat import v4


def sample():
    printed = v4.new_output("stream", text="hello\n")
    cells = [
        v4.new_markdown_cell("# Café\n\ntext"),
        v4.new_code_cell('word = "hello"\nprint(word)', execution_count=1, outputs=[printed]),
        v4.new_code_cell("print(word)\n", execution_count=2, outputs=[printed], metadata={"tags": ["last"]}),
    ]
    return v4.new_notebook(cells=cells, metadata={"number": 1.0})


def as_jupyter_saves(notebook):
    return nbformat.writes(notebook) + "\n"


def rewrite(cell, source):
    cell.update(source=source, outputs=[], execution_count=None)


@pytest.fixture
def book(rack):
    rack.notebook = sample()
    rack.put("n.ipynb", as_jupyter_saves(rack.notebook))
    rack.edit = lambda **arguments: rack.text("edit", path="n.ipynb", **arguments)
    return rack


def test_text_is_found_in_the_cells_and_stale_outputs_go(book):
    before = book.get("n.ipynb")
    said = book.edit(old_text='"hello"', new_text='"a\\tb"\nword += "é"')
    assert "outputs of the changed cells were cleared" in said and '+word += "é"' in said
    rewrite(book.notebook.cells[1], 'word = "a\\tb"\nword += "é"\nprint(word)')
    assert book.get("n.ipynb") == as_jupyter_saves(book.notebook)
    book.ok("undo")
    assert book.get("n.ipynb") == before


def test_matches_are_counted_across_cells_in_the_lines_that_read_shows(book):
    assert "at lines 8, 12" in book.fails("ambiguous", "edit", path="n.ipynb", old_text="print(", new_text="")
    assert "8\tprint(word)\n" in book.text("read", path="n.ipynb")
    book.edit(old_text="print(word)\n", new_text="show(word)\n", replace_all=True)
    rewrite(book.notebook.cells[1], 'word = "hello"\nshow(word)'), rewrite(book.notebook.cells[2], "show(word)\n")
    assert book.get("n.ipynb") == as_jupyter_saves(book.notebook)


def test_line_numbers_are_the_same_when_only_some_cells_are_read(book):
    assert book.text("read", path="n.ipynb", pages="3", start_line=12, limit=1).startswith("12\tprint(word)\n[lines 12")
    lines = [{"type": "replace", "start": 12, "content": "last"}, {"type": "insert", "start": 6, "content": "more"}]
    book.edit(operations=lines)
    book.notebook.cells[0].source += "\nmore"
    rewrite(book.notebook.cells[2], "last\n")
    assert book.get("n.ipynb") == as_jupyter_saves(book.notebook)


def test_cells_are_inserted_deleted_and_changed_in_type(book):
    book.edit(
        operations=[
            {"type": "insert", "cell": 1, "content": "import os\n"},
            {"type": "replace", "cell": 1, "cell_type": "code"},
            {"type": "delete", "cell": 2},
            {"type": "replace", "cell": 3, "cell_type": "markdown", "content": "prose"},
            {"type": "insert", "cell": 4, "cell_type": "raw", "content": "a\nb"},
        ]
    )
    saved = nbformat.reads(book.get("n.ipynb"), 4)
    nbformat.validate(saved)
    cells = [(cell.cell_type, cell.source) for cell in saved.cells]
    assert cells == [("code", "import os"), ("code", "# Café\n\ntext"), ("markdown", "prose"), ("raw", "a\nb")]
    assert saved.cells[2].metadata.tags == ["last"] and len({cell.id for cell in saved.cells}) == 4
    assert book.get("n.ipynb") == as_jupyter_saves(saved)

    book.edit(operations=[{"type": "delete", "cell": number} for number in range(1, 5)])
    book.edit(operations=[{"type": "insert", "cell": 1}])
    saved = nbformat.reads(book.get("n.ipynb"), 4)
    assert len(saved.cells) == 1 and book.get("n.ipynb") == as_jupyter_saves(saved)


@pytest.mark.parametrize(
    "save",
    [
        lambda data: json.dumps(data, indent=2).encode(),
        lambda data: json.dumps(data, indent="\t").replace("\n", "\r\n").encode("utf-8-sig"),
        lambda data: json.dumps(data, separators=(",", ":")).encode(),
        lambda data: json.dumps(data, indent=1).encode("utf-16"),
        lambda data: json.dumps(
            {"metadata": {"widgets": "x" * 5000}} | {key: data[key] for key in data if key != "metadata"}, indent=1
        ).encode(),
    ],
)
def test_other_layouts_keep_their_bytes(rack, save):
    data = json.loads(as_jupyter_saves(sample()))
    data["cells"][1]["source"] = "x = 1\r\ny = 2"
    rack.put("n.ipynb", save(data))
    assert "3\t# Café" in rack.text("read", path="n.ipynb")
    edits = [{"old_text": "text", "new_text": "one\ntwo"}, {"old_text": "1\ny", "new_text": "1\nz"}]
    rack.ok("edit", path="n.ipynb", edits=edits)
    data["cells"][0]["source"][-1:] = ["one\n", "two"]
    rewrite(data["cells"][1], "x = 1\r\nz = 2")
    assert (rack.work / "n.ipynb").read_bytes() == save(data)


def test_a_wrong_edit_says_how_to_mend_it(book):
    def refusal(code, **arguments):
        return book.fails(code, "edit", path="n.ipynb", **arguments)

    assert "one cell" in refusal("no_match", old_text="text\n[cell 2] code", new_text="")
    assert "encoding" in refusal("no_match", old_text='"number": 1.0', new_text='"number": 2')
    assert "one cell" in refusal("invalid_arguments", operations=[{"type": "delete", "start": 10}])
    assert "it has 3" in refusal("invalid_arguments", operations=[{"type": "delete", "cell": 4}])
    assert "two operations" in refusal("invalid_arguments", operations=[{"type": "delete", "cell": 1}] * 2)
    book.edit(old_text='"number": 1.0', new_text='"number": 2', encoding="utf-8")
    assert json.loads(book.get("n.ipynb"))["metadata"] == {"number": 2}


def test_no_file_tool_makes_a_valid_notebook_invalid(book):
    book.put("other.txt", "no notebook")
    patch = '--- a/n.ipynb\n+++ b/n.ipynb\n@@ -1 +1 @@\n- "nbformat": 4,\n+ "nbformat": 4\n'
    for tool, arguments in [
        ("write", {"content": "[cell 1] code\nprint(1)"}),
        ("write", {"content": "x", "mode": "append"}),
        ("edit", {"old_text": '"markdown"', "new_text": '"code"', "encoding": "utf-8"}),
        ("atomic_ops", {"action": "replace", "pattern": "word", "replacement": 'd["word"]'}),
        ("file_ops", {"action": "copy", "path": "other.txt", "destination": "n.ipynb", "overwrite": True}),
        ("file_ops", {"action": "move", "path": "other.txt", "destination": "n.ipynb", "overwrite": True}),
    ]:
        assert "valid notebook" in book.fails("invalid_arguments", tool, **({"path": "n.ipynb"} | arguments))
    assert "valid notebook" in book.fails("invalid_arguments", "apply_patch", patch=patch)
    book.put("n.ipynb", "<<<<<<< a merge conflict")
    book.ok("write", path="n.ipynb", content=as_jupyter_saves(sample())), book.ok("undo")
    assert book.get("n.ipynb").startswith("<<<")
