"""Sub-agents, ACP, plans and questions."""

import json
import re
import shutil
import subprocess
import sys
import threading

import pytest
from conftest import BINARY, BUILD, PROJECT, Sleep
from local_services import eventually
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

ACP = f"[acp.agents.a]\ncommand = '{sys.executable}'\nargs = ['{PROJECT}/tests/fixtures/acp_agent.py']\n"
TRUSTING = "[security.sub_agent_policy]\ndeny_above = 'T3'\n"


def obey(body):
    """Makes the call that the last prompt spells as JSON, and then answers with its result."""
    last = body["messages"][-1]
    return last["content"] if last["role"] == "tool" else tuple(json.loads(last["content"]))


def doing(tool, /, **arguments):
    return json.dumps([tool, arguments])


def acp(rack, *steps):
    report = rack.ok("acp_spawn", agent="a", prompt=json.dumps(steps))
    assert report["status"] == "done", report["error"]
    return json.loads(report["output"])


def over_mcp(rack, tool, arguments):
    with rack.serve() as server:
        return server.request("tools/call", {"name": tool, "arguments": arguments})["result"]["content"][0]["text"]


def by_library(rack, tool, arguments):
    command = [BUILD / "examples/one_call", tool, json.dumps(arguments)]
    return json.loads(subprocess.check_output(command, env=rack.env, cwd=rack.work))["text"]


ENTRANCES = {
    "library": by_library,
    "cli": lambda rack, tool, arguments: rack.call(tool, **arguments)["text"],
    "mcp": over_mcp,
    "call_tool": lambda rack, tool, arguments: rack.call("call_tool", name=tool, arguments=arguments)["text"],
    "script": lambda rack, *call: rack.call("execute", code=f"return callTool(...{json.dumps(call)})")["text"],
    "sub-agent": lambda rack, tool, arguments: rack.ok("spawn", prompt=doing(tool, **arguments))["output"],
    "acp": lambda rack, tool, arguments: str(acp(rack, [tool, arguments])),
}


@pytest.mark.parametrize("entrance", ENTRANCES)
def test_every_entrance_refuses_the_same_forbidden_call(agent, entrance):
    agent.model(obey, settings=ACP + "[security]\ndeny = ['write(secret/**)']")
    agent.flags += ["--allow-process", "--allow-agents"]
    refusal = ENTRANCES[entrance](agent, "write", {"path": "secret/f", "content": "x"})
    assert "denied" in refusal and "write(secret/**)" in refusal and agent.tree() == {}
    ENTRANCES[entrance](agent, "write", {"path": "f", "content": "x"})
    assert agent.get("f") == "x"


@pytest.mark.both_stores
def test_eight_at_once_lose_no_edit_and_a_ninth_waits(agent):
    together = threading.Barrier(9, timeout=30)

    def edit(body):
        number, turn = body["messages"][1]["content"], len(body["messages"]) // 2 - 1
        if turn == 0 and number != "8":
            together.wait()
        return (
            ("edit", {"path": "f", "old_text": f"<{number} {turn}>", "new_text": "done"}) if turn < 5 else "Finished."
        )

    agent.model(edit)
    agent.put("f", "".join(f"<{number} {turn}>\n" for turn in range(5) for number in range(9)))
    with agent.serve() as server:
        tasks = [server.data("sessions_spawn", prompt=str(number)) for number in range(9)]
        assert [task["status"] for task in tasks] == ["running"] * 8 + ["queued"]
        together.wait()
        assert {server.data("task_wait", task_id=task["task_id"])["status"] for task in tasks} == {"done"}
    assert agent.get("f") == "done\n" * 45


def test_a_child_has_fewer_rights_than_its_parent(agent):
    model = agent.model(obey)
    agent.flags += ["--allow-process"]
    write = {"path": "f", "content": "x"}
    for prompt, options, says in [
        (doing("bash", command="touch f"), {}, "sub_agent_policy.deny_above is T2"),
        (doing("spawn", prompt="x"), {}, "sub_agent_policy"),
        (doing("write", **write), {"subagent_type": "explore"}, "only reads"),
        (doing("call_tool", name="write", arguments=write), {"tools": ["call_tool"]}, "not among this agent's"),
    ]:
        assert says in agent.ok("spawn", prompt=prompt, **options)["output"]
    assert "read" in model.offered(4) and "write" in model.offered(0)
    assert agent.tree() == {} and "write" not in model.offered(4) and "bash" not in model.offered(0)
    agent.flags += ["--tools", "spawn,read"]
    assert "not among" in agent.ok("spawn", prompt=doing("write", **write), tools=["write"])["output"]


@pytest.mark.both_stores
def test_depth_is_limited_and_cancellation_reaches_every_descendant(agent):
    agent.model(obey, settings=TRUSTING)
    agent.flags += ["--allow-process"]
    sleep = Sleep()
    nested = doing("spawn", prompt=doing("spawn", prompt=doing("bash", command=str(sleep))))
    assert "3 deep" in agent.ok("spawn", prompt=doing("spawn", prompt=nested))["output"]
    with agent.serve() as server:
        sent = server.send("tools/call", {"name": "spawn", "arguments": {"prompt": nested}})
        eventually(sleep.count)
        server.write({"method": "notifications/cancelled", "params": {"requestId": sent}})
        eventually(lambda: not sleep.count())
        task = server.data("spawn", prompt=nested, background=True)["task_id"]
        eventually(sleep.count)
        assert server.data("task_cancel", task_id=task)["status"] == "cancelled"
        eventually(lambda: not sleep.count())


@pytest.mark.both_stores
def test_a_killed_task_is_cancelled_and_resumes_under_todays_rights(agent):
    sleep, agent.flags = Sleep(), ["--allow-process", "--allow-write"]
    model = agent.model(obey, settings=TRUSTING + "[shell]\nyield_secs = 1")
    with agent.serve() as server:
        task = server.data("spawn", prompt=doing("bash", command=str(sleep)), tools=["bash", "write"])
        assert task["status"] == agent.ok("task_status", task_id=task["task_id"])["status"] == "running"
        agent.fails("conflict", "send_message", task_id=task["task_id"], message="x")
        server.process.kill()
    task, message = task["task_id"], doing("write", path="f", content="x")
    assert agent.ok("task_wait", task_id=task)["status"] == "cancelled"
    agent.flags = ["--tools", "send_message"]
    agent.fails("denied", "send_message", task_id=task, message=message)
    agent.flags = []
    with agent.serve() as server:
        server.data("send_message", task_id=task, message=message)
        assert "--allow-write" in server.data("task_wait", task_id=task)["output"]
    assert "may or may not" in model.heard()
    agent.flags = ["--workspace", agent.outside]
    agent.fails("not_found", "task_status", task_id=task)


def test_a_record_of_format_1_resumes_and_a_newer_one_is_left_alone(agent):
    model, file = agent.model("Resumed."), agent.home / "state/tasks/t1.json"
    file.parent.mkdir(parents=True)
    stored = (PROJECT / "tests/fixtures/task-1.json").read_text().replace("/project", str(agent.work))
    file.write_text(stored.replace('"format": 1', '"format": 2'))
    agent.fails("unsupported", "spawn", task_id="t1", prompt="go on")
    file.write_text(stored)
    assert agent.ok("spawn", task_id="t1", prompt="go on")["tokens"] == 300
    assert "quince" in model.heard() and model.offered() == ["read"]


@pytest.mark.both_stores
def test_a_message_reaches_a_running_task(agent):
    sent = threading.Event()
    model = agent.model(lambda _: sent.wait(30) and "First.", "Second.")
    with agent.serve() as server:
        task = server.data("spawn", prompt="x", background=True)["task_id"]
        eventually(lambda: model.bodies)
        assert server.data("task_wait", task_id=task, timeout=0.01)["status"] == "running"
        assert "Queued" in server.text("send_message", task_id=task, message="also this")
        sent.set()
        assert server.data("task_wait", task_id=task)["output"] == "Second." and "also this" in model.heard()


def test_an_answer_is_held_to_its_schema(agent):
    schema = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}
    model = agent.model("No JSON", '{"n": "one"}', 'Here:\n```json\n{"n": 1}\n```', "a", "b", "c")
    report = agent.ok("spawn", prompt="count", output_schema=schema)
    assert (report["output_kind"], report["output"]) == ("json", {"n": 1}) and "/n" in model.heard()
    assert agent.ok("spawn", prompt="count", output_schema=schema)["status"] == "failed"
    agent.fails("invalid_arguments", "spawn", prompt="count", output_schema={"type": "nothing"})


@pytest.mark.parametrize(
    "profile, shown",
    [("default", "bash echo; sleep 0.5|"), ("web_extract", "bash|"), ("long_shell", r"bash .*\|\n\|exit 0")],
)
def test_observe_profiles(agent, profile, shown):
    agent.model(obey, settings=TRUSTING)
    agent.flags += ["--allow-process"]
    arguments, messages = {"prompt": doing("bash", command="echo; sleep 0.5"), "observe_profile": profile}, ""
    with agent.serve() as server:
        server.send("tools/call", {"name": "spawn", "arguments": arguments, "_meta": {"progressToken": 1}})
        while "params" in (message := json.loads(server.output.readline())):
            messages += message["params"]["message"] + "|"
    assert re.match(shown, messages) if profile == "long_shell" else messages == shown


def test_a_plan_is_found_in_prose_and_cut(agent):
    agent.model("Sure!", 'Plan [1]: {"summary": "s", "steps": ["a", {"title": "b"}, "c"], "risks": "r"} Good luck.')
    plan = agent.ok("plan_create", task="move", max_steps=2)["plan"]
    assert ([step["step"] for step in plan["steps"]], plan["risks"], plan["questions"]) == (["a", "b"], ["r"], [])


def test_every_acp_callback(shell):
    shell.configure(ACP)
    assert "--allow-agents" in shell.fails("denied", "acp_spawn", agent="a", prompt="[]")
    shell.flags += ["--allow-agents"]
    long = "x" * 50_000 + "\ntwo\nthree\n"
    shell.put("long", long), shell.put("crlf", "a\r\n"), shell.put(".env", "KEY=1")
    steps = [
        (["read", {"path": "long"}], long),
        (["read", {"path": "long", "line": 2, "limit": 1}], "two\n"),
        (["write", {"path": "crlf", "content": "a\nb\n"}], None),
        (
            ["run", {"command": "echo $GREETING; sleep 0.2; echo é123; exit 3", "output_byte_limit": 5}],
            [3, "123\n", True],
        ),
        (["run", {"command": "echo", "args": ["$GREETING"]}], [0, "$GREETING\n", False]),
        (["run", {"command": "sleep 60", "kill": True}], [None, "", False]),
        (["permit", {"kind": "edit", "locations": [{"path": str(shell.work / "crlf")}]}], "allow_once"),
        (["permit", {"kind": "edit", "locations": [{"path": str(shell.outside / "f")}]}], "reject_once"),
        (["permit", {"kind": "execute", "raw_input": {"command": "touch made"}}], "allow_once"),
        (["permit", {"kind": "execute", "raw_input": {"command": "git push --force"}}], "reject_once"),
        (["permit", {"kind": "delete", "locations": [{"path": str(shell.work)}]}], "reject_once"),
        (["permit", {"kind": "other"}], "reject_once"),
    ]
    assert acp(shell, *(step for step, _ in steps)) == [result for _, result in steps]
    assert shell.get("crlf") == "a\r\nb\r\n" and "made" not in shell.tree()
    shell.configure(ACP + "write_roots = ['docs']")
    shell.flags.remove("--allow-process")
    refused = acp(
        shell, ["read", {"path": ".env"}], ["write", {"path": "f", "content": ""}], ["run", {"command": "true"}]
    )
    assert [result.startswith("error denied") for result in refused] == [True] * 3


def test_an_acp_agent_that_crashes_or_hangs(rack):
    rack.flags = ["--allow-agents"]
    rack.configure(ACP)
    assert "exited with 7. out of cheese" in rack.ok("acp_spawn", agent="a", prompt='[["crash", {}]]')["error"]
    rack.configure(
        ACP
        + f"[acp.agents.mute]\ncommand = '{shutil.which('sleep')}'\nargs = ['60']\n[tools.acp_spawn]\ntimeout_secs = 4"
    )
    assert "time limit" in rack.ok("acp_spawn", agent="a", prompt='[["hang", {}]]')["error"] and "told" in rack.tree()
    assert "time limit" in rack.ok("acp_spawn", agent="mute", prompt="x")["error"]


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_questions_and_a_childs_approvals_reach_the_clients_user(agent, mode):
    agent.model(obey)
    forms = []

    async def fill(_, params):
        forms.append(params)
        content = (
            {"answer1": "Red", "answer2": ["S"], "other2": "XL"} if "Colour?" in params.message else {"allow": "once"}
        )
        return ElicitResult(action="decline" if "Really?" in params.message else "accept", content=content)

    server = StdioServerParameters(command=str(BINARY), args=["serve", "--ask"], env=agent.env, cwd=agent.work)
    async with Client(server, mode=mode, elicitation_callback=fill) as client:
        questions = [
            {"question": "Colour?", "options": [{"label": "Red", "description": "warm"}, "Blue"]},
            {"question": "Sizes?", "options": ["S", "M"], "multiSelect": True},
        ]
        answered = await client.call_tool("ask_user_question", {"questions": questions})
        assert answered.content[0].text == 'Colour? Red\nSizes? ["S","XL"]' and "Red: warm" in forms[0].message
        assert "no answer came" in (await client.call_tool("ask_user", {"question": "Really?"})).content[0].text
        await client.call_tool("spawn", {"prompt": doing("write", path="f", content="x")})
    assert agent.get("f") == "x" and "Allow write" in forms[-1].message
