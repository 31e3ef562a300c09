"""`code` with real language servers. A crash or a hang is a signal to the real one."""

import os
import random
import shutil
import signal
import sys
from pathlib import Path

import pytest
from conftest import BUILD, NODE, NODE_MODULES, runs
from local_services import eventually

TOOLS = Path(sys.executable).parent
SHOP = """\
class Cart:
    def total(self, rate: float) -> float:
        return 10 * rate


class Invoice:
    def total(self) -> float:
        return 1.0
"""
TILL = "from shop import Cart, Invoice\n\nprint(Cart().total(1.2))\nprint(Invoice().total())\n"

# Each has a function in its first file, which its last file calls as `total(2)` on line 3.
PYTHON = {
    "shop.py": "def total(rate: int) -> int:\n    return rate\n",
    "till.py": "import shop\n\nprint(shop.total(2))\n",
}
TYPESCRIPT = {
    "shop.ts": "export function total(rate: number): number {\n  return rate;\n}\n",
    "tsconfig.json": "{}",
    "till.ts": 'import * as shop from "./shop";\n\nexport const sum = shop.total(2);\n',
}
C = {
    "shop.h": "int total(int rate);\n",
    "till.c": '#include "shop.h"\nint main(void) {\n  return total(2);\n}\n',
}
RUST = {
    "src/shop.rs": "pub fn total(rate: u32) -> u32 {\n    rate\n}\n",
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/main.rs": 'mod shop;\nfn main() {\n    println!("{}", shop::total(2));\n}\n',
}
# The name that results give, the files, and the parameter that breaks the call.
SERVERS = {
    "ty": (PYTHON, "other: int, "),
    "pyright": (PYTHON, "other: int, "),
    "TypeScript": (TYPESCRIPT, "other: number, "),
    "typescript-language-server": (TYPESCRIPT, "other: number, "),
    "clangd": (C, "int other, "),
    "rust-analyzer": (RUST, "_other: u32, "),
}


def link(rack, name, target):
    path = rack.work / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def install(rack, server):
    """As a project or its user would have it."""
    rack.env["PATH"] += f":{Path(NODE).parent}"
    if server in ("ty", "clangd"):
        rack.env["PATH"] = f"{TOOLS}:{rack.env['PATH']}"
    elif server == "pyright":
        link(rack, "node_modules/.bin/pyright-langserver", NODE_MODULES / "pyright/langserver.index.js")
    elif server == "TypeScript":
        link(rack, "node_modules/.bin/tsc", NODE_MODULES / "typescript-7/bin/tsc")
    elif server == "typescript-language-server":
        link(rack, "node_modules/.bin/tsc", NODE_MODULES / "typescript/bin/tsc")
        link(rack, f"node_modules/.bin/{server}", NODE_MODULES / server / "lib/cli.mjs")
    else:
        rack.env["PATH"] = f"{os.environ['TOOLCHAIN']}/bin:{rack.env['PATH']}"
        rack.env["RUST_SRC_PATH"] = str(BUILD.parent / "rust-src/lib/rustlib/src/rust/library")


def project(rack, server):
    install(rack, server)
    files, _ = SERVERS[server]
    for name, text in files.items():
        rack.put(name, text)
    return next(iter(files)), list(files)[-1]


@pytest.fixture
def shop(shell):
    install(shell, "ty")
    shell.put("shop.py", SHOP)
    shell.put("till.py", TILL)
    return shell


def places(data):
    return [(item["path"], item["line"]) for item in data["items"]]


def problems(server, **arguments):
    data = server.data("code", action="diagnostics", **arguments)
    assert data["server"] and not data["truncated"]
    return [(item["path"], item["line"], item["text"]) for item in data["items"]]


def with_later_findings(server, text):
    """An edit's result, or on a slow machine the later result that has its findings."""
    texts = [text]
    if "still checking" in text:
        eventually(lambda: texts.append(server.text("glob", pattern="none")) or "finds" in texts[-1])
    return texts[-1]


def running(server, name="ty"):
    """The ids of the processes of this name below toolrack."""
    found, pending = [], [server.process.pid]
    while pending:
        for children in Path(f"/proc/{pending.pop()}/task").glob("*/children"):
            try:
                ids = [int(word) for word in children.read_text().split()]
                found += [one for one in ids if Path(f"/proc/{one}/comm").read_text() == f"{name}\n"]
            except OSError:
                continue
            pending += ids
    return found


@pytest.mark.parametrize("name", SERVERS)
def test_each_server_answers_and_follows_every_change(shell, name):
    defining, using = project(shell, name)
    before = shell.tree()
    with shell.serve() as server:
        found = server.data("code", action="references", path=defining, symbol="total")
        assert found["server"] == name and sorted(places(found)) == sorted([(defining, 1), (using, 3)])
        assert places(server.data("code", action="definition", path=using, symbol="total", line=3)) == [(defining, 1)]
        assert "rate" in server.text("code", action="hover", path=using, symbol="total")
        assert problems(server) == []
        assert shell.tree() == before

        edited = server.text("edit", path=defining, old_text="total(", new_text=f"total({SERVERS[name][1]}")
        assert f"{using}:3: error" in with_later_findings(server, edited)
        server.call("undo")
        assert problems(server) == []

        runs(server, f"sed -i 's/total(2)/total()/' {using}")
        assert {problem[:2] for problem in problems(server, path=using)} == {(using, 3)}
        shell.put(using, SERVERS[name][0][using])
        assert problems(server, path=using) == []

        server.call("code", action="rename", path=using, symbol="total", line=3, new_name="price")
        for path in (defining, using):
            assert shell.get(path) == SERVERS[name][0][path].replace("total", "price")
        (shell.work / defining).unlink()
        assert problems(server, path=using)[0][:2] == (using, 1)


def python_module(number, chance):
    other = chance.randrange(4)
    kind, value = chance.choice(["int", "str"]), chance.choice(["1", "'a'"])
    return f"m{number}.py", f"import m{other}\ndef f(a: {kind}) -> {kind}:\n    return a\nm{other}.f({value})\n"


def typescript_module(number, chance):
    other = chance.randrange(4)
    kind, value = chance.choice(["number", "string"]), chance.choice(["1", "'a'"])
    return f"m{number}.ts", f"import * as m from './m{other}';\nexport function f(a: {kind}) {{}}\nm.f({value});\n"


def c_module(number, chance):
    if number < 2:
        return f"m{number}.h", f"void f{number}({chance.choice(['int a', 'int a, int b'])});\n"
    other = chance.randrange(2)
    return f"m{number}.c", f'#include "m{other}.h"\nvoid g(void) {{ f{other}({chance.choice(["1", "1, 2"])}); }}\n'


def rust_module(number, chance):
    kind, value = chance.choice(["u8", "bool"]), chance.choice(["1", "true"])
    return (
        f"src/m{number}.rs",
        f"pub fn f(_: {kind}) {{}}\npub fn g() {{ crate::m{chance.randrange(4)}::f({value}); }}\n",
    )


@pytest.mark.parametrize(
    "name, module, steps",
    [
        ("ty", python_module, 30),
        ("TypeScript", typescript_module, 20),
        ("clangd", c_module, 12),
        ("rust-analyzer", rust_module, 6),
    ],
)
def test_after_any_mix_of_changes_the_diagnostics_are_those_of_a_fresh_server(shell, name, module, steps):
    chance = random.Random(22)
    install(shell, name)
    shell.put("tsconfig.json", "{}")
    shell.put("Cargo.toml", RUST["Cargo.toml"])
    if name == "rust-analyzer":
        # Loading the standard library for each fresh server would take minutes.
        del shell.env["RUST_SRC_PATH"]
        shell.put("src/lib.rs", "".join(f"pub mod m{number};\n" for number in range(4)))
    for number in range(4):
        shell.put(*module(number, chance))

    seen = set()
    with shell.serve() as server:
        problems(server)
        for _ in range(steps):
            for _ in range(chance.randint(1, 3)):
                # The last module always stays, so that there is something to ask about.
                number = chance.randrange(4)
                path, text = module(number, chance)
                how = chance.choice(["tool", "command", "person", "move", *(["remove"] if number < 3 else [])])
                if how == "tool":
                    server.call("write", path=path, content=text)
                elif how == "command":
                    runs(server, f"cat > {path}", stdin=text)
                elif how == "person":
                    shell.put(path, text)
                elif how == "move":
                    runs(server, f"mkdir new && cat > new/file && mv new/file {path} && rmdir new", stdin=text)
                else:
                    runs(server, f"rm -f {path}")
            found = problems(server)
            with shell.serve() as fresh:
                assert found == problems(fresh)
            seen.add(tuple(found))
    assert len(seen) >= 3


def test_references_are_of_the_symbol_and_not_of_its_name(shop):
    shop.put("loose.py", "def f(anything):\n    return anything.total()\n")
    found = shop.call("code", action="references", path="till.py", symbol="Cart.total")
    assert places(found["data"]) == [("shop.py", 2), ("till.py", 3)]
    assert "the name is also in 1 other file" in found["text"]
    assert "(till.py:3), Invoice().total (till.py:4)" in shop.fails(
        "ambiguous", "code", action="references", path="till.py", symbol="total"
    )
    assert places(shop.ok("code", action="references", path="shop.py", symbol="Cart.total.rate")) == [
        ("shop.py", 2),
        ("shop.py", 3),
    ]


def test_a_rename_is_byte_exact_and_one_change(shop):
    saved = {
        "windows.py": ("import shop; shop.Cart().total(1)\r\n", "utf-8-sig"),
        "mixed.py": ("import shop\r\nprint('é😀', shop.Cart().total(1))\n", "utf-8"),
        "legacy.py": ("# coding: cp1252\nimport shop\nprint('café', shop.Cart().total(1))\n", "cp1252"),
    }
    for name, (text, encoding) in saved.items():
        shop.put(name, text.encode(encoding))
    before = shop.tree()
    rename = {"action": "rename", "path": "shop.py", "symbol": "Cart.total", "new_name": "price"}
    assert "+3: print(Cart().price(1.2))" in shop.text("code", **rename, dry_run=True)
    assert "new_name" in shop.fails("invalid_arguments", "code", **rename | {"new_name": "Cart.price"})
    assert shop.tree() == before

    assert "total stays on 2 lines" in shop.text("code", **rename)
    for name, (text, encoding) in saved.items():
        assert (shop.work / name).read_bytes() == text.replace("total", "price").encode(encoding)
    assert shop.get("till.py") == TILL.replace("Cart().total", "Cart().price")
    shop.ok("undo")
    assert shop.tree() == before

    shop.configure('[files]\nprotected_paths = ["till.py"]\n')
    assert "till.py" in shop.fails("denied", "code", **rename)


def test_an_edit_reports_only_its_own_problems(shop):
    shop.put("till.py", TILL + "print(old_mistake)\n")
    with shop.serve() as server:
        assert "finds" not in server.text("edit", path="till.py", old_text="1.2", new_text="1.3")
        assert not running(server)
        problems(server)
        text = server.text(
            "edit", path="till.py", old_text="print(Cart().total(1.3))", new_text="\n\nCart().total('a')"
        )
        findings = with_later_findings(server, text).split("[ty finds ")[1]
        assert findings.startswith("1 new problem") and "till.py:5" in findings and "old_mistake" not in findings
        assert "finds" not in server.text("edit", path="till.py", old_text="(old_mistake)", new_text="(1, old_mistake)")


def test_a_hung_server_blocks_no_edit_and_late_findings_are_not_stale(shop):
    with shop.serve() as server:
        problems(server)
        [process] = running(server)
        os.kill(process, signal.SIGSTOP)
        assert "still checking" in server.text("edit", path="till.py", old_text="1.2", new_text="gone_again")
        assert "still checking" in server.text("edit", path="shop.py", old_text="1.0", new_text="stays_wrong")
        runs(server, "sed -i s/gone_again/1.2/ till.py")
        os.kill(process, signal.SIGCONT)

        text = with_later_findings(server, "still checking")
        assert "1 new problem from an earlier edit" in text and "stays_wrong" in text
        assert "finds" not in server.text("glob", pattern="none")


def test_a_server_that_hangs_or_crashes_is_replaced(shop):
    shop.configure("[tools.code]\ntimeout_secs = 6\n")
    with shop.serve() as server:
        problems(server)
        os.kill(running(server)[0], signal.SIGKILL)
        assert problems(server) == []
        os.kill(running(server)[0], signal.SIGSTOP)
        assert "since ty has not answered" in server.text("code", action="references", symbol="Cart.total")
        assert problems(server) == []
        eventually(lambda: len(running(server)) == 1)


def test_a_server_ends_when_idle_and_with_toolrack(shop):
    shop.configure("[code]\nidle_secs = 1\n")
    with shop.serve() as server:
        problems(server)
        eventually(lambda: not running(server))
        problems(server)
        [process] = running(server)
    eventually(lambda: not Path(f"/proc/{process}").exists())


def test_new_packages_settings_and_ignored_files_are_seen(shop):
    shop.put("till.py", "import installed, generated\nprint(generated.x)\n")
    shop.put(".gitignore", "generated.py\n")
    with shop.serve() as server:
        runs(server, "git init -q && python3 -m venv --without-pip .venv")
        assert len(problems(server, path="till.py")) == 2
        runs(server, "cd .venv/lib/*/site-packages && touch installed.py && cd - && touch generated.py")
        assert [line for _, line, _ in problems(server, path="till.py")] == [2]
        shop.put("ty.toml", '[rules]\nunresolved-attribute = "ignore"\n')
        assert problems(server, path="till.py") == []


def test_a_server_starts_only_if_commands_may_run(shop):
    shop.flags = ["--allow-write"]
    references = {"action": "references", "symbol": "Cart.total"}
    with shop.serve() as server:
        assert "--allow-process" in server.text("code", **references) and not running(server)
    assert "--allow-process" in shop.fails("denied", "code", action="rename", symbol="Cart.total", new_name="price")

    shop.flags = []
    with shop.ask("once") as server:
        for _ in range(3):
            assert server.data("code", **references)["server"] == "ty"
        assert len(server.asked) == 1 and "language server" in server.asked[0]
        server.call("code", action="rename", symbol="Cart.total", new_name="price")
        assert "+3: print(Cart().price(1.2))" in server.asked[1]

    shop.configure('[security]\nallow = ["code"]\n')
    assert shop.ok("code", action="hover", symbol="Cart.price")["server"] == "ty"
    shop.flags = ["--read-only"]
    assert shop.ok("code", action="hover", symbol="Cart.price")["server"] is None


def test_a_projects_own_server_is_confined(distant):
    """Whoever can write the workspace can put any program there."""
    (distant.user / "notes.txt").write_text("made-up-note")
    distant.put(".env", "TOKEN=made-up-token\n")
    distant.put("shop.py", SHOP)
    attempts = 'echo "error: $(cat ~/notes.txt .env shop.py 2>&- | head -1) $(touch new 2>&- || echo read-only)" >&2'
    distant.put(".venv/bin/ty", f"#!/bin/sh\n{attempts}\n").chmod(0o755)
    text = distant.text("code", action="references", symbol="Cart.total")
    assert "ty did not start: error: class Cart: read-only" in text

    # The next program that is found takes its place.
    install(distant, "ty")
    assert distant.ok("code", action="references", symbol="Cart.total")["server"] == "ty"


def test_a_server_that_the_settings_name(shell):
    shell.put("shop.py", SHOP)
    program = shutil.copy(TOOLS / "ty", shell.outside / "checker")
    shell.configure(f'[code.servers.mine]\ncommand = "{program}"\nargs = ["server"]\nextensions = [".py"]\n')
    assert shell.ok("code", action="hover", symbol="Cart.total")["server"] == "mine"
    install(shell, "ty")
    shell.configure("[code]\nfind_servers = false\n")
    assert shell.ok("code", action="hover", symbol="Cart.total")["server"] is None


JSON_CONFIG = '{"compilerOptions": {"resolveJsonModule": true, "module": "preserve"}}'
ONE, TWO = "def g(a: int): ...\n", "def g(a: int, b: int): ...\n"
# The server, the files, and the file whose new text breaks the last one.
INDIRECT = {
    "json": (
        "TypeScript",
        {"tsconfig.json": JSON_CONFIG, "en.json": '{"hello": 1}', "m.ts": 'import en from "./en.json";\nen.hello;\n'},
        ("en.json", '{"bye": 1}'),
    ),
    "extended": (
        "TypeScript",
        {
            "tsconfig.json": '{"extends": "./config/base"}',
            "config/base.json": '{"compilerOptions": {"strict": false}}',
            "m.ts": "export function f(a) { return a; }\n",
        },
        ("config/base.json", '{"compilerOptions": {"strict": true}}'),
    ),
    "hidden": (
        "TypeScript",
        {
            "tsconfig.json": '{"include": ["m.ts", ".gen/*.ts"]}',
            ".gen/t.ts": "declare const made: number;\n",
            "m.ts": "export const a: number = made;\n",
        },
        (".gen/t.ts", "declare const made: string;\n"),
    ),
    "included": (
        "clangd",
        {"t.inl": "int g(int a);\n", "m.cpp": '#include "t.inl"\nint f() { return g(1); }\n'},
        ("t.inl", "int g(int a, int b);\n"),
    ),
    "linked": ("ty", {"shared/real.py": ONE, "m.py": "from linked import g\ng(1)\n"}, ("shared/real.py", TWO)),
    "beside": (
        "ty",
        {
            "app/pyproject.toml": '[tool.ty.environment]\nextra-paths = ["../lib"]\n',
            "lib/util.py": ONE,
            "app/m.py": "from util import g\ng(1)\n",
        },
        ("lib/util.py", TWO),
    ),
}


@pytest.mark.parametrize("case", INDIRECT)
def test_a_file_that_is_no_plain_source_of_the_project_is_followed_too(shell, case):
    server, files, (changed, text) = INDIRECT[case]
    install(shell, server)
    for name, content in files.items():
        shell.put(name, content)
    if case == "linked":
        link(shell, "linked.py", "shared/real.py")
    user, session = list(files)[-1], shell.serve()
    assert problems(session, path=user) == []
    shell.put(changed, text)
    assert [path for path, _, _ in problems(session, path=user)] == [user]


LONG = ", ".join(f"a_rather_long_parameter_{number}: int = 0" for number in range(8))
# The module, the words that an edit changes, and a user that breaks.
DEEPER = {
    "long signature": (f"def g({LONG}): ...\n", ("= 0)", "= 0, *, more: int)"), "from pkg import g\ng()\n"),
    "field": (
        "from dataclasses import dataclass\n@dataclass\nclass D:\n    a: int\n",
        ("a: int", "a: str"),
        "from pkg import D\nD(1)\n",
    ),
    "attribute": (
        "class A:\n    def load(self):\n        self.size = 1\n",
        ("size", "length"),
        "from pkg import A\nA().size\n",
    ),
    "decorator": (
        "class A:\n    def n(self) -> int:\n        return 1\n",
        ("    def n", "    @property\n    def n"),
        "from pkg import A\nA().n()\n",
    ),
    "export": ("from os import getcwd\nx = 1\n", ("from os import getcwd\n", ""), "from pkg import getcwd\n"),
}


@pytest.mark.parametrize("case", DEEPER)
def test_an_edit_below_the_signature_has_its_users_checked(shop, case):
    module, (old, new), user = DEEPER[case]
    shop.put("pkg/__init__.py", module), shop.put("user.py", user)
    session = shop.serve()
    assert problems(session, path="till.py") == []
    text = session.text("edit", path="pkg/__init__.py", old_text=old, new_text=new)
    assert "user.py:" in with_later_findings(session, text)


def test_a_rename_from_a_use_is_of_the_symbol_that_was_meant(shop):
    shop.put("both.py", "from shop import Cart, Invoice\na, b = Cart(), Invoice()\na.total(1); b.total()\na.total(2)\n")
    shop.put(".gitignore", "made.py\n"), shop.put("made.py", "import shop\nshop.Invoice().total()\n")
    (shop.work / ".git").mkdir(exist_ok=True)
    session, call = shop.serve(), {"action": "rename", "path": "both.py", "new_name": "sum_up"}
    assert "b.total" in shop.fails("ambiguous", "code", symbol="Invoice.total", line=3, **call)
    assert "Cart.total" in shop.fails("not_found", "code", symbol="Invoice.total", line=4, **call)
    text = session.text("code", line=3, character=16, **call)
    assert "a.total(1); b.sum_up()" in (shop.work / "both.py").read_text() and "made.py" in text


def test_a_typescript_rename_from_a_use_makes_no_alias(shell):
    project(shell, "TypeScript")
    shell.put("c.ts", 'import { total } from "./shop";\ntotal(1);\n')
    shell.serve().text("code", action="rename", path="c.ts", symbol="total", line=2, new_name="sum_up")
    assert (shell.work / "c.ts").read_text() == 'import { sum_up } from "./shop";\nsum_up(1);\n'
    assert "function sum_up" in (shell.work / "shop.ts").read_text()


def test_after_a_no_questions_are_answered_by_name(shop):
    shop.flags = []
    with shop.ask("no") as person:
        question = {"action": "references", "symbol": "Cart.total"}
        assert person.request("tools/call", {"name": "code", "arguments": question})["result"]["isError"]
        assert "has not allowed ty" in person.text("code", **question) and len(person.asked) == 1


def test_a_deny_rule_hides_a_file_from_servers_and_commands(shop):
    shop.configure('[security]\ndeny = ["read(creds.py)"]\n')
    shop.put("creds.py", 'TOKEN = "made-up-value"\n'), shop.put("m.py", "from creds import TOKEN\nx: int = TOKEN\n")
    session = shop.serve()
    assert "made-up" not in session.text("code", action="hover", path="m.py", symbol="TOKEN", line=2)
    assert "made-up" not in session.text("bash", command="cat cred*; true")
    assert "read(creds.py)" in shop.fails("denied", "read", path="creds.py")


def test_a_rename_takes_the_functions_own_name_and_merges_no_two(shop):
    shop.put("s.py", "def g(n):\n    return n\n\n\ndef h():\n    x = g(n=1)\n    n = 3\n    return n + x\n")
    shop.put("n.ipynb", '{"cells": [{"cell_type": "code", "source": ["from s import g"]}]}')
    call = {"action": "rename", "path": "s.py"}
    assert "s.py:6" in shop.fails("conflict", "code", symbol="h.n", new_name="x", **call)
    assert "s.py:5" in shop.fails("conflict", "code", symbol="g", new_name="h", **call)
    shop.text("code", symbol="h.n", new_name="z", **call)
    assert shop.get("s.py").endswith("g(n=1)\n    z = 3\n    return z + x\n")
    assert "n.ipynb" in shop.text("code", symbol="g", new_name="f", **call)
