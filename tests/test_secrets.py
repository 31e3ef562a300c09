"""What must not leak under default settings. Every secret here is made up."""

import json
import os
from pathlib import Path

import pytest

SECRET = "made-up-secret-0123456789"
STORES = [
    ".netrc",
    ".git-credentials",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".config/gh/hosts.yml",
    ".kube/config",
    ".docker/config.json",
    ".cargo/credentials.toml",
    ".config/gcloud/credentials.db",
    ".azure/msal_token_cache.json",
    ".codex/auth.json",
    ".m2/settings.xml",
    ".bash_history",
    ".local/share/fish/fish_history",
    ".config/google-chrome/Default/Cookies",
    ".mozilla/firefox/a.default/logins.json",
]


def plant(folder, names, content=f"password={SECRET}\n"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


@pytest.mark.parametrize("has_namespaces", [True, False])
def test_stores_of_credentials_are_denied_to_commands_and_tools(shell, distant_home, has_namespaces):
    home = Path(distant_home)
    shell.env |= {"HOME": distant_home, "CARGO_HOME": f"{home}/moved", "HISTFILE": "/dev/null"}
    names = [*STORES, "moved/credentials.toml", "dotfiles/vault"]
    plant(home, names), plant(home, ["notes", ".gradle/gradle.properties"], "harmless\n")
    os.symlink("dotfiles/vault", home / ".vault-token")
    if not has_namespaces:
        shell.without_user_namespaces()
    assert shell.sh("find ~ -type f -exec cat {} + 2>/dev/null")["stdout"] == "harmless\n"
    shell.configure("[sandbox]\nread_roots = ['~']")
    assert shell.sh("find ~ -type f -exec cat {} + 2>/dev/null")["stdout"] == "harmless\n" * 2
    shell.flags += ["--root", distant_home]
    assert len(shell.ok("grep", pattern="password|harmless", path="~")["matches"]) == 2
    with shell.serve() as server:
        for name in names:
            with pytest.raises(RuntimeError, match="denied path"):
                server.call("read", path=f"~/{name}")


def test_npm_keeps_its_registry_and_loses_its_token(shell):
    shell.use("npm", "node")
    (shell.user / ".npmrc").write_text(f"registry=http://127.0.0.1:1/\n//127.0.0.1:1/:_authToken={SECRET}\n")
    reading = "npm config get registry; cat $npm_config_userconfig ~/.npmrc"
    assert shell.sh(reading)["stdout"] == "http://127.0.0.1:1/\nregistry=http://127.0.0.1:1/\n"
    shell.configure("[sandbox]\nreveal = ['~/.npmrc']")
    assert SECRET in shell.sh("cat ~/.npmrc")["stdout"]


def test_an_output_file_is_redacted_and_belongs_to_its_workspace(shell):
    shell.env["OPENAI_API_KEY"] = SECRET
    shell.put("conf", SECRET)
    in_two_writes = "head -c 9 conf; sleep 0.1; echo between >&2; sleep 0.1; tail -c +10 conf"
    output = Path(shell.sh(f"cat conf; seq 20000; {in_two_writes}; printf made")["output_path"])
    saved = output.read_text()
    assert saved.count("[redacted:OPENAI_API_KEY]") == 2 and "made-up" not in saved and saved.endswith("]made")
    searching = {"pattern": "^19999$", "path": "file_cache_dir/"}
    reading = f"grep -c ^19999 {output}"
    assert shell.ok("grep", **searching)["matches"] and shell.sh(reading)["stdout"] == "1\n"

    shell.flags += ["--workspace", shell.outside]
    assert shell.ok("grep", **searching)["matches"] == [] and shell.sh(reading)["stdout"] == ""
    shell.fails("denied", "read", path=str(output))
    shell.fails("denied", "file_ops", action="copy", path="file_cache_dir/output", destination="copy")


def test_a_folder_named_output_is_still_committed(shell):
    shell.git("init"), shell.put("output/f"), shell.put(".env")
    assert shell.sh("git add -A; git ls-files")["stdout"] == "output/f\n"


def test_the_audit_log_keeps_the_command_without_its_secrets(shell):
    shell.sh(f"cat > notes <<'END'\n{SECRET}\nEND\nwc notes")
    shell.sh(f"API_TOKEN={SECRET} true -H 'Authorization: Bearer {SECRET}' https://me:{SECRET}@example.com/")
    assert [json.loads(line)["commands"] for line in shell.cli("log", "--json").stdout.splitlines()] == [
        ["cat > notes <<'END'\n[26 bytes omitted]\nEND\nwc notes"],
        ["API_TOKEN=[omitted] true -H 'Authorization: Bearer [omitted]' https://me:[omitted]@example.com/"],
    ]


def test_a_torn_audit_line_takes_no_other_with_it(rack):
    rack.ok("list_files")
    log = rack.home / "state/audit.jsonl"
    whole, torn = log.read_text(), '{"format":1,"ti'
    log.write_text(torn + whole + torn)
    rack.ok("glob", pattern="*")
    assert json.loads(log.read_text().splitlines()[-1])["tool"] == "glob"
    assert [json.loads(line)["tool"] for line in rack.cli("log", "--json").stdout.splitlines()] == [
        "list_files",
        "glob",
    ]


PLACES = ["[files]\ndeny_paths = ['X']", "[tools.read]\ndeny_paths = ['X']", "[security]\ndeny = ['read(X)']"]


@pytest.mark.parametrize("settings", PLACES)
def test_a_deny_pattern_is_understood_or_refused(rack, settings):
    rack.put("keys/k.pem"), rack.put("other")
    os.symlink(rack.work / "keys", rack.user / "link")
    understood = [r".\keys\k.pem", r"keys\*.pem", "keys//./k.pem", " k.pem ", "workspace_dir/keys", "$HOME/link/*.pem"]
    for pattern in [*understood, f"{rack.user}/link/k.pem"]:
        rack.configure(settings.replace("X", pattern))
        assert [rack.verdict("read", path=name) for name in ("keys/k.pem", "other")] == ["deny", "allow"], pattern
    for pattern in ["../work/keys", r"C:\keys", "$KEYS/k.pem", "~me/keys", '"k.pem"']:
        rack.configure(settings.replace("X", pattern))
        refused = rack.cli("call", "list_files")
        assert refused.returncode == 2 and "line 2" in refused.stderr and "can match nothing" in refused.stderr, pattern


@pytest.mark.parametrize(
    "rule", ["bash(curl * | sh)", "bash(git * --force)", "bash(git push*)", "bash(A=1 make)", "web_fetch(*evil*)"]
)
def test_other_deny_rules_that_can_match_nothing_are_refused(rack, rule):
    rack.configure(f"[security]\ndeny = ['{rule}']")
    refused = rack.cli("call", "list_files")
    assert refused.returncode == 2 and "line 2" in refused.stderr


@pytest.mark.parametrize("name", ["SERVICE_KEY", "SERVICE_*", "$SERVICE_KEY"])
def test_a_secret_that_a_job_prints_in_two_parts_is_in_neither_result(shell, name):
    shell.env["SERVICE_KEY"] = SECRET
    shell.configure(f"[security]\nsecret_env = ['{name}']")
    shell.put("first", f"key={SECRET[:15]}"), shell.put("second", f"{SECRET[15:]} end\n")
    with shell.serve() as client:
        job = client.data(
            "bash", command="cat first; until [ -e go ]; do sleep 0.01; done; cat second", background=True
        )
        shown = job["stdout"] + client.data("job", action="wait", job_id=job["job_id"], timeout=0.3)["stdout"]
        assert shown == "key="
        shell.put("go")
        assert client.data("job", action="wait", job_id=job["job_id"])["stdout"] == "[redacted:SERVICE_KEY] end\n"


@pytest.mark.parametrize(
    "rule, command",
    [
        ("bash", "true"),
        ("bash(./deploy.sh)", "/work/deploy.sh"),
        ("bash(npm run deploy:*)", "npm run deploy:prod"),
        ("bash(cat secrets/*)", "cat ./secrets/a"),
        ("bash(scripts/*)", "scripts/a.sh"),
    ],
)
def test_a_deny_rule_catches_what_it_names_in_every_command_tool(shell, rule, command):
    shell.configure(f"[security]\ndeny = ['{rule}']")
    assert shell.verdict("code_exec", language="shell", code=command) == "deny"
    assert rule == "bash" or shell.verdict("bash", command="cat other/a; deploy.sh") == "allow"


def test_a_deny_token_that_can_match_nothing_is_refused(rack):
    rack.configure("[shell]\ndeny_tokens = ['| sh']")
    assert "can match nothing" in rack.cli("call", "list_files").stderr
