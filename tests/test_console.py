"""The console, in real Chromium. Each test leaves a screenshot in target/screenshots."""

import os
import shutil

import pytest
from conftest import BUILD, eventually, in_background
from playwright.sync_api import expect, sync_playwright

QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic".split()


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(chromium, served, request):
    page, faults = chromium.new_page(viewport={"width": 1000, "height": 640}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
    page.shoot = lambda name: page.screenshot(path=os.path.join(BUILD.parent, "screenshots", f"{name}.png"))
    yield page
    page.close()
    assert faults == []


def test_a_switch_denies_the_next_call_everywhere_or_in_a_channel(served, page):
    server = served.start("--allow-write")
    page.goto(server.link), page.get_by_role("link", name="Tools").press("Enter")
    assert server.token not in page.url
    page.get_by_role("switch", name="write", exact=True).press("Space")
    expect(page.get_by_text("disabled by tools.write.enabled")).to_be_visible()
    assert server.call("write", path="f", content="x")[0] == 403

    page.get_by_label("New channel").fill("research"), page.keyboard.press("Enter")
    expect(page.get_by_role("switch", name="write", exact=True)).to_be_disabled()
    for name in ("glob", "grep"):
        page.get_by_role("switch", name=name).click()
    eventually(lambda: server.api("GET", "channels")[1]["channels"][0]["disabledTools"] == ["glob", "grep"])
    page.get_by_role("button", name="Try glob").click(), page.get_by_label("pattern required").fill("*")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status").filter(has_text="denied: glob is disabled by channels")).to_be_visible()
    assert server.call("glob", pattern="*")[0] == 200
    page.shoot("tools")


def test_a_waiting_edit_is_approved_and_undone(served, page):
    served.put("src/total.py", "def total(prices, rate):\n    return sum(prices) * rate\n")
    server = served.start("--ask", "--allow-process")
    page.goto(server.link), expect(page.get_by_title(str(served.work))).to_be_visible()
    server.call("grep", pattern="def total"), server.call("read", path=".env"), server.call("read", path="src/total.py")
    script = "echo 'test_total ... ok'; until grep -q '1 +' src/total.py; do sleep 0.1; done"
    testing = in_background(lambda: server.call("bash", command=script))
    expect(page.locator("pre", has_text="test_total ... ok")).to_be_visible()
    editing = in_background(
        lambda: server.call("edit", path="src/total.py", old_text="* rate", new_text="* (1 + rate)")
    )
    expect(page.locator(".added", has_text="(1 + rate)")).to_be_visible()
    page.shoot("console")
    page.get_by_role("button", name="Allow once").press("Enter")
    assert editing.result()[0] == testing.result()[0] == 200 and "(1 + rate)" in served.get("src/total.py")
    expect(page.locator("summary", has_text="asked: once")).to_contain_text("ms")
    page.get_by_role("link", name="Changes").click(), page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("undone")).to_be_visible()
    assert "(1 + rate)" not in served.get("src/total.py")


def test_questions_and_memory_in_the_dark_at_phone_width(served, page):
    server, markup = served.start("--ask"), "<img src=x onerror=alert(1)><b>kettle</b>" + "w" * 80
    server.call("memory_save", content=markup), server.call("memory_save", content="Something else")
    page.set_viewport_size({"width": 360, "height": 700}), page.emulate_media(color_scheme="dark")
    page.goto(f"http://{server.address}/#memory")
    page.get_by_label("Token").fill(server.token), page.keyboard.press("Enter")
    expect(page.get_by_text("Something else")).to_be_visible()
    page.get_by_label("Search the memory").fill("kettle"), page.keyboard.press("Enter")
    expect(page.get_by_text("Something else")).to_be_hidden(), expect(page.get_by_text(markup)).to_be_visible()
    asking = in_background(lambda: server.call("ask_user", question="Which <i>drink</i>?", options=["Tea", "Coffee"]))
    page.get_by_label("Coffee").check(), page.shoot("phone")
    page.get_by_role("button", name="Answer").click()
    assert asking.result()[1]["data"] == {"answers": ["Coffee"]}
    for view in ("Activity", "Tools"):
        (
            page.get_by_role("link", name=view).click(),
            expect(page.locator("strong", has_text="memory_save").first).to_be_visible(),
        )
        assert (
            page.evaluate("document.documentElement.scrollWidth") <= 360
            and page.locator("main img, main b").count() == 0
        )


SPY = """<h1>Chart</h1><p id=out></p><script>
const tries = [() => localStorage.length, () => parent.name, () => fetch('/healthz'), () => top.location = '/x'];
Promise.allSettled(tries.map(async one => one())).then(all => out.textContent = all.map(one => one.status).join(' '));
</script>"""


def test_a_canvas_runs_its_script_and_reaches_nothing(served, page):
    server = served.start()
    page.goto(server.link), expect(page.get_by_title(str(served.work))).to_be_visible()
    page.goto(server.call("canvas_show", content=SPY, type="html")[1]["data"]["url"])
    expect(page.frame_locator("iframe").locator("#out")).to_have_text("rejected rejected rejected rejected")
    server.call("canvas_show", content='Month;Sales\nMay;"<b>4; 5</b>"', type="table", title="Sales")
    expect(page.frame_locator("iframe").get_by_role("cell", name="<b>4; 5</b>")).to_be_visible()
    page.shoot("canvas")
