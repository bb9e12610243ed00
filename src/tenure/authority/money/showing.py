"""The ledger as callers see it."""

from collections.abc import Sequence

from sqlalchemy import func, select

from tenure.authority import records
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record
from tenure.authority.reports.sums import Names
from tenure.contract import money as contract
from tenure.contract.operation import Page
from tenure.core.ledger.money import decimal_su
from tenure.core.times import moment
from tenure.store.tables import allocations, ledger
from tenure.store.tables.usage import jobs

_ENTRIES = select(ledger, func.coalesce(jobs.c.label, jobs.c.id).label("job")).outerjoin_from(
    ledger, jobs, ledger.c.job_serial == jobs.c.serial
)


@handler
def list_ledger(tx: Reading, request: contract.ListLedger) -> Page[contract.LedgerEntry]:
    allocation = records.find(tx, allocations, request.allocation)

    def present(rows: Sequence[Record]) -> list[contract.LedgerEntry]:
        names = Names(tx, [row.user_id for row in rows])
        return [
            contract.LedgerEntry(
                number=row.serial,
                at=moment(row.at),
                allocation=allocation.name,
                kind=row.kind,
                amount=decimal_su(row.amount),
                start=moment(row.start),
                end=moment(row.end),
                user=names.user(row.user_id, row.login),
                resource=names.resource(row.resource_id),
                lease=row.lease_id,
                job=row.job,
                reason=row.reason,
            )
            for row in rows
        ]

    query = _ENTRIES.where(ledger.c.allocation_id == allocation.id)
    if request.kind:
        query = query.where(ledger.c.kind == request.kind)
    return records.page(tx, request, query, ledger.c.serial, present, newest_first=True)
