"""Notices of how things stand. Time alone can bring these about, with no entry in the journal.

Each has a key, and is given once for as long as its key holds.
"""

from collections.abc import Iterator, Sequence

from sqlalchemy import select

from tenure.authority.connectors.asking import connected_clusters
from tenure.authority.leases.back_end import reserves_in_slurm
from tenure.authority.money.ledger import balances_of
from tenure.authority.notices.notice import Notice, administrators, cited, managers_of, page
from tenure.authority.reading import Reading, Record
from tenure.authority.records import is_in_term
from tenure.authority.usage.job_rows import job_of
from tenure.contract.operation import MAX_PAGE
from tenure.contract.settings import MailSettings
from tenure.core.batches import batched
from tenure.core.leases.reservations import serial_of_reservation
from tenure.core.leases.states import State
from tenure.core.ledger.money import show_su
from tenure.core.times import DAY, HOUR, MINUTE
from tenure.core.wording import counted
from tenure.store.tables import allocations, leases
from tenure.store.tables.connectors import passes
from tenure.store.tables.usage import jobs

_ENDING_WITHIN = HOUR
_UNUSED_AFTER = HOUR
_FAILING_AFTER = 10 * MINUTE
_MOST_ERRORS = 5
_ACTIVE = leases.select().filter_by(open=True, state=State.ACTIVE.value)
_HELD_BY_USERS = _ACTIVE.where(leases.c.user_id.is_not(None))

Warnings = Iterator[tuple[str, Notice]]


def warnings_now(tx: Reading, settings: MailSettings) -> dict[str, Notice]:
    current = [row for row in tx.rows(allocations, status="active") if is_in_term(row, tx.now)]
    return dict(
        [
            *_budgets(tx, current, settings.budget_percents),
            *_expiries(tx, current, settings.expiry_days),
            *_ending_leases(tx),
            *_unused_leases(tx),
            *_failing_connectors(tx),
        ]
    )


def _budgets(tx: Reading, rows: Sequence[Record], percents: Sequence[int]) -> Warnings:
    for some in batched(rows, MAX_PAGE):
        for row, balance in zip(some, balances_of(tx, some), strict=True):
            granted, charged, held = balance
            if granted and (passed := [p for p in percents if charged * 100 >= p * granted]):
                state = "is spent" if balance.is_spent else f"has used {max(passed)}% of its budget"
                text = (
                    f"Of {show_su(granted)}, {show_su(charged)} is charged and {show_su(held)} is "
                    f"held. {'Nothing new can start in it. ' * balance.is_spent}"
                    "Its PI or a manager can ask for more."
                )
                yield f"budget {row.id} {max(passed)}", _to_managers(tx, row, state, text)


def _expiries(tx: Reading, rows: Sequence[Record], days: Sequence[int]) -> Warnings:
    for row in rows:
        if row.end and (within := [count for count in days if row.end - tx.now <= count * DAY]):
            state = f"ends within {counted(min(within), 'day')}"
            text = f"It ends at {tx.show(row.end)}. Its PI or a manager can ask for a later end."
            yield f"expiry {row.id} {row.end} {min(within)}", _to_managers(tx, row, state, text)


def _ending_leases(tx: Reading) -> Warnings:
    """Whoever has only just got a lease knows when it ends."""
    is_long = leases.c.end - leases.c.start > 2 * _ENDING_WITHIN
    for row in tx.execute(
        _HELD_BY_USERS.where(leases.c.due_at <= tx.now + _ENDING_WITHIN, is_long)
    ):
        text = f"It ends at {tx.show(row.end)}. Save your work, or ask to extend it."
        yield f"ending {row.serial} {row.end}", _to_holder(tx, row, "ends within an hour", text)


def _unused_leases(tx: Reading) -> Warnings:
    """Only Slurm tells what runs in a lease, and only while its connector is well."""
    for cluster in filter(reserves_in_slurm, connected_clusters(tx)):
        last = tx.row(passes, cluster_id=cluster.id)
        seen_until = (last and last.last_good_at) or 0
        old_enough = _HELD_BY_USERS.where(leases.c.start <= seen_until - _UNUSED_AFTER)
        for row in tx.execute(old_enough.filter_by(cluster_id=cluster.id)).all():
            if not _has_had_a_job(tx, row):
                text = (
                    f"No job has run in it since it started at {tx.show(row.start)}, and it is "
                    "charged all the same. Release it to get the rest of its price back."
                )
                yield f"unused {row.serial} {row.start}", _to_holder(tx, row, "lies unused", text)


def _failing_connectors(tx: Reading) -> Warnings:
    for cluster in connected_clusters(tx):
        last = tx.row(passes, cluster_id=cluster.id)
        errors = last.report["errors"] if last and last.report else []
        if last and errors and last.last_at - (last.last_good_at or 0) >= _FAILING_AFTER:
            good = tx.show(last.last_good_at) if last.last_good_at else "never"
            text = f"Its last good pass: {good}." + "".join(map(cited, errors[:_MOST_ERRORS]))
            summary = f"The connector of {cluster.name} is failing"
            notice = Notice(administrators(tx), tx.now, summary, text, page("admin", "connectors"))
            yield f"connector {cluster.id} {last.last_good_at}", notice


def _has_had_a_job(tx: Reading, lease: Record) -> bool:
    since = select(jobs).filter_by(allocation_id=lease.allocation_id, cluster_id=lease.cluster_id)
    with tx.execute(
        since.where(jobs.c.until >= lease.start).order_by(jobs.c.serial.desc())
    ) as rows:
        return any(serial_of_reservation(job_of(r).run.reservation) == lease.serial for r in rows)


def _to_managers(tx: Reading, allocation: Record, state: str, text: str) -> Notice:
    told, name = managers_of(tx, allocation.project_id), allocation.name
    return Notice(told, tx.now, f"{name} {state}", text, page("allocations", name, "requests"))


def _to_holder(tx: Reading, lease: Record, state: str, text: str) -> Notice:
    summary = f"Lease {lease.id} {state}"
    return Notice([lease.user_id], tx.now, summary, text, page("leases", lease.id))
