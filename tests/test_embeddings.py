"""Search by meaning: on the real model, which scripts/test fetches, and on a fake of OpenAI's API."""

import json
import sqlite3
import threading
from contextlib import closing

from conftest import MODEL
from local_services import eventually

FACTS = ["Our deploys go out on Tuesdays", "Maria adopted a golden retriever puppy", "The invoice total was wrong"]


def best(rack, query):
    data = rack.ok("memory_search", query=query)
    return data["mode"], [row["snippet"] for row in data["results"]]


def vectors(rack):
    with closing(sqlite3.connect(rack.home / "state/memory.sqlite")) as store:
        return [data for (data,) in store.execute("SELECT data FROM vectors ORDER BY row")]


def test_setup_fetches_the_model_and_earlier_entries_are_found_by_meaning(web):
    is_damaged = True

    def hub(request):
        content = (MODEL / request.path.split("/")[-1]).read_bytes()
        return 200, {}, content[::-1] if is_damaged and "tokenizer" in request.path else content

    site = web.site(hub, allowed=False)
    web.env["HF_ENDPOINT"] = site.url
    for fact in FACTS:
        web.ok("memory_save", content=fact)
    failed = web.cli("memory", "setup")
    assert failed.returncode == 1 and "SHA-256" in failed.stderr
    assert best(web, "Who has dogs?") == ("lexical", [])
    is_damaged = False
    assert web.cli("memory", "setup").returncode == 0 and len(site.requests) == 4
    assert best(web, "Who has dogs?") == ("hybrid", [FACTS[1]])
    assert best(web, "quantum chromodynamics") == ("hybrid", [])


def test_the_model_agrees_with_its_published_output(rack):
    """The first values that sentence-transformers gives for the example on the model's card."""
    rack.configure(f"[embeddings]\npath = '{MODEL}'")
    rack.ok("memory_save", content="This is an example sentence")
    rack.cli("memory", "setup")
    stored = memoryview(vectors(rack)[0])
    values = [stored[4:8].cast("f")[0] * value for value in stored[8:11].cast("b")]
    assert all(abs(ours - theirs) < 0.001 for ours, theirs in zip(values, [0.0677, 0.0635, 0.0487], strict=True))


def test_a_server_embeds_by_itself_and_drops_a_reworded_repeat(rack):
    rack.configure(f"[embeddings]\npath = '{MODEL}'")
    with rack.serve() as server:
        server.data("memory_save", content="The office is closed on Fridays")
        server.data("memory_save", content="On Fridays, the office is closed")
        server.data("memory_save", content="Lunch is at noon. " * 100 + "Maria adopted a puppy. " * 40, key="long")
        eventually(lambda: len(vectors(rack)) == 3)
        assert len(server.data("memory_search", query="office")["results"]) == 1
        assert len(server.data("memory_search", query="Who has dogs?")["results"]) == 1
        server.data("memory_save", content="Lunch is at one", key="long")
        assert server.data("memory_search", query="Who has dogs?")["results"] == []


def test_like_sentences_that_state_different_things_both_stay(rack):
    rack.configure(f"[embeddings]\npath = '{MODEL}'")
    for query, sentence, words in [
        ("reports", "{} reports to {}", [("Alice", "Bob"), ("Bob", "Alice")]),
        ("migrations", "Run migrations {} deploying the backend", [["before"], ["after"]]),
        ("standup", "The team standup meeting is held on {} in the big room", [["Monday"], ["Tuesday"]]),
    ]:
        facts = {sentence.format(*filling) for filling in words}
        for fact in facts:
            rack.ok("memory_save", content=fact)
        assert set(best(rack, query)[1][:2]) == facts


def embeddings(request):
    body = json.loads(request.body)
    if request.path != "/v1/embeddings" or request.headers["Authorization"] != "Bearer sk-test-12345":
        return 401, {}, {"error": {"message": "bad key"}}
    if any("refused" in text or not text for text in body["input"]):
        return 400, {}, {"error": {"message": "too long"}}
    topics = [("dog", "puppy"), ("ship", "deploy"), ("invoice",)][:: 1 if body["model"] == "one" else -1]
    rows = [[float(any(word in text for word in topic)) for topic in topics] for text in body["input"]]
    return 200, {}, {"data": [{"index": at, "embedding": row} for at, row in enumerate(rows)][::-1]}


SETTINGS = "[embeddings]\nbase_url = 'URL/v1'\nname = 'one'\napi_key_env = 'KEY'"


def test_an_endpoint_and_a_change_of_model(web):
    web.env["KEY"], web.flags = "sk-test-12345", []
    site = web.site(embeddings, allowed=False, settings=SETTINGS)
    for fact in ["a refused text", *FACTS]:
        web.ok("memory_save", content=fact)
    assert best(web, "dog") == ("hybrid", [FACTS[1]])
    web.configure(SETTINGS.replace("URL", site.url).replace("one", "two"))
    assert best(web, "ship") == ("hybrid", [FACTS[0]])
    web.env["KEY"] = "sk-wrong-12345"
    assert "refuses the key" in web.text("memory_search", query="invoice")
    assert best(web, "invoice") == ("lexical", [FACTS[2]])


def test_saving_does_not_wait_for_a_server_that_hangs(web):
    web.env["KEY"], released = "sk-test-12345", threading.Event()
    site = web.site(lambda request: released.wait() and embeddings(request), settings=SETTINGS)
    with web.serve() as server:
        server.data("memory_save", content=FACTS[0])
        eventually(lambda: site.requests)
        server.data("memory_save", content=FACTS[1])
        released.set()
        assert FACTS[1] in server.text("memory_search", query="dog")
