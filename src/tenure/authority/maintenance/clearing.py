"""What becomes of the leases that a maintenance window overlaps. None is ever cut short."""

from typing import Literal

from msgspec.structs import replace

from tenure.authority.leases.saving import save_lease
from tenure.authority.leases.showing import describe_holding
from tenure.authority.leases.standing import admission_for
from tenure.authority.writing import Writing
from tenure.contract.maintenance import LeaseInWindow
from tenure.core import hostlist
from tenure.core.leases.lease import Lease
from tenure.core.leases.maintenance import Window
from tenure.core.leases.replacement import replacements
from tenure.core.leases.states import State
from tenure.core.leases.tallies import ClusterTally
from tenure.core.placement import Placement
from tenure.store.tables import allocations

_Outcome = tuple[Literal["moved", "stays", "exempt"], str]


def clear_window(tx: Writing, cluster_id: str, window: Window) -> list[LeaseInWindow]:
    """Soonest lease first, since spare nodes may be few."""
    closed = set(window.nodes)
    own = tx.tally(ClusterTally, cluster_id).leases.values()
    overlapping = [
        lease
        for lease in own
        if not lease.is_over
        and max(lease.since, window.start, tx.now) < min(lease.end, window.end)
        and not closed.isdisjoint(lease.placement.shares)
    ]
    affected = []
    for lease in sorted(overlapping, key=lambda lease: (lease.start, lease.serial)):
        outcome, message = _clear(tx, lease, window, closed)
        allocation = tx.get(allocations, lease.allocation_id).name
        affected.append(
            LeaseInWindow(
                lease=lease.id,
                allocation=allocation,
                user=lease.policy.user,
                outcome=outcome,
                message=message,
            )
        )
    return affected


def _clear(tx: Writing, lease: Lease, window: Window, closed: set[str]) -> _Outcome:
    shares = lease.placement.shares
    lost = Placement({key: share for key, share in shares.items() if key in closed})
    where = hostlist.compress(lost.nodes)
    if window.exempts(lease):
        return "exempt", f"It is exempt, and keeps {where}."
    overlap = f"Maintenance {window.id} covers {where} from {tx.show(window.start)}."
    kept = Placement({key: share for key, share in shares.items() if key not in closed})
    if (
        lease.state is State.RESERVED
        and not lease.gang
        and (found := _spare(tx, lease, kept, lost))
    ):
        note = f"{overlap} It has {hostlist.compress(found.nodes)} instead."
        moved = lease.holding_instead(Placement(kept.shares | found.shares), tx.now).noting(note)
        save_lease(tx, moved, "lease.move", describe_holding(moved.holding))
        return "moved", note
    why = "Nothing else is free" if lease.state is State.RESERVED else "It has begun"
    note = f"{overlap} {why}, so it stays there."
    if note not in lease.notes:
        save_lease(tx, lease.noting(note), "lease.warn", {"maintenance": window.id})
    return "stays", note


def _spare(tx: Writing, lease: Lease, kept: Placement, lost: Placement) -> Placement | None:
    """The like of all that it would lose."""
    without = replace(lease.holding_instead(kept, tx.now), short=lost)
    with tx.index.supposing(lease.id, without):
        admission = admission_for(tx, without, counts_as_lease=False, is_repair=True)
        found, still_short = replacements(without, admission, tx.now)
    return None if still_short else found
