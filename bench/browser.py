"""The browser tool beside Playwright's MCP server, on the same Chromium and the same pages."""

import re
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from loopback import Site, page
from measure import Row, Setup, medians, require
from stdio_client import StdioClient

PEER = "@playwright/mcp"
CONTROL = re.compile(r'\b(button|link|textbox|checkbox|combobox) "([^"]*)"')


FORM = """<!doctype html><title>Delivery</title><h1>Delivery</h1>
    <form onsubmit="event.preventDefault(); done.hidden = false">
    <p><label>Name <input></label><p><label>Mail <input></label><p><label>Street <input></label>
    <p><label>Town <input></label><p><label>Phone <input></label>
    <p><label>Size <select><option>Small<option>Large</select></label>
    <p><label><input type=checkbox onchange="note.hidden = false"> Gift</label>
    <p id=note hidden><label>Greeting <input></label><p><label><input type=checkbox> Terms</label>
    <p><button>Order</button></form><p id=done hidden>Thank you for order 17"""
STEPS = [
    *(("fill", name, f"My {name}") for name in ("Name", "Mail", "Street", "Town", "Phone")),
    ("select", "Size", "Large"),
    ("click", "Gift", ""),
    ("fill", "Greeting", "Cheers"),
    ("click", "Terms", ""),
    ("click", "Order", ""),
]


def bytes_of_form_task(act: Callable[[str, str, str], str], look: Callable[[], str], opening: str) -> float:
    """The kilobytes of results that a model reads. It takes a snapshot only when it lacks a ref, or the outcome."""
    read = opening
    for action, name, text in STEPS:
        pattern = rf'"{name}".*?\[(?:ref=)?(\w*e\d+)\]'
        if not re.search(pattern, read):
            read += look()
        read += act(action, re.findall(pattern, read)[-1], text)
    if "order 17" not in read:
        read += look()
    require("order 17" in read, "the order's number")
    return len(read) / 1000


def orders_page() -> str:
    """An ordinary page of an application: navigation, a form, and a table with controls in each row."""
    links = "".join(f'<li><a href="/section/{number}">Section {number}</a></li>' for number in range(20))
    rows = "".join(
        f'<tr><td><input type=checkbox aria-label="Pick {number}"><td><a href="/order/{number}">Order {number}</a>'
        f"<td>Copper kettle<td>{number * 7}.50<td><div><button>Ship {number}</button></div>"
        for number in range(50)
    )
    form = """<form><div><label>Customer <input></label></div>
        <div><label>State <select><option>Open<option>Shipped</select></label></div></form>
        <button onclick="count.value++">Count</button><output id=count>0</output>"""
    return f"<!doctype html><title>Orders</title><nav><ul>{links}</ul></nav><main><h1>Orders</h1>{form}<table>{rows}"


def ref(snapshot: str) -> str:
    return str(re.findall(r'button "Count".*?\[(?:ref=)?(\w*e\d+)\]', snapshot)[0])


def actions(setup: Setup) -> Iterator[Row]:
    settings, html = setup.scratch / "settings.toml", orders_page()
    settings.write_text("[network]\nallow_private = ['127.0.0.1']")
    peer: list[str | Path] = [setup.peers / "node_modules/.bin/playwright-mcp", "--headless", "--isolated"]
    peer += ["--no-sandbox", "--executable-path", shutil.which("chromium") or "chromium"]
    with Site(lambda request: page(FORM if request.path == "/form" else html)) as site:

        def visit(client: StdioClient, is_ours: bool) -> None:
            navigate = partial(client.text, "browser", action="navigate")
            result = navigate(url=site.url) if is_ours else client.text("browser_navigate", url=site.url)
            require("Orders" in result, "the page's title")

        with (
            setup.serve(setup.scratch, "--allow-external", "--config", str(settings)) as toolrack,
            setup.start(*peer) as playwright,
        ):
            ours, visits = partial(toolrack.text, "browser"), [partial(visit, toolrack, True)]
            visits.append(partial(visit, playwright, False))

            def compare(work: str, at_most: float, rounds: int, *contenders: Callable[[], object]) -> Row:
                mine, theirs = medians(rounds, contenders)
                return Row(work, mine, at_most, PEER, theirs)

            yield compare(
                "Launch a browser, load a page and close it",
                1,
                5,
                lambda: (visits[0](), ours(action="stop")),
                lambda: (visits[1](), playwright.text("browser_close")),
            )
            yield compare("Navigate", 1 / 2, 15, *visits)
            snapshots = [partial(ours, action="snapshot"), partial(playwright.text, "browser_snapshot")]
            yield compare("Snapshot", 1, 15, *snapshots)
            mine, theirs = (snapshot() for snapshot in snapshots)
            require(set(CONTROL.findall(mine)) == set(CONTROL.findall(theirs)), "the same controls in both snapshots")
            yield Row("Size of the snapshot", len(mine) / 1000, 1 / 3, PEER, len(theirs) / 1000, "KB")
            yield compare(
                "Click",
                1 / 5,
                15,
                partial(ours, action="click", ref_id=ref(mine)),
                partial(playwright.text, "browser_click", target=ref(theirs)),
            )
            counts = [
                ours(action="evaluate", js="count.value + ' clicks'"),
                playwright.text("browser_evaluate", function="() => count.value + ' clicks'"),
            ]
            require(all("16 clicks" in count for count in counts), "the count of clicks")

            def we_act(action: str, target: str, text: str) -> str:
                return ours(action=action, ref_id=target, text=text)

            def they_act(action: str, target: str, text: str) -> str:
                if action == "fill":
                    return playwright.text("browser_type", target=target, text=text)
                if action == "select":
                    return playwright.text("browser_select_option", target=target, values=[text])
                return playwright.text("browser_click", target=target)

            form = f"{site.url}/form"
            own = bytes_of_form_task(we_act, snapshots[0], ours(action="navigate", url=form))
            other = bytes_of_form_task(they_act, snapshots[1], playwright.text("browser_navigate", url=form))
            yield Row("Results of a form task of ten steps", own, 1 / 4, PEER, other, "KB")
