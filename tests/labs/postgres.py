"""A throw-away PostgreSQL server on loopback, from Debian's package."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg

from tests.labs.servers import until


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, folder, *, durable, standby_of=None):
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = versions[-1] if versions else shutil.which("initdb")
        if not initdb:
            raise RuntimeError("PostgreSQL is not installed: apt-get install postgresql")
        self._programs = Path(initdb).parent
        self._folder = Path(folder)
        self._port = free_port()
        self._numbers = count()
        self._options = f"-h 127.0.0.1 -p {self._port} -k {folder}" + ("" if durable else " -F")
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        if standby_of:
            source = f"--dbname={standby_of._url('postgres')}"
            self._run("pg_basebackup", source, "-R", "--no-sync", "--checkpoint=fast")
        else:
            self._run("initdb", "--no-sync", "--auth=trust", "--username=tenure", "--encoding=UTF8")

    @property
    def address(self):
        return f"127.0.0.1:{self._port}"

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", self._options)

    def stop(self, mode="fast"):
        """After `immediate`, it must recover from its log as after a crash."""
        self._run("pg_ctl", "stop", f"--mode={mode}")

    def promote(self):
        self._run("pg_ctl", "promote", "--wait")

    def wait_for_standbys(self, names):
        """From now on, in each commit."""
        setting = "synchronous_standby_names"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"ALTER SYSTEM SET {setting} = '{names}'")
            connection.execute("SELECT pg_reload_conf()")
            until(lambda: connection.execute(f"SHOW {setting}").fetchone() == (names,))
            # The checkpointer is the one that tells the others.
            connection.execute("CHECKPOINT")

    @contextmanager
    def frozen(self):
        """Its connections stay open, and new ones are accepted by the kernel alone."""
        first = (self._folder / "data" / "postmaster.pid").read_text().split()[0]
        os.kill(int(first), signal.SIGSTOP)
        children = Path(f"/proc/{first}/task/{first}/children")
        try:
            for child in children.read_text().split():
                os.kill(int(child), signal.SIGSTOP)
            yield
        finally:
            for process in (*children.read_text().split(), first):
                os.kill(int(process), signal.SIGCONT)

    def new_database(self, name=None, *, copy_of="template1"):
        """The URL of a database, empty by default."""
        name = name or f"site{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {copy_of}")
        return self._url(name)

    def drop_database(self, url):
        """Files are far quicker to delete while they are still only in memory."""
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _url(self, name):
        return f"postgresql://tenure@{self.address}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments, "-D", self._folder / "data"]
        subprocess.run(
            command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL
        )


@contextmanager
def postgres_server(*, durable=False, within=None, standby_of=None):
    """`durable` only changes how long a commit takes: no test kills the machine."""
    with tempfile.TemporaryDirectory(prefix="tenure-postgres-", dir=within) as folder:
        server = Postgres(folder, durable=durable, standby_of=standby_of)
        server.start()
        try:
            yield server
        finally:
            if Path(folder, "data", "postmaster.pid").exists():
                server.stop()
