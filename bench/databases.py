"""A real PostgreSQL with pgvector, on loopback, for the benchmark and the tests."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from local_services import free_port

PASSWORD = "made-up-password"
numbers = itertools.count()


class Postgres:
    def __init__(self, programs: Path, folder: Path):
        self.programs, self.data = programs, folder / "data"
        # It refuses to run as root. In a user namespace of its own, root's files are another user's.
        self.prefix = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
        self.port = free_port()
        (folder / "password").write_text(PASSWORD)
        self.run(
            "initdb", self.data, "-U", "test", "-A", "scram-sha-256", f"--pwfile={folder}/password", "-N", "-EUTF8"
        )

    def run(self, program: str, *words: str | Path) -> str:
        command: list[str | Path] = [*self.prefix, self.programs / program, *words]
        return subprocess.run(
            command, env={"PATH": os.environ["PATH"]}, check=True, capture_output=True, text=True
        ).stdout

    def start(self, options: str = "") -> None:
        options = f"-p {self.port} -h 127.0.0.1 -k '' {options}"
        self.run("pg_ctl", "start", "-D", self.data, "-o", options, "-l", self.data / "log")

    def crash(self) -> None:
        self.run("pg_ctl", "stop", "-D", self.data, "-m", "immediate")

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        """As if the network dropped its packets."""
        first = (self.data / "postmaster.pid").read_text().split()[0]
        processes = [first, *Path(f"/proc/{first}/task/{first}/children").read_text().split()]
        for process in processes:
            os.kill(int(process), signal.SIGSTOP)
        try:
            yield
        finally:
            for process in reversed(processes):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(process), signal.SIGCONT)

    def url(self, name: str) -> str:
        return f"postgresql://test:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def sql(self, url: str, text: str) -> str:
        return self.run("psql", "-AtX", "-v", "ON_ERROR_STOP=1", "-c", text, url).strip()

    def new_database(self) -> str:
        name = f"test{next(numbers)}"
        self.sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)


@contextlib.contextmanager
def running_postgres(programs: Path) -> Iterator[Postgres]:
    folder = Path(tempfile.mkdtemp(prefix="toolrack-test-"))
    postgres = Postgres(programs, folder)
    postgres.start()
    try:
        yield postgres
    finally:
        if (postgres.data / "postmaster.pid").exists():
            postgres.crash()
        shutil.rmtree(folder)
