"""Installing plugins. npm is the real one, on a loopback registry of the packages that scripts/test fetched."""

import io
import json
import os
import signal
import subprocess
import tarfile
import tomllib
from urllib.parse import unquote

import pytest
from conftest import NODE_MODULES
from local_services import eventually

MANIFEST = 'name = "hello"\ndescription = "Greet"\ncommand = ["./run"]\n'


@pytest.fixture
def npm(web):
    sly = {"name": "sly", "version": "1.0.0", "bin": "package.json"}
    sly["scripts"] = {"postinstall": f"touch {web.outside}/ran"}
    web.put("sly/package.json", json.dumps(sly))
    facts = [file for file in NODE_MODULES.rglob("package.json") if "node_modules" in file.parts[-4:-2]]
    packages = [(file.parent, json.loads(file.read_text())) for file in [*facts, web.work / "sly/package.json"]]

    def registry(request):
        name = unquote(request.path[1:])
        if name.endswith(".tgz"):
            packed = io.BytesIO()
            with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
                archive.add(
                    packages[int(name[:-4])][0],
                    "package",
                    filter=lambda entry: None if "node_modules" in entry.name else entry,
                )
            return 200, {}, packed.getvalue()
        versions = {
            about["version"]: {**about, "dist": {"tarball": f"{site.url}/{number}.tgz"}}
            for number, (_, about) in enumerate(packages)
            if about.get("name") == name
        }
        return (
            (200, {}, {"name": name, "versions": versions, "dist-tags": {"latest": max(versions)}})
            if versions
            else (404, {}, {})
        )

    site = web.site(registry, allowed=False)
    web.use("npm", "node")
    web.env["npm_config_registry"], web.flags = site.url, ["--allow-mcp"]
    return web


def everything(rack):
    return {
        str(path): path.is_file() and path.read_bytes()
        for path in rack.home.rglob("*")
        if not {"state", "cache"} & set(path.parts)
    }


def test_the_reference_server_is_installed_bridged_and_restarted(npm):
    npm.configure("# mine\n")
    done = npm.cli("plugin", "install", "npm:@modelcontextprotocol/server-everything")
    assert done.returncode == 0, done.stderr
    assert "# mine" in (npm.home / "config.toml").read_text() and "everything" in npm.cli("plugin", "list").stdout
    with npm.serve() as server:
        for _ in range(2):
            assert "is 5" in server.text("mcp__everything__get-sum", a="2", b=3)
            assert server.call("mcp__everything__get-tiny-image")["content"][1]["mimeType"] == "image/png"
            uri = server.data("mcp_read_resource", uri="everything:")["resources"][0]["uri"]
            assert "Everything" in server.text("mcp_read_resource", uri=f"everything:{uri}")
            assert "Oslo" in server.text("mcp_get_prompt", name="everything:args-prompt", arguments={"city": "Oslo"})
            pid = int(subprocess.check_output(["pgrep", "-f", f"{npm.home}/plugins/everything"]))
            os.kill(pid, signal.SIGKILL)
            eventually(lambda pid=pid: not os.path.exists(f"/proc/{pid}"))
    with open(npm.home / "config.toml", "a") as settings:
        settings.write("\n[security]\nallow = ['mcp__everything__echo', 'grep']\n")
    assert npm.cli("plugin", "remove", "everything").returncode == 0
    assert tomllib.loads((npm.home / "config.toml").read_text()) == {"security": {"allow": ["grep"]}}
    assert not list((npm.home / "plugins").iterdir())


def test_install_scripts_stay_off_and_a_failure_changes_nothing(npm):
    assert npm.cli("plugin", "install", "npm:sly@1").returncode == 0 and not (npm.outside / "ran").exists()
    before = everything(npm)
    for spec, says in [
        (["npm:absent"], "has no absent"),
        (["npm:sly@2"], "has no sly@2"),
        (["npm:zod"], "no program"),
        (["npm:--global"], "is no package"),
        (["npm:a@file:../x"], "is no package"),
        (["http://127.0.0.1:1/mcp", "--name", "sly"], "another plugin"),
        (["nowhere"], "not a folder"),
    ]:
        done = npm.cli("plugin", "install", *spec)
        assert done.returncode == 1 and says in done.stderr, done.stderr
    assert everything(npm) == before
    plain = ["npm", "install", "--no-audit", "--prefix", npm.outside, "sly"]
    subprocess.run(plain, env=npm.env, cwd=npm.outside, check=True, capture_output=True)
    assert (npm.outside / "ran").exists(), "plain npm would have run the script"


def test_a_folder_is_copied_upgraded_and_removed(shell):
    shell.put("kit/tools/hi/tool.toml", MANIFEST), shell.put("kit/tools/hi/.env", "KEY=1")
    shell.put("kit/skills/tea/SKILL.md", "Brew tea")
    shell.put("kit/tools/hi/run", "#!/bin/sh\necho one").chmod(0o755)
    shell.flags += ["--allow-external"]
    assert "T4" in shell.fails("denied", "plugin_install", spec="kit")
    assert shell.cli("plugin", "install", "kit").returncode == 0
    assert (shell.home / "tools/hello/run").exists() and not (shell.home / "tools/hello/.env").exists()
    shell.put("kit/tools/hi/run", "#!/bin/sh\necho two")
    assert shell.text("hello") == "one" and shell.text("skill_search") == "tea: Brew tea"
    assert shell.cli("plugin", "install", "kit").returncode == 0 and shell.text("hello") == "two"

    before = everything(shell)
    shell.put("other/a/SKILL.md", "New"), shell.put("other/tea/SKILL.md", "Clash")
    assert "is not this plugin's" in shell.cli("plugin", "install", "other").stderr
    (shell.work / "kit/skills/tea/link").symlink_to("/etc/hostname")
    assert "link" in shell.cli("plugin", "install", "kit").stderr and everything(shell) == before
    assert shell.cli("plugin", "remove", "kit").returncode == 0
    shell.fails("unknown_tool", "hello")


CLIENT_SETTINGS = """{
  // A comment, with "quotes"
  "mcpServers": {
    "my files": {"command": "npx", "args": ["-y", "C:\\\\a//b", 3], "env": {"API_TOKEN": "sk-12345678", "MODE": "x"},},
    "remote": {"type": "http", "url": "https://example.com/mcp", "headers": {"Authorization": "Bearer abcdefgh"}},
    "old": {"type": "sse", "url": "https://example.com/sse"}, /* gone */
    "off": {"command": "x", "disabled": true, "env": {"A": "${input:my-key}"}},
    "db": {"command": "x", "args": ["--api-key", "sk-abcdef", "pg://u:pw12345@h/d?token=t0ken"],
           "env": {"API_TOKEN": "another"}, "disabledTools": ["drop"], "envFile": ".env"},
    "self": {"command": "/bin/toolrack", "args": ["serve"]},
  },
}"""


def test_import_gives_secrets_with_long_names_a_variable_each(rack):
    env = {f"{'A' * 64}_{number}_TOKEN": f"made-up-{number}" for number in range(4)}
    rack.put("mcp.json", json.dumps({"mcpServers": {"db": {"command": "x", "env": env}}}))
    assert rack.cli("plugin", "import", "mcp.json").returncode == 0
    stored = tomllib.loads((rack.home / "config.toml").read_text())["mcp"]["servers"]["db"]["env"]
    with_server = "DB_" + "A" * 61
    variables = ["A" * 64, with_server, with_server + "_2", with_server + "_3"]
    assert sorted(stored.values()) == sorted("${" + variable + "}" for variable in variables)


def test_import_translates_servers_and_stores_no_secret(rack):
    rack.put("mcp.json", CLIENT_SETTINGS.replace("\n", "\r\n").encode("utf-16"))
    said = rack.cli("plugin", "import", "mcp.json").stdout
    assert "set API_TOKEN" in said and "Skipped old" in said and "Skipped self" in said
    assert tomllib.loads((rack.home / "config.toml").read_text())["mcp"]["servers"] == {
        "my_files": {
            "command": "npx",
            "args": ["-y", "C:\\a//b", "3"],
            "env": {"API_TOKEN": "${API_TOKEN}", "MODE": "x"},
        },
        "remote": {"url": "https://example.com/mcp", "headers": {"Authorization": "Bearer ${REMOTE_AUTHORIZATION}"}},
        "off": {"command": "x", "env": {"A": "${MY_KEY}"}, "enabled": False},
        "db": {
            "command": "x",
            "args": ["--api-key", "${DB_API_KEY}", "pg://u:${DB_PASSWORD}@h/d?token=${DB_TOKEN}"],
            "env": {"API_TOKEN": "${DB_API_TOKEN}"},
        },
    }
    assert "envFile was left out" in said and "disabled" in rack.fails("denied", "mcp__db__drop")
    again = rack.cli("plugin", "import", "mcp.json").stdout
    assert "Added" in said and "Skipped" in again and "Added" not in again
    rack.put("bad.json", '{\n"mcpServers": {\n"a" 1}}')
    assert "line 3" in rack.cli("plugin", "import", "bad.json").stderr
