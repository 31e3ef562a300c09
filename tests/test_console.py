"""The console, in real Chromium. Each test leaves a screenshot in target/screenshots."""

import os
import re
import shutil

import pytest
from conftest import BINARY, BUILD, NODE_MODULES, PROJECT, in_background
from http_server import HttpServer
from local_services import eventually
from playwright.sync_api import expect, sync_playwright
from stdio_client import StdioClient

QUIET = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-background-networking"]


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(chromium, served):
    context = chromium.new_context(viewport={"width": 1000, "height": 640})
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
    page.shoot = lambda name: page.screenshot(path=os.path.join(BUILD.parent, "screenshots", f"{name}.png"))
    yield page
    context.close()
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
    page.get_by_role("button", name="Allow once").click(trial=True), page.shoot("console")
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


def opened(page, server, view="Activity"):
    page.goto(server.link), expect(page.locator("#state [title]")).to_be_visible()
    page.get_by_role("link", name=view).press("Enter")


def waiting_calls(server, count):
    return len(server.api("GET", "approvals")[1]["approvals"]) == count


def double_click(page, button):
    """As a person does it: twice at one place, whatever is there by then."""
    button.click(trial=True)
    box = button.bounding_box()
    place = (box["x"] + 9, box["y"] + 9)
    page.mouse.click(*place)
    return lambda: page.mouse.click(*place)


def test_what_takes_a_buttons_place_does_not_take_its_click(served, page):
    served.put("keep.txt")
    server = served.start("--ask")
    opened(page, server)
    first = in_background(lambda: server.call("bash", command="touch a.txt"))
    eventually(lambda: waiting_calls(server, 1))
    second = in_background(lambda: server.call("bash", command="rm keep.txt"))
    expect(page.locator("article")).to_have_count(2)
    expect(page.locator(".badge", has_text="waiting")).to_have_count(2)
    click_again = double_click(page, page.get_by_role("button", name="Allow once").first)
    page.wait_for_function("() => document.querySelectorAll('article').length == 1", polling="raf"), click_again()
    assert first.result()[0] == 200
    page.get_by_role("button", name="Deny").click()
    assert second.result()[0] == 403 and (served.work / "keep.txt").exists()


def test_a_change_shows_its_diff_and_is_undone_redone_and_rewound_with_the_tool_off(served, page):
    served.configure("[tools.undo]\nenabled = false\n[tools.changes]\nenabled = false")
    server = served.start("--allow-write", "--allow-process")
    (
        server.call("write", path="a.txt", content="one\n"),
        server.call("edit", path="a.txt", old_text="one", new_text="two"),
    )
    server.call("bash", command="rm a.txt")
    opened(page, server, "Changes")
    expect(page.locator("summary").first).to_contain_text(re.compile("deleted a.txt.*bash: rm a.txt"))
    click_again = double_click(page, page.get_by_role("button", name="Undo c3"))
    page.wait_for_function("() => document.body.innerText.includes('Redo')", polling="raf"), click_again()
    page.get_by_role("button", name="Redo c3").click(trial=True)
    assert served.get("a.txt") == "two\n"
    page.get_by_role("button", name="Redo c3").press("Enter")
    eventually(lambda: not (served.work / "a.txt").exists())

    page.locator("summary", has_text="c2 · edit").press("Enter")
    expect(page.locator(".added", has_text="+two")).to_be_visible(), page.shoot("changes")
    page.once("dialog", lambda question: question.accept()), page.get_by_role("button", name="Rewind").click()
    eventually(lambda: (served.work / "a.txt").exists() and served.get("a.txt") == "one\n")
    assert server.call("undo")[0] == 403


def test_failures_look_failed_also_after_a_reload_and_can_be_found(served, page):
    served.flags = ["--allow-process"]
    served.ok("bash", command="echo earlier; exit 3")
    server = served.start("--allow-process")
    server.call("bash", command="seq -f 'line %g of a rather long and dull output' 300; exit 1")
    (
        server.call("bash", command="sleep 9", timeout=0.2),
        server.call("read", path="absent"),
        server.call("glob", pattern="*"),
    )
    in_background(lambda: server.api("POST", "tools/bash/execute", {"command": "sleep 20"}))
    opened(page, server)
    for _ in range(2):
        expect(page.locator(".badge")).to_have_text(
            ["running", "ok", "not_found", "timed out", "failed: exit 1", "failed: exit 3"]
        )
        page.locator("summary", has_text="seq").press("Enter"), page.locator("summary", has_text="absent").click()
        expect(page.locator("pre", has_text="line 300 of")).to_be_visible()
        expect(page.locator("pre", has_text="absent")).to_be_visible()
        page.reload()
    page.get_by_label("Show").select_option("failed"), expect(page.locator("summary")).to_have_count(4)
    page.get_by_label("Search the calls").fill("EARLIER"), expect(page.locator("summary")).to_have_count(1)


def test_a_job_is_followed_to_its_end_and_can_be_stopped(served, page):
    served.configure("[shell]\nyield_secs = 1")
    server = served.start("--allow-process")
    opened(page, server)
    script = "seq 200; for step in 1 2; do until [ -e go$step ]; do sleep 0.1; done; echo step $step; done; exit 2"
    job = server.call("bash", command=script)[1]["data"]["job_id"]
    output = page.locator("pre")
    (
        expect(page.locator("summary")).to_contain_text(re.compile(f"running.*{job}")),
        expect(output).to_contain_text("200"),
    )
    assert output.evaluate("box => box.scrollTop") > 0
    output.evaluate("box => new Promise(scrolled => { box.onscrollend = () => scrolled(); box.scrollTop = 0 })")
    served.put("go1"), expect(output).to_contain_text("step 1")
    assert output.evaluate("box => box.scrollTop") == 0
    served.put("go2"), expect(page.locator(".badge")).to_have_text("failed: exit 2")
    assert "step 2" in server.call("job", action="read", job_id=job)[1]["text"], "looking took nothing from the model"

    server.call("bash", command="echo serving; sleep 60", background=True)
    page.get_by_role("link", name="Jobs").click(), expect(output).to_have_text("serving"), page.shoot("jobs")
    page.get_by_role("button", name="Stop").click(), expect(page.locator(".badge").first).to_have_text("stopped")


def test_an_approval_is_in_view_in_any_number_of_tabs_and_notifies(served, page):
    server = served.start("--ask")
    page.set_viewport_size({"width": 360, "height": 700})
    page.add_init_script("""window.raised = []; document.hasFocus = () => false;
        window.Notification = class extends EventTarget {
            static permission = 'granted'; constructor(title) { super(); raised.push(title) } close() {} }""")
    opened(page, server, "Tools")
    page.get_by_role("switch").last.scroll_into_view_if_needed()
    tabs = [page.context.new_page() for _ in range(7)]
    for tab in tabs:
        tab.goto(server.link)
    writing = in_background(lambda: server.call("write", path="a.txt", content="x"))
    for tab in [*tabs, page]:
        expect(tab.get_by_role("button", name="Allow once")).to_be_in_viewport()
    assert page.evaluate("scrollY") > 500 and page.evaluate("raised") == ["Allow write?"]
    page.get_by_role("button", name="Allow once").click()
    assert writing.result()[0] == 200


@pytest.mark.parametrize("answer", ["Always", "For this session"])
def test_a_lasting_answer_lets_like_calls_run_until_it_is_revoked(served, page, answer):
    server = served.start("--ask")
    opened(page, server, "Allowed")
    writes = [in_background(lambda name=name: server.call("write", path=name, content="x")) for name in "abc"]
    expect(page.locator("article")).to_have_count(3)
    page.get_by_role("button", name=answer).first.press("Enter")
    assert [write.result()[0] for write in writes] == [200] * 3
    page.get_by_role("button", name="Revoke write").click(), expect(page.get_by_text("None.")).to_have_count(2)
    again = in_background(lambda: server.call("write", path="d", content="x"))
    page.get_by_role("button", name="Deny").click()
    assert again.result()[0] == 403


def test_only_the_answers_that_were_meant_are_sent(served, page):
    server = served.start("--ask")
    opened(page, server)
    questions = [{"question": "Drink?", "options": ["Tea", "Coffee"]}, {"question": "When?"}]
    asking = in_background(lambda: server.call("ask_user", questions=questions))
    (
        page.get_by_role("button", name="Answer").click(),
        expect(page.get_by_text("needs an answer: Drink?")).to_be_visible(),
    )
    first, second = page.get_by_label("In your own words").all()
    page.get_by_label("Tea").check(), first.fill("Water"), first.press("Enter")
    expect(page.get_by_text("needs an answer: When?")).to_be_visible(), expect(second).to_be_focused()
    [waiting] = server.api("GET", "approvals")[1]["approvals"]
    for wrong in ([[], "now"], [["Tea", "Coffee"], "now"]):
        assert server.api("POST", f"approvals/{waiting['id']}", {"answers": wrong})[0] == 400
    second.fill("Now"), second.press("Enter")
    assert asking.result()[1]["data"] == {"answers": ["Water", "Now"]}


def test_deleting_a_channel_asks_first_and_tools_show_all_that_they_can_do(served, page):
    server = served.start()
    server.api("POST", "channels", {"id": "research"})
    opened(page, server, "Tools")
    for tool in ("file_ops", "atomic_ops", "call_tool"):
        expect(page.get_by_text(re.compile(f"^{tool} read, write"))).to_be_visible()
    page.get_by_label("Channel", exact=True).select_option("research")
    page.once("dialog", lambda question: question.dismiss()), page.get_by_role("button", name="Delete channel").click()
    assert server.api("GET", "channels")[1]["channels"]
    page.once("dialog", lambda question: question.accept()), page.get_by_role("button", name="Delete channel").click()
    eventually(lambda: not server.api("GET", "channels")[1]["channels"])


def test_a_form_follows_its_schema_runs_once_and_outlasts_a_restart(served, page):
    served.put("a.txt", "one two")
    server = served.start("--allow-write")
    opened(page, server, "Tools")
    page.get_by_role("button", name="Try edit").click(), page.get_by_role("button", name="Add to edits").click()
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_label("path required")).to_be_focused()
    page.get_by_label("path required").fill("a.txt"), page.get_by_label("old_text required").fill("one ")
    page.get_by_role("group", name="edits 1").get_by_label("Send new_text empty").check(), page.shoot("form")

    server.process.kill(), expect(page.get_by_text("The server is gone")).to_be_visible()
    with HttpServer([BINARY, "serve", "--allow-write"], served.env, served.work, server.address.split(":")[1]) as again:
        expect(page.locator("#state [title]")).to_be_visible()
        page.get_by_role("button", name="Run", exact=True).dblclick(delay=150)
        expect(page.locator("form [role=status]")).to_contain_text("a.txt")
        assert served.get("a.txt") == "two" and len(again.api("GET", "calls")[1]["calls"]) == 1


def test_a_wrong_token_is_named_and_signs_nobody_out(served, page):
    server = served.start()
    page.goto(f"http://{server.address}/")
    page.get_by_label("Token").fill("wrong"), page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this console's")
    expect(page.get_by_label("Token")).to_have_value("wrong")
    page.get_by_label("Token").fill(server.link), page.keyboard.press("Enter")
    expect(page.get_by_label("Search the calls")).to_be_visible()
    page.goto(f"http://{server.address}/#token=wrong")
    expect(page.get_by_role("alert")).to_contain_text("not this console's")
    page.reload(), expect(page.get_by_label("Search the calls")).to_be_visible()


def test_a_drawing_is_readable_in_the_dark_and_an_unknown_canvas_is_not_found(served, page):
    server = served.start()
    page.emulate_media(color_scheme="dark"), opened(page, server)
    page.goto(server.call("canvas_show", content="<svg><text y=20>Black</text></svg>", type="svg")[1]["data"]["url"])
    expect(page.frame_locator("iframe").locator("html")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.shoot("canvas-dark"), page.goto(f"http://{server.address}/#canvas/other")
    expect(page.get_by_text("not found")).to_be_visible(), expect(page.locator("iframe")).to_have_count(0)


def test_memories_page_open_whole_and_are_pinned_and_forgotten_with_the_tools_off(served, page):
    server = served.start()
    server.call("memory_save", content="Kettle " + "word " * 900 + "ending")
    for number in range(21):
        server.call("memory_save", content=f"Fact number {number}")
    server.api(
        "PUT", "tools", {"disabled": ["memory_search", "memory_browse", "memory_get", "memory_pin", "memory_forget"]}
    )
    opened(page, server, "Memory")
    expect(page.locator("summary")).to_have_count(20), page.get_by_role("button", name="Older").press("Enter")
    page.locator("summary", has_text="Kettle").press("Enter"), expect(page.locator("pre")).to_contain_text("ending")
    (
        page.get_by_role("button", name="Pin").click(),
        expect(page.get_by_text("pinned")).to_be_visible(),
        page.shoot("memory"),
    )
    page.get_by_label("Search the memory").fill("kettle"), page.keyboard.press("Enter")
    expect(page.locator("summary")).to_have_count(1)
    page.once("dialog", lambda question: question.accept()), page.get_by_role("button", name="Forget").click()
    expect(page.get_by_text("No memory is there")).to_be_visible()


def test_the_console_shows_stdio_servers_and_approves_for_them_and_their_sub_agents(agent, page):
    agent.model([("write", {"path": "by-child.txt", "content": "x"})], "Written")
    serve = [BINARY, "serve", "--ask"]
    with StdioClient(serve, agent.env, agent.work) as client, StdioClient(serve, agent.env, agent.outside) as other:
        refused = client.request("tools/call", {"name": "write", "arguments": {"path": "a", "content": "x"}})
        assert "toolrack console" in str(refused)
        with HttpServer([BINARY, "console"], agent.env, agent.outside) as console:
            opened(page, console)
            expect(page.get_by_label("Agent").locator("option")).to_have_count(2)
            assert console.api("GET", "changes")[0] == 400, "it could mean either workspace"

            writing = in_background(lambda: other.text("write", path="b.txt", content="x"))
            expect(page.locator("article")).to_contain_text(str(agent.outside))
            page.get_by_role("button", name="Allow once").click(), writing.result()
            delegating = in_background(lambda: client.text("spawn", prompt="Write it"))
            expect(page.locator("article")).to_contain_text("by-child.txt")
            page.get_by_role("button", name="Allow once").press("Enter")
            assert "Written" in delegating.result() and agent.get("by-child.txt") == "x"

            waiting = in_background(
                lambda: client.request("tools/call", {"name": "write", "arguments": {"path": "a", "content": "x"}})
            )
            expect(page.locator("article")).to_have_count(1)
        assert "toolrack console" in str(waiting.result())


def test_no_command_or_tool_reaches_the_link(distant):
    with HttpServer([BINARY, "console"], distant.env, distant.outside):
        folder = distant.home / "state/console"
        assert "runs already" in distant.cli("console", "0").stderr
        distant.fails("denied", "read", path=str(folder / "link.json"))
        connecting = "import os, socket; os.chdir(os.environ['F']); socket.socket(socket.AF_UNIX).connect('link.sock')"
        for command in ("cat $F/link.json", f'python3 -c "{connecting}"'):
            assert distant.ok("bash", command=command, env={"F": str(folder)})["exit_code"] != 0
        distant.fails("denied", "bash", command="true", needs={"write": [str(folder / "link.sock")]})


def test_the_view_library_is_as_its_makers_publish_it():
    for own, theirs in (("preact.js", "dist/preact.module.js"), ("hooks.js", "hooks/dist/hooks.module.js")):
        published = (NODE_MODULES / "preact" / theirs).read_text().split("\n//# sourceMappingURL")[0]
        copy = (PROJECT / "crates/http/console/vendor" / own).read_text()
        assert copy.replace('"./preact.js"', '"preact"').strip() == published.strip()


def test_when_the_shown_toolrack_ends_no_other_workspace_takes_its_place(served, page):
    with HttpServer([BINARY, "console"], served.env, served.user) as console:
        with served.serve() as first:
            first.call("call_tool", name="file_ops", arguments={"action": "mkdir", "path": "made"})
            opened(page, console)
            expect(page.get_by_text("file_ops made")).to_be_visible()
            page.get_by_role("link", name="Changes").click()
            other = StdioClient([BINARY, "serve", "--allow-write"], served.env, served.outside)
            other.call("write", path="keep.txt", content="x")
        with other:
            expect(page.get_by_text(f"The toolrack in {served.work} has ended")).to_be_visible()
            expect(page.get_by_role("button", name="Undo")).to_have_count(0)
            with served.serve():
                expect(page.get_by_text("created made")).to_be_visible()


def test_an_approval_outlasts_a_restart_of_the_console_and_says_that_it_is_cut(served, page):
    served.flags = ["--ask"]
    command = "echo abc; " * 300 + "touch made"
    with HttpServer([BINARY, "console"], served.env, served.user) as console:
        agent = served.serve()
        call = in_background(lambda: agent.call("bash", command=command))
        waiting_calls(console, 1)
    with agent, HttpServer([BINARY, "console"], served.env, served.user) as console:
        page.goto(console.link)
        expect(page.get_by_text("This is only a part")).to_be_visible()
        page.get_by_role("button", name="Allow once").press("Enter")
        call.result()
        # A row that was seen running is open already.
        page.reload()
        page.locator("summary").click()
        expect(page.locator("details").get_by_text("touch made")).to_be_visible()


def test_a_secret_in_a_files_name_is_not_shown(served):
    served.env["TOOLRACK_TOKEN"] = "made-up-token-12345"
    server = served.start("--allow-write")
    server.call("write", path="made-up-token-12345.txt", content="x")
    assert server.api("GET", "changes")[1]["changes"][0]["created"] == ["[redacted:TOOLRACK_TOKEN].txt"]


def test_what_slides_under_the_pointer_in_a_scrolled_list_takes_no_click(served, page):
    server = served.start("--ask")
    opened(page, server)
    for number in range(4):
        served.put(f"f{number}")
        in_background(lambda name=f"f{number}": server.call("bash", command=f"rm {name}"))
        expect(page.locator("article")).to_have_count(number + 1)
    allow = page.get_by_role("button", name="Allow once")
    page.locator("#approvals").evaluate("panel => panel.scrollTo(0, 1e6)")
    assert page.locator("#approvals").evaluate("panel => panel.scrollTop") > 0
    allow.last.click()
    page.wait_for_function("() => document.querySelectorAll('article').length == 3", polling="raf")
    assert allow.last.get_attribute("aria-disabled") == "true"


def test_an_old_failure_is_found_and_an_old_job_is_not_called_ok(served, page):
    served.flags = ["--allow-process"]
    served.fails("not_found", "read", path="absent")
    with served.serve() as client:
        for _ in range(101):
            client.text("list_files")
        client.text("bash", command="sleep 1; exit 7", background=True)
    opened(page, served.start())
    expect(page.locator(".badge").first).to_have_text("started")
    page.get_by_label("Show").select_option("failed")
    expect(page.locator(".badge")).to_have_text(["not_found"])
