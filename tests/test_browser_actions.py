"""Working any page and debugging a web app with the browser tool, on real Chromium."""

import base64
import io
import json
import re
import shutil

from browsing import Browser
from conftest import PROJECT
from local_services import eventually
from loopback import page
from PIL import Image


def picture(browser, **arguments):
    result = browser.client.call("browser", action="screenshot", **arguments)
    (data,) = [block["data"] for block in result["content"] if block["type"] == "image"]
    return Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB")


def test_drag_and_drop_mouse_widgets_and_drawing(visit):
    browser = visit("""<body style=margin:0><canvas id=pad width=200 height=200></canvas>
        <p draggable=true ondragstart="event.dataTransfer.setData('text', 'card')">Card</p>
        <input id=level type=range value=0 style=width:200px>
        <p style=margin-top:2000px ondragover=event.preventDefault()
            ondrop="this.append(' has ' + event.dataTransfer.getData('text'))">Bin</p>
        <script>var seen = []; pad.onmousemove = event => event.buttons && seen.push([event.x, event.y])</script>""")
    browser("drag", x=10, y=10, via=[[90, 10]], to_x=90, to_y=80)
    assert browser.value("seen") == [[90, 10], [90, 80]]
    assert '= "100"' in browser("drag", selector="#level", x=8, y=8, to_selector="#level", to_x=199, to_y=8)
    browser.fails("not_found", "drag", text="Card", to_label="Nowhere", timeout=0.1)
    assert "Bin has card" in browser("drag", text="Card", to_label="Bin")
    assert "outside the window" in browser.fails("invalid_arguments", "click", x=5000, y=1)


def test_buttons_counts_and_keys_of_a_click(visit):
    browser = visit("""<button id=b>Go</button><script>var seen = [];
        for (const type of ['dblclick', 'contextmenu']) b.addEventListener(type, () => seen.push(type));
        b.onclick = event => event.shiftKey && seen.push('shift')</script>""")
    browser("double_click", text="Go"), browser("click", text="Go", button="right")
    assert "as before" in browser("click", text="Go", modifiers=["Shift"])
    assert browser.value("seen") == ["dblclick", "contextmenu", "shift"]
    assert "Clicked <button id=b> Go" in browser("click", x=20, y=18)


def test_several_fields_are_filled_by_their_labels(visit):
    browser = visit("""<label>Name: <input id=who></label><input id=mail placeholder=Mail maxlength=3>
        <label>Size <select id=size><option>S<option>L</select></label><label><input id=gift type=checkbox>Gift</label>
        <p>Name</p><a href=#a>More</a><a href=#b>More</a>""")
    texts = {"name": "Ada", "Mail": "abcdef", "Size": "L", "Gift": True}
    said = browser("fill", fields=[{"label": label, "text": text} for label, text in texts.items()])
    assert browser.value("[who.value, size.value, gift.checked]") == ["Ada", "L", True]
    assert '"Mail" = "abc"' in said and "Ada" not in said, "only what differs from the text is news"
    fields = [{"label": "Gift", "text": "true"}, {"label": "Age", "text": "1"}]
    assert "after 1 of 2" in browser.fails("not_found", "fill", fields=fields, timeout=0.1)
    assert browser.value("gift.checked")
    assert 'link "More" [e' in browser.fails("ambiguous", "click", text="More")


def test_a_label_means_a_control_or_a_whole_text_that_is_shown(visit):
    browser = visit("""<body onclick="document.title = event.target.id"><p>Click the star, and then rest.</p>
        <p id=star style=width:9px;height:9px;cursor:pointer></p><p id=plain>Plain words</p>
        <button hidden>Ghost</button><input id=level type=range value=50>""")
    for label, wanted in (("star", "star"), ("plain WORDS", "plain")):
        browser("click", label=label)
        assert browser.value("document.title") == wanted
    for label in ("Ghost", "rest"):
        browser.fails("not_found", "click", label=label, timeout=0.1)
    assert '= "53"' in browser("press", label="level", text="ArrowRight", count=3)


def test_a_failed_action_shows_what_has_appeared(visit):
    browser = visit("""<input id=a onfocus="this.disabled = true; this.after('Leave now?')">""")
    assert "+ Leave now?" in browser.fails("timeout", "fill", selector="#a", text="lost", timeout=0.1)


def test_text_can_be_selected(visit):
    browser = visit("<p>One <b>two (2)</b>\n three</p><textarea id=area>four five</textarea>")
    browser("select_text", text="(2) thr")
    assert browser.value("getSelection().toString()") == "(2) thr"
    browser("select_text", selector="#area", text="five"), browser("type", text="six")
    assert browser.value("area.value") == "four six"


def test_controls_without_names_or_roles_are_listed(visit):
    browser = visit("""<button class="btn flex p-2"><i class="fa fa-trash"></i></button><a href=/ id=goHome><svg/></a>
        <img src=/icons/star.png?v=1 width=9 height=9 onclick=0><input name=user_name>
        <svg><circle r=20 cx=20 cy=20 fill=red onmouseover="document.title = 'over'"/></svg>
        <div id=square style=width:9px;height:9px onmouseenter=0></div>""")
    names = re.findall(r'(\w+) "(.*)" \[e', browser("snapshot"))
    assert [name for _, name in names] == ["trash", "go home", "star", "user name", "red circle", "square"]
    browser("hover", ref_id=browser.ref('"red circle"'))
    assert browser.value("document.title") == "over"


def test_a_result_shows_what_changed_also_after_a_delay(visit):
    browser = visit("""<button onclick="setTimeout(() => box.showModal(), 400)">Open</button>
        <dialog id=box aria-label=Sure><button onclick=box.close()>Yes</button></dialog>
        <ul><li><a href=#>A</a><li><a href=#>B</a><li><button onclick="list.append(list.firstChild)">Turn</button></ul>
        <script>var list = document.querySelector('ul'), own = setTimeout; setInterval(() => 0, 20)</script>""")
    yes = re.search(r'\+ button "Yes" \[(e\d+)\]', browser("click", text="Open"))[1]
    assert '- dialog "Sure", button "Yes"' in browser("click", ref_id=yes)
    assert re.search(r'~ link "A" \[e\d+\] is now after button "Turn"', browser("click", text="Turn"))
    assert browser.value("own === setTimeout")


def test_a_click_that_would_miss_is_not_done(visit):
    shy = {"action": "click", "selector": "#shy", "timeout": 0.3}
    browser = visit("""<body onclick="document.title += event.target.id"><style>#shy:hover { display: none }</style>
        <p id=shy style=cursor:pointer>Shy</p><p id=under>Under</p>
        <p id=icon style=width:40px onmouseover="this.style.marginLeft = '30px'">Icon</p>
        <p id=slip onmousedown="this.style.marginTop = '200px'">Slip</p>""")
    assert "Done." not in str(browser.client.request("tools/call", {"name": "browser", "arguments": shy}))
    browser("click", selector="#icon")
    assert browser.value("document.title") == "icon"
    said = browser("click", selector="#slip")
    assert "may not have counted" in said and "Done." not in said


def test_history_and_the_windows_size(visit):
    browser = visit("<script>var wide = innerWidth</script>")
    browser.fails("not_found", "forward")
    browser("navigate", url=browser.site.url + "/next"), browser("back")
    assert "/next" in browser("forward")
    browser("resize", width=390, height=700), browser("reload")
    assert browser.value("wide") == 390 and picture(browser).size == (390, 700)
    browser.fails("invalid_arguments", "resize", width=390)


def test_pictures_of_an_element_of_refs_and_of_an_inner_scroller(visit):
    browser = visit("""<body style=margin:0;height:100vh><main style=height:100%;overflow:auto><button>Go</button>
        <div style=height:2000px></div><div id=end style="width:80px;height:50px;background:#00f"></div></main>""")
    height = browser.value("innerHeight")
    red = (204, 0, 0)
    assert red in picture(browser, marks=True).get_flattened_data()
    assert red not in picture(browser).get_flattened_data()
    whole = picture(browser, full_page=True)
    assert whole.getpixel((9, whole.height - 9)) == (0, 0, 255) and browser.value("innerHeight") == height
    assert picture(browser, selector="#end").getcolors() == [(80 * 50, (0, 0, 255))]


def test_refs_are_drawn_in_frames_too(web, visit):
    inner = "<body style=margin:0;height:900px onload=scrollTo(0,500)>"
    inner += "<button style=position:absolute;left:50px;top:560px;width:60px;height:30px>Pay</button>"
    other = web.site(lambda _: page(inner))
    address = other.address.replace("127.0.0.1", "localhost")
    browser = visit(f"""<style>iframe {{position: absolute; left: 0; border: 0}}</style>
        <iframe style=top:0 srcdoc="{inner}"></iframe><iframe id=far style=top:200px></iframe>""")
    web.configure(f"[network]\nallow_private = {[browser.site.address, address]}")
    browser.value(f"new Promise(loaded => {{ far.onload = () => loaded(); far.src = 'http://{address}' }})")

    red = (204, 0, 0)
    marked = picture(browser, marks=True)
    assert marked.getpixel((80, 90)) == red and marked.getpixel((80, 290)) == red
    assert red not in picture(browser).get_flattened_data()


def test_exceptions_and_failed_requests_are_reported_and_can_be_read(visit):
    html = """<input type=password id=word><button onclick="save()">Save</button><script>
       async function save() {
        const body = JSON.stringify({name: '', password: 'made-up-1', again: word.value});
        const got = await fetch('/api?token=made-up-2', {method: 'POST', body, headers: {Authorization: 'made-up-3'}});
        console.log('got', {deep: {list: [got.status]}}); console.log({token: 'made-up-6'});
        history.pushState(0, '', '#access_token=made-up-7'); got.missing.part }</script>"""
    refusal = (422, {"Set-Cookie": "id=made-up-4"}, '{"error": "name is empty", "access_token": "made-up-5"}')
    browser = visit(lambda request: page(html) if request.path == "/" else refusal)
    browser("fill", selector="#word", text="made-up-8")
    said = browser("click", text="Save")
    assert re.search(r"failed: POST \S+/api\S+ 422", said) and "uncaught TypeError" in said and "at save" in said
    assert "failed" not in browser("snapshot")
    details, console = browser("network", text="/api"), browser("console")
    assert "name is empty" in details and '"name":""' in details and "{deep: {list: [422]}}" in console
    assert "set-cookie: id=[redacted]" in details
    assert "made-up" not in said + details + console + browser("network")


def test_evaluate_takes_any_form_of_function(visit):
    forms = [
        "function () { return 1 };",
        "async function one() { return 1 }",
        "() => 1",
        "function f() { return 1 }; f()",
    ]
    browser = visit("<p id=a>One</p>")
    for form in forms:
        assert browser("evaluate", expression=form) == "1"
    assert browser.value("{a: 1}") == {"a": 1}
    assert browser("evaluate", selector="p", function="element => element.id") == "a"


def test_a_named_profile_keeps_sign_ins_if_it_is_allowed(web):
    site = web.site(lambda request: (200, {"Set-Cookie": "in=1"} if request.path == "/in" else {}, "ok"))
    with web.serve() as client:
        Browser(client).fails("denied", "start", profile="work")
        Browser(client).fails("invalid_arguments", "start", profile="../work")
    web.configure(f"[network]\nallow_private = {[site.address]}\n[browser]\nprofiles = ['work', 'old']")
    with web.serve() as client, web.serve() as other:
        browser = Browser(client)
        browser("open_tab", url=site.url + "/in", profile="work"), browser.value("localStorage.kept = 'yes'")
        assert "in use" in Browser(other).fails("conflict", "start", profile="work")
        browser("stop"), browser("open_tab", url=site.url)
        assert browser.value("document.cookie") == ""
        browser.fails("conflict", "start", profile="work")

        Browser(other)("open_tab", url=site.url, profile="work")
        assert Browser(other).value("[document.cookie, localStorage.kept]") == ["in=1", "yes"]
    saved = web.home / "state/browser-profiles/old/toolrack-cookies.json"
    saved.parent.mkdir(), shutil.copy(PROJECT / "tests/fixtures/browser-cookies-1.json", saved)
    web.fails("denied", "read", path=str(saved))
    with web.serve() as client:
        Browser(client)("open_tab", url=site.url, profile="old")
        assert Browser(client).value("document.cookie") == "in=1"


def test_an_auth_profile_signs_in_and_goes_nowhere_else(web):
    def respond(request):
        is_known = request.headers["Authorization"] == "Basic " + base64.b64encode(b"ada:made-up").decode()
        return page("<p>Inside") if is_known else (401, {"WWW-Authenticate": "Basic"}, "")

    site = web.site(respond)
    other = web.site(lambda _: page(f"<img src={site.url}/app/forged>"))
    web.env["SITE_LOGIN"] = "ada:made-up"
    profile = f"[auth_profiles.site]\nsecret_env = 'SITE_LOGIN'\nformat = 'basic'\nurl_prefixes = ['{site.url}/app']"
    web.configure(f"[network]\nallow_private = {[site.address, other.address]}\n{profile}")
    with web.serve() as client:
        browser = Browser(client)
        browser.fails("denied", "open_tab", url=other.url, auth_profile="site")
        browser("open_tab", url=site.url + "/app", auth_profile="site")
        assert "Inside" in browser("snapshot") and browser.value("fetch('/app/more').then(got => got.ok)")
        browser("navigate", url=other.url)
    signed = {request.path for request in site.requests + other.requests if request.headers["Authorization"]}
    assert signed == {"/app", "/app/more"} and "/app/forged" in [request.path for request in site.requests]


def test_the_browsers_own_calls_stay_here_and_a_pages_calls_are_judged(visit):
    """A host that reached the guard would be reported as blocked."""
    browser = visit("<input type=password>", settings="allow_hosts = ['127.0.0.1']")
    assert "blocked" not in browser("wait", timeout=4)
    asking = "fetch('https://www.googleapis.com/').catch(() => 0)"
    assert re.search(r"blocked: .*www\.googleapis\.com", browser("evaluate", js=asking))
    in_worker = json.dumps(asking.replace("www", "maps") + ".then(postMessage)")
    waiting = f"new Promise(done => new Worker(URL.createObjectURL(new Blob([{in_worker}]))).onmessage = done).then()"
    assert re.search(r"blocked: .*maps\.googleapis\.com", browser("evaluate", js=waiting))


def test_a_snap_gets_folders_that_it_may_use(web, visit):
    """The script stands in for Ubuntu's, since no snap can run here."""
    script = web.outside / "chromium-browser"
    script.write_text('#!/bin/sh\n# exec /snap/bin/chromium\necho "$@" > "$0.flags"\nexec chromium "$@"')
    script.chmod(0o755)
    file = (200, {"Content-Disposition": "attachment; filename=a.csv"}, "a,b\n")
    browser = visit(
        lambda request: file if request.path == "/a" else page("<a href=/a>Get"),
        settings=f"[browser]\npath = '{script}'",
    )
    assert "/snap/chromium/common/chromium/toolrack/browser/" in script.with_suffix(".flags").read_text()
    said = [browser("click", text="Get")]
    eventually(lambda: said.append(browser("list_tabs")) or "downloaded" in "".join(said))
    assert "a,b" in browser.client.text("read", path=re.search(r"downloaded (\S+)\]", "".join(said))[1])


def test_a_label_does_not_find_a_control_that_says_more(visit):
    browser = visit(
        "<button>Unsubscribe</button><button>Don't save</button><button>Order 125</button><a href=#in>Inbox (3)"
    )
    for label, near in (("Subscribe", "Unsubscribe"), ("Save", "Don't save"), ("Order 12", "Order 125")):
        assert f'button "{near}" [e' in browser.fails("not_found", "click", label=label, timeout=0.1)
    assert "#in" in browser("click", label="Inbox")


def test_a_snapshot_keeps_numbers_apart_and_cells_in_their_columns(visit):
    browser = visit("""<div style=display:flex;justify-content:space-between><span>Qty 2</span><span>15</span></div>
        <p>1<b>2</b> is not 101<sub>2</sub></p><h2>10<sup>3</sup> <del>50</del>40</h2>
        <table><tr><th>Name<th>Debit<th>Credit<tr><td><a href=#>B</a><td><td>8<tr><td><td><div>5</div><td rowspan=2>6
        <tr><td colspan=2>Sum<tr><td rowspan=2>C<td>1<td>2<tr><td>3<td>4</table>""")
    lines = [re.sub(r" \[e\d+\]", "", line).strip() for line in browser("snapshot").splitlines()[1:]]
    assert lines[:3] == ["Qty 2 15", "12 is not 101_2", 'heading "10^3 ~~50~~40"']
    assert lines[4:] == ["Name | Debit | Credit", 'link "B"', "| | 8", "| 5 | 6", "Sum", "C | 1 | 2", "| 3 | 4"]


def test_a_snapshot_shows_states_progress_and_text_under_a_name(visit):
    browser = visit("""<label><input id=box type=checkbox>All</label><script>box.indeterminate = true</script>
        <label><input type=checkbox hidden checked>Gift</label><progress value=70 max=100></progress>
        <button aria-label=Cart>3 items</button>""")
    snapshot = browser("snapshot")
    for line in ('checkbox "All" mixed', 'clickable "Gift" checked', 'progressbar = "70 of 100"', "3 items"):
        assert line in snapshot
    assert "mixed" not in browser("fill", label="All", text="false") and not browser.value("box.checked")


def test_a_field_that_refuses_its_text_is_not_done(visit):
    browser = visit("""<input id=most value=10 oninput="this.value = 10"><input id=full value=ab maxlength=2>
        <select id=fixed onchange="this.value = 'A'"><option>A<option>B</select>
        <fieldset disabled><select id=off><option>A<option>B</select></fieldset>""")
    assert "No field has the focus" in browser("type", text="a")
    assert "same as before" in browser("fill", selector="#most", text="50")
    assert browser("fill", selector="#most", text="10") == "Done."
    assert "same as before" in browser("type", selector="#full", text="c")
    assert "same as before" in browser("select", selector="#fixed", text="B")
    assert "disabled" in browser.fails("timeout", "select", selector="#off", text="B", timeout=0.1)


def test_a_typed_password_stays_out_of_addresses_and_bodies(visit):
    sending = "fetch('/api', {method: 'POST', body: JSON.stringify({p: p.value})})"
    browser = visit(f"""<form action=/next><input type=password name=p id=p></form><button onclick="{sending}">Go""")
    browser("click", selector="#p"), browser("type", text='made"up 1')
    browser("click", text="Go")
    said = browser("network", text="/api") + browser("press", selector="#p", text="Enter") + browser("list_tabs")
    assert '{"p":"[redacted]"}' in said and "/next?p=[redacted]" in said and "made" not in said


def test_a_form_in_a_table_and_a_marked_word_stay_short(visit):
    browser = visit("""<table><tr><td><label for=n>Name</label><td><input id=n></table>
        <p>re<mark style="padding:0 3px">act</mark>ion""")
    assert browser("snapshot").splitlines()[1:] == ['textbox "Name" [e1]', "reaction"]
