"""A node that Slurm has down or drained is lost to its leases, as if it had been marked down."""

from collections.abc import Iterator

from tenure.authority.clusters.repair import repair_leases
from tenure.authority.connectors.entitlements import Entitlements
from tenure.authority.leases.confirming import store_foreign_use
from tenure.authority.leases.saving import save_lease
from tenure.authority.leases.standing import calendar_of
from tenure.authority.reading import Record
from tenure.authority.writing import Writing
from tenure.connectors.slurm.reservations import foreign_use
from tenure.connectors.slurm.values import Observation
from tenure.core import hostlist
from tenure.core.leases.reservations import serial_of_reservation


def needs_repair(records: Entitlements, seen: Observation) -> bool:
    lost = _lost(seen)
    live = (lease for lease in records.leases if not lease.is_over)
    return any(lease.short or not lost.isdisjoint(lease.placement.nodes) for lease in live)


def repair(tx: Writing, cluster: Record, records: Entitlements, seen: Observation) -> list[str]:
    """Replace what is lost, and give back what has returned. Tells what became of each lease."""
    store_foreign_use(tx, cluster, foreign_use(seen, records.leases, tx.now))
    graph = calendar_of(tx, cluster.id).graph
    lost = sorted(_lost(seen).intersection(graph.node_names))
    notes = []
    for affected in repair_leases(tx, cluster, graph.with_status(lost, False), set()):
        cause = "" if affected.outcome == "restored" else "A node is down or drained in Slurm. "
        note = f"{cause}{affected.message}"
        save_lease(tx, tx.index.leases[affected.lease].noting(note), "lease.repair")
        notes.append(f"Lease {affected.lease}: {note}")
    return notes


def shortfalls(records: Entitlements) -> Iterator[str]:
    for lease in records.leases:
        if lease.short.nodes and not lease.is_over:
            nodes = hostlist.compress(lease.short.nodes)
            yield f"Lease {lease.id} is short of {nodes}, and pays only for what it holds."


def _lost(seen: Observation) -> set[str]:
    """A draining node still serves the lease whose job is running there."""
    leased = (job for job in seen.jobs if serial_of_reservation(job.reservation) is not None)
    serving = {node for job in leased if job.holds_nodes for node in job.nodes}
    return {name for name, node in seen.nodes.items() if node.is_out} - serving
