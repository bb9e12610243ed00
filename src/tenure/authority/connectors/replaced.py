"""The values that a write to a back end replaces, kept in the journal."""

from collections.abc import Iterable

from sqlalchemy import select

from tenure.authority.reading import Record
from tenure.authority.records import differences, rows_among
from tenure.authority.writing import Writing
from tenure.contract.connectors import BackEndChange
from tenure.store.tables import allocations, journal

_ACTION = "slurm.replace"
_RECENT_ENTRIES = 20_000


def keep_replaced(
    tx: Writing, cluster: Record, changes: Iterable[tuple[BackEndChange, str | None]]
) -> None:
    """Each comes with its allocation's id. One that is only being tried again is not repeated."""
    changes = list(changes)
    recent = select(journal.c.subject, journal.c.details).where(
        journal.c.seq > tx.next_seq - _RECENT_ENTRIES,
        journal.c.action == _ACTION,
        journal.c.cluster_id == cluster.id,
    )
    last: dict[str, object] = dict(tx.execute(recent.order_by(journal.c.seq)).all())
    ids = [id_ for _, id_ in changes]
    owners = {row.id: row for row in rows_among(tx, allocations.c.id, ids)}
    for change, allocation_id in changes:
        subject, before, after = f"{change.kind} {change.name}", change.before, change.after
        details = {"action": change.action}
        details |= differences({key: (before.get(key), after.get(key)) for key in before | after})
        if details != last.get(subject):
            owner = owners.get(allocation_id)
            tx.record(_ACTION, subject, details, allocation=owner, cluster_id=cluster.id)
