"""The database goes away, or fills its disk, under a real server."""

import errno
import sqlite3
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from pathlib import Path

import pytest

from tenure.authority import backups
from tenure.contract.leases import ListLeases
from tenure.core.refusal import Unreachable
from tests.labs.postgres import postgres_server
from tests.labs.servers import answer, until
from tests.site import SMALL_SITE

pytestmark = pytest.mark.services

A_NODE = {"user": "ana", "nodes": 1, "duration": "1h"}
A_SLIVER = {"user": "ana", "memory": "1MiB", "duration": "1h", "reason": "Why not? " * 50}

# The commit of any lease waits here, so that it can be cut off.
SLOW_COMMITS = """
    CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN PERFORM pg_sleep(60); RETURN NULL; END';
    CREATE CONSTRAINT TRIGGER nap AFTER INSERT ON leases INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION nap()
"""


def test_without_postgresql_it_says_so_and_afterwards_it_goes_on(own_postgres, deploy):
    deployment = deploy(own_postgres.new_database(), SMALL_SITE)
    server = deployment.start()
    assert server.post("/v1/leases", **A_NODE).body["nodes"] == ["n1"]
    own_postgres.stop("immediate")
    try:
        for reply in (server.post("/v1/leases", "k", **A_NODE), server.get("/v1/leases")):
            assert (reply.status, reply.code) == (503, "unreachable")
            assert "Cannot use the database" in reply.body["error"]["message"]
        assert (server.get("/readyz").status, server.get("/healthz").status) == (503, 200)
        until(lambda: "WARNING Cannot use the database" in server.log)
    finally:
        own_postgres.start()
    assert server.get("/readyz").status == 200
    assert server.post("/v1/leases", "k", **A_NODE).body["nodes"] == ["n2"]
    until(lambda: "can be used again" in server.log)


@pytest.mark.parametrize("was_kept", [False, True], ids=["undone", "kept"])
def test_a_commit_that_is_cut_off_says_so_and_its_repeat_happens_once(
    own_postgres, deploy, was_kept
):
    deployment = deploy(own_postgres.new_database(), SMALL_SITE)
    server, run = deployment.start(), deployment.run
    assert server.post("/v1/leases", **A_NODE).status == 201
    if was_kept:
        # The commit is made, and then waits for a standby that there is not.
        own_postgres.wait_for_standbys("nobody")
    else:
        run(SLOW_COMMITS)

    sent = server.send("POST", "/v1/leases", A_NODE, "k")
    committing = "FROM pg_stat_activity WHERE wait_event IN ('SyncRep', 'PgSleep')"
    until(lambda: deployment.query(f"SELECT pg_terminate_backend(pid) {committing}"))
    cut_off = answer(sent)
    assert cut_off.status == 503
    assert "may have happened" in cut_off.body["error"]["message"]
    assert len(deployment.site.all(ListLeases())) == 1 + was_kept

    if was_kept:
        own_postgres.wait_for_standbys("")
    else:
        run("DROP FUNCTION nap CASCADE")
    assert server.post("/v1/leases", "k", **A_NODE).body["nodes"] == ["n2"]
    assert server.post("/v1/leases", **A_NODE).body["nodes"] == ["n3"]


def test_a_database_that_is_emptied_gives_503_until_it_is_restored(own_postgres, deploy, tmp_path):
    deployment = deploy(own_postgres.new_database("site"), SMALL_SITE)
    server = deployment.start()
    backups.back_up(deployment.location, tmp_path / "backup", lambda _: None)
    own_postgres.drop_database(deployment.location)
    own_postgres.new_database("site")
    assert [server.get("/readyz").status, server.post("/v1/leases", **A_NODE).status] == [503, 503]
    backups.restore(tmp_path / "backup", deployment.location, lambda _: None)
    assert server.post("/v1/leases", **A_NODE).status == 201


@pytest.fixture
def small_disk():
    """A file system of its own, which takes root to mount."""
    with tempfile.TemporaryDirectory(prefix="tenure-disk-") as folder:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", folder], check=True)
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk, *, but=0):
    filler = disk / "filler"
    with filler.open("wb", buffering=0) as file:
        with pytest.raises(OSError, match=f"Errno {errno.ENOSPC}"):  # noqa: PT012
            while True:
                file.write(bytes(1 << 20))
        file.truncate(file.tell() - but)
    try:
        yield
    finally:
        filler.unlink()


@pytest.fixture
def on_small_disk(small_disk, database_kind):
    with ExitStack() as stack:
        if database_kind == "sqlite":
            yield str(small_disk / "site.db")
        else:
            yield stack.enter_context(postgres_server(within=small_disk)).new_database()


def test_a_full_disk_refuses_writes_and_loses_nothing(small_disk, on_small_disk, deploy):
    deployment = deploy(on_small_disk, SMALL_SITE)
    server, keys, granted = deployment.start(), map(str, count()), []

    def ask_until_refused():
        while (reply := server.post("/v1/leases", key := next(keys), **A_SLIVER)).status == 201:
            granted.append(reply.body["id"])
            assert len(granted) < 1000
        assert (reply.status, reply.code) == (503, "unreachable")
        assert "disk is full" in reply.body["error"]["message"]
        return key

    with filled(small_disk, but=300_000):
        refused = [ask_until_refused() for _ in range(3)]
        assert [lease.id for lease in deployment.site.all(ListLeases())] == granted != []
        assert server.get(f"/v1/leases/{granted[-1]}").status == 200
        assert "disk is full" in server.log

    granted += [server.post("/v1/leases", key, **A_SLIVER).body["id"] for key in refused]
    assert server.get("/v1/check").body["problems"] == []
    server.kill()
    deployment.site.restart()
    assert [lease.id for lease in deployment.site.all(ListLeases())] == granted
    if "://" not in on_small_disk:
        with closing(sqlite3.connect(on_small_disk)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_backup_or_restore_that_fills_a_disk_names_it_and_can_be_repeated(small_disk, site):
    file, restored = small_disk / "backup", str(small_disk / "restored.db")
    with filled(small_disk, but=100_000):
        with pytest.raises(Unreachable, match=f"{file}: database or disk is full"):
            backups.back_up(site.location, file, lambda _: None)
        assert [path.name for path in small_disk.iterdir()] == ["filler"]
    backups.back_up(site.location, file, lambda _: None)
    with filled(small_disk, but=100_000), pytest.raises(Unreachable, match=f"{restored}: .* full"):
        backups.restore(file, restored, lambda _: None)
    backups.restore(file, restored, lambda _: None)
