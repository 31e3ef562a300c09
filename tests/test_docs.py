"""The manual's links lead somewhere, its Rust is compiled, and its first guide works."""

import os
import re
import subprocess

from conftest import PROJECT
from test_terminal import Screen

PAGES = [*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def prose(page):
    return re.sub(r"```.*?```|`[^`\n]*\]\([^`\n]*`", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))]
    assert len(links) > 50
    for page, link in links:
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), (page.name, link)
        assert not anchor or anchor in anchors(target), (page.name, link)


def test_every_rust_example_is_in_a_crate_that_is_compiled():
    def bare(code):
        return "".join(code.split())

    sources = [*PROJECT.glob("compat/src/**/*.rs"), *PROJECT.glob("examples/*/src/*.rs")]
    compiled = bare("".join(path.read_text() for path in sources))
    examples = [example for page in PAGES for example in blocks(page, "rust")]
    assert len(examples) > 10
    assert [example for example in examples if bare(example) not in compiled] == []


def test_the_getting_started_guide_reaches_an_approved_edit_and_its_undo(rack):
    guide = PROJECT / "docs/getting-started.md"
    script = "".join(blocks(guide, "sh")[1:4])
    read, question, edited, undone = (text.rstrip("\n").replace("\n", "\r\n") for text in blocks(guide, "text"))
    env = {**rack.env, "PATH": f"{rack.binary.parent}:{rack.env['PATH']}"}
    master, slave = os.openpty()
    command = ["setsid", "--ctty", "--wait", "sh", "-ec", script]
    with subprocess.Popen(command, env=env, cwd=rack.work, stdin=slave, stdout=slave, stderr=slave) as process:
        try:
            screen = Screen(master)
            screen.shows(read)
            assert question in re.sub(r"\x1b\[[0-9;?]*\w", "", screen.shows("[y] once"))
            screen.type("y\n")
            screen.shows(edited)
            screen.shows(undone)
            assert process.wait(20) == 0
        finally:
            process.kill()
            os.close(master)
            os.close(slave)
    assert rack.get("demo/greeting.txt") == "Hello, world\n"
