"""The least that an MCP client on stdio can be, so that a measurement is of the server."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

Json = dict[str, Any]


class StdioClient:
    """One server process."""

    def __init__(
        self,
        command: Sequence[str | Path],
        env: Mapping[str, str],
        cwd: Path,
        handshake: bool = True,
        log: Path | None = None,
    ):
        pipe = subprocess.PIPE
        with open(log or os.devnull, "a") as errors:
            self.process = subprocess.Popen(command, env=env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=errors)
        assert self.process.stdin and self.process.stdout
        self.input, self.output, self.last_id = self.process.stdin, self.process.stdout, 0
        if handshake:
            client = {"name": "bench", "version": "1"}
            self.request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
            self.write({"method": "notifications/initialized"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.input.close()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.output.close()

    def write_line(self, line: bytes) -> None:
        self.input.write(line + b"\n")
        self.input.flush()

    def write(self, message: Json) -> None:
        self.write_line(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def send(self, method: str, params: Json) -> int:
        self.last_id += 1
        self.write({"id": self.last_id, "method": method, "params": params})
        return self.last_id

    def receive(self) -> Json:
        """The next answer, passing over notifications."""
        while True:
            message: Json = json.loads(self.output.readline())
            if "method" not in message:
                return message

    def request(self, method: str, params: Json) -> Json:
        self.send(method, params)
        return self.receive()

    def call(self, tool: str, /, **arguments: Any) -> Json:
        """The result of a call that must succeed."""
        answer = self.request("tools/call", {"name": tool, "arguments": arguments})
        if "error" in answer or answer["result"].get("isError"):
            raise RuntimeError(f"{tool} failed: {answer}")
        result: Json = answer["result"]
        return result

    def text(self, tool: str, /, **arguments: Any) -> str:
        return "".join(block.get("text", "") for block in self.call(tool, **arguments)["content"])

    def data(self, tool: str, /, **arguments: Any) -> Any:
        """Needs `toolrack serve --structured`."""
        return self.call(tool, **arguments)["structuredContent"]["data"]

    def memory_mib(self, field: str = "VmHWM") -> float:
        """The peak resident size, or with `VmRSS` the present one."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) / 1024
