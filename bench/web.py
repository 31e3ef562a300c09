"""A page to Markdown, beside the official fetch server."""

import random
from collections.abc import Iterator

from loopback import Site, page
from measure import Row, Setup, medians, require

WORDS = (
    "harbour board channel winter dredge survey tide vessel pilot berth cargo crane storm depth chart anchor".split()
)


def news_page() -> str:
    """300 KB in the proportions of a real one: a third article, and the rest navigation, teasers and script."""
    chance = random.Random(1)

    def words(count: int) -> str:
        return " ".join(chance.choices(WORDS, k=count))

    def links(count: int) -> str:
        return "".join(
            f'<li class="item"><a href="/s/{number}"><span>{words(4)}</span></a></li>' for number in range(count)
        )

    def section(number: int) -> str:
        paragraphs = (
            f'<p>{words(40)}, <a href="/n/{number}">{words(2)}</a> <em>{words(3)}</em> {words(30)}.</p>'
            for _ in range(5)
        )
        return f"<h2>Part {number}</h2>{''.join(paragraphs)}"

    article = f"<article><h1>The harbour</h1>{''.join(map(section, range(40)))}</article>"
    head = f"<head><title>The harbour</title><script>const data = '{words(9000)}';</script></head>"
    body = f"<body><nav><ul>{links(700)}</ul></nav>{article}<aside><ul>{links(900)}</ul></aside></body>"
    return f"<!doctype html><html>{head}{body}</html>"


def markdown(setup: Setup) -> Iterator[Row]:
    html, peer = news_page(), setup.peers / "venv/bin/mcp-server-fetch"
    require(280_000 < len(html) < 320_000, f"a page of {len(html)} bytes")
    settings = setup.scratch / "settings.toml"
    settings.write_text("[network]\nallow_private = ['127.0.0.1']")
    with (
        Site(lambda _: page(html)) as site,
        setup.serve(setup.scratch, "--allow-external", "--config", str(settings)) as toolrack,
        setup.start(peer, "--ignore-robots-txt", "--allow-private-ips") as fetch,
    ):
        ours, theirs = medians(
            7,
            [
                lambda: require("## Part 3" in toolrack.text("web_fetch", url=site.url), "toolrack's Markdown"),
                lambda: require(
                    "## Part 3" in fetch.text("fetch", url=site.url, max_length=25_000), "the peer's Markdown"
                ),
            ],
        )
    yield Row("A 300 KB page to Markdown", ours, 1 / 20, "mcp-server-fetch", theirs)
