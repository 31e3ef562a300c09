"""What a released toolrack stored still opens.

That toolrack wrote the fixtures, in which WORKSPACE stands for the workspace and HASH for its hash. Never write them
again. Those of the memory store, task records and bot.json are opened beside the other tests of those.
"""

import base64
import hashlib
import json

from conftest import PROJECT

FIXTURES = PROJECT / "tests/fixtures"


def unpack(entries, folder, workspace):
    for name, entry in entries.items():
        path = folder / name.replace("HASH", hashlib.sha256(bytes(workspace)).hexdigest()[:24])
        path.parent.mkdir(parents=True, exist_ok=True)
        if "link" in entry:
            path.symlink_to(entry["link"])
        elif "base64" in entry:
            path.write_bytes(base64.b64decode(entry["base64"]))
        else:
            path.write_bytes(entry["text"].replace("WORKSPACE", str(workspace)).encode())
            path.chmod(entry["mode"])


def test_every_change_in_a_journal_of_version_1_is_undone(rack):
    """It holds an edit, a new file in a new folder, a deleted file, a moved folder and a deleted link."""
    fixture = json.loads((FIXTURES / "journal-1.json").read_text())
    unpack(fixture["journal"], rack.home / "state/journal", rack.work)
    unpack(fixture["workspace"], rack.work, rack.work)

    for _ in range(5):
        rack.ok("undo")

    tree = rack.tree()
    assert {name: content for name, (content, _) in tree.items()} == {
        "kept.txt": b"one\r\ntwo\r\n",
        "gone.txt": b"gone\n",
        "old": None,
        "old/run.sh": b"#!/bin/sh\n",
        "link": "kept.txt",
    }
    assert tree["old/run.sh"][1] & 0o777 == 0o755
    assert rack.ok("write", path="next.txt", content="x")["change_id"] == "c11"


def test_every_change_in_a_journal_of_version_2_is_shown_and_undone(rack):
    """It holds an edit, a command with every kind of step of which one path is undone, and a change of mode."""
    fixture = json.loads((FIXTURES / "journal-2.json").read_text())
    unpack(fixture["journal"], rack.home / "state/journal", rack.work)
    unpack(fixture["workspace"], rack.work, rack.work)

    assert "+++ b/made/file\n@@ -0,0 +1,1 @@\n+new" in rack.ok("changes", change_id="c2")["diff"]
    assert rack.ok("undo", to="c1")["change_id"] == "c5"

    tree = rack.tree()
    assert {name: content for name, (content, _) in tree.items()} == {
        "kept.txt": b"one\r\ntwo\r\n",
        "other.txt": b"other\n",
        "gone": None,
        "gone/file": b"gone\n",
        "old": None,
        "old/run.sh": b"#!/bin/sh\n",
        "link": "kept.txt",
    }
    assert tree["old/run.sh"][1] & 0o777 == 0o644


def test_an_audit_log_of_version_1_is_shown_whole_and_goes_on(rack):
    written = (FIXTURES / "audit-1.jsonl").read_text().replace("WORKSPACE", str(rack.work))
    (rack.home / "state").mkdir()
    (rack.home / "state/audit.jsonl").write_text(written)
    rack.ok("write", path="next.txt", content="x")

    *old, new = [json.loads(line) for line in rack.cli("log", "--json").stdout.splitlines()]
    assert old == [json.loads(line) for line in written.splitlines()]
    assert new["paths"] == ["next.txt"]
    assert "bash needs --allow-process" in rack.cli("log", "--denied").stdout
