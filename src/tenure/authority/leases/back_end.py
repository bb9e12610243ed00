"""What a cluster's connector means for its leases."""

from collections.abc import Sequence

from tenure.authority.reading import Reading, Record
from tenure.authority.records import rows_among
from tenure.core.leases.lease import Lease
from tenure.core.leases.reservations import account_name_for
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


def account_names(tx: Reading, leases: Sequence[tuple[Lease, str]]) -> dict[str, str]:
    """The Slurm account of each lease, given with its allocation's name. It takes one query."""
    ids = [lease.allocation_id for lease, _ in leases]
    rows = rows_among(tx, managed_accounts.c.allocation_id, ids) if ids else ()
    settled = {(row.cluster_id, row.allocation_id): row.name for row in rows}
    return {
        lease.id: settled.get((lease.cluster_id, lease.allocation_id)) or account_name_for(name)
        for lease, name in leases
    }
