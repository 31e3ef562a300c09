"""The tools for Pydantic AI: `Agent(model, tools=tools(rack))`."""

from typing import Any

from pydantic_ai import BinaryContent, RunContext, Tool, ToolReturn
from pydantic_ai.exceptions import ApprovalRequired, ToolFailed

from ._adapting import OfferedTool, Rack, offered_tools
from ._types import ToolError


def tools(rack: Rack) -> list[Tool[Any]]:
    """A call that needs an approval is deferred. A failed call gives the model its error, and uses up no retry."""
    return [adapted(offered) for offered in offered_tools(rack)]


def adapted(offered: OfferedTool) -> Tool[Any]:
    async def run(context: RunContext[Any], /, **arguments: Any) -> Any:
        if not context.tool_call_approved and (reason := await offered.reason_to_ask_async(arguments)):
            raise ApprovalRequired({"reason": reason})
        try:
            result = await offered.call_async(arguments, context.tool_call_approved)
        except ToolError as error:
            raise ToolFailed(str(error)) from error
        if not result.images:
            return result.text
        images = [BinaryContent(image.data, media_type=image.mime_type) for image in result.images]
        return ToolReturn(result.text, content=images)

    return Tool.from_schema(run, offered.name, offered.description, offered.schema, takes_ctx=True)
