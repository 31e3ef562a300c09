"""Fakes of Telegram and Slack. Both keep what a client has not confirmed, and send it again as the real ones do."""

import email
import itertools
import json
import re
import subprocess
import threading
import time
import urllib.parse

from conftest import NODE, NODE_MODULES, PROJECT
from loopback import Site
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

API = json.loads((PROJECT / "tests/fixtures/telegram-methods.json").read_text())
PLAIN = {"Integer": int, "String": str, "Boolean": bool, "InputFile": bytes}
TOKEN, APP_TOKEN = "123456:example-token", "xapp-example-token"


def fields_of(request):
    if "json" in request.headers["Content-Type"]:
        return json.loads(request.body)
    if "urlencoded" in request.headers["Content-Type"]:
        pairs = urllib.parse.parse_qsl(request.body.decode())
        return {name: int(value) if name == "limit" else value for name, value in pairs}
    form = email.message_from_bytes(f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode() + request.body)
    parts = {part.get_param("name", header="Content-Disposition"): part for part in form.get_payload()}
    fields = {name: part.get_payload(decode=True) for name, part in parts.items()}
    texts = {name: value.decode() for name, value in fields.items() if not parts[name].get_filename()}
    return fields | {name: json.loads(text) if "entities" in name else text for name, text in texts.items()}


def fits(value, kind):
    """`kind` is the name of a published type or method."""
    if kind.startswith("Array of "):
        return isinstance(value, list) and all(fits(item, kind.removeprefix("Array of ")) for item in value)
    known = API.get({"ReactionType": "ReactionTypeEmoji"}.get(kind, kind))
    if known is None:
        return type(value) is PLAIN.get(kind, dict) and not kind.startswith(("Reply", "Force"))
    required = {name for name, (_, is_required) in known.items() if is_required}
    if not isinstance(value, dict) or not required <= set(value) <= set(known):
        return False
    return all(any(fits(field, kind) for kind in known[name][0]) for name, field in value.items())


def check_telegram(method, fields):
    assert method in API and fits(fields, method), (method, fields)
    units = len(fields.get("text", fields.get("caption", "")).encode("utf-16-le")) // 2
    assert units <= 4096 and all(one["offset"] + one["length"] <= units for one in fields.get("entities", []))
    buttons = itertools.chain(*fields.get("reply_markup", {}).get("inline_keyboard", []))
    assert all(len(button["callback_data"].encode()) <= 64 for button in buttons)


class Fake:
    """`troubles[METHOD]` lists replies that are given first. A function among them is called with the usual reply."""

    def __init__(self):
        self.requests, self.faults, self.troubles, self.numbers = [], [], {}, itertools.count(1)
        self.site = Site(self.respond)

    def respond(self, request):
        if request.method == "GET":
            return self.download(request)
        method, fields = request.path.rsplit("/", 1)[1], fields_of(request)
        try:
            if refusal := self.check(request, method, fields):
                return refusal
        except AssertionError as fault:
            self.faults.append(fault)
            return 400, {}, {"ok": False, "description": "Bad Request"}
        trouble = self.troubles[method].pop(0) if self.troubles.get(method) else lambda usual: usual
        if not callable(trouble):
            return trouble
        self.requests.append((method, fields))
        return trouble((200, {}, {"ok": True, **self.answer(method, fields)}))

    def sent(self, method):
        return [fields for name, fields in self.requests if name == method]


class Telegram(Fake):
    ME = {"id": 9, "is_bot": True, "first_name": "Rack", "username": "rack_bot"}

    def __init__(self):
        super().__init__()
        self.updates, self.files, self.moved = [], {}, {}

    def check(self, request, method, fields):
        if not request.path.startswith(f"/bot{TOKEN}/"):
            return 401, {}, {"ok": False, "error_code": 401, "description": f"Unauthorized {request.path}"}
        check_telegram(method, fields)
        if new := self.moved.get(fields.get("chat_id")):
            return 400, {}, {"ok": False, "description": "upgraded", "parameters": {"migrate_to_chat_id": new}}

    def answer(self, method, fields):
        if method == "getUpdates":
            deadline = time.monotonic() + min(fields["timeout"], 1)
            while not (new := [one for one in self.updates if one["update_id"] >= fields.get("offset", 0)]):
                if time.monotonic() >= deadline:
                    break
                time.sleep(0.01)
            return {"result": new}
        other = {"getMe": self.ME, "getFile": {"file_path": f"files/{fields.get('file_id')}"}}
        return {"result": other.get(method, {"message_id": next(self.numbers)})}

    def download(self, request):
        return 200, {}, self.files[request.path.removeprefix(f"/file/bot{TOKEN}/files/")]

    def update(self, **content):
        update = {"update_id": next(self.numbers), **content}
        assert fits(update, "Update"), update
        self.updates.append(update)

    def say(self, chat, text=None, user=None, **more):
        sender = {"id": user or abs(chat), "is_bot": False, "first_name": "Sender"}
        where = {"id": chat, "type": "private" if chat > 0 else "group"}
        message = {"message_id": next(self.numbers), "date": int(time.time()), "chat": where, "from": sender}
        self.update(message=message | ({"text": text} if text else {}) | more)
        return message["message_id"]

    def press(self, user, label):
        rows = [fields for fields in self.sent("sendMessage") if "reply_markup" in fields][-1]["reply_markup"]
        (data,) = (one["callback_data"] for one in itertools.chain(*rows["inline_keyboard"]) if one["text"] == label)
        sender = {"id": user, "is_bot": False, "first_name": "Sender"}
        self.update(callback_query={"id": "q", "from": sender, "chat_instance": "1", "data": data})

    def texts(self, chat):
        return [fields["text"] for fields in self.sent("sendMessage") if fields["chat_id"] == chat]


class Slack(Fake):
    def __init__(self, tls):
        super().__init__()
        self.history, self.events, self.unacknowledged, self.socket, self.connections = [], [], {}, None, 0
        self.server = serve(self.follow, "127.0.0.1", 0, ssl=tls)
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def follow(self, socket):
        try:
            socket.send(json.dumps({"type": "hello"}))
            self.socket, self.connections = socket, self.connections + 1
            for envelope in list(self.unacknowledged.values()):
                socket.send(json.dumps({**envelope, "retry_attempt": 1}))
            for text in socket:
                self.unacknowledged.pop(json.loads(text)["envelope_id"], None)
        except ConnectionClosed:
            pass

    def check(self, request, method, fields):
        token = APP_TOKEN if method == "apps.connections.open" else TOKEN
        if request.headers["Authorization"] != f"Bearer {token}":
            return 200, {}, {"ok": False, "error": "invalid_auth"}
        assert not method.startswith("conversations.") or "urlencoded" in request.headers["Content-Type"]
        assert "markdown_text" not in fields or not {"text", "blocks"} & set(fields)
        if len(re.findall(r"(?m)^#", fields.get("markdown_text", ""))) * 2 > 50:
            return 200, {}, {"ok": False, "error": "invalid_blocks"}
        assert all(len(block["text"]["text"]) <= 3000 for block in fields.get("blocks", []) if "text" in block)

    def answer(self, method, fields):
        if method in ("conversations.history", "conversations.replies"):
            found = [one for one in self.history if one["channel"] == fields["channel"]]
            found = [one for one in found if one.get("thread_ts") == fields.get("ts") and one["ts"] > fields["oldest"]]
            page = int(fields.get("cursor", 0))
            more = {"next_cursor": str(page + 1) if page + 1 < len(found) else ""}
            return {"messages": found[::-1][page : page + 1], "response_metadata": more}
        return {
            "auth.test": {"user_id": "UBOT", "user": "rack"},
            "apps.connections.open": {"url": f"wss://127.0.0.1:{self.server.socket.getsockname()[1]}/?ticket=t"},
            "conversations.info": {"channel": {"user": fields.get("channel", "").replace("D", "U")}},
        }.get(method, {"ts": f"{time.time():.6f}", "channel": fields.get("channel", "").replace("U", "D")})

    def download(self, request):
        return (200, {}, "a,b") if request.headers["Authorization"] == f"Bearer {TOKEN}" else (403, {}, "")

    def push(self, kind, payload):
        envelope = {"type": kind, "envelope_id": f"e{next(self.numbers)}", "payload": payload}
        self.unacknowledged[envelope["envelope_id"]] = envelope
        self.socket.send(json.dumps(envelope))

    def say(self, channel, text, user="U1", is_pushed=True, **more):
        ts = f"{time.time():.6f}"
        event = {"type": "message", "channel": channel, "user": user, "text": text, "ts": ts, "event_ts": ts, **more}
        mentions = [{**event, "type": "app_mention"}] if "<@UBOT>" in text else []
        self.history.append(event | {"channel_type": "im" if channel[0] == "D" else "channel"})
        for one in [self.history[-1], *mentions] if is_pushed else []:
            self.events.append(one)
            self.push("events_api", {"event": one})
        return ts

    def press(self, user, label):
        asked = [fields for fields in self.sent("chat.postMessage") if "blocks" in fields][-1]
        actions = [button for button in asked["blocks"][-1]["elements"] if button["text"]["text"] == label]
        where = {"channel": {"id": asked["channel"]}, "message": {}}
        self.push("interactive", {"type": "block_actions", "user": {"id": user}, "actions": actions, **where})

    def texts(self, channel):
        sent = self.sent("chat.postMessage")
        return [fields.get("markdown_text") or fields["text"] for fields in sent if fields["channel"] == channel]

    def check_types(self, folder):
        """Has TypeScript compare each request, and each plain event of the fake's own, with the SDK's types."""
        lines = ['import type * as api from "@slack/web-api";', "declare const client: api.WebClient;"]
        lines += [f"client.{method}({json.dumps(fields)});" for method, fields in self.requests]
        for event in (event for event in self.events if "files" not in event):
            kind = "GenericMessageEvent" if event["type"] == "message" else "AppMentionEvent"
            lines.append(f"({{ subtype: undefined, {json.dumps(event)[1:]}) satisfies api.{kind};")
        (folder / "node_modules").symlink_to(NODE_MODULES)
        (folder / "requests.ts").write_text("\n".join(lines))
        options = "--noEmit --strict --skipLibCheck --module nodenext --types node requests.ts"
        command = [NODE, NODE_MODULES / "typescript/bin/tsc", *options.split()]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
