"""What a lease's handlers printed."""

from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find_lease_row, optional_moment, page
from tenure.contract import provisioning as contract
from tenure.contract.operation import Page
from tenure.core.times import moment
from tenure.store.tables.provisioning import handler_runs


@handler
def list_handler_runs(tx: Reading, request: contract.ListHandlerRuns) -> Page[contract.HandlerRun]:
    query = handler_runs.select().filter_by(lease_id=find_lease_row(tx, request.lease).id)
    return page(tx, request, query, handler_runs.c.serial, lambda rows: list(map(_shown, rows)))


def _shown(row: Record) -> contract.HandlerRun:
    return contract.HandlerRun(
        operation=row.operation,
        attempt=row.attempt,
        started=moment(row.started),
        finished=optional_moment(row.finished),
        outcome=row.outcome or "running",
        error=row.error,
        stdout=row.stdout or "",
        stderr=row.stderr or "",
    )
