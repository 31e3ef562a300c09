"""Turning a function into a tool."""

import inspect
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar, overload

from ._schemas import members_of, plain_function, schema_of_members, values_for
from ._types import Effect, Json, Tier

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


class OwnTool(Generic[Arguments, Returned]):
    """A function with its description. Calling it calls the function, and passes no gate."""

    def __init__(self, function: Callable[Arguments, Returned], description: Json):
        self.function = function
        self.description = description

    def run_with(self, arguments: Json) -> Any:
        """Calls the function with JSON that the gate has checked."""
        function: Callable[..., Any] = self.function
        return function(**values_for(members_of(function), arguments))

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
        own_name = name or plain_function(function).__name__
        description = {
            "name": own_name,
            "description": inspect.getdoc(plain_function(function)) or own_name,
            "input_schema": schema_of_members(members_of(function)),
            "effect": effect,
            "tier": tier,
            "timeout": timeout,
        }
        return OwnTool(function, description)

    return described if function is None else described(function)
