"""Metrics for a real Prometheus, and traces for a real OTLP collector."""

import contextlib
import gzip
import json
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
import rotel
from conftest import Sleep, in_background
from local_services import eventually, free_port
from loopback import Site
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
TRACE_PARENT = f"00-{TRACE}-{PARENT}-01"


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(command, env={}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def answer_at(url):
    try:
        with urllib.request.urlopen(url) as response:
            return response.read()
    except urllib.error.HTTPError as refusal:
        return b"" if refusal.code == 503 else b"refused"
    except OSError:
        return b""


def test_prometheus_reads_calls_durations_approvals_and_jobs(served):
    server, port = served.start("--ask", "--allow-process"), free_port()
    first = server.used_with(served.token("first"))
    server.call("list_files"), first.call("list_files"), first.call("read", path="private.txt")
    first.call("private%22tool")
    first.call("bash", command=str(Sleep()), background=True)
    in_background(lambda: first.call("write", path="private.txt", content=""))
    assert server.used_with("wrong").open("GET", "/metrics").status == 401

    job = {"job_name": "toolrack", "authorization": {"credentials": first.token}}
    job |= {"scrape_interval": "1s", "static_configs": [{"targets": [server.address]}]}
    (served.outside / "settings.yml").write_text(json.dumps({"scrape_configs": [job]}))
    flags = [f"--config.file={served.outside}/settings.yml", f"--storage.tsdb.path={served.outside}/data"]

    def value(query):
        answer = answer_at(f"http://127.0.0.1:{port}/api/v1/query?query={urllib.parse.quote(query)}")
        return [one["value"][1] for one in json.loads(answer)["data"]["result"]] if answer else []

    with running("/usr/bin/prometheus", f"--web.listen-address=127.0.0.1:{port}", *flags):
        eventually(lambda: value("toolrack_approvals_waiting") == ["1"], seconds=40)
        assert value('toolrack_calls_total{tool="list_files",outcome="ok"}') == ["2"]
        assert value('toolrack_calls_total{tool="read",outcome="not_found"}') == ["1"]
        assert value('toolrack_calls_total{tool="unknown"}') == value("toolrack_jobs_running") == ["1"]
        assert value('toolrack_call_duration_seconds_count{tool="list_files"}') == ["2"]
    text = server.open("GET", "/metrics").read().decode()
    assert "private" not in text and "first" not in text


@pytest.fixture
def spans(rack):
    """Gives those that the collector has passed on, by name."""
    port = free_port()
    rack.env |= {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}", "OTEL_BSP_SCHEDULE_DELAY": "50"}

    def received():
        found = {}
        for request in list(site.requests):
            body = gzip.decompress(request.body)
            assert b"private" not in body
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                assert "toolrack" in str(resource.resource)
                found |= {span.name.split()[1]: span for scope in resource.scope_spans for span in scope.spans}
        return found

    with Site(lambda _: (200, {"Content-Type": "application/x-protobuf"}, b"")) as site:
        flags = f"start --otlp-http-endpoint 127.0.0.1:{port} --otlp-grpc-endpoint 127.0.0.1:0 --batch-timeout 50ms"
        flags += f" --otlp-exporter-endpoint {site.url} --otlp-exporter-protocol http --otlp-exporter-compression gzip"
        with running(Path(rotel.__file__).with_name("rotel-agent"), *flags.split()):
            eventually(lambda: answer_at(f"http://127.0.0.1:{port}/"))
            yield received


def test_a_trace_continues_the_callers_and_holds_nested_calls(served, spans):
    server = served.start("--allow-process")
    script = {"code": "return await callTool('read', {path: 'private.txt'})"}
    server.api("POST", "tools/execute/execute", script, traceparent=TRACE_PARENT)
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_files", "_meta": meta}}
    headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    headers |= {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": "list_files"}
    server.open("POST", "/mcp", call, **headers, traceparent=TRACE_PARENT).read()
    with served.serve() as client:
        params = {"name": "glob", "arguments": {"pattern": "private"}, "_meta": {"traceparent": TRACE_PARENT}}
        client.request("tools/call", params)
    served.call("grep", pattern="private")

    eventually(lambda: len(spans()) == 5)
    found = spans()
    for name in ("execute", "list_files", "glob"):
        assert (found[name].trace_id.hex(), found[name].parent_span_id.hex()) == (TRACE, PARENT)
    assert found["read"].parent_span_id == found["execute"].span_id and found["read"].status.message == "not_found"
    assert found["grep"].parent_span_id == b""


def test_a_collector_that_is_away_fails_no_call(rack):
    rack.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{free_port()}"
    rack.ok("list_files")
    rack.env["OTEL_EXPORTER_OTLP_PROTOCOL"] = "grpc"
    assert "gRPC" in rack.cli("call", "list_files").stderr
