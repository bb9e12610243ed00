"""What a back end says of leases: set up, cleared or refused; and what else is on the hardware."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from tenure.authority.leases.saving import save_lease
from tenure.authority.leases.showing import describe_holding
from tenure.authority.leases.standing import admission_for, calendar_of
from tenure.authority.reading import Reading, Record
from tenure.authority.writing import Writing
from tenure.core import hostlist
from tenure.core.leases.admission import Term
from tenure.core.leases.foreign import ForeignUse
from tenure.core.leases.instance import NO_INSTANCE
from tenure.core.leases.lease import Lease
from tenure.core.leases.states import EndReason, State
from tenure.core.leases.want import Want
from tenure.core.placement import Placement, Shape
from tenure.core.refusal import Refusal
from tenure.store.lease_rows import lease_of
from tenure.store.tables import leases
from tenure.store.tables.connectors import foreign_use

_MOST_MOVES = 3
_MOVED = "It was moved to"


def open_leases(tx: Reading, cluster_id: str) -> list[Lease]:
    own = leases.select().filter_by(cluster_id=cluster_id, open=True).order_by(leases.c.serial)
    return list(map(lease_of, tx.execute(own)))


def as_seen(tx: Writing, seen: Lease) -> Lease | None:
    """The lease now, unless it has changed so that the back end's word on `seen` is stale."""
    lease = lease_of(tx.execute(leases.select().filter_by(serial=seen.serial)).one())
    is_same = lease.is_open and (lease.holding, lease.is_over) == (seen.holding, seen.is_over)
    return lease if is_same else None


def confirm_set_up(tx: Writing, lease: Lease, job_partition: str | None = None) -> None:
    ready = replace(lease.set_up(tx.now), job_partition=job_partition)
    if ready.since != lease.since:
        ready = ready.noting(f"It was ready only at {tx.show(tx.now)}, and is charged from then.")
    if ready != lease:
        save_lease(tx, ready, "lease.ready")


def confirm_cleared(tx: Writing, lease: Lease) -> None:
    save_lease(tx, lease.cleared(), "lease.clear")


def move_or_fail(tx: Writing, lease: Lease, why: str, *, may_move: bool) -> None:
    """The back end will not hold these nodes for the lease. Store foreign use first."""
    refused, was_set_up = lease.placement, lease.is_set_up
    note = f"The cluster refused {hostlist.compress(refused.nodes)}: {why}"
    lease = replace(lease.holding_instead(Placement(), tx.now), is_set_up=False)
    lease = save_lease(tx, lease, "lease.refuse", {"why": why})
    has_moves_left = sum(_MOVED in note for note in lease.notes) < _MOST_MOVES
    if may_move and has_moves_left and (found := elsewhere(tx, lease, refused)):
        lease = lease.holding_instead(found, tx.now)
        lease = lease.noting(f"{note} {_MOVED} {hostlist.compress(found.nodes)}.")
        save_lease(tx, lease, "lease.move", describe_holding(lease.holding))
        return
    # Its jobs may still run on nodes that it had before.
    lease = replace(lease, is_set_up=was_set_up)
    lease = lease.failed(tx.now, note + " Nothing else was free." * may_move)
    save_lease(tx, lease.cleared() if lease.is_open and not was_set_up else lease, "lease.fail")


def cut_back(tx: Writing, lease: Lease, nodes: Collection[str], end: int, why: str) -> None:
    """The back end refused more than these nodes until this time, which it does hold."""
    kept = Placement({key: share for key, share in lease.placement.shares.items() if key in nodes})
    if not kept or end <= max(tx.now, lease.start):
        move_or_fail(tx, lease, why, may_move=True)
        return
    lease = lease.shortened(min(end, lease.end))
    if kept != lease.placement:
        lease = lease.holding_instead(kept, tx.now)
    keeps = f"It keeps {hostlist.compress(kept.nodes)} until {tx.show(lease.end)}"
    lease = lease.noting(f"The cluster refused a change: {why} {keeps}, and pays only for that.")
    save_lease(tx, lease, "lease.cut", describe_holding(lease.holding))


def store_foreign_use(tx: Writing, cluster: Record, uses: Sequence[ForeignUse]) -> None:
    documents = [use.to_document() for use in uses]
    stored = tx.execute(foreign_use.select().filter_by(cluster_id=cluster.id)).first()
    if documents != (stored.uses if stored else []):
        tx.remove(foreign_use, cluster_id=cluster.id)
        if documents:
            tx.append(foreign_use, {"cluster_id": cluster.id, "uses": documents})
        nodes = {node for use in uses for node in use.holding.placement.nodes}
        tx.record("cluster.observe", cluster.name, {"nodes": len(nodes)}, cluster_id=cluster.id)


def end_gangs(tx: Writing, cluster: Record) -> None:
    """Nothing watches the pods from now on, so nothing else would end their leases."""
    for lease in open_leases(tx, cluster.id):
        if lease.gang:
            over = lease if lease.is_over else lease.ended(tx.now, EndReason.REVOKED)
            over = over.noting("Its cluster's Kubernetes connector was taken away.")
            save_lease(tx, over.cleared() if over.is_open else over, "lease.end")


def leave_to_clock(tx: Writing, cluster: Record) -> None:
    """No back end will confirm anything from now on. What a handler has made is not forgotten."""
    for lease in open_leases(tx, cluster.id):
        if lease.gang or lease.instance.may_exist:
            continue
        if lease.is_over:
            confirm_cleared(tx, lease)
        elif lease.is_set_up or lease.state is State.STARTING:
            unlinked = replace(lease.set_up(tx.now), is_set_up=False, instance=NO_INSTANCE)
            save_lease(tx, unlinked, "lease.unlink")


def elsewhere(
    tx: Writing, lease: Lease, refused: Placement, not_on: Collection[str] = ()
) -> Placement | None:
    """The like of what was refused, for a lease that holds nothing."""
    graph = calendar_of(tx, lease.cluster_id).graph
    shape = Shape(Shape.replacing(graph, refused, lease.shape).entries, lease.shape.constraint)
    admission = admission_for(tx, lease, counts_as_lease=False, is_repair=True)
    start = max(tx.now, lease.start)
    # If the calendar sees nothing wrong with these nodes, it cannot tell which is at fault.
    for avoided in ((), refused.nodes):
        want = Want(jobspec=shape.within(not_names=(*not_on, *avoided)))
        found = admission.attempt(want, Term(start, lease.end - start))
        if not isinstance(found, Refusal) and found.placement != refused:
            return found.placement
    return None
