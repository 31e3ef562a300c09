"""Finding the toolrack binary."""

import importlib.metadata
import os
import shutil

from ._types import ToolError


def find_binary() -> str:
    if chosen := os.environ.get("TOOLRACK_BIN"):
        return chosen
    try:
        files = importlib.metadata.files("toolrack") or []
    except importlib.metadata.PackageNotFoundError:
        files = []
    for file in files:
        if file.name in ("toolrack", "toolrack.exe") and os.path.isfile(file.locate()):
            return str(file.locate())
    if on_path := shutil.which("toolrack"):
        return on_path
    raise ToolError("unavailable", "there is no toolrack binary; install the wheel, or set TOOLRACK_BIN")
