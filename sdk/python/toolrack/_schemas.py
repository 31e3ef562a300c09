"""From a function's annotations to a JSON Schema, and from JSON to the values that they name."""

import dataclasses
import enum
import functools
import inspect
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, Literal, NotRequired, Required, Union

from ._types import Json, ToolError

SIMPLE_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}


@dataclasses.dataclass(frozen=True)
class Member:
    """A parameter, or a key of a TypedDict."""

    name: str
    hint: Any
    may_be_left_out: bool


def plain_function(function: Callable[..., Any]) -> Callable[..., Any]:
    return function.func if isinstance(function, functools.partial) else function


def members_of(function: Callable[..., Any]) -> list[Member]:
    """It also takes a dataclass or a TypedDict."""
    hints = typing.get_type_hints(plain_function(function), include_extras=True)
    if typing.is_typeddict(function):
        optional = getattr(function, "__optional_keys__", ())
        return [member_of_typed_dict(name, hint, name in optional) for name, hint in hints.items()]

    members = []
    # A model must not be able to replace what the program has bound, such as a tenant.
    bound = function.keywords if isinstance(function, functools.partial) else {}
    for name, parameter in inspect.signature(function).parameters.items():
        if name in bound:
            continue
        if name == "self":
            raise TypeError("a method becomes a tool once it has its object: tool(thing.method)")
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"a tool's parameters are passed by name, which {name} cannot be")
        has_default = parameter.default is not parameter.empty
        usual_hint = type(parameter.default) if has_default and parameter.default is not None else str
        members.append(Member(name, hints.get(name, usual_hint), has_default))
    return members


def member_of_typed_dict(name: str, hint: Any, is_optional: bool) -> Member:
    """The class does not know of a `NotRequired` that was written as a string."""
    origin: Any = typing.get_origin(hint)
    if origin in (Required, NotRequired):
        return Member(name, typing.get_args(hint)[0], origin is NotRequired)
    return Member(name, hint, is_optional)


def unwrapped(hint: Any) -> tuple[Any, bool]:
    """The hint without `Annotated` and `| None`, and whether it had the latter."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (Annotated, Required, NotRequired):
        return unwrapped(parts[0])
    if origin in (Union, types.UnionType) and len(parts) == 2 and types.NoneType in parts:
        return unwrapped(parts[parts[0] is types.NoneType])[0], True
    return hint, False


def schema_of_members(members: list[Member]) -> Json:
    properties = {member.name: schema_of(member.hint) for member in members}
    required = [member.name for member in members if not member.may_be_left_out and not unwrapped(member.hint)[1]]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def schema_of(annotated: Any) -> Json:
    schema = schema_of_plain(unwrapped(annotated)[0])
    for note in notes_of(annotated):
        if not isinstance(note, str):
            raise TypeError(f"{note!r} would not be checked; annotate with text, or take a Pydantic model")
        schema["description"] = note
    return schema


def notes_of(hint: Any) -> list[Any]:
    """What `Annotated` adds to it, also before a `| None`."""
    if typing.get_origin(hint) in (Union, types.UnionType):
        return [note for part in typing.get_args(hint) for note in notes_of(part)]
    return list(getattr(hint, "__metadata__", ()))


def schema_of_plain(hint: Any) -> Json:
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is Literal:
        return schema_of(type(parts[0])) | {"enum": list(parts)}
    if origin is list and parts and parts[0] is not Any:
        return {"type": "array", "items": schema_of(parts[0])}
    if origin is dict and parts and parts[0] not in (str, Any):
        raise TypeError(f"{hint} has no JSON form, in which keys are str")
    if origin is dict and parts and parts[1] not in (Any, object):
        return {"type": "object", "additionalProperties": schema_of(parts[1])}
    if isinstance(hint, enum.EnumType):
        values = [member.value for member in typing.cast(type[enum.Enum], hint)]
        return schema_of(type(values[0])) | {"enum": values}
    if typing.is_typeddict(hint) or dataclasses.is_dataclass(hint):
        return schema_of_members(members_of(typing.cast(type, hint)))
    if hasattr(hint, "model_json_schema"):
        model = hint.model_json_schema()
        return dict(without_references(model, model.pop("$defs", {})))
    if origin in SIMPLE_TYPES:
        return {"type": SIMPLE_TYPES[origin]}
    raise TypeError(f"{hint} has no JSON form; docs/sdk.md lists the types that a tool can take")


def without_references(schema: Any, definitions: Json) -> Any:
    """A model's schema becomes a part of another, where its references would lead nowhere."""
    if isinstance(schema, list):
        return [without_references(part, definitions) for part in schema]
    if not isinstance(schema, dict):
        return schema
    if isinstance(schema.get("$ref"), str):
        others = dict(definitions)
        # A model that holds itself is any object from there on.
        return without_references(others.pop(schema["$ref"].rpartition("/")[2], {"type": "object"}), others)
    return {key: without_references(part, definitions) for key, part in schema.items()}


def values_for(members: list[Member], given: Json) -> Json:
    """The gate drops a null, so what must be given and may be None gets that here."""
    wanted = [member for member in members if member.name in given or not member.may_be_left_out]
    return {member.name: value_for(member.hint, given.get(member.name)) for member in wanted}


def value_for(annotated: Any, given: Any) -> Any:
    hint = unwrapped(annotated)[0]
    parts = typing.get_args(hint)
    if given is None:
        return None
    if typing.get_origin(hint) is list and parts:
        return [value_for(parts[0], item) for item in given]
    if typing.get_origin(hint) is dict and parts:
        return {key: value_for(parts[1], item) for key, item in given.items()}
    if typing.is_typeddict(hint) or dataclasses.is_dataclass(hint):
        kind = typing.cast(type, hint)
        return kind(**values_for(members_of(kind), given))
    try:
        if isinstance(hint, enum.EnumType):
            return typing.cast(type[enum.Enum], hint)(given)
        return hint.model_validate(given) if hasattr(hint, "model_validate") else given
    except ValueError as error:
        raise ToolError("invalid_arguments", str(error)) from error
