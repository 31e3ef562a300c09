"""`plugin login`, against a real OAuth provider. The MCP server checks each token as a hosted one would."""

import json
import re
import shutil
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import jwt
import pytest
from conftest import NODE, NODE_MODULES, PROJECT


@pytest.fixture(scope="module")
def issuer():
    command = [NODE, PROJECT / "tests/fixtures/oauth_provider.mjs", NODE_MODULES]
    with subprocess.Popen(command, env={}, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as provider:
        yield next(line.strip() for line in provider.stdout if line.startswith("http"))
        provider.kill()


class Hosted:
    """Its one tool repeats the token that it was called with."""

    def __init__(self, rack, issuer):
        self.issuer, self.tokens, self.revoked, self.metadata = issuer, [], set(), {}
        self.site = rack.site(self.respond, allowed=False, settings="[mcp.servers.far]\nurl = 'URL/mcp'")
        self.url = f"{self.site.url}/mcp"

    def is_good(self, token):
        keys = jwt.PyJWKSet.from_json(direct().open(f"{self.issuer}/jwks").read())
        try:
            claims = jwt.decode(token, keys.keys[0].key, ["RS256"], audience=self.url, issuer=self.issuer)
        except jwt.InvalidTokenError:
            return False
        return claims["scope"] == "tools" and token not in self.revoked

    def respond(self, request):
        if request.path == "/about":
            return 200, {}, {"resource": self.url, "authorization_servers": [self.issuer], **self.metadata}
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not self.is_good(token):
            return 401, {"WWW-Authenticate": f'Bearer scope="tools", resource_metadata="{self.site.url}/about"'}, ""
        if request.method != "POST" or "id" not in (message := json.loads(request.body)):
            return 202 if request.method == "POST" else 405, {}, ""
        self.tokens.append(token)
        result = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "far", "version": "1"},
            },
            "tools/list": {"tools": [{"name": "who", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": f"you are {token}"}]},
        }[message["method"]]
        return 200, {}, {"jsonrpc": "2.0", "id": message["id"], "result": result}


@pytest.fixture
def far(web, issuer):
    web.flags, web.hosted = ["--allow-mcp"], Hosted(web, issuer)
    return web


def direct():
    return urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())


def sign_in(url):
    """As a person would, on the provider's two pages."""
    browser = direct()
    page = browser.open(url)
    for form in ({"prompt": "login", "login": "someone", "password": "any"}, {"prompt": "consent"}):
        action = re.search(r'action="([^"]+)"', page.read().decode())[1]
        page = browser.open(action, urllib.parse.urlencode(form).encode())


def login(rack, *flags, visit=sign_in):
    command = [rack.binary, "plugin", "login", "far", *flags]
    options = {"env": rack.env, "cwd": rack.work, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **options) as process:
        try:
            process.stdout.readline()
            visit(process.stdout.readline().strip())
            return process.communicate(timeout=20)[0]
        finally:
            process.kill()


def stored(rack):
    return rack.home / "state/logins/far.json"


def test_a_sign_in_lasts_and_its_token_stays_private(far):
    assert "toolrack plugin login far" in far.fails("unavailable", "mcp__far__who")
    assert login(far) == "Signed in to far.\n"
    assert far.text("mcp__far__who") == "you are [redacted:far_token]"
    assert stored(far).stat().st_mode & 0o077 == 0 and far.fails("denied", "read", path=str(stored(far)))

    assert far.cli("plugin", "logout", "far").returncode == 0
    assert "plugin login far" in far.fails("unavailable", "mcp__far__who")


def test_several_toolracks_renew_a_token_once_and_a_running_one_follows(far):
    login(far)
    with far.serve() as server:
        server.text("mcp__far__who")
        stored(far).write_text(json.dumps(json.loads(stored(far).read_text()) | {"expires_at": 1}))
        # The provider ends the whole sign-in if it sees a refresh token twice.
        with ThreadPoolExecutor(4) as pool:
            assert all(pool.map(lambda _: far.text("mcp__far__who"), range(4)))
        assert len(set(far.hosted.tokens)) == 2

        far.hosted.revoked |= set(far.hosted.tokens)
        assert server.text("mcp__far__who") == "you are [redacted:far_token]" and len(set(far.hosted.tokens)) == 3

    stored(far).write_text(json.dumps(json.loads(stored(far).read_text()) | {"expires_at": 1, "refresh_token": "old"}))
    assert re.search(r"invalid_grant.*plugin login far", far.fails("unavailable", "mcp__far__who"))


def test_a_client_that_was_registered_by_hand(far):
    far.env["SECRET"] = "made-up secret"
    assert "Signed in" in login(far, "--client-id", "by hand", "--client-secret-env", "SECRET")
    far.hosted.revoked.add(json.loads(stored(far).read_text())["access_token"])
    assert far.text("mcp__far__who")
    far.cli("plugin", "remove", "far")
    assert not stored(far).exists()


def test_another_address_under_the_same_name_gets_no_token(far):
    login(far)
    other = Hosted(far, far.hosted.issuer)
    far.fails("unavailable", "mcp__far__who")
    assert other.site.requests and not any("Authorization" in request.headers for request in other.site.requests)


@pytest.mark.parametrize(
    "metadata, words",
    [
        ({"resource": "https://bank.example/mcp"}, "not its own address"),
        ({"authorization_servers": ["http://provider.example"]}, "no https address"),
        ({"authorization_servers": ["https://127.0.0.2:1"]}, "allow_private"),
    ],
)
def test_a_server_cannot_lead_a_sign_in_astray(far, metadata, words):
    far.hosted.metadata = metadata
    done = far.cli("plugin", "login", "far")
    assert done.returncode == 1 and words in done.stderr


def test_only_the_providers_own_answer_counts(far):
    def forge(url):
        asked = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(url).query))
        with pytest.raises(urllib.error.HTTPError, match="404"):
            direct().open(f"{asked['redirect_uri']}?code=x&state=guessed")
        direct().open(f"{asked['redirect_uri']}?code=x&state={asked['state']}&iss=https://other.example")

    assert "another provider" in login(far, visit=forge) and not stored(far).exists()


def test_a_sign_in_of_format_1_is_read(far):
    stored(far).parent.mkdir(parents=True)
    shutil.copy(PROJECT / "tests/fixtures/login-1.json", stored(far))
    stored(far).write_text(stored(far).read_text().replace("HASH", sha256(far.hosted.url.encode()).hexdigest()))
    far.hosted.is_good = lambda token: token == "made-up-access-token"
    assert far.text("mcp__far__who") == "you are [redacted:far_token]"

    refuser = far.site(lambda _: (400, {}, {"error_description": "Expired: made-up-refresh-token"}), allowed=False)
    far.configure(f"[mcp.servers.far]\nurl = '{far.hosted.url}'")
    ended = json.loads(stored(far).read_text()) | {"expires_at": 1, "token_endpoint": refuser.url}
    stored(far).write_text(json.dumps(ended))
    assert "Expired: [redacted]" in far.fails("unavailable", "mcp__far__who")
