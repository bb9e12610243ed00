"""Charging recorded jobs anew when their allocation's start has moved."""

from collections import defaultdict
from contextlib import suppress

from sqlalchemy import ColumnElement

from tenure.authority.reading import Record
from tenure.authority.usage.accounts import JOBS_AT_ONCE
from tenure.authority.usage.charging import Charging, TooLarge
from tenure.authority.usage.job_rows import job_of
from tenure.authority.writing import Writing
from tenure.core.ledger.money import plain_su
from tenure.store.tables.usage import jobs


def charge_newly_covered(tx: Writing, allocation: Record, former_start: int | None) -> None:
    """Charge what jobs used between an allocation's start and the later one that it had."""
    start = allocation.start or 0
    if former_start is not None and start < former_start:
        _charge_from_start(tx, allocation, (jobs.c.since < former_start) & (jobs.c.until > start))


def take_back_before_start(tx: Writing, allocation: Record) -> int:
    """Gives how much jobs were charged for time before the allocation's start."""
    return -_charge_from_start(tx, allocation, jobs.c.since < (allocation.start or 0))


def _charge_from_start(tx: Writing, allocation: Record, chosen: ColumnElement[bool]) -> int:
    query = jobs.select().where(jobs.c.allocation_id == allocation.id, chosen)
    query = query.order_by(jobs.c.serial).limit(JOBS_AT_ONCE)
    count = charged = last = 0
    while rows := tx.execute(query.where(jobs.c.serial > last)).all():
        last, by_cluster = rows[-1].serial, defaultdict(list)
        for row in rows:
            by_cluster[row.cluster_id].append(job_of(row))
        for cluster_id, own in by_cluster.items():
            charging = Charging(tx, cluster_id, [job.run for job in own])
            for job in own:
                with suppress(TooLarge):
                    count += charging.charge_from(job, allocation.start or 0) != job
            charged += charging.save()
    if count:
        details = {"jobs": count, "charged": plain_su(charged)}
        tx.record("usage.recharge", allocation.name, details, allocation=allocation)
    return charged
