"""Compares the API that `cargo doc -p toolrack` shows with crates/toolrack/public-api.txt. --update writes that file.

It reads rustdoc's pages, since only those show what the crate re-exports from the internal ones.
"""

import html
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
PAGES = Path(os.environ.get("CARGO_TARGET_DIR", PROJECT / "target")) / "doc/toolrack"
RECORD = PROJECT / "crates/toolrack/public-api.txt"
# What follows these on a page belongs to other types, or comes with every type.
NOT_OWN = r'<h2 id="(?:deref-methods|blanket-implementations|implementors|foreign-impls)[^"]*".*?(?=<h2 id=|\Z)'
SIGNATURE = r'<pre class="rust item-decl">(.*?)</pre>|<h[34] class="code-header">(.*?)</h[34]>'
# Nightly's own traits, and those that change with a private field.
UNSTABLE_TRAIT = r"impl.*\b(Freeze|Unpin|UnsafeUnpin|UnwindSafe|RefUnwindSafe|StructuralPartialEq)\b|impl.* !\w+ for "
# Other crates' own items, which change with those crates. Only their being there is recorded.
FOREIGN = r"(toml_edit|schemars|serde|Value|net::Url|net::form_urlencoded|exec::Sender|exec::Receiver)(::|$)"


def plain(markup: str) -> str:
    markup = re.sub(r"<summary.*?</summary>", "", markup, flags=re.S)
    markup = re.sub(r"<div[^>]*>", " ", markup)
    text = " ".join(html.unescape(re.sub(r"<[^>]+>", "", markup)).split())
    return text.replace("( ", "(").replace(", )", ")").replace(" ⓘ", "")


def signatures(page: str) -> list[str]:
    found = []
    for declaration, header in re.findall(SIGNATURE, re.sub(NOT_OWN, "", page, flags=re.S), flags=re.S):
        text = plain(declaration or header)
        # The methods of an implemented trait are that trait's own business.
        is_part_of_trait = header and not text.startswith(("pub ", "impl"))
        is_bare_impl = text.startswith("impl") and " for " not in text
        if not (is_part_of_trait or is_bare_impl or re.match(UNSTABLE_TRAIT, text)):
            found.append(text)
    return found


def current_api() -> list[str]:
    shutil.rmtree(PAGES, ignore_errors=True)
    command = ["cargo", "doc", "--quiet", "--locked", "--no-deps", "--lib", "-p", "toolrack"]
    subprocess.run(command, cwd=PROJECT, check=True)
    lines = set()
    for page in PAGES.rglob("*.*.html"):
        name = "::".join([*page.parent.relative_to(PAGES).parts, page.name.split(".")[1]])
        if foreign := re.match(FOREIGN, name):
            lines.add(f"{foreign[1]}: re-exported")
            continue
        for signature in signatures(page.read_text()):
            lines.add(f"{name}: {signature}")
    if not any(line.startswith("Toolrack: pub fn builder") for line in lines):
        sys.exit("rustdoc's pages are not as this script expects, so it cannot tell what the API is.")
    return sorted(lines)


def main() -> None:
    current = current_api()
    if sys.argv[1:] == ["--update"]:
        RECORD.write_text("\n".join(current) + "\n")
        return
    recorded = RECORD.read_text().splitlines()
    gone = [line for line in recorded if line not in current]
    new = [line for line in current if line not in recorded]
    for line in gone:
        print(f"- {line}")
    for line in new:
        print(f"+ {line}")
    if gone:
        print("The lines with - are gone or changed. If that breaks a program, put the upgrade step in CHANGELOG.md.")
    if gone or new:
        sys.exit("The public API has changed. If you mean that, run scripts/public_api.py --update.")


if __name__ == "__main__":
    main()
