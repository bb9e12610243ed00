"""Adding, showing, renaming and removing clusters."""

from typing import Any

from sqlalchemy import select

from tenure.authority import records
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find
from tenure.authority.usage.zones import remember_zones
from tenure.authority.writing import Writing
from tenure.contract import clusters as contract
from tenure.contract.operation import Page, Removed
from tenure.core.amounts import CPU, DISK, GIB, GPU, MEMORY, MIB, MILLI
from tenure.core.placement import Graph
from tenure.formats.places import parsed
from tenure.formats.pools import pool_entry
from tenure.formats.times import parse_zone
from tenure.store.tables import allocations, clusters, grants, hardware, leases, logins, resources


@handler
def add_cluster(tx: Writing, request: contract.AddCluster) -> contract.Cluster:
    nothing, zone = Graph.of_nodes([]), _given_zone(request)
    cluster = tx.add(
        clusters,
        id=records.new_id(tx, clusters, request.id),
        name=records.new_name(tx, clusters, request.name),
        totals=totals_of(nothing),
        **zone,
    )
    tx.add(hardware, cluster_id=cluster.id, graph=nothing.to_document(), marks=[])
    tx.record("cluster.add", cluster.name, records.stated(zone), cluster_id=cluster.id)
    return present_cluster(cluster)


@handler
def list_clusters(tx: Reading, request: contract.ListClusters) -> Page[contract.Cluster]:
    return records.page(
        tx, request, clusters.select(), clusters.c.serial, lambda r: list(map(present_cluster, r))
    )


@handler
def show_cluster(tx: Reading, request: contract.ShowCluster) -> contract.Cluster:
    return present_cluster(find(tx, clusters, request.cluster))


@handler
def change_cluster(tx: Writing, request: contract.ChangeCluster) -> contract.Cluster:
    cluster = find(tx, clusters, request.cluster)
    values = _given_zone(request) | records.renamed(tx, clusters, cluster, request.name)
    if values.get("timezone", cluster.timezone) != cluster.timezone:
        remember_zones(tx, [cluster])
    if changed := tx.change(clusters, cluster, values):
        tx.record(
            "cluster.change", cluster.name, records.differences(changed), cluster_id=cluster.id
        )
    return present_cluster(tx.get(clusters, cluster.id))


@handler
def remove_cluster(tx: Writing, request: contract.RemoveCluster) -> Removed:
    cluster = find(tx, clusters, request.cluster)
    granted = select(grants.c.allocation_id).filter_by(cluster_id=cluster.id)
    for noun, names, advice in (
        (
            "lease",
            select(leases.c.id).order_by(leases.c.open.desc()),
            "Mark its nodes down instead.",
        ),
        ("resource", select(resources.c.name), "Remove those first."),
        (
            "the grants of allocation",
            select(allocations.c.name).where(allocations.c.id.in_(granted)),
            "Remove those first.",
        ),
    ):
        own = names.filter_by(cluster_id=cluster.id)
        records.refuse_if_needed(tx, f"The cluster {cluster.name}", noun, own, advice)
    tx.execute(allocations.update().filter_by(cluster_id=cluster.id).values(cluster_id=None))
    for table in (logins, hardware):
        tx.remove(table, cluster_id=cluster.id)
    tx.remove(clusters, id=cluster.id)
    tx.record("cluster.remove", cluster.name, cluster_id=cluster.id)
    return Removed(removed=cluster.name)


def totals_of(graph: Graph) -> dict[str, Any]:
    places = map(graph.locate, graph.down)
    return {
        "nodes": len(graph.node_names),
        "cpus": graph.amounts.get(CPU, 0) // MILLI,
        "memory_mb": graph.amounts.get(MEMORY, 0) // MIB,
        "disk_gb": graph.amounts.get(DISK, 0) // GIB,
        "gpus": graph.amounts.get(GPU, 0),
        "partitions": {name: len(nodes) for name, nodes in graph.partitions.items()},
        "components": graph.components,
        "pools": [pool_entry(pool) | {"size": str(pool.size)} for pool in graph.pools.values()],
        "down": [short_path(graph, place) for place in sorted(places)],
    }


def short_path(graph: Graph, place: tuple[int, int]) -> str:
    """A path that starts at the node's name, and so survives a change of racks or switches."""
    number, inner = place
    return graph.layout.keys[number] + graph.layout.templates[number].paths[inner]


def present_cluster(row: Record) -> contract.Cluster:
    kind = row.connector["kind"] if row.connector else None
    return contract.Cluster(
        id=row.id, name=row.name, timezone=row.timezone, connector=kind, **row.totals
    )


def _given_zone(request: contract.AddCluster | contract.ChangeCluster) -> dict[str, Any]:
    if request.timezone is not None:
        parsed("timezone", parse_zone, request.timezone)
    return records.given(request, "timezone")
