"""Creating the tables, and bringing an older release's up to date."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, PrimaryKeyConstraint, String, Table, inspect

from tenure.core.refusal import Refusal
from tenure.store.database import Database, missing
from tenure.store.tables import metadata

# Oldest first. Listed here so that opening a current database need not import Alembic.
REVISIONS = ("0001",)

_version = Table(
    "alembic_version",
    MetaData(),
    Column("version_num", String(32), nullable=False),
    PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)
# Every release has these.
_OURS = {_version.name, "journal", "leases"}


def create(connection: Connection, name: str) -> None:
    if found := inspect(connection).get_table_names():
        what = "a Tenure database" if _OURS.issubset(found) else "another program's tables"
        raise Refusal("conflict", f"There is already {what} at {name}. Nothing was changed.")
    metadata.create_all(connection, checkfirst=False)
    _version.create(connection)
    connection.execute(_version.insert(), {"version_num": REVISIONS[-1]})


def make_current(database: Database) -> None:
    with database.reading() as connection:
        if _revision(connection, database.name) == REVISIONS[-1]:
            return
    with database.writing() as connection:
        _revision(connection, database.name)
        upgrade(connection)


def upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    scripts = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", scripts.replace("%", "%%"))
    command.upgrade(config, "head")


def _revision(connection: Connection, name: str) -> str:
    if not _OURS.issubset(inspect(connection).get_table_names()):
        raise missing(name)
    revision: str = connection.execute(_version.select()).scalar_one()
    if revision not in REVISIONS:
        raise Refusal(
            "conflict",
            f"The database {name} was written by a newer Tenure (schema {revision}; this one knows "
            f"up to {REVISIONS[-1]}). Nothing was changed. Upgrade Tenure to open it.",
        )
    return revision
