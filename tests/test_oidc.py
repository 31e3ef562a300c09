"""Signing in by a real OpenID provider. The tests have its keys, so they can also sign what it never would."""

import base64
import contextlib
import json
import re
import subprocess
import time
import urllib.parse

import httpx2
import jwt
import pytest
from conftest import BINARY, NODE, NODE_MODULES, PROJECT, in_background
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from http_server import HttpServer
from local_services import eventually, free_port
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata
from playwright.sync_api import expect
from test_console import chromium  # noqa: F401

KEYS = {
    "old": rsa.generate_private_key(65537, 2048),
    "new": rsa.generate_private_key(65537, 2048),
    "curve": ec.generate_private_key(ec.SECP256R1()),
}
ALGORITHMS = {"old": "RS256", "new": "RS256", "curve": "ES256"}


class Company:
    def __init__(self, rack, running):
        self.rack, self.running, self.provider = rack, running, None
        self.port, self.provider_port = free_port(), free_port()
        self.issuer, self.url = f"http://127.0.0.1:{self.provider_port}", f"http://127.0.0.1:{self.port}/"

    def start_provider(self, *names):
        self.stop_provider()
        keys = [{**jwt.get_algorithm_by_name(ALGORITHMS[name]).to_jwk(KEYS[name], True), "kid": name} for name in names]
        for key in keys:
            key.pop("key_ops", None)
        words = [NODE_MODULES, json.dumps({"keys": keys}), str(self.provider_port), self.url]
        command = [NODE, PROJECT / "tests/fixtures/team_provider.mjs", *words]
        self.provider = subprocess.Popen(command, env={}, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        next(line for line in self.provider.stdout if line.startswith("http"))

    def stop_provider(self):
        if self.provider:
            self.provider.kill()
            self.provider.communicate()
        self.provider = None

    def start(self, more=""):
        self.rack.configure(
            f"[channels.narrow]\ndisabled_tools = ['glob']\n[http.oidc]\nissuer = '{self.issuer}'\n"
            f"resource = '{self.url}mcp'\nscopes = ['tools']\nclient_id = 'console'\n{more}"
        )
        server = HttpServer([BINARY, "serve", "--ask"], self.rack.env, self.rack.work, self.port)
        return self.running.enter_context(server)

    def claims(self, **changes):
        usual = {"iss": self.issuer, "aud": f"{self.url}mcp", "sub": "a", "exp": int(time.time()) + 99, "roles": "user"}
        return {name: value for name, value in (usual | changes).items() if value is not None}

    def token(self, key="old", kid=None, **changes):
        return jwt.encode(self.claims(**changes), KEYS[key], ALGORITHMS[key], {"kid": kid or key})


@pytest.fixture
def company(rack):
    with contextlib.ExitStack() as running:
        company = Company(rack, running)
        running.callback(company.stop_provider)
        company.start_provider("old", "curve")
        yield company


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


@pytest.mark.anyio
async def test_the_official_client_finds_the_provider_signs_in_and_calls(company):
    company.start()
    callback, answer = "http://127.0.0.1:1/callback", {}

    async def visit(url):
        forms = iter([{"prompt": "login", "login": "user", "password": "any"}, {"prompt": "consent"}])
        with httpx2.Client() as browser:
            while not url.startswith(callback):
                page = browser.get(url)
                if not page.is_redirect:
                    page = browser.post(re.search(r'action="([^"]+)"', page.text)[1], data=next(forms))
                url = urllib.parse.urljoin(url, page.headers["location"])
        answer.update(urllib.parse.parse_qsl(urllib.parse.urlsplit(url).query))

    async def code():
        return AuthorizationCodeResult(**answer)

    client = OAuthClientMetadata(redirect_uris=[callback], token_endpoint_auth_method="none")
    async with httpx2.AsyncClient(
        auth=OAuthClientProvider(f"{company.url}mcp", client, Storage(), visit, code)
    ) as http:
        async with Client(streamable_http_client(f"{company.url}mcp", http_client=http)) as session:
            assert not (await session.call_tool("list_files", {})).is_error
    assert json.loads(company.rack.cli("log", "--json").stdout)["caller"] == "oidc:user"


def test_expired_foreign_and_unsigned_tokens_are_refused(company):
    server, now = company.start(), int(time.time())
    head, _, signature = company.token().split(".")
    raised = base64.urlsafe_b64encode(json.dumps(company.claims(roles="admin")).encode()).decode().rstrip("=")
    modulus = KEYS["old"].public_key().public_numbers().n.to_bytes(256)
    refused = [
        ("expired", company.token(exp=now - 60)),
        ("no exp", company.token(exp=None)),
        ("not valid yet", company.token(nbf=now + 60)),
        ("another issuer", company.token(iss="https://example.com")),
        ("another audience", company.token(aud="console")),
        ("no aud", company.token(aud=None)),
        ("no sub", company.token(sub=None)),
        ("no list", company.token(channels={"narrow": True})),
        ("not signed", company.token("new")),
        ("not signed", company.token("new", kid="old")),
        ("not signed", f"{head}.{raised}.{signature}"),
        ("not signed", jwt.encode(company.claims(), modulus, "HS256", {"kid": "old"})),
        ("no signed JWT", jwt.encode(company.claims(), None, "none")),
    ]
    for reason, token in refused:
        with server.used_with(token).open("GET", "/api/tools") as response:
            assert response.status == 401 and reason in json.load(response)["text"], reason
            assert "oauth-protected-resource/mcp" in response.headers["WWW-Authenticate"]
    for token in (company.token(), company.token("curve"), company.token(aud=["x", f"{company.url}mcp"]), server.token):
        assert server.used_with(token).api("GET", "tools")[0] == 200
    assert server.used_with(company.token(roles=None)).api("GET", "tools")[0] == 403


def test_roles_and_channels_come_from_claims(company):
    server = company.start("roles_claim = 'realm_access.roles'\ndefault_role = 'user'")

    def role_with(**claims):
        return server.used_with(company.token(**claims)).api("GET", "overview")[1]["servers"][0]["role"]

    assert role_with(realm_access={"roles": ["x", "toolrack-approver", "user"]}) == "approver"
    assert role_with(roles="admin") == "user"
    assert server.used_with(company.token(channels=["narrow"])).call("glob", pattern="*")[0] == 403
    assert server.used_with(company.token()).call("glob", pattern="*")[0] == 200


def test_an_email_that_is_not_verified_names_nobody(company):
    server = company.start("name_claim = 'email'")
    for verified, status in ((True, 200), ("true", 200), (False, 401), ("false", 401)):
        token = company.token(email="a@example.com", email_verified=verified)
        assert server.used_with(token).api("GET", "tools")[0] == status


def test_keys_rotate_and_outlast_the_provider(company):
    company.stop_provider()
    server = company.start()

    def status(key):
        return server.used_with(company.token(key)).api("GET", "tools")[0]

    assert status("old") == 503
    company.start_provider("old")
    eventually(lambda: status("old") == 200)
    company.start_provider("new")
    eventually(lambda: status("new") == 200)
    company.stop_provider()
    assert (status("old"), status("new")) == (401, 200)


def test_the_console_signs_in_through_the_provider_and_approves(company, chromium):  # noqa: F811
    server = company.start()
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(f"{company.url}?code=x&state=forged")
        expect(page.get_by_text("did not start here")).to_be_visible()
        page.get_by_role("button", name="Sign in with your account").click()
        page.locator("[name=login]").fill("approver"), page.locator("[name=password]").fill("any")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Continue").click()

        call = in_background(lambda: server.used_with(company.token()).call("write", path="a.txt", content="x"))
        expect(page.get_by_text("oidc:a ·")).to_be_visible()
        expect(page.get_by_role("button", name="Always")).to_have_count(0)
        page.get_by_role("button", name="Allow once").press("Enter")
        assert call.result()[0] == 200 and "code=" not in page.url
        page.get_by_role("link", name="Tools").click()
        expect(page.get_by_role("button", name="Try glob")).to_be_visible()
