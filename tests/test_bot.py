"""`toolrack bot` on a scripted model and the fakes of chats.py."""

import json
import os
import shutil
import subprocess
import threading
import time

import pytest
from chats import APP_TOKEN, TOKEN, Slack, Telegram
from conftest import BINARY, PROJECT
from local_services import eventually, self_signed
from loopback import page
from models import Raw

WRITE = ("write", {"path": "note.txt", "content": "<!channel> *raw*\n"})


def last_words(body):
    return body["messages"][-1]["content"]


def echo(body):
    return "re: " + last_words(body).split("\n")[-1]


@pytest.fixture
def bot(agent):
    """`bot.begin(SERVICE, TURN...)` sets a service up and starts the bot. 42 and U1 are the owners."""
    tls, certificate = self_signed(agent.outside)
    agent.env |= {"TOKEN": TOKEN, "APP_TOKEN": APP_TOKEN, "SSL_CERT_FILE": str(certificate), "TZ": "UTC"}
    agent.telegram, agent.slack, log, started = Telegram(), Slack(tls), agent.outside / "log", []
    tables = {
        "telegram": "allowed_chat_ids = [42, 43, -7]\nowner_user_ids = [42]",
        "slack": "allowed_chat_ids = ['C1', 'D1', 'D2']\nowner_user_ids = ['U1']\napp_token_env = 'APP_TOKEN'",
    }

    def start():
        with log.open("a") as errors:
            started.append(subprocess.Popen([BINARY, "bot"], env=agent.env, cwd=agent.work, stderr=errors))

    def kill():
        started[-1].kill()
        started[-1].wait()

    def begin(service, *turns, settings="", starts=True):
        table = (
            f"[{service}]\ntoken_env = 'TOKEN'\nbase_url = '{getattr(agent, service).site.url}'\n{tables[service]}\n"
        )
        model = agent.model(*turns, settings=table + settings)
        if starts:
            start()
            eventually(lambda: agent.telegram.sent("getUpdates") or len(agent.slack.sent("conversations.history")) > 2)
        return model

    def state():
        return json.loads((agent.home / "state/bot.json").read_text())

    def settle():
        eventually(lambda: not any(room["queue"] for room in state()["chats"].values()))

    agent.begin, agent.start, agent.kill, agent.log, agent.settle = begin, start, kill, log.read_text, settle
    agent.started, agent.state = started, state
    with agent.telegram.site, agent.slack.site, agent.slack.server:
        yield agent
        for process in started:
            process.kill()
            process.wait()
    assert agent.telegram.faults + agent.slack.faults == []
    kept = [path.read_text() for path in (log, *agent.home.glob("state/*.json*")) if path.exists()]
    assert not any(token in text for token in (TOKEN, APP_TOKEN) for text in kept)


def test_each_allowed_chat_has_its_own_conversation_and_memory(bot):
    bot.ok("memory_save", content="The kettle is the owner's secret", scope="personal")
    save, search = (
        ("memory_save", {"content": "The kettle is blue", "scope": "personal"}),
        ("memory_search", {"query": "kettle"}),
    )
    model = bot.begin("telegram", save, "**Noted**", search, "Unknown", search, "Blue")
    telegram = bot.telegram
    telegram.say(99, "let me in")
    for chat, text, answers in ((42, "first words", 1), (43, "colour?", 1), (42, "/new", 2), (42, "again?", 3)):
        telegram.say(chat, text)
        eventually(lambda chat=chat, answers=answers: len(telegram.texts(chat)) == answers)
    assert telegram.sent("sendMessage")[0]["entities"] == [{"type": "bold", "length": 5, "offset": 0}]
    assert "first words" not in model.heard(3) and "is blue" not in model.heard(3)
    assert "is blue" in last_words(model.bodies[5]) and len(model.bodies[4]["messages"]) == 2
    owners = bot.text("memory_search", query="kettle")
    assert "secret" in owners and "blue" not in owners and "secret" not in json.dumps(model.bodies)
    assert "ignoring chat 99" in bot.log() and not telegram.texts(99) and telegram.sent("sendChatAction")


def test_tools_default_to_the_current_chat_and_need_a_right_for_any_other(bot):
    (bot.home / "cache/files").mkdir(parents=True)
    (bot.home / "cache/files/a.txt").write_text("a")
    calls = [
        ("message_react", {"emoji": "👀"}),
        ("telegram_send_file", {"path": "a.txt"}),
        ("todo_update", {"action": "add", "content": "tea", "people": []}),
        ("message", {"action": "send", "channel": "tg:42", "content": "leak"}),
        ("message", {"action": "delete", "message_id": "1"}),
        ("todo_update", {"action": "add", "content": "leak", "people": [], "chat_id": "tg:42"}),
        ("read", {"path": "x"}),
    ]
    settings = "[channels.telegram]\ndisabled_tools = ['read']\n[security]\ndeny_above = 'T1'"
    model = bot.begin("telegram", calls, "NO_REPLY", "Hello", settings=settings)
    number = bot.telegram.say(-7, "@Rack_bot look")
    eventually(lambda: len(model.bodies) == 2)
    bot.telegram.say(42, "hi")
    eventually(lambda: bot.telegram.texts(42) == ["Hello"])
    results = [message["content"] for message in model.bodies[1]["messages"] if message["role"] == "tool"]
    assert [text.startswith("denied") for text in results] == [False] * 3 + [True] * 4 and "[ChatID](tg:-7)" in results[
        2
    ]
    assert bot.telegram.sent("setMessageReaction")[0]["message_id"] == number and not bot.telegram.texts(-7)
    assert bot.telegram.sent("sendDocument")[0]["chat_id"] == "-7"
    assert "contacts_send" not in model.offered(0) and "contacts_send" in model.offered(2)


def test_only_an_owner_approves(bot):
    bot.begin("telegram", WRITE, "Refused", WRITE, "Written", ("write", {"path": "b", "content": ""}), "Also")
    telegram = bot.telegram
    telegram.say(-7, "write it", user=5)
    eventually(lambda: telegram.texts(-7))
    assert "+<!channel> *raw*" in telegram.texts(-7)[0]
    telegram.press(5, "Once")
    telegram.say(-7, "/approve@rack_bot", user=5)
    eventually(lambda: telegram.sent("answerCallbackQuery") and "Only an owner can answer that." in telegram.texts(-7))
    assert "Only an owner" in telegram.sent("answerCallbackQuery")[0]["text"]
    telegram.say(-7, "/deny", user=42)
    eventually(lambda: "Refused" in telegram.texts(-7) and telegram.sent("editMessageText"))
    assert telegram.sent("editMessageText")[0]["text"].endswith("Denied.") and not bot.tree()
    telegram.press(42, "Once")
    eventually(lambda: "No such question" in telegram.sent("answerCallbackQuery")[-1]["text"])

    telegram.say(43, "write it")
    eventually(lambda: telegram.texts(42))
    telegram.press(42, "Once")
    eventually(lambda: "Written" in telegram.texts(43))
    telegram.say(42, "another")
    eventually(lambda: len(telegram.texts(42)) == 2)
    telegram.say(42, "/approve")
    eventually(lambda: "Also" in telegram.texts(42))
    assert sorted(bot.tree()) == ["b", "note.txt"] and "asked my owner" in telegram.texts(43)[0]


def test_a_forwarded_or_stale_approval_approves_nothing(bot):
    bot.begin("telegram", lambda body: "Over" if body["messages"][-1]["role"] == "tool" else WRITE)
    telegram = bot.telegram
    telegram.say(42, "write it")
    eventually(lambda: telegram.texts(42))
    telegram.say(42, "/approve always", date=int(time.time()) - 60)
    eventually(lambda: "written before this question" in telegram.texts(42)[-1])
    telegram.say(42, "/approve", forward_origin={"type": "hidden_user"})
    eventually(lambda: len(bot.state()["chats"]["telegram:42"]["queue"]) == 2)
    bot.kill()
    telegram.say(42, "/approve")
    bot.start()
    eventually(lambda: len(telegram.texts(42)) == 4)
    assert "No such question is waiting." in telegram.texts(42) and not bot.tree()


def test_an_owner_who_is_added_later_is_asked(bot):
    bot.begin("telegram", "Hello", WRITE, "Written")
    settings = (bot.home / "config.toml").read_text()
    bot.configure(settings.replace("owner_user_ids = [42]", ""))
    bot.telegram.say(42, "hi")
    eventually(lambda: bot.telegram.texts(42))
    bot.configure(settings)
    bot.telegram.say(42, "write it")
    eventually(lambda: len(bot.telegram.texts(42)) == 2)
    bot.telegram.press(42, "Once")
    eventually(lambda: "Written" in bot.telegram.texts(42))
    assert list(bot.tree()) == ["note.txt"]


def test_an_answer_in_doubt_can_be_had_after_later_ones(bot):
    bot.begin("telegram", echo)
    bot.telegram.troubles["sendMessage"] = [None]
    for text in ("one", "two", "/again", "/again"):
        bot.telegram.say(42, text)
    eventually(lambda: bot.telegram.texts(42)[1:] == ["re: two", "re: one", "re: two"])


def test_a_kill_at_any_stage_loses_nothing_and_repeats_nothing(bot):
    hang = threading.Event()
    model = bot.begin("telegram", lambda body: hang.wait() and "late", "one", "two", "three", "four")
    telegram = bot.telegram
    telegram.say(42, "first")
    telegram.say(42, "second")
    eventually(lambda: model.bodies and len(bot.state()["chats"]["telegram:42"]["queue"]) == 2)
    assert "another toolrack bot" in bot.cli("bot").stderr
    bot.kill()
    telegram.troubles["sendMessage"] = [(429, {}, {"ok": False, "parameters": {"retry_after": 600}})]
    bot.start()
    eventually(lambda: "600 s" in bot.log())
    bot.kill()
    telegram.say(42, "third")
    telegram.troubles["sendMessage"] = [lambda usual: usual] * 2 + [lambda usual: hang.wait() and usual]
    bot.start()
    eventually(lambda: len(telegram.texts(42)) == 3)
    bot.kill()
    hang.set()
    bot.start()
    telegram.say(42, "/again")
    eventually(lambda: len(telegram.texts(42)) == 5)
    bot.settle()
    bot.started[-1].terminate()
    assert bot.started[-1].wait() == 0 and len(model.bodies) == 4
    assert json.dumps(model.bodies[-1]["messages"][1:]).count("first") == 1
    assert model.bodies[-1]["messages"][0] == model.bodies[-2]["messages"][0]
    assert telegram.texts(42)[:3] + telegram.texts(42)[4:] == ["one", "two", "three", "three"]
    assert "/again" in telegram.texts(42)[3]


def test_outages_limits_refusals_and_a_migrated_group(bot):
    model = bot.begin("telegram", "[a](http://x)", "moved", "still", Raw((401, {}, {"error": {"message": "no key"}})))
    telegram, new = bot.telegram, -(1 << 40)
    telegram.troubles["getUpdates"] = [None, (502, {}, f"no route to {TOKEN}"), (409, {}, {"description": TOKEN})]
    limit = (429, {}, {"ok": False, "parameters": {"retry_after": 1}})
    telegram.troubles["sendMessage"] = [limit, (502, {}, ""), (400, {}, {"description": "wrong HTTP URL"})]
    started = time.monotonic()
    telegram.say(-7, "first words")
    eventually(lambda: telegram.texts(-7) == ["a"])
    assert time.monotonic() - started > 1
    telegram.say(-7, "second")
    telegram.moved[-7] = new
    eventually(lambda: telegram.texts(new) == ["moved"])
    bot.settle()
    bot.kill()
    bot.start()
    telegram.say(new, migrate_from_chat_id=-7)
    telegram.say(-8, migrate_from_chat_id=-9)
    for chat in (-8, new, new):
        telegram.say(chat, "more")
    eventually(lambda: len(telegram.texts(new)) == 3)
    assert "first words" in model.heard(2) and "could not finish" in telegram.texts(new)[2] and not telegram.texts(-8)


def empty_settings(bot):
    """A file that has only just been emptied is taken for an editor's save, so this one is made older."""
    empty = bot.home / "empty.toml"
    empty.touch()
    os.utime(empty, (0, 0))
    empty.replace(bot.home / "config.toml")


def test_messages_wait_while_the_settings_are_empty(bot):
    bot.begin("telegram", echo)
    settings = (bot.home / "config.toml").read_text()
    empty_settings(bot)
    bot.telegram.say(42, "one")
    eventually(lambda: "no token_env" in bot.log())
    bot.configure(settings)
    eventually(lambda: bot.telegram.texts(42) == ["re: one"])


def test_slack_messages_wait_while_the_settings_are_empty(bot):
    bot.begin("slack", echo)
    settings, slack = (bot.home / "config.toml").read_text(), bot.slack
    empty_settings(bot)
    slack.say("D1", "one", is_pushed=False)
    slack.socket.socket.shutdown(2)
    eventually(lambda: "no token_env" in bot.log())
    bot.configure(settings)
    eventually(lambda: slack.texts("D1") == ["re: one"])


def test_an_answer_that_slack_would_refuse_is_split_or_sent_plainly_or_reported(bot):
    sections = [f"# Title {number}\n\nWords {number}." for number in range(60)]
    bot.begin("slack", "\n\n".join(sections), "**a** <b> & c", "lost")
    slack, refusal = bot.slack, (200, {}, {"ok": False, "error": "invalid_blocks"})
    slack.say("D1", "one")
    eventually(lambda: len(slack.texts("D1")) == 3)
    assert "\n".join(slack.texts("D1")).split() == " ".join(sections).split()

    slack.troubles["chat.postMessage"] = [refusal]
    slack.say("D1", "two")
    eventually(lambda: slack.texts("D1")[3:] == ["**a** &lt;b&gt; &amp; c"])
    slack.troubles["chat.postMessage"] = [refusal, refusal]
    slack.say("D1", "three")
    eventually(lambda: "refused my answer" in slack.texts("D1")[-1])


def test_stop_ends_a_run(bot):
    hang = threading.Event()
    model = bot.begin("telegram", lambda body: hang.wait() and "late", "Back")
    bot.telegram.say(42, "work")
    eventually(lambda: model.bodies)
    bot.telegram.say(42, "/stop")
    bot.telegram.say(42, "hello")
    eventually(lambda: bot.telegram.texts(42) == ["Stopped.", "Back"])
    hang.set()


def test_new_is_refused_whole_while_the_queue_is_full(bot):
    queue = [{"id": f"j{number}", "work": "message", "spot": {"chat": "42"}, "text": "work"} for number in range(1000)]
    (bot.home / "state").mkdir()
    (bot.home / "state/bot.json").write_text(json.dumps({"format": 1, "chats": {"telegram:42": {"queue": queue}}}))
    answers = threading.Semaphore(0)
    model = bot.begin("telegram", lambda body: answers.acquire() and "Finished")
    eventually(lambda: model.bodies)
    bot.telegram.say(42, "/new")
    eventually(lambda: bot.telegram.texts(42))
    answers.release()
    eventually(lambda: bot.telegram.texts(42) == ["Too many messages are waiting; send this again later.", "Finished"])


def test_an_album_arrives_as_one_message_with_its_files_in_the_cache(bot):
    model = bot.begin("telegram", "Seen")
    telegram = bot.telegram
    telegram.files = {"large": b"\xff\xd8", "paper": b"%PDF"}
    telegram.say(42, caption="these", media_group_id="g", photo=[{"file_id": "small"}, {"file_id": "large"}])
    telegram.say(42, media_group_id="g", document={"file_id": "paper", "file_name": "../../$(x) a.pdf"})
    telegram.say(42, media_group_id="g", video={"file_id": "huge"})
    telegram.troubles["getFile"] = [lambda usual: usual] * 2 + [(400, {}, {"description": "file is too big"})]
    eventually(lambda: telegram.texts(42) == ["Seen"])
    files = sorted((bot.home / "cache/files").rglob("*.*"))
    assert [file.read_bytes() for file in files] == [b"\xff\xd8", b"%PDF"] and files[1].name.endswith("_x__a.pdf")
    assert all(str(words) in last_words(model.bodies[0]) for words in (*files, "these", "too big"))


@pytest.mark.parametrize(("service", "reason"), [("telegram", "telegram shows a web page"), ("slack", "files:read")])
def test_a_download_that_ends_at_a_web_page_is_explained_by_its_own_service(bot, service, reason):
    model, fake = bot.begin(service, "Seen"), getattr(bot, service)
    fake.download = lambda request: page("Sign in") if request.path == "/in" else (302, {"Location": "/in"}, "")
    if service == "slack":
        fake.say("D1", "this", files=[{"name": "a.csv", "url_private_download": f"{fake.site.url}/a"}])
    else:
        fake.say(42, document={"file_id": "a", "file_name": "a.csv"})
    eventually(lambda: model.bodies)
    assert reason in last_words(model.bodies[0])


def test_the_heartbeat_fires_a_missed_item_once_in_its_own_chat(bot):
    def beat(body):
        if "Heartbeat" not in last_words(body):
            return "Fine"
        return "Water them" if "plants" in last_words(body) and "you said" not in last_words(body) else "NO_REPLY"

    files = bot.home / "state/files"
    files.mkdir(parents=True)
    (files / "HEARTBEAT.md").write_text("# Heartbeat\n<!-- nothing yet -->\n")
    model = bot.begin("telegram", beat, settings="[heartbeat]\nevery_secs = 1")
    eventually((bot.home / "state/bot.json").exists)
    first = bot.state()["last_heartbeat"]
    eventually(lambda: bot.state()["last_heartbeat"] > first)
    assert not model.bodies
    (files / "TODO.RECUR.md").write_bytes(
        b"- [ ] [Next](2020-01-01 09:00), [Repeat](daily), [ChatID](tg:43) | plants\r\n"
    )
    (files / "HEARTBEAT.md").write_text("Check the mail\n")
    eventually(lambda: len(model.bodies) >= 6)
    bot.telegram.say(43, "done")
    eventually(lambda: bot.telegram.texts(43) == ["Water them", "Fine"])
    assert (files / "TODO.md").read_text().count("plants") == 1 and not bot.telegram.texts(42)
    heard = [json.dumps(body) for body in model.bodies]
    assert all(
        ("the mail" in text) == ("telegram:42" in text) != ("Water" in text or "plants" in text) for text in heard
    )
    assert any("Water them]" in last_words(body) and last_words(body).endswith("done") for body in model.bodies)


def test_the_heartbeat_finds_the_owners_own_chat_on_slack(bot):
    (bot.home / "state/files").mkdir(parents=True)
    (bot.home / "state/files/HEARTBEAT.md").write_text("Check the mail\n")
    bot.begin("slack", "No mail", starts=False)
    bot.configure((bot.home / "config.toml").read_text().replace("['U1']", "['U2']"))
    bot.start()
    eventually(lambda: bot.slack.texts("D2") == ["No mail"])


def test_a_start_that_cannot_work_says_why(bot):
    assert "[telegram]" in bot.cli("bot").stderr
    bot.begin("telegram", echo, starts=False)
    bot.env["TOKEN"] = "654321:another-token"
    done = bot.cli("bot")
    assert done.returncode == 2 and "token_env" in done.stderr and "another-token" not in done.stderr
    for text, reason in (("{", "damaged"), ('{"format": 2}', "newer")):
        (bot.home / "state/bot.json").write_text(text)
        assert reason in bot.cli("bot").stderr and (bot.home / "state/bot.json").read_text() == text


def test_a_store_of_format_1_is_worked_off(bot):
    (bot.home / "state").mkdir()
    shutil.copy(PROJECT / "tests/fixtures/bot-1.json", bot.home / "state/bot.json")
    bot.begin("telegram", echo)
    bot.telegram.say(-1007, "/again")
    eventually(lambda: bot.telegram.texts(-1007) == ["an answer", "re: a question", "an earlier one"])


def test_slack_is_heard_once_across_reconnects_and_restarts(bot):
    model = bot.begin("slack", echo)
    slack = bot.slack
    slack.say("C1", "people talking")
    slack.say("C9", "<@UBOT> not allowed")
    slack.say("D1", "an echo", user="UBOT", bot_id="B1")
    slack.troubles["chat.postMessage"] = [(429, {"Retry-After": "1"}, "")]
    thread = slack.say("C1", "<@UBOT> a &lt; b &lt;!here&gt;")
    eventually(lambda: slack.texts("C1") == ["re: a < b <!\u2060here>"])
    assert slack.sent("chat.postMessage")[0]["thread_ts"] == thread
    slack.socket.send(json.dumps({"type": "disconnect", "reason": "refresh_requested"}))
    eventually(lambda: slack.connections == 2)
    slack.troubles["apps.connections.open"] = [(500, {}, "")]
    slack.troubles["conversations.replies"] = [(200, {}, {"ok": False, "error": "internal_error"})]
    slack.say("C1", "in the thread", thread_ts=thread, is_pushed=False)
    slack.socket.socket.shutdown(2)
    eventually(lambda: slack.texts("C1")[1:] == ["re: in the thread"])
    bot.settle()
    bot.kill()
    for text in ("one", "two"):
        slack.say("D1", text, is_pushed=False)
    slack.unacknowledged["old"] = {"type": "events_api", "envelope_id": "old", "payload": {"event": slack.history[-1]}}
    bot.start()
    eventually(lambda: slack.texts("D1") == ["re: one", "re: two"] and not slack.unacknowledged)
    slack.troubles["chat.postMessage"] = [(200, {}, {"ok": False, "error": "is_archived"})] * 4
    slack.say("D1", "refused")
    eventually(lambda: "is_archived" in bot.log())
    bot.settle()
    assert len(model.bodies) == 5 and "telegram_send_file" not in model.offered() and "message" in model.offered()
    slack.check_types(bot.outside)


def test_slack_forgets_old_messages_while_connected_and_does_not_fetch_them_again(bot):
    bot.begin("slack", echo)
    slack, days_later = bot.slack, f"{time.time() + 3 * 86400:.6f}"
    slack.say("D1", "one")
    slack.say("D1", "two", ts=days_later)
    eventually(lambda: slack.texts("D1") == ["re: one", "re: two"])
    assert bot.state()["chats"]["slack:D1"]["seen"] == [days_later]
    slack.socket.socket.shutdown(2)
    eventually(lambda: slack.connections == 2)
    slack.say("D1", "three", ts=f"{float(days_later) + 1:.6f}")
    eventually(lambda: slack.texts("D1") == ["re: one", "re: two", "re: three"])


def test_slack_approvals_files_and_reactions(bot):
    other = ("write", {"path": "b", "content": "x" * 7000})
    model = bot.begin("slack", [("message_react", {"emoji": "eyes"}), WRITE], "Written", other, "Also")
    slack = bot.slack
    elsewhere = bot.telegram.site
    files = [{"name": "a.csv", "url_private_download": f"{site.url}/a"} for site in (slack.site, elsewhere)]
    slack.say("C1", "<@UBOT> take this", user="U2", subtype="file_share", files=files)
    eventually(lambda: slack.texts("C1"))
    slack.press("U2", "Always")
    eventually(lambda: slack.sent("chat.postEphemeral"))
    assert not bot.tree() and "outside Slack" in model.heard(0) and not elsewhere.requests
    slack.press("U1", "Once")
    eventually(lambda: "Written" in slack.texts("C1") and slack.sent("chat.update"))
    slack.say("D2", "more", user="U2")
    eventually(lambda: slack.texts("U1") and "/approve" in json.dumps(slack.sent("chat.postMessage")[-1]))
    slack.push("slash_commands", {"command": "/approve", "text": "", "user_id": "U1", "channel_id": "D1"})
    eventually(lambda: "Also" in slack.texts("D2"))
    assert sorted(bot.tree()) == ["b", "note.txt"] and next(bot.home.rglob("*a.csv")).read_text() == "a,b"
    assert slack.sent("reactions.add")[0]["timestamp"] == slack.history[0]["ts"]
    slack.check_types(bot.outside)
