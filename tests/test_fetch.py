"""The guarded client. Only loopback servers of the test's own are contacted; other addresses are only judged."""

import base64
import gzip
import itertools
import json
import socket
import time
from pathlib import Path

import pytest
from local_services import eventually, self_signed
from loopback import page


def echo(request):
    return 200, {}, {"method": request.method, "body": request.body.decode(), "headers": dict(request.headers)}


def sent(web, **arguments):
    return json.loads(web.ok("web_fetch", **arguments)["content"])


def test_private_addresses_in_any_spelling_need_a_person(web):
    hosts = "127.1 0x7f000001 2130706433 0177.0.0.1 [::1] [::ffff:127.0.0.1] LOCALHOST. a.localhost"
    hosts += " 0 10.0.0.1 169.254.169.254 [fd00::1]"
    assert {web.verdict("web_fetch", url=f"http://{host}/") for host in hosts.split()} == {"ask"}
    for url in ("file:///etc/passwd", "ftp://example.com/", "http://user:word@example.com/"):
        assert web.explain("web_fetch", url=url)["reason"].startswith("denied")
    for url in ("", "not a url", "http://", "javascript:alert(1)"):
        web.fails("invalid_arguments", "web_fetch", url=url)


@pytest.mark.parametrize(
    ("flags", "settings", "verdicts"),
    [
        ([], "[security]\nallow = ['url_fetch(docs.rs)']", ["allow", "allow", "ask"]),
        (["--allow-external"], "[security]\ndeny = ['web_fetch(a.docs.rs)']", ["allow", "deny", "allow"]),
        (["--allow-external"], "[network]\nallow_hosts = ['docs.rs']", ["allow", "allow", "deny"]),
        (["--allow-external"], "[network]\ndeny_hosts = ['docs.rs']", ["deny", "deny", "allow"]),
    ],
)
def test_host_rules_and_lists(web, flags, settings, verdicts):
    web.flags = flags
    web.configure(settings)
    assert [
        web.verdict("web_fetch", url=f"https://{host}/x") for host in ("DOCS.rs.", "a.docs.rs", "xdocs.rs")
    ] == verdicts
    assert web.explain("web_fetch", url="https://docs.rs", method="post")["tier"] == "T2"


def test_a_rule_for_one_host_does_not_follow_a_redirect_to_another(web):
    other = web.site(echo)
    first = web.site(lambda _: (302, {"Location": other.url}, ""))
    web.flags = []
    web.configure(f"[network]\nallow_private = ['localhost']\n[security]\nallow = ['web_fetch({first.address})']")
    assert other.url in web.fails("denied", "web_fetch", url=first.url) and other.requests == []


def test_redirects_keep_credentials_and_headers_from_other_places(web):
    web.env["KEY"] = "user:pass/word"
    other = web.site(echo)
    routes = {
        "/api/in": "/api/echo",
        "/api/out": "/apiary",
        "/api/away": other.url,
        "/api/loop": "/api/loop",
        "/api/file": "file:///x",
    }
    profile = "[auth_profiles.p]\nsecret_env = 'KEY'\nformat = 'basic'\nurl_prefixes = ['URL/api']"
    site = web.site(
        lambda r: (307, {"Location": routes[r.path]}, "") if r.path in routes else echo(r), settings=profile
    )
    call = {"auth_profile": "p", "method": "PUT", "body": {"a": 1}, "headers": {"X-Key": "k"}}
    inside, outside, away = (sent(web, url=f"{site.url}/api/{path}", **call) for path in ("in", "out", "away"))
    assert site.requests[1].headers["Authorization"] == "Basic " + base64.b64encode(b"user:pass/word").decode()
    assert "[redacted:KEY]" in inside["headers"]["authorization"] and inside["body"] == '{"a":1}'
    assert inside["headers"]["x-key"] == "k"
    assert "authorization" not in outside["headers"] | away["headers"] and "x-key" not in away["headers"]
    assert "redirects" in web.fails("failed", "web_fetch", url=site.url + "/api/loop")
    web.fails("denied", "web_fetch", url=site.url + "/api/file")
    for path in ("/apiary", "/api/../x", "/api/..%2fx"):
        web.fails("denied", "web_fetch", url=site.url + path, auth_profile="p")
    for name in ("AUTHORIZATION", "Host", "Proxy-Connection", "x-forwarded-for"):
        web.fails("denied", "web_fetch", url=site.url, headers={name: "x"})
    web.fails("invalid_arguments", "web_fetch", url=site.url, headers={"A": "b\r\nCookie: c"})


def test_only_a_request_that_changes_nothing_is_retried(web):
    replies = itertools.cycle([None, (503, {}, ""), (200, {}, "fine")])
    site = web.site(lambda _: next(replies))
    assert web.ok("web_fetch", url=site.url)["content"] == "fine"
    web.fails("failed", "web_fetch", url=site.url, method="POST")
    assert web.ok("web_fetch", url=site.url, method="DELETE")["status"] == 503 and len(site.requests) == 5


def test_bodies_that_never_end_stall_or_break_off(web):
    def stalled():
        yield b"x"
        time.sleep(5)

    replies = {
        "/endless": lambda: (200, {}, itertools.repeat(b"x" * 65536)),
        "/stalled": lambda: (200, {}, stalled()),
        "/short": lambda: (200, {"Content-Length": "99"}, b"x"),
        "/damaged": lambda: (200, {"Content-Encoding": "gzip"}, gzip.compress(b"x" * 99)[:15]),
        "/deep": lambda: page("<div>" * 100_000),
        "/binary": lambda: (200, {"Content-Type": "image/png"}, b"\x89PNG\0\0"),
    }
    site = web.site(lambda request: replies[request.path]())
    for path, code in zip(
        replies, ["too_large", "timeout", "failed", "failed", "too_large", "unsupported"], strict=True
    ):
        web.fails(code, "web_fetch", url=site.url + path, timeout=1 if code == "timeout" else 30)
    kept = web.home / "cache/files/kept"
    kept.parent.mkdir(parents=True)
    kept.write_text("before")
    web.fails("failed", "web_fetch", url=site.url + "/short", download_path="kept")
    assert [path.read_text() for path in kept.parent.rglob("*") if path.is_file()] == ["before"]
    with socket.create_server(("127.0.0.1", 0)) as closed:
        port = closed.getsockname()[1]
    web.configure("[network]\nallow_private = ['127.0.0.0/8']")
    web.fails("unavailable", "web_fetch", url=f"http://127.0.0.1:{port}")


def test_downloads(web):
    site = web.site(lambda request: (404, {}, "gone") if request.path == "/gone" else (200, {}, b"\0" * (70 << 20)))
    with web.serve() as server:
        idle = server.memory_mib()
        assert server.data("web_fetch", url=site.url, download_path="a/b")["path"] == str(web.home / "cache/files/a/b")
        assert (web.home / "cache/files/a/b").stat().st_size == 70 << 20 and server.memory_mib() - idle < 35
    assert "--allow-write" in web.fails("denied", "web_fetch", url=site.url, download_path="workspace_dir/f")
    web.flags += ["--allow-write"]
    for path in ("../../config.toml", "workspace_dir/.git/hooks/x"):
        web.fails("denied", "web_fetch", url=site.url, download_path=path)
    assert (
        web.ok("web_fetch", url=site.url + "/gone", download_path="workspace_dir/f")["path"] is None
        and web.tree() == {}
    )


def test_a_long_page_is_saved_and_read_on_without_a_second_fetch(web):
    text = "".join(f"line {number}\n" for number in range(20_000))
    site = web.site(lambda _: (200, {"Content-Type": "text/plain"}, text))
    result = web.call("web_fetch", url=site.url)
    shown, line = result["data"]["content"], result["text"].split("start_line=")[1].split(",")[0]
    more = web.ok("read", path=result["data"]["output_path"], start_line=line)["content"]
    assert shown and more
    assert result["data"]["truncated"] and text.startswith(shown + more) and len(site.requests) == 1


def test_the_port_of_a_job_is_open_while_it_runs(web):
    web.flags += ["--allow-process"]
    web.put("f", "served")
    stranger = web.site(echo, allowed=False)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with web.serve() as server:

        def fetched(url):
            return server.request("tools/call", {"name": "web_fetch", "arguments": {"url": url}})["result"]["content"][
                0
            ]["text"]

        job = server.data("bash", command=f"python3 -m http.server --bind 127.0.0.1 {port}", background=True)["job_id"]
        eventually(lambda: "served" in fetched(f"http://localhost:{port}/f"))
        assert fetched(stranger.url).startswith("denied")
        server.call("job", action="kill", job_id=job)
        assert fetched(f"http://localhost:{port}/f").startswith("denied")


def test_the_systems_proxy_and_certificates(web):
    tls, certificate = self_signed(web.outside)
    secure, proxy = web.site(echo, tls=tls), web.site(lambda request: (200, {}, request.path), allowed=False)
    assert "certificate" in web.fails("unavailable", "web_fetch", url=secure.url)
    web.env["SSL_CERT_FILE"] = str(certificate)
    assert sent(web, url=secure.url)["method"] == "GET"

    plain, closed = web.site(echo), web.site(echo, allowed=False)
    web.env["http_proxy"] = proxy.url
    assert web.ok("web_fetch", url=plain.url)["content"] == plain.url + "/" and plain.requests == []
    web.fails("denied", "web_fetch", url=closed.url)
    web.env["no_proxy"] = "127.0.0.1"
    assert sent(web, url=plain.url)["method"] == "GET" and len(proxy.requests) == 1


def test_what_is_no_file_or_no_success_does_not_pass_for_one(web):
    archive = gzip.compress(b"inside")
    answers = {
        "/empty": (204, {}, ""),
        "/a.tar.gz": (200, {"Content-Type": "application/x-gzip", "Content-Encoding": "gzip"}, archive),
        "/gone": (404, {"Content-Type": "text/html"}, "<meta http-equiv=refresh content='0;url=/'>"),
        "/moved": (301, {"Location": "/"}, ""),
    }
    site = web.site(lambda request: answers.get(request.path, (200, {}, "home")))
    saved = web.ok("web_fetch", url=site.url + "/a.tar.gz", download_path="a")["path"]
    web.fails("invalid_arguments", "web_fetch", url=site.url, method="HEAD", download_path="a")
    assert "nothing was saved" in web.text("web_fetch", url=site.url + "/empty", download_path="a")
    assert Path(saved).read_bytes() == archive
    assert web.ok("web_fetch", url=site.url + "/gone")["status"] == 404
    assert "GET with no body" in web.text("web_fetch", url=site.url + "/moved", method="POST", body="a")
