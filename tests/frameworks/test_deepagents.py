"""The suite that LangChain publishes for sandboxes.

It is written for deepagents 0.6, so scripts/frameworks runs it with that. In 0.7, deepagents' own base class overwrites
files and gives absolute paths, which seven of these tests forbid.
"""

import pytest
from langchain_tests.integration_tests import SandboxIntegrationTests
from toolrack import Toolrack
from toolrack.deepagents import ToolrackSandbox


class TestToolrackSandbox(SandboxIntegrationTests):
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def sandbox(cls, tmp_path_factory):
        cls.workspace = tmp_path_factory.mktemp("work")
        with Toolrack(workspace=cls.workspace, allow=["write", "process"]) as rack:
            yield ToolrackSandbox(rack)

    @property
    def sandbox_root_dir(self):
        return f"{self.workspace}/files/"
