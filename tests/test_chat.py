"""Sending to chats, against fakes of the services. Telegram's checks each request against the published methods."""

import time

import pytest
from chats import TOKEN, check_telegram, fields_of


@pytest.fixture
def chats(web):
    """`chats.sent` holds each request's method and fields. Those in `chats.refusals` are answered first."""

    def respond(request):
        method, fields = request.path.rsplit("/", 1)[1], fields_of(request)
        if request.path.startswith(f"/bot{TOKEN}/"):
            check_telegram(method, fields)
        else:
            assert request.headers["Authorization"] == f"Bearer {TOKEN}"
        web.sent.append((method, fields))
        done = {"ok": True, "result": {"message_id": len(web.sent)}, "ts": "1.5", "sentMessages": [{"id": "9"}]}
        return (web.refusals.pop(0) if web.refusals else None) or (200, {}, done)

    allowed = {"telegram": [42, -7], "slack": ["C1"], "line": ["U9"]}
    tables = (
        f"[{name}]\ntoken_env = 'TOKEN'\nbase_url = 'URL'\nallowed_chat_ids = {ids}\n" for name, ids in allowed.items()
    )
    web.sent, web.refusals, web.env["TOKEN"] = [], [], TOKEN
    web.site(respond, allowed=False, settings="".join(tables))
    return web


def test_long_markdown_is_split_between_words_and_each_part_keeps_its_style(chats):
    words = [f"w{number}🙂" for number in range(900)]
    chats.ok("message", action="reply", message_id=5, channel="telegram:42", content=f"a_b <i> **{' '.join(words)}**")
    first, second = (fields for _, fields in chats.sent)
    assert f"{first['text']} {second['text']}".split() == ["a_b", "<i>", *words]
    assert [(part["entities"][0]["type"], part["entities"][0]["offset"]) for part in (first, second)] == [
        ("bold", 8),
        ("bold", 0),
    ]
    assert first["reply_parameters"] == {"message_id": 5} and "reply_parameters" not in second


def test_slack_text_cannot_ping_a_crowd_and_cut_code_stays_code(chats):
    chats.ok(
        "message", action="send", channel="slack:C1", content="<!channel> @here\n```\n" + "a line\n" * 2000 + "```"
    )
    texts = [fields["markdown_text"] for _, fields in chats.sent]
    assert len(texts) == 2 and all(len(text) <= 12_000 and text.count("```") == 2 for text in texts)
    assert "<!channel" not in texts[0] and "@here" not in texts[0] and "".join(texts).count("a line") == 2000


def test_messages_are_edited_deleted_and_reacted_to(chats):
    for channel, message_id, emoji in (("tg:42", 3, "\u2764\ufe0f"), ("slack:C1", "1.5", ":eyes:")):
        chats.ok("message", action="edit", channel=channel, message_id=message_id, content="new")
        chats.ok("message_react", channel=channel, message_id=message_id, emoji=emoji)
        chats.ok("message", action="delete", channel=channel, message_id=message_id)
    assert chats.sent[1][1]["reaction"] == [{"type": "emoji", "emoji": "\u2764"}]
    assert chats.sent[3:] == [
        ("chat.update", {"markdown_text": "new", "ts": "1.5", "channel": "C1"}),
        ("reactions.add", {"name": "eyes", "timestamp": "1.5", "channel": "C1"}),
        ("chat.delete", {"ts": "1.5", "channel": "C1"}),
    ]


def test_rate_limits_migration_and_refusals(chats):
    chats.refusals += [(429, {"Retry-After": "1"}, ""), (400, {}, {"parameters": {"migrate_to_chat_id": -(1 << 40)}})]
    started = time.monotonic()
    assert chats.ok("message", action="send", channel="tg:-7", content="hi")["channel"] == f"telegram:{-(1 << 40)}"
    assert time.monotonic() - started >= 1
    chats.refusals.append((200, {}, {"ok": False, "error": "not_in_channel"}))
    assert "not_in_channel" in chats.fails("failed", "message", action="send", channel="slack:C1", content="hi")
    chats.refusals += [None, (502, {}, {"description": f"no route to /bot{TOKEN}"})]
    text = chats.fails("unavailable", "message", action="send", channel="tg:42", content="word " * 2000)
    assert "only 1 of 3 parts" in text and TOKEN not in text + (chats.home / "state/audit.jsonl").read_text()


def test_only_cached_files_go_to_only_allowed_chats(chats):
    voice = chats.ok("speech_generate", text="Hello", format="ogg")["path"]
    chats.ok("telegram_send_voice", chat_id=42, path=voice, caption="*Hi*", filename='a"\r\n.ogg')
    assert chats.sent[0][1]["voice"].startswith(b"OggS") and chats.sent[0][1]["caption"] == "Hi"
    cache = chats.home / "cache/files"
    (cache / "link").symlink_to(chats.put("private.txt", "x"))
    (cache / "large").write_bytes(bytes(11 << 20))
    chats.fails("denied", "telegram_send_file", chat_id=42, path="file_cache_dir/link")
    chats.fails("denied", "telegram_send_file", chat_id=43, path=voice)
    chats.fails("too_large", "telegram_send_photo", chat_id=42, path="large")
    chats.fails("unsupported", "telegram_send_voice", chat_id=42, path="large")
    assert "telegram:42" in chats.fails("invalid_arguments", "message", action="send", content="hi")
    chats.configure("")
    chats.fails("unavailable", "message", action="send", channel="tg:42", content="hi")
    assert len(chats.sent) == 1


def test_a_contact_is_reached_as_their_profile_says(chats):
    profiles = [
        'contact_id: "tg:@north"\nnickname: North # a berth\ntg_group_chat_ids:\n  - -5\n  - -7',
        "contact_id: tg:42\nchannel: line\nline_user_id: 'U9'",
        "contact_id: tg:43",
    ]
    contacts = chats.home / "state/files/contacts/ACTIVE.md"
    contacts.parent.mkdir(parents=True)
    contacts.write_text("".join(f"## One\r\n```yaml\n{profile}\n```\n" for profile in profiles))
    assert chats.ok("contacts_send", contact_id="north", message_text="hi")["channel"] == "telegram:-7"
    chats.ok("contacts_send", contact_id="tg:42", message="[map](https://example.com)")
    assert chats.sent[1] == ("push", {"to": "U9", "messages": [{"type": "text", "text": "map (https://example.com)"}]})
    chats.fails("denied", "contacts_send", contact_id="tg:43", message="hi")
    entry = chats.ok("todo_update", action="add", content="ask North about Northwind", people=["North"])["entry"]
    assert entry.endswith("| ask [North](tg:@north) about Northwind")
