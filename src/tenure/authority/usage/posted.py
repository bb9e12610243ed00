"""Usage that another system has priced, and posts a record at a time."""

from collections.abc import Sequence
from typing import Any

from tenure.authority import access, records
from tenure.authority.handlers import handler
from tenure.authority.money import ledger
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find
from tenure.authority.reports.sums import DAWN, DUSK, Names, sums
from tenure.authority.writing import Writing
from tenure.contract import usage as contract
from tenure.contract.operation import Page, Removed
from tenure.core.ledger.entries import GRANTING, Entry, Kind
from tenure.core.ledger.money import decimal_su, parse_su, plain_su
from tenure.core.refusal import Refusal, quoted
from tenure.core.times import moment
from tenure.formats.places import parsed
from tenure.store.tables import allocations, users
from tenure.store.tables.usage import usages


@handler
def post_usage(tx: Writing, request: contract.PostUsage) -> contract.Usage:
    allocation = find(tx, allocations, request.allocation)
    values = _given_values(tx, request)
    job_id = request.job or None
    earlier = tx.row(usages, allocation_id=allocation.id, job_id=job_id) if job_id else None
    if earlier:
        return _present(tx, [_replace(tx, earlier, values, keep_time=request.at is None)])[0]
    id_ = records.new_id(tx, usages, request.id)
    usage = tx.add(usages, id=id_, allocation_id=allocation.id, job_id=job_id, **values)
    _post(tx, "usage.post", usage, [_charge(usage)])
    return _present(tx, [usage])[0]


@handler
def show_usage(tx: Reading, request: contract.ShowUsage) -> contract.Usage:
    usage = find(tx, usages, request.usage)
    if not access.sees(tx, tx.get(allocations, usage.allocation_id).project_id):
        raise Refusal("forbidden", f"{tx.caller.name} may not see another project's usage.")
    return _present(tx, [usage])[0]


@handler
def list_usages(tx: Reading, request: contract.ListUsages) -> Page[contract.Usage]:
    query = usages.select().where(access.in_visible_allocation(tx, usages.c.allocation_id))
    query = records.narrowed(tx, query, allocation=request.allocation)
    if request.user:
        is_theirs = usages.c.user == request.user
        if user := records.lookup(tx, users, request.user):
            is_theirs |= usages.c.user_id == user.id
        query = query.where(is_theirs)
    return records.page(tx, request, query, usages.c.serial, lambda rows: _present(tx, rows))


@handler
def remove_usage(tx: Writing, request: contract.RemoveUsage) -> Removed:
    usage = find(tx, usages, request.usage)
    tx.remove(usages, id=usage.id)
    _post(tx, "usage.remove", usage, [_reversal(usage)])
    return Removed(removed=usage.id)


@handler
def total_usage(tx: Reading, request: contract.TotalUsage) -> contract.UsageTotal:
    allocation = find(tx, allocations, request.allocation)
    if not request.user:
        charged = ledger.balances_of(tx, [allocation])[0].charged
        return contract.UsageTotal(charged=decimal_su(charged))
    user = records.lookup(tx, users, request.user)
    charged = sum(
        amount
        for heading, amount, _ in sums(tx, lambda id_: id_ == allocation.id, (DAWN, DUSK))
        if heading.kind not in GRANTING
        and (heading.login == request.user or (user and heading.user_id == user.id))
    )
    return contract.UsageTotal(charged=decimal_su(charged))


def _given_values(tx: Reading, request: contract.PostUsage) -> dict[str, Any]:
    user = records.lookup(tx, users, request.user) if request.user else None
    return {
        "user": request.user or None,
        "user_id": user.id if user else None,
        "resource_id": records.find_resource(tx, request.resource).id if request.resource else None,
        "raw_amount": parsed("raw_amount", parse_su, request.raw_amount),
        "amount": parsed("amount", parse_su, request.amount),
        "time": tx.time(request.at or "now", "at"),
    }


def _replace(tx: Writing, earlier: Record, values: dict[str, Any], *, keep_time: bool) -> Record:
    if earlier.resource_id not in (None, values["resource_id"]) and values["resource_id"]:
        # Replacing would lose the first resource's charge without a word.
        raise Refusal(
            "conflict",
            f"Job {quoted(earlier.job_id)} was posted for another resource, as the usage "
            f"{earlier.id}. A job is charged once: remove that, and post the job's whole amount.",
        )
    if keep_time:
        del values["time"]
    if not tx.change(usages, earlier, values):
        return earlier
    usage = tx.get(usages, earlier.id)
    _post(tx, "usage.replace", usage, [_reversal(earlier), _charge(usage)])
    return usage


def _charge(usage: Record) -> Entry:
    return Entry(
        usage.allocation_id,
        Kind.CHARGE,
        usage.amount,
        usage.time,
        usage.time,
        usage.user_id,
        usage.resource_id,
        reason=f"Usage {usage.id}" + (f" of job {usage.job_id}" if usage.job_id else ""),
        login=None if usage.user_id else usage.user,
    )


def _reversal(usage: Record) -> Entry:
    charge = _charge(usage)
    return charge._replace(amount=-charge.amount, reason=f"{charge.reason}, taken back")


def _post(tx: Writing, action: str, usage: Record, entries: Sequence[Entry]) -> None:
    ledger.post_within_limit(tx, entries)
    details = {"job": usage.job_id, "user": usage.user, "amount": plain_su(usage.amount)}
    allocation = tx.get(allocations, usage.allocation_id)
    tx.record(action, usage.id, records.stated(details), allocation=allocation)


def _present(tx: Reading, rows: Sequence[Record]) -> list[contract.Usage]:
    allocation_names = records.names_of(tx, allocations, [row.allocation_id for row in rows])
    names = Names(tx, ())
    return [
        contract.Usage(
            id=row.id,
            allocation=allocation_names[row.allocation_id],
            user=row.user,
            job=row.job_id,
            resource=names.resource(row.resource_id),
            raw_amount=decimal_su(row.raw_amount),
            amount=decimal_su(row.amount),
            at=moment(row.time),
        )
        for row in rows
    ]
