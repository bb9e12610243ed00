"""What becomes of a lease that cannot be created where it is."""

from collections.abc import Collection

from tenure.authority.leases.confirming import elsewhere
from tenure.authority.leases.saving import save_lease
from tenure.authority.leases.showing import describe_holding
from tenure.authority.writing import Writing
from tenure.core import hostlist
from tenure.core.leases.lease import Lease
from tenure.core.placement import Placement


def move(tx: Writing, lease: Lease, not_on: Collection[str], why: str) -> bool:
    """Nothing is changed if there is no room elsewhere."""
    emptied = lease.holding_instead(Placement(), tx.now)
    with tx.index.supposing(lease.id, emptied):
        found = elsewhere(tx, emptied, lease.placement, not_on)
    if found:
        moved = lease.holding_instead(found, tx.now)
        moved = moved.noting(f"{why} It was moved to {hostlist.compress(found.nodes)}.")
        save_lease(tx, moved, "lease.move", describe_holding(moved.holding))
    return bool(found)


def fail(tx: Writing, lease: Lease, why: str) -> None:
    save_lease(tx, lease.failed(tx.now, why), "lease.fail")
