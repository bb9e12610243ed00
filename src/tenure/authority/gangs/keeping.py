"""Changes to leases that pods already have, and to the hardware beneath them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

from msgspec.structs import replace

from tenure.authority.clusters.hardware import change_hardware
from tenure.authority.gangs.admitting import adopt
from tenure.authority.leases.open_ended import latest_end
from tenure.authority.leases.saving import save_lease
from tenure.authority.leases.standing import admission_for
from tenure.authority.writing import Writing
from tenure.contract.clusters import ChangeHardware
from tenure.core.gangs.gang import Slot
from tenure.core.gangs.hardware import placement_of
from tenure.core.gangs.plan import Change, Refit, ending, part_for
from tenure.core.gangs.scene import role_of
from tenure.core.gangs.world import Node
from tenure.core.leases.admission import Term
from tenure.core.leases.lease import Lease
from tenure.core.leases.policy import Eviction
from tenure.core.leases.states import EndReason
from tenure.core.leases.tallies import ClusterTally
from tenure.core.leases.want import Want, size_in_words
from tenure.core.placement import FOREVER, Graph, Shape
from tenure.core.refusal import Refusal

# Each rewrites its whole lease while other writers wait. The rest are left for the next pass.
_MOST_REFITS = 50


def leases_on(tx: Writing, cluster_id: str) -> dict[str, Lease]:
    return tx.tally(ClusterTally, cluster_id).leases


def outline_of(tx: Writing, cluster_id: str) -> object:
    """Enough of the stored hardware to tell cheaply that someone else has changed it."""
    graph = tx.tally(ClusterTally, cluster_id).calendar.graph
    return graph.node_names, graph.amounts


def store_hardware(tx: Writing, cluster_id: str, graph: Graph) -> None:
    change_hardware(tx, ChangeHardware(cluster=cluster_id, force=True), "cluster.import", graph)


def commit(tx: Writing, cluster_id: str, changes: Iterable[Change]) -> None:
    leases = leases_on(tx, cluster_id)
    for before, after, action, details, adoptions in changes:
        if before.id in leases and leases[before.id].version == before.version:
            save_lease(tx, after, action, details)
            for adoption in adoptions:
                adopt(tx, cluster_id, adoption)


def refit(
    tx: Writing, cluster_id: str, refits: Sequence[Refit], nodes: Mapping[str, Node]
) -> dict[str, Refusal]:
    """By UID, why each pod that still has no slot got none."""
    refusals: dict[str, Refusal] = {}
    answers: dict[Hashable, Refusal | None] = {}
    for each in refits:
        lease = leases_on(tx, cluster_id).get(each.lease_id)
        if not lease or lease.is_over:
            continue
        question = (lease.version, role_of(each.pod), each.pod.amounts, each.eligible)
        if question not in answers and len(answers) < _MOST_REFITS:
            answers[question] = _refit(tx, lease, each, nodes)
        if refusal := answers.get(question):
            refusals[each.pod.uid] = refusal
    return refusals


def reprieve(tx: Writing, cluster_id: str, ids: Iterable[str]) -> None:
    """Pods that were to leave for a lease that has since gone may stay."""
    for id_ in ids:
        lease = leases_on(tx, cluster_id).get(id_)
        if not (lease and not lease.is_over and (eviction := lease.policy.eviction)):
            continue
        if eviction.by in tx.index.leases:
            continue
        if (end := latest_end(admission_for(tx, lease), lease.holding)) > lease.end:
            lease = lease.extended(end)
            if end < FOREVER:
                lease = lease.with_policy(eviction=Eviction(None))
            until = f"until {tx.show(end)}" if end < FOREVER else "on"
            lease = lease.noting(f"Its room is no longer needed, so its pods run {until}.")
            save_lease(tx, lease, "lease.extend")


def _refit(tx: Writing, lease: Lease, refit: Refit, nodes: Mapping[str, Node]) -> Refusal | None:
    gang, pod = lease.gang, refit.pod
    assert gang
    slots = list(gang.slots)
    old = next((slot for slot in slots if not slot.pod and slot.role == role_of(pod)), None)
    if not old:
        return None
    slots.remove(old)
    start = max(tx.now, lease.start)
    rest = lease.holding_instead(placement_of(slots, nodes), tx.now)
    want = Want(jobspec=Shape((), parts=(part_for(pod.amounts, refit.eligible),)))
    with tx.index.supposing(lease.id, rest):
        admission = admission_for(tx, rest, counts_as_lease=False)
        found = admission.attempt(want, Term(start, lease.end - start))
    if isinstance(found, Refusal):
        if not lease.is_set_up:
            why = f"The pod {pod.name} needs other room than was held, so it asks again."
            commit(tx, lease.cluster_id, [ending(lease, tx.now, EndReason.LAPSED, why)])
        sizes = (
            f"It asks for {size_in_words(pod.amounts)}; its slot has {size_in_words(old.amounts)}"
        )
        return Refusal(found.code, f"{sizes}, on {old.node}. {found.message}")
    slots.append(Slot(pod.amounts, old.role, found.placement.nodes[0], pod.uid))
    lease = lease.holding_instead(placement_of(slots, nodes), tx.now)
    details = {"owner": gang.owner, "pod": pod.name, "node": slots[-1].node}
    save_lease(tx, replace(lease, gang=replace(gang, slots=tuple(slots))), "lease.seat", details)
    return None
