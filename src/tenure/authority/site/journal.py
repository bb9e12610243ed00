"""Reading the journal."""

from collections.abc import Sequence

from tenure.authority import access, records
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record
from tenure.contract import site as contract
from tenure.contract.operation import Page
from tenure.core.times import moment
from tenure.store.tables import journal, users


@handler
def list_journal(tx: Reading, request: contract.ListJournal) -> Page[contract.JournalEntry]:
    query = journal.select().where(access.in_visible_project(tx, journal.c.project_id))
    query = records.narrowed(
        tx, query, project=request.project, allocation=request.allocation, cluster=request.cluster
    )
    if request.lease:
        query = query.filter_by(lease_id=records.find_lease_row(tx, request.lease).id)
    if request.actor:
        user = records.lookup(tx, users, request.actor)
        query = query.filter_by(actor=user.name if user else request.actor)
    if request.start:
        query = query.where(journal.c.at >= tx.time(request.start, "start"))
    if request.end:
        query = query.where(journal.c.at < tx.time(request.end, "end", end=True))
    if action := request.action:
        is_beneath = journal.c.action.startswith(f"{action}.", autoescape=True)
        query = query.where((journal.c.action == action) | is_beneath)
    newest_first = request.order == "newest"
    return records.page(tx, request, query, journal.c.seq, _present, newest_first=newest_first)


def _present(rows: Sequence[Record]) -> list[contract.JournalEntry]:
    return [
        contract.JournalEntry(
            seq=row.seq,
            at=moment(row.at),
            actor=row.actor,
            action=row.action,
            subject=row.subject,
            details=row.details,
            reason=row.reason,
        )
        for row in rows
    ]
