"""The browser tool, on real Chromium and loopback sites."""

import contextlib
import json
import re
import socket
import subprocess
import time
from pathlib import Path

import pytest
from local_services import eventually
from loopback import page

CHILD = "<button onclick=\"this.textContent='Paid'\">Pay</button><input aria-label=Card>"


def processes_using(folder):
    def uses(process):
        with contextlib.suppress(OSError):
            return str(folder).encode() in (process / "cmdline").read_bytes()

    return list(filter(uses, Path("/proc").glob("[0-9]*")))


def shop(request):
    if request.path == "/in":
        assert request.body == b"user=zo%C3%AB&password=open+sesame"
        return 303, {"Location": "/shop", "Set-Cookie": "in=1"}, ""
    if request.headers["Cookie"] != "in=1":
        fields = "<label>User <input name=user value=guest></label><label>Password <input name=password type=password>"
        return page(f"<title>Sign in</title><form method=post action=/in>{fields}</label><button>Sign in</button>")
    form = """<form method=post action=/done enctype=multipart/form-data>
        <select name=size aria-label=Size><option value=s>Small<option value=l>Large</select>
        <input type=checkbox name=gift aria-label=Gift><input type=date name=day aria-label=Day>
        <input type=file name=note aria-label=Note><button>Order</button>"""
    search = """<input type=search aria-label=Search onkeydown="event.key == 'Enter' &&
        fetch('/find?' + this.value).then(got => got.text()).then(html => found.innerHTML = html)"><p id=found>"""
    pages = {"/shop": search, "/find?kettle": "<a href=/order>Copper kettle</a>", "/order": form, "/done": "<h1>Thanks"}
    return page(pages.get(request.path, ""))


def test_a_task_over_several_pages_needs_only_snapshots_and_refs(web, visit):
    web.put("note.txt", "ring twice")
    browser = visit(shop)
    browser("fill", ref_id=browser.ref('textbox "User"'), text="zoë")
    browser("type", ref_id=browser.ref('textbox "Password"'), text="open sesame")
    assert "sesame" not in browser("snapshot")
    assert "/shop" in browser("click", ref_id=browser.ref('button "Sign in"'))
    browser("type", ref_id=browser.ref('searchbox "Search"'), text="kettle")
    assert "Copper kettle" in browser("press", text="Enter")
    browser("click", ref_id=browser.ref('link "Copper kettle"'))
    size = browser.ref('combobox "Size"')
    assert "Large" in browser.fails("timeout", "select", ref_id=size, text="Huge", timeout=0.1)
    browser("select", ref_id=size, text="Large")
    browser("click", ref_id=browser.ref('checkbox "Gift"'))
    browser("fill", ref_id=browser.ref('"Day"'), text="2031-02-03")
    browser("upload", ref_id=browser.ref('"Note"'), paths=["note.txt"])
    browser("click", ref_id=browser.ref('button "Order"'))
    assert 'heading "Thanks"' in browser("snapshot")
    sent = next(request.body for request in browser.site.requests if request.path == "/done")
    assert re.findall(rb"\r\n\r\n(.*)\r\n", sent) == [b"l", b"on", b"2031-02-03", b"ring twice"]
    assert "/order" in browser("back")


def test_frames_shadow_roots_and_things_without_a_role_have_refs(web, visit):
    other = web.site(lambda _: page(CHILD))
    address = other.address.replace("127.0.0.1", "localhost")
    browser = visit("""<div style=height:1500px></div><iframe src=about:blank id=pay style=margin:40px></iframe>
        <p id=host></p><div id=plain>Plain</div><span style=cursor:pointer>Pointer</span><button hidden>Hidden</button>
        <script>host.attachShadow({mode: 'closed'}).innerHTML = '<button onclick="document.title = 1">Inner</button>';
        plain.addEventListener('click', event => document.title = event.isTrusted)</script>""")
    web.configure(f"[network]\nallow_private = {[browser.site.address, address]}")
    browser.value(f"new Promise(loaded => {{ pay.onload = () => loaded(); pay.src = 'http://{address}' }})")
    browser("click", ref_id=browser.ref('button "Pay"'))
    browser("type", ref_id=browser.ref('textbox "Card"'), text="42")
    snapshot = browser("snapshot")
    assert 'button "Paid"' in snapshot and '"Card" = "42"' in snapshot and 'clickable "Pointer"' in snapshot
    assert "Hidden" not in snapshot
    browser("click", ref_id=browser.ref('button "Inner"'))
    assert browser.value("document.title") == "1"
    browser("click", ref_id=browser.ref('clickable "Plain"'))
    assert browser.value("document.title") == "true"


def test_an_action_waits_for_its_target_and_never_hits_another(visit):
    browser = visit("""<button id=under onclick="document.title = 'hit'">Under</button><p id=late></p>
        <div id=veil style="position:fixed;inset:0">Cookies?</div>""")
    under = browser.ref('button "Under"')
    assert "covered by <div id=veil> Cookies?" in browser.fails("timeout", "click", ref_id=under, timeout=0.2)
    browser.value("setTimeout(() => { veil.remove(); late.innerHTML = '<a href=#there>Late</a>' }, 300)")
    assert "#there" in browser("click", selector="#late a")
    browser.value("under.outerHTML = under.outerHTML")
    browser.fails("not_found", "click", ref_id=under)
    assert browser.value("document.title") == ""
    under = browser.ref('button "Under"')
    browser("click", ref_id=under)
    assert browser.value("document.title") == "hit"
    browser("navigate", url=browser.site.url + "/again")
    browser.fails("not_found", "click", ref_id=under)
    assert browser.value("document.title") == ""
    browser("wait", text="cookies")
    browser.fails("timeout", "wait", text="biscuits", timeout=0.1)


def test_dialogs_pop_ups_and_downloads_are_reported(web, visit):
    html = """<button onclick="alert('Hello')">A</button><button onclick="document.title = prompt('Name?')">B</button>
        <a href=/new target=_blank>C</a><a href=/file>D</a><script>console.warn('low', 3)</script>"""
    file = (200, {"Content-Disposition": "attachment; filename=../report.csv"}, "a,b\n")
    browser = visit(lambda request: file if request.path == "/file" else page(html))
    assert "warning: low 3" in browser("console")
    assert 'accepted the alert "Hello"' in browser("click", ref_id=browser.ref('button "A"'))
    assert 'prompt "Name?"' in browser("click", ref_id=browser.ref('button "B"'))
    assert "dialog" in browser.fails("conflict", "snapshot")
    browser("dialog", text="Ada")
    assert browser.value("document.title") == "Ada"
    saved = re.search(r"downloaded (\S+)\]", browser("click", ref_id=browser.ref('link "D"')))
    assert "a,b" in browser.client.text("read", path=saved[1])
    assert "opened the tab t2" in browser("click", ref_id=browser.ref('link "C"')) + browser("wait", timeout=0.3)
    assert "/new" in browser("snapshot", tab_id="t2")
    browser("close_tab")
    assert [tab["tab_id"] for tab in browser.client.data("browser", action="list_tabs")["tabs"]] == ["t1"]


def test_an_endless_script_and_a_crashed_tab_leave_the_browser_usable(web, visit):
    browser = visit("<button onclick='for (;;);'>Spin</button>")
    assert "stopped" in browser.fails("timeout", "evaluate", js="for (;;);", timeout=0.5)
    browser.fails("timeout", "evaluate", js="new Promise(() => {})", timeout=0.5)
    assert "nope is not defined" in browser.fails("failed", "evaluate", js="nope")
    assert browser.value("return await Promise.resolve(new Set([1n]))") == ["1"]
    for process in processes_using(web.home):
        if b"--type=renderer" in (process / "cmdline").read_bytes():
            subprocess.run(["kill", "-9", process.name], check=False)
    assert "crashed" in browser.fails("unavailable", "snapshot")
    browser("navigate", url=browser.site.url)
    assert 'button "Spin"' in browser("snapshot")


def test_a_long_page_is_bounded_and_can_be_searched_scoped_and_pictured(visit):
    rows = "".join(f"<p><a href=/{number}>Item number {number}</a>" for number in range(1500))
    browser = visit(f"<nav><a href=/>Home</a></nav>{rows}")
    first = browser.client.data("browser", action="snapshot")
    assert first["truncated"] and len(first["snapshot"]) <= 20_000
    assert (
        f'"Item number {first["next_offset"] - 2}"' in browser("snapshot", offset=first["next_offset"]).split("\n")[1]
    )
    assert 'link "Item number 1499"' in browser("snapshot", text="NUMBER 1499")
    scoped = browser("snapshot", ref_id=browser.ref("navigation"))
    assert 'link "Home"' in scoped and "Item" not in scoped
    browser("scroll", direction="down")
    assert browser.value("scrollY") > 300
    shot = browser.client.call("browser", action="screenshot")
    assert [block["mimeType"] for block in shot["content"] if block["type"] == "image"] == ["image/png"]
    assert Path(shot["structuredContent"]["data"]["path"]).read_bytes().startswith(b"\x89PNG")


def reaching_for(site):
    """A page that tries every way to the site. Its promise `tries` settles once they have all ended."""
    return page(f"""<img src={site.url}/image><iframe src={site.url}/frame></iframe><script>
        const code = "fetch('{site.url}/worker').catch(() => 0).then(() => postMessage(0))";
        const worker = new Worker(URL.createObjectURL(new Blob([code])));
        var tries = Promise.allSettled([
            new Promise(ended => onload = ended),
            fetch('{site.url}/fetch'),
            new Promise(ended => new WebSocket('ws://{site.address}/socket').onclose = ended),
            new Promise(ended => worker.onmessage = ended),
        ])</script>""")


def test_all_traffic_passes_the_guard(web, visit):
    opened, closed = web.site(lambda _: page("public")), web.site(lambda _: page("private"), allowed=False)
    replies = {"/closed": reaching_for(closed), "/away": (302, {"Location": closed.url}, "")}
    browser = visit(lambda request: replies.get(request.path, reaching_for(opened)))
    assert browser.value("tries.then(all => all.length)") == 4
    assert {request.path for request in opened.requests} == {"/image", "/frame", "/fetch", "/socket", "/worker"}
    browser("navigate", url=browser.site.url + "/closed")
    assert browser.value("tries.then(all => all.length)") == 4
    with socket.socket(type=socket.SOCK_DGRAM) as stun:
        stun.bind(("127.0.0.1", 0))
        stun.setblocking(False)
        gathering = f"""new Promise(ended => {{
            const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:127.0.0.1:{stun.getsockname()[1]}'}}]}});
            peer.onicecandidate = event => event.candidate || ended(peer.iceGatheringState);
            peer.createDataChannel('x'); peer.setLocalDescription() }})"""
        assert browser.value(gathering) == "complete"
        with pytest.raises(BlockingIOError):
            stun.recv(100)
    assert "allow_private" in browser.fails("denied", "navigate", url=browser.site.url + "/away")
    browser.fails("denied", "navigate", url=closed.url)
    browser.fails("denied", "navigate", url=web.put("page.html").as_uri())
    browser.fails("denied", "upload", selector="input", paths=[str(web.put(".env"))])
    assert closed.requests == []


def test_no_browser_outlives_a_stop_or_a_kill(web, visit):
    browser = visit("<p>Hello")
    assert processes_using(web.home)
    browser("stop")
    assert not processes_using(web.home) and not list(web.home.glob("state/browser/*"))
    browser("open_tab", url=browser.site.url)
    assert processes_using(web.home)
    browser.client.process.kill()
    eventually(lambda: not processes_using(web.home))


@pytest.mark.parametrize("profile", [{}, {"profile": "work"}])
def test_a_browser_leaves_no_temporary_folder(web, profile):
    def start(client):
        client.call("browser", action="start", **profile)
        [link] = web.home.glob("state/browser*/*/SingletonSocket")
        assert link.readlink().exists()
        return link.readlink().parent

    web.configure("[browser]\nprofiles = ['work']")
    with web.serve() as client:
        of_the_killed = start(client)
        client.process.kill()
    eventually(lambda: not processes_using(web.home))
    with web.serve() as client:
        of_the_stopped = start(client)
        client.call("browser", action="stop")
    assert not of_the_killed.exists() and not of_the_stopped.exists()


def test_a_link_in_an_old_profile_removes_nothing_elsewhere(web, visit):
    folder, profile = web.outside / "empty", web.home / "state/browser/old"
    folder.mkdir(), profile.mkdir(parents=True)
    (profile / "toolrack-socket").symlink_to(folder / "SingletonSocket")
    visit("<p>Hello")
    assert folder.exists() and not profile.exists()


def test_a_running_browser_can_be_attached_to_and_keeps_its_own_tabs(web, visit):
    profile, closed = web.outside / "profile", web.site(lambda _: page(""), allowed=False)
    flags = ["--headless", "--no-sandbox", "--remote-debugging-port=0", "--proxy-server=" + closed.address]
    command = ["chromium", *flags, f"--user-data-dir={profile}", "about:blank"]
    with subprocess.Popen(command, env=web.env, stderr=subprocess.DEVNULL) as running:
        try:
            port = profile / "DevToolsActivePort"
            eventually(lambda: port.exists() and port.read_text())
            settings = f"[browser]\nconnect = 'http://127.0.0.1:{port.read_text().split()[0]}'"
            browser = visit(CHILD, settings=settings)
            assert "Paid" in browser("click", ref_id=browser.ref('button "Pay"'))
            assert len(browser.client.data("browser", action="list_tabs")["tabs"]) == 1
            assert browser.value("fetch('/own').then(got => got.status)") == 200
            assert browser.value(f"fetch('{closed.url}/mine', {{mode: 'no-cors'}}).catch(() => 'no')") == "no"
            browser("stop")
            assert running.poll() is None
        finally:
            running.terminate()
    eventually(lambda: not processes_using(profile))


def test_a_missing_browser_is_named(web):
    web.env["PATH"] = str(web.outside)
    assert "install Chromium" in web.fails("unavailable", "browser", action="start")
    web.configure(f"[browser]\npath = {json.dumps('/bin/false')}")
    assert "did not start" in web.fails("unavailable", "browser", action="start")


def test_cards_rows_and_styled_checkboxes_take_the_click_that_was_meant(visit):
    browser = visit("""<div style="cursor:pointer;width:300px;text-align:center" onclick="document.title = 'card'">
        <p>Card</p><a href=#gone>Delete it</a><p>Body</p></div>
        <ul style=cursor:pointer onclick="document.title = event.target.innerText"><li>Apple<li>Pear<li>Plum</ul>
        <input id=off type=checkbox style=position:absolute;left:-9999px><label for=off>Off</label>
        <label><input id=hid type=checkbox hidden><span>Hid</span></label><p>10<sup>2</sup> <del>9</del></p>""")
    for line, title in (('clickable "Card', "card"), ('clickable "Plum"', "Plum")):
        browser("click", ref_id=browser.ref(line))
        assert browser.value("document.title + location.hash") == title
    browser("click", ref_id=browser.ref('checkbox "Off"'))
    browser("click", ref_id=browser.ref('clickable "Hid"'))
    assert browser.value("off.checked && hid.checked") and "10^2 ~~9~~" in browser("snapshot")


def test_text_goes_into_its_own_field_or_nowhere(visit):
    browser = visit("""<input id=day type=date><input id=count type=number value=12><input id=name>
        <div id=box style=height:99px;overflow:auto><p style=height:999px></div><p id=editor contenteditable>x</p>
        <dialog id=modal><input id=inner value=keep></dialog>
        <script>Object.defineProperty(day, 'value', {set() { throw 1 }, get: () => '2031-02-03'})</script>""")
    browser("fill", selector="#day", text="2031-02-03")
    browser("type", selector="#name", text="Привет 😀")
    assert browser.value("[day.valueAsDate.getFullYear(), document.all.name.value]") == [2031, "Привет 😀"]
    assert "only a number" in browser.fails("invalid_arguments", "fill", selector="#count", text="abc")
    assert re.search(r"The area is [1-9]", browser("scroll", selector="#box", direction="down"))
    browser.value("modal.showModal()")
    assert "focus" in browser.fails("timeout", "fill", selector="#editor", text="secret", timeout=0.2)
    assert browser.value("inner.value") == "keep"


def test_a_tab_can_leave_a_link_that_the_guard_refused(web, visit):
    closed = web.site(lambda _: page("private"), allowed=False)
    browser = visit(f"<a href='{closed.url}'>away</a>")
    with contextlib.suppress(RuntimeError):
        browser("click", selector="a")
    browser("back")
    assert browser.value("document.querySelector('a').textContent") == "away"
    assert closed.requests == []


def test_an_invalid_selector_is_called_so_however_long_it_is(visit):
    browser = visit("<button>Go</button>")
    for others in ("", "#other, " * 200):
        for action in ("click", "wait"):
            assert "CSS" in browser.fails("invalid_arguments", action, selector=others + "button:nope", timeout=1)
            browser(action, selector=others + "button")


def test_a_dialog_that_comes_before_the_action_is_a_conflict(visit):
    browser = visit("""<button disabled>Go</button><input id=asks onfocus="this.onfocus = null; confirm('Sure?')">
        <input id=short oninput="this.value == 'ab' && confirm('Sure?')">""")
    for action, arguments in (("click", {"selector": "button"}), ("wait", {"text": "never"})):
        browser.value("setTimeout(() => confirm('Sure?'), 500)")
        assert "Sure?" in browser.fails("conflict", action, **arguments)
        browser("dialog")
    browser.fails("conflict", "fill", selector="#asks", text="lost")
    browser("dialog")
    assert "after 2 of 4 characters" in browser.fails("conflict", "type", selector="#short", text="abcd")
    browser("dialog")
    assert browser.value("[asks.value, short.value]") == ["", "ab"]


def test_an_action_that_opens_a_dialog_is_done(web, visit):
    web.put("note.txt")
    browser = visit("""<body oninput="confirm('Sure?')"><select id=size><option>S<option>L</select>
        <input id=day type=date><input id=words><input id=note type=file>""")
    for action, arguments in (
        ("select", {"selector": "#size", "text": "L"}),
        ("fill", {"selector": "#day", "text": "2031-02-03"}),
        ("fill", {"selector": "#words", "text": "a"}),
        ("type", {"text": "b"}),
        ("press", {"text": "c"}),
        ("upload", {"selector": "#note", "paths": ["note.txt"]}),
    ):
        said = browser(action, **arguments)
        assert "Done." in said and 'confirm "Sure?"' in said, action
        browser("dialog")
    assert browser.value("[size.value, day.value, words.value, note.files.length]") == ["L", "2031-02-03", "abc", 1]


def test_the_names_of_forms_and_fields_do_not_mislead_a_click(visit):
    browser = visit("""<input type=button name=control form=veil onclick="document.title = 'hit'">
        <form id=veil name=host style="position:fixed;inset:0;margin:0;padding:99px">
        <input name=parentNode><input name=assignedSlot><input name=parentElement></form>""")
    assert "covered by <form id=veil>" in browser.fails("timeout", "click", selector="[name=control]", timeout=0.2)
    assert "The page is 0" in browser("scroll")
    browser.value("veil.hidden = true")
    browser("click", selector="[name=control]")
    assert browser.value("document.title") == "hit"


def test_a_download_over_the_limit_is_cancelled(visit):
    def trickle():
        for _ in range(1000):
            yield bytes(4096)
            time.sleep(0.05)

    headers = {"Content-Disposition": "attachment; filename=huge.bin", "Content-Length": str(513 << 20)}
    browser = visit(lambda request: (200, headers, trickle()) if request.path == "/huge" else page("<a href=/huge>Get"))
    said = [browser("click", selector="a")]
    eventually(lambda: said.append(browser("list_tabs")) or "over 512 MiB" in "".join(said))
