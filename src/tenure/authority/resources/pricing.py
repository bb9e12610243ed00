"""Which resources, with their rates, price what runs on a cluster."""

from collections.abc import Mapping, Sequence

from sqlalchemy import select

from tenure.authority.reading import Reading, Record
from tenure.core.ledger.tariff import PricedResource, Rate
from tenure.store.tables import clusters, grants, rates, resources


def priced_by_id(tx: Reading) -> Mapping[str, PricedResource]:
    def gather() -> dict[str, PricedResource]:
        set_for: dict[str, list[Rate]] = {}
        for row in tx.rows(rates):
            set_for.setdefault(row.resource_id, []).append(Rate(row.rate, row.start, row.end))
        return {
            r.id: PricedResource(
                r.id, r.type, r.partition, r.qos, r.model, (*set_for.get(r.id, ()),)
            )
            for r in tx.rows(resources)
        }

    return tx.derived("priced", gather)


def priced_resources(
    tx: Reading, cluster_id: str, allocation_id: str | None = None
) -> Sequence[PricedResource]:
    """The cluster's own, and those without a cluster that are granted on it.

    These may overlap, and what is granted to another must not displace the allocation's own.
    """
    priced = priced_by_id(tx)
    own = [priced[row.id] for row in tx.rows(resources, cluster_id=cluster_id)]
    clusterless = tx.derived(("clusterless", cluster_id), lambda: _clusterless(tx, cluster_id))
    if not clusterless or allocation_id is None:
        return own + clusterless
    granted = {grant.resource_id for grant in tx.rows(grants, allocation_id=allocation_id)}
    theirs = [resource for resource in own + clusterless if resource.id in granted]
    covered = {(r.type, r.partition) for r in theirs if not r.qos and not r.model}
    others = [r for r in clusterless if covered.isdisjoint({(r.type, None), (r.type, r.partition)})]
    return theirs + [resource for resource in own + others if resource.id not in granted]


def partition_on(cluster: Record, name: str | None) -> str | None:
    """Custos's resources are named after partitions. One that names none covers the cluster."""
    return name if name in cluster.totals["partitions"] or not cluster.totals["nodes"] else None


def _clusterless(tx: Reading, cluster_id: str) -> list[PricedResource]:
    is_granted = grants.select().filter_by(resource_id=resources.c.id, cluster_id=cluster_id)
    query = select(resources.c.id).filter_by(cluster_id=None).where(is_granted.exists())
    cluster, priced = tx.get(clusters, cluster_id), priced_by_id(tx)
    return [
        priced[id_]._replace(partition=partition_on(cluster, priced[id_].partition))
        for id_ in tx.execute(query.order_by(resources.c.serial)).scalars()
    ]
