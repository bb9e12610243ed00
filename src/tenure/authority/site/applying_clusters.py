"""The `clusters` of a site file: hardware, resources and rates."""

from collections.abc import Sequence

from tenure.authority import records
from tenure.authority.booking import set_booking, set_restricted_partitions
from tenure.authority.clusters.graphs import unmarked_graph_of
from tenure.authority.clusters.hardware import change_hardware, keeping_nodes_of
from tenure.authority.clusters.records import add_cluster, change_cluster, remove_cluster
from tenure.authority.connectors.settings import set_connector
from tenure.authority.reading import Record
from tenure.authority.resources.changing import (
    SCOPE,
    change_resource,
    new_resource,
    remove_resource,
    resource_named,
)
from tenure.authority.resources.pricing import priced_by_id
from tenure.authority.resources.rates import new_rate, rate_values, remove_rate
from tenure.authority.writing import Writing
from tenure.contract.clusters import AddCluster, ChangeCluster, ChangeHardware, RemoveCluster
from tenure.contract.operation import gives
from tenure.contract.resources import (
    ChangeResource,
    RateFields,
    RemoveRate,
    RemoveResource,
)
from tenure.contract.site_file import ClusterEntry, ResourceEntry
from tenure.core.amounts import canonical_type
from tenure.core.ledger.money import parse_su
from tenure.core.placement import Graph
from tenure.core.refusal import Refusal, invalid
from tenure.formats.node_groups import graph_of
from tenure.formats.places import located, parsed
from tenure.formats.pools import pools_of
from tenure.store.tables import clusters, rates, resources


def apply_cluster(tx: Writing, entry: ClusterEntry, *, prune: bool) -> None:
    zone = records.given(entry, "timezone")
    if tx.row(clusters, name=entry.name):
        change_cluster(tx, ChangeCluster(cluster=entry.name, **zone))
    else:
        add_cluster(tx, AddCluster(name=entry.name, **zone))
    cluster = records.find(tx, clusters, entry.name)
    graph = _described(entry)
    if entry.pools is not None:
        graph = graph or unmarked_graph_of(tx, cluster.id).with_pools(())
        graph = graph.with_pools((graph.pools | pools_of(entry.pools)).values())
    if graph:
        _apply_hardware(tx, cluster, graph, prune=prune)
    for resource in entry.resources:
        with located(f"resource {resource.name}"):
            apply_resource(tx, cluster.id, resource, prune)
    if prune or gives(entry, "connector"):
        set_connector(tx, tx.get(clusters, cluster.id), entry.connector)
    if prune or gives(entry, "booking"):
        with located("booking"):
            set_booking(tx, cluster, entry.booking)
    if prune or gives(entry, "restricted_partitions"):
        names = entry.restricted_partitions
        with located("restricted_partitions"):
            set_restricted_partitions(tx, cluster, names)


def prune_clusters(tx: Writing, entries: Sequence[ClusterEntry]) -> None:
    listed = {entry.name: {resource.name for resource in entry.resources} for entry in entries}
    for cluster in tx.rows(clusters):
        for resource in tx.rows(resources, cluster_id=cluster.id):
            if resource.name not in listed.get(cluster.name, ()):
                remove_resource(tx, RemoveResource(resource=resource.id))
        if cluster.name not in listed:
            remove_cluster(tx, RemoveCluster(cluster=cluster.id))


def _described(entry: ClusterEntry) -> Graph | None:
    if entry.nodes is not None and entry.graph is None:
        return graph_of(entry.nodes, entry.partitions, entry.default_partition)
    if entry.nodes is not None or entry.partitions or entry.default_partition:
        raise invalid("Give either `nodes`, with any `partitions`, or a `graph`.")
    return None if entry.graph is None else parsed("graph", Graph.from_document, entry.graph)


def _apply_hardware(tx: Writing, cluster: Record, graph: Graph, *, prune: bool) -> None:
    """Unlike `cluster import`, a site file never takes hardware from a lease."""
    present = unmarked_graph_of(tx, cluster.id)
    if not prune:
        graph = keeping_nodes_of(present, graph)
    if graph == present:
        return
    request = ChangeHardware(cluster=cluster.id, force=True)
    change = change_hardware(tx, request, "cluster.import", graph)
    hurt = [affected.lease for affected in change.affected if affected.outcome != "restored"]
    advice = "Release first, or use `tenure cluster import`, which moves leases."
    records.refuse_naming("The hardware that would go", "lease", hurt, advice)


def apply_resource(tx: Writing, cluster_id: str | None, entry: ResourceEntry, prune: bool) -> None:
    if entry.rate is not None and entry.rates is not None:
        raise invalid("Give either `rate` or `rates`.")
    if not (resource := resource_named(tx, cluster_id, entry.name)):
        resource = new_resource(tx, cluster_id, entry.name, entry)
    elif resource.type != canonical_type(entry.type):
        raise Refusal("conflict", f"Its type is {resource.type}, and a type cannot change.")
    else:
        scope = records.given(entry, *SCOPE)
        change_resource(tx, ChangeResource(resource=resource.id, **scope))
    if entry.rate is not None:
        _apply_present_rate(tx, resource, entry.rate)
    if entry.rates is not None:
        _apply_rates(tx, resource, entry, prune)


def _apply_present_rate(tx: Writing, resource: Record, rate: str) -> None:
    """A first rate holds for all time. A different one starts now, so the past keeps its price."""
    priced = priced_by_id(tx)[resource.id]
    if priced.rate_at(tx.now) != parsed("rate", parse_su, rate):
        start = "now" if priced.rates else None
        new_rate(tx, resource, RateFields(rate=rate, start=start))


def _apply_rates(tx: Writing, resource: Record, entry: ResourceEntry, prune: bool) -> None:
    unlisted = list(tx.rows(rates, resource_id=resource.id))
    for fields in entry.rates or ():
        values = rate_values(tx, fields)
        alike = (r for r in unlisted if all(getattr(r, key) == values[key] for key in values))
        if same := next(alike, None):
            unlisted.remove(same)
        else:
            new_rate(tx, resource, fields)
    for rate in unlisted if prune else ():
        remove_rate(tx, RemoveRate(rate=rate.id))
