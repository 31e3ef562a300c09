"""The media tools: on real Tesseract, espeak-ng, Piper and Poppler, and strict fakes of the image and speech APIs."""

import base64
import json
import re
import subprocess
import threading
import wave
from pathlib import Path

import pytest
from conftest import BUILD, PROJECT
from models import Raw
from websockets.sync.server import serve

PICTURE = (PROJECT / "docs/console.png").read_bytes()
ENCODED = base64.b64encode(PICTURE).decode()
SPEECH = "--help is only a word here, and this sentence takes about five seconds to say aloud."


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def pages(path):
    return output("pdftotext", "-layout", path, "-").split("\f")[:-1]


@pytest.mark.parametrize("template", ["default", "report", "letter"])
def test_a_pdf_holds_all_its_content_and_tesseract_reads_it_back(rack, template):
    rack.put("a b.png", PICTURE)
    rows = "".join(f"| Berth {number} | {number}.5 |\n" for number in range(90))
    content = (
        "## Findings\n\nThe *channel* in Zürich and 東京 is **deep**; see [the chart](https://example.com/c) or "
        "[this](javascript:alert(1)).\n\n3. Third\n   - `inner`\n\n```\nlet x = <b>;\n```\n\n![Shot](a%20b.png)\n\n"
        f"## Berths\n\n| Place | Depth |\n|---|--:|\n{rows}\n## Last\n\n{'x' * 300}"
    )
    made = rack.ok("pdf_generate", content=content, template=template, title="Harbour survey", page_size="a5")
    texts = pages(made["path"])
    assert (
        made["pages"] == len(texts)
        and made["warnings"] == []
        and f"{len(texts)}/{len(texts)}" in texts[-1].replace(" ", "")
    )
    whole = "".join(texts)
    assert all(word in whole for word in ("Zürich", "東", "3. Third", "inner", "let x = <b>;", "Shot"))
    assert (
        re.findall(r"Berth (\d+) +\1\.5", whole) == list(map(str, range(90)))
        and "".join(re.findall("xx+", whole)) == "x" * 300
    )
    assert all("Depth" in text for text in texts if "Berth " in text)
    assert re.findall(r"\w+:\S+", output("pdfinfo", "-url", made["path"])) == ["https://example.com/c"]
    assert " image " in output("pdfimages", "-list", made["path"]).split("---\n")[1]
    if template == "report":
        assert "Last" in texts[int(re.search(r"Last +(\d+)", texts[0])[1]) - 1]
    output("qpdf", "--check", made["path"])
    output("pdftoppm", "-png", "-r", "100", "-singlefile", made["path"], rack.work / "page")
    assert "Harbour survey" in rack.ok("vision", action="ocr", image="page.png")["text"]
    assert "The channel in Zürich" in rack.text("read", path=made["path"])


def test_what_a_pdf_lacks_is_a_warning(rack):
    made = rack.ok("pdf_generate", content="Odd \U0010fffd\n\n![Map](absent.png)\n\n" + "> " * 3000 + "deep")
    assert "absent.png is left out" in made["warnings"][0] and "\U0010fffd" in made["warnings"][1]
    assert "[picture: Map]" in pages(made["path"])[0]
    rack.fails("invalid_arguments", "pdf_generate", content=" ")


def test_no_cell_of_a_table_is_dropped(rack):
    head = "| Item | Cost |\n|---|---|\n"
    for row in ["| Tea | 3 | 4 |", "| `a | b` | 3 |", "Tea | 3 | 4"]:
        assert row in rack.fails("invalid_arguments", "pdf_generate", content=f"{head}{row}\n")
    quoted = "> | A | B |\n> |---|---|\n> | 5 | 6 |\n> | 7 |\n"
    made = rack.ok("pdf_generate", content=f"{head}| `a \\| b` | 3 | |\r\n| Short\nTea | 4\n\n{quoted}")
    assert " ".join(pages(made["path"])[0].split()).startswith("Item Cost a | b 3 Short Tea 4 A B 5 6 7")


def test_pictures_and_outputs_obey_the_roots_and_the_guard(web):
    closed, site = web.site(lambda _: None, allowed=False), web.site(lambda _: (200, {}, PICTURE))
    (web.outside / "a.png").write_bytes(PICTURE)
    assert web.ok("pdf_generate", content=f"![]({site.url}/a.png)")["warnings"] == []
    for link in (web.outside / "a.png", closed.url):
        web.fails("denied", "pdf_generate", content=f"![]({link})")
        web.fails("denied", "vision", action="ocr", image=str(link))
    web.fails("denied", "pdf_generate", content="Hi", output_path="a.pdf")
    web.flags = []
    web.fails("denied", "pdf_generate", content=f"![]({site.url}/a.png)")
    assert closed.requests == [] and len(site.requests) == 1


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_vision_model_sees_the_picture_and_falls_back_to_tesseract(agent, provider):
    agent.provider, agent.flags = provider, ["--allow-external"]
    table = f"[vision]\nprovider = '{provider}'\nbase_url = 'URL/v1'\nname = 'eye'\napi_key_env = 'MODEL_KEY'\n"
    model = agent.model("A console.", Raw((404, {}, "gone")), settings=table)
    assert agent.text("vision", action="understand", image=ENCODED, prompt="What is it?") == "A console."
    assert ENCODED in model.heard() and "What is it?" in model.heard() and model.bodies[0]["model"] == "eye"
    text = agent.text("vision", action="understand", image=f"data:image/png;base64,{ENCODED}")
    assert "Allow edit" in text and "by tesseract, after" in text and "404" in text
    agent.flags = []
    assert agent.ok("vision", action="ocr", image=ENCODED)["provider"] == "tesseract"
    agent.fails("denied", "vision", action="understand", image=ENCODED)
    assert len(model.bodies) == 2


def test_a_picture_that_is_too_large_for_the_model_names_a_remedy_that_exists(agent):
    agent.flags = ["--allow-external"]
    table = "[vision]\nbase_url = 'URL/v1'\nname = 'eye'\napi_key_env = 'MODEL_KEY'\n"
    agent.model(Raw((413, {}, "no")), settings=table)
    text = agent.text("vision", action="understand", image=ENCODED)
    assert "smaller picture" in text and "context_tokens" not in text


def test_without_tesseract_the_settings_order_decides_and_the_gate_still_judges(agent):
    table = "[vision]\norder = ['tesseract', 'eye']\n[vision.providers.eye]\n"
    model = agent.model("Words", settings=table + "base_url = 'URL/v1'\nname = 'eye'\napi_key_env = 'MODEL_KEY'")
    agent.env["PATH"] = str(agent.outside)
    assert "install tesseract-ocr" in agent.fails("unavailable", "vision", action="ocr", image=ENCODED)
    agent.flags = ["--allow-external"]
    assert model.bodies == [] and agent.ok("vision", action="ocr", image=ENCODED)["text"] == "Words"


def test_images_come_from_named_providers(web):
    def respond(request):
        if request.path == "/made.png":
            return 200, {}, PICTURE
        sent.append((request.path, request.headers["Authorization"], request.body.decode()))
        answers = {"quay": {"data": [{"b64_json": ENCODED}]}, "link": {"data": [{"url": site.url + "/made.png"}]}}
        answers |= {"local": {"images": [ENCODED]}, "junk": {"data": [{"b64_json": "PGh0bWw+"}]}}
        answer = answers.get(re.search(r'"prompt":"(\w+)', sent[-1][2])[1])
        return (200, {}, answer) if answer else (400, {}, {"error": {"message": "Against the rules"}})

    assert "[image]" in web.fails("unavailable", "image_generate", prompt="quay")
    settings = "[image]\nbase_url = 'URL/v1'\nname = 'gpt-image-1'\napi_key_env = 'KEY'\n"
    settings += "[image.providers.sd]\nprovider = 'stable_diffusion'\nbase_url = 'URL'"
    site, sent, web.env["KEY"] = web.site(respond, allowed=False, settings=settings), [], "sk-test-12345"
    for arguments in ({"prompt": "quay"}, {"prompt": "link"}, {"prompt": "local", "provider": "sd"}):
        assert Path(web.ok("image_generate", size="512x768", **arguments)["path"]).read_bytes() == PICTURE
    assert sent[0] == (
        "/v1/images/generations",
        "Bearer sk-test-12345",
        '{"prompt":"quay","model":"gpt-image-1","size":"512x768"}',
    )
    assert sent[2] == ("/sdapi/v1/txt2img", None, '{"prompt":"local","width":512,"height":768}')
    assert "Against the rules" in web.fails("invalid_arguments", "image_generate", prompt="bad")
    assert "no picture" in web.fails("unavailable", "image_generate", prompt="junk")
    assert "default, sd" in web.fails("invalid_arguments", "image_generate", prompt="quay", provider="other")


@pytest.mark.parametrize("provider", ["espeak-ng", "piper"])
def test_local_speech_has_a_plausible_length_and_can_be_opus(rack, provider):
    rack.env["PATH"] += f":{BUILD.parent}/venv/bin"
    rack.configure(
        f"[speech.providers.piper]\nprovider = 'piper'\nname = '{BUILD.parent}/piper/en_US-ljspeech-medium.onnx'"
    )
    made = rack.ok("speech_generate", text=SPEECH, provider=provider)
    with wave.open(made["path"]) as sound:
        assert 3 < made["seconds"] < 9 and sound.getnframes() / sound.getframerate() == pytest.approx(
            made["seconds"], abs=0.1
        )
    rack.ok("speech_generate", text=SPEECH, provider=provider, output_path="a.ogg")
    assert re.search(r"Playback length: 0m:0[3-8]", output("opusinfo", rack.work / "a.ogg"))
    for voice in ("-w/tmp/x", "../other"):
        rack.fails("invalid_arguments", "speech_generate", text="Hi", provider=provider, voice=voice)
    rack.fails("unavailable", "speech_generate", text="Hi", provider=provider, voice="nobody")


def test_remote_speech_and_falling_back_from_it(web):
    answers = [(503, {}, "busy"), (200, {}, b"OggS....")]
    site = web.site(lambda _: answers.pop(), allowed=False, settings="[speech]\nbase_url = 'URL/v1'\nvoice = 'nova'")
    assert Path(web.ok("speech_generate", text="Hi", format="ogg")["path"]).read_bytes() == b"OggS...."
    assert site.requests[0].path == "/v1/audio/speech" and site.requests[0].headers["Authorization"] is None
    assert site.requests[0].body == b'{"model":"gpt-4o-mini-tts","input":"Hi","voice":"nova","response_format":"opus"}'
    made = web.ok("speech_generate", text="Hello there", format="mp3")
    assert made["provider"] == "espeak-ng" and Path(made["path"]).stat().st_size > 1000


def test_a_retired_model_is_named_with_its_setting(web):
    gone = (400, {}, {"error": {"message": "The model gpt-image-1 was shut down.", "param": "model"}})
    web.site(lambda _: gone, allowed=False, settings="[image.providers.old]\nbase_url = 'URL/v1'\nname = 'gpt-image-1'")
    assert "set image.providers.old.name" in web.fails("unavailable", "image_generate", prompt="quay")


def test_speech_from_the_realtime_api_is_checked_against_the_text(web):
    def converse(socket):
        assert socket.request.path == "/v1/realtime?model=gpt-realtime-2.1-mini"
        assert socket.request.headers["Authorization"] == "Bearer sk-test-12345"
        socket.send(json.dumps({"type": "session.created"}))
        for frame in socket:
            response = json.loads(frame)["response"]
            assert response["audio"]["output"] == {"format": {"type": "audio/pcm", "rate": 24000}, "voice": "alloy"}
            texts.append(text := response["input"][0]["content"][0]["text"])
            for event in (
                {"type": "response.output_audio.delta", "delta": base64.b64encode(bytes(48000)).decode()},
                {"type": "response.output_audio_transcript.done", "transcript": "Paris." if "?" in text else text},
                {"type": "response.done", "response": {"status": "completed", "status_details": None}},
            ):
                socket.send(json.dumps(event))

    texts, web.env["KEY"] = [], "sk-test-12345"
    with serve(converse, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.socket.getsockname()[1]}/v1"
        web.configure(f"[speech]\nbase_url = '{url}'\nname = 'gpt-realtime-2.1-mini'\napi_key_env = 'KEY'")
        long = "This is one sentence of many. " * 60
        made = web.ok("speech_generate", text=long)
        assert (made["provider"], made["seconds"], "".join(texts)) == ("default", 2, long) and texts[0].endswith(". ")
        question = "What is the capital of France?"
        assert "said: Paris." in web.fails("unavailable", "speech_generate", text=question, provider="default")


def test_comments_notes_and_empty_items_lose_no_text(rack):
    content = "<!-- a\nb --> Kept\n\nRef[^1]\n\n1. a\n2.\n3. - c\n\n[^1]: Ibid."
    made = rack.ok("pdf_generate", content=content)
    words = pages(made["path"])[0].replace("\u200b", "").split()
    assert words[:10] == ["Kept", "Ref[1]", "1.", "a", "2.", "3.", "\u2013", "c", "[1]", "Ibid."]
