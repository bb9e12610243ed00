"""Posting to the ledger, and reading balances without summing it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import msgspec
from sqlalchemy import bindparam, func, select

from tenure.authority.bulk import Insert
from tenure.authority.reading import Reading, Record
from tenure.authority.records import rows_among
from tenure.authority.writing import Writing
from tenure.core.leases.lease import HELD_AHEAD
from tenure.core.leases.states import State
from tenure.core.ledger import pace
from tenure.core.ledger.entries import GRANTING, Balance, Entry, Kind, Part
from tenure.core.ledger.meter import cost_until
from tenure.core.ledger.money import MAX_SU, show_su
from tenure.core.refusal import Refusal, invalid
from tenure.core.times import DAY
from tenure.store.among import is_among_parameter
from tenure.store.tables import allocations, balances, consumption, leases, ledger
from tenure.store.tables.ledger import daily_charges

_APPEND = Insert(ledger, ("at", "kind", "allocation_id", *Entry._fields[2:]))
_ADD_TO_CONSUMPTION = Insert(consumption, consumption.c.keys(), adding=("charged", "quantity"))
_ADD_TO_DAY = Insert(daily_charges, daily_charges.c.keys(), adding=("charged",))
_OF_ALLOCATION = balances.update().where(balances.c.allocation_id == bindparam("id"))
_ADD_TO_BALANCE = _OF_ALLOCATION.values(
    granted=balances.c.granted + bindparam("more_granted"),
    charged=balances.c.charged + bindparam("more_charged"),
)
_ADD_TO_HELD = _OF_ALLOCATION.values(held_by_jobs=balances.c.held_by_jobs + bindparam("more"))
_UNPOSTED = select(
    leases.c.allocation_id,
    leases.c.price,
    leases.c.posted,
    leases.c.meter,
    (leases.c.state == State.STARTING.value)
    | (leases.c.ticket & (leases.c.state == State.RESERVED.value)),
    leases.c.gang.is_not(None),
).where(is_among_parameter(leases.c.allocation_id, "ids"), leases.c.open)
_OVER_THE_LIMIT = [
    select(table.c.allocation_id).where(
        is_among_parameter(table.c.allocation_id, "ids"),
        (func.abs(table.c.charged) > MAX_SU) | (func.abs(other) > MAX_SU),
    )
    for table, other in ((balances, balances.c.granted), (consumption, consumption.c.quantity))
]
_KIND_NAMES = {kind: kind.value for kind in Kind}
_encode = msgspec.json.Encoder().encode
_decode_parts = msgspec.json.Decoder(list[Part]).decode


def post(tx: Writing, entries: Iterable[Entry]) -> None:
    """Append the entries, and keep the running totals in step. The caller journals why."""
    entries, now = list(entries), tx.now
    rows: list[object] = []
    for id_, kind, *fields, parts in entries:
        rows += (now, _KIND_NAMES[kind], id_, *fields, _encode(parts).decode() if parts else None)
    _APPEND.write(tx, rows)
    by_allocation: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0])
    by_use: defaultdict[tuple[str, str, str], list[int]] = defaultdict(lambda: [0, 0])
    for entry in entries:
        if entry.kind in GRANTING:
            by_allocation[entry.allocation_id][0] += entry.amount
        else:
            use = by_use[entry.allocation_id, entry.user_id or "", entry.resource_id or ""]
            use[0] += entry.amount
            use[1] += entry.quantity
    for key, use in by_use.items():
        by_allocation[key[0]][1] += use[0]
    for id_, (granted, charged) in by_allocation.items():
        more = {"id": id_, "more_granted": granted, "more_charged": charged}
        tx.queue(_ADD_TO_BALANCE, balances, more)
    _ADD_TO_CONSUMPTION.write(tx, [v for key, totals in by_use.items() for v in (*key, *totals)])
    _add_to_days(tx, entries)


def post_within_limit(tx: Writing, entries: Sequence[Entry]) -> None:
    """Like `post`, for amounts that no budget bounds: totals must keep fitting the store."""
    if not entries:
        return
    if sum(abs(entry.amount) + abs(entry.quantity) for entry in entries) > 4 * MAX_SU:
        raise invalid(f"These amounts add up to more than the limit of {show_su(MAX_SU)}.")
    post(tx, entries)
    ids = {"ids": list({entry.allocation_id for entry in entries})}
    for query in _OVER_THE_LIMIT:
        if id_ := tx.execute(query, ids).scalar():
            name = tx.get(allocations, id_).name
            raise invalid(f"This takes a total of {name} over the limit of {show_su(MAX_SU)}.")


def parts_of(row: Record) -> Sequence[Part]:
    return _decode_parts(row.parts) if row.parts else ()


def hold_for_jobs(tx: Writing, more_by_allocation: Mapping[str, int]) -> None:
    for id_, more in more_by_allocation.items():
        if more:
            tx.queue(_ADD_TO_HELD, balances, {"id": id_, "more": more})


def posted_balance(tx: Reading, allocation_id: str) -> Record:
    """Its `granted`, `charged` and `held_by_jobs`, without what open leases accrue or hold."""
    return tx.rows(balances, allocation_id=allocation_id)[0]


def balances_of(tx: Reading, allocations: Sequence[Record]) -> list[Balance]:
    """As of now, in two queries however many allocations there are."""
    ids = [allocation.id for allocation in allocations]
    posted = {row.allocation_id: row for row in rows_among(tx, balances.c.allocation_id, ids)}
    charged = {id_: row.charged for id_, row in posted.items()}
    held = {id_: row.held_by_jobs for id_, row in posted.items()}
    for id_, price, already_posted, meter, is_unused, is_for_pods in tx.execute(
        _UNPOSTED, {"ids": ids}
    ):
        if is_for_pods:
            price = cost_until(meter, tx.now + HELD_AHEAD)
        accrued = already_posted if is_unused else cost_until(meter, tx.now)
        charged[id_] += accrued - already_posted
        held[id_] += price - accrued
    return [
        Balance(
            None if a.service_units is None else posted[a.id].granted, charged[a.id], held[a.id]
        )
        for a in allocations
    ]


def check_can_give_up(tx: Reading, allocation: Record, amount: int) -> None:
    """What is charged or held cannot be withdrawn or transferred."""
    (balance,) = balances_of(tx, [allocation])
    if balance.available is not None and amount > balance.available:
        raise Refusal(
            "budget",
            f"{allocation.name} cannot give up {show_su(amount)}: {show_su(balance.charged)} "
            f"is charged and {show_su(balance.held)} held, "
            f"which leaves {show_su(balance.available)}.",
        )


def _add_to_days(tx: Writing, entries: Iterable[Entry]) -> None:
    by_day: defaultdict[tuple[str, int], int] = defaultdict(int)
    oldest = pace.first_day(tx.now) * DAY
    for entry in entries:
        if entry.end >= oldest and entry.kind is Kind.CHARGE:
            for day, amount in pace.by_recent_day(entry, tx.now):
                by_day[entry.allocation_id, day] += amount
    _ADD_TO_DAY.write(tx, [v for key, amount in by_day.items() if amount for v in (*key, amount)])
