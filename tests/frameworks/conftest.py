"""These tests run in an environment of their own, since the frameworks need other versions than the rest."""

import os
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
os.environ["TOOLRACK_BIN"] = str(Path(os.environ.get("CARGO_TARGET_DIR", PROJECT / "target")) / "debug/toolrack")
os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A test that cannot run fails."""
    report = yield
    if report.skipped:
        report.outcome = "failed"
    return report
