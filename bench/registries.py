"""Registries for pip, npm and Cargo, for a `Site` to answer as. Each package is dep or depN, at version 1.0.0."""

import base64
import functools
import gzip
import hashlib
import io
import json
import tarfile
import zipfile

from loopback import Reply, Request, page


def tarball(files: dict[str, str]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return gzip.compress(packed.getvalue(), mtime=0)


@functools.cache
def wheel() -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("dep.py", "ANSWER = 42\n")
        archive.writestr("dep-1.0.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: dep\nVersion: 1.0.0\n")
        archive.writestr("dep-1.0.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("dep-1.0.0.dist-info/RECORD", "")
    return packed.getvalue()


@functools.cache
def npm_package(name: str) -> bytes:
    files = {f"package/lib/part{number}.js": f"exports.part = {number};\n" * 200 for number in range(15)}
    manifest = json.dumps({"name": name, "version": "1.0.0"})
    return tarball({"package/package.json": manifest, "package/index.js": "exports.ANSWER = 42;\n", **files})


@functools.cache
def crate() -> bytes:
    manifest = "[package]\nname = 'dep'\nversion = '1.0.0'\nedition = '2021'\n"
    return tarball({"dep-1.0.0/Cargo.toml": manifest, "dep-1.0.0/src/lib.rs": "pub const ANSWER: u8 = 42;\n"})


def respond(request: Request, url: str) -> Reply:
    """`url` is the site's own. The registries are at /pip/, /npm/ and /cargo/."""
    match request.path.strip("/").split("/"):
        case ["pip", "dep"]:
            return page('<a href="/pip/files/dep-1.0.0-py3-none-any.whl">dep-1.0.0-py3-none-any.whl</a>')
        case ["pip", "files", _]:
            return 200, {}, wheel()
        case ["npm", name] if name.startswith("dep"):
            digest = base64.b64encode(hashlib.sha512(npm_package(name)).digest()).decode()
            download = {"tarball": f"{url}/npm/{name}/-/{name}-1.0.0.tgz", "integrity": f"sha512-{digest}"}
            versions = {"1.0.0": {"name": name, "version": "1.0.0", "dist": download}}
            return 200, {}, {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        case ["npm", name, "-", _]:
            return 200, {}, npm_package(name)
        case ["cargo", "config.json"]:
            return 200, {}, {"dl": f"{url}/cargo/files"}
        case ["cargo", "3", "d", "dep"]:
            checksum = hashlib.sha256(crate()).hexdigest()
            return 200, {}, {"name": "dep", "vers": "1.0.0", "deps": [], "cksum": checksum, "features": {}}
        case ["cargo", "files", *_]:
            return 200, {}, crate()
    return 404, {}, ""
