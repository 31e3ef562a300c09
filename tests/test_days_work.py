"""A day's work on a project under --ask, with no flag. The sandbox must cause no failure, and few questions."""

import os
import re

import pytest
import registries
from conftest import runs
from local_services import free_port
from loopback import Site

PYTHON_TEST = "import dep, unittest\nclass T(unittest.TestCase):\n    def test(self): assert dep.ANSWER == 42"
NODE_MANIFEST = '{"scripts": {"test": "node test.js", "dev": "node serve.js"}, "dependencies": {"dep": "1"}}'
NODE_SERVER = "require('http').createServer((_, r) => r.end('<h1>up</h1>')).listen(process.argv[2])"
RUST_SERVER = """use std::io::{Read, Write};
fn main() {
    let port: u16 = std::env::args().nth(1).unwrap().parse().unwrap();
    for mut client in std::net::TcpListener::bind(("127.0.0.1", port)).unwrap().incoming().flatten() {
        std::thread::spawn(move || {
            let _ = client.read(&mut [0; 8192]);
            let _ = client.write_all(b"HTTP/1.0 200 OK\\r\\nContent-Type: text/html\\r\\n\\r\\n<h1>up</h1>");
        });
    }
}
#[test]
fn answer() { assert_eq!(dep::ANSWER, 42); }
"""
PROJECTS = {
    "python": {
        "files": {
            "index.html": "<h1>up</h1>",
            "test_it.py": PYTHON_TEST,
        },
        "install": "python3 -m venv .venv && .venv/bin/pip install -q --disable-pip-version-check dep",
        "test": "$TOP/.venv/bin/python -m unittest",
        "serve": ".venv/bin/python -m http.server",
    },
    "node": {
        "files": {
            "package.json": NODE_MANIFEST,
            "test.js": "require('assert').equal(require('dep').ANSWER, 42)",
            "serve.js": NODE_SERVER,
        },
        "install": "npm install --no-audit",
        "test": "npm test",
        "serve": "npm run dev --",
    },
    "rust": {
        "files": {
            "Cargo.toml": "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\ndep = '1'\n[workspace]",
            "src/main.rs": RUST_SERVER,
        },
        "install": "cargo fetch",
        "test": "cargo test",
        "serve": "cargo run --",
    },
}


@pytest.mark.parametrize("language", PROJECTS)
def test_a_day(either_sandbox, language):
    rack, project, port = either_sandbox, PROJECTS[language], free_port()
    rack.work = rack.work.rename(rack.user / "project")
    ignored = ".venv/\nnode_modules/\ntarget/\n__pycache__/\ntrees/\n.env\n"
    for name, content in {**project["files"], ".gitignore": ignored, ".env.test": "MODE=test\n"}.items():
        rack.put(name, content)
    rack.git("init", "-b", "main"), rack.git("add", "-A"), rack.git("commit", "-m", "one")
    rack.put(".env", "KEY=made-up-secret\n")
    rack.flags = []
    rack.use("npm", "node", "python3")
    rack.env["PATH"] = f"{os.environ['TOOLCHAIN']}/bin:{rack.env['PATH']}"

    with Site(lambda request: registries.respond(request, site.url)) as site:
        rack.configure(f"[network]\nallow_private = ['{site.address}']")
        rack.env["PIP_INDEX_URL"] = f"{site.url}/pip/"
        (rack.user / ".npmrc").write_text(f"registry={site.url}/npm/\nupdate-notifier=false\n")
        (rack.user / ".cargo").mkdir()
        mirror = f"[source.crates-io]\nreplace-with = 'm'\n[source.m]\nregistry = 'sparse+{site.url}/cargo/'\n"
        (rack.user / ".cargo/config.toml").write_text(mirror)

        with rack.ask("workspace", "session") as server:

            def work(command):
                text = server.text("bash", command=command, env={"TOP": str(rack.work)})
                assert text.startswith("exit 0") and "[the sandbox" not in text, f"{command}\n{text}"

            work(project["install"]), work(f"{project['test']} 2>&1 | tail -5; exit ${{PIPESTATUS[0]}}")
            work("git switch -qc topic")
            server.call("write", path="NOTES.md", content="one\n")
            server.call("edit", path="NOTES.md", old_text="one", new_text="two")
            work("git add -A && git commit -qm notes && git status --short && git diff main")
            work("git switch -q main && echo MORE=1 >> .env.test && git commit -qam more && git switch -q topic")
            work("git rebase main && git branch -m notes && git branch -u main && git stash list")
            work(f"git worktree add -q trees/try main && cd trees/try && {project['test']}")
            work("git worktree remove --force trees/try && git switch -q main && git merge -q notes")

            job = server.data("bash", command=f"{project['serve']} {port}", background=True)["job_id"]
            url = f"http://localhost:{port}/"
            runs(server, f"until curl -sf {url}; do sleep 0.1; done", timeout=40)
            assert "up" in server.text("web_fetch", url=url)
            server.call("browser", action="navigate", url=url)
            assert re.search(r'heading "up"', server.text("browser", action="snapshot"))
            server.call("browser", action="stop"), server.call("job", action="kill", job_id=job)

    assert len(server.asked) == 2, server.asked
    assert '"workspace"' in server.asked[0] and "package registries" in server.asked[1]
