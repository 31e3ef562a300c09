"""A running `toolrack serve --http`, for the benchmark and the tests."""

import copy
import http.client
import json
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self


class HttpServer:
    def __init__(self, command: Sequence[str | Path], env: Mapping[str, str], cwd: Path, port: int = 0):
        address = [str(port)] if "console" in command or "gateway" in command else ["--http", str(port)]
        self.process = subprocess.Popen([*command, *address], env=env, cwd=cwd, stderr=subprocess.PIPE, text=True)
        assert self.process.stderr
        self.log, said = self.process.stderr, self.process.stderr.readline()
        printed = re.search(r"http://(\S+?)/", said)
        assert printed, said
        token_file = re.search(r"token is in (.+)", said)
        token = Path(token_file[1]).read_text() if token_file else env["TOOLRACK_TOKEN"]
        self.link, self.address, self.token = f"{printed[0]}#token={token}", printed[1], token

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self.log.close()

    def used_with(self, token: str) -> Self:
        """The same server, for another caller."""
        other = copy.copy(self)
        other.token = token
        return other

    def open(self, method: str, path: str, body: object = None, **headers: str) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection(self.address, timeout=60)
        sent = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request(
            method, path, sent, {"Authorization": f"Bearer {self.token}", "Connection": "close", **headers}
        )
        return connection.getresponse()

    def api(self, method: str, path: str, body: object = None, **headers: str) -> tuple[int, Any]:
        with self.open(method, f"/api/{path}", body, **headers) as response:
            return response.status, json.load(response)

    def call(self, tool: str, query: str = "", /, **arguments: Any) -> tuple[int, Any]:
        return self.api("POST", f"tools/{tool}/execute{query}", arguments)
