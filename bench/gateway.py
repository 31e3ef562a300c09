"""A gateway before a caller's pod, on a real control plane, and what a pod costs."""

import asyncio
import contextlib
import dataclasses
import hashlib
import hmac
import os
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import load
from control_plane import AGENTS, ControlPlane, Node
from databases import running_postgres
from http_server import HttpServer
from measure import Row, Setup

CLIENTS, CALLS = 20, 10_000
# In `load.request`, every twentieth number is a read through the JSON API.
READS = range(0, 20 * CALLS, 20)
IDLE_SECONDS = 20


@dataclasses.dataclass
class Deployment:
    gateway: HttpServer
    # The same caller's toolrack, with no gateway between.
    direct: HttpServer
    pod_pid: int


def cpu_milliseconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) * 1000 / os.sysconf("SC_CLK_TCK")


def memory_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def call_times(server: HttpServer, numbers: Sequence[int], clients: int) -> list[float]:
    times: list[float] = []
    to_do = iter(numbers)

    async def crowd() -> None:
        await asyncio.gather(*(load.client(server, to_do, times) for _ in range(clients)))

    asyncio.run(crowd())
    return times


def deploy(setup: Setup, running: contextlib.ExitStack) -> Deployment:
    """The caller has a named token, which the gateway looks up in PostgreSQL."""
    postgres = running.enter_context(running_postgres(setup.programs("postgres")))
    plane = ControlPlane(setup.programs("kubernetes"), setup.scratch, running)
    no_limit = '{"data": {"config.toml": "http.caller_calls_per_minute = 10000000"}}'
    plane.kubectl("patch", "configmap", "agent", AGENTS, "--patch", no_limit)
    node = running.enter_context(Node(plane, setup.toolrack))

    settings, variables = plane.gateway_setup(setup.scratch)
    env = {**setup.env, **variables, "DATABASE_URL": postgres.new_database()}
    home = Path(env["TOOLRACK_HOME"])
    home.mkdir()
    (home / "config.toml").write_text(f"store.url_env = 'DATABASE_URL'\n{settings}")
    token = subprocess.check_output([str(setup.toolrack), "token", "add", "one", "--role", "user"], env=env, text=True)
    gateway = running.enter_context(HttpServer([setup.toolrack, "gateway", "--no-workspace"], env, setup.scratch))
    gateway = gateway.used_with(token.strip())
    load.prepare(gateway)
    # Its polling would take a core.
    node.stop_following()

    [pod] = plane.get("pods", AGENTS)["items"]
    name = pod["metadata"]["labels"]["toolrack-caller"]
    pods_token = hmac.new(env["TOOLRACK_GATEWAY_SECRET"].encode(), name.encode(), hashlib.sha256).hexdigest()
    direct = gateway.used_with(pods_token)
    direct.address = pod["status"]["podIP"] + ":7432"
    return Deployment(gateway, direct, node.processes[pod["metadata"]["uid"]].pid)


def overhead_and_cost(setup: Setup) -> Iterator[Row]:
    with contextlib.ExitStack() as running:
        deployed = deploy(setup, running)
        gateway, pod_pid = deployed.gateway, deployed.pod_pid

        before = cpu_milliseconds(pod_pid)
        time.sleep(IDLE_SECONDS)
        yield Row("An idle caller's pod", memory_mib(pod_pid), None, unit="MiB")
        yield Row("Its CPU time", (cpu_milliseconds(pod_pid) - before) / IDLE_SECONDS, None, unit="ms a second")

        through: list[float] = []
        direct: list[float] = []
        for _ in range(20):
            through += call_times(gateway, READS[:100], 1)
            direct += call_times(deployed.direct, READS[:100], 1)
        yield Row("What a gateway adds to a read", statistics.median(through) - statistics.median(direct), 1)

        after_pause = []
        for _ in range(7):
            time.sleep(2.1)
            after_pause.append(call_times(gateway, READS[:1], 1)[0] - call_times(deployed.direct, READS[:1], 1)[0])
        yield Row("The same after a pause, with the token and the pod looked up", statistics.median(after_pause), None)

        started, before = time.perf_counter(), cpu_milliseconds(gateway.process.pid)
        call_times(gateway, READS, CLIENTS)
        rate = CALLS / (time.perf_counter() - started)
        yield Row(f"Reads through a gateway from {CLIENTS} clients", rate, None, unit="a second", at_least=2000)
        yield Row("The gateway's CPU time for each", (cpu_milliseconds(gateway.process.pid) - before) / CALLS, None)
        yield Row("Its memory", memory_mib(gateway.process.pid), None, unit="MiB")

        before = cpu_milliseconds(pod_pid)
        call_times(gateway, range(CALLS), CLIENTS)
        yield Row("A busy caller's pod", memory_mib(pod_pid), None, unit="MiB")
        yield Row("Its CPU time for each mixed call", (cpu_milliseconds(pod_pid) - before) / CALLS, None)
