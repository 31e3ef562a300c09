"""Saving and searching memories: beside the official memory server, and at ten times the size."""

import itertools
import json
import random
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from databases import Postgres, running_postgres
from measure import Row, Setup, medians, require
from stdio_client import StdioClient

VOCABULARY = 20_000
# The model would take most of an hour for all entries, so the others get copies of these entries' vectors.
EMBEDDED = 500


def word(number: int) -> str:
    """A made-up word that no stemmer changes."""
    return "".join("bdfgkmnprv"[int(digit)] + "a" for digit in str(number)) + "x"


def sentences(count: int) -> list[str]:
    """Sixteen words each, as common and as rare as those of a language (Zipf's law)."""
    chance, words = random.Random(1), [word(number) for number in range(VOCABULARY)]
    weights = list(itertools.accumulate(1 / (rank + 10) for rank in range(VOCABULARY)))
    return [" ".join(chance.choices(words, cum_weights=weights, k=16)) for _ in range(count)]


def filled(setup: Setup, name: str, contents: list[str], settings: str = "") -> StdioClient:
    home = setup.scratch / name
    home.mkdir()
    (home / "config.toml").write_text(settings)
    env = {**setup.env, "TOOLRACK_HOME": str(home)}

    def run(command: str, contents: list[str]) -> None:
        lines = "".join(json.dumps({"content": content}) + "\n" for content in contents)
        words = [str(setup.toolrack), "memory", command]
        subprocess.run(words, input=lines, text=True, env=env, cwd=setup.scratch, check=True, capture_output=True)

    run("import", contents[:EMBEDDED])
    if settings:
        run("setup", [])
    run("import", contents[EMBEDDED:])
    with closing(sqlite3.connect(home / "state/memory.sqlite")) as store, store:
        store.execute(
            "INSERT INTO vectors (row, model, data) SELECT entries.row, model, data FROM entries"
            " JOIN vectors ON vectors.row = 1 + entries.row % ?1 WHERE entries.row > ?1",
            [EMBEDDED],
        )
    return StdioClient([setup.toolrack, "serve"], env, setup.scratch)


def save_and_search(setup: Setup) -> Iterator[Row]:
    contents, graph = sentences(10_000), setup.scratch / "graph.jsonl"

    def entity(number: int, content: str) -> dict[str, object]:
        return {"name": f"note{number}", "entityType": "note", "observations": [content]}

    graph.write_text("\n".join(json.dumps({"type": "entity", **entity(*pair)}) for pair in enumerate(contents)))
    server = setup.peers / "node_modules/@modelcontextprotocol/server-memory/dist/index.js"
    numbers = itertools.count(len(contents))
    # The peer matches one substring, so the query is one word that few entries have.
    rare = next(word(n) for n in range(VOCABULARY - 1, 0, -1) if sum(word(n) in text for text in contents) == 5)
    with (
        filled(setup, "home", contents) as toolrack,
        StdioClient(["node", server], {**setup.env, "MEMORY_FILE_PATH": str(graph)}, setup.scratch) as peer,
    ):
        ours, theirs = medians(
            100,
            [
                lambda: require("Saved" in toolrack.text("memory_save", content=f"port {next(numbers)}"), "a save"),
                lambda: require(
                    "port" in peer.text("create_entities", entities=[entity(next(numbers), "port")]), "the peer's save"
                ),
            ],
            writes=True,
        )
        yield Row("Save among 10,000 memories", ours, 1 / 10, "server-memory", theirs)
        ours, theirs = medians(
            100,
            [
                lambda: require(toolrack.text("memory_search", query=rare).count(rare) >= 5, "a search"),
                lambda: require(peer.text("search_nodes", query=rare).count(rare) >= 5, "the peer's search"),
            ],
        )
        yield Row("Lexical search of 10,000 memories", ours, 1 / 3, "server-memory", theirs)


def model_folder(toolrack: Path) -> Path:
    """Where bench/run has put the model."""
    return toolrack.resolve().parent.parent / "model/cache/models/all-MiniLM-L6-v2"


def scale(setup: Setup) -> Iterator[Row]:
    """Each query is five words of one entry, common ones among them. The real model embeds the queries."""
    contents, settings = sentences(100_000), f"[embeddings]\npath = '{model_folder(setup.toolrack)}'"
    with (
        filled(setup, "small", contents[:10_000], settings) as small,
        filled(setup, "large", contents, settings) as large,
    ):
        for kind in ("lexical", "hybrid"):

            def searching(server: StdioClient, kind: str = kind) -> Iterator[None]:
                for content in contents:
                    query = " ".join(content.split()[:5])
                    text = server.text("memory_search", query=query, lexical=kind == "lexical")
                    require(len(text.splitlines()) == 10 + (kind == "lexical"), f"ten {kind} results")
                    yield

            at_small, at_large = medians(100, [searching(small).__next__, searching(large).__next__])
            yield Row(f"{kind.title()} search of 100,000 memories", at_large, 10, "at 10,000", at_small)


def filled_database(setup: Setup, postgres: Postgres, contents: list[str]) -> StdioClient:
    """toolrack saves and embeds the first entries. The others are copied in, with noisy copies of those vectors."""
    url, home = postgres.new_database(), setup.scratch / str(len(contents))
    home.mkdir()
    settings = f"store.url_env = 'DATABASE_URL'\nembeddings.path = '{model_folder(setup.toolrack)}'"
    (home / "config.toml").write_text(settings)
    env = {**setup.env, "TOOLRACK_HOME": str(home), "DATABASE_URL": url}
    lines = "".join(json.dumps({"content": content}) + "\n" for content in contents[:EMBEDDED])
    for command in ("import", "setup"):
        words = [str(setup.toolrack), "memory", command]
        subprocess.run(words, input=lines, text=True, env=env, cwd=setup.scratch, check=True, capture_output=True)

    (home / "rest").write_text("\n".join(contents[EMBEDDED:]))
    (home / "fill.sql").write_text(rf"""
        SET search_path = toolrack, public; SET work_mem = '1GB';
        CREATE TEMPORARY TABLE rest (number bigint GENERATED ALWAYS AS IDENTITY, content text);
        \copy rest (content) FROM '{home}/rest'
        INSERT INTO entries (revision, length, id, is_transcript, project, thread, tags, pinned, forgotten, created,
                             updated, content)
            SELECT {EMBEDDED} + number, length, 'm' || number, false, project, thread, tags, false, false, created,
                   updated, rest.content
            FROM rest, entries WHERE row = 1 ORDER BY number;
        INSERT INTO occurrences
            SELECT word, row, array_agg(place)
            FROM entries, unnest(string_to_array(content, ' ')) WITH ORDINALITY AS words (word, place)
            WHERE row > {EMBEDDED} GROUP BY row, word ORDER BY row;
        SELECT setseed(0.5);
        CREATE TEMPORARY TABLE noise AS
            SELECT number, array_agg(random() * 100 - 50)::vector AS added
            FROM generate_series(0, 2002) AS number, generate_series(1, 384) GROUP BY number;
        INSERT INTO vectors (row, model, parts)
            SELECT entries.row, model, ARRAY[parts[1] + added]
            FROM entries JOIN vectors ON vectors.row = 1 + entries.row % {EMBEDDED}
                JOIN noise ON number = entries.row % 2003
            WHERE entries.row > {EMBEDDED} ORDER BY entries.row;
        VACUUM ANALYZE""")
    postgres.run("psql", "-qX", "-v", "ON_ERROR_STOP=1", "-f", home / "fill.sql", url)
    return StdioClient([setup.toolrack, "serve"], env, setup.scratch)


def scale_in_postgres(setup: Setup) -> Iterator[Row]:
    contents = sentences(1_000_000)

    found: list[bool] = []

    def searching(server: StdioClient) -> Iterator[None]:
        for content in contents:
            text = server.text("memory_search", query=" ".join(content.split()[:5]))
            require(len(text.splitlines()) == 10, f"ten hybrid results, and not {text}")
            found.append(" ".join(content.split()[:5]) in text)
            yield

    with running_postgres(setup.programs("postgres")) as postgres:
        postgres.crash()
        postgres.start("-c shared_buffers=1GB -c max_wal_size=4GB")
        with (
            filled_database(setup, postgres, contents[:100_000]) as small,
            filled_database(setup, postgres, contents) as large,
        ):
            started = time.perf_counter()
            next(searching(large))
            yield Row("A server's first search of 1,000,000 memories", time.perf_counter() - started, None, unit="s")
            at_small, at_large = medians(200, [searching(small).__next__, searching(large).__next__])
            yield Row("Hybrid search of 1,000,000 memories in PostgreSQL", at_large, 3, "at 100,000", at_small)
            yield Row("Queries that found their entry", 100 * sum(found) / len(found), None, unit="%", at_least=90)
            yield Row("The server's memory then", large.memory_mib("VmRSS"), None, unit="MiB")
