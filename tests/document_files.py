"""Making archives for a test, and reading what `read` gives of a file."""

import io
import tarfile
import zipfile


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files, mode):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            facts = tarfile.TarInfo(name)
            facts.size = len(content)
            archive.addfile(facts, io.BytesIO(content))
    return buffer.getvalue()


def lines(rack, name, content=None, **arguments):
    if content is not None:
        rack.put(name, content)
    return rack.ok("read", path=name, **arguments)["content"].splitlines()
