import sqlite3
import stat
import traceback
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import MetaData

from tenure.authority import Authority
from tenure.contract.users import WhoAmI
from tenure.core.refusal import Refusal, Unreachable
from tenure.store.database import Database

PASSWORD = "s3cr3t-word"

opening_or_creating = pytest.mark.parametrize(
    "attempt", [Authority, Authority.create], ids=["open", "create"]
)


def failure(attempt, location):
    with pytest.raises((Refusal, Unreachable)) as caught:
        attempt(str(location))
    return caught.value


def run(location, statement):
    with closing(Database(location, create=True)) as database, database.writing() as connection:
        connection.exec_driver_sql(statement)


def contents(location):
    """A file's bytes, or a PostgreSQL database's rows."""
    if "://" not in location:
        return Path(location).read_bytes()
    found = MetaData()
    with closing(Database(location)) as database, database.reading() as connection:
        found.reflect(connection)
        return {name: connection.execute(t.select()).all() for name, t in found.tables.items()}


def test_a_new_database_opens_and_knows_its_first_token(new_empty_location):
    location = new_empty_location()
    token = Authority.create(location)
    with Authority(location) as authority:
        assert authority.call(WhoAmI(), token).admin


def test_a_database_from_a_newer_release_is_refused_untouched(location):
    run(location, "UPDATE alembic_version SET version_num = '9999'")
    before = contents(location)
    refusal = failure(Authority, location)
    assert (refusal.code, "newer Tenure" in refusal.message) == ("conflict", True)
    assert contents(location) == before


def test_a_second_create_changes_nothing(location):
    before = contents(location)
    refusal = failure(Authority.create, location)
    assert (refusal.code, "already a Tenure database" in refusal.message) == ("conflict", True)
    assert contents(location) == before


def test_opening_what_is_not_there_says_to_run_init(new_empty_location):
    refusal = failure(Authority, new_empty_location())
    assert (refusal.code, "tenure init" in refusal.message) == ("not_found", True)


def test_only_create_makes_a_file_and_only_its_owner_may_read_it(tmp_path):
    path = tmp_path / "new folder" / "site?#%20é.db"
    failure(Authority, path)
    assert list(tmp_path.iterdir()) == []
    Authority.create(str(path))
    assert list(path.parent.iterdir()) == [path]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_an_empty_file_is_no_database_until_it_is_created(tmp_path):
    path = tmp_path / "site.db"
    path.touch()
    assert failure(Authority, path).code == "not_found"
    assert path.read_bytes() == b""
    Authority.create(str(path))
    Authority(str(path)).close()


@opening_or_creating
def test_a_file_that_is_not_a_database_is_named_and_left_alone(tmp_path, attempt):
    path = tmp_path / "site.yaml"
    path.write_text("users: [ana, ben]\n" * 100)
    message = str(failure(attempt, path))
    assert str(path) in message
    assert "not a database" in message
    assert path.read_text() == "users: [ana, ben]\n" * 100
    assert list(tmp_path.iterdir()) == [path]


@opening_or_creating
def test_a_directory_is_named_as_one(tmp_path, attempt):
    folder = tmp_path / "data"
    folder.mkdir()
    message = str(failure(attempt, folder))
    assert str(folder) in message
    assert "directory" in message.replace(str(folder), "")
    assert list(folder.iterdir()) == []


@opening_or_creating
@pytest.mark.parametrize(
    "statements",
    [
        ["CREATE TABLE recipes (name TEXT)"],
        ["CREATE TABLE journal (entry TEXT)"],
        [
            "CREATE TABLE recipes (name TEXT)",
            "CREATE TABLE alembic_version (version_num TEXT)",
            "INSERT INTO alembic_version VALUES ('0001')",
        ],
    ],
    ids=["plain", "with a journal", "under Alembic"],
)
def test_another_programs_database_is_left_alone(new_empty_location, attempt, statements):
    location = new_empty_location()
    for statement in statements:
        run(location, statement)
    before = contents(location)
    message = failure(attempt, location).message
    assert "no Tenure database" in message or "another program" in message
    assert contents(location) == before


@opening_or_creating
def test_another_programs_file_keeps_its_journal_mode(tmp_path, attempt):
    path = tmp_path / "recipes.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE recipes (name TEXT)")
    before = path.read_bytes()
    failure(attempt, path)
    assert path.read_bytes() == before


@opening_or_creating
@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ana:{password}@/site?host={folder}",
        "postgresql://ana@/site?host={folder}&password={password}",
        "postgresql://ana:{password}@:port/site?host={folder}",
        "postgresql://ana:{password}@/site?host={folder}&no_such_option=1",
        "mysql://ana:{password}@/site?host={folder}",
        "postgresql:/ana:{password}@/site",
        "postgresql://ana:p@{password}@/site?host={folder}",
        "postgresql://ana:1/{password}@/site?host={folder}",
        "postgresql://ana:{password}%@/site?host={folder}",
        "postgresql://ana:{password}%FF@/site?host={folder}",
        "host=nowhere dbname=site password={password}",
    ],
)
def test_a_password_is_never_shown(tmp_path, monkeypatch, attempt, url):
    """The host is an empty folder, where no server has a socket."""
    monkeypatch.chdir(tmp_path)
    error = failure(attempt, url.format(password=PASSWORD, folder=tmp_path))
    assert PASSWORD not in "".join(traceback.format_exception(error))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.services
def test_a_server_that_answers_does_not_show_the_password_either(postgres):
    location = postgres.new_database().replace("tenure@", f"tenure:{PASSWORD}@")
    errors = [failure(Authority, location), failure(Authority, f"{location}_missing")]
    Authority.create(location)
    errors.append(failure(Authority.create, location))
    for error in errors:
        assert "127.0.0.1" in str(error)
        assert PASSWORD not in str(error)


def as_superuser(postgres, statement):
    """Gives the URL of the server, with no database."""
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)
    postgres.drop_database(url)
    return url.rpartition("/")[0]


@pytest.mark.services
@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_that_cannot_hold_every_name_is_refused(postgres, encoding):
    name = encoding.lower()
    made = f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0"
    url = f"{as_superuser(postgres, made)}/{name}"
    assert f"has the encoding {encoding}" in failure(Authority.create, url).message
    assert failure(Authority, url).code == "not_found"


@pytest.mark.services
def test_a_role_that_does_not_own_the_database_is_told_so(postgres):
    as_superuser(postgres, "CREATE ROLE guest LOGIN")
    own = postgres.new_database()
    guests = own.replace("tenure@", "guest@")
    assert "the role that owns it" in str(failure(Authority.create, guests))
    Authority.create(own)
    assert "the role that owns it" in str(failure(Authority, guests))


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_a_copy_made_by_another_tool_gets_a_write_ahead_log(location, tmp_path):
    with closing(sqlite3.connect(location)) as connection:
        connection.execute("VACUUM INTO ?", [str(tmp_path / "copy.db")])
    Authority(str(tmp_path / "copy.db")).close()
    with closing(sqlite3.connect(tmp_path / "copy.db")) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
