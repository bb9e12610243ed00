"""Recounting jobs against the ledger, for `tenure check`."""

from array import array
from collections.abc import Iterator
from itertools import islice
from typing import Any

from sqlalchemy import BigInteger, Column, Select, cast, func, select

from tenure.authority.money.ledger import parts_of
from tenure.authority.reading import Reading, Record
from tenure.authority.usage.job_rows import last_serial
from tenure.core.ledger.entries import Kind
from tenure.core.ledger.money import show_su
from tenure.store.tables import allocations, balances, clusters, ledger
from tenure.store.tables.usage import jobs

_MOST_NAMED = 100
_AT_ONCE = 5000


def job_problems(tx: Reading) -> Iterator[str]:
    yield from islice(_charges(tx), _MOST_NAMED)
    yield from _holds(tx)


def _charges(tx: Reading) -> Iterator[str]:
    """Each job's parts add up to its charge, and those of refunds to that or to nothing."""
    # By serial. Dictionaries would take ten times the memory.
    charges, refunds = (array("q", [0]) * (last_serial(tx) + 1) for _ in range(2))
    columns = ledger.c["serial", "kind", "amount", "quantity", "parts"]
    for row in _streamed(tx, select(*columns).where(ledger.c.parts.is_not(None)), ledger.c.serial):
        surplus = refunds if row.kind == Kind.REFUND else charges
        amount, quantity = row.amount, row.quantity
        for serial, _, _, its_amount, its_quantity in parts_of(row):
            amount, quantity = amount - its_amount, quantity - its_quantity
            if serial < len(surplus):
                surplus[serial] += its_amount
            elif its_amount:
                yield f"Ledger entry {row.serial} is for a job that is no longer recorded."
        if amount or quantity:
            yield f"Ledger entry {row.serial} is not the sum of its jobs."
    query = select(*jobs.c["serial", "charged", "refunded"])
    for serial, charged, refunded in _streamed(tx, query, jobs.c.serial):
        charges[serial] -= charged
        refunds[serial] += charged if refunded else 0
    for what, surplus in (("charges", charges), ("refunds", refunds)):
        for serial, amount in enumerate(surplus):
            if amount:
                name = _name(tx, serial)
                yield f"The {what} of {name} differ from the ledger by {show_su(abs(amount))}."


def _streamed(tx: Reading, query: Select[Any], serial: Column[int]) -> Iterator[Record]:
    last = 0
    while rows := tx.execute(query.where(serial > last).order_by(serial).limit(_AT_ONCE)).all():
        yield from rows
        last = rows[-1].serial


def _holds(tx: Reading) -> Iterator[str]:
    query = select(jobs.c.allocation_id, cast(func.sum(jobs.c.held), BigInteger))
    summed: dict[str, int] = dict(
        tx.execute(query.where(jobs.c.held != 0).group_by(jobs.c.allocation_id)).all()
    )
    for row in tx.rows(balances):
        if row.held_by_jobs != (held := summed.get(row.allocation_id, 0)):
            yield (
                f"{tx.get(allocations, row.allocation_id).name} records "
                f"{show_su(row.held_by_jobs)} held by jobs, but its jobs hold {show_su(held)}."
            )


def _name(tx: Reading, serial: int) -> str:
    if job := tx.row(jobs, serial=serial):
        return f"job {job.label or job.id} on {tx.get(clusters, job.cluster_id).name}"
    return "a job that is no longer recorded"
