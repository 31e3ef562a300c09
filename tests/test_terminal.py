"""The interactive agent, on a real pseudo-terminal."""

import os
import select
import subprocess
import threading
import time
from contextlib import contextmanager

from conftest import Sleep
from local_services import eventually
from models import Raw


class Screen:
    def __init__(self, master):
        self.master, self.unread = master, b""

    def type(self, keys):
        os.write(self.master, keys.encode())

    def shows(self, text):
        """Waits for `text`, and gives all that came up to it."""
        deadline = time.monotonic() + 30
        while text.encode() not in self.unread:
            assert select.select([self.master], [], [], max(0, deadline - time.monotonic()))[0], self.unread
            self.unread += os.read(self.master, 4096)
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode() + text

    def task(self, keys):
        self.shows("\x1b[?2004h"), self.shows("> "), self.type(keys + "\r")


@contextmanager
def terminal(rack, *flags):
    master, slave = os.openpty()
    command, streams = (
        ["setsid", "--ctty", "--wait", rack.binary, *flags],
        dict.fromkeys(["stdin", "stdout", "stderr"], slave),
    )
    with subprocess.Popen(command, env={**rack.env, "TERM": "xterm"}, cwd=rack.work, **streams) as process:
        os.close(slave)
        try:
            screen = Screen(master)
            yield screen
            screen.shows("\x1b[?2004h"), screen.type("\x04")
            assert process.wait(20) == 0
        finally:
            process.kill(), os.close(master)


def test_answers_stream_and_approvals_and_menus_are_asked(agent):
    agent.put("f", "old\n")
    seen = threading.Event()

    def in_two_parts():
        yield b'data: {"choices": [{"delta": {"content": "First \\u001b]0;half"}}]}\n\n'
        seen.wait(30)
        yield b'data: {"choices": [{"delta": {"content": ", second half"}, "finish_reason": "stop"}]}\n\n'

    edit = ("edit", {"path": "f", "old_text": "old", "new_text": "new"})
    model = agent.model(
        edit, ("ask_user", {"question": "Which?", "options": ["Tea", "Coffee"]}), Raw((200, {}, in_two_parts()))
    )
    with terminal(agent) as screen:
        screen.task("fix it")
        asked = screen.shows("[N] no: ")
        assert "· edit f" in asked and "\x1b[31m-old" in asked and "\x1b[32m+new" in asked
        screen.type("y\r"), screen.shows("2. Coffee"), screen.shows("answer: "), screen.type("2\r")
        screen.shows("First ]0;half"), seen.set(), screen.shows("second half")
    assert agent.get("f") == "new\n" and "Which? Coffee" in model.heard()


def test_ctrl_c_stops_the_turn_and_not_the_program(agent):
    sleep, job = Sleep(), Sleep()
    calls = [("bash", {"command": str(job), "background": True}), ("bash", {"command": str(sleep)})]
    model = agent.model(calls, ("write", {"path": "f", "content": "x"}), ("bash", {"command": "echo ali''ve"}), "Back.")
    with terminal(agent, "--allow-process") as screen:
        screen.task("wait"), eventually(sleep.count), screen.type("\x03"), screen.shows("Stopped.")
        eventually(lambda: not sleep.count())
        screen.task("write"), screen.shows("[N] no: "), screen.type("\x03"), screen.shows("Stopped.")
        screen.task("yes, go on"), screen.shows("Back.")
        assert job.count() == 1
    assert "yes, go on" in model.heard() and "alive" in model.heard() and agent.tree() == {} and job.count() == 0


def test_history_and_the_last_conversation_come_back(agent):
    model = agent.model("Noted.", "Quince.", "Fresh.")
    with terminal(agent) as screen:
        screen.task("remember quince"), screen.shows("Noted.")
    with terminal(agent, "--continue") as screen:
        screen.shows("Noted."), screen.task("\x1b[A again"), screen.shows("Quince.")
        screen.task("/new"), screen.task("hello"), screen.shows("Fresh.")
    assert [message["content"] for message in model.bodies[1]["messages"][1:]] == [
        "remember quince",
        "Noted.",
        "remember quince again",
    ]
    assert len(model.bodies[2]["messages"]) == 2


def test_a_background_tasks_question_waits_for_the_prompt(agent):
    at_prompt = threading.Event()

    def turn(body):
        if body["messages"][-1]["role"] == "tool":
            return "Over."
        if body["messages"][1]["content"] == "parent":
            return "spawn", {"prompt": "child", "background": True}
        return at_prompt.wait(30) and ("write", {"path": "f", "content": "x"})

    agent.model(turn)
    with terminal(agent) as screen:
        screen.task("parent"), screen.shows("Over."), screen.shows("> "), at_prompt.set()
        screen.shows("Press Enter"), screen.type("\r"), screen.shows("[N] no: "), screen.type("y\r")
        eventually(lambda: "f" in agent.tree())
