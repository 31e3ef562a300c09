"""Each test drives the real binary in a scratch workspace, with a scratch home and a cleared environment."""

import contextlib
import functools
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import pytest
from browsing import Browser
from databases import running_postgres
from http_server import HttpServer
from loopback import Site, page
from models import Model
from stdio_client import StdioClient

PROJECT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", PROJECT / "target")).resolve() / "debug"
BINARY = BUILD / "toolrack"
NODE_MODULES = BUILD.parent / "npm/node_modules"
NODE = shutil.which("node", path=f"{BUILD.parent}/node/bin:{os.environ['PATH']}")
MODEL = BUILD.parent / "model/cache/models/all-MiniLM-L6-v2"


@functools.cache
def output_schema(tool):
    """None for a tool that only passes another's data on, or that a test has added."""
    with tempfile.TemporaryDirectory(prefix="toolrack-test-") as home:
        command = [BINARY, "call", "get_tool_schema", f"name={tool}", "--json", "--no-workspace"]
        done = subprocess.run(command, env={"HOME": home}, capture_output=True, text=True)
    return json.loads(done.stdout).get("data", {}).get("output_schema")


def check_data(tool, envelope):
    """Every result that a test gets must fit its tool's schema. Data that the gate has cut lacks some keys."""
    if envelope["ok"] and "data is over 1 MiB" not in envelope["text"] and (schema := output_schema(tool)):
        jsonschema.validate(envelope["data"], schema)


class CheckedClient(StdioClient):
    def call(self, tool, /, **arguments):
        result = super().call(tool, **arguments)
        if "structuredContent" in result:
            check_data(tool, result["structuredContent"])
        return result


class AskedClient(CheckedClient):
    """One whose person chooses with `choose(message, offered)`. It keeps the messages in `asked`."""

    def __init__(self, command, env, cwd, choose):
        super().__init__(command, env, cwd, handshake=False)
        self.choose, self.asked = choose, []
        hello = {"capabilities": {"elicitation": {"form": {}}}, "clientInfo": {"name": "test", "version": "1"}}
        self.request("initialize", {"protocolVersion": "2025-11-25", **hello})
        self.write({"method": "notifications/initialized"})

    def receive(self):
        while "method" in (message := json.loads(self.output.readline())):
            if message["method"] == "elicitation/create":
                form = message["params"]
                self.asked.append(form["message"])
                answer = self.choose(form["message"], form["requestedSchema"]["properties"]["allow"]["enum"])
                self.write({"id": message["id"], "result": {"action": "accept", "content": {"allow": answer}}})
        return message


class Rack:
    def __init__(self, scratch):
        self.work, self.home, self.user, self.outside = (scratch / name for name in ("work", "rack", "user", "outside"))
        for folder in (self.work, self.home, self.user, self.outside):
            folder.mkdir()
        self.env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(self.user), "TOOLRACK_HOME": str(self.home)}
        self.flags = ["--allow-write"]
        self.prefix = []
        self.binary = BINARY
        self.store_settings = ""

    def configure(self, toml):
        (self.home / "config.toml").write_text(self.store_settings + toml)

    def use_database(self, url):
        self.env["DATABASE_URL"], self.store_settings = url, "store.url_env = 'DATABASE_URL'\n"
        self.configure("")

    def token(self, name, role="user", *flags):
        made = self.cli("token", "add", name, "--role", role, *flags)
        assert made.returncode == 0, made.stderr
        return made.stdout.strip()

    def put(self, name, content=""):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def get(self, name):
        return (self.work / name).read_bytes().decode()

    def tree(self):
        """Every entry of the workspace with its mode and its contents."""

        def state(path):
            content = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
            return content, path.lstat().st_mode

        return {str(path.relative_to(self.work)): state(path) for path in self.work.rglob("*")}

    def cli(self, *words, stdin=""):
        command = [*self.prefix, self.binary, *words]
        options = {"capture_output": True, "text": True, "timeout": 120}
        return subprocess.run(command, env=self.env, cwd=self.work, input=stdin, **options)

    def call(self, tool, /, **arguments):
        done = self.cli("call", tool, "-", "--json", *self.flags, stdin=json.dumps(arguments))
        assert done.stdout, done.stderr
        envelope = json.loads(done.stdout)
        assert len(envelope["text"].encode()) <= 30_000
        check_data(tool, envelope)
        return envelope

    def ok(self, tool, /, **arguments):
        envelope = self.call(tool, **arguments)
        assert envelope["ok"], envelope["text"]
        return envelope["data"]

    def text(self, tool, /, **arguments):
        envelope = self.call(tool, **arguments)
        assert envelope["ok"], envelope["text"]
        return envelope["text"]

    def fails(self, code, tool, /, **arguments):
        """The error's text, having checked that the refused call changed nothing."""
        before = self.tree()
        envelope = self.call(tool, **arguments)
        assert envelope.get("error", {}).get("code") == code, envelope["text"]
        assert self.tree() == before
        return envelope["text"]

    def explain(self, tool, /, **arguments):
        return json.loads(self.cli("explain", tool, json.dumps(arguments), "--json", *self.flags).stdout)

    def verdict(self, tool, /, **arguments):
        return self.explain(tool, **arguments)["verdict"]

    def listed(self):
        return [tool["name"] for tool in json.loads(self.cli("tools", "--format", "mcp", *self.flags).stdout)]

    def serve(self, **options):
        command = [*self.prefix, self.binary, "serve", "--structured", *self.flags]
        return CheckedClient(command, self.env, self.work, **options)

    def ask(self, *answers):
        """A server whose person gives the first of these answers that is offered, or else what a function chooses."""

        def choose(message, offered):
            if callable(answers[0]):
                return answers[0](message, offered)
            return next(answer for answer in [*answers, "once"] if answer in offered)

        command = [*self.prefix, self.binary, "serve", "--structured", "--ask", *self.flags]
        return AskedClient(command, self.env, self.work, choose)

    def sh(self, command, **arguments):
        return self.ok("bash", command=command, **arguments)

    def use(self, *programs):
        """Puts the machine's own copies of these on the PATH."""
        for program in programs:
            self.env["PATH"] = f"{Path(shutil.which(program)).parent}:{self.env['PATH']}"

    def as_ordinary_user(self):
        """Call it once the files are in place. Whoever is not root is one already."""
        if os.geteuid() == 0:
            self.binary = shutil.copy(BINARY, self.outside.parent)
            subprocess.run(["chown", "-hR", "65534:65534", self.outside.parent], check=True)
            self.prefix = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *self.prefix]

    def without_user_namespaces(self):
        """The limit is set inside a namespace of the test's own, so the machine's stays as it is."""
        refuse = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"'
        self.prefix = ["unshare", "--map-current-user", "--keep-caps", "sh", "-c", refuse, "sh"]

    def without_held_calls(self):
        """As under WSL2 and some containers, where another program has taken the one seccomp listener."""
        self.prefix = [*self.prefix, "python3", PROJECT / "tests/fixtures/taken_listener.py"]

    def git(self, *words):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words]
        return subprocess.run(command, env=self.env, cwd=self.work, check=True, capture_output=True, text=True).stdout


class Sleep:
    """A `sleep` command that no other process has."""

    def __init__(self):
        self.seconds = f"60.{random.randrange(10**12)}"

    def __str__(self):
        return f"sleep {self.seconds}"

    def count(self):
        found = 0
        for process in Path("/proc").glob("[0-9]*"):
            try:
                found += (process / "cmdline").read_bytes() == f"sleep\0{self.seconds}\0".encode()
            except OSError:
                continue
        return found


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A test that cannot run fails. Only scripts/test leaves tests out, and it names them."""
    report = yield
    if report.skipped:
        report.outcome = "failed"
    return report


def pytest_generate_tests(metafunc):
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if "both_stores" in marks and "local_store" not in marks:
        metafunc.parametrize("rack", ["local_store", "postgres"], indirect=True)


@pytest.fixture(scope="session")
def postgres():
    with running_postgres(BUILD.parent / "postgres/bin") as postgres:
        yield postgres


@pytest.fixture
def rack(request):
    with tempfile.TemporaryDirectory(prefix="toolrack-test-", dir="/tmp") as scratch:
        rack = Rack(Path(scratch).resolve())
        if getattr(request, "param", None) == "postgres":
            rack.use_database(request.getfixturevalue("postgres").new_database())
        yield rack


@pytest.fixture(params=["one file system", "two file systems"])
def anywhere(request, rack):
    """The journal often lies on another file system than the workspace, where nothing can be renamed into it."""
    if request.param == "one file system":
        yield rack
        return
    with tempfile.TemporaryDirectory(dir="/dev/shm") as home:
        assert os.stat(home).st_dev != rack.work.stat().st_dev
        rack.home, rack.env["TOOLRACK_HOME"] = Path(home), home
        yield rack


@pytest.fixture
def distant_home():
    """An empty home outside /tmp, which commands may write anyway."""
    with tempfile.TemporaryDirectory(prefix="toolrack-test-", dir="/var/tmp") as home:
        yield home


@pytest.fixture
def web(rack):
    """`web.site(respond)` starts a server on loopback, and lets toolrack reach it unless `allowed` is false."""
    rack.flags, opened = ["--allow-external"], []
    with contextlib.ExitStack() as sites:

        def site(respond, allowed=True, settings="", **options):
            started = sites.enter_context(Site(respond, **options))
            opened.extend([started.address] if allowed else [])
            rack.configure(f"[network]\nallow_private = {opened}\n" + settings.replace("URL", started.url))
            return started

        rack.site = site
        yield rack


@pytest.fixture
def shell(rack):
    rack.flags = ["--allow-write", "--allow-process"]
    return rack


@pytest.fixture
def distant():
    """Like `shell`, but outside /tmp, where commands may write anyway."""
    with tempfile.TemporaryDirectory(prefix="toolrack-test-", dir="/var/tmp") as scratch:
        rack = Rack(Path(scratch).resolve())
        rack.flags = ["--allow-write", "--allow-process"]
        (rack.user / ".gitconfig").write_text("[user]\n\tname = test\n\temail = test@example.com\n")
        yield rack


@pytest.fixture(params=["namespaces", "no namespaces"])
def either_sandbox(request, distant):
    if request.param == "no namespaces":
        distant.without_user_namespaces()
    return distant


def python(code):
    return f"python3 -c {shlex.quote(code)}"


def runs(server, command, **arguments):
    """The output of a command that must exit with 0."""
    result = server.call("bash", command=command, **arguments)
    assert result["structuredContent"]["data"]["exit_code"] == 0, result["content"][0]["text"]
    return result["structuredContent"]["data"]["stdout"]


def suggested_needs(text):
    return json.loads(re.search(r"call again with needs: (\{.*?\})", text)[1])


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def agent(web):
    """`agent.model(TURN...)` starts a scripted model; see models.py."""
    web.flags, web.provider, started = ["--allow-write"], "openai", []

    def model(*turns, **options):
        started.append(Model(web, web.provider, turns, **options))
        return started[-1]

    web.model = model
    web.run = lambda task, *flags: json.loads(web.cli("run", task, "--json", *web.flags, *flags).stdout)
    yield web
    assert [fault for model in started for fault in model.faults] == []


@pytest.fixture
def served(rack):
    """`served.start(FLAG...)` runs `toolrack serve --http`."""
    with contextlib.ExitStack() as servers:
        rack.start = lambda *flags: servers.enter_context(HttpServer([BINARY, "serve", *flags], rack.env, rack.work))
        yield rack


def in_background(work):
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(work)
    finally:
        pool.shutdown(wait=False)


@pytest.fixture
def visit(web):
    """`visit(PAGE)` opens it in a new browser. A page is HTML, or a function that answers each request."""
    with contextlib.ExitStack() as clients:

        def opened(respond, **options):
            site = web.site(respond if callable(respond) else lambda _: page(respond), **options)
            browser = Browser(clients.enter_context(web.serve()))
            browser.site = site
            browser("open_tab", url=site.url)
            return browser

        yield opened
