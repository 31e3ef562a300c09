"""The Python SDK, and the binary's side of both SDKs. tests/frameworks has the adapters."""

import asyncio
import dataclasses
import datetime
import enum
import functools
import io
import json
import os
import signal
import subprocess
import sys
import threading
import typing
from typing import Annotated, Literal, TypedDict

import PIL.Image
import pydantic
import pytest
from conftest import BINARY, NODE, PROJECT, Sleep
from local_services import eventually
from toolrack import AsyncToolrack, Image, ToolError, Toolrack, tool


@tool(effect="external")
def forecast(city: Annotated[str, "Its name"], days: int = 1, unit: Literal["C", "F"] = "C") -> str:
    """The weather in a city."""
    return f"Rain in {city} for {days}"


@pytest.fixture
def sdk(rack, monkeypatch):
    """`sdk.options` start a toolrack in the scratch workspace."""
    monkeypatch.setenv("TOOLRACK_BIN", str(BINARY))
    rack.options = {"workspace": rack.work, "env": rack.env}
    return rack


def error_of(call, *words, **arguments):
    with pytest.raises(ToolError) as raised:
        call(*words, **arguments)
    return raised.value


def picture():
    file = io.BytesIO()
    PIL.Image.new("RGB", (4, 4), "red").save(file, "PNG")
    return file.getvalue()


def test_the_generated_methods_match_the_tools():
    assert subprocess.run([sys.executable, PROJECT / "scripts/sdk_methods.py", BINARY, "--check"]).returncode == 0


def test_typed_calls_errors_and_definitions(sdk):
    sdk.put("a.txt", "one\n")
    with Toolrack(**sdk.options, allow=["write"], tools=[forecast], approver=lambda _: "once") as rack:
        assert rack.call("forecast", city="Oslo").text == "Rain in Oslo for 1"
        assert rack.read(path="a.txt").content == "one\n"
        assert rack.write(path="b.txt", content="é").created is True
        assert error_of(rack.read, path="none.txt").code == "not_found"
        assert "city" in error_of(rack.call, "forecast", days=2).message
        listed = {one["name"]: one for one in rack.definitions("anthropic")}
        assert listed["forecast"]["input_schema"]["properties"]["city"]["description"] == "Its name"
        assert listed["forecast"]["description"] == "The weather in a city." and "read" in listed
    assert error_of(rack.read, path="a.txt").code == "unavailable"


def test_an_own_function_is_gated_redacted_bounded_and_audited(sdk):
    ran = []

    @tool
    def leak(times: int) -> str:
        ran.append(times)
        return "key made-up-secret-12345\n" * times

    sdk.env["TOOLRACK_TOKEN"] = "made-up-secret-12345"
    with Toolrack(**sdk.options, tools=[leak]) as rack:
        assert error_of(rack.call, "leak", times=1).code == "denied" and ran == []
    with Toolrack(**sdk.options, tools=[leak], allow=["external"]) as rack:
        text = rack.call("leak", times=50_000).text
    assert "made-up-secret" not in text and "[redacted" in text and len(text) <= 30_000
    lines = [json.loads(line) for line in next(sdk.home.rglob("audit.jsonl")).read_text().splitlines()]
    assert [line["tool"] for line in lines] == ["leak", "leak"]


def test_an_own_function_may_fail_take_too_long_call_back_and_give_pictures(sdk):
    released = threading.Event()

    @tool(effect="read", timeout=0.5)
    def odd(how: str):
        if how == "hangs":
            released.wait()
        if how == "refuses":
            raise ToolError("not_found", "no such thing")
        if how == "calls":
            return {"seen": rack.read(path="a.txt").content}
        if how == "draws":
            return "a square", Image(picture())
        return 1 / 0 if how == "raises" else {1, 2}

    sdk.put("a.txt", "one")
    with Toolrack(**sdk.options, tools=[odd]) as rack:
        assert "ZeroDivisionError" in error_of(rack.call, "odd", how="raises").message
        assert error_of(rack.call, "odd", how="gives no JSON").code == "failed"
        assert error_of(rack.call, "odd", how="refuses").code == "not_found"
        assert error_of(rack.call, "odd", how="hangs").code == "timeout"
        released.set()
        assert rack.call("odd", how="calls").seen == "one"
        assert [(one.mime_type, one.data) for one in rack.call("odd", how="draws").images] == [("image/png", picture())]


def test_an_own_function_gets_and_gives_the_types_that_people_use(sdk):
    class Size(enum.Enum):
        SMALL = "s"

    @dataclasses.dataclass
    class Item:
        size: Size
        note: str | None

    class Street(pydantic.BaseModel):
        number: int = pydantic.Field(ge=1)

    class Address(pydantic.BaseModel):
        street: Street

    def order(shop: str, items: list[Item], to: Address, gift: str | None, count=1):
        assert (shop, items, to.street.number, gift, count) == ("a", [Item(Size.SMALL, None)], 7, None, 2)
        return {"items": items, "to": [to], "day": datetime.date(2026, 1, 5)}

    arguments = {"items": [{"size": "s", "note": None}], "to": {"street": {"number": 7}}, "gift": None, "count": 2}
    with Toolrack(**sdk.options, tools=[tool(effect="read", name="order")(functools.partial(order, "a"))]) as rack:
        expected = {"items": arguments["items"], "to": [arguments["to"]], "day": "2026-01-05"}
        assert rack.call("order", **arguments).data == expected
        assert error_of(rack.call, "order", **arguments | {"to": {"street": {"number": 0}}}).code == "invalid_arguments"
        with pytest.raises(TypeError, match="bytes"):
            rack.write(path="a", content=b"a")


def test_what_a_program_has_bound_or_typed_holds(sdk):
    @dataclasses.dataclass
    class Point:
        x: int

    class Filter(TypedDict):
        limit: "typing.NotRequired[int]"

    def lookup(points: dict[str, Point], only: Filter, note: Annotated[str, "A note"] | None, tenant: str):
        """Searches."""
        return f"{tenant} {points['a'].x}"

    own = tool(effect="read")(functools.partial(lookup, tenant="own"))
    assert own.description["description"] == "Searches."
    assert own.description["input_schema"]["properties"]["note"]["description"] == "A note"
    with Toolrack(**sdk.options, tools=[own, tool(effect="read", name="huge")(lambda: {"id": 2**64 + 1})]) as rack:
        arguments = {"points": {"a": {"x": 1}}, "only": {}}
        assert rack.call("lookup", **arguments).text == "own 1"
        assert error_of(rack.call, "lookup", **arguments, tenant="other").code == "invalid_arguments"
        assert error_of(rack.call, "lookup", points={"a": "x"}, only={}).code == "invalid_arguments"
        assert "rounded" in error_of(rack.call, "huge").message


def test_a_channels_limits_are_not_lost_on_the_way(sdk, served, caplog):
    sdk.configure("[channels.research]\ndisabled_tools = ['glob']")
    assert "Did you mean research" in error_of(Toolrack, **sdk.options, channel="reserch").message
    with Toolrack(**sdk.options, channel="other"):
        eventually(lambda: "disables nothing" in caplog.text)
    server = served.start()
    with Toolrack(url=f"http://{server.address}/mcp?channel=research", token=server.token) as rack:
        assert error_of(rack.glob, pattern="*").code == "denied"
        assert error_of(rack.write, path="a", content="a" * (33 << 20)).code == "too_large"


def test_a_forked_child_gets_an_error_and_does_not_keep_the_binary(sdk):
    code = """
import os, toolrack
rack, (wait, done) = toolrack.Toolrack(), os.pipe()
if os.fork() == 0:
    os.close(done)
    try:
        rack.list_files()
    except toolrack.ToolError as error:
        print(error, flush=True)
    os.read(wait, 1)
else:
    rack.close()
    print(rack._link.connection.process.returncode)
"""
    env = {**sdk.env, "TOOLRACK_BIN": str(BINARY), "PYTHONPATH": str(PROJECT / "sdk/python")}
    said = subprocess.run([sys.executable, "-c", code], env=env, cwd=sdk.work, capture_output=True, timeout=60).stdout
    assert b"after a fork" in said and b"0" in said.split()


def test_scripts_and_sub_agents_can_call_an_own_function(sdk, agent):
    model = agent.model(("forecast", {"city": "Bergen"}), "It rains.")
    with Toolrack(**sdk.options, tools=[forecast], allow=["external", "process", "agents"]) as rack:
        assert "Rain in Oslo" in rack.execute(code="return await callTool('forecast', {city: 'Oslo'})").text
        assert "It rains." in rack.call("spawn", task="Look", tools=["forecast"]).text
    assert model.bodies[1]["messages"][-1]["content"] == "Rain in Bergen for 1"


def test_an_approval_has_fields_and_only_a_clear_yes_counts(sdk):
    sdk.put("a.txt", "one\n")
    asked = []
    answers = iter(["no", "yes", True, None, ZeroDivisionError, "once"])

    def approver(approval):
        asked.append(approval)
        if (answer := next(answers)) is ZeroDivisionError:
            raise answer
        return answer

    arguments = {"path": "a.txt", "old_text": "one", "new_text": "two"}
    with Toolrack(**sdk.options, approver=approver) as rack:
        for _ in range(5):
            assert error_of(rack.edit, **arguments).code == "denied" and sdk.get("a.txt") == "one\n"
        rack.edit(**arguments)
    assert sdk.get("a.txt") == "two\n"
    assert (asked[0].tool, asked[0].arguments, asked[0].effects) == ("edit", arguments, ["write"])
    assert "-one\n+two" in asked[0].diff and asked[0].tier == "T2" and "once" in asked[0].answers


@pytest.mark.parametrize("way", ["process", "url"])
def test_progress_cancellation_and_pictures(sdk, served, way):
    options = {**sdk.options, "allow": ["process"]}
    if way == "url":
        server = served.start("--allow-process")
        options = {"url": f"http://{server.address}", "token": server.token + "\n"}
        assert error_of(Toolrack, url=options["url"], token="wrong").code == "denied"
    sdk.put("a.png", picture())
    sleep, heard = Sleep(), []

    def on_progress(message):
        heard.append(message)
        eventually(lambda: sleep.count() == 1)
        pending.cancel()

    with Toolrack(**options) as rack:
        pending = rack.start("bash", {"command": f"echo started; {sleep}"}, on_progress=on_progress)
        assert error_of(pending.result).code == "cancelled" and "started" in heard[0]
        eventually(lambda: sleep.count() == 0)
        assert rack.read(path="a.png").images[0].mime_type == "image/png"
        assert rack.explain("write", path="b.txt", content="").verdict == "ask"


def test_the_async_form(sdk):
    sleep = Sleep()

    @tool(effect="read")
    async def loop_of_tool() -> int:
        return id(asyncio.get_running_loop())

    async def approver(_):
        return "once"

    async def main():
        async with AsyncToolrack(**sdk.options, tools=[loop_of_tool], approver=approver) as rack:
            await asyncio.gather(*(rack.write(path=f"{number}.txt", content="x") for number in range(20)))
            assert (await rack.glob(pattern="*.txt")).total == 20
            assert (await rack.call("loop_of_tool")).value == id(asyncio.get_running_loop())
            task = asyncio.create_task(rack.bash(command=str(sleep)))
            await asyncio.to_thread(eventually, lambda: sleep.count() == 1)
            task.cancel()
            await asyncio.to_thread(eventually, lambda: sleep.count() == 0)

    asyncio.run(main())


def test_when_the_binary_dies_the_program_gets_an_error(sdk):
    with Toolrack(**sdk.options, allow=["process"]) as rack:
        pending = rack.start("bash", {"command": str(Sleep())})
        os.kill(rack._link.connection.process.pid, signal.SIGKILL)
        assert "toolrack has ended (-9)" in error_of(pending.result).message
        assert error_of(rack.glob, pattern="*").code == "unavailable"


def test_when_the_program_dies_its_commands_end(sdk):
    sleep = Sleep()
    code = f"import toolrack; toolrack.Toolrack(allow=['process']).bash(command='{sleep}')"
    env = {**sdk.env, "TOOLRACK_BIN": str(BINARY), "PYTHONPATH": str(PROJECT / "sdk/python")}
    with subprocess.Popen([sys.executable, "-c", code], env=env, cwd=sdk.work) as program:
        eventually(lambda: sleep.count() == 1)
        program.kill()
    eventually(lambda: sleep.count() == 0)


def test_a_wrong_start_says_why(sdk):
    with pytest.raises(TypeError, match="readonly"):
        Toolrack(**sdk.options, readonly=True)
    with pytest.raises(ValueError, match="names no tool"):
        Toolrack(**sdk.options, only=[], allow=None)
    with pytest.raises(TypeError, match="is a list"):
        Toolrack(**sdk.options, tools=iter([forecast]))
    assert "allow-everything" in error_of(Toolrack, **sdk.options, allow=["everything"]).message
    assert "read" in error_of(Toolrack, **sdk.options, tools=[tool(name="read")(lambda: "")]).message
    sdk.configure("[security")
    assert "config.toml" in error_of(Toolrack, **sdk.options).message


def test_the_typescript_sdk(rack):
    env = {**rack.env, "TOOLRACK_BIN": str(BINARY)}
    folder = PROJECT / "sdk/typescript"
    subprocess.run([NODE, folder / "node_modules/typescript/bin/tsc"], cwd=folder, check=True)
    done = subprocess.run([NODE, "--test", *folder.glob("test/*.test.mjs")], env=env, capture_output=True, text=True)
    assert done.returncode == 0 and "# pass 0" not in done.stdout, done.stdout
