"""Saying who has the hardware that was asked for, as far as the caller may know."""

from tenure.authority import access
from tenure.authority.writing import Writing
from tenure.core import hostlist
from tenure.core.leases.foreign import ForeignUse
from tenure.core.leases.lease import Holding, Lease
from tenure.core.leases.tallies import ClusterTally
from tenure.core.placement import FOREVER
from tenure.store.tables import allocations


def name_clash(tx: Writing, asker: Lease, wanted: Holding) -> str:
    tally, nodes = tx.tally(ClusterTally, asker.cluster_id), set(wanted.placement.nodes)
    for window in tally.windows:
        if not window.exempts(asker) and (sentence := _name_use(tx, window.use, wanted)):
            return sentence
    clashes = (
        lease
        for lease in tally.leases.values()
        if lease.since < wanted.end
        and wanted.start < lease.blocking.end
        and not nodes.isdisjoint(lease.placement.shares)
    )
    devices = {device[:2] for device in wanted.placement.devices}

    def rank(lease: Lease) -> tuple[bool, int, int]:
        """The holder of a wanted device comes before its neighbours in the node."""
        held = (device[:2] for device in lease.placement.devices)
        return devices.isdisjoint(held), lease.since, lease.serial

    if not (lease := min(clashes, key=rank, default=None)):
        return next(filter(None, (_name_use(tx, use, wanted) for use in tally.foreign)), "")
    is_visible = access.sees(tx, tx.get(allocations, lease.allocation_id).project_id)
    shared = hostlist.compress(node for node in lease.placement.nodes if node in nodes)
    return (
        f"{f'Lease {lease.id}' if is_visible else 'Another project'} has {shared} "
        f"from {tx.show(lease.since)} " + _until(tx, lease)
    )


def _until(tx: Writing, lease: Lease) -> str:
    if lease.is_over:
        return "until it has been cleared."
    return f"to {tx.show(lease.end)}." if lease.end < FOREVER else "until its pods end."


def _name_use(tx: Writing, use: ForeignUse, wanted: Holding) -> str:
    if not (shared := use.nodes_in_way_of(wanted)):
        return ""
    until = "" if use.holding.end == FOREVER else f" until {tx.show(use.holding.end)}"
    return f"{hostlist.compress(shared)}: {use.what}{until}."
