"""Extending, growing and releasing a lease. A refusal leaves it exactly as it was."""

from dataclasses import replace

import msgspec

from tenure.authority.access import require_admin
from tenure.authority.handlers import handler
from tenure.authority.leases.back_end import holds_whole_nodes, is_driven
from tenure.authority.leases.creating import check_length
from tenure.authority.leases.reshaping import reshape
from tenure.authority.leases.saving import save_lease
from tenure.authority.leases.showing import describe_holding, describe_placement, reply_for
from tenure.authority.leases.standing import (
    admission_for,
    calendar_of,
    check_holder,
    quota_standing,
    tariff_for,
)
from tenure.authority.leases.wants import confined, expand_all, want_of
from tenure.authority.records import find_lease_row
from tenure.authority.slices.order import check_ends_by_its_machines, check_machines_redeemed
from tenure.authority.writing import Writing
from tenure.contract import leases as contract
from tenure.core.leases.admission import Term
from tenure.core.leases.lease import Lease, shares_of
from tenure.core.leases.preemption import is_crowded_out
from tenure.core.leases.states import EndReason, State
from tenure.core.placement import Graph, Placement
from tenure.core.refusal import Refusal, invalid
from tenure.core.times import iso
from tenure.formats.places import parsed
from tenure.formats.times import parse_duration
from tenure.store.lease_rows import lease_of
from tenure.store.tables import clusters


@handler
def redeem_lease(tx: Writing, request: contract.RedeemLease) -> contract.Lease:
    return reply_for(tx, redeem(tx, granted_lease(tx, request)))


def redeem(tx: Writing, lease: Lease) -> Lease:
    if not lease.is_ticket:
        return lease
    check_holder(tx, lease)
    check_machines_redeemed(tx, lease)
    lease = lease.redeemed(tx.now)
    if lease.start <= tx.now:
        lease = lease.started(needs_set_up=is_driven(tx.get(clusters, lease.cluster_id)))
    return save_lease(tx, lease, "lease.redeem")


@handler
def extend_lease(tx: Writing, request: contract.ExtendLease) -> contract.Lease:
    lease = granted_lease(tx, request)
    outcome = extend(tx, lease, new_end(tx, lease.end, request.by, request.end))
    if isinstance(outcome, Refusal):
        latest = admission_for(tx, lease).latest_end(lease.placement, lease.end)
        raise offering_end(tx, outcome, latest, lease.end)
    return reply_for(tx, outcome)


def new_end(tx: Writing, present: int, by: str | None, end: str | None) -> int:
    if by is not None and end is None:
        return present + parsed("by", parse_duration, by)
    if end is not None and by is None:
        return tx.time(end, "end", end=True)
    raise invalid("Give either how much longer, or the new end.")


def extend(tx: Writing, lease: Lease, end: int) -> Lease | Refusal:
    """A refusal is returned, and not raised, if the hardware or a limit stands in the way."""
    check_may_take_more(tx, lease)
    check_length(end - lease.start)
    check_ends_by_its_machines(tx, lease, end)
    check_rates_were_known(tx, lease, lease.placement)
    if refusal := admission_for(tx, lease).extend(lease.placement, lease.end, end):
        if is_crowded_out(refusal) and quota_standing(tx, lease).use.could_evict(lease.under):
            return refusal.adding("An extension never evicts; a new lease from its end may.")
        return refusal
    if lease.policy.eviction:
        lease = lease.noting("It was extended, so that eviction is off.")
    details = {"end": {"from": iso(lease.end), "to": iso(end)}}
    return save_lease(tx, lease.extended(end), "lease.extend", details)


def offering_end(tx: Writing, refusal: Refusal, latest: int, present: int) -> Refusal:
    remedy = (
        f"Latest possible end: {tx.show(latest)}{'' if latest > present else ', as it stands'}."
    )
    return refusal.adding(remedy, latest_end=iso(latest))


@handler
def grow_lease(tx: Writing, request: contract.GrowLease) -> contract.Lease:
    lease = granted_lease(tx, request)
    check_may_take_more(tx, lease)
    admission = admission_for(tx, lease, counts_as_lease=False)
    graph = admission.calendar.graph
    want, _ = want_of(request, tx.get(clusters, lease.cluster_id), graph)
    want = confined(tx, want, lease.partition, lease.cluster_id, graph)
    start = max(tx.now, lease.start)
    term = Term(start, lease.end - start)
    added = None
    if want.per_node is not None and want.names is None:
        # More CPUs or GPUs serve best in the nodes that the lease already has.
        added = admission.attempt(replace(want, names=lease.placement.nodes), term)
    if added is None or isinstance(added, Refusal):
        added = admission.grow(want, term)
    if isinstance(added, Refusal):
        raise added
    check_rates_were_known(tx, lease, added.placement)
    grown = lease.holding_instead(graph.merge([lease.placement, added.placement]), tx.now)
    # Its holder has made good any loss in their own way.
    grown = msgspec.structs.replace(grown, short=Placement())
    return reply_for(tx, reshape(tx, lease, grown, "lease.grow", describe_holding(added)))


@handler
def release_lease(tx: Writing, request: contract.ReleaseLease) -> contract.Lease:
    is_partial = (request.nodes, request.resources, request.placement) != (None, None, None)
    lease = _find(tx, request.lease)
    if is_partial or not lease.is_set_up:
        _check_not_for_pods(lease)
    if lease.is_over and not is_partial:
        if lease.is_open and lease.policy.queued:
            lease = save_lease(tx, lease.with_policy(queued=None), "lease.release")
        return reply_for(tx, lease)
    _check_version(lease, request)
    if is_partial:
        _check_granted(lease)
        graph = calendar_of(tx, lease.cluster_id).graph
        released, kept = _split(graph, lease, request)
        is_within_node = not kept.shares.keys().isdisjoint(released.nodes)
        if is_within_node and holds_whole_nodes(tx.get(clusters, lease.cluster_id)):
            raise Refusal(
                "conflict", "Its cluster reserves whole nodes, so only nodes can be released."
            )
        has_only_labels_left = lease.placement.nodes and len(kept.labels) == len(kept.shares)
        if kept.amounts and not has_only_labels_left:
            rest, details = lease.without(released, kept, tx.now), describe_placement(released)
            return reply_for(tx, reshape(tx, lease, rest, "lease.shrink", details, lease.placement))
    ended = lease.ended(tx.now, EndReason.RELEASED)
    return reply_for(tx, save_lease(tx, ended, "lease.release"))


def check_rates_were_known(tx: Writing, lease: Lease, more: Placement) -> None:
    """A lease keeps its rates, but that is no way to more of what has stopped being free."""
    known = {resource.type for resource in lease.tariff if resource.rates}
    present = tariff_for(tx, lease.cluster_id, lease.allocation_id, lease.partition)
    for resource, _ in shares_of(more, present):
        if resource.rates and resource.type not in known:
            raise Refusal(
                "conflict",
                f"Lease {lease.id} was granted while {resource.type} had no rate, and now it has "
                "one. Ask for a new lease.",
            )


def _split(
    graph: Graph, lease: Lease, request: contract.ReleaseLease
) -> tuple[Placement, Placement]:
    nodes = expand_all(request.nodes, "nodes", graph) if request.nodes else ()
    paths = list(request.resources or ())
    if request.placement is not None:
        from tenure.formats import jgf, rv1

        reader = rv1 if "execution" in request.placement else jgf
        text = msgspec.json.encode(request.placement).decode()
        paths += parsed("placement", reader.released_paths, graph, text, lease.placement)
    if not nodes and not paths:
        raise invalid("The part to release is empty. To release all of a lease, name no part.")
    try:
        return graph.split(lease.placement, nodes, paths)
    except Refusal as refusal:
        raise refusal.at(f"Lease {lease.id}").adding("Nothing was released.") from None


def _find(tx: Writing, id_: str) -> Lease:
    return tx.index.leases.get(id_) or lease_of(find_lease_row(tx, id_))


def _check_version(lease: Lease, request: contract.ChangeLease) -> None:
    if request.version not in (None, lease.version):
        raise Refusal(
            "conflict",
            f"Lease {lease.id} has changed: its version is {lease.version}, not {request.version}.",
            version=lease.version,
        )


def granted_lease(tx: Writing, request: contract.ChangeLease) -> Lease:
    lease = _find(tx, request.lease)
    _check_granted(lease)
    _check_version(lease, request)
    return lease


def _check_not_for_pods(lease: Lease) -> None:
    if lease.gang and not lease.is_over:
        raise Refusal(
            "conflict",
            f"Lease {lease.id} follows the pods of {lease.gang.owner}. Change or delete those.",
        )


def _check_granted(lease: Lease) -> None:
    if lease.state is State.WAITING:
        raise Refusal("conflict", f"Lease {lease.id} is waiting. Release it whole, and ask again.")
    if lease.is_over:
        raise Refusal("conflict", f"Lease {lease.id} has ended ({lease.end_reason}).")


def check_may_take_more(tx: Writing, lease: Lease) -> None:
    _check_not_for_pods(lease)
    if lease.policy.is_beyond_quota:
        require_admin(tx, "add to a lease that is beyond quota")
    if lease.policy.waived:
        require_admin(tx, "add to a lease that was freed from booking rules")
    check_holder(tx, lease)
