"""The official MCP conformance suite. Every scenario must pass, or be listed in docs/http.md with its reason."""

import json
import re
import socket
import socketserver
import subprocess
import threading
from fnmatch import fnmatch

import pytest
from conftest import BUILD, NODE, NODE_MODULES, PROJECT

TOKEN = "example-token"


def pour(source, target, change=bytes):
    try:
        while chunk := source.recv(1 << 16):
            target.sendall(change(chunk))
        target.shutdown(socket.SHUT_RDWR)
    except OSError:
        pass


@pytest.fixture
def url(rack):
    """The suite cannot send a token, so a relay adds that header and nothing else."""
    env = {**rack.env, "TOOLRACK_TOKEN": TOKEN}
    with subprocess.Popen([BUILD / "examples/conformance"], env=env, cwd=rack.work, stdout=subprocess.PIPE) as server:
        port = int(server.stdout.readline().split(b":")[1])

        def relay(client, *_):
            with socket.create_connection(("127.0.0.1", port)) as inner:
                threading.Thread(target=pour, args=(inner, client), daemon=True).start()
                signed = f" HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\n".encode()
                pour(client, inner, lambda chunk: chunk.replace(b" HTTP/1.1\r\n", signed))

        front = socketserver.ThreadingTCPServer(("127.0.0.1", 0), relay)
        front.daemon_threads = True
        threading.Thread(target=front.serve_forever, daemon=True).start()
        yield f"http://localhost:{front.server_address[1]}/mcp"
        front.shutdown(), front.server_close(), server.kill()


@pytest.mark.parametrize(
    "suite, flags, least", [("conformance-2025", [], 10), ("conformance-2026", ["--requirements", "2026-07-28"], 18)]
)
def test_conformance(rack, url, suite, flags, least):
    command = [NODE, NODE_MODULES / suite / "dist/index.js", "server", "--url", url, "-o", rack.outside, *flags]
    done = subprocess.run(command, env=rack.env, capture_output=True, text=True, timeout=300)
    table = (PROJECT / "docs/http.md").read_text().split("## Conformance")[1]
    excused = re.findall(r"`([\w*-]+)`", " ".join(line.split("|")[1] for line in table.splitlines() if "|" in line))
    passed, failures = [], []
    for file in rack.outside.rglob("checks.json"):
        scenario = re.fullmatch(r"server-(.*)-\d{4}-\d\d-\d\dT.*", file.parent.name)[1]
        checks = json.loads(file.read_text())
        failed = [check for check in checks if check["status"] == "FAILURE"]
        # A scenario that checked nothing has not passed.
        if not failed and any(check["status"] == "SUCCESS" for check in checks):
            passed.append(scenario)
        for check in failed:
            if not any(fnmatch(name, pattern) for pattern in excused for name in (scenario, check["id"])):
                failures.append(f"{scenario} {check['id']}: {check.get('errorMessage')}")
    assert failures == []
    assert len(passed) >= least, done.stderr
