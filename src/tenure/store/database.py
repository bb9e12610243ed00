"""Connections, and the two kinds of transaction: a snapshot, and a turn at writing."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from time import monotonic
from typing import Any, Literal

from sqlalchemy import Connection
from sqlalchemy.exc import (
    DatabaseError,
    DBAPIError,
    InterfaceError,
    InternalError,
    OperationalError,
    ProgrammingError,
)

from tenure.core.refusal import Refusal, Unreachable, invalid
from tenure.store import watchdog
from tenure.store.engines import (
    LOCK_TIMEOUT_SECONDS,
    is_for_postgres,
    postgres_engine,
    sqlite_engine,
    without_secrets,
)
from tenure.store.pulse import Pulse

_BEGIN_IMMEDIATE = "BEGIN IMMEDIATE"
_MAY_HAVE_HAPPENED = " The write may have happened. Repeat it with the same idempotency key."
_POSTGRES_DISK_FULL = "53100"
_POSTGRES_NO_PRIVILEGE = "42501"
_POSTGRES_NO_TABLE = "42P01"
# PostgreSQL waits for its standby only if something was written. But a turn that writes nothing
# may still answer from an earlier commit, whose own wait was cut short.
_COMMIT_WITH_STANDBY = (
    "SELECT pg_logical_emit_message(true, 'tenure', '') "
    "WHERE current_setting('synchronous_standby_names') <> ''; COMMIT"
)
_CLOCK_TRUSTED_SECONDS = 5
# After a slow failure to connect, those who queued behind it are answered without trying.
_REST_SECONDS = 1


class Database:
    """Transactions are begun by hand, because each driver's own way loses the lock or the head."""

    def __init__(self, location: str, *, create: bool = False) -> None:
        # How often a connection has broken. What answers afterwards may be an older copy.
        self.breaks = 0
        self._watchdog: watchdog.Watchdog | None = None
        self._pulse: Pulse | None = None
        self._clock_read_at, self._clock_offset = -math.inf, 0.0
        self._resting_until, self._complaint = -math.inf, ""
        if is_for_postgres(location):
            self.engine = postgres_engine(location)
            self.name = without_secrets(location)
            self._watchdog, self._pulse = watchdog.Watchdog(self.engine), Pulse(self.engine)
            self._begin_reading = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
            self._begin_writing = (
                "BEGIN ISOLATION LEVEL READ COMMITTED; "
                f"SET LOCAL idle_in_transaction_session_timeout = '{watchdog.STALL_SECONDS}s'; "
                f"SELECT pg_advisory_xact_lock({watchdog.WRITER_LOCK})"
            )
        else:
            self.engine = sqlite_engine(Path(location).expanduser().absolute(), create)
            self.name = location
            self._begin_reading = "BEGIN"
            self._begin_writing = _BEGIN_IMMEDIATE

    def now(self) -> float:
        """The time on the database's machine, so that all servers go by one clock."""
        if self.engine.name == "sqlite":
            return time.time()
        if (asked := monotonic()) > self._clock_read_at + _CLOCK_TRUSTED_SECONDS:
            with self.reading() as connection:
                told = connection.exec_driver_sql("SELECT clock_timestamp()").scalar_one()
                # A late answer makes it slow, never fast: nothing may fall due early.
                self._clock_offset = told.timestamp() - monotonic()
            self._clock_read_at = asked
        return monotonic() + self._clock_offset

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        # Handing a connection back to the pool rolls back whatever was not committed.
        with self.naming_faults(), self._begin(self._begin_reading) as connection:
            yield connection
            connection.exec_driver_sql("COMMIT")

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Holds the one lock that all writers share. Leaving the block commits durably."""
        watching = self._watchdog.watching() if self._watchdog else nullcontext()
        with self.naming_faults(), watching as turn, self._begin(self._begin_writing) as connection:
            if turn:
                turn.driver = connection.connection.driver_connection
            yield connection
            if turn:
                self._commit_on_postgres(connection, turn)
            else:
                connection.exec_driver_sql("COMMIT")

    @contextmanager
    def altering(self) -> Iterator[Connection]:
        """Like `writing`, for a change of schema."""
        if self.engine.name != "sqlite":
            with self.writing() as connection:
                yield connection
            return
        # SQLite alters a table by replacing it, which would delete the rows that refer to it.
        with self.naming_faults(), self.engine.connect() as connection:
            connection.detach()
            connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
            connection.exec_driver_sql(_BEGIN_IMMEDIATE)
            yield connection
            if broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                what = f"A row of {broken.table} refers to none of {broken.parent}"
                raise Refusal("conflict", f"{what} in {self.name}. Nothing was changed.")
            connection.exec_driver_sql("COMMIT")

    @contextmanager
    def naming_faults(self, if_cut_off: str = "") -> Iterator[None]:
        """A fault of the database, and not of the query, becomes `Unreachable`."""
        try:
            yield
        except DBAPIError as error:
            if (
                type(error) is DatabaseError
                or isinstance(error, OperationalError | InterfaceError | InternalError)
                or _state_of(error) in (_POSTGRES_NO_PRIVILEGE, _POSTGRES_NO_TABLE)
            ):
                self.breaks += error.connection_invalidated
                advice = if_cut_off if error.connection_invalidated else ""
                raise Unreachable(self._describe(error) + advice) from error
            raise

    def set_journal_mode(self, mode: Literal["WAL", "DELETE"]) -> None:
        if self.engine.name == "sqlite":
            with self.naming_faults(), self.engine.connect() as connection:
                connection.exec_driver_sql(f"PRAGMA journal_mode={mode}")

    def close(self) -> None:
        if self._watchdog:
            self._watchdog.close()
        if self._pulse:
            self._pulse.close()
        self.engine.dispose()

    def _begin(self, begin: str, *, retry: bool = True) -> Connection:
        connection = self._connect()
        try:
            if begin == _BEGIN_IMMEDIATE:
                _take_sqlite_lock(connection)
            else:
                connection.exec_driver_sql(begin)
        except DBAPIError as error:
            connection.close()
            # The pool's connections are all dead after the database server restarts.
            if error.connection_invalidated and retry:
                self.breaks += 1
                return self._begin(begin, retry=False)
            raise
        return connection

    def _commit_on_postgres(self, connection: Connection, turn: watchdog.Turn) -> None:
        cannot = f"Cannot use the database {self.name}"
        if turn.driver.info.transaction_status.name == "INERROR":
            raise Unreachable(f"{cannot}: it undid the write.")
        turn.committing_since = monotonic()
        try:
            with self.naming_faults(_MAY_HAVE_HAPPENED):
                connection.exec_driver_sql(_COMMIT_WITH_STANDBY)
        except Unreachable as error:
            if turn.lacks_standby:
                cause = f"no standby confirmed the commit in {watchdog.STANDBY_SECONDS} s"
                raise Unreachable(f"{cannot}: {cause}.{_MAY_HAVE_HAPPENED}") from error
            raise

    def _connect(self) -> Connection:
        if (began := monotonic()) < self._resting_until:
            raise Unreachable(self._complaint)
        try:
            return self.engine.connect()
        except ProgrammingError as error:
            raise invalid(f"The database URL is wrong: {str(error.orig).strip()}.") from None
        except OperationalError as error:
            if monotonic() - began > _REST_SECONDS:
                self._complaint = self._describe(error)
                self._resting_until = monotonic() + _REST_SECONDS
            raise

    def _describe(self, error: DBAPIError) -> str:
        cause = str(error.orig).partition("\n")[0].rstrip(".")
        if _state_of(error) == _POSTGRES_DISK_FULL:
            cause = f"its disk is full ({cause})"
        elif _state_of(error) == _POSTGRES_NO_PRIVILEGE:
            cause += ". Connect as the role that owns it"
        return f"Cannot use the database {self.name}: {cause}."


def _state_of(error: DBAPIError) -> str | None:
    return getattr(error.orig, "sqlstate", None)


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
