"""A real PostgreSQL with pgvector, on loopback."""

import contextlib
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

PASSWORD = "made-up-password"
numbers = itertools.count()


class Postgres:
    def __init__(self, programs, folder):
        self.programs, self.data = programs, folder / "data"
        # It refuses to run as root. In a user namespace of its own, root's files are another user's.
        self.prefix = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        (folder / "password").write_text(PASSWORD)
        self.run(
            "initdb", self.data, "-U", "test", "-A", "scram-sha-256", f"--pwfile={folder}/password", "-N", "-EUTF8"
        )

    def run(self, program, *words):
        command = [*self.prefix, self.programs / program, *words]
        return subprocess.run(
            command, env={"PATH": os.environ["PATH"]}, check=True, capture_output=True, text=True
        ).stdout

    def start(self, options=""):
        options = f"-p {self.port} -h 127.0.0.1 -k '' {options}"
        self.run("pg_ctl", "start", "-D", self.data, "-o", options, "-l", self.data / "log")

    def crash(self):
        self.run("pg_ctl", "stop", "-D", self.data, "-m", "immediate")

    @contextlib.contextmanager
    def frozen(self):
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

    def url(self, name):
        return f"postgresql://test:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def sql(self, url, text):
        return self.run("psql", "-AtX", "-v", "ON_ERROR_STOP=1", "-c", text, url).strip()

    def new_database(self):
        name = f"test{next(numbers)}"
        self.sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)


@contextlib.contextmanager
def running_postgres(programs):
    folder = Path(tempfile.mkdtemp(prefix="toolrack-test-"))
    postgres = Postgres(programs, folder)
    postgres.start()
    try:
        yield postgres
    finally:
        if (postgres.data / "postmaster.pid").exists():
            postgres.crash()
        shutil.rmtree(folder)
