"""One mechanism, reached through MCP in both eras and from a terminal."""

import json
import os
import pty
import subprocess

import anyio
import pytest
from loopback import Site, page
from mcp.types import ElicitResult
from test_mcp import connect, eras

pytestmark = pytest.mark.anyio
MODERN = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
}


class Person:
    def __init__(self, *answers):
        self.answers, self.asked = list(answers), []

    async def __call__(self, context, question):
        self.asked.append(question.message)
        answer = self.answers.pop(0)
        answer = answer() if callable(answer) else answer
        if answer in ("decline", "cancel"):
            return ElicitResult(action=answer)
        return ElicitResult(action="accept", content={"allow": answer})


async def outcomes(rack, mode, person, *calls, flags=()):
    async with connect(rack, mode, "serve", "--ask", "--structured", *flags, elicitation_callback=person) as client:
        assert {"write", "bash"} <= {tool.name for tool in (await client.list_tools()).tools}
        results = [(await client.call_tool(tool, arguments)).structured_content for tool, arguments in calls]
    assert person.answers == []
    return ["ok" if result["ok"] else result["error"]["code"] for result in results]


def logged(rack):
    return [json.loads(line).get("approval") for line in rack.cli("log", "--json").stdout.splitlines()]


def bash(command, **more):
    return "bash", {"command": command, **more}


@eras
async def test_a_running_command_can_have_a_person_asked_about_a_host(rack, mode, version):
    person = Person("workspace", "once")
    with Site(lambda _: page("welcome")) as site:
        assert await outcomes(rack, mode, person, bash(f"curl -so page {site.url}")) == ["ok"]
    assert rack.get("page") == "welcome" and f"waits to connect to {site.address}" in person.asked[1]


@eras
async def test_once_means_once_and_the_question_shows_what_would_happen(rack, mode, version):
    rack.put("f", "old\n")
    person, edit = (
        Person("once", "decline", "once", "cancel", "no"),
        {"path": "f", "old_text": "old", "new_text": "new"},
    )
    calls = [bash("touch a", env={"K": "v"}), bash("touch b # \x1b[2K"), ("edit", edit), ("edit", edit)]
    calls += [("write", {"path": "f", "content": "x"})] * 2
    assert await outcomes(rack, mode, person, *calls) == ["ok", "denied", "ok", "no_match", "denied", "denied"]
    assert set(rack.tree()) == {"a", "f"} and rack.get("f") == "new\n"
    assert "touch a" in person.asked[0] and "K=v" in person.asked[0] and "\x1b" not in person.asked[1]
    assert "-old\n+new" in person.asked[2] and "-new\n+x" in person.asked[3]
    assert logged(rack) == ["once", "client declined", "once", None, "client declined", "no"]


@eras
async def test_only_a_chosen_yes_approves(rack, mode, version):
    contents, forms = [None, {}, {"answer": "no"}, {"allow": "yes"}, {"allow": True}], []
    replies = [content for content in contents for _ in range(2)]

    async def careless(context, form):
        forms.append(form.requested_schema)
        return ElicitResult(action="accept", content=replies.pop(0))

    async with connect(rack, mode, "serve", "--ask", elicitation_callback=careless) as client:
        for call in [bash("touch f"), bash("touch f", unsandboxed=True)] * len(contents):
            assert "client declined" in (await client.call_tool(*call)).content[0].text
    assert rack.tree() == {} and logged(rack) == ["client declined"] * 10
    assert [form["properties"]["allow"]["enum"] for form in forms[:2]] == [
        ["no", "once", "session", "workspace", "always"],
        ["no", "once"],
    ]
    assert all(form["required"] == ["allow"] and "default" not in form["properties"]["allow"] for form in forms)


@pytest.mark.parametrize(
    ("event", "said", "word"),
    [
        ("error", "cannot ask", "client cannot ask"),
        ("signal", "server stopped", "server stopped"),
        ("hang up", None, "server stopped"),
    ],
)
def test_a_question_that_nobody_saw_is_not_logged_as_a_refusal(rack, event, said, word):
    rack.flags = ["--ask"]
    with rack.serve(handshake=False) as server:
        hello = {"protocolVersion": "2025-11-25", "clientInfo": {"name": "test", "version": "1"}}
        server.request("initialize", {**hello, "capabilities": {"elicitation": {"form": {}}}})
        server.write({"method": "notifications/initialized"})
        server.send("tools/call", {"name": "bash", "arguments": {"command": "touch f"}})
        form = json.loads(server.output.readline())
        if event == "error":
            server.write({"id": form["id"], "error": {"code": -32601, "message": "no such method"}})
        elif event == "signal":
            server.process.terminate()
        if said:
            assert said in server.receive()["result"]["content"][0]["text"]
    assert rack.tree() == {} and logged(rack) == [word]


async def test_always_holds_in_its_workspace_only_and_can_be_taken_back(rack):
    rack.configure("# my note\n")
    person, write = Person("always"), {"path": "f", "content": ""}
    assert await outcomes(rack, "auto", person, ("write", write)) == ["ok"]
    assert f"write(./**), in the workspace {rack.work} only" in person.asked[0]
    rack.flags = ["--workspace", rack.outside]
    assert rack.verdict("write", **write) == "ask"
    assert rack.cli("approvals", "remove", "write(./**)", *rack.flags).returncode == 2
    rack.flags = []
    [saved] = json.loads(rack.cli("approvals", "--json").stdout)
    assert (saved["workspace"], saved["value"]) == (str(rack.work), "write(./**)")
    with rack.serve() as server:
        server.call("write", **write)
        assert "write(./**)" in rack.cli("approvals", "remove", saved["id"]).stdout
        with pytest.raises(RuntimeError, match="denied"):
            server.call("write", **write)
    assert (rack.home / "config.toml").read_text().strip() == "# my note"


def test_a_saved_rule_about_a_tool_that_is_gone_stops_nothing(rack):
    rack.configure(f"[approvals.'{rack.work}']\nallow = ['gone', 'write(./**)']")
    rack.flags = []
    assert rack.verdict("write", path="f", content="") == "allow"
    assert rack.cli("approvals", "remove", "--all").returncode == 0
    assert rack.cli("approvals", "--json").stdout == "[]\n"


@eras
async def test_lasting_answers_cover_a_prefix_or_a_folder(rack, mode, version):
    rack.configure("# my note\n")
    (rack.outside / "a").write_text("a")
    person = Person("session", "decline", "always", "decline", "always", "decline")
    read, write = ("read", {"path": "../outside/a"}), lambda path: ("write", {"path": path, "content": ""})
    calls = [
        bash("git status"),
        bash("git status -s"),
        bash("git stash"),
        write("s[1]/a"),
        write("s[1]/b/c"),
        write("c"),
    ]
    calls += [read, read, write("../outside/a")]
    assert await outcomes(rack, mode, person, *calls) == ["ok", "ok", "denied"] * 3
    assert "# my note" in (rack.home / "config.toml").read_text()
    rack.flags = []
    later = [rack.verdict(tool, **arguments) for tool, arguments in (bash("git status"), write("s[1]/d"), read)]
    assert later == ["ask", "allow", "allow"]


async def test_a_lasting_answer_covers_no_more_than_was_shown(rack):
    calls = [bash("true"), bash("true", network=True), bash("cat", tty=True, background=True)]
    calls += [("job", {"action": "write", "job_id": "j1", "input": "a\n"})]
    person = Person("session", "decline", "once", "always")
    assert await outcomes(rack, "auto", person, *calls) == ["ok", "denied", "ok", "ok"]
    assert rack.cli("tools").returncode == 0


async def test_a_destructive_call_is_only_ever_approved_once(rack):
    rack.configure("[sandbox]\nwrite_roots = []")
    unconfined = bash("touch ../outside/f", unsandboxed=True)
    assert await outcomes(rack, "auto", Person("always", "decline"), unconfined, unconfined) == ["ok", "denied"]
    assert (rack.outside / "f").exists() and "allow" not in (rack.home / "config.toml").read_text()


async def test_a_private_page_that_was_approved_once_can_be_used_but_not_loaded_again(web):
    site = web.site(lambda _: page("<button>Go</button>"), allowed=False)
    person = Person("once", "no")
    calls = [
        ("browser", {"action": "open_tab", "url": site.url}),
        ("browser", {"action": "click", "selector": "button"}),
        ("browser", {"action": "navigate", "url": site.url + "/again"}),
    ]
    assert await outcomes(web, "auto", person, *calls, flags=["--allow-external"]) == ["ok", "ok", "denied"]
    assert len(person.asked) == 2 and "/again" in person.asked[1]
    assert "/again" not in [request.path for request in site.requests]


async def test_an_approval_lapses_when_the_file_or_the_settings_change_meanwhile(rack):
    rack.put("f", "seen\n")
    person = Person(
        lambda: rack.put("f", "unseen\n") and "once",
        lambda: rack.configure("[tools.write]\nenabled = false") or "once",
    )
    write = ("write", {"path": "f", "content": "x"})
    assert await outcomes(rack, "legacy", person, write, write) == ["conflict", "denied"]
    assert rack.get("f") == "unseen\n"


async def test_no_answer_in_time_and_nobody_to_ask_both_deny(rack):
    rack.configure("[security]\napproval_timeout_secs = 1")

    async def away(context, question):
        await anyio.sleep_forever()

    for options, said in [({"elicitation_callback": away}, "within 1s"), ({}, "--allow-process")]:
        async with connect(rack, "legacy", "serve", "--ask", **options) as client:
            assert said in (await client.call_tool(*bash("touch f"))).content[0].text
    rack.flags = []
    assert "--ask" in rack.fails("denied", "bash", command="touch f")
    assert rack.tree() == {} and logged(rack) == ["none in time", "client cannot ask", "nobody to ask"]


def test_a_stateless_approval_cannot_be_forged_moved_or_replayed(rack):
    rack.flags = ["--ask"]
    with rack.serve(handshake=False) as server:

        def call(command, **more):
            params = {"name": "bash", "arguments": {"command": command}, "_meta": MODERN, **more}
            return server.request("tools/call", params)["result"]

        question = call("echo x >> f")
        yes = {
            "inputResponses": {
                key: {"action": "accept", "content": {"allow": "once"}} for key in question["inputRequests"]
            }
        }
        state = question["requestState"]
        assert call("echo x >> f", **yes)["resultType"] == "input_required"
        assert call("echo x >> f", requestState="0" * 32, **yes)["isError"]
        assert call("echo y >> f", requestState=state, **yes)["isError"]
        assert not call("echo x >> f", requestState=state, **yes)["isError"]
        assert call("echo x >> f", requestState=state, **yes)["isError"]
    assert rack.get("f") == "x\n"


@pytest.mark.parametrize(("typed", "status", "saved"), [("what\ny\n", 0, False), ("a\n", 0, True), ("\n", 1, False)])
def test_the_terminal(rack, typed, status, saved):
    keyboard, terminal = pty.openpty()
    command = ["setsid", "--ctty", "--wait", rack.binary, "call", "bash", "command=touch f"]
    with subprocess.Popen(
        command, env=rack.env, cwd=rack.work, stdin=terminal, stdout=terminal, stderr=terminal
    ) as call:
        shown = b""
        while b"[N] no" not in shown:
            shown += os.read(keyboard, 4096)
        os.write(keyboard, typed.encode())
        assert call.wait(20) == status
    os.close(keyboard)
    os.close(terminal)
    assert b"touch f" in shown and (rack.work / "f").exists() == (status == 0)
    assert (rack.home / "config.toml").exists() == saved
