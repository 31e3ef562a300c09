"""Search providers and YouTube, against fakes that refuse what the real service would."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
from loopback import page

QUERY, KEY, VIDEO = "a&b c", "key-0123456789", "a-B_c123456"
HIT = {"title": "Vec<T> & co", "url": "https://example.com/?a=1", "snippet": "It grows."}


def query_of(request):
    return {name: values[0] for name, values in parse_qs(urlsplit(request.path).query).items()}


def searxng(request):
    assert (request.method, urlsplit(request.path).path, query_of(request)) == (
        "GET",
        "/search",
        {"q": QUERY, "format": "json"},
    )
    return 200, {}, {"results": [{"title": HIT["title"], "url": HIT["url"], "content": HIT["snippet"]}] * 2}


def tavily(request):
    assert (request.method, request.path, request.headers["Authorization"]) == ("POST", "/search", f"Bearer {KEY}")
    assert json.loads(request.body) == {"query": QUERY, "max_results": 20}
    return 200, {}, {"results": [{"title": HIT["title"], "url": HIT["url"], "content": HIT["snippet"], "score": 1}]}


def brave(request):
    assert (urlsplit(request.path).path, request.headers["X-Subscription-Token"]) == ("/res/v1/web/search", KEY)
    assert (query_of(request)["q"], query_of(request)["count"]) == (QUERY, "20")
    hit = {"title": "Vec&lt;T&gt; &amp; co", "url": HIT["url"], "description": "It <strong>grows</strong>."}
    return 200, {}, {"type": "search", "web": {"results": [hit]}}


def duckduckgo(request):
    assert (request.method, request.path, parse_qs(request.body.decode())["q"]) == ("POST", "/html/", [QUERY])
    return page(
        """<div id="links"><div class="result result--ad"><h2><a class="result__a" href="https://example.com/ad">Ad</a></h2></div>
        <div class="result web-result"><h2>
        <a class="result__a" href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fexample.com%2F%3Fa%3D1&amp;rut=x">
        Vec&lt;T&gt; &amp; co</a></h2><a class="result__snippet">It <b>grows</b>.</a></div></div>"""
    )


def use(web, provider, respond):
    web.env |= {"TAVILY_API_KEY": KEY, "BRAVE_API_KEY": KEY}
    web.site(respond, allowed=False, settings=f"[web_search]\nprovider = '{provider}'\nbase_url = 'URL'")


@pytest.mark.parametrize("fake", [searxng, tavily, brave, duckduckgo])
def test_each_provider(web, fake):
    use(web, fake.__name__, fake)
    assert web.ok("search", q=QUERY, max_results=99) == {"results": [HIT], "provider": fake.__name__}


@pytest.mark.parametrize(
    ("provider", "reply", "said"),
    [
        ("searxng", (200, {}, {"results": [], "unresponsive_engines": []}), None),
        ("tavily", (200, {}, {"results": []}), None),
        ("brave", (200, {}, {"type": "search"}), None),
        ("duckduckgo", page("<div class='no-results'>No results.</div>"), None),
        ("searxng", (200, {}, {"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]}), "CAPTCHA"),
        ("searxng", (403, {}, "Forbidden"), "search.formats"),
        ("tavily", (401, {}, {"detail": {"error": f"Invalid key {KEY}"}}), "TAVILY_API_KEY"),
        ("tavily", (432, {}, {"detail": {"error": "Plan limit"}}), "quota"),
        ("brave", (422, {}, {"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}), "BRAVE_API_KEY"),
        ("brave", (200, {}, {"unexpected": 1}), "no results"),
        ("duckduckgo", page("<form id='challenge-form'></form>"), "bot check"),
        ("duckduckgo", page("<p>New design</p>"), "neither"),
    ],
)
def test_only_a_plain_nothing_is_an_empty_list(web, provider, reply, said):
    use(web, provider, lambda _: reply)
    if said:
        text = web.fails("unavailable", "web_search", query="x")
        assert said in text and KEY not in text
    else:
        assert web.ok("web_search", query="x")["results"] == []


def test_named_providers(web):
    web.site(searxng, allowed=False, settings="[web_search.providers.office]\nprovider = 'searxng'\nbase_url = 'URL/'")
    assert web.ok("web_search", query=QUERY, engine="office")["provider"] == "office"
    assert "office" in web.fails("invalid_arguments", "web_search", query="x", engine="other")
    assert "BRAVE_API_KEY" in web.fails("unavailable", "web_search", query="x", engine="brave")


CAPTIONS = {
    "en": '<transcript><text start="0.5" dur="1">it&amp;#39;s</text>'
    '<text start="2">on</text><text start="3725">late</text></transcript>',
    "pt-BR": '<timedtext format="3"><body><p t="65000" d="9"><s>olá</s><s> mundo</s></p></body></timedtext>',
    "de": json.dumps({"events": [{"tStartMs": 0}, {"tStartMs": 1000, "segs": [{"utf8": "guten"}, {"utf8": " Tag"}]}]}),
}


def player(languages=CAPTIONS, status="OK", path="/captions"):
    tracks = [
        {"languageCode": code, "baseUrl": f"{path}?lang={code}", "kind": "asr" if code == "de" else ""}
        for code in languages
    ]
    details = {"title": "A }; title", "author": "Channel", "lengthSeconds": "3730"}
    captions = {"playerCaptionsTracklistRenderer": {"captionTracks": tracks}}
    return {"playabilityStatus": {"status": status, "reason": "Why"}, "videoDetails": details, "captions": captions}


def youtube(web, on_page, in_api=None):
    def respond(request):
        path = urlsplit(request.path).path
        if path == "/watch" and query_of(request)["v"] == VIDEO:
            return page(
                f"<script>if (ytInitialPlayerResponse) {{}}; "
                f"var ytInitialPlayerResponse = {json.dumps(on_page)};</script>"
            )
        if path == "/youtubei/v1/player" and json.loads(request.body)["videoId"] == VIDEO:
            return 200, {}, in_api or on_page
        return 200, {}, CAPTIONS[query_of(request)["lang"]] if path == "/captions" else ""

    web.env["PATH"] = str(web.outside)
    return web.site(respond, allowed=False, settings="[youtube]\nbase_url = 'URL'")


@pytest.mark.parametrize(
    ("wanted", "language", "transcript"),
    [
        ("en-GB", "en", "[0:00] it's on\n[1:02:05] late"),
        ("pt", "pt-BR", "[1:05] olá mundo"),
        ("ja", "de", "[0:01] guten Tag"),
    ],
)
def test_the_transcript_in_the_nearest_language(web, wanted, language, transcript):
    youtube(web, player())
    data = web.ok("youtube", url=f"https://youtu.be/{VIDEO}", language=wanted)
    assert (data["title"], data["duration_seconds"], data["language"], data["transcript"]) == (
        "A }; title",
        3730,
        language,
        transcript,
    )


def test_no_transcript(web):
    for answer, code, said in [
        (player([]), "not_found", "no captions"),
        (player([], "ERROR"), "not_found", "no such video"),
        (player([], "LOGIN_REQUIRED"), "unavailable", "Why"),
        (player(path="/empty"), "unavailable", "yt-dlp"),
    ]:
        youtube(web, answer)
        assert said in web.fails(code, "youtube", url=VIDEO)
    web.fails("invalid_arguments", "youtube", url="https://example.com/watch?v=" + VIDEO)


def test_the_player_api_and_then_yt_dlp_stand_in(web):
    youtube(web, player(path="/empty"), player(["en"]))
    assert web.ok("youtube", url=VIDEO)["language"] == "en"
    site = youtube(web, player(path="/empty"))
    info = {
        "title": "T",
        "duration": 5.0,
        "subtitles": {"de": [{"ext": "json3", "url": f"{site.url}/captions?lang=de"}]},
    }
    (web.outside / "yt-dlp").write_text(f"#!/bin/sh\necho '{json.dumps(info)}'")
    (web.outside / "yt-dlp").chmod(0o755)
    assert web.ok("youtube", url=VIDEO)["transcript"] == "[0:01] guten Tag"


def test_yt_dlp_passes_the_guard(web):
    other, path = web.site(lambda request: (200, {}, ""), allowed=False), web.env["PATH"]
    site = youtube(web, player(path="/empty"))
    (web.outside / "yt-dlp").write_text(f"#!/bin/sh\ncurl -s {other.url} {site.url}/captions?from=yt-dlp")
    (web.outside / "yt-dlp").chmod(0o755)
    web.env["PATH"] = f"{web.outside}:{path}"
    assert not web.call("youtube", url=VIDEO)["ok"]
    assert other.connections == 0 and site.requests[-1].path.endswith("from=yt-dlp")
