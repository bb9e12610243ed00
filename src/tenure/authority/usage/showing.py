"""Jobs as callers see them."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select

from tenure.authority import access, records
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record
from tenure.authority.records import optional_moment
from tenure.authority.reports.sums import Names
from tenure.authority.usage.job_rows import job_of
from tenure.contract import usage as contract
from tenure.contract.operation import Page
from tenure.core import hostlist
from tenure.core.amounts import all_in_units
from tenure.core.ledger.money import decimal_su
from tenure.core.refusal import Refusal
from tenure.store.tables import allocations, clusters, users
from tenure.store.tables.usage import jobs


@handler
def list_jobs(tx: Reading, request: contract.ListJobs) -> Page[contract.Job]:
    query = select_jobs(tx, request.cluster, request.allocation, request.start, request.end)
    query = query.where(access.in_visible_allocation(tx, jobs.c.allocation_id))
    if request.user:
        user = records.lookup(tx, users, request.user)
        is_theirs = jobs.c.login == request.user
        query = query.where(is_theirs | (jobs.c.user_id == user.id) if user else is_theirs)
    if request.job:
        query = query.where(is_named([request.job]))
    if request.unmatched:
        query = query.where(jobs.c.allocation_id.is_(None))
    return records.page(
        tx, request, query, jobs.c.serial, lambda rows: present_jobs(tx, rows), newest_first=True
    )


def select_jobs(
    tx: Reading, cluster: str | None, allocation: str | None, start: str | None, end: str | None
) -> Select[Any]:
    query = records.narrowed(tx, jobs.select(), cluster=cluster, allocation=allocation)
    first, last = tx.optional_time(start, "start"), tx.optional_time(end, "end", end=True)
    records.check_order(tx, first, last)
    if first is not None:
        # A job that an outage ended at that very moment is among them.
        query = query.where(jobs.c.until >= first)
    return query if last is None else query.where(jobs.c.since < last)


def is_named(names: Collection[str]) -> ColumnElement[bool]:
    return jobs.c.id.in_(names) | jobs.c.label.in_(names)


def present_jobs(tx: Reading, rows: Sequence[Record]) -> list[contract.Job]:
    allocation_names = records.names_of(tx, allocations, [row.allocation_id for row in rows])
    names = Names(tx, [row.user_id for row in rows])
    runs = [job_of(row).run for row in rows]
    return [
        contract.Job(
            id=row.id,
            label=row.label or row.id,
            cluster=records.by_id(tx, clusters)[row.cluster_id].name,
            account=row.account,
            allocation=allocation_names.get(row.allocation_id),
            user=names.user(row.user_id, row.login),
            state=row.state or None,
            partition=run.partition or None,
            nodes=_names_in(run.nodes),
            amounts=all_in_units(run.amounts),
            start=optional_moment(None if run.start is None else row.since),
            end=optional_moment(run.end),
            seconds=row.until - row.since,
            charged=decimal_su(0 if row.refunded else row.charged),
            held=decimal_su(row.held),
            refunded=row.refunded,
        )
        for row, run in zip(rows, runs, strict=True)
    ]


def _names_in(node_list: str) -> list[str]:
    """A job is charged whatever its NodeList says, and sacct's fixed widths cut a long one."""
    try:
        return hostlist.expand(node_list) if node_list else []
    except Refusal:
        return []
