"""Telling a writer that has stalled from one that is busy, on PostgreSQL.

PostgreSQL ends a write transaction that says nothing for `STALL_SECONDS`, so that a frozen process
cannot keep the lock. A thread speaks for a writer that is only computing, and freezes with it.
The same thread stops waiting for a commit that no standby confirms, for which there is no timeout.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from threading import Event, Lock, Thread
from time import monotonic
from typing import Any

from sqlalchemy import Engine, text
from sqlalchemy.exc import DBAPIError

from tenure.store.pulse import cut_off

WRITER_LOCK = int.from_bytes(b"tenure")
STALL_SECONDS = 10
STANDBY_SECONDS = 30
# A turn that is still computing by now is taken to be in a loop.
_LONGEST_TURN_SECONDS = 600

# PostgreSQL's own timer does not run in the middle of a batch of rows, going either way.
_END_STALLED_HOLDER = text("""
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND datname = current_database()
        AND (classid::bigint << 32 | objid::bigint) = :lock AND wait_event_type = 'Client'
        AND state_change < clock_timestamp() - make_interval(secs => :seconds)
""")
_AWAITING_STANDBY = text("SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'")


@dataclass(eq=False)
class Turn:
    began: float = field(default_factory=monotonic)
    # The driver's connection, once it has the lock.
    driver: Any = None
    committing_since: float = math.inf
    lacks_standby: bool = False


class Watchdog:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._turns: set[Turn] = set()
        self._lock = Lock()
        self._closed = Event()
        self._thread = Thread(target=self._watch, name="tenure-watchdog", daemon=True)

    @contextmanager
    def watching(self) -> Iterator[Turn]:
        turn = Turn()
        with self._lock:
            self._turns.add(turn)
            if not self._thread.ident:
                self._thread.start()
        try:
            yield turn
        finally:
            with self._lock:
                self._turns.remove(turn)

    def close(self) -> None:
        self._closed.set()
        if self._thread.ident:
            self._thread.join()

    def _watch(self) -> None:
        pause = STALL_SECONDS / 10
        while not self._closed.wait(pause):
            with self._lock:
                slow = [t for t in self._turns if pause < monotonic() - t.began]
                for turn in slow:
                    if turn.driver and monotonic() - turn.began < _LONGEST_TURN_SECONDS:
                        _speak(turn.driver)
            if any(turn.driver is None for turn in slow):
                self._end_stalled_holder()
            if overdue := [t for t in slow if monotonic() - t.committing_since > STANDBY_SECONDS]:
                self._give_up_on_standby(overdue)

    def _give_up_on_standby(self, overdue: list[Turn]) -> None:
        """Only our end is cut, so PostgreSQL hides the commit until a standby has it."""
        import psycopg

        with suppress(DBAPIError, psycopg.Error), self._engine.connect() as connection:
            awaiting = set(connection.scalars(_AWAITING_STANDBY))
            with self._lock:
                for turn in self._turns.intersection(overdue):
                    if turn.driver.info.backend_pid in awaiting:
                        turn.lacks_standby = True
                        cut_off(turn.driver)

    def _end_stalled_holder(self) -> None:
        # If this fails, the writer that waits meets the same fault or its own time limit.
        with suppress(DBAPIError), self._engine.connect() as connection:
            connection.execute(_END_STALLED_HOLDER, {"lock": WRITER_LOCK, "seconds": STALL_SECONDS})


def _speak(driver: Any) -> None:
    """An empty query, between two of the writer's own."""
    import psycopg

    if driver.lock.acquire(blocking=False):
        try:
            state = driver.pgconn.transaction_status, driver.pgconn.pipeline_status
            if state == (psycopg.pq.TransactionStatus.INTRANS, psycopg.pq.PipelineStatus.OFF):
                with suppress(psycopg.Error):
                    driver.pgconn.exec_(b"")
        finally:
            driver.lock.release()
