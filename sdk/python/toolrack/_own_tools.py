"""Turning a function into a tool."""

import inspect
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, Generic, Literal, ParamSpec, TypeVar, Union, overload

from ._types import Effect, Json, Tier

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
SIMPLE_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}


class OwnTool(Generic[Arguments, Returned]):
    """A function with its description. Calling it calls the function, and passes no gate."""

    def __init__(self, function: Callable[Arguments, Returned], description: Json):
        self.function = function
        self.description = description

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        return self.function(*args, **kwargs)


@overload
def tool(function: Callable[Arguments, Returned], /) -> OwnTool[Arguments, Returned]: ...
@overload
def tool(
    *, effect: Effect = ..., tier: Tier | None = ..., name: str | None = ..., timeout: float | None = ...
) -> Callable[[Callable[Arguments, Returned]], OwnTool[Arguments, Returned]]: ...
def tool(
    function: Any = None,
    /,
    *,
    effect: Effect = "external",
    tier: Tier | None = None,
    name: str | None = None,
    timeout: float | None = None,
) -> Any:
    """Makes a tool of a function. Its docstring is the description, and its annotations give the schema."""

    def described(function: Callable[..., Any]) -> OwnTool[..., Any]:
        own_name = name or function.__name__
        description = {
            "name": own_name,
            "description": inspect.getdoc(function) or own_name,
            "input_schema": schema_of_parameters(function),
            "effect": effect,
            "tier": tier,
            "timeout": timeout,
        }
        return OwnTool(function, description)

    return described if function is None else described(function)


def schema_of_parameters(function: Callable[..., Any]) -> Json:
    hints = typing.get_type_hints(function, include_extras=True)
    properties = {}
    required = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"{function.__name__}: a tool's parameters are passed by name, which {name} cannot be")
        properties[name] = schema_of(hints.get(name, str))
        if parameter.default is parameter.empty:
            required.append(name)
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def schema_of(hint: Any) -> Json:
    origin = typing.get_origin(hint) or hint
    parts = typing.get_args(hint)
    if origin is Annotated:
        texts = [note for note in parts[1:] if isinstance(note, str)]
        return schema_of(parts[0]) | ({"description": texts[0]} if texts else {})
    if origin is Literal:
        return schema_of(type(parts[0])) | {"enum": list(parts)}
    if origin in (Union, types.UnionType) and len(parts) == 2 and types.NoneType in parts:
        return schema_of(parts[parts[0] is types.NoneType])
    if origin is list and parts and parts[0] is not Any:
        return {"type": "array", "items": schema_of(parts[0])}
    if typing.is_typeddict(hint):
        members = {name: schema_of(member) for name, member in typing.get_type_hints(hint).items()}
        return {"type": "object", "properties": members, "required": sorted(hint.__required_keys__)}
    if origin in SIMPLE_TYPES:
        return {"type": SIMPLE_TYPES[origin]}
    raise TypeError(f"{hint} has no JSON form; use str, int, float, bool, list, dict, Literal or a TypedDict")
