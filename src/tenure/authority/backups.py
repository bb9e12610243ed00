"""A backup is a SQLite database, whatever it was taken from, so the migrations keep it readable."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, MetaData, Table, func, select, tuple_

from tenure.core.refusal import Refusal, Unreachable, invalid
from tenure.formats.files import open_bytes
from tenure.store import schema
from tenure.store.database import Database
from tenure.store.engines import unmerged_log
from tenure.store.seal import seal, unseal

# Told how many more rows have been copied.
Progress = Callable[[int], object]
# Gives a table's rows, some at a time.
Pages = Callable[[Table], Iterable[list[dict[str, object]]]]

_ROWS_AT_ONCE = 5000


def back_up(location: str, file: Path, progress: Progress) -> None:
    """One snapshot, for which no writer waits. The file appears whole or not at all.

    The database is not upgraded first, so the release that wrote it can restore the backup.
    """
    if os.path.lexists(file):
        raise _exists(file)
    with closing(Database(location)) as source, _scratch_beside(file) as partial:
        with source.reading() as snapshot, closing(Database(str(partial), create=True)) as target:
            revision, target.name = schema.revision_of(snapshot, source.name), str(file)
            # So that it is one file, which can be read where nothing can be written.
            target.set_journal_mode("DELETE")
            with target.writing() as connection:
                tables = schema.create(connection, target.name, revision)
                fill(connection, tables, _pages_of(source, snapshot, progress))
        seal(partial)
        # The name may have been taken meanwhile. Not every file system has hard links.
        file.touch(0o600, exist_ok=False)
        partial.replace(file)
        _sync(file.parent)


def restore(file: Path, location: str, progress: Progress) -> None:
    """In one transaction. The backup itself is only read."""
    with (
        _upgraded_copy(file) as source,
        source.reading() as snapshot,
        closing(Database(location, create=True)) as target,
        target.writing() as connection,
    ):
        tables = schema.create(connection, target.name)
        fill(connection, tables, _pages_of(source, snapshot, progress))
        schema.begin_epoch(connection)


def fill(target: Connection, tables: MetaData, pages_of: Pages) -> None:
    for table in tables.sorted_tables:
        for rows in pages_of(table):
            target.execute(table.insert(), rows)
        serial = table.autoincrement_column
        if target.dialect.name == "postgresql" and serial is not None:
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(select(func.setval(sequence, func.max(serial))))


def _pages_of(source: Database, snapshot: Connection, progress: Progress) -> Pages:
    def pages(table: Table) -> Iterator[list[dict[str, object]]]:
        key = list(table.primary_key)
        query = first = table.select().order_by(*key).limit(_ROWS_AT_ONCE)
        # Else the target, whose transaction is the inner one, would be blamed.
        with source.naming_faults():
            while rows := [dict(row) for row in snapshot.execute(query).mappings()]:
                yield rows
                progress(len(rows))
                query = first.where(tuple_(*key) > tuple(rows[-1][column.name] for column in key))

    return pages


@contextmanager
def _upgraded_copy(file: Path) -> Iterator[Database]:
    if log := unmerged_log(file):
        raise invalid(
            f"{file} is a database whose latest writes are in {log.name}, not a backup. "
            "Name it in TENURE_DB, and run `tenure backup`."
        )
    with tempfile.TemporaryDirectory(prefix="tenure-") as folder:
        copy = Path(folder, "backup.db")
        try:
            with open_bytes(file, sys.maxsize) as source, copy.open("wb") as target:
                shutil.copyfileobj(source, target)
        except OSError as error:
            where = f"{Path(folder).parent} (TMPDIR)"
            raise invalid(f"Cannot copy {file} to {where}: {error.strerror}.") from None
        if not unseal(copy):
            raise _not_whole(str(file))
        with closing(Database(str(copy))) as database:
            database.name = str(file)
            _check_is_whole(database)
            schema.make_current(database)
            yield database


def _check_is_whole(backup: Database) -> None:
    try:
        with backup.reading() as connection:
            schema.revision_of(connection, backup.name)
            ask = connection.exec_driver_sql
            # Unlike the quick check, this holds each row against its indexes.
            is_whole = ask("PRAGMA integrity_check").scalar() == "ok"
            is_whole = is_whole and not ask("PRAGMA foreign_key_check").first()
    except Unreachable:
        is_whole = False
    except Refusal as refusal:
        if refusal.code != "not_found":
            raise
        is_whole = False
    if not is_whole:
        raise _not_whole(backup.name)


def _not_whole(name: str) -> Refusal:
    return invalid(f"{name} is not a whole backup of Tenure. Nothing was changed.")


def _exists(file: Path) -> Refusal:
    return Refusal("conflict", f"{file} exists. Nothing was changed; name a new file.")


@contextmanager
def _scratch_beside(file: Path) -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix=".tenure-", dir=file.parent) as folder:
            yield Path(folder, "partial.db")
    except FileExistsError:
        raise _exists(file) from None
    except OSError as error:
        raise invalid(f"Cannot write {file}: {error.strerror}.") from None


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
