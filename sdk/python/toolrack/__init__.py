"""Every tool an AI agent needs, behind one permission gate."""

from ._async import AsyncToolrack
from ._own_tools import OwnTool, tool
from ._sync import PendingCall, Toolrack
from ._types import Answer, Approval, Explanation, Image, Question, Result, ToolError

__all__ = [
    "Answer",
    "Approval",
    "AsyncToolrack",
    "Explanation",
    "Image",
    "OwnTool",
    "PendingCall",
    "Question",
    "Result",
    "ToolError",
    "Toolrack",
    "tool",
]
