"""Results, errors, approvals and questions."""

import base64
import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeVar

Json = dict[str, Any]
Answer = Literal["no", "once", "session", "workspace", "always"]
Effect = Literal["read", "internal", "write", "process", "external"]
Tier = Literal["T0", "T1", "T2", "T3", "T4"]
Format = Literal["mcp", "openai", "openai-strict", "anthropic", "gemini"]
Record = TypeVar("Record")


class ToolError(Exception):
    """A call has failed. `str(error)` is what a model should read, and says how to fix the call."""

    def __init__(self, code: str, message: str):
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


@dataclass(frozen=True)
class Image:
    """A PNG, JPEG, GIF or WebP. A tool of your own may return one."""

    data: bytes
    mime_type: str = ""

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()


class Result:
    """What a call gave. The keys of `data` are attributes too."""

    def __init__(self, envelope: Json):
        self.text: str = envelope["text"]
        """For a model."""
        self.data: Json = envelope["data"]
        """For a program."""
        self.images = [Image(base64.b64decode(one["data"]), one["mime_type"]) for one in envelope.get("images", [])]

    # A type checker should know only the attributes that a tool's own result declares.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            data = self.__dict__.get("data", {})
            if name in data or name in getattr(type(self), "__annotations__", {}):
                return data.get(name)
            raise AttributeError(f"the result has no {name}; it has {', '.join(data)}")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.text[:200]!r})"


@dataclass(frozen=True)
class Approval:
    """A call that waits for a person."""

    tool: str
    arguments: Json | None
    """None if the question is not about the call itself, but about a host that its command contacts."""
    tier: Tier
    effects: list[Effect]
    reason: str
    details: str
    """The command, the diff, or else the arguments."""
    diff: str | None
    lasting: str | None
    """What the answers "session" and "always" would cover."""
    answers: list[Answer]
    """Those to offer."""
    message: str
    """The whole question, ready to show."""


@dataclass(frozen=True)
class Question:
    """What a model asks with `ask_user`. Each option has a `label` and a `description`."""

    question: str
    header: str | None
    options: list[Json]
    multi_select: bool


@dataclass(frozen=True)
class Explanation:
    """What the gate would say to a call."""

    verdict: Literal["allow", "ask", "deny"]
    tier: Tier | None
    effects: list[Effect]
    reason: str


def record_of(kind: type[Record], fields: Json) -> Record:
    """A newer binary may send more fields."""
    names = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: fields.get(name) for name in names})


def checked(envelope: Json) -> Json:
    if not envelope["ok"]:
        raise ToolError(envelope["error"]["code"], envelope["error"]["message"])
    return envelope


def failure(code: str, message: str) -> Json:
    """The message that ends a request with this error."""
    return {"type": "result", "result": {"ok": False, "error": {"code": code, "message": message}}}
