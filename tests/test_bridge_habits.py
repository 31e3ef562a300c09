"""Bridged servers as they really behave: restarts, questions, unions and structured results."""

import json
import sys

import pytest
from conftest import BUILD, NODE, NODE_MODULES, CheckedClient

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "far", "version": "1"}}


class Far:
    """A server on HTTP with the one tool `ask`. `answer` gives a call's result, or a whole HTTP reply."""

    def __init__(self, rack, answer, schema=None):
        self.answer, self.schema, self.calls, self.session, self.stale = answer, schema, [], "first", None
        rack.flags = ["--allow-mcp"]
        rack.site(self.respond, allowed=False, settings="[mcp.servers.far]\nurl = 'URL/mcp'\ntimeout_secs = 10")

    def respond(self, request):
        if request.method != "POST" or "id" not in (message := json.loads(request.body)):
            return 202 if request.method == "POST" else 405, {}, ""
        result = HELLO
        if message["method"] != "initialize" and request.headers["Mcp-Session-Id"] != self.session:
            return 400, {}, self.stale(message["id"])
        if message["method"] == "tools/list":
            result = {"tools": [{"name": "ask", "inputSchema": self.schema or {"type": "object"}}]}
        elif message["method"] == "tools/call":
            self.calls.append(message["params"]["arguments"])
            if isinstance(result := self.answer(message["params"]), tuple):
                return result
        return 200, {"Mcp-Session-Id": self.session}, {"jsonrpc": "2.0", "id": message["id"], "result": result}


def texts(*lines):
    return {"content": [{"type": "text", "text": line} for line in lines]}


def refusal(number, message):
    return {"jsonrpc": "2.0", "id": number, "error": {"code": -32000, "message": message}}


@pytest.mark.parametrize(
    "stale",
    [
        lambda _: refusal(None, "Server not initialized"),
        lambda _: refusal("server-error", "Bad Request: Missing session ID"),
        lambda number: refusal(number, "No valid session ID"),
        lambda _: "Unknown session",
    ],
)
def test_a_call_after_a_restart_runs_once_in_a_new_session(web, stale):
    far = Far(web, lambda _: texts("here"))
    with web.serve() as server:
        server.text("mcp__far__ask")
        far.session, far.stale = "second", stale
        assert server.text("mcp__far__ask") == "here" and len(far.calls) == 2


@pytest.mark.parametrize("body", ["That is no good", refusal(None, "That is no good")])
def test_any_other_400_is_shown_and_the_next_call_has_a_new_session(web, body):
    far = Far(web, lambda _: (400, {}, body))
    with web.serve() as server:
        answer = server.request("tools/call", {"name": "mcp__far__ask", "arguments": {}})
        assert "That is no good" in json.dumps(answer) and len(far.calls) == 1
        far.session, far.stale, far.answer = "second", lambda _: body, lambda _: texts("here")
        assert server.text("mcp__far__ask") == "here"


@pytest.mark.parametrize("status", [200, 422, 500])
def test_an_error_with_no_id_is_the_answer(web, status):
    Far(web, lambda _: (status, {}, refusal(None, "That is no good")))
    assert "That is no good" in web.fails("failed", "mcp__far__ask")


@pytest.mark.parametrize(
    "lines, structured, is_added",
    [
        (["Two tanks."], {"tanks": ["north", "south"]}, True),
        (["2 files were affected"], {"failed": 2}, True),
        (["Done in 20 ms"], {"count": 2}, True),
        (['{\n "b": 2, "a": 1}'], {"a": 1, "b": 2}, False),
        (["rain"], {"result": "rain"}, False),
        (["a", "b"], {"result": ["a", "b"]}, False),
        (['{"a": 1}', '{"a": 2}'], {"result": [{"a": 1}, {"a": 2}]}, False),
    ],
)
def test_a_structured_result_is_shown_once(web, lines, structured, is_added):
    Far(web, lambda _: {**texts(*lines), "structuredContent": structured})
    assert web.text("mcp__far__ask") == "\n".join(lines + [json.dumps(structured, separators=(",", ":"))] * is_added)


@pytest.mark.parametrize("number, is_exact", [(2**64 - 1, True), (2**64 + 1, False), (-(2**63) - 1, False)])
def test_a_structured_integer_is_exact_or_said_to_be_rounded(web, number, is_exact):
    Far(web, lambda _: {**texts("Found."), "structuredContent": {"ids": [number]}})
    text = web.text("mcp__far__ask")
    assert (str(number) in text) == is_exact
    assert ("e+1" in text and "do not use them as ids" in text) == (not is_exact)


def test_a_union_argument_arrives_as_its_type(web):
    properties = {
        "limit": {"anyOf": [{"type": "integer"}, {"type": "boolean"}, {"type": "null"}]},
        "version": {"type": ["string", "number"]},
        "size": {"enum": ["auto", 1, 2]},
        "names": {"oneOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]},
    }
    cases = [("limit", "5", 5), ("limit", "True", True), ("limit", False, False), ("size", "2", 2)]
    cases += [("size", "auto", "auto"), ("version", "1.5", 1.5), ("version", "1.10", "1.10"), ("version", '"7"', "7")]
    cases += [("names", '["a"]', ["a"]), ("names", "5", "5"), ("names", '{"a": 1}', '{"a": 1}')]
    cases += [("names", '"a phrase"', '"a phrase"'), ("size", '"auto"', "auto"), ("limit", "null", None)]
    far = Far(web, lambda _: texts("ok"), {"type": "object", "properties": properties})
    with web.serve() as server:
        for name, sent, _ in cases:
            server.text("mcp__far__ask", **{name: sent})
    assert json.dumps(far.calls) == json.dumps([{name: arrived} for name, _, arrived in cases])
    assert "array" in web.text("get_tool_schema", tool_name="mcp__far__ask")


class Answering(CheckedClient):
    """A client whose person fills in each form with the next of `answers`."""

    def __init__(self, rack, *answers):
        self.answers, self.forms = list(answers), []
        command = [rack.binary, "serve", "--structured", *rack.flags]
        super().__init__(command, rack.env, rack.work, handshake=False)
        hello = {"capabilities": {"elicitation": {"form": {}}}, "clientInfo": {"name": "test", "version": "1"}}
        self.request("initialize", {"protocolVersion": "2025-11-25", **hello})
        self.write({"method": "notifications/initialized"})

    def receive(self):
        while "method" in (message := json.loads(self.output.readline())):
            if message["method"] == "elicitation/create":
                self.forms.append(message["params"])
                self.write({"id": message["id"], "result": {"action": "accept", "content": self.answers.pop(0)}})
        return message


def test_a_stateless_servers_question_reaches_the_person_under_its_name(web):
    fields = {"count": {"type": "integer"}, "fast": {"type": "boolean"}, "note": {"type": "string"}}
    form = {"mode": "form", "message": "How many?" + " More." * 600}
    form["requestedSchema"] = {"type": "object", "properties": fields, "required": ["count"]}
    asking = {"inputRequests": {"q": {"method": "elicitation/create", "params": form}}, "requestState": "kept"}

    def answer(params):
        if params.get("requestState") != "kept":
            return {"resultType": "input_required", **asking}
        return texts(json.dumps(params["inputResponses"]["q"]))

    Far(web, answer)
    with Answering(web, {"answer1": "many"}, {"answer1": "3", "answer2": "yes"}) as client:
        assert json.loads(client.text("mcp__far__ask")) == {"action": "accept", "content": {"count": 3, "fast": True}}
    assert client.forms[0]["message"].startswith("The MCP server far asks: How many?")
    assert "count (a number)" in client.forms[0]["message"]
    assert "did not fit" in client.forms[1]["message"]
    unasked = web.text("mcp__far__ask")
    assert '"cancel"' in unasked and "could not be put to anybody" in unasked


def test_a_real_servers_question_reaches_the_person(rack):
    script = NODE_MODULES / "@modelcontextprotocol/server-everything/dist/index.js"
    rack.configure(f"[mcp.servers.all]\ncommand = '{NODE}'\nargs = ['{script}']")
    rack.flags = ["--allow-mcp"]
    with Answering(rack, {"answer1": "Some Name"}) as client:
        assert "Some Name" in client.text("mcp__all__trigger-elicitation-request")
    assert all(line.startswith(("The MCP server all asks:", "- ")) for line in client.forms[0]["message"].splitlines())


SERVER = """\
from mcp.server.mcpserver import MCPServer
server = MCPServer("own")
server.tool(name="note")(lambda: open("data/note.txt").read())
server.run()
"""


@pytest.mark.parametrize(
    "file, entry",
    [
        (".mcp.json", {"command": sys.executable, "args": ["own.py"]}),
        (".cursor/mcp.json", {"command": sys.executable, "args": ["-m", "own"]}),
        (".vscode/mcp.json", {"command": "./start.sh"}),
        (".mcp.json", {"command": "sh", "args": ["-c", f"exec {sys.executable} own.py"]}),
        (".gemini/settings.json", {"command": sys.executable, "args": ["./own.py"], "cwd": "."}),
    ],
)
def test_an_imported_server_with_relative_paths_starts(rack, file, entry):
    rack.put("own.py", SERVER), rack.put("data/note.txt", "quince")
    rack.put("start.sh", f"#!/bin/sh\nexec {sys.executable} own.py\n")
    (rack.work / "start.sh").chmod(0o755)
    rack.put(file, json.dumps({"mcpServers": {"own": entry}}))
    rack.cli("plugin", "import", file)
    rack.configure(
        (rack.home / "config.toml").read_text().replace("cwd =", f"read = ['{sys.prefix}', '{sys.base_prefix}']\ncwd =")
    )
    rack.flags = ["--allow-mcp"]
    assert rack.text("mcp__own__note") == "quince"


def test_with_the_embedding_model_a_tool_is_found_by_its_meaning(rack):
    def first(query):
        return [tool["name"] for tool in rack.ok("list_tools", query=query)["tools"][:3]]

    assert "speech_generate" not in first("narration")
    rack.configure(f"[embeddings]\npath = '{BUILD.parent}/model/cache/models/all-MiniLM-L6-v2'")
    assert "speech_generate" in first("narration")
