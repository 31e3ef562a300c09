"""The crates import each other as docs/architecture.md says."""

import re
import tomllib

from conftest import PROJECT

GROUPS = sorted(path.parent for path in PROJECT.glob("crates/tools/*/Cargo.toml"))
LIBRARIES = {"api", "agent", "model", "chat-services", "documents", "extract", "index", "ranking", "store", "syntax"}


def own_dependencies(crate):
    manifest = tomllib.loads((crate / "Cargo.toml").read_text())
    tables = [manifest, *manifest.get("target", {}).values()]
    names = [name for table in tables for name in table.get("dependencies", {})]
    return {name.removeprefix("toolrack-") for name in names if name.startswith("toolrack")}


def code(crate):
    """Without comments and tests."""
    sources = [path.read_text().split("#[cfg(test)]")[0] for path in crate.glob("src/**/*.rs")]
    assert sources
    return re.sub(r"(?m)^\s*//.*", "", "\n".join(sources))


def test_groups_use_only_the_public_api():
    assert len(GROUPS) > 10
    for crate in [*GROUPS, *(PROJECT / "crates" / name for name in ("agent", "model", "chat-services", "syntax"))]:
        assert "api" in own_dependencies(crate) <= LIBRARIES, crate.name
        assert not re.search(r"toolrack_api::(\{[^;]*)?\bbackend::", code(crate)), crate.name


def test_the_engine_names_no_group_and_no_tool(rack):
    engine = PROJECT / "crates/engine"
    assert own_dependencies(engine) <= {"api", "exec", "fs", "net", "policy", "store", "types"}
    tools = {line.split()[0] for line in rack.cli("tools").stdout.splitlines()[1:]}
    assert "web_fetch" in tools
    # Two are also effects, one is a key of its events, and one is the program that runs hooks on Windows.
    assert set(re.findall(r'"(\w+)"', code(engine))) & tools <= {"read", "write", "message", "powershell"}


def test_nothing_public_is_hidden_from_the_docs():
    sources = list(PROJECT.glob("crates/**/*.rs"))
    assert sources
    assert [path for path in sources if "doc(hidden)" in path.read_text()] == []
