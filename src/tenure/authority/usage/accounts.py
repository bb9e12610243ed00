"""Which allocation pays for a Slurm account, and charging the jobs that waited to know."""

from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import ColumnElement, and_, func, select

from tenure.authority import access, records
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find
from tenure.authority.usage.charging import Charging, TooLarge
from tenure.authority.usage.job_rows import job_of
from tenure.authority.writing import Writing
from tenure.contract import usage as contract
from tenure.contract.operation import Page, Removed
from tenure.core.ledger.money import decimal_su, plain_su
from tenure.core.refusal import Refusal, quoted
from tenure.store.tables import allocations, clusters
from tenure.store.tables.usage import accounts, jobs

JOBS_AT_ONCE = 2000

_IS_WAITING = jobs.c.allocation_id.is_(None)


@handler
def map_account(tx: Writing, request: contract.MapAccount) -> contract.MappedAccount:
    cluster = find(tx, clusters, request.cluster)
    allocation, name = find(tx, allocations, request.allocation), request.account.lower()
    set_account(tx, cluster, name, allocation)
    count, charged, last = _charge_some(tx, cluster, name, allocation)
    waiting = select(func.count()).where(_waits(cluster, name), jobs.c.serial > last)
    return contract.MappedAccount(
        cluster=cluster.name,
        account=name,
        allocation=allocation.name,
        jobs=count,
        charged=decimal_su(charged),
        waiting=tx.execute(waiting).scalar_one() if count else 0,
    )


@handler
def unmap_account(tx: Writing, request: contract.UnmapAccount) -> Removed:
    cluster, name = find(tx, clusters, request.cluster), request.account.lower()
    if not (mapping := _mapping(tx, cluster, name)):
        raise Refusal("not_found", f"The account {quoted(name)} of {cluster.name} is not mapped.")
    tx.remove(accounts, serial=mapping.serial)
    _record(tx, "account.unmap", cluster, name, tx.get(allocations, mapping.allocation_id), {})
    return Removed(removed=name)


@handler
def list_accounts(tx: Reading, request: contract.ListAccounts) -> Page[contract.Account]:
    def present(rows: Sequence[Record]) -> list[contract.Account]:
        names = records.names_of(tx, allocations, [row.allocation_id for row in rows])
        return [
            contract.Account(
                cluster=records.by_id(tx, clusters)[row.cluster_id].name,
                account=row.name,
                allocation=names[row.allocation_id],
            )
            for row in rows
        ]

    query = accounts.select().where(access.in_visible_allocation(tx, accounts.c.allocation_id))
    query = records.narrowed(tx, query, cluster=request.cluster)
    return records.page(tx, request, query, accounts.c.serial, present)


@handler
def list_unknown_accounts(
    tx: Reading, request: contract.ListUnknownAccounts
) -> Page[contract.UnknownAccount]:
    def present(rows: Sequence[Record]) -> list[contract.UnknownAccount]:
        known = records.by_id(tx, clusters)
        return [
            contract.UnknownAccount(cluster=known[id_].name, account=account, jobs=count)
            for id_, account, count, _ in rows
        ]

    key = (jobs.c.cluster_id, jobs.c.account)
    query = select(*key, func.count(), func.min(jobs.c.serial).label("first")).where(_IS_WAITING)
    if request.cluster:
        query = query.where(jobs.c.cluster_id == find(tx, clusters, request.cluster).id)
    grouped = query.group_by(*key).subquery()
    return records.page(tx, request, select(grouped), grouped.c.first, present)  # type: ignore[arg-type]


def set_account(tx: Writing, cluster: Record, name: str, allocation: Record) -> None:
    """Map an account, whose name is in lower case. Its waiting jobs are not charged by this."""
    if not (mapping := _mapping(tx, cluster, name)):
        tx.add(accounts, cluster_id=cluster.id, name=name, allocation_id=allocation.id)
    elif not tx.change(accounts, mapping, {"allocation_id": allocation.id}):
        return
    _record(tx, "account.map", cluster, name, allocation, {"allocation": allocation.name})


def keep_old_account(tx: Writing, before_rename: Record) -> None:
    """Slurm's account is not renamed, so wherever jobs ran under the old name, map it."""
    name = before_rename.lower_name
    ran_on = select(jobs.c.cluster_id).filter_by(allocation_id=before_rename.id, account=name)
    for cluster_id in tx.execute(ran_on.distinct()).scalars().all():
        cluster = tx.get(clusters, cluster_id)
        if not _mapping(tx, cluster, name):
            set_account(tx, cluster, name, tx.get(allocations, before_rename.id))


def charge_waiting_jobs(tx: Writing, allocation: Record) -> None:
    """Charge the jobs whose account is the name that an allocation has just been given."""
    name = allocation.name.lower()
    waiting_on = select(jobs.c.cluster_id).where(_IS_WAITING, jobs.c.account == name).distinct()
    for cluster_id in tx.execute(waiting_on).scalars().all():
        cluster = tx.get(clusters, cluster_id)
        if not _mapping(tx, cluster, name):
            while _charge_some(tx, cluster, name, allocation)[0]:
                pass


def _charge_some(
    tx: Writing, cluster: Record, name: str, allocation: Record
) -> tuple[int, int, int]:
    """Gives how many jobs got the allocation, their charge, and the last serial looked at."""
    query = jobs.select().where(_waits(cluster, name)).order_by(jobs.c.serial).limit(JOBS_AT_ONCE)
    waiting = [job_of(row) for row in tx.execute(query)]
    charging, count = Charging(tx, cluster.id, [job.run for job in waiting]), 0
    for job in waiting:
        # It stays among the unmatched, where it can be seen.
        with suppress(TooLarge):
            charging.revise(job, job.run, hold=False)
            count += 1
    charged = charging.save()
    if count:
        details = {"jobs": count, "charged": plain_su(charged)}
        _record(tx, "account.charge", cluster, name, allocation, details)
    return count, charged, waiting[-1].serial if waiting else 0


def _waits(cluster: Record, name: str) -> ColumnElement[bool]:
    return and_(_IS_WAITING, jobs.c.account == name, jobs.c.cluster_id == cluster.id)


def _mapping(tx: Reading, cluster: Record, name: str) -> Record | None:
    # Not remembered, since the database itself drops the mappings of whatever is removed.
    return tx.execute(accounts.select().filter_by(cluster_id=cluster.id, name=name)).first()


def _record(
    tx: Writing,
    action: str,
    cluster: Record,
    name: str,
    allocation: Record,
    details: dict[str, object],
) -> None:
    subject = f"{name} on {cluster.name}"
    tx.record(action, subject, details, allocation=allocation, cluster_id=cluster.id)
