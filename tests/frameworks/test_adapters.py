"""Each framework does one task on a scripted model: a read that fails, and then a write that needs an approval."""

import json

import agents
import pydantic_ai
import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from toolrack import Toolrack, langchain, openai_agents, tool
from toolrack import pydantic_ai as for_pydantic_ai
from toolrack.deepagents import ToolrackSandbox

CALLS = [("read", {"path": "missing.txt"}), ("write", {"path": "a.txt", "content": "hi"})]
either_answer = pytest.mark.parametrize("approves", [True, False])


@pytest.fixture
def rack(tmp_path):
    with Toolrack(workspace=tmp_path) as rack:
        yield rack


class OpenAIScript(agents.Model):
    def __init__(self):
        self.inputs = []

    async def get_response(self, system_instructions, input, *_, **__):
        turn = len(self.inputs)
        self.inputs.append(input)
        if turn < len(CALLS):
            name, arguments = CALLS[turn]
            fields = {"call_id": f"c{turn}", "name": name, "arguments": json.dumps(arguments)}
            item = ResponseFunctionToolCall(type="function_call", **fields)
        else:
            content = [ResponseOutputText(type="output_text", text="done", annotations=[])]
            item = ResponseOutputMessage(id="m", type="message", role="assistant", status="completed", content=content)
        return agents.ModelResponse(output=[item], usage=agents.Usage(), response_id=None)

    def stream_response(self, *_, **__):
        raise NotImplementedError


@either_answer
@pytest.mark.asyncio
async def test_openai_agents(rack, tmp_path, approves):
    model = OpenAIScript()
    agent = agents.Agent(name="a", model=model, tools=openai_agents.tools(rack))
    paused = await agents.Runner.run(agent, "go")
    assert model.inputs[1][-1]["output"].startswith("not_found: ")
    [waiting] = paused.interruptions
    assert waiting.name == "write" and not (tmp_path / "a.txt").exists()

    state = paused.to_state()
    (state.approve if approves else state.reject)(waiting)
    assert (await agents.Runner.run(agent, state)).final_output == "done"
    assert (tmp_path / "a.txt").exists() == approves


@either_answer
def test_pydantic_ai(rack, tmp_path, approves):
    told = []

    def script(messages, _):
        turn = len(told)
        told.append(messages[-1].parts[-1])
        return ModelResponse([ToolCallPart(*CALLS[turn]) if turn < len(CALLS) else TextPart("done")])

    outputs = [str, pydantic_ai.DeferredToolRequests]
    agent = pydantic_ai.Agent(FunctionModel(script), tools=for_pydantic_ai.tools(rack), output_type=outputs)
    paused = agent.run_sync("go")
    assert told[1].content.startswith("not_found: ")
    [waiting] = paused.output.approvals
    assert waiting.tool_name == "write" and not (tmp_path / "a.txt").exists()

    answers = pydantic_ai.DeferredToolResults(approvals={waiting.tool_call_id: approves})
    assert agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=answers).output == "done"
    assert (tmp_path / "a.txt").exists() == approves


class LangChainScript(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self


def langchain_script(calls=CALLS):
    turns = [AIMessage("", tool_calls=[{"name": name, "args": args, "id": name}]) for name, args in calls]
    return LangChainScript(messages=iter([*turns, AIMessage("done")]))


@either_answer
def test_langchain(rack, tmp_path, approves):
    agent = create_agent(langchain_script(), tools=langchain.tools(rack), checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    paused = agent.invoke({"messages": "go"}, thread)
    failed = paused["messages"][2]
    assert failed.status == "error" and failed.content.startswith("not_found: ")
    [waiting] = paused["__interrupt__"][0].value["action_requests"]
    assert waiting["name"] == "write" and not (tmp_path / "a.txt").exists()

    decision = {"type": "approve" if approves else "reject"}
    assert agent.invoke(Command(resume={"decisions": [decision]}), thread)["messages"][-1].content == "done"
    assert (tmp_path / "a.txt").exists() == approves


def test_langchain_passes_on_an_argument_with_a_name_of_its_own(tmp_path):
    deploy = tool(effect="read", name="deploy")(lambda config="production": config)
    with Toolrack(workspace=tmp_path, tools=[deploy]) as rack:
        agent = create_agent(langchain_script([("deploy", {"config": "staging"})]), tools=langchain.tools(rack))
        assert agent.invoke({"messages": "go"})["messages"][2].content == "staging"


@pytest.mark.asyncio
async def test_with_an_approver_the_framework_is_not_interrupted(tmp_path):
    asked = []
    with Toolrack(workspace=tmp_path, approver=lambda approval: asked.append(approval.tool) or "once") as rack:
        done = await create_agent(langchain_script(), tools=langchain.tools(rack)).ainvoke({"messages": "go"})
    assert done["messages"][-1].content == "done" and asked == ["write"]
    assert (tmp_path / "a.txt").read_text() == "hi"


def test_a_deep_agent_works_in_the_sandbox_and_can_be_undone(tmp_path):
    calls = [
        ("write_file", {"file_path": f"{tmp_path}/a.txt", "content": "hi"}),
        ("read_file", {"file_path": f"{tmp_path}/.env"}),
        ("execute", {"command": "cp a.txt b.txt && cat b.txt"}),
    ]
    (tmp_path / ".env").write_text("KEY=made-up-secret")
    with Toolrack(workspace=tmp_path, allow=["write", "process"]) as rack:
        agent = create_deep_agent(langchain_script(calls), backend=ToolrackSandbox(rack))
        _, denied, shown = [one for one in agent.invoke({"messages": "go"})["messages"] if one.type == "tool"]
        assert denied.status == "error" and "made-up-secret" not in denied.text
        assert shown.text.startswith("hi")
        rack.undo()
    assert (tmp_path / "a.txt").exists() and not (tmp_path / "b.txt").exists()
