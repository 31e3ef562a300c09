"""The desktop tools: on a real GTK dialog under Xvfb, and against a fake of the macOS companion app."""

import base64
import json
import re
import shutil
import socketserver
import subprocess
import threading

import pytest
from conftest import PROJECT
from local_services import eventually

PICTURE = (PROJECT / "docs/console.png").read_bytes()


@pytest.fixture
def desk(rack):
    """A client whose toolrack has a display and a session bus of its own. `desk.open(WORD...)` runs zenity there."""
    rack.flags = ["--allow-external", "--allow-process"]
    rack.env |= {"XDG_RUNTIME_DIR": str(rack.outside), "LANG": "C.UTF-8", "GTK_USE_PORTAL": "0", "GIO_USE_VFS": "local"}
    holder = ["xvfb-run", "-a", "-s", "-screen 0 1024x768x24", "dbus-run-session", "sh", "-c", "env -0; echo; cat"]
    pipes, dialogs = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}, []
    with subprocess.Popen(holder, env=rack.env, cwd=rack.work, text=True, **pipes) as session:
        rack.env |= dict(pair.split("=", 1) for pair in session.stdout.readline().split("\0")[:-1])
        with rack.serve() as client:

            def opened(*words):
                dialogs.append(subprocess.Popen(["zenity", *words], env=rack.env, text=True, **pipes))
                eventually(lambda: '"OK"' in client.act("snapshot") and "1 windows" in client.act("window_list"))
                return dialogs[-1]

            client.act = lambda action, **arguments: client.text("desktop", action=action, **arguments)
            client.ref = lambda line: re.search(line + r".*\[(d\d+)\]", client.act("snapshot"))[1]
            client.open = opened
            yield client
        for dialog in dialogs:
            dialog.kill()
            dialog.communicate()


def test_a_gtk_dialog_is_read_typed_into_and_confirmed(desk):
    dialog = desk.open("--entry", "--title=Harbour", "--text=Name the vessel", "--entry-text=old")
    assert "Name the vessel" in desk.act("snapshot")
    desk.act("key_combo", ref=desk.ref('= "old"'), keys=["ctrl+a"])
    desk.act("type_text", text="Zoë's Ark & 船 ")
    desk.act("paste", text="no. 7")
    eventually(lambda: "no. 7" in desk.act("snapshot"))
    button = desk.ref('"OK"')
    desk.act("click", ref=button)
    assert dialog.communicate(timeout=20)[0] == "Zoë's Ark & 船 no. 7\n"
    with pytest.raises(RuntimeError, match="take a new snapshot"):
        desk.act("click", ref=button)


def test_text_on_the_screen_is_found_by_ocr_and_clicked(desk):
    dialog = desk.open("--entry", "--title=Harbour", "--text=Dredge the channel", "--cancel-label=Postpone")
    eventually(lambda: "Dredge the channel" in desk.act("ocr"))
    capture = desk.call("snapshot_capture", target="window", include_vision=True, include_image=True)
    seen = capture["structuredContent"]["data"]
    assert "Dredge" in seen["ax_tree"]["snapshot"] and "Dredge" in seen["vision"]["text"]
    assert seen["image"]["width"] == seen["region"]["width"] < 1024
    assert "image" in [block["type"] for block in capture["content"]]
    label = next(line for line in seen["vision"]["lines"] if "Postpone" in line["text"])
    desk.act("click", x=label["x"], y=label["y"])
    assert dialog.wait(20) == 1


def test_an_installed_application_starts_and_any_other_program_needs_approval(rack, desk):
    entry = rack.user / ".local/share/applications/notice.desktop"
    entry.parent.mkdir(parents=True)
    entry.write_text('[Desktop Entry]\nName=Notice\nExec=zenity --info "--title=High tide" %U\n')
    desk.act("launch_app", app="notice")
    eventually(lambda: '"High tide"' in desk.act("window_list"))
    assert rack.verdict("desktop", action="launch_app", app=shutil.which("true")) == "ask"


def test_with_no_desktop_the_result_says_what_is_missing(web):
    for tool, arguments in (("desktop", {"action": "screenshot"}), ("snapshot_capture", {"target": "screen"})):
        data = web.ok(tool, **arguments)
        assert data["available"] is False and "DISPLAY" in data["message"]
    web.configure(f"[desktop]\ncompanion_socket = '{web.outside}/none'")
    assert "companion app is not running" in web.text("desktop", action="window_list")
    assert "ref, or x and y" in web.fails("invalid_arguments", "desktop", action="click")


def test_the_companion_gets_its_own_names_and_its_faults_are_passed_on(web):
    requests, answers = [], []

    class Companion(socketserver.StreamRequestHandler):
        def handle(self):
            requests.append(json.loads(self.rfile.readline()))
            self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": requests[-1]["id"], **answers.pop()}).encode() + b"\n")

    web.configure(f"[desktop]\ncompanion_socket = '{web.outside}/app'")
    with socketserver.UnixStreamServer(f"{web.outside}/app", Companion) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        answers.append({"result": {"image_base64": base64.b64encode(PICTURE).decode()}})
        assert web.ok("desktop", action="screenshot")["width"] == int.from_bytes(PICTURE[16:20])
        answers.append({"result": {"ok": True}})
        web.ok("desktop", action="drag", ref="e1", end_x=3, end_y=4)
        assert requests[-1]["method"] == "desktop.drag"
        assert requests[-1]["params"] == {"start_ref": "e1", "end_x": 3, "end_y": 4}
        answers.append({"error": {"code": -32000, "message": "Accessibility is off"}})
        assert "Accessibility is off" in web.fails("failed", "desktop", action="snapshot")
        server.shutdown()
