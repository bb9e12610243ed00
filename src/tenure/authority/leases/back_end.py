"""What a cluster's connector means for its leases."""

from collections.abc import Sequence

from tenure.authority.reading import Reading, Record
from tenure.authority.records import by_id, rows_among
from tenure.core.leases.lease import Lease
from tenure.core.leases.reservations import account_name_for, sbatch_line
from tenure.store.tables import clusters, grants, resources
from tenure.store.tables.connectors import managed_accounts


def is_driven(cluster: Record) -> bool:
    """Whether leases wait for a back end. Otherwise they start and end by the clock alone."""
    return bool(cluster.connector) and cluster.connector.get("mode") != "observe"


def reserves_in_slurm(cluster: Record) -> bool:
    return is_driven(cluster) and cluster.connector["kind"] == "slurm"


def runs_handlers(cluster: Record) -> bool:
    return is_driven(cluster) and cluster.connector["kind"] == "handler"


def holds_whole_nodes(cluster: Record) -> bool:
    """For a lease that a person asks for."""
    return is_driven(cluster) and cluster.connector["kind"] in ("slurm", "kubernetes")


def sbatch_lines(tx: Reading, leases: Sequence[tuple[Lease, str]]) -> dict[str, str]:
    """For each lease that takes jobs, given with its allocation's name."""
    if not (leases := [pair for pair in leases if _takes_jobs(tx, pair[0])]):
        return {}
    ids = [lease.allocation_id for lease, _ in leases]
    rows = rows_among(tx, managed_accounts.c.allocation_id, ids)
    settled = {(row.cluster_id, row.allocation_id): row.name for row in rows}
    needed = _qos_needed(tx, ids)
    lines = {}
    for lease, name in leases:
        whose = (lease.cluster_id, lease.allocation_id)
        qos = needed.get((*whose, lease.partition or lease.job_partition))
        account = settled.get(whose) or account_name_for(name)
        lines[lease.id] = sbatch_line(lease, account, qos, tx.now)
    return lines


def _takes_jobs(tx: Reading, lease: Lease) -> bool:
    in_slurm = reserves_in_slurm(by_id(tx, clusters)[lease.cluster_id])
    return in_slurm and bool(lease.placement) and not lease.is_over


def _qos_needed(tx: Reading, allocation_ids: list[str]) -> dict[tuple[str, str, str | None], str]:
    """A restricted partition may admit only the QOS that a grant there names."""
    needed = {}
    for grant in rows_among(tx, grants.c.allocation_id, allocation_ids):
        partition = by_id(tx, resources)[grant.resource_id].partition
        restricted = by_id(tx, clusters)[grant.cluster_id].restricted_partitions or ()
        if grant.qos and partition in restricted:
            needed[grant.cluster_id, grant.allocation_id, partition] = grant.qos
    return needed
