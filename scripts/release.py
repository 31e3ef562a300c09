"""Builds the files of a release into target/dist. A tag's workflow runs it too. It publishes nothing.

    python3 scripts/release.py            both steps, for this machine
    python3 scripts/release.py platform   one platform's archive, wheel, npm package and .mcpb bundle
    python3 scripts/release.py common     the main npm package, server.json and SHA256SUMS, for the platforms built

It needs cargo and npm, and installs its other tools under target/.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", PROJECT / "target")).resolve()
DIST = TARGET / "dist"
TYPESCRIPT = PROJECT / "sdk/typescript"
VERSION = tomllib.loads((PROJECT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
# The project has no address yet. In a workflow it has.
REPOSITORY = os.environ.get("GITHUB_REPOSITORY", "example/toolrack")
REGISTRY_NAME = f"io.github.{REPOSITORY}"
DESCRIPTION = "Every tool an AI agent needs, behind one permission gate"
LICENCE = "MIT OR Apache-2.0"
OWN_LICENCES = [PROJECT / "LICENSE-APACHE", PROJECT / "LICENSE-MIT"]
PREACT_LICENCE = PROJECT / "crates/http/console/vendor/LICENSE"
# It is made for each build. pyproject.toml takes it from here.
CRATE_LICENCES = PROJECT / "LICENSE-CRATES.yaml"
PROGRAMS = "Scripts" if sys.platform == "win32" else "bin"


@dataclass(frozen=True)
class Platform:
    """In npm's words."""

    os: str
    cpu: str
    libc: str | None = None

    @property
    def name(self) -> str:
        return f"{self.os}-{self.cpu}" + ("-musl" if self.libc == "musl" else "")

    @property
    def binary(self) -> str:
        return "toolrack.exe" if self.os == "win32" else "toolrack"


PLATFORMS = {
    "x86_64-unknown-linux-gnu": Platform("linux", "x64", "glibc"),
    "aarch64-unknown-linux-gnu": Platform("linux", "arm64", "glibc"),
    "x86_64-unknown-linux-musl": Platform("linux", "x64", "musl"),
    "x86_64-apple-darwin": Platform("darwin", "x64"),
    "aarch64-apple-darwin": Platform("darwin", "arm64"),
    "x86_64-pc-windows-msvc": Platform("win32", "x64"),
}
# Zig links against an older C library than the machine's.
WHEEL_TAGS = {"glibc": "manylinux_2_28", "musl": "musllinux_1_2"}


def run(program: str | Path, *words: str | Path, cwd: Path = PROJECT) -> None:
    # On Windows, npm is a batch file, which only a look-up finds.
    subprocess.run([shutil.which(program) or program, *words], cwd=cwd, check=True)


def write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=2) + "\n")


def add_to_path(folder: Path) -> None:
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"


def install_build_tools() -> None:
    venv = TARGET / "release-venv"
    if not venv.exists():
        run(sys.executable, "-m", "venv", venv)
    run(venv / PROGRAMS / "pip", "install", "-q", "-r", "scripts/release-requirements.txt")
    add_to_path(venv / PROGRAMS)
    # It runs once, so a quick build of it will do.
    run(
        "cargo",
        "install",
        "--quiet",
        "--debug",
        "--locked",
        "--root",
        TARGET / "release-tools",
        "cargo-bundle-licenses",
    )
    add_to_path(TARGET / "release-tools/bin")


def install_node_tools() -> None:
    run("npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--no-package-lock", cwd=TYPESCRIPT)


def build_wheel(triple: str, profile: str, scratch: Path) -> Path:
    libc = PLATFORMS[triple].libc
    portable = ["--zig", "--compatibility", WHEEL_TAGS[libc]] if libc else []
    run("maturin", "build", "--profile", profile, "--target", triple, "--out", scratch, *portable)
    return Path(shutil.copy(next(scratch.glob("*.whl")), DIST))


def unpack_binary(wheel: Path, platform: Platform, folder: Path) -> None:
    """So every package holds the very same binary."""
    folder.mkdir()
    with zipfile.ZipFile(wheel) as archive:
        (folder / platform.binary).write_bytes(archive.read(f"toolrack-{VERSION}.data/scripts/{platform.binary}"))
    (folder / platform.binary).chmod(0o755)
    for licence in [*OWN_LICENCES, CRATE_LICENCES]:
        shutil.copy(licence, folder)
    shutil.copy(PREACT_LICENCE, folder / "LICENSE-PREACT")


def pack_for_npm(folder: Path, package: dict[str, Any]) -> None:
    write_json(folder / "package.json", package)
    run("npm", "pack", "--silent", "--pack-destination", DIST, cwd=folder)
    (folder / "package.json").unlink()


def platform_package(platform: Platform) -> dict[str, Any]:
    package: dict[str, Any] = {
        "name": f"toolrack-{platform.name}",
        "version": VERSION,
        "description": f"The toolrack binary for {platform.name}",
        "license": LICENCE,
        "os": [platform.os],
        "cpu": [platform.cpu],
    }
    if platform.libc:
        package["libc"] = [platform.libc]
    return package


def bundle_manifest(platform: Platform) -> dict[str, Any]:
    # Claude Desktop asks before each call, and cannot show toolrack's questions. `toolrack connect` does the same.
    arguments = ["serve", "--workspace", "${user_config.workspace}", "--ask", "--allow-write", "--allow-process"]
    workspace = {"type": "directory", "title": "Workspace", "description": "The folder to work in", "required": True}
    return {
        "manifest_version": "0.3",
        "name": "toolrack",
        "version": VERSION,
        "description": DESCRIPTION,
        "author": {"name": "The toolrack authors"},
        "license": LICENCE,
        "server": {
            "type": "binary",
            "entry_point": platform.binary,
            "mcp_config": {"command": "${__dirname}/" + platform.binary, "args": arguments},
        },
        "tools_generated": True,
        "user_config": {"workspace": workspace},
        "compatibility": {"platforms": [platform.os]},
    }


def build_platform(triple: str, profile: str, scratch: Path) -> None:
    platform = PLATFORMS[triple]
    name = f"toolrack-{VERSION}-{triple}"
    folder = scratch / name
    install_build_tools()
    run("cargo-bundle-licenses", "--format", "yaml", "--output", CRATE_LICENCES)
    unpack_binary(build_wheel(triple, profile, scratch), platform, folder)

    shutil.make_archive(str(DIST / name), "zip" if platform.os == "win32" else "gztar", scratch, name)
    pack_for_npm(folder, platform_package(platform))
    write_json(folder / "manifest.json", bundle_manifest(platform))
    run("npm", "exec", "--", "mcpb", "pack", folder, DIST / f"{name}.mcpb", cwd=TYPESCRIPT)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def registry_entry() -> dict[str, Any]:
    stdio = {"type": "stdio"}
    arguments = [{"type": "positional", "value": "serve"}, {"type": "positional", "value": "--ask"}]
    from_npm = {"registryType": "npm", "identifier": "toolrack", "version": VERSION, "packageArguments": arguments}
    packages = [{**from_npm, "transport": stdio}]
    for bundle in sorted(DIST.glob("*.mcpb")):
        address = f"https://github.com/{REPOSITORY}/releases/download/v{VERSION}/{bundle.name}"
        packages.append(
            {"registryType": "mcpb", "identifier": address, "fileSha256": checksum(bundle), "transport": stdio}
        )
    return {
        "$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
        "name": REGISTRY_NAME,
        "description": DESCRIPTION,
        "version": VERSION,
        "repository": {"url": f"https://github.com/{REPOSITORY}", "source": "github"},
        "packages": packages,
    }


def build_common(scratch: Path) -> None:
    folder = scratch / "npm"
    run("npm", "exec", "--", "tsc", "--outDir", folder / "dist", cwd=TYPESCRIPT)
    shutil.copy(PROJECT / "docs/sdk.md", folder / "README.md")
    for licence in OWN_LICENCES:
        shutil.copy(licence, folder)

    package = json.loads((TYPESCRIPT / "package.json").read_text())
    del package["devDependencies"], package["scripts"]
    package["version"] = VERSION
    # By this the MCP registry knows that the package is the server's.
    package["mcpName"] = REGISTRY_NAME
    built = [platform for triple, platform in PLATFORMS.items() if list(DIST.glob(f"*-{triple}.mcpb"))]
    package["optionalDependencies"] = {f"toolrack-{platform.name}": VERSION for platform in built}
    pack_for_npm(folder, package)

    write_json(DIST / "server.json", registry_entry())
    files = sorted(path for path in DIST.iterdir() if path.name != "SHA256SUMS")
    (DIST / "SHA256SUMS").write_text("".join(f"{checksum(path)}  {path.name}\n" for path in files))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", nargs="?", choices=["platform", "common"])
    parser.add_argument("--target", choices=PLATFORMS, help="by default this machine's")
    parser.add_argument("--profile", default="release")
    options = parser.parse_args()
    if os.environ.get("GITHUB_REF_TYPE") == "tag" and os.environ["GITHUB_REF_NAME"] != f"v{VERSION}":
        sys.exit(f"The tag must be v{VERSION}, as in Cargo.toml.")

    if options.step is None:
        shutil.rmtree(DIST, ignore_errors=True)
    DIST.mkdir(parents=True, exist_ok=True)
    install_node_tools()
    with tempfile.TemporaryDirectory() as scratch:
        if options.step != "common":
            triple = options.target or subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
            build_platform(triple, options.profile, Path(scratch))
        if options.step != "platform":
            build_common(Path(scratch))


if __name__ == "__main__":
    main()
