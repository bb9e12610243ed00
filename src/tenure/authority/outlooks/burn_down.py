"""What was unspent on each day, worked backward from the balance now."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import add
from typing import NamedTuple

from sqlalchemy import case, func, select

from tenure.authority.money.ledger import parts_of
from tenure.authority.reading import Reading, Record
from tenure.authority.reports.sums import accrued_in
from tenure.contract.outlooks import Unspent
from tenure.contract.reports import Balance
from tenure.core.ledger.entries import GRANTING
from tenure.core.ledger.money import decimal_su
from tenure.core.times import DAY, moment
from tenure.store.among import is_among_parameter
from tenure.store.tables import ledger
from tenure.store.wide_sums import join_halves, sum_halves

_MOST_STEPS = 120

_IS_WANTED = is_among_parameter(ledger.c.allocation_id, "ids")
# An entry for several jobs is spread evenly over its interval, unless that is so long as to show.
_IS_LONG = ledger.c.parts.is_not(None) & (ledger.c.end - ledger.c.start > 7 * DAY)
_LONG_ENTRIES = select(ledger.c.allocation_id, ledger.c.parts).where(_IS_WANTED, _IS_LONG)
_ENTRIES = (
    select(
        ledger.c.allocation_id,
        case((ledger.c.kind.in_([kind.value for kind in GRANTING]), 1), else_=-1).label("sign"),
        (ledger.c.start // DAY).label("first"),
        (ledger.c.end // DAY).label("last"),
        ledger.c.start,
        ledger.c.end,
        ledger.c.amount,
    )
    .where(_IS_WANTED, ~_IS_LONG)
    .subquery()
)
_BY_DAY = select(
    _ENTRIES.c.allocation_id,
    _ENTRIES.c.sign,
    func.min(_ENTRIES.c.start),
    func.max(_ENTRIES.c.end),
    *sum_halves(_ENTRIES.c.amount),
).group_by(*_ENTRIES.c["allocation_id", "sign", "first", "last"])


class _Move(NamedTuple):
    """Money in or out, evenly over an interval."""

    start: int
    end: int
    amount: int
    is_granting: bool = False


def burn_downs(
    tx: Reading, allocations: Sequence[Record], balances: Sequence[Balance]
) -> dict[str, list[Unspent]]:
    ids = [row.id for row in allocations if row.service_units is not None]
    moves = defaultdict(list)
    for id_, sign, start, end, high, low in tx.execute(_BY_DAY, {"ids": ids}):
        moves[id_].append(_Move(start, end, sign * join_halves(high, low), sign > 0))
    for row in tx.execute(_LONG_ENTRIES, {"ids": ids}):
        parts = parts_of(row)
        moves[row.allocation_id] += (
            _Move(start, end, -amount) for _, start, end, amount, _ in parts
        )
    for entry in accrued_in(tx, ids):
        moves[entry.allocation_id].append(_Move(entry.start, entry.end, -entry.amount))
    return {
        row.id: [
            Unspent(at=moment(time), amount=balance.granted - balance.charged - decimal_su(later))
            for time, later in _moved_after(sorted(moves[row.id]), row, tx.now)
        ]
        for row, balance in zip(allocations, balances, strict=True)
        if balance.granted is not None
    }


def _moved_after(moves: list[_Move], allocation: Record, now: int) -> Iterator[tuple[int, int]]:
    """Evenly spaced times, each with the sum of all that has moved since."""
    last = min(now, allocation.end or now)
    first = min(allocation.start or (moves[0].start if moves else last), last)
    # The first budget counts from the start, even where history was imported from before it.
    if opening := next((move for move in moves if move.is_granting), None):
        moves.remove(opening)
    step = max(-(-(last - first) // (_MOST_STEPS * DAY)), 1) * DAY
    times = sorted({first, *range(first // DAY * DAY + step, last, step), last})
    # A move counts whole at every time up to its start, and in part at those within it.
    whole, part = [0] * (len(times) + 1), [0] * len(times)
    for start, end, amount, _ in moves:
        before = bisect_right(times, start)
        whole[before] += amount
        for index in range(before, bisect_left(times, end)):
            part[index] += amount * (end - times[index]) // (end - start)
    later = list(map(add, reversed(list(accumulate(whole[:0:-1]))), part))
    # The last point is the balance itself, whatever was posted late.
    return zip(times, [*later[:-1], 0], strict=True)
