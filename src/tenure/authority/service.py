"""The door through which every operation comes, whichever edge brings it."""

import logging
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from threading import Event, Thread
from typing import Any, Self, TypeVar

from tenure.authority.access import Credentials, authorize, digest, identify
from tenure.authority.advance import next_due
from tenure.authority.handlers import handler_of
from tenure.authority.idempotency import Key
from tenure.authority.index import Index, latest
from tenure.authority.reading import TENURE, Reading
from tenure.authority.writer import Writer
from tenure.authority.writing import Writing
from tenure.contract.operation import BackEndOperation, Endpoint, Operation, R
from tenure.core.refusal import Refusal, Unreachable
from tenure.store import schema, tables
from tenure.store.database import Database

FIRST_ADMINISTRATOR = "admin"
_READERS = 4

T = TypeVar("T")
# Carries out an operation that needs a back end, given what its handler returned.
BackEnds = Callable[["Authority", Operation[Any], Any], Any]
log = logging.getLogger(__name__)


class Snapshot(Reading):
    """A read, which can also ask the writer what it holds in memory."""

    writer: Writer


class Authority:
    """Any number of these, in any number of processes, may share a database and its clock."""

    def __init__(self, location: str, clock: Callable[[], float] | None = None) -> None:
        self._database = Database(location)
        try:
            schema.make_current(self._database)
            # Another tool's copy may lack the log, without which readers block writers.
            self._database.set_journal_mode("WAL")
        except BaseException:
            self._database.close()
            raise
        self._clock = clock or self._database.now
        self._guard = schema.Guard()
        self._writer = Writer(self._database, self._clock, self._guard)
        self._readers = ThreadPoolExecutor(_READERS, "tenure-reader")
        # Apart from the readers, so that a back end that hangs delays no other request.
        self._askers = ThreadPoolExecutor(_READERS, "tenure-asker")
        self.back_ends: BackEnds | None = None
        # Spares an edge one query. Each operation still checks its token in its own transaction.
        self._digests_seen: set[str] = set()
        self._closed = Event()
        self._timer = Thread(target=self._tick, name="tenure-timer", daemon=True)

    @staticmethod
    def create(location: str, clock: Callable[[], float] | None = None) -> str:
        """Make a new database, and give the token of its first administrator."""
        from tenure.authority.users.changing import add_user
        from tenure.authority.users.tokens import create_token
        from tenure.contract.users import AddUser, CreateToken

        with closing(Database(location, create=True)) as database, database.writing() as connection:
            schema.create(connection, database.name)
            clock = clock or database.now
            site = {"epoch": str(uuid.uuid4()), "timezone": "UTC"}
            first = {"actor": TENURE.name, "action": "site.init", "subject": "site", "details": {}}
            connection.execute(tables.site.insert(), site)
            connection.execute(tables.quota.insert(), {"trees": {}})
            connection.execute(tables.journal.insert(), {"seq": 1, "at": int(clock()), **first})
            tx = Writing(connection, Index(), clock)
            add_user(tx, AddUser(name=FIRST_ADMINISTRATOR, admin=True))
            secret = create_token(tx, CreateToken(user=FIRST_ADMINISTRATOR, label="init")).token
            tx.batch.keep()
            tx.batch.finish()
        return secret

    def call(self, request: Operation[R], credentials: Credentials, key: str | None = None) -> R:
        if isinstance(request, BackEndOperation):
            return self._ask_back_end(request, credentials)
        if request.route.method == "GET":
            return self.read(partial(_carry_out, request, credentials))
        return self.submit(request, credentials, key).result()

    def submit(
        self, request: Operation[R], credentials: Credentials, key: str | None = None
    ) -> Future[R]:
        """Like `call`, but it never blocks."""
        if isinstance(request, BackEndOperation):
            return self._askers.submit(self.call, request, credentials)
        if request.route.method == "GET":
            return self._readers.submit(self.call, request, credentials)
        return self._writer.submit(partial(_write, request, credentials, key))

    def verify(self, token: str) -> Future[None]:
        """Whether a request with this token is worth reading."""
        if digest(token) not in self._digests_seen:
            return self._readers.submit(self._verify, token)
        known: Future[None] = Future()
        known.set_result(None)
        return known

    def read(self, look: Callable[[Snapshot], T]) -> T:
        """On a snapshot in which nothing is overdue. `look` acts as Tenure itself."""
        now = int(self._clock())
        while True:
            with self._database.reading() as connection:
                tx = Snapshot(connection, now)
                head = latest(tx)
                self._guard.check(connection, head.epoch)
                tx.now, tx.writer = max(now, head.at), self._writer
                if next_due(tx) > tx.now:
                    return look(tx)
            # Every turn at writing begins with what has fallen due.
            now = self._writer.submit(lambda tx: tx.now).result()

    def glance(self, look: Callable[[Reading], T]) -> T:
        """A cheaper `read`, of what nothing that falls due can change."""
        now = int(self._clock())
        with self._database.reading() as connection:
            return look(Reading(connection, now))

    def write(self, decide: Callable[[Writing], T]) -> T:
        """For connectors. `decide` has the lock, so it must not wait on a back end."""
        return self._writer.submit(decide).result()

    def endpoint(self, credentials: Credentials) -> Endpoint:
        return _DirectEndpoint(self, credentials)

    @property
    def waiting_writes(self) -> int:
        return self._writer.waiting

    def ping(self) -> None:
        self.read(lambda _: None)

    def keep_time(self) -> None:
        """Journal what falls due as it does. The state is right without this, only told later."""
        self._timer.start()

    def close(self) -> None:
        self._closed.set()
        if self._timer.is_alive():
            self._timer.join()
        self._askers.shutdown()
        self._readers.shutdown()
        self._writer.close()
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask_back_end(self, request: Operation[R], credentials: Credentials) -> R:
        """Its handler only checks the request. The rest happens outside any transaction."""
        errand = self.read(partial(_carry_out, request, credentials))
        if not self.back_ends:
            raise Refusal("conflict", "This process runs no connectors.")
        reply: R = self.back_ends(self, request, errand)
        return reply

    def _verify(self, token: str) -> None:
        self.read(lambda tx: identify(tx, token))
        self._digests_seen.add(digest(token))

    def _tick(self) -> None:
        was_well = True
        while not self._closed.wait(1):
            try:
                self.ping()
            except Exception as error:
                if was_well:
                    log.warning("%s", error, exc_info=not isinstance(error, Unreachable))
                was_well = False
            else:
                if not was_well:
                    log.warning("The database can be used again.")
                was_well = True


class _DirectEndpoint(Endpoint):
    def __init__(self, authority: Authority, credentials: Credentials) -> None:
        self._authority = authority
        self._credentials = credentials

    def call(self, operation: Operation[R], key: str | None = None) -> R:
        return self._authority.call(operation, self._credentials, key)


def _carry_out(request: Operation[R], credentials: Credentials, tx: Reading) -> R:
    tx.caller = identify(tx, credentials)
    authorize(tx, request)
    reply: R = handler_of(type(request))(tx, request)
    return reply


def _write(request: Operation[Any], credentials: Credentials, key: str | None, tx: Writing) -> Any:
    fields = vars(request)
    tx.reason = fields.get("reason")
    if fields.get("dry_run"):
        # A dry run is the real thing, undone.
        reply = _carry_out(request, credentials, tx)
        tx.undo_request()
        return reply
    if key is None:
        return _carry_out(request, credentials, tx)
    tx.caller = identify(tx, credentials)
    once = Key(tx, key, request)
    answer = once.earlier_answer()
    if answer is None:
        try:
            answer = _carry_out(request, credentials, tx)
        except Refusal as refusal:
            tx.undo_request()
            answer = refusal
        once.keep(answer)
    return answer
