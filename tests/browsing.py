"""A client of the browser tool."""

import re


class Browser:
    def __init__(self, client):
        self.client = client

    def __call__(self, action, **arguments):
        return self.client.text("browser", action=action, **arguments)

    def fails(self, code, action, **arguments):
        answer = self.client.request("tools/call", {"name": "browser", "arguments": {"action": action, **arguments}})
        envelope = answer["result"]["structuredContent"]
        assert envelope.get("error", {}).get("code") == code, answer
        return answer["result"]["content"][0]["text"]

    def ref(self, line):
        snapshot = self("snapshot")
        found = re.search(re.escape(line) + r".*\[(e\d+)\]", snapshot)
        assert found, snapshot
        return found[1]

    def value(self, js):
        return self.client.data("browser", action="evaluate", js=js)["value"]
