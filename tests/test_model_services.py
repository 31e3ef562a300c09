"""The rules of particular model services, as their SDKs and their users report them."""

import json
import re
import time

import pytest
from models import Raw

GLOB = {"index": 0, "id": "c1", "function": {"name": "glob", "arguments": '{"pattern": "*"}'}}
WRITE = {"path": "made", "content": "x"}


def events(*items):
    return Raw((200, {"Content-Type": "text/event-stream"}, "".join(f"data: {json.dumps(item)}\n\n" for item in items)))


def chunk(delta, reason=None):
    return {"choices": [{"delta": delta, "finish_reason": reason}]}


def error(status, message, **more):
    return Raw((status, {}, {"error": {"message": message, **more}}))


def thinking_in(body):
    return json.dumps(body["messages"]).count('"type": "thinking"')


def test_a_continued_conversation_keeps_its_prefix_and_its_thinking_until_that_changes(agent):
    agent.provider = "anthropic"
    model = agent.model(lambda _: "Noted.", settings="thinking = true")
    agent.run("one"), agent.run("two", "-c"), agent.run("three", "-c")
    assert model.bodies[0]["system"] == model.bodies[2]["system"]
    agent.run("four", "-c", "--tools", "read"), agent.run("five", "-c", "--tools", "read")
    agent.put("AGENTS.md", "Use tabs.")
    assert agent.run("six", "-c", "--tools", "read")["output"] == "Noted." and "Use tabs." in model.heard()
    assert [thinking_in(body) for body in model.bodies] == [0, 1, 2, 0, 1, 0]


@pytest.mark.parametrize(
    "provider, message",
    [
        ("anthropic", "messages.1.content.0: Invalid `signature` in `thinking` block"),
        ("openai-responses", "The encrypted content for item rs_1 could not be verified."),
    ],
)
def test_reasoning_that_another_account_made_is_left_out(agent, provider, message):
    agent.provider = provider
    model = agent.model("One.", error(400, message), "Two.", settings="thinking = true")
    agent.run("one")
    assert agent.run("two", "-c")["output"] == "Two." and "Hmm." in model.heard(1) and "Hmm." not in model.heard()


@pytest.mark.parametrize("provider", ["openai", "openai-responses", "anthropic"])
def test_a_long_task_keeps_its_goal_and_its_findings(agent, provider):
    agent.provider = provider
    for number in range(30):
        agent.put(f"f{number}", "some filling words\n" * 300 + f"finding{number}\n")
    reads = [("read", {"path": f"f{number}"}) for number in range(30)]
    model = agent.model(*reads, "Read all.", settings="context_tokens = 16000\nthinking = true")
    model.summary = lambda body: " ".join(dict.fromkeys(re.findall(r"finding\d+", json.dumps(body))))
    report = agent.run("the goal", "--tools", "read")
    assert report["output"] == "Read all." and report["tokens"] == 100 * (31 + len(model.summarised))
    assert {f"finding{number}" for number in range(30)} <= set(re.findall(r"finding\d+", model.heard()))
    assert "the goal" in model.heard() and model.heard().count("Your own summary") == 1
    assert model.summarised and all("tools" not in body for body in model.summarised)


@pytest.mark.parametrize("summary", [error(400, "no"), events(chunk({"content": "The user asked"}, "length"))])
def test_a_summary_that_fails_does_not_end_the_run(agent, summary):
    agent.put("f", "some filling words\n" * 300)
    reads = [("read", {"path": "f", "offset": number}) for number in range(1, 12)]
    model = agent.model(*reads, "Done.", settings="context_tokens = 12000")
    model.summary = summary
    done = agent.cli("run", "go", "--tools", "read")
    assert done.stdout == "Done.\n" and "with no new summary" in done.stderr


def test_a_routers_reasoning_goes_back_in_whole_blocks(agent):
    details = [
        {"type": "reasoning.text", "index": 0, "text": "Let me "},
        {"type": "reasoning.text", "index": 0, "text": "look.", "signature": None},
        {"type": "reasoning.text", "index": 0, "signature": "signed"},
        {"type": "reasoning.encrypted", "index": 0, "data": "sealed"},
    ]
    chunks = [chunk({"reasoning_details": [detail]}) for detail in details]
    model = agent.model(events(*chunks, chunk({"tool_calls": [GLOB]}, "tool_calls")), "Done.")
    assert agent.run("go")["output"] == "Done."
    whole = {"type": "reasoning.text", "index": 0, "text": "Let me look.", "signature": "signed"}
    assert model.bodies[1]["messages"][-2]["reasoning_details"] == [whole, details[-1]]


def test_reasoning_content_is_on_every_answer_even_one_that_had_none(agent):
    model = agent.model("One.", events(chunk({"content": "Two."}, "stop")), "Three.", settings="thinking = true")
    agent.run("one"), agent.run("two", "-c"), agent.run("three", "-c")
    assert [message.get("reasoning_content") for message in model.bodies[2]["messages"][2::2]] == ["Hmm.", ""]


CALL = {"index": 0, "id": "c1", "function": {"name": "write", "arguments": json.dumps(WRITE)}}
USE = {"type": "tool_use", "id": "t1", "name": "write", "input": WRITE}
ITEM = {"type": "function_call", "call_id": "c1", "name": "write", "arguments": json.dumps(WRITE)}
FILTERED = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}, "output": [ITEM]}


@pytest.mark.parametrize(
    "provider, answer",
    [
        ("openai", events(chunk({"tool_calls": [CALL]}, "content_filter: OTHER"), chunk({}, "tool_calls"))),
        ("openai", events(chunk({"refusal": "No.", "tool_calls": [CALL]}, "tool_calls"))),
        ("anthropic", events({"type": "message", "content": [USE], "stop_reason": "refusal"})),
        ("openai-responses", events({"type": "response.incomplete", "response": FILTERED})),
    ],
)
def test_the_calls_of_a_refused_answer_do_not_run(agent, provider, answer):
    agent.provider = provider
    agent.model(answer, "Fine.")
    assert "refused" in agent.run("go")["error"] and agent.tree() == {}
    assert agent.run("something else", "-c")["output"] == "Fine."


def test_geminis_wait_and_overflow_are_understood(agent):
    def busy(_):
        times.append(time.monotonic())
        return Raw((429, {}, json.dumps([{"error": {"message": "Quota.", "details": [{}, {"retryDelay": "1.5s"}]}}])))

    times = []
    overflow = error(400, "The input token count (9) exceeds the maximum number of tokens allowed (8).")
    agent.model(busy, lambda _: times.append(time.monotonic()) or overflow)
    assert "model.context_tokens" in agent.run("go")["error"] and times[1] - times[0] >= 1.5


@pytest.mark.parametrize(
    "answer, words",
    [
        (error(400, "Provider returned error", metadata={"raw": '{"error": {"message": "Bad tool"}}'}), "Bad tool"),
        (error(404, "The model `gpt-image-1` has been shut down."), "set model.name to a current one"),
        (error(400, "Function tools are not supported here. Use /v1/responses."), '"openai-responses"'),
    ],
)
def test_an_error_names_its_cause_and_the_setting(agent, answer, words):
    agent.model(answer)
    assert words in agent.run("go")["error"]


def test_errors_in_a_stream_of_the_responses_api(agent):
    agent.provider = "openai-responses"
    failed = {"status": "failed", "error": {"code": "context_length_exceeded", "message": "Too much."}}
    agent.model(
        events({"type": "error", "code": "server_error", "message": "Try again."}),
        events({"type": "response.failed", "response": failed}),
    )
    done = agent.cli("run", "go")
    assert "Try again.; trying again" in done.stderr and "too long for the model: Too much." in done.stderr


@pytest.mark.parametrize(
    "name, key, host",
    [
        ("gemini", "GEMINI_API_KEY", "generativelanguage.googleapis.com"),
        ("openrouter", "OPENROUTER_API_KEY", "openrouter.ai"),
        ("deepseek", "DEEPSEEK_API_KEY", "api.deepseek.com"),
    ],
)
def test_a_service_needs_only_its_name_and_its_key(web, name, key, host):
    assert key in web.cli("run", "x", "--model", f"{name}/m").stderr
    # The proxy is the test's own, and lets nothing out.
    proxy = web.site(lambda _: (403, {}, "no"), allowed=False)
    web.env |= {key: "sk-test-12345", "HTTPS_PROXY": proxy.url}
    web.cli("run", "x", "--model", f"{name}/m", "--timeout", "1")
    assert proxy.requests[0].path == f"{host}:443"


def test_a_routers_own_model_names_stay_with_it(agent):
    model = agent.model("Hi.")
    agent.configure(f"[model]\nbase_url = '{model.site.url}/v1'\nname = 'org/m'\napi_key_env = 'MODEL_KEY'")
    assert agent.run("x", "--model", "deepseek/chat")["output"] == "Hi." and model.bodies[0]["model"] == "deepseek/chat"


def test_an_answer_to_a_conversation_that_ollama_has_cut_is_not_taken(agent):
    agent.provider = "ollama"
    model = agent.model(lambda _: "Fine.")
    assert "OLLAMA_CONTEXT_LENGTH=32768" in agent.run("a long task " * 2000)["error"]
    model.context_length = 32768
    assert agent.run("a long task " * 2000)["output"] == "Fine."


def test_two_messages_of_one_response_stay_apart(agent):
    agent.provider = "openai-responses"
    agent.model(["Let me add these up.", "42"])
    assert agent.run("go")["output"] == "Let me add these up.\n\n42"


def test_openais_own_server_is_asked_by_the_responses_api(web):
    # Without TLS, the test's own proxy sees the path. It lets nothing out.
    proxy = web.site(lambda _: (400, {}, "no"), allowed=False)
    web.configure("[model]\nprovider = 'openai'\nbase_url = 'http://api.openai.com/v1'\nname = 'm'")
    web.env["HTTP_PROXY"] = proxy.url
    web.cli("run", "x")
    assert proxy.requests[0].path == "http://api.openai.com/v1/responses"
