"""The diffs from which a Custos client learns an allocation's present budget and status."""

from tenure.authority import records
from tenure.authority.money import ledger
from tenure.authority.reading import Reading, Record
from tenure.authority.writing import Writing
from tenure.store.tables import allocations
from tenure.store.tables.custos import diffs

APPROVAL = "CHANGE_REQUEST_APPROVED"
BUDGET_CHANGE = "ALLOCATION_BUDGET_CHANGE"
STATUS_CHANGE = "ALLOCATION_STATUS_CHANGE"


def budget_of(tx: Reading, allocation: Record) -> int | None:
    """Net deposits and transfers, or None if it is unmetered."""
    is_metered = allocation.service_units is not None
    return ledger.posted_balance(tx, allocation.id).granted if is_metered else None


def add_diff(tx: Writing, allocation_id: str, before: int | None, type_: str) -> None:
    """Call it after the change, with the budget as it was. The caller journals."""
    allocation = tx.get(allocations, allocation_id)
    tx.add(
        diffs,
        id=records.new_id(tx, diffs),
        allocation_id=allocation.id,
        at=tx.now,
        type=type_,
        status=allocation.status.upper(),
        description=tx.reason,
        before=before,
        after=budget_of(tx, allocation),
    )
