"""What allocations have left, and how long it lasts. The size of the ledger makes no difference."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import BigInteger, bindparam, cast, func, select

from tenure.authority import records
from tenure.authority.allocations.showing import state_of
from tenure.authority.handlers import handler
from tenure.authority.money.ledger import balances_of
from tenure.authority.reading import Reading, Record
from tenure.authority.records import mentions
from tenure.authority.reports.scope import visible_allocations
from tenure.authority.reports.sums import accrued_in
from tenure.contract import reports as contract
from tenure.contract.operation import Page
from tenure.core.ledger import pace
from tenure.core.ledger.entries import Balance
from tenure.core.ledger.money import decimal_su
from tenure.core.times import DAY, moment
from tenure.formats.times import LAST_TIME
from tenure.store.among import is_among_parameter
from tenure.store.tables import allocations, projects
from tenure.store.tables.ledger import daily_charges

_RECENT = (
    select(
        daily_charges.c.allocation_id,
        cast(func.sum(daily_charges.c.charged), BigInteger),
        func.min(daily_charges.c.day),
    )
    .where(
        is_among_parameter(daily_charges.c.allocation_id, "ids"),
        daily_charges.c.day >= bindparam("first"),
    )
    .group_by(daily_charges.c.allocation_id)
)


@handler
def show_balance(tx: Reading, request: contract.ShowBalance) -> contract.Balance:
    return present_balances(tx, [records.find(tx, allocations, request.allocation)])[0]


@handler
def list_balances(tx: Reading, request: contract.ListBalances) -> Page[contract.Balance]:
    query = visible_allocations(tx, request.project, request.ends_by)
    if text := request.search:
        named = select(projects.c.id).where(mentions(text, projects.c.name, projects.c.title))
        is_named = mentions(text, allocations.c.name, allocations.c.title)
        query = query.where(is_named | allocations.c.project_id.in_(named))
    return records.page(
        tx, request, query, allocations.c.serial, lambda rows: present_balances(tx, rows)
    )


def present_balances(tx: Reading, rows: Sequence[Record]) -> list[contract.Balance]:
    names = records.names_of(tx, projects, [row.project_id for row in rows])
    return [
        contract.Balance(
            allocation=row.name,
            title=row.title,
            project=names[row.project_id],
            state=state_of(row, balance, tx.now),
            granted=records.optional_su(balance.granted),
            charged=decimal_su(balance.charged),
            held=decimal_su(balance.held),
            available=records.optional_su(balance.available),
            per_day=decimal_su(present.per_day),
            runs_out=_runs_out(balance, present, tx.now),
            end=records.optional_moment(row.end),
        )
        for row, balance, present in zip(rows, balances_of(tx, rows), _paces(tx, rows), strict=True)
    ]


def _paces(tx: Reading, rows: Sequence[Record]) -> list[pace.Pace]:
    ids, today = [row.id for row in rows], tx.now // DAY
    recent = dict.fromkeys(ids, (0, today))
    for id_, charged, first in tx.execute(_RECENT, {"ids": ids, "first": pace.first_day(tx.now)}):
        recent[id_] = (charged, first)
    for entry in accrued_in(tx, ids):
        for day, amount in pace.by_recent_day(entry, tx.now):
            charged, first = recent[entry.allocation_id]
            recent[entry.allocation_id] = (charged + amount, min(first, day))
    return [pace.pace_of(charged, first * DAY, tx.now) for charged, first in recent.values()]


def _runs_out(balance: Balance, present: pace.Pace, now: int) -> datetime | None:
    if balance.granted is None or balance.is_spent:
        return None
    seconds = present.seconds_to_spend(balance.granted - balance.charged)
    return None if seconds is None or now + seconds > LAST_TIME else moment(now + seconds)
