"""What a client needs of the way to a toolrack."""

import dataclasses
import datetime
import enum
import json
import os
import re
from collections.abc import Callable
from typing import Any, Protocol

from ._types import Json

LONG_NUMBER = re.compile(r"[0-9]{19}")
EXACT_INTEGERS = range(-(2**63), 2**64)

Deliver = Callable[[Json], None]
"""Gets a request's `progress` messages and then its `result`, on any thread."""


class Connection(Protocol):
    def send(self, request: Json, deliver: Deliver) -> Callable[[], None]:
        """Returns a function that cancels the request."""

    def close(self) -> None: ...


def encoded(message: Any) -> bytes:
    """NaN and half a surrogate pair raise an error here, since they are no JSON."""
    text = json.dumps(message, ensure_ascii=False, allow_nan=False, default=json_form)
    if LONG_NUMBER.search(text):
        json.loads(text, parse_int=check_integer)
    return text.encode()


def check_integer(digits: str) -> None:
    if int(digits) not in EXACT_INTEGERS:
        raise ValueError("an integer of over 64 bits would be rounded; give it as text")


def json_form(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, enum.Enum):
        return value.value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    raise TypeError(f"a value of the type {type(value).__name__} has no JSON form")
