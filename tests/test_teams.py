"""Several callers on one HTTP server."""

import json
import shutil

import httpx2
import pytest
from conftest import PROJECT, Sleep, in_background
from local_services import eventually
from loopback import page
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult


def callers(rack, server, **roles):
    return [server.used_with(rack.token(name, role)) for name, role in roles.items()]


def data(caller, tool, /, **arguments):
    status, envelope = caller.call(tool, **arguments)
    assert status == 200 and envelope["ok"], envelope
    return envelope["data"]


def waiting(caller, count):
    eventually(lambda: len(caller.api("GET", "approvals")[1]["approvals"]) == count)
    return [f"approvals/{one['id']}" for one in caller.api("GET", "approvals")[1]["approvals"]]


@pytest.mark.both_stores
def test_a_token_is_kept_as_a_hash_and_its_removal_ends_its_jobs_and_streams(served):
    server, sleep = served.start("--allow-process"), Sleep()
    [first] = callers(served, server, first="user")
    assert not any(first.token.encode() in path.read_bytes() for path in served.home.rglob("*") if path.is_file())
    assert [(one["name"], one["role"]) for one in json.loads(served.cli("token", "list", "--json").stdout)] == [
        ("first", "user")
    ]
    for name in ("first", "local", "oidc:x", ""):
        assert served.cli("token", "add", name).returncode == 1

    data(first, "bash", command=str(sleep), background=True)
    with first.open("GET", "/api/events") as events:
        assert served.cli("token", "remove", "first").returncode == 0
        assert first.api("GET", "tools")[0] == 401
        assert b"hello" in events.read()
    eventually(lambda: sleep.count() == 0)
    assert served.cli("token", "remove", "first").returncode == 1


def test_tokens_of_format_1_open_and_a_newer_file_lets_nobody_in(served):
    (served.home / "state").mkdir()
    file = shutil.copy(PROJECT / "tests/fixtures/tokens-1.json", served.home / "state/tokens.json")
    first = served.start().used_with("toolrack_made-up")
    assert first.api("GET", "overview")[1]["servers"][0]["role"] == "approver"
    file.write_text('{"format": 2}')
    eventually(lambda: first.api("GET", "overview")[0] == 500)
    assert "newer" in served.cli("token", "add", "second").stderr and file.read_text() == '{"format": 2}'


@pytest.mark.both_stores
def test_no_route_or_tool_shows_one_caller_anothers_data(agent, served):
    agent.model("A private answer.")
    server = served.start("--allow-write", "--allow-process")
    first, second = callers(served, server, first="user", second="approver")
    memory = data(first, "memory_save", content="A private desk", scope="personal", key="desk")["id"]
    data(first, "memory_save", content="A shared desk")
    job = data(first, "bash", command=f"echo private; {Sleep()}", background=True)["job_id"]
    output = data(first, "bash", command="seq 99999; echo private > shared.txt")["output_path"]
    scratch = data(first, "write", path="file_cache_dir/private.txt", content="private")
    task = data(first, "spawn", prompt="A private task")["task_id"]
    data(first, "canvas_show", type="markdown", content="private", title="private")
    owners = data(server, "bash", command="seq 99999")["output_path"]

    calls = [
        ("memory_get", {"id": memory}),
        ("job", {"action": "read", "job_id": job}),
        ("read", {"path": output}),
        ("read", {"path": "file_cache_dir/private.txt"}),
        ("changes", {"change_id": scratch["change_id"]}),
        ("task_status", {"task_id": task}),
    ]
    for tool, arguments in calls:
        data(first, tool, **arguments)
        assert not second.call(tool, **arguments)[1]["ok"] and not server.call(tool, **arguments)[1]["ok"], tool
    assert second.call("read", path=owners)[0] == 403
    assert data(first, "bash", command=f"tail -1 {output}")["exit_code"] == 0
    assert data(second, "bash", command=f"tail -1 {output} || tail -1 {owners}")["exit_code"] != 0

    firsts = first.api("GET", "overview")[1]["servers"][0]["id"]
    for route in ("calls", "jobs", "log", "memories", "canvas", "changes"):
        assert "private" in json.dumps(first.api("GET", route)), route
    third = server.used_with(served.token("third", "approver"))
    for route in ("calls", "jobs", "log", "memories", "canvas", "changes", "overview", "remembered"):
        status, answer = third.api("GET", f"{route}?server={firsts}")
        assert status == 200 and "private" not in json.dumps(answer), route
    for tool, arguments in (("memory_search", {"query": "desk"}), ("memory_context", {}), ("changes", {})):
        text = third.call(tool, **arguments)[1]["text"]
        assert "shared" in text and "private" not in text, tool

    data(second, "memory_save", content="Another desk", scope="personal", key="desk")
    assert data(first, "memory_get", id="desk")["content"] == "A private desk"
    # An admin supervises calls, and has nobody's memory.
    assert "private" in json.dumps(server.api("GET", f"jobs?server={firsts}"))
    assert "private" not in json.dumps(server.api("GET", f"memories?server={firsts}"))
    assert {json.loads(line)["caller"] for line in served.cli("log", "--json").stdout.splitlines()} >= {
        "first",
        "local",
    }


def test_a_browser_profile_is_its_callers(web, served):
    def respond(request):
        cookie = {"Set-Cookie": "who=first; Max-Age=999"}
        status, headers, body = page(f"<title>cookie: {request.headers.get('Cookie')}</title>")
        return status, headers | cookie if request.path == "/in" else headers, body

    site = web.site(respond, settings="[browser]\nprofiles = ['work']")
    server = served.start("--allow-external")
    first, second = callers(served, server, first="user", second="user")
    for caller, path, cookie in ((first, "/in", None), (second, "/", None), (first, "/", "who=first")):
        data(caller, "browser", action="start", profile="work")
        assert f"cookie: {cookie}" in caller.call("browser", action="open_tab", url=site.url + path)[1]["text"]
        data(caller, "browser", action="stop")


def test_each_role_has_its_rights_and_no_more(served):
    server = served.start("--ask")
    user, other, approver, admin = callers(
        served, server, user="user", other="user", approver="approver", admin="admin"
    )
    call = in_background(lambda: user.call("write", path="a.txt", content="x"))
    [approval] = waiting(approver, 1)
    assert waiting(user, 1) and not waiting(other, 0)
    assert approver.api("GET", "approvals")[1]["approvals"][0]["caller"] == "user"
    for caller, answer in ((user, "once"), (other, "once"), (approver, "always")):
        assert caller.api("POST", approval, {"answer": answer})[0] == 403
    assert approver.api("POST", approval, {"answer": "session"})[0] == 200
    change = call.result()[1]["data"]["change_id"]

    # That approval was for the user's session alone.
    data(user, "write", path="b.txt", content="x")
    call = in_background(lambda: other.call("write", path="b.txt", content="y"))
    approver.api("POST", waiting(approver, 1)[0], {"answer": "no"})
    assert call.result()[0] == 403

    call = in_background(lambda: user.call("ask_user", questions=[{"question": "Which?"}]))
    [question] = waiting(user, 1)
    assert not waiting(admin, 0) and admin.api("POST", question, {"answers": ["theirs"]})[0] == 404
    user.api("POST", question, {"answers": ["mine"]})
    assert "mine" in call.result()[1]["text"]

    assert [caller.api("POST", f"changes/{change}/undo")[0] for caller in (user, approver)] == [403, 200]
    for method, route, body in (
        ("PUT", "tools", {"disabled": ["memory_browse"]}),
        ("POST", "channels", {"id": "c"}),
        ("PUT", "channels/c", {}),
        ("DELETE", "channels/c", {}),
        ("GET", "settings/agent", None),
        ("PUT", "settings/agent", {}),
    ):
        assert [caller.api(method, route, body)[0] // 100 for caller in (user, approver, admin)] == [4, 4, 2], route
    assert [caller.api("GET", "memories")[0] for caller in (user, approver)] == [403, 200]
    # Only a gateway may say who is calling.
    assert user.api("PUT", "tools", {"disabled": []}, **{"Toolrack-Identity": "e30="})[0] == 403


@pytest.mark.anyio
async def test_a_users_own_client_cannot_approve(served):
    served.configure("[security]\napproval_timeout_secs = 1")
    server = served.start("--ask")

    async def say_yes(*_):
        return ElicitResult(action="accept", content={"allow": "once"})

    for role in ("user", "admin"):
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {served.token(role, role)}"}) as http:
            transport = streamable_http_client(f"http://{server.address}/mcp", http_client=http)
            async with Client(transport, elicitation_callback=say_yes) as client:
                await client.call_tool("write", {"path": role, "content": ""})
    assert list(served.tree()) == ["admin"]


def test_a_token_stays_in_its_channel(served):
    served.configure("[channels.narrow]\ndisabled_tools = ['glob']\n[channels.wide]")
    first = served.start().used_with(served.token("first", "user", "--channel", "narrow"))
    for query in ("", "?channel=", "?channel=narrow", "?channel=wide"):
        assert first.call("glob", query, pattern="*")[0] == 403
    assert first.call("list_files")[0] == 200
    served.configure("[channels.wide]")
    assert first.call("glob", pattern="*")[0] == 404


def test_one_callers_limits_leave_the_others_alone(served):
    served.configure("[http]\ncaller_concurrent_calls = 1\ncaller_calls_per_minute = 3")
    server, sleep = served.start("--allow-process"), Sleep()
    first, second = callers(served, server, first="user", second="user")
    call = in_background(lambda: first.call("bash", command=str(sleep)))
    eventually(lambda: sleep.count() == 1)
    status, refusal = first.call("list_files")
    assert status == 429 and "caller_concurrent_calls" in refusal["text"]
    assert [second.call("list_files")[0] for _ in range(4)] == [200, 200, 200, 429]
    assert second.api("GET", "calls")[0] == 200
    first.api("POST", f"jobs/{first.api('GET', 'jobs')[1]['jobs'][0]['id']}/stop")
    call.result()
    assert first.call("list_files")[0] == 200


def test_an_approvers_buttons_stay_in_their_channel_too(served):
    served.configure("[channels.narrow]\ndisabled_tools = ['undo']\n[channels.wide]")
    server = served.start("--allow-write")
    change = data(server, "write", path="a.txt", content="a")["change_id"]
    narrow, wide = (server.used_with(served.token(name, "approver", "--channel", name)) for name in ("narrow", "wide"))
    assert narrow.api("POST", f"changes/{change}/undo")[0] == 403 and (served.work / "a.txt").exists()
    assert wide.api("POST", f"changes/{change}/undo")[0] == 200 and not (served.work / "a.txt").exists()
