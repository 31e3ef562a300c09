"""What only a shared database has. The tests that are marked both_stores run on it too."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import BUILD, MODEL, PROJECT, Rack
from databases import PASSWORD, running_postgres
from local_services import eventually, self_signed


@pytest.fixture
def own_postgres():
    """One that a test may stop."""
    with running_postgres(BUILD.parent / "postgres/bin") as postgres:
        yield postgres


def machines(rack, url, count):
    """Each has its own home, and the same path for its workspace."""
    racks = []
    for number in range(count):
        (rack.outside / str(number)).mkdir()
        racks.append(Rack(rack.outside / str(number)))
        racks[-1].work = rack.work
        racks[-1].use_database(url)
    return racks


def logged(rack):
    return [json.loads(line) for line in rack.cli("log", "--json", "-n", "999").stdout.splitlines()]


def test_servers_that_start_at_once_migrate_safely_and_share_everything(rack, postgres):
    racks = machines(rack, postgres.new_database(), 6)

    def work(number):
        racks[number].ok("memory_save", content=f"Fact {number}")
        racks[number].ok("memory_save", content=f"Written by {number}", key="one")
        racks[number].token(f"caller{number}")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    assert len(logged(racks[0])) == 12 and racks[1].ok("memory_browse")["total"] == 7
    assert len(racks[2].cli("token", "list").stdout.splitlines()) == 6
    assert [path for path in (racks[0].home / "state").rglob("*") if path.is_file()] == []


def test_both_stores_rank_alike_and_pgvector_holds_the_embeddings(rack, postgres):
    url = postgres.new_database()
    [shared] = machines(rack, url, 1)
    facts = [
        "Lunch is at noon. " * 50 + "Maria adopted a puppy. " * 40,
        "東京都の天気は晴れです",
        "京都と東北",
        "Use snake_case and C++ in a.b.c",
        "A NUL \0 and \uffff0 stay, " + "x" * 4000,
        *(f"Note {number} about the deployment of service {number % 3}" for number in range(9)),
    ]
    queries = [
        "Who adopted a dog?",
        "東京都",
        "京",
        "deploy*",
        "C++ snake_case",
        "a.b.c",
        "service 2",
        "NUL",
        "x" * 4000,
    ]
    answers = []
    for each in (rack, shared):
        each.configure(f"[embeddings]\npath = '{MODEL}'")
        with each.serve() as server:
            ids = [server.data("memory_save", content=fact, tags=["a\0"])["id"] for fact in facts]
            assert each.cli("memory", "setup").returncode == 0
            assert server.data("memory_get", id=ids[4])["content"] == facts[4]
            found = [server.data("memory_search", query=query, tags=["a"])["results"] for query in queries]
            answers.append([[(ids.index(hit["id"]), round(hit["score"], 2)) for hit in hits] for hits in found])
    assert answers[0] == answers[1] and all(answers[0])
    assert postgres.sql(url, "SELECT DISTINCT toolrack.vector_dims(parts[1]) FROM toolrack.vectors") == "384"


def test_while_the_database_is_away_calls_fail_clearly_and_nothing_is_lost(agent, served, own_postgres):
    url, may_answer = own_postgres.new_database(), threading.Event()
    served.use_database(url)
    agent.model(lambda _: may_answer.wait() and "The answer.", settings="[shell]\nyield_secs = 1")
    server = served.start()
    first = server.used_with(served.token("first"))
    assert first.call("memory_save", content="The kettle is blue")[1]["ok"]
    task = server.call("spawn", prompt="Think")[1]["data"]["task_id"]

    own_postgres.crash()
    may_answer.set()
    assert server.call("task_wait", task_id=task)[1]["error"]["code"] == "unavailable"
    error = server.call("memory_search", query="kettle")[1]["error"]
    assert error["code"] == "unavailable" and "database" in error["message"] and PASSWORD not in error["message"]
    assert first.api("GET", "tools")[0] == 503
    assert server.call("list_files")[1]["ok"]

    own_postgres.start()
    assert "blue" in first.call("memory_search", query="kettle")[1]["text"]
    tools = {"memory_save", "spawn", "task_wait", "memory_search", "list_files"}
    eventually(lambda: tools <= set(own_postgres.sql(url, "SELECT entry->>'tool' FROM toolrack.audit").split()))
    eventually(lambda: served.ok("task_status", task_id=task)["output"] == "The answer.")


def test_a_task_outlasts_a_restart_and_its_result_outlasts_the_server(agent, served, own_postgres):
    url, may_answer = own_postgres.new_database(), threading.Event()
    served.use_database(url)
    agent.model(lambda _: may_answer.wait() and "The answer.")
    server = served.start()
    task = server.call("spawn", prompt="Think")[1]["data"]["task_id"]

    own_postgres.crash(), own_postgres.start()
    assert served.ok("task_status", task_id=task)["status"] == "running"
    eventually(lambda: own_postgres.sql(url, "SELECT 1 FROM pg_locks WHERE classid = 1952543595").strip())

    own_postgres.crash()
    may_answer.set()
    eventually(lambda: list(served.home.glob("state/task-outbox/t*")))
    assert server.call("list_files")[1]["ok"]
    server.process.kill(), server.process.wait()
    own_postgres.start()
    served.start()
    eventually(lambda: "list_files" in own_postgres.sql(url, "SELECT entry->>'tool' FROM toolrack.audit"))
    assert served.ok("task_status", task_id=task)["output"] == "The answer."


def test_a_database_that_hangs_holds_up_only_what_needs_it(rack, own_postgres):
    rack.use_database(own_postgres.new_database())
    with own_postgres.frozen(), rack.serve() as server:
        server.call("list_files")
        assert "no answer" in rack.fails("unavailable", "memory_save", content="Never stored")
    assert [line["tool"] for line in logged(rack)] == ["list_files", "memory_save"]
    assert rack.ok("memory_browse")["total"] == 0


def test_one_command_moves_the_local_stores(rack, postgres):
    state = rack.home / "state"
    (state / "tasks").mkdir(parents=True)
    task = json.loads((PROJECT / "tests/fixtures/task-1.json").read_text())
    (state / "tasks/t1.json").write_text(json.dumps({**task, "workspace": str(rack.work)}))
    shutil.copy(PROJECT / "tests/fixtures/memory-1.sqlite", state / "memory.sqlite")
    shutil.copy(PROJECT / "tests/fixtures/audit-1.jsonl", state / "audit.1.jsonl")
    rack.token("first")

    def everything():
        commands = [("memory", "export", "--forgotten"), ("token", "list"), ("log", "--json")]
        return [rack.cli(*command).stdout for command in commands]

    status, before = rack.ok("task_status", task_id="t1"), everything()
    assert "no database" in rack.cli("store", "move").stderr
    rack.use_database(postgres.new_database())
    assert "1 tasks, 1 tokens" in rack.cli("store", "move").stdout
    assert everything() == before and all(before) and rack.ok("task_status", task_id="t1") == status
    assert "0 memories, 0 tasks, 0 tokens" in rack.cli("store", "move").stdout


def test_a_database_of_format_1_opens_and_a_newer_one_is_left_alone(rack, postgres):
    url = postgres.new_database()
    postgres.run("psql", "-qX", "-v", "ON_ERROR_STOP=1", "-f", PROJECT / "tests/fixtures/database-1.sql", url)
    rack.use_database(url)
    assert logged(rack)[0]["tool"] == "memory_save" and "first" in rack.cli("token", "list").stdout
    assert "kettle is blue" in rack.text("memory_search", query="kettles")
    postgres.sql(url, f"UPDATE toolrack.tasks SET record = replace(record::text, '/project', '{rack.work}')::json")
    assert rack.ok("task_status", task_id="t1")["task_id"] == "t1"
    postgres.sql(url, "UPDATE toolrack.versions SET version = 99 WHERE store = 'memory'")
    assert "upgrade" in rack.fails("unsupported", "memory_save", content="x")


def test_a_wrong_address_is_named_and_no_local_store_takes_its_place(rack, postgres):
    for url, says in (("", "DATABASE_URL"), ("mysql://x", "postgresql://"), (postgres.url("none"), "does not exist")):
        rack.use_database(url)
        assert says in rack.call("memory_save", content="x")["text"]
    assert not (rack.home / "state/memory.sqlite").exists()


def test_a_certificate_is_checked(rack, own_postgres):
    url = own_postgres.new_database()
    _, certificate = self_signed(rack.outside)
    own_postgres.crash()
    own_postgres.start(f"-c ssl=on -c ssl_cert_file={certificate} -c ssl_key_file={rack.outside}/key")
    rack.use_database(url + "?sslmode=verify-full")
    assert "certificate" in rack.fails("unavailable", "memory_browse")
    rack.env["SSL_CERT_FILE"] = str(certificate)
    rack.ok("memory_browse")
