"""`toolrack memory export` and `import`."""

import json
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.both_stores

GRAPH = """\
{"type":"entity","name":"Zoë","entityType":"person","observations":["Speaks Polish","Prefers mornings"]}
{"type":"entity","name":"Acme, Inc.","entityType":"company","observations":[]}
{"type":"relation","from":"Zoë","to":"Acme, Inc.","relationType":"works_at"}"""


def exported(rack, *flags):
    done = rack.cli("memory", "export", *flags)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.split("\n") if line]


@pytest.mark.local_store
def test_an_export_comes_back_whole_and_only_once(rack):
    rack.ok("memory_save", content="line one\r\n\u2028two 🚀", title="T", type="x", tags=["a"], key="k")
    rack.ok("memory_pin", id="k")
    rack.ok("memory_save", content="Ann: hello", kind="transcript", thread="t", scope="personal")
    rack.ok("memory_forget", id=rack.ok("memory_save", content="hidden")["id"])
    before = exported(rack, "--forgotten")
    assert (len(before), len(exported(rack))) == (3, 2)
    rack.cli("memory", "export", "all.jsonl", "--forgotten")
    shutil.rmtree(rack.home / "state")
    assert "3 new" in rack.cli("memory", "import", "all.jsonl").stdout
    assert exported(rack, "--forgotten") == before
    rack.ok("memory_save", content="a later version", key="k")
    assert "0 new entries and updated 0" in rack.cli("memory", "import", "all.jsonl").stdout
    assert rack.ok("memory_get", id="k")["content"] == "a later version"


def test_lines_by_hand_replace_nothing_and_an_export_replaces_only_an_export(rack):
    lines = '{"content": "one", "key": "k"}\n' + '{"content": "ok", "kind": "transcript"}\n' * 2
    assert "3 new" in rack.cli("memory", "import", stdin=lines).stdout
    rack.ok("memory_save", content="two", key="k")
    assert "3 were known" in rack.cli("memory", "import", stdin=lines).stdout
    assert rack.ok("memory_get", id="k")["content"] == "two"
    rack.put("notes.md", "precious")
    assert [rack.cli("memory", "export", name).returncode for name in ("notes.md", "a", "a")] == [1, 0, 0]


@pytest.mark.local_store
def test_a_later_export_brings_new_pins_and_labels(rack):
    pinned = rack.ok("memory_save", content="one")["id"]
    rack.ok("memory_save", content="two")
    rack.cli("memory", "export", "early.jsonl")
    rack.ok("memory_pin", id=pinned), rack.ok("memory_save", content="two", title="Title", tags=["tag"])
    rack.cli("memory", "export", "late.jsonl")
    late = exported(rack)

    shutil.rmtree(rack.home / "state")
    for name in ("early.jsonl", "late.jsonl", "early.jsonl"):
        rack.cli("memory", "import", name)
    assert exported(rack) == late


def test_entries_follow_a_workspace_that_moved(rack):
    rack.ok("memory_save", content="Ann: hello", kind="transcript")
    lines, elsewhere = rack.cli("memory", "export").stdout, ["--workspace", rack.outside]
    assert exported(rack, "--here", *elsewhere) == []
    for _ in range(2):
        rack.cli("memory", "import", "--here", *elsewhere, stdin=lines)
    assert [row["project"] for row in exported(rack)] == [str(rack.work), str(rack.outside)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_official_servers_file(rack, encoding):
    rack.put("memory.jsonl", GRAPH.replace("\n", "\r\n\r\n").encode(encoding))
    assert "4 new" in rack.cli("memory", "import", "memory.jsonl").stdout
    assert "0 new" in rack.cli("memory", "import", "memory.jsonl").stdout
    assert [(row["content"], row["scope"]) for row in exported(rack)] == [
        ("Zoë: Speaks Polish", "personal"),
        ("Zoë: Prefers mornings", "personal"),
        ("Acme, Inc.: company", "personal"),
        ("Zoë works at Acme, Inc.", "personal"),
    ]


@pytest.mark.parametrize(
    "line, says",
    [
        (b'{"content": "cut', "not JSON"),
        (b'{"title": "no content"}', "content"),
        (b'{"content": "x", "kind": "rumour"}', "rumour"),
        (b'{"content": "x", "format": 2}', "upgrade"),
        (b'{"type": "relation", "from": "a"}', "`to`"),
        (b'{"content": "caf\xe9"}', "UTF-8"),
        (b"[]", "object"),
    ],
)
def test_a_bad_line_is_named_and_nothing_lands(rack, line, says):
    rack.put("in.jsonl", b'{"content": "good"}\n\n' + line + b'\n{"content": "also good"}\n')
    done = rack.cli("memory", "import", "in.jsonl")
    assert done.returncode == 1 and "line 3" in done.stderr and says in done.stderr
    assert exported(rack) == []


@pytest.mark.local_store
def test_a_store_of_format_1_opens_whole(rack):
    """The fixture was written by the first release of the store. Never write it again."""
    fixtures = Path(__file__).parent / "fixtures"
    (rack.home / "state").mkdir()
    shutil.copy(fixtures / "memory-1.sqlite", rack.home / "state/memory.sqlite")
    wanted = [json.loads(line) for line in (fixtures / "memory-1.jsonl").read_text().splitlines()]
    assert [{key: row[key] for key in wanted[0]} for row in exported(rack, "--forgotten")] == wanted
    assert rack.ok("memory_search", query="cafe deploying")["results"][0]["id"] == wanted[0]["id"]
    assert rack.ok("memory_save", content=wanted[0]["content"], scope="personal")["action"] == "duplicate"
