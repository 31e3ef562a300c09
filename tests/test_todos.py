"""`todo_update`, on files that people have edited."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def todo(rack):
    rack.flags = []
    (rack.home / "state/files").mkdir(parents=True)
    return rack.home / "state/files/TODO.md"


def test_only_the_lines_of_an_item_change(rack, todo):
    kept = b"---\r\ntitle: mine\r\n---\r\n<!--\r\n- [ ] buy milk later\r\n-->\r\nA note, caf\xc3\xa9.\r\n"
    todo.write_bytes(kept + b"* [ ] buy milk | oat\r\n  two litres\r\n- [x] old\r\n- [ ] last")
    assert rack.ok("todo_update", action="complete", content="Bought the milk")["done_count"] == 2
    assert rack.ok("todo_update", action="add", content="one\nline", people=[], chat_id="tg:-1")["open_count"] == 2
    added = rb"- \[ \] \[Created\]\([-\d :]{16}\), \[ChatID\]\(tg:-1\) \| one line\r\n"
    assert re.fullmatch(re.escape(kept + b"- [x] old\r\n- [ ] last\r\n") + added, todo.read_bytes())
    assert todo.with_name("TODO.DONE.md").read_text().endswith(") | buy milk | oat\n  two litres\n")


def test_completing_never_guesses(rack, todo):
    todo.write_text("- [ ] send the invoice to Acme\n- [ ] pay invoice 12\n- [ ] 牛乳を買う\n")
    before = todo.read_text()
    for words in ("send the invoice to Borg", "pay invoice 13", "did not pay invoice 12", "the"):
        assert "Acme" in rack.fails("no_match", "todo_update", action="complete", content=words)
    rack.fails("ambiguous", "todo_update", action="complete", content="invoices")
    assert todo.read_text() == before
    for words in ("Acme invoice sent", "paid invoice 12 yesterday", "牛乳"):
        rack.ok("todo_update", action="complete", content=words)
    assert todo.read_text() == ""


def test_a_recurring_item_comes_due_once_after_downtime(rack, todo):
    rack.ok(
        "todo_update", action="add_recurring", content="sweep", next="2001-01-01 09:00", repeat="daily", tz="Asia/Tokyo"
    )
    recurring = todo.with_name("TODO.RECUR.md")
    recurring.write_text(recurring.read_text() + "- [ ] [Next](soon), [Repeat](daily) | odd\n")
    assert '"odd" in TODO.RECUR.md never comes due' in rack.text("todo_update", action="list")
    assert rack.ok("todo_update", action="complete", content="sweep")["open_count"] == 0
    assert rack.ok("todo_update", action="list")["open_count"] == 0
    assert "09:00), [Repeat](daily), [TZ](Asia/Tokyo) | sweep" in recurring.read_text()
    for wrong in ({"repeat": "monthly"}, {"repeat": "daily", "tz": "Mars"}, {"repeat": "daily", "next": "soon"}):
        rack.fails("invalid_arguments", "todo_update", action="add_recurring", content="x", **wrong)


def test_concurrent_additions_all_land(rack, todo):
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda number: rack.ok("todo_update", action="add", content=f"item {number}", people=[]), range(16)
            )
        )
    assert sorted(re.findall(r"item (\d+)", todo.read_text()), key=int) == list(map(str, range(16)))


def test_notes_go_with_their_item_and_an_unclosed_opener_hides_nothing(rack, todo):
    todo.write_text("~~~\n- [ ] example\n~~~\n1. [\u00a0] first\n   a <!-- b\n\n   c\n\n```\n- [ ] last\n")
    assert rack.ok("todo_update", action="complete", content="first")["open_count"] == 1
    assert todo.read_text() == "~~~\n- [ ] example\n~~~\n\n```\n- [ ] last\n"


def test_each_chat_has_its_own_copy_of_an_item(rack, todo):
    line = "- [ ] [Next](2001-01-01 09:00), [Repeat](daily), [ChatID](tg:{}) | take pills\n  with food\n"
    todo.with_name("TODO.RECUR.md").write_text(line.format(1) + line.format(2))
    assert "tg:1" in rack.ok("todo_update", action="complete", content="take pills", chat_id="tg:1")["entry"]
    assert todo.read_text().endswith("(tg:2) | take pills\n  with food\n")


def test_the_exact_text_comes_before_a_chats_own_similar_item(rack, todo):
    rack.ok("todo_update", action="add", content="call the bank", people=[])
    rack.ok("todo_update", action="add", content="call the bank about rent", people=[], chat_id="tg:1")
    assert "rent" not in rack.ok("todo_update", action="complete", content="call the bank", chat_id="tg:1")["entry"]


def test_a_letter_that_names_something_counts(rack, todo):
    todo.write_text("- [ ] Order vitamin D\n")
    rack.fails("no_match", "todo_update", action="complete", content="Order vitamin A")
