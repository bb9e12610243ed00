"""Giving a lease other hardware: at once, or when its handler has done so."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from tenure.authority.leases.back_end import runs_handlers
from tenure.authority.leases.saving import save_lease
from tenure.authority.leases.standing import calendar_of
from tenure.authority.writing import Writing
from tenure.core.leases.lease import Lease
from tenure.core.leases.want import Want
from tenure.core.placement import Placement, Shape
from tenure.core.refusal import Refusal
from tenure.store.tables import clusters


def check_idle(lease: Lease) -> None:
    if lease.pending:
        raise Refusal(
            "conflict",
            f"Lease {lease.id} is busy with its {lease.pending} handler. Ask again afterwards.",
            pending=lease.pending,
        )


def reshape(
    tx: Writing,
    lease: Lease,
    changed: Lease,
    action: str,
    details: Mapping[str, Any],
    both: Placement | None = None,
) -> Lease:
    """Until a handler answers, the lease holds `both` shapes; by default, the changed one."""
    after = asking_for_what_it_holds(tx, changed)
    if after.is_network != lease.is_network:
        rule = "network, which holds only labels" if lease.is_network else "machine without a node"
        raise Refusal("conflict", f"Lease {lease.id} is a {rule}. Ask for a new lease.")
    if not lease.instance.may_exist:
        return save_lease(tx, after, action, details)
    check_idle(lease)
    if not runs_handlers(cluster := tx.get(clusters, lease.cluster_id)):
        raise Refusal("conflict", f"{cluster.name} only observes, so no handler would change it.")
    holding_both = changed if both is None else lease.holding_instead(both, tx.now)
    waiting = holding_both.with_instance(wanted=changed.placement, error=None)
    return save_lease(tx, waiting, action, details)


def asking_for_what_it_holds(tx: Writing, lease: Lease) -> Lease:
    """If it is ever moved or evicted, it is placed again at its present size."""
    graph = calendar_of(tx, lease.cluster_id).graph
    entries = Shape.replacing(graph, lease.placement, lease.shape).entries
    shape = Shape(entries, lease.shape.constraint)
    queued = lease.policy.queued and replace(lease.policy.queued, want=Want(jobspec=shape))
    return replace(lease, shape=shape).with_policy(queued=queued)
