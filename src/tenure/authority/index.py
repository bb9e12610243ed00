"""What the writer keeps in memory. All of it can be rebuilt from the tables, and none is stored."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, func, select

from tenure.authority.clusters.graphs import graph_of
from tenure.authority.maintenance.windows import windows_of
from tenure.authority.memo import Memo
from tenure.authority.reading import Reading
from tenure.core.leases.foreign import ForeignUse
from tenure.core.leases.lease import Lease
from tenure.core.leases.states import State
from tenure.core.leases.tallies import AllocationTally, ClusterTally, QueueTally, QuotaTally, Tally
from tenure.store import tables
from tenure.store.lease_rows import lease_of
from tenure.store.tables import journal, leases
from tenure.store.tables.connectors import foreign_use

# Further behind than this, loading afresh is quicker than catching up.
_MOST_ENTRIES_BEHIND = 5000

_LATEST = select(tables.site.c.epoch, journal.c.seq, journal.c.at).join_from(
    tables.site,
    journal,
    journal.c.seq
    == select(journal.c.seq)
    .order_by(journal.c.seq.desc())
    .limit(1)
    .correlate(None)
    .scalar_subquery(),
)
_ENTRIES_FROM = (
    select(journal.c.at, journal.c.action, journal.c.cluster_id, journal.c.lease_id)
    .where(journal.c.seq >= bindparam("seq"))
    .order_by(journal.c.seq)
)
_OPEN_LEASES = leases.select().where(leases.c.open)
_COUNT_OPEN = select(func.count()).where(leases.c.open)


class Head(NamedTuple):
    """The journal's last entry."""

    epoch: str
    seq: int
    at: int


class Scope(NamedTuple):
    """Names a tally: a cluster's, an allocation's, the quota forest's or the queue's."""

    kind: type[Tally]
    id: str = ""


class Touched(NamedTuple):
    """What a journal entry means for the index."""

    action: str
    cluster_id: str | None
    lease_id: str | None


class Index:
    """Each loaded tally counts exactly those of the known leases that it covers."""

    def __init__(self) -> None:
        self.head = Head("", 0, 0)
        # Leases that a tally must not take from their rows.
        self._supposed: set[str] = set()
        self.clear()

    def clear(self) -> None:
        self.memo = Memo()
        self.drop_leases()
        # Nothing falls due before this.
        self.next_due = 0

    def drop_leases(self) -> None:
        self.leases: dict[str, Lease] = {}
        self.tallies: dict[Scope, Tally] = {}
        self._by_allocation: defaultdict[str, dict[str, Lease]] = defaultdict(dict)
        self._knows_all_leases = False

    def take_leases_from(self, other: "Index") -> None:
        """Both must have caught up with the same transaction."""
        self.leases, self.tallies = other.leases, other.tallies
        self._by_allocation, self._knows_all_leases = other._by_allocation, other._knows_all_leases
        other.drop_leases()

    def catch_up(self, tx: Reading) -> None:
        """Take in what other processes have committed."""
        head = latest(tx)
        if (
            head.epoch != self.head.epoch
            or not 0 <= head.seq - self.head.seq < _MOST_ENTRIES_BEHIND
        ):
            self.clear()
        elif head != self.head:
            known, *entries = tx.execute(_ENTRIES_FROM, {"seq": self.head.seq})
            if known.at == self.head.at:
                self.reload(tx, [Touched(*entry[1:]) for entry in entries])
            else:  # An older copy was put in its place, and has been written to since.
                self.clear()
        self.head = head

    def reload(self, tx: Reading, entries: Collection[Touched]) -> None:
        self.next_due = 0
        if not all(entry.lease_id for entry in entries):
            self.memo.derived.clear()
            self.memo.rows.clear()
        for table in (tables.balances, tables.consumption):
            self.memo.rows[table].clear()
        for entry in entries:
            self.drop_outdated_by(entry)
        if len(entries) > _MOST_ENTRIES_BEHIND:
            self.drop_leases()
        ids = {entry.lease_id for entry in entries if entry.lease_id}
        if ids and (self.tallies or self.leases or self._knows_all_leases):
            rows = tx.execute(_OPEN_LEASES.where(leases.c.id.in_(ids)))
            found = {row.id: lease_of(row) for row in rows}
            # Those that go first, so that no hardware is ever held twice.
            for id_ in ids:
                self.put(id_, None)
            for lease in found.values():
                self.put(lease.id, lease)

    def drop_outdated_by(self, entry: Touched) -> None:
        if entry.action.startswith(("cluster.", "maintenance.")) and entry.cluster_id:
            self.tallies.pop(Scope(ClusterTally, entry.cluster_id), None)
        elif entry.action.startswith("quota."):
            self.tallies.pop(Scope(QuotaTally), None)
            self.memo.forest = None

    def put(self, id_: str, lease: Lease | None) -> None:
        old = self.leases.pop(id_, None)
        new = lease if lease and lease.is_open else None
        if old:
            del self._by_allocation[old.allocation_id][id_]
        if new:
            self.leases[id_] = self._by_allocation[new.allocation_id][id_] = new
            self.next_due = min(self.next_due, new.due_at or self.next_due)
        if either := new or old:
            for scope in _scopes_of(either):
                if tally := self.tallies.get(scope):
                    tally.exchange(old, new)

    @contextmanager
    def supposing(self, id_: str, lease: Lease | None) -> Iterator[None]:
        """A lease is as given, or gone, until the block ends, as it may by a cold tally."""
        stored = self.leases[id_]
        self.put(id_, lease)
        self._supposed.add(id_)
        try:
            yield
        finally:
            self._supposed.discard(id_)
            self.put(id_, stored)

    def load(self, tx: Reading, scope: Scope) -> Tally:
        """The index must have caught up with `tx`."""
        tally = _BLANK_TALLIES[scope.kind](tx, scope.id)
        if not self._knows_all_leases:
            self._learn_leases(tx, scope)
        known = self._by_allocation[scope.id] if scope.kind is AllocationTally else self.leases
        for lease in known.values():
            tally.exchange(None, lease)
        self.tallies[scope] = tally
        return tally

    def _learn_leases(self, tx: Reading, scope: Scope) -> None:
        for row in tx.execute(_OPEN_LEASES.where(_COVERED[scope.kind]), {"id": scope.id}):
            if row.id not in self.leases and row.id not in self._supposed:
                self.put(row.id, lease_of(row))
        if scope.kind is not AllocationTally:
            self._knows_all_leases = tx.execute(_COUNT_OPEN).scalar() == len(self.leases)


def latest(tx: Reading) -> Head:
    return Head(*tx.execute(_LATEST).one())


def foreign_use_of(tx: Reading, cluster_id: str) -> list[ForeignUse]:
    stored = tx.execute(select(foreign_use.c.uses).filter_by(cluster_id=cluster_id)).scalar()
    return list(map(ForeignUse.from_document, stored or ()))


def _cluster_tally(tx: Reading, id_: str) -> ClusterTally:
    graph = graph_of(tx, id_)
    return ClusterTally(id_, graph, foreign_use_of(tx, id_), windows_of(tx, id_, graph))


def _scopes_of(lease: Lease) -> Iterator[Scope]:
    yield Scope(ClusterTally, lease.cluster_id)
    yield Scope(AllocationTally, lease.allocation_id)
    yield Scope(QuotaTally)
    yield Scope(QueueTally)


_BLANK_TALLIES: dict[type[Tally], Callable[[Reading, str], Tally]] = {
    ClusterTally: _cluster_tally,
    AllocationTally: lambda _, id_: AllocationTally(id_),
    QuotaTally: lambda tx, _: QuotaTally(tx.forest),
    QueueTally: lambda _tx, _: QueueTally(),
}
_COVERED: dict[type[Tally], ColumnElement[bool]] = {
    ClusterTally: leases.c.cluster_id == bindparam("id"),
    AllocationTally: leases.c.allocation_id == bindparam("id"),
    QuotaTally: leases.c.open,
    QueueTally: leases.c.state == State.WAITING.value,
}
