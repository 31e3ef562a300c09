"""A sandbox for LangChain's deepagents: `create_deep_agent(model, backend=ToolrackSandbox(rack))`."""

import base64
import posixpath
import shlex
import uuid
from pathlib import Path

from deepagents.backends.protocol import ExecuteResponse, FileDownloadResponse, FileUploadResponse
from deepagents.backends.sandbox import BaseSandbox

from ._sync import Toolrack
from ._types import Json, ToolError

MAX_OUTPUT_BYTES = 32 << 20
TIMED_OUT = 124
ERRORS = {"No such file": "file_not_found", "Is a directory": "is_directory", "Not a directory": "invalid_path"}
REFUSALS = ("denied", "not permitted", "Read-only file system")


class ToolrackSandbox(BaseSandbox):
    """Every operation is a command in toolrack's sandbox, so it is gated, redacted, audited and can be undone."""

    def __init__(self, rack: Toolrack):
        if rack._link.is_remote:
            raise ValueError("ToolrackSandbox needs a Toolrack that runs on this machine, and not a url")
        self._rack = rack
        self._id = f"toolrack-{uuid.uuid4().hex[:8]}"

    @property
    def id(self) -> str:
        return self._id

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        return self._run({"command": command, "timeout": timeout})

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [FileUploadResponse(path, self._upload(path, content)) for path, content in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [self._download(path) for path in paths]

    def _upload(self, path: str, content: bytes) -> str | None:
        if not posixpath.isabs(path):
            return "invalid_path"
        command = f"mkdir -p {shlex.quote(posixpath.dirname(path))} && base64 -d > {shlex.quote(path)}"
        done = self._run({"command": command, "stdin": base64.b64encode(content).decode()})
        return None if done.exit_code == 0 else error_in(done)

    def _download(self, path: str) -> FileDownloadResponse:
        if not posixpath.isabs(path):
            return FileDownloadResponse(path, error="invalid_path")
        done = self._run({"command": f"base64 < {shlex.quote(path)}"})
        if done.exit_code != 0:
            return FileDownloadResponse(path, error=error_in(done))
        if done.truncated:
            return FileDownloadResponse(path, error="the file is over 23 MiB")
        if "[redacted:" in done.output:
            return FileDownloadResponse(path, error="permission_denied")
        return FileDownloadResponse(path, content=base64.b64decode(done.output))

    def _run(self, arguments: Json) -> ExecuteResponse:
        try:
            data = self._rack.call("bash", **arguments).data
        except ToolError as error:
            return ExecuteResponse(str(error), exit_code=1)
        exit_code = TIMED_OUT if data["timed_out"] else data["exit_code"]
        if not data["truncated"] or not data["output_path"]:
            return ExecuteResponse(data["stdout"] + data["stderr"], exit_code, data["truncated"])
        with Path(data["output_path"]).open("rb") as file:
            whole = file.read(MAX_OUTPUT_BYTES + 1)
        return ExecuteResponse(
            whole[:MAX_OUTPUT_BYTES].decode(errors="replace"), exit_code, len(whole) > MAX_OUTPUT_BYTES
        )


def error_in(done: ExecuteResponse) -> str:
    for words, error in ERRORS.items():
        if words in done.output:
            return error
    is_refusal = any(words in done.output for words in REFUSALS)
    return "permission_denied" if is_refusal else done.output.strip() or "failed"
