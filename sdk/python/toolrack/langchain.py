"""The tools for LangChain: `create_agent(model, tools=tools(rack), checkpointer=...)`."""

from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.types import interrupt

from ._adapting import OfferedTool, Rack, offered_tools
from ._types import Json, Result, ToolError

REFUSAL = "denied: a person refused this call; do not retry it or work around it without asking them"


def tools(rack: Rack) -> list[BaseTool]:
    """A call that needs an approval interrupts the graph, as `HumanInTheLoopMiddleware` does."""
    return [adapted(offered) for offered in offered_tools(rack)]


def is_approved(name: str, arguments: Json, reason: str | None) -> bool:
    """Raises the refusal. It is False if nobody had to be asked."""
    if reason is None:
        return False
    request = {
        "action_requests": [{"name": name, "args": arguments, "description": reason}],
        "review_configs": [{"action_name": name, "allowed_decisions": ["approve", "reject"]}],
    }
    try:
        response = interrupt(request)
    except (KeyError, RuntimeError) as error:
        raise ToolException(f"denied: {reason}. Outside a graph, only the Toolrack's approver can ask") from error
    decision = response["decisions"][0]
    if decision["type"] != "approve":
        raise ToolException(decision.get("message") or REFUSAL)
    return True


def content_of(result: Result) -> tuple[Any, Json]:
    """What the model reads, and the artifact."""
    if not result.images:
        return result.text, result.data
    images = [{"type": "image", "base64": image.base64, "mime_type": image.mime_type} for image in result.images]
    return [{"type": "text", "text": result.text}, *images], result.data


class ToolWithAnyArguments(StructuredTool):
    """Passes them as one dict. LangChain would take one that is named `config` for its own."""

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[tuple[Any, ...], Json]:
        return (self._parse_input(tool_input, tool_call_id),), {}


def adapted(offered: OfferedTool) -> BaseTool:
    def run(arguments: Json) -> tuple[Any, Json]:
        approved = is_approved(offered.name, arguments, offered.reason_to_ask(arguments))
        try:
            return content_of(offered.call(arguments, approved))
        except ToolError as error:
            raise ToolException(str(error)) from error

    async def run_async(arguments: Json) -> tuple[Any, Json]:
        approved = is_approved(offered.name, arguments, await offered.reason_to_ask_async(arguments))
        try:
            return content_of(await offered.call_async(arguments, approved))
        except ToolError as error:
            raise ToolException(str(error)) from error

    return ToolWithAnyArguments(
        name=offered.name,
        description=offered.description,
        args_schema=offered.schema,
        func=run,
        coroutine=run_async,
        response_format="content_and_artifact",
        handle_tool_error=True,
    )
