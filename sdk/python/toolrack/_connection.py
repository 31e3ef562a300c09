"""What a client needs of the way to a toolrack."""

import json
import os
from collections.abc import Callable
from typing import Any, Protocol

from ._types import Json

Deliver = Callable[[Json], None]
"""Gets a request's `progress` messages and then its `result`, on any thread."""


class Connection(Protocol):
    def send(self, request: Json, deliver: Deliver) -> Callable[[], None]:
        """Returns a function that cancels the request."""

    def close(self) -> None: ...


def encoded(message: Any) -> bytes:
    """NaN and half a surrogate pair raise an error here, since they are no JSON."""
    return json.dumps(message, ensure_ascii=False, allow_nan=False, default=os.fspath).encode()
