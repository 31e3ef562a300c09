"""Saving, finding and forgetting, with no model."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest
from local_services import eventually

pytestmark = pytest.mark.both_stores


@pytest.fixture
def memory(rack):
    with rack.serve() as server:
        server.save = lambda content, **labels: server.data("memory_save", content=content, **labels)["id"]
        server.found = lambda query, **options: [
            row["id"] for row in server.data("memory_search", query=query, **options)["results"]
        ]
        yield server


def store(rack):
    return rack.home / "state/memory.sqlite"


def test_a_key_updates_and_a_repeat_only_adds_its_labels(rack, memory):
    first = memory.save("Nous utilisons  SQLite à Lyon", tags="DB, #infra")
    repeat = rack.ok("memory_write", content="nous utilisons sqlite À lyon\n", topic_key="db", tags=["ops"])
    assert repeat == {"id": first, "action": "duplicate"}
    assert rack.ok("memory_save", content="We use PostgreSQL", key="db") == {"id": first, "action": "updated"}
    entry = rack.ok("memory_get", id="db")
    assert (entry["id"], entry["content"], entry["tags"]) == (first, "We use PostgreSQL", ["db", "infra", "ops"])
    assert (memory.found("sqlite"), memory.found("postgres")) == ([], [first])
    for labels in ({"key": "other"}, {"scope": "personal"}, {"kind": "transcript"}):
        assert rack.ok("memory_save", content="We use PostgreSQL", **labels)["action"] == "created"


FINDABLE = [
    ("ticket ABC-12 is open", ["abc-12", "what about ABC-12?", "opening"]),
    ("ticket ABC-13 is closed", ["ABC-13"]),
    ("Zoë went to Łódź over the Straße", ["zoe", "lodz", "STRASSE", "Zoe\u0308"]),
    ("今天部署api服务", ["部署", "api", "服", "什么时候部署"]),
    ("서울에서 회의", ["서울"]),
    ("ประชุมที่กรุงเทพ", ["กรุงเทพ"]),
    ("मुझे हिन्दी पसंद है", ["हिन्दी"]),
    ("call parseHTTPHeader in src/net/io.rs", ["header", "parse_http_header", "io.rs", "lib/io.rs"]),
    ("written in C++ with a -> b", ["c++", "->"]),
    ("written in C# 🚀", ["C#", "🚀"]),
    ("kubernetes runs it", ["kube"]),
    ("to be or not to be", ["to be"]),
]


def test_queries_are_taken_literally_in_any_script(memory):
    ids = [memory.save(content) for content, _ in FINDABLE]
    for saved, (_, queries) in zip(ids, FINDABLE, strict=True):
        for query in queries:
            assert memory.found(query)[:1] == [saved], query
    assert memory.found("ABC-12") == ids[:1]
    for query in ('"', "NEAR(", "*", "x OR", "terms:^", "'; DROP TABLE entries; --", "\0", "\u0301", "+#"):
        assert memory.found(query) in ([], [ids[-1]]), query


def test_the_asked_punctuation_ranks_first(memory):
    colons, _ = memory.save("the function is in net::http today"), memory.save("see net.http")
    assert memory.found("net::http", limit=1) == [colons]


def test_filters_and_scopes(rack, memory):
    both = memory.save("tabs one", tags=["style", "rust"], type="Decision")
    memory.save("tabs two", tags=["style"])
    mine = memory.save("tabs three", scope="personal")
    assert memory.found("tabs", tags=["rust", "Style"]) == memory.found("tabs", type="decision") == [both]
    assert memory.found("tabs", scope="personal") == [mine]
    in_project = memory.found("tabs", scope="project")
    assert both in in_project and mine not in in_project
    assert 'No memory with type="bug" matches' in memory.text("memory_search", query="tabs", type="bug")
    rack.flags = ["--workspace", rack.outside]
    assert [row["id"] for row in rack.ok("memory_browse")["entries"]] == [mine]
    for tool in ("memory_get", "memory_pin", "memory_forget", "memory_timeline"):
        rack.fails("not_found", tool, id=both)


def test_a_reply_is_found_by_its_question(memory):
    turns = ["Ann: Lovely weather.", "Bo: Where did you go on holiday?", "Ann: Portugal, with my sister."]
    ids = [memory.save(turn, kind="transcript", thread="one") for turn in turns]
    memory.save("Ann: I like soup.", kind="transcript", thread="two")
    assert ids[2] in memory.found("Where was Ann's holiday?", limit=2)
    assert [row["id"] for row in memory.data("memory_timeline", id=ids[2], before=1)["entries"]] == ids[1:]
    assert [row["content"] for row in memory.data("memory_browse", action="read", thread="one")["entries"]] == turns


def test_repeats_go_and_a_fact_stays_over_its_turn(memory):
    said = "The staging database is reset every night by the cleanup job that runs in the build cluster on port"
    for thread in "abc":
        memory.save(f"Ann: {said} 5432", kind="transcript", thread=thread)
    fact, other = memory.save(f"{said} 5432."), memory.save(f"{said} 6543.")
    assert sorted(memory.found("Ann staging database")) == sorted([fact, other])


def test_results_fit_their_budget_and_never_spill(rack, memory):
    long = memory.save("filler " * 9000 + "the needle is here " + "é" * 20_000)
    for number in range(30):
        memory.save(f"needle {number} " + "straw " * 60)
    text = memory.text("memory_search", query="needle", max_tokens=300)
    assert len(text) < 1300 and "more did not fit" in text
    assert len(memory.found("needle", max_tokens=1)) == 1 and len(memory.found("needle", limit=25)) == 25
    assert "the needle is here" in memory.text("memory_search", query="filler needle", limit=1)
    assert "offset=24000" in memory.text("memory_get", id=long)
    memory.data("memory_pin", id=long)
    context = memory.data("memory_context", max_tokens=10**9)["context"]
    assert "filler" in context and len(context.encode()) <= 28_000
    assert not list((rack.home / "cache").rglob("*.txt"))
    rack.fails("too_large", "memory_save", content="x" * 200_000)
    rack.fails("invalid_arguments", "memory_save", content=" \n")


def test_context_has_pins_then_facts_then_turns(memory):
    pinned = memory.save("oldest")
    memory.save("older"), memory.save("newer"), memory.save("Ann: a turn", kind="transcript")
    memory.data("memory_pin", id=pinned)
    lines = memory.data("memory_context")["context"].splitlines()
    assert [line.split()[-1] for line in lines] == ["oldest", "newer", "older", "turn"]
    assert memory.data("memory_pin", id=pinned, pinned=False)["pinned"] is False
    assert memory.data("memory_context", max_tokens=10)["context"].endswith("newer")


def test_browsing_pages_and_counts(memory):
    ids = [memory.save(f"note {n}", tags=["all", f"half{n % 2}"], type="note", thread=f"t{n // 3}") for n in range(5)]
    page = memory.data("memory_browse", action="list", limit=2, offset=2)
    assert ([row["id"] for row in page["entries"]], page["total"], page["next_offset"]) == ([ids[2], ids[1]], 5, 4)
    assert memory.text("memory_browse", action="tags") == "all (5)\nhalf0 (3)\nhalf1 (2)"
    assert memory.text("memory_browse", action="types", tags="half1") == "note (2)"
    assert memory.text("memory_browse", action="threads") == "t1 (2)\nt0 (3)"


def test_a_hidden_entry_can_come_back(rack, memory):
    saved = memory.save("the sky is green")
    assert memory.found("sky") == [saved]
    rack.ok("memory_forget", id=saved)
    assert memory.found("sky") == [] and "forgotten" in rack.fails("not_found", "memory_get", id=saved)
    assert "green" in rack.text("memory_browse", forgotten=True)
    assert rack.ok("memory_save", content="The sky is green") == {"id": saved, "action": "created"}
    assert memory.found("sky") == [saved]


@pytest.mark.local_store
def test_erasing_leaves_no_byte_while_another_process_has_the_store_open(rack, memory):
    saved = memory.save("the code was qwxzvbnm", key="code", title="jkqvzwpt")
    others = [memory.save(f"filler {number} " * 40) for number in range(150)]
    memory.save("the code is zxqvjkwpl " * 500, key="code")
    assert memory.found("code") == [saved]

    def on_disk():
        files = [path.read_bytes() for path in rack.home.rglob("*") if path.is_file()]
        return {word for word in (b"wxzvbnm", b"kqvzwpt", b"xqvjkwpl") for content in files if word in content}

    assert b"xqvjkwpl" in on_disk()
    assert rack.ok("memory_forget", id=saved, hard=True)["erased"]
    assert on_disk() == set()
    assert memory.found("code") == [] and memory.found("filler 149")[0] == others[-1]


def test_acknowledged_saves_survive_killed_processes(rack):
    acknowledged, servers = {}, [rack.serve() for _ in range(4)]

    def keep_saving(number, server):
        try:
            for count in range(10_000):
                content = f"server {number} note {count}"
                acknowledged[server.data("memory_save", content=content)["id"]] = content
        except (json.JSONDecodeError, OSError):
            pass

    threads = [threading.Thread(target=keep_saving, args=pair) for pair in enumerate(servers)]
    for thread in threads:
        thread.start()
    for number, (server, thread) in enumerate(zip(servers, threads, strict=True)):
        eventually(lambda number=number: f"server {number} note 20" in list(acknowledged.values()))
        server.process.kill(), server.process.wait(), thread.join()
    exported = {row["id"]: row["content"] for row in map(json.loads, rack.cli("memory", "export").stdout.splitlines())}
    assert acknowledged.items() <= exported.items()


def overwrite(path, at, count):
    content = path.read_bytes()
    path.write_bytes(content[:at] + b"\xff" * count + content[at + count :])


def run_sql(path, sql):
    with closing(sqlite3.connect(path)) as database:
        database.execute(sql)


@pytest.mark.parametrize(
    "harm, code, says",
    [
        (lambda path: overwrite(path, 0, 100), "failed", "is damaged"),
        (lambda path: overwrite(path, path.stat().st_size // 4096 // 2 * 4096, 4096), "failed", "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "failed", "is damaged"),
        (lambda path: run_sql(path, "PRAGMA application_id = 7"), "failed", "not toolrack's"),
        (lambda path: run_sql(path, "PRAGMA user_version = 99"), "unsupported", "upgrade toolrack"),
    ],
)
@pytest.mark.local_store
def test_a_damaged_or_newer_store_is_left_alone(rack, harm, code, says):
    rack.cli("memory", "import", stdin="".join(f'{{"content": "note {n} {"word " * 50}"}}\n' for n in range(500)))
    harm(store(rack))
    before = store(rack).read_bytes()
    assert says in rack.fails(code, "memory_save", content="more")
    rack.call("memory_search", query="note")
    assert store(rack).read_bytes() == before


@pytest.mark.local_store
def test_a_server_follows_a_store_that_was_replaced(rack, memory):
    memory.save("first")
    assert memory.found("first")
    for path in store(rack).parent.glob("memory.sqlite*"):
        path.unlink()
    saved = memory.save("second")
    assert rack.ok("memory_get", id=saved)["content"] == "second" and memory.found("first second") == [saved]


@pytest.mark.local_store
def test_secrets_and_memories_stay_out_of_logs_and_other_tools(rack):
    rack.env["SERVICE_KEY"] = "hunter2-hunter2"
    rack.configure("[security]\nsecret_env = ['SERVICE_KEY']")
    rack.ok("memory_save", content="xylophone key hunter2-hunter2")
    stored = b"".join(path.read_bytes() for path in store(rack).parent.glob("memory.sqlite*"))
    assert b"xylophone" in stored and b"hunter2" not in stored
    log = rack.cli("log", "--json").stdout
    assert "memory_save" in log and "xylophone" not in log
    rack.fails("denied", "read", path=str(store(rack)))


def test_saving_a_fact_again_keeps_its_labels_and_takes_new_ones(rack):
    rack.ok("memory_save", content="The port is 80", key="port", title="Harbour")
    rack.ok("memory_forget", id="port")
    rack.ok("memory_save", content="The port is 80", key="port")
    assert "Harbour" in rack.text("memory_get", id="port")
    for kind in ("note", "decision"):
        rack.ok("memory_save", content="We ship on Fridays", type=kind)
    assert "Fridays" in rack.text("memory_search", query="ship", type="decision")
