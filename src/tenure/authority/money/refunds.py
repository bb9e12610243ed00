"""Giving back what chosen jobs were charged."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from tenure.authority.handlers import handler
from tenure.authority.money import ledger
from tenure.authority.reading import Reading, Record
from tenure.authority.usage import job_rows
from tenure.authority.usage.job_rows import RecordedJob
from tenure.authority.usage.showing import is_named, present_jobs, select_jobs
from tenure.authority.writing import Writing
from tenure.contract import money as contract
from tenure.core import hostlist
from tenure.core.ledger.billing import Bill
from tenure.core.ledger.meter import job_charges
from tenure.core.ledger.money import decimal_su, plain_su, show_su
from tenure.core.refusal import Refusal, invalid, quoted
from tenure.formats.places import parsed
from tenure.store.tables import allocations
from tenure.store.tables.usage import jobs

_MOST_JOURNALLED = 20


@handler
def refund_jobs(tx: Writing, request: contract.RefundJobs) -> contract.Refunded:
    chosen = [row for row in _chosen(tx, request) if row.charged or row.held]
    due = [row for row in chosen if not row.refunded]
    by_allocation = defaultdict(list)
    for row in due:
        by_allocation[row.allocation_id].append(job_rows.job_of(row))
    for id_, own in by_allocation.items():
        if id_ is not None:
            _refund(tx, tx.get(allocations, id_), own)
    return contract.Refunded(
        amount=decimal_su(sum(row.charged for row in due)),
        jobs=present_jobs(tx, due),
        already_refunded=len(chosen) - len(due),
        dry_run=request.dry_run,
    )


def _refund(tx: Writing, allocation: Record, own: Sequence[RecordedJob]) -> None:
    amount = sum(job.charged for job in own)
    if amount > (charged := ledger.balances_of(tx, [allocation])[0].charged):
        raise Refusal(
            "conflict",
            f"These jobs cost {show_su(amount)}, but corrections have left {allocation.name} "
            f"charged only {show_su(charged)}. Reverse those first.",
        )
    bill = Bill()
    for job in own:
        bill.add(job.payer, job_charges(job.serial, job.meter))
    job_rows.update(tx, [replace(job, refunded=True, held=0) for job in own])
    ledger.hold_for_jobs(tx, {allocation.id: -sum(job.held for job in own)})
    ledger.post(tx, bill.refunds(tx.now, tx.reason))
    details: dict[str, object] = {
        "amount": plain_su(amount),
        "jobs": len(own),
    }
    if len(own) <= _MOST_JOURNALLED:
        details["ids"] = [job.run.label for job in own]
    tx.record("ledger.refund", allocation.name, details, allocation=allocation)


def _chosen(tx: Reading, request: contract.RefundJobs) -> Sequence[Record]:
    if not request.jobs and not (request.start and request.end):
        raise invalid("Choose the jobs: by their ids, or by a start and an end.")
    query = select_jobs(tx, request.cluster, request.allocation, request.start, request.end)
    if request.jobs:
        query = query.where(is_named(request.jobs))
    if request.state:
        query = query.filter_by(state=request.state.upper())
    rows = tx.execute(query.order_by(jobs.c.serial).limit(contract.MAX_REFUNDED + 1)).all()
    if len(rows) > contract.MAX_REFUNDED:
        raise invalid(
            f"A refund looks at up to {contract.MAX_REFUNDED:,} jobs. "
            "Give a shorter window, a state or an allocation."
        )
    found = {name for row in rows for name in (row.id, row.label)}
    if missing := [name for name in request.jobs if name not in found]:
        more = f", nor {len(missing) - 1} more of those given" if missing[1:] else ""
        raise Refusal(
            "not_found",
            f"No job {quoted(missing[0])} that fits is recorded on {request.cluster}{more}. "
            "Nothing was refunded.",
        )
    if not request.nodes:
        return rows
    wanted = set(parsed("nodes", hostlist.expand, request.nodes))
    return [row for row in rows if not wanted.isdisjoint(_nodes_of(row))]


def _nodes_of(row: Record) -> Sequence[str]:
    run = job_rows.job_of(row).run
    return parsed(f"The nodes of job {run.label}", hostlist.expand, run.nodes) if run.nodes else ()
