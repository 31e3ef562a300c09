"""What `code` and `read` know from syntax trees, with no server and no flag."""

import sysconfig
from pathlib import Path

import pytest
from conftest import PROJECT

SHOP = """\
import math

RATE = 2


class Cart:
    # What it all costs.
    @staticmethod
    def total(
        rate: float,  # per item
    ) -> float:
        return 10 * rate

    def clear(self):
        pass


class Invoice:
    def total(self):
        return "total"
"""

# Each has the names and first lines that its outline must give.
SAMPLES = {
    "a.py": (SHOP, "RATE:3 Cart:6 Cart.total:8 Cart.clear:14 Invoice:18 Invoice.total:19"),
    "a.ts": (
        "export interface Item { price: number }\nexport class Cart<T> {\n  private items: T[] = [];\n"
        "  total(rate: number): number { const x = 1; return x }\n  clear = () => {};\n}\n"
        "export const make = async <T>(a: T) => new Cart();\nenum Size { Small, Large = 2 }\ntype Id = string;\n",
        "Item:1 Item.price:1 Cart:2 Cart.items:3 Cart.total:4 Cart.clear:5 make:7 Size:8 Size.Small:8 Size.Large:8 "
        "Id:9",
    ),
    "a.tsx": ("export default function Page() {\n  return <a onClick={() => 1}>x</a>;\n}\n", "Page:1"),
    "a.js": (
        "const fs = require('fs');\nfunction Cart() {}\nCart.prototype.total = function () {};\n"
        "exports.clear = () => {};\nmodule.exports = function main() {};\nconst api = { get() {}, put: () => 1 };\n",
        "Cart:2 Cart.total:3 clear:4 main:5 api:6 api.get:6 api.put:6",
    ),
    "a.rs": (
        "pub struct Cart<T> { items: Vec<T> }\nimpl<T> Default for Cart<T> {\n    fn default() -> Self { new() }\n}\n"
        "trait Priced { fn total(&self) -> u32; }\nmacro_rules! say { () => {} }\nmod inner { const MAX: u8 = 1; }\n",
        "Cart:1 Cart.items:1 Cart:2 Cart.default:3 Priced:5 Priced.total:5 say:6 inner:7 inner.MAX:7",
    ),
    "a.go": (
        "package a\ntype Cart[T any] struct { a, b int }\nfunc (c *Cart[T]) Total() int { x := 1; return x }\n"
        "const (\n\tSmall = 1\n\tLarge = 2\n)\ntype Priced interface { Total() int }\n",
        "Cart:2 Cart.a:2 Cart.b:2 Cart.Total:3 Small:5 Large:6 Priced:8 Priced.Total:8",
    ),
    "A.java": (
        "class Cart {\n  int a, b;\n  Cart() {}\n  @Override\n  public int total() { int x = 1; return x; }\n"
        "  enum Size { SMALL }\n}\nrecord Item(int price) {}\n",
        "Cart:1 Cart.a:2 Cart.b:2 Cart.Cart:3 Cart.total:4 Cart.Size:6 Cart.Size.SMALL:6 Item:8",
    ),
    "a.c": (
        "#define MAX 3\ntypedef struct cart { int count; } cart;\nstatic int (*hook)(int);\nint total(cart *c);\n"
        "static char *\nname(void)\n{\n  int x; return 0;\n}\n",
        "MAX:1 cart:2 cart.count:2 hook:3 total:4 name:5",
    ),
    "a.cpp": (
        "namespace shop {\ntemplate <class T>\nclass Cart {\n public:\n  int total() const;\n  ~Cart() {}\n};\n"
        "template <class T>\nint Cart<T>::total() const { return 1; }\n}\n",
        "shop:1 shop.Cart:2 shop.Cart.total:5 shop.Cart.~Cart:6 shop.Cart.total:8",
    ),
    "a.cs": (
        "namespace Shop {\n  public class Cart {\n    private int count;\n    public int Size { get; set; }\n"
        "    [Pure]\n    public int Total(int rate) => rate;\n  }\n}\n",
        "Shop:1 Shop.Cart:2 Shop.Cart.count:3 Shop.Cart.Size:4 Shop.Cart.Total:5",
    ),
    "a.rb": (
        "module Shop\n  MAX = 3\n  class Cart < Base\n    def total(rate)\n      rate\n    end\n"
        "    def self.empty?; end\n  end\nend\nclass Shop::Till; end\n",
        "Shop:1 Shop.MAX:2 Shop.Cart:3 Shop.Cart.total:4 Shop.Cart.empty?:7 Shop.Till:10",
    ),
    "a.md": ("---\ntitle: x\n---\n# Shop\n```sh\n# no\n```\nInstall\n-------\n## `Use`\n", "Shop:4 Install:8 Use:10"),
}


@pytest.fixture
def code(rack):
    rack.flags = []
    rack.put("shop.py", SHOP)
    return rack


@pytest.mark.parametrize("name", SAMPLES)
def test_the_outline_of_each_language(code, name):
    text, expected = SAMPLES[name]
    code.put(name, text)
    items = code.ok("code", action="outline", path=name)["items"]
    assert " ".join(f"{item['name']}:{item['line']}" for item in items) == expected


def test_an_outline_has_signatures_and_no_bodies(code):
    assert code.text("code", action="outline", path="shop.py").splitlines()[:3] == [
        "3 RATE = 2",
        "6-15 class Cart",
        " 8-12 def total(rate: float) -> float",
    ]


@pytest.mark.parametrize("encoding, ending", [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
def test_a_file_as_people_save_it_has_the_same_symbols(code, encoding, ending):
    clean = code.text("code", action="outline", path="shop.py")
    code.put("SHOP.PY", (SHOP + "# café\n").replace("\n", ending).encode(encoding))
    assert code.text("code", action="outline", path="SHOP.PY") == clean
    assert code.ok("read", path="SHOP.PY", symbol="clear")["content"] == "    def clear(self):\n        pass\n"
    assert len(code.ok("code", action="definition", symbol="Cart.clear")["items"]) == 2


def test_an_outline_takes_a_tenth_of_a_real_file_and_says_what_it_leaves_out(code):
    library = Path(sysconfig.get_path("stdlib"))
    sources = [library / name for name in ("argparse.py", "typing.py", "stat.py", "ipaddress.py")]
    sources += [PROJECT / "crates/api/src/context.rs", PROJECT / "docs/tools.md"]
    with code.serve() as server:
        for source in sources:
            code.put(source.name, source.read_bytes())
            assert (
                0 < len(server.text("code", action="outline", path=source.name).encode()) <= source.stat().st_size / 10
            )

        code.put("dense.py", "".join(f"def f{number}(a): pass\n" for number in range(3000)))
        assert server.text("code", action="outline", path="dense.py").endswith("or a larger max_tokens]")
        assert server.text("code", action="outline", path="dense.py", line=3000) == "3000 def f2999(a)"


def test_reading_a_symbol(code):
    for spelling in ("Cart.total", "Cart::total", "shop.Cart.total", "def Cart.total(rate)", "Cart/total"):
        data = code.ok("read", path="shop.py", symbol=spelling)
        assert (data["start_line"], data["end_line"]) == (7, 12), spelling
    assert "Cart.total (line 9), Invoice.total (line 19)" in code.fails(
        "ambiguous", "read", path="shop.py", symbol="total"
    )
    assert "Did you mean Cart.clear?" in code.fails("not_found", "read", path="shop.py", symbol="Cart.claer")

    code.put("a.md", "# A\n## Linux\none\n# B\n## Linux\ntwo\n")
    assert code.ok("read", path="a.md", symbol="B > linux")["content"] == "## Linux\ntwo\n"
    code.put("a.ts", "function f(a: string): void;\nfunction f(a: any) {\n}\nfunction g() {}\n")
    assert code.ok("read", path="a.ts", symbol="f")["end_line"] == 3
    code.put("a.txt", "x")
    assert "Python" in code.fails("unsupported", "read", path="a.txt", symbol="x")


def test_only_a_long_files_first_page_points_to_its_outline(code):
    code.put("long.py", "x = 1\n" * 5000)
    assert "outline" in code.text("read", path="long.py")
    for arguments in ({"path": "shop.py"}, {"path": "long.py", "start_line": 2001}, {"path": "long.py", "limit": 5}):
        assert "outline" not in code.text("read", **arguments)


def test_answers_by_name_say_so(code):
    code.put("till.py", "from shop import Cart\n\nprint(Cart().total(1))  # total\n")
    found = code.call("code", action="definition", symbol="total")
    assert [item["name"] for item in found["data"]["items"]] == ["Cart.total", "Invoice.total"]
    assert found["text"].endswith("[by name]")
    assert "def total(" in code.text("code", action="definition", symbol="Cart.total")

    used = code.call("code", action="references", path="shop.py", symbol="Cart.total")
    assert [(item["path"], item["line"]) for item in used["data"]["items"]] == [
        ("shop.py", 9),
        ("shop.py", 19),
        ("till.py", 3),
    ]
    assert used["data"]["server"] is None and "by name only" in used["text"]
    assert "by name only" in code.text("code", action="hover", path="till.py", line=3)
    assert "ty or pyright" in code.fails("unavailable", "code", action="rename", symbol="Cart.total", new_name="price")

    code.put("bad.py", "x = 1\ny = (\n")
    assert "syntax only" in (text := code.text("code", action="diagnostics")) and "bad.py\n2: syntax error" in text


def test_a_map_fits_its_budget_and_prefers_what_is_used(code):
    code.put("z/core.py", "class OrderBook:\n    pass\n")
    for number in range(60):
        code.put(f"a/part{number}.py", f"from z.core import OrderBook\ndef helper_{number}(book: OrderBook): pass\n")
        code.put(f"tests/test_{number}.py", f"def test_{number}(): pass\n")
    text = code.text("code", action="map", max_tokens=150)
    assert len(text) <= 450 and "class OrderBook" in text and "test_" not in text and "most used of" in text
    assert "most used" not in code.text("code", action="map", path="a")


def test_denied_files_stay_unseen(code):
    code.put("vault/keys.py", "def secret_total(): pass\n")
    code.put("ruled/keys.py", "def secret_total(): pass\n")
    assert "secret_total" in code.text("code", action="map")
    code.configure('[files]\ndeny_paths = ["vault"]\n[security]\ndeny = ["read(ruled/**)"]\n')
    assert "secret_total" not in code.text("code", action="map")
    code.fails("not_found", "code", action="definition", symbol="secret_total")
    for path in ("vault/keys.py", "ruled/keys.py"):
        for action in ("outline", "hover", "diagnostics"):
            code.fails("denied", "code", action=action, path=path, symbol="secret_total")


def test_odd_sources_get_an_answer_or_a_clear_error(code):
    code.flags = ["--allow-write"]
    with code.serve() as server:
        for extension in ("py", "ts", "rs", "cpp", "rb", "md", "json", "yaml", "toml"):
            for text in ("", "(" * 20_000, "a = " + "[{" * 10_000, "class A:\n " * 2000, "<<A\n" * 2000, "é" * 50_000):
                server.call("write", path=f"odd.{extension}", content=text)
                if extension not in ("json", "yaml", "toml"):
                    server.call("code", action="outline", path=f"odd.{extension}")
    code.put("huge.py", "x = 1\n" * 800_000)
    code.fails("too_large", "code", action="outline", path="huge.py")


BREAKS = [
    ("a.py", SHOP, "10 * rate", "(10 * rate", 12),
    ("a.py", SHOP, "        pass\n", "", 14),
    ("a.py", SHOP, "        pass\n", "        pass\n          pass\n", 16),
    ("a.py", SHOP, "RATE = 2", "try:\n    RATE = 2", 3),
    ("a.ts", SAMPLES["a.ts"][0], "return x }", "return x + }", 4),
    ("a.rs", SAMPLES["a.rs"][0], "u8 = 1;", "u8 = 1", 7),
    ("a.go", SAMPLES["a.go"][0], "x := 1", "x := ", 3),
    ("A.java", SAMPLES["A.java"][0], "int a, b;", "int a, b", 2),
    ("a.c", SAMPLES["a.c"][0], "return 0;", "return (0;", 8),
    ("a.cs", SAMPLES["a.cs"][0], "count;", "count = ;", 3),
    ("a.rb", SAMPLES["a.rb"][0], "      rate\n", "      (rate\n", 5),
    ("a.json", '{\n  "a": 1,\n  "b": 2\n}\n', ',\n  "b": 2', ",", 3),
    ("tsconfig.json", '{\n  // why\n  "a": 1,\n}\n', '"a": 1', '"a" 1', 3),
    ("a.toml", "a = 1\nb = 2\n", "b =", "a =", 2),
    ("a.yaml", "a:\n  b: 1\n  c: 2\n", "  c: 2", " c: 2", 3),
]


@pytest.mark.parametrize("name, text, old, new, line", BREAKS)
def test_an_edit_that_breaks_the_syntax_names_the_line(rack, name, text, old, new, line):
    with rack.serve() as server:
        assert "syntax" not in server.text("write", path=name, content=text)
        assert f"[new syntax error at {name}:{line}:" in server.text("edit", path=name, old_text=old, new_text=new)
        assert "syntax" not in server.text("undo")


def test_every_file_tool_is_checked_and_old_errors_are_not_repeated(rack):
    broken = "new syntax error at a.py:1"
    with rack.serve() as server:
        for tool, arguments in (
            ("write", {"path": "a.py", "content": "x = (1\n"}),
            ("apply_patch", {"patch": "--- a/a.py\n+++ b/a.py\n@@\n-x = 1\n+x = (1\n"}),
            ("atomic_ops", {"action": "replace", "pattern": "1", "replacement": "(1"}),
            ("file_ops", {"action": "edit", "path": "a.py", "old_text": "1", "new_text": "(1"}),
        ):
            rack.put("a.py", "x = 1\n")
            assert broken in server.text(tool, **arguments), tool
        assert "new.json:1" in server.text("write", path="new.json", content="{'a': 1}")
        assert "syntax" not in server.text("write", path="chart.yaml", content="{{- if .a }}\nb: [\n{{- end }}\n")

        rack.put("old.py", "def f(:\n    pass\n\n\ndef g():\n    return 1\n")
        assert "syntax" not in server.text("edit", path="old.py", old_text="return 1", new_text="return 1 + 2")
        assert "old.py:6" in server.text("edit", path="old.py", old_text="+ 2", new_text="+ * 2")


def test_a_symbol_keeps_its_long_decorator_and_a_rule_hides_no_heading(rack):
    rack.put("k.ts", "class K {\n  // doc\n  @Guard({\n    role: 1,\n  })\n  del() {}\n}\n")
    assert "// doc" in rack.text("read", path="k.ts", symbol="K.del")
    rack.put("a.md", "---\ntitle: T\n---\nintro\n\n---\n## A\nwords\n\n---\n## B\n")
    assert "words" in rack.text("read", path="a.md", symbol="A")
