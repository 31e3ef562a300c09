"""Pages of each kind as Markdown."""

import gzip
import zlib

import pytest
from loopback import page

CHROME = """<html><head><title>Title - Site</title></head><body><header><a href="/">Logo</a></header>
<nav><a href="/a">Pricing</a></nav><div class="cookie-banner">We use cookies</div>
BODY<footer>Imprint</footer></body></html>"""


def prose(topic, count=1):
    sentence = "The {} committee met again in week {} and agreed, after a long debate, to publish its findings. "
    return "".join(f"<p>{sentence.format(topic, number) * 3}</p>" for number in range(count))


def fetched(web, html, **arguments):
    site = web.site(lambda _: page(CHROME.replace("BODY", html)))
    return web.ok("web_fetch", url=site.url + "/dir/page", **arguments)["content"].replace(site.url, "")


def has_no_chrome(content):
    return not any(word in content for word in ("Logo", "Pricing", "cookies", "Imprint"))


def test_markup(web):
    html = """<h2>Use <a href="#use">¶</a></h2>
        <p>Call<code> a`b </code>or <b>see </b><a href="../x?a=1&amp;b">this</a>.<br>Next
        <img alt="A chart" src="c.png"><img src="pixel.gif"><a href="javascript:x()">menu</a></p>
        <ol start="3"><li>one<ul><li>inner</li></ul></li>
        <li><p>two</p><pre class="language-py">if a:\n    <span>b</span>()</pre></li></ol>
        <blockquote><p>said</p><p>more</p></blockquote>
        <table><tr><th>k</th><th colspan="2">v</th></tr>
        <tr><td rowspan="2">a|b</td><td>1</td><td>2</td></tr><tr><td>3</td><td>4</td></tr></table>"""
    wanted = """## Use

Call ``a`b`` or **see** [this](/x?a=1&b).
Next ![A chart](/dir/c.png)menu

3. one
   - inner
4. two

   ```py
   if a:
       b()
   ```

> said
>
> more

| k | v |  |
|---|---|---|
| a\\|b | 1 | 2 |
|  | 3 | 4 |"""
    assert wanted.replace("``a`b``", "`` a`b ``") in fetched(web, html, extract="full")


def test_an_article_loses_what_stands_around_it(web):
    story = f"<h1>Title</h1><article>{prose('harbour', 4)}<div class='share-bar'>Share this</div>"
    story += f"<h2>Costs</h2>{prose('budget', 3)}</article>"
    content = fetched(web, f"{story}<div id='comments'>{prose('reader', 2)}</div>")
    assert (
        content.startswith("# Title\n") and "## Costs" in content and "budget committee met again in week 2" in content
    )
    assert has_no_chrome(content) and "Share this" not in content and "reader" not in content


def test_documentation_keeps_short_lines_code_and_tables(web):
    entry = "<h3>fn open{0}</h3><pre>let file = open{0}(path)?;\nfile.close();</pre><p>Opens it.</p>"
    table = "<table><tr><th>Flag</th><th>Default</th></tr><tr><td>-r</td><td>off</td></tr></table>"
    body = f"<h1>Title</h1>{prose('api')}{''.join(map(entry.format, range(9)))}{table}"
    body += "<aside class='note'>Mind the lock.</aside>"
    content = fetched(web, f"<main>{body}</main>")
    assert content.count("Opens it.") == 9 and "open8(path)?;\nfile.close();\n```" in content
    assert "| -r | off |" in content and "Mind the lock." in content and has_no_chrome(content)


@pytest.mark.parametrize("kind", ["post", "comment"])
def test_a_thread_keeps_every_post_and_its_author(web, kind):
    posts = [f"<div class='{kind}'><span class='author'>user{n}</span>{prose(f'topic{n}')}</div>" for n in range(5)]
    content = fetched(web, f"<h1>Title</h1><div>{''.join(posts)}<div class='{kind}'><p>Thanks!</p></div></div>")
    assert all(f"user{n}" in content and f"topic{n}" in content for n in range(5))
    assert "Thanks!" in content and has_no_chrome(content)


@pytest.mark.parametrize(
    "part",
    [
        "<table><tr><th>Plan<th>By<tr class=popular><td>Pro<td class=author>KEPT</table>",
        "<table><tr><th>File<tr><td><a href=/a>the-long-file-name-KEPT-for-every-system</a></table>",
        "<h2>Downloads</h2><ul><li><a href=/a>KEPT</a><li><a href=/b>Other</a></ul>",
        "<div class=section id=cookie-handling><h2>Jars</h2><pre>KEPT</pre></div>",
        "<p>To go on with it, click <button>KEPT</button> and wait for the answer.</p>",
        "<ul><li><label><input type=checkbox> Have KEPT it</label></ul>",
        "<div class=highlight><code><span class=hljs-comment>// KEPT</span> int x;</code></div>",
        "<h3><button>KEPT?</button></h3>",
        "<div class=has-sidebar><p>This part is KEPT with the rest.</p></div>",
    ],
)
def test_content_that_is_named_like_clutter_stays(web, part):
    content = fetched(web, f"<article><h1>Title</h1>{prose('harbour', 6)}{part}{prose('budget', 3)}</article>")
    assert "KEPT" in content and has_no_chrome(content)


def test_replies_stay_after_a_long_opening_comment(web):
    posts = [prose("opening", 6), *(prose(f"reply{n}") for n in range(3))]
    content = fetched(web, "<main>" + "".join(f"<div class='timeline-comment'>{p}</div>" for p in posts) + "</main>")
    assert all(f"reply{n}" in content for n in range(3))


def test_an_index_keeps_every_link(web):
    cards = "".join(f"<a href='/{n}'><h3>Story number {n}</h3><p>A short teaser.</p></a>" for n in range(30))
    content = fetched(web, f"<div>{cards}</div>")
    assert all(f"### [Story number {n}](/{n})" in content for n in range(30)) and has_no_chrome(content)


def test_with_little_to_find_the_whole_page_is_used(web):
    content = fetched(
        web, f"<div hidden>{prose('hidden')}</div><div style='display: none'>{prose('unseen')}</div><p>Loading</p>"
    )
    assert "hidden committee" in content and "unseen committee" in content


@pytest.mark.parametrize(
    ("body", "charset"),
    [
        ("<meta charset=koi8-r><p>привет".encode("utf-8-sig"), "; charset=gbk"),
        ("<meta charset=utf-8><p>привет".encode("koi8-r"), '; Charset="KOI8-R"'),
        (
            '<!-- <meta charset=gbk> --><meta http-equiv=content-type content="a; charset=cp866"><p>привет'.encode(
                "cp866"
            ),
            "",
        ),
        ("<p>привет, это обычная страница без объявленной кодировки".encode("cp1251"), ""),
    ],
)
def test_charsets_by_bom_header_meta_and_guess(web, body, charset):
    assert "привет" in web.ok("web_fetch", url=web.site(lambda _: page(body, charset)).url)["content"]


def pdf(stream):
    resources = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = ["<</Type/Catalog/Pages 2 0 R>>", "<</Type/Pages/Kids[3 0 R]/Count 1>>"]
    objects += [f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R{resources}>>"]
    objects += [f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream"]
    text, table = "%PDF-1.4\n", "xref\n0 5\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        text, table = f"{text}{number} 0 obj\n{content}\nendobj\n", f"{table}{len(text):010} 00000 n \n"
    return f"{text}{table}trailer\n<</Size 5/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF"


def test_a_pdf_becomes_text_and_a_bad_one_an_error(web):
    files = {"/good": pdf("BT /F 12 Tf 50 700 Td (Hello harbour) Tj ET"), "/scan": pdf(""), "/cut": "%PDF-1.4\n1 0"}
    files["/fontless"] = pdf("BT /Absent 12 Tf (x) Tj ET")
    site = web.site(lambda request: (200, {"Content-Type": "application/octet-stream"}, files[request.path]))
    assert web.ok("web_fetch", url=site.url + "/good")["content"] == "[page 1]\nHello harbour"
    assert web.ok("web_fetch", url=site.url + "/scan")["content"] == "[page 1] has no text"
    assert web.ok("web_fetch", url=site.url + "/fontless")["content"].endswith("\nx")
    web.fails("unsupported", "web_fetch", url=site.url + "/cut")


def test_a_pdf_is_not_partial_for_what_its_own_text_says(web):
    body = pdf("BT /F 12 Tf 50 700 Td ([stopped before page 2]) Tj ET")
    site = web.site(lambda request: (200, {"Content-Type": "application/pdf"}, body))
    text = web.text("web_fetch", url=site.url)
    assert "[stopped before page 2]" in text and "later pages" not in text


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("GZIP", gzip.compress(b"one ") + gzip.compress(b"two")),
        ("x-gzip", gzip.compress(b"one two") + b"\n"),
        ("deflate", zlib.compress(b"one two")),
        ("deflate", zlib.compress(b"one two", wbits=-15)),
        ("br", b"\x0b\x03\x80one two\x03"),
    ],
    ids=["members", "stray-bytes", "zlib", "raw", "brotli"],
)
def test_compressed_bodies_arrive_whole(web, encoding, body):
    site = web.site(lambda _: (200, {"Content-Encoding": encoding, "Content-Type": "text/plain"}, body))
    assert web.ok("web_fetch", url=site.url)["content"] == "one two"
