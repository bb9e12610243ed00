"""The ledger as callers see it."""

from collections.abc import Sequence

from tenure.authority import records
from tenure.authority.handlers import handler
from tenure.authority.money.ledger import parts_of
from tenure.authority.reading import Reading, Record
from tenure.authority.reports.sums import Names
from tenure.contract import money as contract
from tenure.contract.operation import Page
from tenure.core.ledger.money import decimal_su
from tenure.core.times import moment
from tenure.store.tables import allocations, ledger
from tenure.store.tables.usage import jobs


@handler
def list_ledger(tx: Reading, request: contract.ListLedger) -> Page[contract.LedgerEntry]:
    allocation = records.find(tx, allocations, request.allocation)

    def present(rows: Sequence[Record]) -> list[contract.LedgerEntry]:
        names = Names(tx, [row.user_id for row in rows])
        of_jobs = [{part[0] for part in parts_of(row)} for row in rows]
        alone = [min(serials) if len(serials) == 1 else None for serials in of_jobs]
        found = records.rows_among(tx, jobs.c.serial, alone)
        labels = {job.serial: job.label or job.id for job in found}
        return [
            contract.LedgerEntry(
                seq=row.serial,
                at=moment(row.at),
                allocation=allocation.name,
                kind=row.kind,
                amount=decimal_su(row.amount),
                start=moment(row.start),
                end=moment(row.end),
                user=names.user(row.user_id, row.login),
                resource=names.resource(row.resource_id),
                lease=row.lease_id,
                job=labels.get(only),
                jobs=len(serials),
                reason=row.reason,
            )
            for row, serials, only in zip(rows, of_jobs, alone, strict=True)
        ]

    query = ledger.select().where(ledger.c.allocation_id == allocation.id)
    if request.kind:
        query = query.where(ledger.c.kind == request.kind)
    return records.page(tx, request, query, ledger.c.serial, present, newest_first=True)
