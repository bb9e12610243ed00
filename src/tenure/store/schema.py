"""Creating the tables, and bringing an older release's up to date."""

import uuid
from pathlib import Path

from sqlalchemy import (
    JSON,
    Column,
    Connection,
    MetaData,
    PrimaryKeyConstraint,
    String,
    Table,
    inspect,
)

from tenure.core.refusal import Refusal, Unreachable, invalid
from tenure.store.database import Database
from tenure.store.engines import missing
from tenure.store.tables import metadata, site

# Oldest first. Listed here so that opening a current database need not import Alembic.
REVISIONS: tuple[str, ...] = ("0001",)
MIGRATIONS = Path(__file__).with_name("migrations")

_version = Table(
    "alembic_version",
    MetaData(),
    Column("version_num", String(32), nullable=False),
    PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)
# Every release has these.
_OURS = {_version.name, "journal", "leases"}


def create(connection: Connection, name: str, revision: str | None = None) -> MetaData:
    """Gives the tables that it made: this release's, unless an older `revision` is named."""
    if found := inspect(connection).get_table_names():
        what = "a Tenure database" if _OURS.issubset(found) else "another program's tables"
        raise Refusal("conflict", f"There is already {what} at {name}. Nothing was changed.")
    if connection.dialect.name == "postgresql":
        _check_encoding(connection, name)
    if revision and revision != REVISIONS[-1]:
        upgrade(connection, revision)
        return tables_in(connection)
    metadata.create_all(connection, checkfirst=False)
    _version.create(connection)
    connection.execute(_version.insert(), {"version_num": REVISIONS[-1]})
    return metadata


def _check_encoding(connection: Connection, name: str) -> None:
    """Any other would refuse some people's names, or miscount their letters."""
    if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
        raise invalid(
            f"{name} has the encoding {encoding}, and Tenure needs UTF8. "
            "Make it with `createdb --encoding UTF8 --locale C.UTF-8 --template template0`."
        )


def make_current(database: Database) -> None:
    with database.reading() as connection:
        if revision_of(connection, database.name) == REVISIONS[-1]:
            return
    with database.altering() as connection:
        if revision_of(connection, database.name) != REVISIONS[-1]:
            upgrade(connection)
            begin_epoch(connection)


def upgrade(connection: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)


def begin_epoch(connection: Connection) -> None:
    """Makes each running server drop all that it remembers, and look at the revision again."""
    connection.execute(site.update().values(epoch=str(uuid.uuid4())))


def revision_of(connection: Connection, name: str) -> str:
    if not _OURS.issubset(inspect(connection).get_table_names()):
        raise missing(name)
    revision: str | None = connection.execute(_version.select()).scalar()
    if revision is None:
        raise missing(name)
    if revision not in REVISIONS:
        raise Refusal(
            "conflict",
            f"The database {name} was written by a newer Tenure (schema {revision}; this one knows "
            f"up to {REVISIONS[-1]}). Nothing was changed. Upgrade Tenure to open it.",
        )
    return revision


class Guard:
    """Stops a process whose database another release has upgraded, for one query in each epoch."""

    def __init__(self) -> None:
        self._revision = REVISIONS[-1]
        self._epoch: str | None = None

    def check(self, connection: Connection, epoch: str) -> None:
        if epoch == self._epoch:
            return
        if (revision := connection.execute(_version.select()).scalar_one()) != self._revision:
            raise Unreachable(
                f"The database now has schema {revision}, and this process needs {self._revision}. "
                "Nothing was changed. Restart it with the newest Tenure."
            )
        self._epoch = epoch


def tables_in(connection: Connection) -> MetaData:
    found = MetaData()
    found.reflect(connection, only=lambda name, _: name != _version.name)
    for table in found.tables.values():
        for column in table.columns:
            if isinstance(column.type, JSON):
                column.type.none_as_null = True
    return found
