"""The loop, on each wire format."""

import json
import socket
import subprocess
import sys
import time
import urllib.request

import pytest
from conftest import BUILD, PROJECT, Sleep
from local_services import eventually
from models import Cut, Raw


@pytest.fixture(params=["openai", "openai-responses", "anthropic"])
def each(agent, request):
    agent.provider = request.param
    return agent


def test_a_run_with_thinking_parallel_calls_and_the_projects_context(each):
    each.put("AGENTS.md", "Use tabs."), each.put(".agents/skills/tea/SKILL.md", "Brew tea"), each.put("a", "quince\n")
    each.ok("memory_save", content="The kettle is blue")
    calls = [("write", {"path": "b", "content": "é new"}), ("read", {"path": "b"}), ("read", {"path": "a"})]
    model = each.model(["Looking.", *calls], "All done.", settings="thinking = true")
    report = each.run("Make b; my key is sk-test-12345")
    assert (report["status"], report["output"], report["tokens"]) == ("done", "All done.", 200)
    assert all(words in model.heard(0) for words in ("Use tabs.", "tea: Brew tea", "kettle is blue", "[redacted:"))
    assert {"read", "skill_load", "spawn"} <= set(model.offered()) and not {"bash", "ask_user"} & set(model.offered())
    assert "1\\té new" in model.heard() and "quince" in model.heard() and "Hmm." in model.heard()
    turns = each.ok("memory_browse", action="read", thread=report["task_id"])["entries"]
    assert [turn["content"][:15] for turn in turns] == ["User: Make b; m", "Assistant: All "]


def test_malformed_calls_go_back_as_errors(each):
    model = each.model(
        [("read", '{"path": "a'), ("no such.tool", {}), ("read", "[1]"), ("list_files", "")], "", "Sorry."
    )
    done = each.cli("run", "try")
    assert (done.returncode, done.stdout) == (0, "Sorry.\n")
    assert all(
        words in model.heard() for words in ("are not JSON", "unknown_tool", "must be a JSON object", "is empty")
    )


def test_pictures_reach_the_model_unless_its_server_refuses_them(each):
    server = f"[mcp.servers.f]\ncommand = '{sys.executable}'\nargs = ['{PROJECT}/tests/fixtures/foreign_server.py']"
    refusal = Raw((400, {}, {"error": {"message": "image input is not supported"}}))
    model = each.model([("mcp__f__media", {}), ("list_files", {})], refusal, "Seen.", settings=server)
    assert each.run("look", "--allow-mcp")["output"] == "Seen."
    assert "iVBORw0KGgo=" in model.heard(1) and "iVBORw0KGgo=" not in model.heard(2)


def test_retries_obey_retry_after(each):
    times = []

    def busy(_):
        times.append(time.monotonic())
        return Raw((429, {"Retry-After": "2"}, {"error": {"message": "slow down"}})) if len(times) == 1 else "Fine."

    each.model(busy)
    assert each.run("go")["output"] == "Fine." and times[1] - times[0] >= 2
    model = each.model(Raw((529, {"Retry-After": "Fri, 31 Dec 2100 23:59:59 GMT"}, "busy")))
    assert "asks to be left" in each.run("go")["error"] and len(model.bodies) == 1


def test_a_failing_server_is_named_and_the_conversation_is_kept(each):
    each.put("a", "quince")
    denial = Raw((401, {}, {"error": {"message": "sk-test-12345 is wrong"}}))
    model = each.model(("read", {"path": "a"}), Cut("Half an ans"), denial, "Whole.")
    first = each.run("first task")
    assert first["status"] == "failed" and "broke off" in first["error"] and "Half an ans" in first["output"]
    refused = each.cli("run", "again", "--continue")
    assert (
        refused.returncode == 1 and "refuses the key in MODEL_KEY" in refused.stderr and "12345" not in refused.stderr
    )
    assert each.run("and again", f"--resume={first['task_id']}")["output"] == "Whole."
    assert all(words in model.heard() for words in ("first task", "quince", "Half an ans"))


def test_no_model_is_used_unless_one_is_named(agent):
    agent.env["OPENAI_API_KEY"] = "sk-lying-around"
    done = agent.cli("run", "x")
    assert done.returncode == 2 and "--model" in done.stderr
    agent.configure("[model.providers.local]\nbase_url = 'http://127.0.0.1:1/v1'")
    assert "cannot be reached" in agent.run("x", "--model", "local/m")["error"]
    model = agent.model("Hi.", "Hi.")
    agent.run("x", "--model", "openai/org/other"), agent.run("x", "--model", "plain")
    assert [body["model"] for body in model.bodies] == ["org/other", "plain"]
    agent.fails("unavailable", "spawn", prompt="x", model="anthropic/any")


def test_limits_end_a_run_with_a_partial_report(agent):
    def wander(body):
        return ["Still looking.", ("glob", {"pattern": f"{len(body['messages'])}"})]

    for flags, says, requests in [(["--max-turns", "4"], "4 turns", 4), (["--max-tokens", "250"], "250 tokens", 3)]:
        model = agent.model(wander)
        report = agent.run("go", *flags)
        assert (report["status"], len(model.bodies)) == ("failed", requests) and says in report["error"]
        assert report["output"].startswith(f"Still looking.\n[{requests} calls so far")
    model = agent.model(lambda _: ("list_files", {}))
    assert "same call" in agent.run("go")["error"] and len(model.bodies) == 3 and "once more" in model.heard()
    sleep = Sleep()
    agent.model(("bash", {"command": str(sleep)}), "Back.")
    assert "time limit" in agent.run("go", "--timeout", "1", "--allow-process")["error"] and sleep.count() == 0
    assert agent.run("go on", "--continue")["output"] == "Back."


def test_old_output_is_trimmed_before_the_context_fills(each):
    for number in range(30):
        each.put(f"f{number}", f"start{number}\n" + "some filling words\n" * 300 + f"end{number}\n")
    reads = [("read", {"path": f"f{number}"}) for number in range(30)]
    too_long = Raw((400, {}, {"error": {"message": "prompt is too long"}}))
    model = each.model(*reads, too_long, "Read all.", settings="context_tokens = 12000")
    assert each.run("the first request", "--tools", "read")["output"] == "Read all."
    assert max(len(model.heard(number)) for number in range(32)) < 48_000 and len(model.heard()) < len(model.heard(-2))
    assert "the first request" in model.heard() and "end29" in model.heard() and "end0" not in model.heard()


def test_a_trim_that_does_not_help_is_not_kept_and_a_huge_message_blocks_nothing(agent):
    def limited(body):
        return Raw((413, {}, "no")) if len(json.dumps(body)) > 60_000 else "Noted."

    model = agent.model(limited)
    agent.run("one"), agent.run("two", "-c"), agent.run("three", "-c")
    assert agent.run("x" * 100_000, "-c")["status"] == "failed"
    assert agent.run("four", "-c")["status"] == "done" and "two" in model.heard()


def test_servers_that_do_not_stream_or_number_their_calls(agent):
    call = {"function": {"name": "glob", "arguments": {"pattern": "*"}}}
    whole = {"choices": [{"message": {"content": None, "tool_calls": [call, call]}, "finish_reason": "stop"}]}
    model = agent.model(Raw((200, {}, whole)), Raw((200, {}, "<html>a portal</html>")))
    assert "check model.base_url" in agent.run("go")["error"]
    assert len({message.get("tool_call_id") for message in model.bodies[1]["messages"][-2:]}) == 2


def test_ten_turns_use_one_connection(each):
    calls = [("glob", {"pattern": f"*.{number}"}) for number in range(9)]
    # Each response ends a moment after its last event, so a client that stops at that event loses the connection.
    model = each.model(*calls, "Done.", keep_alive=True, linger=0.02)
    assert each.run("go")["output"] == "Done."
    assert (len(model.bodies), model.site.connections) == (10, 1)


def test_a_response_that_stays_open_after_its_last_event_is_not_waited_for(each):
    each.model("Done.", keep_alive=True, linger=60)
    assert each.run("go", "--timeout", "20")["output"] == "Done."


def test_odd_fields_and_a_wrong_content_type_lose_nothing_else(agent):
    call = {"index": "a", "id": 7, "function": {"name": "glob", "arguments": {"pattern": "*"}}, "extra_content": [1]}
    delta = {"content": [3, {"text": "Looking."}], "reasoning_content": {}, "tool_calls": [call]}
    chunks = [
        {"choices": None, "usage": "none", "error": None},
        {"choices": [{"delta": delta, "finish_reason": 0}], "usage": {"prompt_tokens": -1, "completion_tokens": 5}},
    ]
    stream = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
    for content_type in ("text/event-stream", "text/plain"):
        model = agent.model(Raw((200, {"Content-Type": content_type}, stream)), "Done.")
        assert agent.run("go")["tokens"] == 105
        answer = model.bodies[1]["messages"][-2]
        (sent_back,) = answer["tool_calls"]
        assert (answer["content"], sent_back["extra_content"]) == ("Looking.", [1])
        assert sent_back["function"] == {"name": "glob", "arguments": '{"pattern":"*"}'}


def events(*chunks):
    stream = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
    return Raw((200, {"Content-Type": "text/event-stream"}, stream))


def test_a_later_null_does_not_erase_a_calls_signature(agent):
    signature = {"google": {"thought_signature": "signed"}}
    pieces = [
        {"index": 0, "id": "c1", "function": {"name": "glob"}, "extra_content": signature},
        {"index": 0, "function": {"arguments": '{"pattern": "*"}'}, "extra_content": None},
    ]
    model = agent.model(events(*({"choices": [{"delta": {"tool_calls": [piece]}}]} for piece in pieces)), "Done.")
    assert agent.run("go")["output"] == "Done."
    (sent_back,) = model.bodies[1]["messages"][-2]["tool_calls"]
    assert sent_back["extra_content"] == signature


def test_a_too_long_error_in_a_stream_is_known_in_any_case(agent):
    model = agent.model(events({"error": {"message": "Context Length exceeded"}}), "Retried.")
    report = agent.run("go")
    assert report["status"] == "failed" and "too long for the model" in report["error"]
    assert len(model.bodies) == 1


def test_thinking_blocks_go_back_verbatim(agent):
    blocks = [
        {"signature": "signed", "type": "thinking", "thinking": "Hmm.", "new_field": {"a": None}},
        {"type": "redacted_thinking", "data": "opaque"},
        {"type": "tool_use", "id": "t1", "name": "glob", "input": {"pattern": "*"}},
        {"type": "text", "text": "Looking."},
    ]
    agent.provider = "anthropic"
    model = agent.model(Raw((200, {}, {"type": "message", "content": blocks, "usage": None})), "Done.")
    assert agent.run("go")["output"] == "Done."
    assert json.dumps(model.bodies[1]["messages"][1]["content"]) == json.dumps(blocks)


def test_the_library_offers_the_same_loop(agent):
    agent.put("a", "quince")
    model = agent.model(("read", {"path": "a"}), "It says quince.")
    agent.binary = BUILD / "examples/agent"
    assert agent.cli("What is in a?").stdout == "Done: It says quince.\n" and "one sentence" in model.heard()


LLAMA = BUILD.parent / "llama"


def test_a_real_models_own_call_runs(rack):
    assert (LLAMA / "model.gguf").exists(), "scripts/test installs llama.cpp and its model"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_ready():
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/health").status == 200
        except OSError:
            return False

    command = [LLAMA / "bin/llama-server", "-m", LLAMA / "model.gguf", "--port", str(port), "--temp", "0", "--jinja"]
    command += ["--chat-template-file", PROJECT / "tests/fixtures/tool_calls.jinja", "-c", "2048"]
    with subprocess.Popen(command, env=rack.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(is_ready)
            rack.put("notes.txt", "quince")
            rack.configure(f"[model]\nbase_url = 'http://127.0.0.1:{port}/v1'\nname = 'm'\nmax_tokens = 60")
            done = rack.cli("run", "Read the file notes.txt", "--tools", "read", "--max-turns", "1", "--json")
        finally:
            server.kill()
    calls = [json.loads(line) for line in rack.cli("log", "--tool", "read", "--json").stdout.splitlines()]
    assert [(call["paths"], call["ok"]) for call in calls] == [(["notes.txt"], True)], done.stdout
    assert json.loads(done.stdout)["tokens"] > 100
