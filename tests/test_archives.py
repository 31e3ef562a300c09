"""Listing archives, and reading the files in them."""

import gzip
import json
import tarfile
import zipfile

import pytest
from document_files import lines, tarred, zipped


@pytest.mark.parametrize("pack", [zipped, lambda files: tarred(files, "w"), lambda files: tarred(files, "w:gz")])
def test_an_archive_is_listed_and_a_file_in_it_is_read(rack, pack):
    files = {"docs/é.txt": "één\r\n".encode("utf-16"), "a.rtf": rb"{\rtf1 Rich}", "app/.env": b"KEY=made-up"}
    assert lines(rack, "archive", pack(files))[1] == "docs/é.txt (12 bytes)"
    assert lines(rack, "archive", entry="docs/é.txt") == ["één"] and lines(rack, "archive", entry="a.rtf") == ["Rich"]
    assert "without entry" in rack.fails("not_found", "read", path="archive", entry="other")
    rack.fails("denied", "read", path="archive", entry="app/.env")


def test_a_compressed_file_is_read_within_the_limit(rack):
    assert lines(rack, "a.log.gz", gzip.compress(b"a line\n"), entry="content") == ["a line"]
    rack.put("big.gz", gzip.compress(bytes(65 << 20), 1)), rack.put(".env.gz", gzip.compress(b"KEY=made-up"))
    rack.fails("too_large", "read", path="big.gz", entry="content")
    rack.fails("denied", "read", path=".env.gz", entry="content")
    rack.fails("invalid_arguments", "read", path=rack.put("plain", "text").name, entry="a")


def test_an_entry_is_read_like_a_loose_file(rack):
    cells = [{"cell_type": "markdown", "metadata": {}, "source": text} for text in ("one", "two")]
    notebook = json.dumps({"nbformat": 4, "cells": cells})
    rack.put("a.zip", zipped({"a.csv": "Ačiū".encode("cp1257"), "n.ipynb": notebook, "Gru\u0308n": "x"}))
    assert lines(rack, "a.zip", entry="a.csv", encoding="windows-1257") == ["Ačiū"]
    assert lines(rack, "a.zip", entry="n.ipynb", pages="2") == ["[cells: 2]", "[cell 2] markdown", "two"]
    assert lines(rack, "a.zip", entry="n.ipynb", encoding="utf-8") == [notebook]
    assert lines(rack, "a.zip", entry="Gr\u00fcn") == ["x"]


def test_an_inner_archive_is_read_under_the_same_rules(rack):
    inner = tarred({"d/a.txt": b"deep", ".env": b"KEY=made-up", "b.pem.gz": gzip.compress(b"made-up")}, "w:gz")
    rack.put("a.zip", zipped({"d/in.tgz": inner}))
    rack.configure("[files]\ndeny_paths = ['.env', '*.pem']")
    assert lines(rack, "a.zip", entry="d/in.tgz/d/a.txt") == ["deep"]
    rack.fails("denied", "read", path="a.zip", entry="d/in.tgz/.env")
    rack.fails("denied", "read", path="a.zip", entry="d/in.tgz/b.pem.gz/content")
    rack.fails("not_found", "read", path="a.zip", entry="d/in.tgz/b.pem.gz/other")

    for _ in range(4):
        inner = zipped({"z": inner})
    rack.put("deep.zip", inner)
    rack.fails("too_large", "read", path="deep.zip", entry="z/z/z/z/d/a.txt")


def test_padding_is_no_damage_and_a_wrong_checksum_is(rack):
    packed = gzip.compress(tarred({"a": b"pay 100"}, "w"), compresslevel=0)
    assert lines(rack, "padded.tgz", packed + bytes(512), entry="a") == ["pay 100"]
    rack.put("bad.tgz", packed.replace(b"pay 100", b"pay 900"))
    assert "checksum" in rack.fails("unsupported", "read", path="bad.tgz", entry="a")


def test_a_link_names_its_target_and_no_two_names_become_one(rack):
    with tarfile.open(rack.work / "a.tar", "w", format=tarfile.GNU_FORMAT, encoding="cp1251") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, "real"
        for entry in (tarfile.TarInfo("а"), tarfile.TarInfo("б"), link):
            archive.addfile(entry)
    with zipfile.ZipFile(rack.work / "a.zip", "w") as archive:
        link = zipfile.ZipInfo("link")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, "real")

    assert lines(rack, "a.tar")[1:3] == [r"\xe0 (0 bytes)", r"\xe1 (0 bytes)"]
    for name in ("a.tar", "a.zip"):
        assert "a link to real" in rack.fails("invalid_arguments", "read", path=name, entry="link")
