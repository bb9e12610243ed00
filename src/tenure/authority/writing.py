"""What a handler that writes sees. Nothing reaches the tables except through here."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar, cast

from sqlalchemy import Connection, Executable, Table, Update, bindparam

from tenure.authority.index import Index, Scope, Touched
from tenure.authority.reading import TENURE, Reading, Record
from tenure.core.leases.tallies import AllocationTally, Tally
from tenure.store import tables
from tenure.store.batch import Batch, Result, Values, insert_into

T = TypeVar("T", bound=Tally)


class ColdTally(Exception):
    """The writer should let go of the lock, load this tally, and run the request again."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope


class Writing(Reading):
    """One turn at the lock, shared by every request that was waiting for it."""

    def __init__(self, connection: Connection, index: Index, clock: Callable[[], float]) -> None:
        index.catch_up(Reading(connection, 0))
        super().__init__(connection, max(int(clock()), index.head.at), index.memo)
        self.index = index
        # A clock may be set back, but no later turn is dated before this.
        self.never_before = index.head.at
        self.batch = Batch(connection)
        # Answers kept in this turn, by caller and idempotency key.
        self.replies: dict[tuple[str, str], Values] = {}
        self._queued_for: set[Table] = set()
        self.begin_request()

    def begin_request(self, loaded_for_it: Iterable[Scope] | None = None) -> None:
        """With None, a missing tally is loaded under the lock."""
        self.caller = TENURE
        # Why the caller is doing this, for the journal and the ledger.
        self.reason: str | None = None
        self.entries: list[Values] = []
        self._head_before = self.index.head
        self._loaded_for_it = loaded_for_it
        self._changed_records = False

    def undo_request(self) -> None:
        if self.batch.has_written:
            self.batch.undo()
            self.index.head = self._head_before
            touched = [Touched(e["action"], e["cluster_id"], e["lease_id"]) for e in self.entries]
            if self._changed_records:
                touched.append(Touched("", None, None))
            self.index.reload(self, touched)
            self.entries = []

    def execute(self, statement: Executable, values: Any = None) -> Result:
        if (table := getattr(statement, "table", None)) is not None:
            self._forget(table)
        return self.batch.execute(statement, values)

    def queue(self, statement: Executable, table: Table, values: Values) -> None:
        """A write whose result is not needed, to a table from which nothing is `derived`."""
        self._memo.rows[table].clear()
        self._queued_for.add(table)
        self.batch.queue(statement, values)

    def append(self, table: Table, values: Values) -> None:
        self.queue(insert_into(table), table, values)

    def add(self, table: Table, **values: Any) -> Record:
        self._forget(table)
        return self.batch.execute(_insert_returning(table), values).one()

    def change(self, table: Table, row: Record, values: Values) -> dict[str, tuple[Any, Any]]:
        """Store those values that differ, and give each with the one that it replaced."""
        changed = {k: (getattr(row, k), new) for k, new in values.items() if getattr(row, k) != new}
        if changed:
            self._forget(table)
            new_values = {column: new for column, (_, new) in changed.items()}
            self.batch.execute(update_by_serial(table), {"serial_": row.serial, **new_values})
        return changed

    def remove(self, table: Table, **equal: Any) -> None:
        self.execute(table.delete().filter_by(**equal))
        # Rows of other tables may have gone with these.
        self._memo.rows.clear()

    @property
    def next_seq(self) -> int:
        return self.index.head.seq + 1

    def record(
        self,
        action: str,
        subject: str,
        details: Mapping[str, Any] | None = None,
        *,
        project_id: str | None = None,
        allocation: Record | None = None,
        cluster_id: str | None = None,
        lease_id: str | None = None,
    ) -> None:
        """Journal a change. Other processes learn of it only from this."""
        entry = {
            "seq": self.next_seq,
            "at": self.now,
            "actor": self.caller.name,
            "action": action,
            "subject": subject,
            "details": details or {},
            "reason": self.reason,
            "project_id": allocation.project_id if allocation else project_id,
            "allocation_id": allocation.id if allocation else None,
            "cluster_id": cluster_id,
            "lease_id": lease_id,
        }
        self.append(tables.journal, entry)
        self.entries.append(entry)
        self.index.head = self.index.head._replace(seq=self.next_seq, at=self.now)
        self.index.drop_outdated_by(Touched(action, cluster_id, lease_id))

    def schedule(self, end: int | None) -> int | None:
        """The `due_at` to store for this end, which the clock then watches for."""
        if end is None or end <= self.now:
            return None
        self.index.next_due = min(self.index.next_due, end)
        return end

    def tally(self, kind: type[T], id_: str = "") -> T:
        scope = Scope(kind, id_)
        if scope not in self.index.tallies:
            can_wait = self._loaded_for_it is not None and scope not in self._loaded_for_it
            # An allocation has few leases, and ending the turn for each would cost far more.
            can_wait &= kind is not AllocationTally
            if can_wait and not self.batch.has_written:
                raise ColdTally(scope)
            self.index.load(self, scope)
        return cast(T, self.index.tallies[scope])

    def _look_up(self, table: Table, query: Executable, values: Any) -> Sequence[Record]:
        """What is queued for other tables can wait, and so be sent together."""
        through = self.batch if table in self._queued_for else self.connection
        return through.execute(query, values).all()

    def _forget(self, table: Table) -> None:
        self._changed_records = True
        self._memo.rows[table].clear()
        self._memo.derived.clear()


@cache
def update_by_serial(table: Table) -> Update:
    return table.update().where(table.c.serial == bindparam("serial_"))


@cache
def _insert_returning(table: Table) -> Executable:
    return table.insert().returning(table)
