"""Memory and disk stay bounded, whatever a client sends or fails to read."""

import json
import os

from conftest import in_background
from local_services import eventually
from loopback import page

MANY = [0] * 1_000_000


def test_too_many_values_are_refused_by_each_front_end_and_text_is_not_counted(served):
    served.flags = ["--allow-write", "--allow-process"]
    with served.serve() as server:
        answer = server.request("tools/call", {"name": "read", "arguments": {"path": "f", "limit": MANY}})
        assert "200000 values" in answer["error"]["message"]
        for arguments in (json.dumps({"path": MANY}), {"path": "f", "edits": json.dumps(MANY)}):
            answer = server.request("tools/call", {"name": "edit", "arguments": arguments})
            assert "error" in answer or answer["result"]["isError"]
        script = {"code": "return await callTool('read', {path: Array(1e6).fill(0)})"}
        assert "200000 values" in str(server.request("tools/call", {"name": "execute", "arguments": script}))
        assert server.memory_mib("RssAnon") < 100
        server.call("write", path="f", content='\\",' * 1_000_000)

    http = served.start()
    assert http.call("read", path=MANY)[0] == http.open("POST", "/mcp", {"params": MANY}).status == 413
    assert "200000 values" in served.cli("call", "read", "-", stdin=json.dumps({"path": MANY})).stderr


def test_a_client_that_stops_reading_is_held_back_and_then_gets_every_answer(rack):
    rack.put("f", "some line of ordinary text in a file\n" * 700)
    count, sizes = 2500, []
    with rack.serve() as server:
        call = {"name": "read", "arguments": {"path": "f"}}
        sending = in_background(lambda: [server.send("tools/call", call) for _ in range(count)])

        def has_paused():
            sizes.append(len(rack.cli("log", "-n", str(count)).stdout.splitlines()))
            return sizes[-1] > 0 and sizes[-5:] == [sizes[-1]] * 5

        eventually(has_paused, seconds=60)
        assert sizes[-1] < count / 2
        assert len({server.receive()["id"] for _ in range(count)}) == count
        sending.result()


def test_the_server_ends_when_its_output_is_closed(rack):
    with rack.serve() as server:
        server.output.close()
        server.send("ping", {})
        assert server.process.wait(20) == 0


def test_jobs_that_write_at_once_stay_within_the_cap_and_say_where_they_were_cut(shell):
    with shell.serve() as server:
        command = "seq 9000; until [ -e go ]; do sleep 0.1; done; head -c 67000000 /dev/zero | tr '\\0' x"
        jobs = [server.data("bash", command=command, background=True)["job_id"] for _ in range(9)]
        shell.put("go")
        texts = [server.text("job", action="wait", job_id=job, timeout=100) for job in jobs]
    size = sum(os.path.getsize(path) for path in shell.home.rglob("*.txt"))
    assert 100 << 20 < size <= 512 << 20
    assert all("cut" in text for text in texts)


def test_a_result_names_no_output_file_that_has_been_removed(shell):
    with shell.serve() as server:
        command = "seq 100000; until [ -e go ]; do sleep 0.1; done; seq 100000"
        job = server.data("bash", command=command, background=True)["job_id"]
        eventually(lambda: list(shell.home.rglob("*.txt")))
        for path in list(shell.home.rglob("*.txt")):
            path.unlink()
        shell.put("go")
        text = server.text("job", action="wait", job_id=job, timeout=100)
    assert "the rest is gone" in text and ".txt" not in text


def test_a_large_table_is_converted_whole_in_proportionate_memory(web):
    rows = "".join(f"<tr><td>{number}<td>a<td>b<td>c" for number in range(33_000))
    site = web.site(lambda _: page(f"<table>{rows}</table>"))
    with web.serve() as server:
        before = server.memory_mib()
        path = server.data("web_fetch", url=site.url)["output_path"]
        assert server.memory_mib() - before < 90
        assert "| 32999 | a | b | c |" in server.text("read", path=path, start_line=-2)
