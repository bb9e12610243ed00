"""The one write path: requests take turns on one thread, and those that wait share a commit."""

import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Condition, Thread
from time import monotonic
from typing import Any, TypeVar

from sqlalchemy import Connection

from tenure.authority.advance import advance
from tenure.authority.idempotency import forget_old_answers
from tenure.authority.index import Index, Scope
from tenure.authority.leases.queueing import wake_queue
from tenure.authority.reading import Reading
from tenure.authority.writing import ColdTally, Writing
from tenure.core.refusal import Refusal, Unreachable
from tenure.core.times import MINUTE
from tenure.store import schema
from tenure.store.database import Database

MAX_WAITING = 10_000
# A turn takes no more requests after this long, so that those decided get their answers.
_LONGEST_TURN_SECONDS = 0.05

T = TypeVar("T")
log = logging.getLogger(__name__)


@dataclass
class _Request:
    """Raising a refusal undoes what `decide` wrote. Returning one keeps it."""

    decide: Callable[[Writing], Any]
    answer: Future[Any] = field(default_factory=Future)
    loaded_for_it: set[Scope] = field(default_factory=set)
    must_go_alone: bool = False


class Writer:
    def __init__(self, database: Database, clock: Callable[[], float], guard: schema.Guard) -> None:
        self._database = database
        self._clock = clock
        self._index = Index()
        self._breaks = database.breaks
        self._guard = guard
        self._next_sweep = 0
        self._waiting: deque[_Request] = deque()
        self._arrived = Condition()
        self._is_closing = False
        self._thread = Thread(target=self._serve, name="tenure-writer", daemon=True)
        self._thread.start()

    def submit(self, decide: Callable[[Writing], T | Refusal]) -> Future[T]:
        """The answer comes only after a durable commit. So does a refusal."""
        request = _Request(decide)
        # It cannot be cancelled: a caller who has gone may come back with the same key.
        request.answer.set_running_or_notify_cancel()
        with self._arrived:
            if self._is_closing or len(self._waiting) >= MAX_WAITING:
                why = "shutting down" if self._is_closing else "overloaded"
                request.answer.set_exception(Unreachable(f"Tenure is {why}. Nothing was changed."))
            else:
                self._waiting.append(request)
                self._arrived.notify()
        return request.answer

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def close(self) -> None:
        with self._arrived:
            self._is_closing = True
            self._arrived.notify()
        self._thread.join()

    def _serve(self) -> None:
        while True:
            with self._arrived:
                self._arrived.wait_for(lambda: self._waiting or self._is_closing)
                if not self._waiting:
                    return
            self._take_turn()

    def _take_turn(self) -> None:
        taken: list[_Request] = []
        # Whoever waits from the start shares a failure to get the lock, and need not wait again.
        sharing = 1 if self._waiting[0].must_go_alone else len(self._waiting)
        try:
            with self._database.writing() as connection:
                taken.append(self._waiting.popleft())
                tx = self._begin(connection)
                outcomes, cold = self._decide_all(tx, taken)
                tx.batch.finish()
        except Exception as error:
            self._fail(taken or [self._waiting.popleft() for _ in range(sharing)], error)
            return
        for request, outcome in zip(taken, outcomes, strict=False):
            if isinstance(outcome, Refusal):
                request.answer.set_exception(outcome)
            else:
                request.answer.set_result(outcome)
        if cold:
            self._load_and_requeue(taken[-1], cold)

    def _begin(self, connection: Connection) -> Writing:
        if self._breaks != self._database.breaks:
            # After a failover, the journal may have the same length and other entries.
            self._breaks, self._index = self._database.breaks, Index()
        tx = Writing(connection, self._index, self._clock)
        self._guard.check(connection, self._index.head.epoch)
        advance(tx)
        if tx.now >= self._next_sweep:
            self._next_sweep = tx.now + MINUTE
            forget_old_answers(tx)
        tx.batch.keep()
        return tx

    def _decide_all(self, tx: Writing, taken: list[_Request]) -> tuple[list[Any], Scope | None]:
        """Takes on more requests as it goes. The last has no outcome if it needs a tally."""
        outcomes: list[Any] = []
        deadline = monotonic() + _LONGEST_TURN_SECONDS
        while True:
            request = taken[-1]
            tx.begin_request(request.loaded_for_it)
            try:
                outcomes.append(request.decide(tx))
            except Refusal as refusal:
                tx.undo_request()
                outcomes.append(refusal)
            except ColdTally as cold:
                return outcomes, cold.scope
            wake_queue(tx)
            tx.batch.keep()
            if request.must_go_alone or not self._waiting or monotonic() > deadline:
                return outcomes, None
            taken.append(self._waiting.popleft())

    def _load_and_requeue(self, request: _Request, scope: Scope) -> None:
        request.loaded_for_it.add(scope)
        try:
            with self._database.reading() as connection:
                snapshot = Reading(connection, 0)
                self._index.catch_up(snapshot)
                self._index.load(snapshot, scope)
        except Exception:
            # The request meets the fault again under the lock, and is answered there.
            log.debug("Loading %s failed", scope, exc_info=True)
            self._index = Index()
        self._waiting.appendleft(request)

    def _fail(self, taken: list[_Request], error: Exception) -> None:
        """Memory may be ahead of the tables now. One bad request must not fail its neighbours."""
        self._index = Index()
        if len(taken) == 1 or isinstance(error, Unreachable):
            for request in taken:
                request.answer.set_exception(error)
        else:
            for request in reversed(taken):
                request.must_go_alone = True
                self._waiting.appendleft(request)
