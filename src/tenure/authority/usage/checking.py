"""Recounting jobs against the ledger, for `tenure check`."""

from collections.abc import Iterator

from sqlalchemy import BigInteger, case, cast, func, literal, select, union_all

from tenure.authority.reading import Reading
from tenure.core.ledger.entries import Kind
from tenure.core.ledger.money import show_su
from tenure.store.tables import allocations, balances, clusters, ledger
from tenure.store.tables.usage import jobs

_MOST_NAMED = 100


def job_problems(tx: Reading) -> Iterator[str]:
    yield from _charges(tx)
    yield from _holds(tx)


def _charges(tx: Reading) -> Iterator[str]:
    """Each job's entries add up to its charge, and its refunds to that or to nothing."""
    is_refund = ledger.c.kind == Kind.REFUND.value
    # One pass over both tables, since the ledger has no index by job.
    both = union_all(
        select(
            jobs.c.serial,
            (-jobs.c.charged).label("charged"),
            case((jobs.c.refunded, jobs.c.charged), else_=literal(0)).label("refunded"),
        ),
        select(
            ledger.c.job_serial,
            case((is_refund, 0), else_=ledger.c.amount),
            case((is_refund, ledger.c.amount), else_=0),
        ).where(ledger.c.job_serial.is_not(None)),
    ).subquery()
    surplus = [cast(func.sum(both.c[side]), BigInteger) for side in ("charged", "refunded")]
    query = select(both.c.serial, *surplus).group_by(both.c.serial)
    wrong = query.having((surplus[0] != 0) | (surplus[1] != 0)).limit(_MOST_NAMED)
    for serial, *amounts in tx.execute(wrong).all():
        for what, amount in zip(("charges", "refunds"), amounts, strict=True):
            if amount:
                name = _name(tx, serial)
                yield f"The {what} of {name} differ from the ledger by {show_su(abs(amount))}."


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
