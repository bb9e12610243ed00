"""Posting to the ledger, and reading balances without summing it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import bindparam, select, text

from tenure.authority.reading import Reading, Record
from tenure.authority.records import rows_among
from tenure.authority.writing import Writing
from tenure.core.ledger.entries import GRANTING, Balance, Entry
from tenure.core.ledger.meter import cost_until
from tenure.store.tables import balances, consumption, leases, ledger

_ADD_TO_BALANCE = (
    balances.update()
    .where(balances.c.allocation_id == bindparam("id"))
    .values(
        granted=balances.c.granted + bindparam("more_granted"),
        charged=balances.c.charged + bindparam("more_charged"),
    )
)
# Both databases spell this alike, but SQLAlchemy has no portable way to say it.
_ADD_TO_CONSUMPTION = text(
    "INSERT INTO consumption (allocation_id, user_id, resource_id, charged, quantity)"
    " VALUES (:allocation_id, :user_id, :resource_id, :charged, :quantity)"
    " ON CONFLICT (allocation_id, user_id, resource_id) DO UPDATE SET"
    " charged = consumption.charged + excluded.charged,"
    " quantity = consumption.quantity + excluded.quantity"
)
_UNPOSTED = select(leases.c.allocation_id, leases.c.price, leases.c.posted, leases.c.meter).where(
    leases.c.allocation_id.in_(bindparam("ids", expanding=True)), leases.c.open
)


def post(tx: Writing, entries: Iterable[Entry]) -> None:
    """Append the entries, and keep the running totals in step. The caller journals why."""
    by_allocation: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0])
    by_use: defaultdict[tuple[str, str, str], list[int]] = defaultdict(lambda: [0, 0])
    for entry in entries:
        tx.append(ledger, entry._asdict() | {"at": tx.now, "kind": entry.kind.value})
        is_charge = entry.kind not in GRANTING
        by_allocation[entry.allocation_id][is_charge] += entry.amount
        if is_charge:
            use = by_use[entry.allocation_id, entry.user_id or "", entry.resource_id or ""]
            use[0] += entry.amount
            use[1] += entry.quantity
    for id_, (granted, charged) in by_allocation.items():
        more = {"id": id_, "more_granted": granted, "more_charged": charged}
        tx.queue(_ADD_TO_BALANCE, balances, more)
    for key, totals in by_use.items():
        row = dict(zip(consumption.c.keys(), (*key, *totals), strict=True))
        tx.queue(_ADD_TO_CONSUMPTION, consumption, row)


def posted_balance(tx: Reading, allocation_id: str) -> Record:
    """Its `granted` and `charged`, without what open leases have accrued or hold."""
    return tx.rows(balances, allocation_id=allocation_id)[0]


def balances_of(tx: Reading, allocations: Sequence[Record]) -> list[Balance]:
    """As of now, in two queries however many allocations there are."""
    ids = [allocation.id for allocation in allocations]
    posted = {row.allocation_id: row for row in rows_among(tx, balances.c.allocation_id, ids)}
    charged = {id_: row.charged for id_, row in posted.items()}
    held = dict.fromkeys(posted, 0)
    for id_, price, already_posted, meter in tx.execute(_UNPOSTED, {"ids": ids}):
        accrued = cost_until(meter, tx.now)
        charged[id_] += accrued - already_posted
        held[id_] += price - accrued
    return [
        Balance(
            None if a.service_units is None else posted[a.id].granted, charged[a.id], held[a.id]
        )
        for a in allocations
    ]
