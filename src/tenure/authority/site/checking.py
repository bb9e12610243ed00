"""`tenure check`: the tables against each other, and the writer's memory against the tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from sqlalchemy import BigInteger, ColumnElement, case, cast, func, select

from tenure.authority.clusters.graphs import graph_of
from tenure.authority.handlers import handler
from tenure.authority.index import Index, Scope
from tenure.authority.reading import Reading, Record
from tenure.authority.service import Snapshot
from tenure.authority.usage.checking import job_problems
from tenure.authority.writing import Writing
from tenure.contract import site as contract
from tenure.core.leases import audit
from tenure.core.leases.lease import Lease
from tenure.core.leases.slices import order_problems
from tenure.core.leases.tallies import ClusterTally, Tally
from tenure.core.ledger.entries import GRANTING
from tenure.core.ledger.money import show_su
from tenure.core.refusal import Refusal
from tenure.store.lease_rows import lease_of
from tenure.store.tables import (
    allocations,
    balances,
    clusters,
    consumption,
    journal,
    leases,
    ledger,
)

_IS_CHARGE = ledger.c.kind.not_in([kind.value for kind in GRANTING])
_UNREADABLE = (LookupError, TypeError, ValueError, Refusal)


@handler
def check_site(tx: Snapshot, request: contract.CheckSite) -> contract.SiteCheck:
    # First, while the snapshot is not far behind the writer.
    in_memory = list(_memory(tx))
    checks = (_file, _journal, _balances, _consumption, _leases, job_problems)
    problems = [problem for check in checks for problem in check(tx)] + in_memory
    return contract.SiteCheck(ok=not problems, problems=problems)


def _file(tx: Reading) -> Iterator[str]:
    if tx.connection.dialect.name == "sqlite":
        for finding in tx.connection.exec_driver_sql("PRAGMA quick_check(10)").scalars():
            if finding != "ok":
                yield f"The database's file is damaged: {' '.join(finding.split())}."


def _journal(tx: Reading) -> Iterator[str]:
    seq, at = journal.c.seq, journal.c.at
    before = (func.lag(c, 1, 0).over(order_by=seq).label(f"last_{c.name}") for c in (seq, at))
    pairs = select(seq, at, *before).subquery()
    is_broken = (pairs.c.seq != pairs.c.last_seq + 1) | (pairs.c.at < pairs.c.last_at)
    for row in tx.execute(select(pairs).where(is_broken)):
        if row.seq != row.last_seq + 1:
            yield f"The journal lacks entries {row.last_seq + 1} to {row.seq - 1}."
        else:
            yield f"Journal entry {row.seq} is dated before the one that it follows."


def _balances(tx: Reading) -> Iterator[str]:
    sides = (_sum(case((side, ledger.c.amount), else_=0)) for side in (~_IS_CHARGE, _IS_CHARGE))
    query = select(ledger.c.allocation_id, *sides).group_by(ledger.c.allocation_id)
    summed = {id_: tuple(totals) for id_, *totals in tx.execute(query)}
    stored = {row.allocation_id: (row.granted, row.charged) for row in tx.rows(balances)}
    for id_ in stored | summed:
        pairs = zip(stored.get(id_, (0, 0)), summed.get(id_, (0, 0)), strict=True)
        for side, (total, entries) in zip(("granted", "charged"), pairs, strict=True):
            if total != entries:
                yield (
                    f"{_name(tx, id_)} records {show_su(total)} {side}, "
                    f"but its ledger adds up to {show_su(entries)}."
                )


def _consumption(tx: Reading) -> Iterator[str]:
    key = (ledger.c.allocation_id, ledger.c.user_id, ledger.c.resource_id)
    query = select(*key, _sum(ledger.c.amount), _sum(ledger.c.quantity)).where(_IS_CHARGE)
    summed = {
        (allocation, user or "", resource or "", *totals)
        for allocation, user, resource, *totals in tx.execute(query.group_by(*key))
    }
    for id_ in sorted({row[0] for row in summed ^ set(map(tuple, tx.rows(consumption)))}):
        yield f"The totals by user and resource of {_name(tx, id_)} differ from its ledger."


def _leases(tx: Reading) -> Iterator[str]:
    key = (ledger.c.lease_id, ledger.c.allocation_id)
    query = select(*key, _sum(ledger.c.amount)).where(
        ledger.c.kind == "charge", key[0].is_not(None)
    )
    charged = {(row[0], row[1]): row[2] for row in tx.execute(query.group_by(*key))}
    open_by_cluster = defaultdict(list)
    for row in tx.execute(leases.select()):
        in_ledger = charged.pop((row.id, row.allocation_id), 0)
        if not (lease := _decoded(row)):
            yield f"Lease {row.id} cannot be read."
            continue
        problems = audit.problems_of(lease, row.price, row.posted, in_ledger, tx.now)
        yield from (f"Lease {lease.id} {problem}." for problem in problems)
        if (row.open, row.due_at) != (lease.is_open, lease.due_at):
            yield f"Lease {lease.id} is {lease.state}, but is not indexed as such."
        if lease.is_open:
            open_by_cluster[lease.cluster_id].append(lease)
    for lease_id, allocation_id in charged:
        yield f"{_name(tx, allocation_id)} is charged for lease {lease_id}, which it does not have."
    for id_, own in open_by_cluster.items():
        on_hardware = audit.hardware_problems(graph_of(tx, id_), own, tx.now)
        for problem in (*on_hardware, *order_problems(own)):
            yield f"{tx.get(clusters, id_).name}: {problem}."


def _memory(tx: Snapshot) -> Iterator[str]:
    exchange = partial(_exchange_index, _spare_index(tx))
    tallies, known, rows, now = tx.writer.submit(exchange).result()
    stored = {row.id: lease for row in rows if (lease := _decoded(row))}
    for id_, lease in known.items():
        if stored.get(id_) != lease:
            yield f"Lease {id_} differed in memory from its row. Memory has been reloaded."
    for scope, tally in tallies.items():
        if not _counts_exactly(tally, stored.values(), now):
            yield f"The {scope.kind.__name__} {scope.id} differed from the tables, and was rebuilt."


def _counts_exactly(tally: Tally, stored: Iterable[Lease], now: int) -> bool:
    """With every lease in the tables taken away again, it must be empty."""
    try:
        for lease in stored:
            tally.exchange(lease, None)
    except LookupError:  # It never counted this one.
        return False
    return tally.is_empty(now)


def _spare_index(tx: Snapshot) -> Index:
    """The writer's large tallies, loaded afresh while it goes on working."""
    spare = Index()
    spare.catch_up(tx)
    try:
        for scope in tx.writer.submit(lambda turn: list(turn.index.tallies)).result():
            # An allocation's is quick to load, and a cluster may be newer than the snapshot.
            if not scope.id or (scope.kind is ClusterTally and tx.row(clusters, id=scope.id)):
                spare.load(tx, scope)
    except _UNREADABLE:
        spare.clear()
    return spare


def _exchange_index(
    spare: Index, tx: Writing
) -> tuple[dict[Scope, Tally], dict[str, Lease], Sequence[Record], int]:
    """The writer goes on with the spare, so the comparison need not hold the lock."""
    index = tx.index
    tallies, known = index.tallies, index.leases
    rows = tx.execute(leases.select().where(leases.c.open)).all() if tallies or known else []
    spare.catch_up(tx)
    index.take_leases_from(spare)
    return tallies, known, rows, tx.now


def _decoded(row: Record) -> Lease | None:
    try:
        return lease_of(row)
    except _UNREADABLE:
        return None


def _sum(amount: ColumnElement[int]) -> ColumnElement[int]:
    return cast(func.sum(amount), BigInteger)


def _name(tx: Reading, allocation_id: str) -> str:
    row = tx.row(allocations, id=allocation_id)
    return row.name if row else f"The removed allocation {allocation_id}"
