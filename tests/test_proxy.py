"""All that a command sends passes the network guard. Every server here is on loopback."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request

import pytest
import registries
from conftest import python, runs, suggested_needs
from local_services import eventually, free_port, self_signed
from loopback import Site, page

SECRET = "made-up-secret-0123456789"


@pytest.fixture
def online(either_sandbox):
    """`online.site(respond)` starts a server, which is in `allow_private` unless `allowed` is false."""
    rack, opened = either_sandbox, []
    rack.flags += ["--allow-external"]

    def settle(more=""):
        rack.configure(f"[network]\nallow_private = {opened}\n{more}")

    def site(respond=lambda _: page("welcome"), allowed=True, **options):
        started = sites.enter_context(Site(respond, **options))
        opened.extend([started.address] if allowed else [])
        settle()
        return started

    rack.site, rack.settle = site, settle
    with contextlib.ExitStack() as sites:
        yield rack


def ways_to(site):
    """By HTTP, CONNECT and SOCKS, past the proxy, and past it by a name that must be looked up."""
    by_name = f"import socket; s = socket.create_connection(('app.localhost', {site.server_port}))"
    return [
        f"curl -sf --noproxy '' {site.url}",
        f"curl -sf --noproxy '' --proxytunnel {site.url}",
        f"curl -sf --noproxy '' -x socks5h://${{HTTP_PROXY#http://}} {site.url}",
        f"curl -sf --noproxy '*' {site.url}",
        python(f"{by_name}; s.sendall(b'GET / HTTP/1.0\\r\\n\\r\\n'); print(s.makefile().read())"),
    ]


def logged(rack):
    return [json.loads(line) for line in (rack.home / "state/audit.jsonl").read_text().splitlines()]


def test_every_way_out_passes_the_guard(online):
    allowed, other = online.site(), online.site(allowed=False)
    with online.serve() as server:
        for command in ways_to(allowed):
            assert "welcome" in runs(server, command)
        for command in ways_to(other):
            text = server.text("bash", command=f"{command} 2>/dev/null | tail -1")
            assert suggested_needs(text)["hosts"][0].endswith(f":{other.server_port}")
        assert "network: false" in server.text("bash", command=f"curl {allowed.url}", network=False)
        for rule in ("deny_hosts = ['127.0.0.0/8']", "allow_hosts = ['example.com']"):
            online.settle(rule)
            assert f"network.{rule.split()[0]}" in server.text("bash", command=f"curl {allowed.url}")
    assert other.connections == 0 and len(allowed.requests) == 5
    first, *_, last = logged(online)
    assert first["hosts"] == last["refused_hosts"] == [allowed.address] and "hosts" not in last


def test_no_datagram_and_no_fast_open_gets_out(online):
    other = online.site(allowed=False)
    with socket.socket(type=socket.SOCK_DGRAM) as listener, online.serve() as server:
        listener.bind(("127.0.0.1", 0)), listener.setblocking(False)
        to = listener.getsockname()
        runs(server, python("import socket; socket.socket(type=socket.SOCK_DGRAM).bind(('', 0))"))
        for code in [
            f"s = socket(type=SOCK_DGRAM); s.sendto(b'x', {to})",
            f"s = socket(type=SOCK_DGRAM); s.sendmsg([b'x'], [], 0, {to})",
            f"s = socket(type=SOCK_DGRAM); s.connect({to}); s.send(b'x')",
            f"socket().sendto(b'x', MSG_FASTOPEN, {other.server_address})",
            f"socket(proto=262).connect({other.server_address})",
            f"socket(AF_INET6).connect(('::ffff:127.0.0.1', {other.server_port}))",
            f"socket().connect(('0.0.0.0', {other.server_port}))",
        ]:
            server.call("bash", command=python(f"from socket import *; {code}"))
        with pytest.raises(BlockingIOError):
            listener.recv(1)
        tied = "s = socket(); o = SOL_SOCKET, SO_BINDTODEVICE; print(s.getsockopt(*o, 16)); s.setsockopt(*o, b'')"
        data = server.data("bash", command=python(f"from socket import *; {tied}"))
        assert data["stdout"] == "b'lo\\x00'\n" and "PermissionError" in data["stderr"]
    assert other.connections == 0


def test_it_works_where_descriptors_cannot_be_copied(online):
    """Docker's own seccomp filter forbids that."""
    online.prefix += ["strace", "-fo", "/dev/null", "-e", "trace=pidfd_getfd", "-e", "inject=pidfd_getfd:error=EPERM"]
    allowed, other = online.site(), online.site(allowed=False)
    assert online.sh("; ".join(ways_to(allowed) + ways_to(other)))["stdout"].count("welcome") == 5
    assert other.connections == 0


def test_a_jobs_server_is_reached_by_commands_tools_and_the_person(either_sandbox):
    rack, port = either_sandbox, free_port()
    url = f"http://localhost:{port}/"
    rack.put("index.html", "<p>my own server</p>")
    with rack.ask("once") as server:
        runs(server, f"! curl -s {url}")
        server.call("bash", command=f"python3 -m http.server {port}", background=True)
        runs(server, f"until curl -sf {url}; do sleep 0.05; done; curl -sf --noproxy '' {url}", timeout=20)
        assert server.asked == []
        assert "my own server" in server.text("web_fetch", url=url)
        assert b"my own server" in urllib.request.urlopen(url).read()
        with rack.serve() as stranger:
            assert stranger.data("bash", command=f"curl {url}")["exit_code"] == 7


def test_a_job_on_the_same_port_does_not_open_another_programs_server(online):
    other = online.site(allowed=False)
    beside = f"from socket import *; s = create_server(('127.0.0.2', {other.server_port})); open('up', 'w'); s.accept()"
    with online.serve() as server:
        server.call("bash", command=python(beside), background=True)
        eventually((online.work / "up").exists)
        server.call("bash", command=f"curl {other.url}")
        with pytest.raises(RuntimeError, match="private address"):
            server.call("web_fetch", url=other.url)
    assert other.connections == 0


def test_a_port_that_a_job_has_given_up_is_no_longer_its_own(online):
    to = ("127.0.0.1", free_port())
    code = f"""from socket import *
import os, time
own = create_server({to}); create_connection({to}).close(); own.shutdown(SHUT_RDWR); open('free', 'w')
while not os.path.exists('taken'): time.sleep(0.02)
create_connection({to})"""
    with online.serve() as server:
        job = server.data("bash", command=python(code), background=True)["job_id"]
        eventually((online.work / "free").exists)
        with socket.create_server(to):
            online.put("taken")
            assert "ConnectionRefusedError" in server.text("job", action="wait", job_id=job)


def test_only_a_mirror_counts_among_the_registries(online):
    online.flags.remove("--allow-external")
    mirror, other = online.site(), online.site()
    (online.user / ".cargo").mkdir()
    settings = f"[source.m]\nregistry = 'sparse+{mirror.url}/'\n[env]\nADMIN_URL = '{other.url}/'"
    (online.user / ".cargo/config.toml").write_text(settings)
    with online.ask("session") as server:
        runs(server, f"curl {mirror.url} {other.url}")
    assert ["package registries" in question for question in server.asked] == [True, False]


def test_a_first_connection_waits_for_the_person(online):
    online.flags.remove("--allow-external")
    one, two, private = online.site(), online.site(), online.site(allowed=False)
    answers = ["no", "once", "session", "always"]

    def slowly(message, offered):
        time.sleep(1.2 if answers[0] == "once" else 0)
        return answers.pop(0)

    with online.ask(slowly) as server:
        assert "refused by a person" in server.text("bash", command=f"curl {one.url}; curl {one.url}")
        assert one.connections == 0
        assert runs(server, f"curl -s {one.url} & curl -s {one.url}; wait", timeout=1) == "welcome" * 2
        runs(server, f"curl {one.url}"), runs(server, f"true; curl {one.url}")
        runs(server, f"curl {private.url}")
        assert len(server.asked) == 4 and one.address in server.asked[0] and "private address" in server.asked[3]
    assert [line["approval"] for line in logged(online) if "approval" in line] == ["no", "once", "session", "always"]
    assert online.sh(f"curl -s {private.url} {one.url} {two.url}")["stdout"] == "welcome"


def test_needs_opens_just_the_hosts_that_it_names(online):
    online.flags.remove("--allow-external")
    one, two = online.site(allowed=False), online.site()
    needs = {"hosts": [f"localhost:{one.server_port}"]}
    online.fails("denied", "bash", command="true", needs=needs)
    assert "no host" in online.fails("invalid_arguments", "bash", command="true", needs={"hosts": ["*.example.com"]})
    with online.ask(lambda message, _: "no" if "waits to connect" in message else "session") as server:
        assert server.data("bash", command=f"curl -s {one.url} {two.url}", needs=needs)["stdout"] == "welcome"
        assert runs(server, f"curl -s {one.url}", needs=needs) == runs(server, f"curl -s {one.url}") == "welcome"
        assert len(server.asked) == 2 and two.connections == 0


def test_a_connection_after_the_call_has_a_line_of_its_own(online):
    site = online.site()
    with online.serve() as server:
        server.call("bash", command=f"until [ -e go ]; do sleep 0.02; done; curl {site.url}", background=True)
        online.put("go")
        eventually(lambda: logged(online)[-1].get("hosts") == [site.address])


def test_the_users_own_proxy_is_used_and_its_password_is_not_shown(online):
    upstream, site = online.site(lambda request: page(f"fetched {request.path}"), allowed=False), online.site()
    online.env["HTTP_PROXY"] = f"http://me:{SECRET}@{upstream.address}"
    shown = online.sh(f"curl -s --noproxy '' {site.url}/a {upstream.url}; env")["stdout"]
    assert f"fetched {site.url}/a" in shown and SECRET not in shown
    assert [bool(request.headers["Proxy-Authorization"]) for request in upstream.requests] == [True]


def test_a_direct_network_can_be_chosen(online):
    other = online.site(allowed=False)
    online.settle("[sandbox]\ndirect_network = true")
    assert online.sh(f"curl -s {other.url}")["stdout"] == "welcome"
    online.flags.remove("--allow-external")
    assert online.sh(f"curl -s {other.url}")["stdout"] == ""


def git_server(request, folder):
    """git's own server, for a request under /git/."""
    path, _, query = request.path.removeprefix("/git").partition("?")
    env = {"GIT_PROJECT_ROOT": str(folder), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "test", "PATH_INFO": path}
    env |= {
        "QUERY_STRING": query,
        "REQUEST_METHOD": request.method,
        "CONTENT_TYPE": request.headers["Content-Type"] or "",
    }
    done = subprocess.run([shutil.which("git"), "http-backend"], env=env, input=request.body, capture_output=True)
    head, _, body = done.stdout.partition(b"\r\n\r\n")
    return 200, dict(line.split(": ", 1) for line in head.decode().splitlines()), body


@pytest.mark.parametrize("secure", [True, False])
def test_real_programs_use_a_credential_that_they_never_hold(online, secure):
    def respond(request):
        if request.path == "/public":
            return page(str(request.headers["Authorization"]))
        if request.headers["Authorization"] != f"Bearer {SECRET}":
            return 401, {}, ""
        if request.path == "/npm/echo":
            return 200, {"X-Echo": SECRET}, request.headers["Authorization"]
        return git_server(request, online.outside) if "/git/" in request.path else registries.respond(request, site.url)

    tls, certificate = self_signed(online.outside)
    site = online.site(respond, tls=tls if secure else None, keep_alive=True)
    prefixes = [f"{site.url}/{name}/" for name in ("pip", "npm", "cargo", "git")]
    online.settle(f"[auth_profiles.site]\nsecret_env = 'SITE_TOKEN'\nurl_prefixes = {prefixes}\ncommands = true")
    online.env |= {"SITE_TOKEN": SECRET, "SSL_CERT_FILE": str(certificate)}
    online.use("npm", "node")
    online.env["PATH"] = f"{os.environ['TOOLCHAIN']}/bin:{online.env['PATH']}"
    online.git("init", "--bare", str(online.outside / "far.git"))
    online.put(".cargo/config.toml", f"[registries.site]\nindex = 'sparse+{site.url}/cargo/'")
    with online.serve() as server:
        for command in [
            f"{sys.executable} -m pip install -q --disable-pip-version-check --target lib -i {site.url}/pip/ dep",
            f"echo {{}} > package.json && npm install --no-audit --registry {site.url}/npm/ dep",
            "cargo new -q --vcs none app && cd app && cargo add -q --registry site dep && cargo fetch -q",
            f"git clone -q {site.url}/git/far.git && cd far && git commit -qm one --allow-empty && git push -q",
            f"curl -si {site.url}/npm/echo > seen && env >> seen",
            f"curl -s {site.url}/npm/../public --path-as-is >> seen",
            f"curl -s --noproxy '' {site.url}/npm/echo {site.url}/public >> seen",
        ]:
            runs(server, command)
    assert SECRET not in online.get("seen") and "SITE_TOKEN=added-by" in online.get("seen")
    assert online.get("seen").endswith(f"NoneBearer {'*' * len(SECRET)}None")
    assert online.git("-C", str(online.outside / "far.git"), "log", "--all", "--format=%s") == "one\n"


def test_tls_without_a_credential_is_not_read(online):
    tls, certificate = self_signed(online.outside)
    site = online.site(tls=tls)
    assert online.sh(f"curl -s --noproxy '' --cacert {certificate} {site.url}")["stdout"] == "welcome"


def test_no_credential_goes_to_a_server_that_cannot_be_trusted(online):
    site = online.site(tls=self_signed(online.outside)[0])
    online.settle(f"[auth_profiles.site]\nsecret_env = 'KEY'\nurl_prefixes = ['{site.url}/']\ncommands = true")
    online.env["KEY"] = SECRET
    assert "not trusted" in online.sh(f"curl -sk {site.url}")["stdout"] and site.requests == []


def test_a_login_that_comes_back_decoded_is_masked_too(online):
    site = online.site(lambda request: page(f"{request.headers['Authorization'][:6]}{SECRET}"))
    profile = f"secret_env = 'KEY'\nurl_prefixes = ['{site.url}/']\ncommands = true\nformat = 'basic'"
    online.settle(f"[auth_profiles.site]\n{profile}")
    online.env["KEY"] = f"me:{SECRET}"
    assert online.sh(f"curl -s {site.url}")["stdout"] == f"Basic {'*' * len(SECRET)}"
