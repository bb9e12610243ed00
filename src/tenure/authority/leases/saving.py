"""The one way in which a lease changes: its row, the ledger, the journal and the index together."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from tenure.authority.money import ledger
from tenure.authority.slices.order import networks_following
from tenure.authority.writing import Writing, update_by_serial
from tenure.core.leases.lease import Lease
from tenure.core.ledger.money import plain_su
from tenure.store.lease_rows import row_of
from tenure.store.tables import allocations, leases


def save_lease(
    tx: Writing, lease: Lease, action: str, details: Mapping[str, Any] | None = None
) -> Lease:
    """A lease is new if its serial is that of the journal entry about to be written.

    A machine's networks change with it, so read a slice's lease afresh after saving another.
    """
    if lease.in_slice and lease.serial != tx.next_seq:
        for network in networks_following(tx, lease):
            save_lease(tx, network, action, {"with": lease.id})
    lease, entries = replace(lease, version=tx.next_seq).settled(tx.now)
    row = row_of(lease)
    if lease.serial == tx.next_seq:
        tx.append(leases, row)
    else:
        row["serial_"] = row.pop("serial")
        del row["id"]
        tx.queue(update_by_serial(leases), leases, row)
    ledger.post(tx, entries)
    tx.record(
        action,
        lease.id,
        {**(details or {}), "total_su": plain_su(row["price"])},
        allocation=tx.get(allocations, lease.allocation_id),
        cluster_id=lease.cluster_id,
        lease_id=lease.id,
    )
    tx.index.put(lease.id, lease)
    return lease
