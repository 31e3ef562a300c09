"""Scripted model servers. Each refuses a request that its provider's published API would refuse.

A turn is text, a call `(tool, arguments)`, a list of those, a raw reply `Raw(...)`, or a function of the request's body
that gives one of these.
"""

import hashlib
import itertools
import json
import re
import time

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
numbers = itertools.count()


class Raw(tuple):
    """A status, headers and a body."""


class Cut(str):
    """Text after which the stream breaks off."""


def pieces(text):
    return [text[at : at + 7] for at in range(0, len(text), 7)]


def check_openai(request, body):
    assert request.path == "/v1/chat/completions" and request.headers["Authorization"] == "Bearer sk-test-12345"
    assert set(body) <= {"model", "messages", "stream", "stream_options", "tools", "max_tokens", "reasoning_effort"}
    assert body.get("tools") != [] and all(NAME.fullmatch(tool["function"]["name"]) for tool in body.get("tools", []))
    open_calls = []
    for message in body["messages"]:
        if message["role"] == "tool":
            assert isinstance(message["content"], str)
            open_calls.remove(message["tool_call_id"])
            continue
        assert not open_calls and (message["content"] or message["tool_calls"])
        for call in message.get("tool_calls", []):
            assert NAME.fullmatch(call["function"]["name"]) and isinstance(
                json.loads(call["function"]["arguments"]), dict
            )
            open_calls.append(call["id"])
    assert not open_calls and body["messages"][-1]["role"] in ("user", "tool")
    # DeepSeek's rule, for a server that has sent reasoning.
    answers = [message for message in body["messages"] if message["role"] == "assistant"]
    assert all(("reasoning_content" in answer) == ("reasoning_effort" in body) for answer in answers)


def stream_openai(body, parts):
    def chunk(delta, reason=None):
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    yield chunk(
        {"role": "assistant", "content": "", "reasoning_content": "Hmm." if "reasoning_effort" in body else None}
    )
    calls = [part for part in parts if not isinstance(part, str)]
    for text in (part for part in parts if isinstance(part, str)):
        yield from (chunk({"content": piece}) for piece in pieces(text))
        if isinstance(text, Cut):
            return
    for index, (name, _) in enumerate(calls):
        yield chunk({"tool_calls": [{"index": index, "id": f"call_{next(numbers)}", "function": {"name": name}}]})
    for row in itertools.zip_longest(*(pieces(arguments) for _, arguments in calls), fillvalue=""):
        yield chunk({"tool_calls": [{"index": at, "function": {"arguments": piece}} for at, piece in enumerate(row)]})
    yield chunk({}, "tool_calls" if calls else "stop")
    yield {"choices": [], "usage": {"prompt_tokens": 90, "completion_tokens": 10}}
    yield "[DONE]"


def check_responses(request, body):
    assert request.path == "/v1/responses" and request.headers["Authorization"] == "Bearer sk-test-12345"
    assert set(body) <= {"model", "instructions", "input", "stream", "store", "include", "tools", "reasoning"}
    assert body["store"] is False and body["include"] == ["reasoning.encrypted_content"]
    for tool in body.get("tools", []):
        assert NAME.fullmatch(tool["name"]) and (tool["type"], tool["strict"]) == ("function", False)
    open_calls, before = [], {}
    for item in body["input"]:
        if item["type"] == "reasoning":
            assert item["encrypted_content"] == "sealed" and "summary" in item
        elif item["type"] == "function_call":
            assert NAME.fullmatch(item["name"]) and isinstance(json.loads(item["arguments"]), dict)
            open_calls.append(item["call_id"])
        elif item["type"] == "function_call_output":
            open_calls.remove(item["call_id"])
        else:
            assert item["role"] == "assistant" or not open_calls
        # An item with an id needs the reasoning that came with it.
        assert item["type"] == "reasoning" or "id" not in item or "id" in before
        assert before.get("type") != "reasoning" or "id" in item
        before = item
    assert not open_calls


def stream_responses(body, parts):
    items = [{"type": "reasoning", "id": f"rs_{next(numbers)}", "summary": [], "encrypted_content": "sealed"}]
    items[0]["summary"].append({"type": "summary_text", "text": "Hmm."})
    yield {"type": "response.created", "response": {"status": "in_progress", "error": None, "output": []}}
    yield {"type": "response.output_item.added", "item": {**items[0], "encrypted_content": "sea"}}
    yield {"type": "response.output_item.done", "item": items[0]}
    for part in parts:
        if isinstance(part, str):
            content = [{"type": "output_text", "text": part, "annotations": []}]
            item = {"type": "message", "role": "assistant", "phase": "commentary", "content": content}
            yield from ({"type": "response.output_text.delta", "delta": piece} for piece in pieces(part))
        else:
            item = {"type": "function_call", "call_id": f"call_{next(numbers)}", "name": part[0], "arguments": part[1]}
        if isinstance(part, Cut):
            return
        items.append({**item, "id": f"item_{next(numbers)}", "status": "completed"})
        yield {"type": "response.output_item.done", "item": items[-1]}
    usage = {"input_tokens": 90, "output_tokens": 10}
    yield {"type": "response.completed", "response": {"status": "completed", "output": items, "usage": usage}}


def signature(body, count):
    """Thinking is bound to the system prompt, the tools and the `count` messages before it."""
    before = json.dumps([body["system"], body.get("tools"), body["messages"][:count]])
    return hashlib.sha256(before.replace(', "cache_control": {"type": "ephemeral"}', "").encode()).hexdigest()


def check_anthropic(request, body):
    assert request.path == "/v1/messages" and request.headers["anthropic-version"] == "2023-06-01"
    assert request.headers["x-api-key"] == "sk-test-12345" and body["max_tokens"] > 0
    assert set(body) <= {"model", "messages", "stream", "system", "tools", "max_tokens", "thinking"}
    assert all(
        NAME.fullmatch(tool["name"]) and tool["input_schema"]["type"] == "object" for tool in body.get("tools", [])
    )
    assert 1 <= json.dumps(body).count('"cache_control"') <= 4 and len(body["messages"]) % 2 == 1
    open_calls = []
    for at, message in enumerate(body["messages"]):
        role, blocks = ["user", "assistant"][at % 2], message["content"]
        assert message["role"] == role and blocks and all(block.get("text", "x").strip() for block in blocks)
        assert [block.get("tool_use_id") for block in blocks[: len(open_calls)]] == open_calls
        calls = [block for block in blocks if block["type"] == "tool_use"]
        assert all(NAME.fullmatch(call["name"]) and isinstance(call["input"], dict) for call in calls)
        for block in blocks:
            if block["type"] == "thinking" and block["signature"] != "signed":
                assert block == {"type": "thinking", "thinking": "Hmm.", "signature": signature(body, at)}
        open_calls = [call["id"] for call in calls]


def stream_anthropic(body, parts):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 50, "cache_creation_input_tokens": 30, "output_tokens": 1}
    yield {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": usage}}
    yield {"type": "ping"}
    for index, part in enumerate([None] * ("thinking" in body) + parts):
        if part is None:
            block = {"type": "thinking", "thinking": "", "signature": ""}
            deltas = [
                {"type": "thinking_delta", "thinking": "Hmm."},
                {"type": "signature_delta", "signature": signature(body, len(body["messages"]))},
            ]
        elif isinstance(part, str):
            block, deltas = (
                {"type": "text", "text": ""},
                [{"type": "text_delta", "text": piece} for piece in pieces(part)],
            )
        else:
            block = {"type": "tool_use", "id": f"toolu_{next(numbers)}", "name": part[0], "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces(part[1])]
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        if isinstance(part, Cut):
            return
        yield {"type": "content_block_stop", "index": index}
    reason = "end_turn" if isinstance(parts[-1], str) else "tool_use"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}}
    yield {"type": "message_stop"}


APIS = {
    "openai": (check_openai, stream_openai),
    "ollama": (check_openai, stream_openai),
    "openai-responses": (check_responses, stream_responses),
    "anthropic": (check_anthropic, stream_anthropic),
}


class Model:
    def __init__(self, rack, provider, turns, settings="", keep_alive=False, linger=0):
        """`linger` is how many seconds a response stays open after its last event."""
        self.linger = linger
        # A request for a summary takes no turn.
        self.summarised, self.summary = [], "Nothing of note."
        self.context_length = 4096
        self.bodies, self.faults, self.provider = [], [], provider
        self.turns = itertools.repeat(turns[0]) if callable(turns[0]) and len(turns) == 1 else iter(turns)
        rack.env["MODEL_KEY"], flags = "sk-test-12345", rack.flags
        table = f"[model]\nprovider = '{provider}'\nbase_url = 'URL/v1'\nname = 'm'\napi_key_env = 'MODEL_KEY'\n"
        self.site = rack.site(self.respond, allowed=False, settings=table + settings, keep_alive=keep_alive)
        rack.flags = flags

    def respond(self, request):
        if request.path == "/api/ps":
            return 200, {}, {"models": [{"name": "m:latest", "context_length": self.context_length}]}
        body = json.loads(request.body)
        is_summary = b"You summarise the transcript" in request.body
        (self.summarised if is_summary else self.bodies).append(body)
        check, stream = APIS[self.provider]
        try:
            check(request, body)
            turn = self.summary if is_summary else next(self.turns)
        except Exception as fault:
            self.faults.append(fault)
            return 400, {}, {"error": {"message": repr(fault)}}
        turn = turn(body) if callable(turn) else turn
        if isinstance(turn, Raw):
            return turn

        def spelt(part):
            return part if isinstance(part, str) or isinstance(part[1], str) else (part[0], json.dumps(part[1]))

        events = stream(body, [spelt(part) for part in (turn if isinstance(turn, list) else [turn])])
        return 200, {"Content-Type": "text/event-stream"}, self.lines(events)

    def lines(self, events):
        for event in events:
            yield f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
        time.sleep(self.linger)

    def heard(self, number=-1):
        """All that a request held, as text."""
        return json.dumps(self.bodies[number], ensure_ascii=False)

    def offered(self, number=-1):
        return [tool.get("function", tool)["name"] for tool in self.bodies[number].get("tools", [])]
