"""A backup is a SQLite database, whatever it was taken from, so the migrations keep it readable."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, Table, func, select, tuple_

from tenure.core.refusal import Refusal, Unreachable, invalid
from tenure.store import schema
from tenure.store.database import Database
from tenure.store.tables import metadata, site

# Told how many more rows have been copied.
Progress = Callable[[int], object]

_ROWS_AT_ONCE = 5000


def back_up(location: str, file: Path, progress: Progress) -> None:
    """One snapshot, for which no writer waits. The file appears whole or not at all."""
    if file.exists():
        raise Refusal("conflict", f"{file} exists. Nothing was changed; name a new file.")
    with closing(Database(location)) as source, _scratch_beside(file) as partial:
        schema.make_current(source)
        with closing(Database(str(partial), create=True)) as target:
            with source.reading() as snapshot, target.writing() as connection:
                schema.create(connection, target.name)
                _copy(snapshot, connection, progress)
            # So that it is one file, which can be read where nothing can be written.
            with target.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=DELETE")
        partial.rename(file)
        _sync(file.parent)


def restore(file: Path, location: str, progress: Progress) -> None:
    """In one transaction. The backup itself is only read."""
    with (
        _upgraded_copy(file) as source,
        source.reading() as snapshot,
        closing(Database(location, create=True)) as target,
        target.writing() as connection,
    ):
        schema.create(connection, target.name)
        _copy(snapshot, connection, progress)
        # So that a server that finds this in place of its database drops all that it remembers.
        connection.execute(site.update().values(epoch=str(uuid.uuid4())))


def _copy(source: Connection, target: Connection, progress: Progress) -> None:
    for table in metadata.sorted_tables:
        for rows in _pages(source, table):
            target.execute(table.insert(), rows)
            progress(len(rows))
        serial = table.autoincrement_column
        if target.dialect.name == "postgresql" and serial is not None:
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(select(func.setval(sequence, func.max(serial))))


def _pages(connection: Connection, table: Table) -> Iterator[list[dict[str, object]]]:
    key = list(table.primary_key)
    query = first = table.select().order_by(*key).limit(_ROWS_AT_ONCE)
    while rows := [dict(row) for row in connection.execute(query).mappings()]:
        yield rows
        query = first.where(tuple_(*key) > tuple(rows[-1][column.name] for column in key))


@contextmanager
def _upgraded_copy(file: Path) -> Iterator[Database]:
    with tempfile.TemporaryDirectory(prefix="tenure-") as folder:
        try:
            copy = shutil.copyfile(file, Path(folder, "backup.db"))
        except OSError as error:
            raise invalid(f"Cannot read {file}: {error.strerror}.") from None
        with closing(Database(str(copy))) as database:
            database.name = str(file)
            _check_is_whole(database)
            yield database


def _check_is_whole(backup: Database) -> None:
    try:
        schema.make_current(backup)
        with backup.reading() as connection:
            is_whole = connection.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"
    except Unreachable:
        is_whole = False
    except Refusal as refusal:
        if refusal.code != "not_found":
            raise
        is_whole = False
    if not is_whole:
        raise invalid(f"{backup.name} is not a whole backup of Tenure. Nothing was changed.")


@contextmanager
def _scratch_beside(file: Path) -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix=".tenure-", dir=file.parent) as folder:
            yield Path(folder, "partial.db")
    except OSError as error:
        raise invalid(f"Cannot write {file}: {error.strerror}.") from None


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
