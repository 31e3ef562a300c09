"""`execute`."""

import pytest
from conftest import Sleep
from local_services import eventually


def test_calls_run_in_parallel_and_one_that_is_not_awaited_still_lands(shell):
    code = """```js
    const waits = callTool("bash", {command: "until [ -e go ]; do sleep 0.01; done; echo went"});
    callTool("write", {path: "go", content: ""});
    console.log("waiting", {a: 1n});
    const {stdout} = await waits;
    callTool("write", {path: "late", content: "x"});
    return new Set([stdout, "🚀".slice(0, 1)]);
    ```"""
    assert shell.ok("execute", code=code) == {"value": ["went\n", "\ufffd"], "logs": ['waiting {"a":"1"}'], "calls": 3}
    assert shell.get("late") == "x"


@pytest.mark.parametrize(
    "code, error, says",
    [
        ("1;\nreturn (", "invalid_arguments", "SyntaxError"),
        ("1;\n\nnull.x", "failed", "line 3: TypeError"),
        ("\nawait callTool('read', {path: 'absent'})", "not_found", "line 2: read: absent"),
        ("require('fs')", "failed", "callTool"),
        ("await import('os')", "failed", "os"),
        ("await new Promise(() => {})", "failed", "nothing can settle"),
        ("const a = {}; a.a = a; return a", "failed", "circular"),
        ("function f() { f() } f()", "failed", "stack"),
        ("const a = []; for (;;) a.push(new Array(1e5).fill(0))", "too_large", "64 MiB"),
        ("let a; for (;;) a = {a}", "too_large", "64 MiB"),
        ("throw null", "too_large", "threw null"),
        ("throw 'null'", "failed", "null"),
        ("for (;;) await callTool('glob', {pattern: 'x'})", "too_large", "200 calls"),
        ("await callTool('call_tool', {name: 'execute', arguments: {code: '1'}})", "denied", "cannot call execute"),
        ("await callTool('bash', {command: 'true', unsandboxed: true})", "denied", "cannot ask"),
    ],
)
def test_a_failure_says_what_and_where(shell, code, error, says):
    assert says in shell.fails(error, "execute", code=code)


@pytest.mark.parametrize(
    "code",
    [
        "for (;;) try { for (;;); } catch {}",
        "const f = () => Promise.resolve().then(f, f); f(); f()",
        "/(a+)+$/.test('a'.repeat(99) + '!')",
        "for (;;) console.log('x')",
    ],
)
def test_nothing_outlasts_the_timeout(shell, code):
    shell.fails("timeout", "execute", code=code, timeout=0.2)


def test_cancelling_reaches_the_scripts_calls(shell):
    sleep = Sleep()
    with shell.serve() as server:
        code = f"callTool('bash', {{command: '{sleep}'}}); for (;;);"
        sent = server.send("tools/call", {"name": "execute", "arguments": {"code": code, "timeout": 60}})
        eventually(sleep.count)
        server.write({"method": "notifications/cancelled", "params": {"requestId": sent}})
        eventually(lambda: not sleep.count())


def test_a_failure_that_nothing_waited_for_and_a_cut_result_are_named(shell):
    code = "['a', 'b'].forEach(async (path) => { await callTool('read', {path}) }); return 'done'"
    assert "[2 failed where the script did not wait" in shell.text("execute", code=code)
    assert shell.text("execute", code="try { await callTool('read', {path: 'a'}) } catch {}; return 'done'") == "done"
    shell.put("long", "line\n" * 9000)
    assert "call 1 gave only a part" in shell.text("execute", code="await callTool('read', {path: 'long'})")
