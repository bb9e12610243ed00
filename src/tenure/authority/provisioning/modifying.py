"""Resizing a lease, and giving it other devices. It names the outcome, so a repeat does nothing."""

from msgspec.structs import replace

from tenure.authority.handlers import handler
from tenure.authority.leases.changing import (
    check_may_take_more,
    check_rates_were_known,
    granted_lease,
)
from tenure.authority.leases.reshaping import check_idle, reshape
from tenure.authority.leases.saving import save_lease
from tenure.authority.leases.showing import describe_placement, reply_for
from tenure.authority.leases.standing import admission_for, calendar_of
from tenure.authority.leases.wants import sizes_of
from tenure.authority.writing import Writing
from tenure.contract import leases
from tenure.contract import provisioning as contract
from tenure.core.amounts import Amounts
from tenure.core.leases.admission import Term
from tenure.core.leases.lease import Lease
from tenure.core.leases.resizing import resized
from tenure.core.leases.want import Want
from tenure.core.placement import Placement
from tenure.core.refusal import Refusal, invalid


@handler
def modify_lease(tx: Writing, request: contract.ModifyLease) -> leases.Lease:
    lease = granted_lease(tx, request)
    graph = calendar_of(tx, lease.cluster_id).graph
    sizes, models = sizes_of(request, graph)
    if not sizes:
        raise invalid("Say what to change: cpus, memory, disk, gpus or components.")
    _check_has_sizes(lease)
    present = lease.target
    kept, lacking = resized(graph, present, sizes, models, lease.shape)
    was_short, lease = lease.short, replace(lease, short=_still_short(lease, sizes))
    if kept == present and not lacking:
        if lease.short != was_short:
            lease = save_lease(tx, lease, "lease.modify", describe_placement(kept))
        return reply_for(tx, lease)
    check_idle(lease)
    added = _admitted(tx, lease, lacking) if lacking else Placement()
    wanted = graph.merge([kept, added])
    if not all(node in wanted.shares and wanted.shares[node].amounts for node in present.nodes):
        raise invalid("That would leave nothing of a node. Release it instead.")
    changed, both = lease.holding_instead(wanted, tx.now), graph.merge([present, added])
    return reply_for(
        tx, reshape(tx, lease, changed, "lease.modify", describe_placement(wanted), both)
    )


def _check_has_sizes(lease: Lease) -> None:
    placement = lease.target
    if lease.gang:
        raise Refusal("conflict", f"Lease {lease.id} follows its pods. Change those.")
    if not placement.nodes:
        raise Refusal("conflict", f"Lease {lease.id} holds no node, so it has no size.")
    if any(placement.shares[node].parts is None for node in placement.nodes):
        raise Refusal(
            "conflict", f"Lease {lease.id} holds whole nodes. Grow it, or release a part of it."
        )


def _still_short(lease: Lease, sizes: Amounts) -> Placement:
    """A size that is named is all that a node is to have, so nothing lost comes back on top."""
    return Placement(
        {
            key: share
            for key, share in lease.short.shares.items()
            if key not in lease.placement.shares or sizes.keys().isdisjoint(dict(share.amounts))
        }
    )


def _admitted(tx: Writing, lease: Lease, lacking: list[Want]) -> Placement:
    """What is added must fit beside all that the lease has, since that is not given up yet."""
    check_may_take_more(tx, lease)
    admission = admission_for(tx, lease, counts_as_lease=False)
    start, parts = max(tx.now, lease.start), []
    for want in lacking:
        if isinstance(found := admission.attempt(want, Term(start, lease.end - start)), Refusal):
            raise found.adding(f"That is what lease {lease.id} would need on top of what it holds.")
        parts.append(found.placement)
    added = admission.calendar.graph.merge(parts)
    if refusal := admission.standing.objection(added, start, lease.end):
        raise refusal
    check_rates_were_known(tx, lease, added)
    return added
