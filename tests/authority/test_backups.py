import gzip
import random
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from tenure import AddUser, ExportSite, ListJournal, ListLeases, ReleaseLease
from tenure.authority import Authority, backups
from tenure.core.refusal import Refusal
from tenure.store.seal import unseal
from tests.site import Site
from tests.store.dumps import DUMPS, Dump, rows_in


def quietly(rows):
    pass


def everything(site):
    return site.call(ExportSite()), site.all(ListLeases(all=True)), site.all(ListJournal())


@pytest.fixture
def file(site, tmp_path):
    site.call(ReleaseLease(lease=site.lease(nodes=1).id))
    site.lease(nodes=2)
    site.token("ana")
    site.advance(minutes=30)
    backups.back_up(site.location, tmp_path / "backup", quietly)
    return tmp_path / "backup"


@pytest.mark.parametrize("into", ["its own kind", "sqlite"])
def test_a_restored_site_is_the_same_and_carries_on(site, file, into, new_empty_location, tmp_path):
    location = str(tmp_path / "restored.db") if into == "sqlite" else new_empty_location()
    backups.restore(file, location, quietly)
    with closing(Site(location, site.clock)) as restored:
        assert everything(restored) == everything(site)
        restored.authority.call(ListLeases(), site.token("ana"))
        restored.call(AddUser(name="newcomer"))
        restored.lease(nodes=1)
        assert restored.problems() == []


def test_writes_during_a_backup_neither_wait_nor_show_in_it(site, tmp_path, monkeypatch):
    monkeypatch.setattr(backups, "_ROWS_AT_ONCE", 2)
    before = everything(site)
    backups.back_up(site.location, tmp_path / "backup", lambda _: site.lease(memory="1MiB"))
    assert site.all(ListLeases())
    backups.restore(tmp_path / "backup", str(tmp_path / "restored.db"), quietly)
    with closing(Site(str(tmp_path / "restored.db"), site.clock)) as restored:
        assert everything(restored) == before


def test_a_backup_is_one_private_file_and_is_never_overwritten(site, file):
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert [path.name for path in file.parent.iterdir() if "site" not in path.name] == ["backup"]
    with pytest.raises(Refusal, match="exists"):
        backups.back_up(site.location, file, quietly)


def test_a_file_that_appears_during_a_backup_is_kept(site, tmp_path):
    file = tmp_path / "backup"
    with pytest.raises(Refusal, match="exists"):
        backups.back_up(site.location, file, lambda _: file.write_text("another's"))
    assert file.read_text() == "another's"


def test_a_backup_is_not_opened_as_a_database(file):
    before = file.read_bytes()
    with pytest.raises(Refusal, match="is a backup"):
        Authority(str(file))
    assert file.read_bytes() == before


def test_a_gzipped_backup_restores(site, file, tmp_path):
    file.write_bytes(gzip.compress(file.read_bytes()))
    backups.restore(file, str(tmp_path / "restored.db"), quietly)
    with closing(Site(str(tmp_path / "restored.db"), site.clock)) as restored:
        assert everything(restored) == everything(site)


def test_an_interrupted_backup_leaves_nothing(site, tmp_path):
    def interrupt(rows):
        raise KeyboardInterrupt

    (tmp_path / "out").mkdir()
    with pytest.raises(KeyboardInterrupt):
        backups.back_up(site.location, tmp_path / "out" / "backup", interrupt)
    assert list((tmp_path / "out").iterdir()) == []


def test_a_restore_never_replaces_a_database(site, file):
    with pytest.raises(Refusal, match="already a Tenure database"):
        backups.restore(file, site.location, quietly)


@pytest.mark.parametrize("kept", [0, 50, 20_000])
def test_a_backup_that_was_cut_short_creates_nothing(file, tmp_path, kept):
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(Refusal, match="not a whole backup"):
        backups.restore(file, str(tmp_path / "restored.db"), quietly)
    assert not (tmp_path / "restored.db").exists()


def test_a_backup_with_a_flipped_bit_creates_nothing(file, tmp_path):
    whole, in_the_seal = file.read_bytes(), (60, 68)
    for at in (*in_the_seal, *random.Random(0).sample(range(100, len(whole)), 20)):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(Refusal, match="not a whole backup"):
            backups.restore(file, str(tmp_path / "restored.db"), quietly)
    assert not (tmp_path / "restored.db").exists()


@pytest.mark.parametrize("rows", ["users WHERE name = 'ana'", "alembic_version"])
def test_a_copy_with_no_checksum_that_has_lost_rows_creates_nothing(file, tmp_path, rows):
    assert unseal(file)
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute(f"DELETE FROM {rows}")
    with pytest.raises(Refusal, match="not a whole backup"):
        backups.restore(file, str(tmp_path / "restored.db"), quietly)
    assert not (tmp_path / "restored.db").exists()


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_a_database_in_use_is_not_taken_for_a_backup(site, tmp_path):
    with pytest.raises(Refusal, match="latest writes are in"):
        backups.restore(Path(site.location), str(tmp_path / "restored.db"), quietly)


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_the_log_of_a_database_that_was_moved_aside_is_kept(site, file, tmp_path):
    writes, log = Path(f"{site.location}-wal").read_bytes(), tmp_path / "moved.db-wal"
    log.write_bytes(writes)
    with pytest.raises(Refusal, match=r"moved\.db-wal has the latest writes"):
        backups.restore(file, str(tmp_path / "moved.db"), quietly)
    assert (log.read_bytes(), (tmp_path / "moved.db").exists()) == (writes, False)


@pytest.mark.services
def test_every_row_survives_a_move_to_postgresql_and_back(postgres, tmp_path):
    first = Dump(DUMPS[-1]).load(str(tmp_path / "first.db"))
    Authority(first).close()
    source = first
    for number, target in enumerate((postgres.new_database(), str(tmp_path / "last.db"))):
        backups.back_up(source, tmp_path / f"backup{number}", quietly)
        backups.restore(tmp_path / f"backup{number}", target, quietly)
        source = target
    before, after = rows_in(first), rows_in(source)
    assert before["site"][0].pop("epoch") != after["site"][0].pop("epoch")
    assert before == after
