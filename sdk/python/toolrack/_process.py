"""A toolrack that runs as a child process."""

import collections
import contextlib
import itertools
import json
import os
import subprocess
import threading
import weakref
from collections.abc import Callable

from ._binary import find_binary
from ._connection import Deliver, encoded
from ._options import Options, flags_of
from ._requests import Requests, log
from ._types import Json, ToolError, failure

PROTOCOL = 1
CLOSING_SECONDS = 10
KEPT_ERROR_LINES = 20


class ProcessConnection:
    def __init__(self, options: Options, requests: Requests):
        self.options = options
        self.requests = requests
        self.waiting: dict[int, Deliver] = {}
        self.ids = itertools.count()
        self.writing = threading.Lock()
        self.why_ended: str | None = None
        self.is_closing = False
        self.is_inherited = False
        self.error_lines: collections.deque[bytes] = collections.deque(maxlen=KEPT_ERROR_LINES)

        command = [find_binary(), "serve", "--sdk", *flags_of(options)]
        pipe = subprocess.PIPE
        try:
            # In a session of its own, Ctrl-C cancels only the call that waits.
            self.process = subprocess.Popen(
                command,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env={**os.environ, **options.get("env", {})},
                start_new_session=True,
            )
        except OSError as error:
            raise ToolError("unavailable", f"cannot start {command[0]}: {error.strerror}") from error
        CONNECTIONS.add(self)
        self.error_reader = threading.Thread(target=self.read_errors, daemon=True)
        self.error_reader.start()
        threading.Thread(target=self.read_messages, daemon=True).start()

    def greeting(self) -> Json:
        """It must be the first request."""
        return {
            "protocol": PROTOCOL,
            "client": "Python SDK",
            "tools": [own.description for own in self.options.get("tools", [])],
            "has_approver": self.options.get("approver") is not None,
            "has_asker": self.options.get("asker") is not None,
        }

    def send(self, request: Json, deliver: Deliver) -> Callable[[], None]:
        number = next(self.ids)
        line = encoded({**request, "id": number})
        self.waiting[number] = deliver
        self.write(line)
        if self.why_ended is not None:
            self.fail_all()
        return lambda: self.write(encoded({"type": "cancel", "id": number}))

    def write(self, line: bytes) -> None:
        assert self.process.stdin
        # If the process has ended, the thread that reads says so to all who wait.
        with self.writing, contextlib.suppress(OSError, ValueError):
            self.process.stdin.write(line + b"\n")
            self.process.stdin.flush()

    def read_errors(self) -> None:
        assert self.process.stderr
        with self.process.stderr as lines:
            for line in lines:
                self.error_lines.append(line)
                log.warning("%s", line.decode(errors="replace").rstrip())

    def read_messages(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines, contextlib.suppress(ValueError):
            for line in lines:
                self.take(json.loads(line))
        self.close_input()
        status = self.process.wait()
        self.error_reader.join(1)
        said = b"".join(list(self.error_lines)).decode(errors="replace").strip()
        self.why_ended = (
            "this Toolrack is closed" if self.is_closing else f"toolrack has ended ({status}) {said}".strip()
        )
        self.fail_all()

    def take(self, message: Json) -> None:
        if "id" not in message:
            self.requests.take(message, self.write)
        elif message["type"] == "result":
            if deliver := self.waiting.pop(message["id"], None):
                deliver(message)
        elif deliver := self.waiting.get(message["id"]):
            deliver(message)

    def fail_all(self) -> None:
        for number in list(self.waiting):
            if deliver := self.waiting.pop(number, None):
                deliver(failure("unavailable", str(self.why_ended)))

    def close_input(self) -> None:
        assert self.process.stdin
        with self.writing, contextlib.suppress(OSError):
            self.process.stdin.close()

    def leave_to_parent(self) -> None:
        """After a fork. No thread reads here, and an open copy of the pipe would keep the binary running."""
        assert self.process.stdin
        self.why_ended = "a Toolrack cannot be used after a fork; start one in this process"
        self.is_inherited = True
        self.writing = threading.Lock()
        if not self.process.stdin.closed:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.process.stdin.fileno())

    def close(self) -> None:
        if self.is_inherited:
            return
        self.is_closing = True
        self.close_input()
        try:
            self.process.wait(CLOSING_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


CONNECTIONS: weakref.WeakSet[ProcessConnection] = weakref.WeakSet()


def leave_all_to_parent() -> None:
    for connection in CONNECTIONS:
        connection.leave_to_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=leave_all_to_parent)
