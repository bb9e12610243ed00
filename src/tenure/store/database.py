"""Connections, and the two kinds of transaction: a snapshot, and a turn at writing."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from time import monotonic
from typing import Any

import msgspec
from sqlalchemy import Connection, Engine, QueuePool, create_engine, make_url
from sqlalchemy.exc import (
    ArgumentError,
    DatabaseError,
    DBAPIError,
    InterfaceError,
    InternalError,
    OperationalError,
    ProgrammingError,
)

from tenure.core.refusal import Refusal, Unreachable, invalid

LOCK_TIMEOUT_SECONDS = 30
_STALLED_WRITER_SECONDS = 300
_BEGIN_IMMEDIATE = "BEGIN IMMEDIATE"
_WRITER_LOCK = int.from_bytes(b"tenure")


class Database:
    """Transactions are begun by hand, because each driver's own way loses the lock or the head."""

    def __init__(self, location: str, *, create: bool = False) -> None:
        if "://" in location or location.lower().startswith(("postgres:", "postgresql:")):
            self.engine = _postgres_engine(location)
            self.name = make_url(location).set(query={}).render_as_string(hide_password=True)
            self._begin_reading = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
            self._begin_writing = (
                "BEGIN ISOLATION LEVEL READ COMMITTED; "
                f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})"
            )
        else:
            self.engine = _sqlite_engine(Path(location).expanduser().absolute(), create)
            self.name = location
            self._begin_reading = "BEGIN"
            self._begin_writing = _BEGIN_IMMEDIATE

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._transaction(self._begin_reading) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Holds the one lock that all writers share. Leaving the block commits durably."""
        with self._transaction(self._begin_writing) as connection:
            yield connection

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            # Handing a connection back to the pool rolls back whatever was not committed.
            with self._begin(begin) as connection:
                yield connection
                connection.exec_driver_sql("COMMIT")
        except DBAPIError as error:
            if type(error) is DatabaseError or isinstance(
                error, OperationalError | InterfaceError | InternalError
            ):
                cause = str(error.orig).splitlines()[0]
                raise Unreachable(f"Cannot use the database {self.name}: {cause}") from error
            raise

    def _begin(self, begin: str, *, retry: bool = True) -> Connection:
        try:
            connection = self.engine.connect()
        except ProgrammingError as error:
            raise invalid(f"The database URL is wrong: {str(error.orig).strip()}.") from None
        try:
            if begin == _BEGIN_IMMEDIATE:
                _take_sqlite_lock(connection)
            else:
                connection.exec_driver_sql(begin)
        except DBAPIError as error:
            connection.close()
            # The pool's connections are all dead after the database server restarts.
            if error.connection_invalidated and retry:
                return self._begin(begin, retry=False)
            raise
        return connection


def _take_sqlite_lock(connection: Connection) -> None:
    """Left to itself, SQLite soon looks only every 100 ms, and misses the gaps in a busy writer."""
    driver: Any = connection.connection.driver_connection
    deadline = monotonic() + LOCK_TIMEOUT_SECONDS
    driver.execute("PRAGMA busy_timeout=8")
    try:
        while True:
            try:
                connection.exec_driver_sql(_BEGIN_IMMEDIATE)
                return
            except OperationalError as error:
                is_busy = getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_BUSY")
                if not is_busy or monotonic() > deadline:
                    raise
    finally:
        driver.execute(f"PRAGMA busy_timeout={LOCK_TIMEOUT_SECONDS * 1000}")


def missing(name: str) -> Refusal:
    return Refusal(
        "not_found",
        f"There is no Tenure database at {name}. "
        "Run `tenure init`, or set TENURE_DB or TENURE_URL.",
    )


def _engine(url: Any, **options: Any) -> Engine:
    return create_engine(
        url,
        isolation_level="AUTOCOMMIT",
        poolclass=QueuePool,
        pool_size=8,
        max_overflow=-1,
        hide_parameters=True,
        json_serializer=lambda value: msgspec.json.encode(value).decode(),
        json_deserializer=msgspec.json.decode,
        **options,
    )


def _postgres_engine(location: str) -> Engine:
    if location.partition("://")[0] not in ("postgresql", "postgres"):
        raise invalid("A database is named by the path of a file, or by a postgresql:// URL.")
    try:
        url = make_url(location).set(drivername="postgresql+psycopg")
        options = (
            f"-c lock_timeout={LOCK_TIMEOUT_SECONDS}s -c synchronous_commit=on "
            f"-c idle_in_transaction_session_timeout={_STALLED_WRITER_SECONDS}s "
            f"{url.query.get('options', '')}"
        )
        return _engine(
            url.update_query_dict({"connect_timeout": "10", **url.query, "options": options})
        )
    except (ArgumentError, ValueError):
        raise invalid("Write the database URL like postgresql://user@host:5432/name.") from None
    except ImportError:
        raise invalid("PostgreSQL needs a driver: pip install 'tenure[postgres]'.") from None


def _sqlite_engine(path: Path, create: bool) -> Engine:
    # Without these, the driver looks for an adapter in vain for each such value that it binds.
    sqlite3.register_adapter(type(None), lambda _: None)
    sqlite3.register_adapter(bool, int)

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{path.as_uri()}?mode=rw", LOCK_TIMEOUT_SECONDS, uri=True, check_same_thread=False
        )
        try:
            connection.executescript(
                "PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON; "
                "PRAGMA temp_store=MEMORY; PRAGMA cache_size=-16000"
            )
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    try:
        if path.is_dir():
            raise invalid(f"{path} is a directory. Name a file in it, such as tenure.db.")
        if create and not (path.exists() and path.stat().st_size):
            path.parent.mkdir(parents=True, exist_ok=True)
            # Whoever can open the file is an administrator.
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            with closing(connect()) as connection:
                connection.execute("PRAGMA journal_mode=WAL")
        if not path.exists():
            raise missing(str(path))
    except (OSError, sqlite3.Error) as error:
        raise invalid(f"Cannot use {path}: {getattr(error, 'strerror', error)}.") from None
    return _engine("sqlite://", creator=connect)
