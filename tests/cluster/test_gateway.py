"""Two gateways and their callers, with the shipped manifests and roles. scripts/cluster runs these."""

import contextlib
import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest
from conftest import BINARY, BUILD, in_background
from control_plane import AGENTS, ControlPlane, Node
from http_server import HttpServer
from local_services import eventually
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


@pytest.fixture(scope="module")
def plane():
    with (
        tempfile.TemporaryDirectory(prefix="toolrack-test-", dir="/var/tmp") as folder,
        contextlib.ExitStack() as running,
    ):
        plane = ControlPlane(BUILD.parent / "kubernetes/bin", Path(folder), running)
        plane.node = running.enter_context(Node(plane, BINARY))
        yield plane


@pytest.fixture
def gateways(rack, plane, postgres):
    """`gateways()` starts one more, with the service account and the settings of the manifests."""
    rack.use_database(postgres.new_database())
    shipped, variables = plane.gateway_setup(rack.outside)
    rack.env |= variables

    with contextlib.ExitStack() as running:

        def start(settings=""):
            rack.configure(shipped + settings)
            return running.enter_context(HttpServer([BINARY, "gateway", "--no-workspace"], rack.env, rack.work))

        yield start


def pod_of(plane, caller):
    pods = plane.get("pods", AGENTS)["items"]
    return next((pod for pod in pods if pod["metadata"]["annotations"]["toolrack-caller-name"] == caller), None)


def text(caller, tool, /, **arguments):
    status, envelope = caller.call(tool, **arguments)
    assert status == 200 and envelope["ok"], envelope
    return envelope["text"]


def test_the_gateway_has_few_rights_and_all_pods_are_restricted(plane):
    def may(*words):
        return plane.attempt("auth", "can-i", *words, "--as=system:serviceaccount:toolrack:gateway").returncode == 0

    assert may("create", "statefulsets", AGENTS)
    for words in ("get secrets", "delete persistentvolumeclaims", "create pods", "create pods --subresource=exec"):
        assert not may(*words.split(), AGENTS)
    assert not may("create", "statefulsets", "--namespace=toolrack")
    # Admission has let them in.
    eventually(lambda: len(plane.get("pods", "--namespace=toolrack")["items"]) == 2, seconds=60)


def test_two_callers_lose_nothing_when_a_gateway_or_a_pod_dies(rack, plane, gateways):
    one, two = gateways(), gateways()
    tokens = {name: rack.token(name) for name in ("first", "second")}

    def arrive(gateway, name):
        text(gateway.used_with(tokens[name]), "bash", command=f"echo {name} >> mine.txt")
        text(gateway.used_with(tokens[name]), "memory_save", content=f"The desk of {name}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(arrive, [one, two, one, two], ["first", "first", "second", "second"]))
    assert one.used_with("wrong").call("list_files")[0] == 401

    one.process.kill()
    killed = plane.node.processes[pod_of(plane, "first")["metadata"]["uid"]]
    killed.kill(), killed.wait()
    plane.kubectl("delete", "pod", pod_of(plane, "second")["metadata"]["name"], AGENTS)
    time.sleep(1)
    for name, other in (("first", "second"), ("second", "first")):
        caller = two.used_with(tokens[name])
        kept = text(caller, "read", path="mine.txt") + text(caller, "memory_search", query="desk")
        assert kept.count(name) == 3 and other not in kept


@pytest.mark.anyio
async def test_mcp_approvals_roles_and_metrics_pass_through(rack, plane, gateways):
    one, two = gateways(), gateways()
    user, approver = one.used_with(rack.token("third")), two.used_with(rack.token("fourth", "approver"))
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {user.token}"}, timeout=60) as http:
        async with Client(streamable_http_client(f"http://{one.address}/mcp", http_client=http)) as client:
            assert not (await client.call_tool("write", {"path": "a.txt", "content": "x"})).is_error

    call = in_background(lambda: user.call("write", path=".mcp.json", content="{}"))
    eventually(lambda: approver.api("GET", "approvals")[1]["approvals"])
    [waiting] = approver.api("GET", "overview")[1]["servers"][0]["approvals"]
    route = f"approvals/{waiting['id']}"
    assert user.api("POST", route, {"answer": "once"})[0] == user.api("PUT", "tools", {"disabled": []})[0] == 403
    assert waiting["caller"] == "third" and approver.api("POST", route, {"answer": "once"})[0] == 200
    assert call.result()[0] == 200
    assert ',tool="write",outcome="ok"} 2' in one.open("GET", "/metrics").read().decode()

    # A pod takes neither its caller's token nor the gateway's.
    direct = one.used_with(user.token)
    direct.address = pod_of(plane, "third")["status"]["podIP"] + ":7432"
    assert direct.api("GET", "tools")[0] == direct.used_with(one.token).api("GET", "tools")[0] == 401


def test_an_idle_pod_is_stopped_but_not_while_a_job_runs_and_a_call_wakes_it(rack, plane, gateways):
    caller = gateways("idle_secs = 2").used_with(rack.token("fifth"))
    text(caller, "bash", command="sleep 8; echo finished > job.txt", background=True)
    eventually(lambda: pod_of(plane, "fifth") is None, seconds=40)
    assert "finished" in text(caller, "read", path="job.txt")


def test_the_pod_of_a_removed_token_is_stopped_with_its_jobs(rack, plane, gateways):
    text(gateways("idle_secs = 2").used_with(rack.token("leaver")), "bash", command="sleep 300", background=True)
    assert rack.cli("token", "remove", "leaver").returncode == 0
    eventually(lambda: pod_of(plane, "leaver") is None, seconds=40)


def test_a_pod_that_could_not_start_gets_the_mended_template(rack, plane, gateways):
    def set_host_network(is_on):
        """Admission refuses such a pod."""
        patch = json.dumps({"spec": {"template": {"spec": {"hostNetwork": is_on}}}})
        plane.kubectl("patch", "statefulset", "toolrack-template", "--type=merge", "--patch", patch, AGENTS)

    token = rack.token("early")
    set_host_network(True)
    assert gateways("start_timeout_secs = 2").used_with(token).call("list_files")[0] == 503
    set_host_network(False)
    text(gateways().used_with(token), "list_files")


def test_a_pod_is_found_behind_hundreds_of_others(rack, plane, gateways):
    gateway = gateways()
    text(gateway.used_with(rack.token("sixth")), "list_files")
    plane.node.stop_following()
    plane.kubectl("delete", "resourcequota", "agents", AGENTS)
    pod = pod_of(plane, "sixth")
    names = [f"a{number}" for number in range(250)]
    others = [{**pod, "metadata": {"name": name, "labels": {"toolrack-caller": name}}, "status": {}} for name in names]
    (rack.outside / "pods.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": others}))
    plane.kubectl("create", "--filename", rack.outside / "pods.json", AGENTS)
    assert pod["metadata"]["labels"]["toolrack-caller"] in gateway.open("GET", "/metrics").read().decode()
