"""Adding up the ledger by period, with what open leases have accrued."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Integer,
    Select,
    bindparam,
    case,
    literal_column,
    select,
)

from tenure.authority import records
from tenure.authority.money.ledger import parts_of
from tenure.authority.reading import Reading
from tenure.core.ledger.entries import Entry, Kind, share_of
from tenure.core.ledger.meter import UNIT_HOUR
from tenure.store.among import is_among_parameter
from tenure.store.lease_rows import lease_of
from tenure.store.tables import leases, ledger, resources, users
from tenure.store.wide_sums import join_halves, sum_halves

_RUNNING = leases.select().where(leases.c.open, leases.c.posted_until < bindparam("now"))
_RUNNING_IN = _RUNNING.where(is_among_parameter(leases.c.allocation_id, "ids"))

# Edges that lie beyond every entry.
DAWN, DUSK = -(2**62), 2**62

# Gives the condition that a column of allocation ids must meet.
Among = Callable[[ColumnElement[str]], ColumnElement[bool]]


class Heading(NamedTuple):
    """What the entries that are added together have in common."""

    period: int
    allocation_id: str
    kind: str
    user_id: str | None
    login: str | None
    resource_id: str | None
    reason: str | None


class Sum(NamedTuple):
    heading: Heading
    amount: int
    quantity: int


def sums(tx: Reading, among: Among, edges: Sequence[int]) -> list[Sum]:
    """Period `n` runs from `edges[n]` to `edges[n + 1]`. An entry is split at the edges."""
    is_wanted = among(ledger.c.allocation_id) & (ledger.c.end >= edges[0])
    is_wanted &= ledger.c.start < edges[-1]
    period = _period_of(ledger.c.start, edges, -1, len(edges) - 2)
    is_whole = period == _period_of(ledger.c.end, edges, -1, len(edges) - 1)
    totals: defaultdict[Heading, list[int]] = defaultdict(lambda: [0, 0])
    for heading, amount, quantity in _whole_entries(tx, period, is_wanted & is_whole):
        totals[heading] = [amount, quantity]
    crossing = select(*(ledger.c[field] for field in Entry._fields)).where(is_wanted, ~is_whole)
    posted = (Entry._make((*row[:-1], parts_of(row))) for row in tx.execute(crossing))
    for entry in chain(posted, accrued(tx, among)):
        for heading, amount, quantity in _split(entry, edges):
            totals[heading][0] += amount
            totals[heading][1] += quantity
    return [Sum(heading, *total) for heading, total in totals.items() if any(total)]


def accrued(tx: Reading, among: Among) -> list[Entry]:
    """The entries that open leases would post if they were settled now."""
    return _settled(tx, _RUNNING.where(among(leases.c.allocation_id)))


def accrued_in(tx: Reading, allocation_ids: Sequence[str]) -> list[Entry]:
    """Like `accrued`, with a query that is built once."""
    return _settled(tx, _RUNNING_IN, ids=allocation_ids)


def _settled(tx: Reading, running: Select[Any], **values: Any) -> list[Entry]:
    rows = tx.execute(running, {"now": tx.now, **values})
    return [entry for row in rows for entry in lease_of(row).settled(tx.now)[1]]


def hours(quantity: int) -> float:
    return round(quantity / UNIT_HOUR, 4)


class Names:
    """Of the users and resources in some entries or headings, found in one query."""

    def __init__(self, tx: Reading, user_ids: Iterable[str | None]) -> None:
        self._tx = tx
        self._users = records.names_of(tx, users, user_ids)
        self._resources = records.by_id(tx, resources)

    def user(self, user_id: str | None, login: str | None) -> str | None:
        return self._users.get(user_id) or login or None

    def resource(self, id_: str | None) -> str | None:
        row = self._resources.get(id_ or "")
        return records.resource_name(self._tx, row) if row else id_


def _whole_entries(
    tx: Reading, period: ColumnElement[int], condition: ColumnElement[bool]
) -> Iterator[Sum]:
    # Each charge may have a reason of its own, and they are too many to keep apart.
    reason = case((ledger.c.kind != Kind.CHARGE.value, ledger.c.reason))
    keys = [period.label("period"), *ledger.c[Heading._fields[1:-1]], reason.label("reason")]
    rows = select(*keys, ledger.c.amount, ledger.c.quantity).where(condition).subquery()
    halves = (*sum_halves(rows.c.amount), *sum_halves(rows.c.quantity))
    group = rows.c[Heading._fields]
    for row in tx.execute(select(*group, *halves).group_by(*group)):
        if row.period >= 0:
            yield Sum(Heading(*row[:-4]), join_halves(*row[-4:-2]), join_halves(*row[-2:]))


def _split(entry: Entry, edges: Sequence[int]) -> Iterator[Sum]:
    reason = None if entry.kind == Kind.CHARGE else entry.reason
    about = (entry.allocation_id, entry.kind, entry.user_id, entry.login, entry.resource_id, reason)
    for part in entry.intervals:
        first, last = bisect_right(edges, part[1]) - 1, bisect_right(edges, part[2]) - 1
        for period in range(max(first, 0), min(last, len(edges) - 2) + 1):
            yield Sum(Heading(period, *about), *share_of(part, edges[period], edges[period + 1]))


def _period_of(
    time: ColumnElement[int], edges: Sequence[int], first: int, last: int
) -> ColumnElement[Any]:
    """A binary search, in SQL, for the period among `first` to `last` that holds the time."""
    if first == last:
        return literal_column(str(first), Integer)
    middle = (first + last + 1) // 2
    earlier = _period_of(time, edges, first, middle - 1)
    return case((time < edges[middle], earlier), else_=_period_of(time, edges, middle, last))
