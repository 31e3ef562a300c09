"""The tools for the OpenAI Agents SDK: `Agent(name="...", tools=tools(rack))`."""

import json
from typing import Any

from agents import FunctionTool, RunContextWrapper, Tool, ToolOutputImage, ToolOutputText
from agents.tool_context import ToolContext

from ._adapting import OfferedTool, Rack, offered_tools
from ._types import Json, ToolError


def tools(rack: Rack) -> list[Tool]:
    """A call that needs an approval interrupts the run. A failed call gives the model its error."""
    return [function_tool(offered) for offered in offered_tools(rack)]


def function_tool(offered: OfferedTool) -> FunctionTool:
    async def needs_approval(_context: RunContextWrapper[Any], arguments: Json, _call_id: str) -> bool:
        return await offered.reason_to_ask_async(arguments) is not None

    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        approved = context.is_tool_approved(offered.name, context.tool_call_id) is True
        try:
            result = await offered.call_async(json.loads(arguments or "{}"), approved)
        except json.JSONDecodeError as error:
            return f"invalid_arguments: the arguments are not JSON: {error}"
        except ToolError as error:
            return str(error)
        if not result.images:
            return result.text
        images = [ToolOutputImage(image_url=f"data:{one.mime_type};base64,{one.base64}") for one in result.images]
        return [ToolOutputText(text=result.text), *images]

    return FunctionTool(
        name=offered.name,
        description=offered.description,
        params_json_schema=offered.schema,
        on_invoke_tool=invoke,
        strict_json_schema=False,
        needs_approval=needs_approval,
    )
