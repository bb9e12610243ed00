import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import inspect

from tenure import AddUser, ReleaseLease, ShowLease, WhoAmI
from tenure.authority import Authority, backups
from tenure.core.leases.states import State
from tenure.core.refusal import Refusal, Unreachable
from tenure.store import schema
from tenure.store.database import Database
from tenure.store.seal import unseal
from tenure.store.tables import metadata
from tests.site import Clock, Site
from tests.store.dumps import DUMPS, KEPT_REQUEST, KEY, Dump, rows_in, told_by

ASPECTS = ("columns", "pk_constraint", "foreign_keys", "unique_constraints", "indexes")

# It fails if it runs twice. SQLite must replace `users`, to which many rows refer.
NEXT_MIGRATION = """
import os
import sqlalchemy as sa
from alembic import op

revision, down_revision = "next", "{}"

def upgrade():
    op.create_index("ix_users_full_name", "users", ["full_name"])
    with op.batch_alter_table("users") as users:
        users.alter_column("name_is_login", existing_type=sa.Boolean, nullable=True)
    if os.environ.get("DIE"):
        op.execute("DELETE FROM ledger")
        os.kill(os.getpid(), 9)
"""
UPGRADE = """
import sys
from tenure.store import database, schema
schema.MIGRATIONS, schema.REVISIONS = sys.argv[1], (*schema.REVISIONS, "next")
schema.make_current(database.Database(sys.argv[2]))
"""


def nothing(connection):
    pass


def layout_after(build, location):
    with closing(Database(location, create=True)) as database, database.writing() as connection:
        build(connection)
        found = inspect(connection)
        return {
            (table, aspect): comparable(getattr(found, f"get_{aspect}")(table))
            for table in found.get_table_names()
            for aspect in ASPECTS
        } | {"revision": connection.exec_driver_sql("SELECT * FROM alembic_version").all()}


def comparable(value):
    if isinstance(value, dict):
        return {key: comparable(part) for key, part in value.items()}
    if isinstance(value, list) and all(isinstance(part, dict) for part in value):
        return sorted(map(comparable, value), key=str)
    return str(value)


def test_the_migrations_build_exactly_what_init_does(new_empty_location):
    migrated = layout_after(schema.upgrade, new_empty_location())
    created = layout_after(lambda connection: schema.create(connection, ""), new_empty_location())
    assert migrated == created


def test_every_migration_is_a_known_revision():
    scripts = ScriptDirectory(schema.MIGRATIONS)
    assert tuple(script.revision for script in scripts.walk_revisions())[::-1] == schema.REVISIONS


def within(old, new):
    """`new`, without the fields that have been added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: within(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [within(*pair) for pair in zip(old, new, strict=True)]
    return new


def opened(dump, location):
    return closing(Site(location, Clock(datetime.fromisoformat(dump.about["now"]))))


def expect_whole(dump, site):
    assert within(dump.about["told"], told_by(site)) == dump.about["told"]
    assert site.problems() == []


@pytest.fixture
def newest():
    dump = Dump(DUMPS[-1])
    assert dump.about["revision"] == schema.REVISIONS[-1], "See tests/store/dump_release.py."
    return dump


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    """Call it, and this process is a release with one more migration."""
    folder = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    (folder / "versions/next.py").write_text(NEXT_MIGRATION.format(schema.REVISIONS[-1]))

    def install():
        monkeypatch.setattr(schema, "MIGRATIONS", folder)
        monkeypatch.setattr(schema, "REVISIONS", (*schema.REVISIONS, "next"))

    return install


def test_the_newest_dump_has_rows_in_every_table_and_leases_in_every_state(newest):
    assert set(newest.rows) == set(metadata.tables)
    assert {row["state"] for row in newest.rows["leases"]} == set(State)


@pytest.mark.parametrize("path", DUMPS, ids=lambda path: path.stem)
def test_what_a_release_stored_opens_whole_and_carries_on(path, new_empty_location, location):
    dump = Dump(path)
    with opened(dump, dump.load(new_empty_location())) as site:
        assert layout_after(nothing, site.location) == layout_after(nothing, location)
        expect_whole(dump, site)
        assert site.authority.call(WhoAmI(), dump.about["token"]).admin
        assert site.call(KEPT_REQUEST, key=KEY).id == "active"

        site.advance(minutes=10)
        released = site.call(ReleaseLease(lease="active"))
        assert (released.state, released.charged) == ("ended", 4)
        assert site.call(ShowLease(lease="waiting")).nodes == ["n1"]
        site.call(AddUser(name="newcomer"))
        site.advance(days=2)
        assert site.call(ShowLease(lease="reserved")).end_reason == "expired"
        assert site.problems() == []


def test_an_upgrade_keeps_every_row_happens_once_and_stops_the_older_release(
    newest, new_empty_location, next_release, monkeypatch, tmp_path
):
    location = newest.load(new_empty_location())
    with opened(newest, location) as older:
        older.call(ShowLease(lease="active"))
        next_release()
        backups.back_up(location, tmp_path / "before", lambda _: None)
        assert unseal(copy := shutil.copyfile(tmp_path / "before", tmp_path / "copy"))
        assert rows_in(str(copy)) == rows_in(location) == newest.rows

        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda _: Authority(location).close(), range(2)))
        upgraded = rows_in(location)
        assert {table for table in upgraded if upgraded[table] != newest.rows[table]} == {"site"}

        for request in (ShowLease(lease="active"), AddUser(name="dee")):
            with pytest.raises(Unreachable, match="Restart it with the newest Tenure"):
                older.call(request)
    with opened(newest, location) as site:
        expect_whole(newest, site)

    backups.restore(tmp_path / "before", restored := new_empty_location(), lambda _: None)
    with opened(newest, restored) as site:
        expect_whole(newest, site)

    monkeypatch.undo()
    with pytest.raises(Refusal, match="newer Tenure"):
        Authority(location)
    assert rows_in(location) == upgraded


@pytest.mark.services
def test_an_upgrade_that_is_killed_halfway_changes_nothing(
    newest, new_empty_location, next_release
):
    location = newest.load(new_empty_location())
    layout = layout_after(nothing, location)
    next_release()
    command = [sys.executable, "-c", UPGRADE, schema.MIGRATIONS, location]
    assert subprocess.run(command, env=os.environ | {"DIE": "1"}).returncode == -signal.SIGKILL
    assert (layout_after(nothing, location), rows_in(location)) == (layout, newest.rows)
    with opened(newest, location) as site:
        expect_whole(newest, site)
    assert layout_after(nothing, location)["revision"] == [("next",)]
