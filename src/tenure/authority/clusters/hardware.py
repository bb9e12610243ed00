"""A machine that changes: imported again, added to, cut down, or marked down and up."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tenure.authority import records
from tenure.authority.clusters.graphs import graph_of, marked, stored_hardware, unmarked_graph_of
from tenure.authority.clusters.records import add_cluster, present_cluster, short_path, totals_of
from tenure.authority.clusters.repair import repair_leases
from tenure.authority.handlers import handler
from tenure.authority.leases.wants import expand_all
from tenure.authority.records import find
from tenure.authority.writing import Writing
from tenure.contract import clusters as contract
from tenure.core import hostlist
from tenure.core.placement import Graph
from tenure.core.placement.pools import POOLS_PATH
from tenure.core.refusal import Refusal, invalid
from tenure.formats.places import parsed
from tenure.store.tables import clusters, hardware


@handler
def import_cluster(tx: Writing, request: contract.ImportCluster) -> contract.HardwareChange:
    graph = parsed("graph", Graph.from_document, request.graph)
    if not records.lookup(tx, clusters, request.cluster):
        add_cluster(tx, contract.AddCluster.parse({"name": request.cluster}))
    elif not (graph.pools and graph.node_names):
        # Nodes and pools usually come from different files, and neither speaks of the other.
        present = _described(tx, request)
        nodes, pools = (present, graph.pools) if graph.pools else (graph, present.pools)
        graph = nodes.with_pools(pools.values())
    return change_hardware(tx, request, "cluster.import", graph)


@handler
def attach_hardware(tx: Writing, request: contract.AttachHardware) -> contract.HardwareChange:
    more = parsed("graph", Graph.from_document, request.graph)
    return change_hardware(tx, request, "cluster.attach", _described(tx, request).attach(more))


@handler
def detach_hardware(tx: Writing, request: contract.DetachHardware) -> contract.HardwareChange:
    graph = _described(tx, request)
    paths = _paths(request, graph)
    pools = {POOLS_PATH + name: pool for name, pool in graph.pools.items()}
    rest = graph.without(path for path in paths if path not in pools)
    rest = rest.with_pools(pool for path, pool in pools.items() if path not in paths)
    return change_hardware(tx, request, "cluster.detach", rest)


@handler
def mark_down(tx: Writing, request: contract.MarkDown) -> contract.HardwareChange:
    # A failure is a fact, so it is never refused for what it does to leases.
    return _mark(tx, request.model_copy(update={"force": True}), "cluster.down", is_up=False)


@handler
def mark_up(tx: Writing, request: contract.MarkUp) -> contract.HardwareChange:
    return _mark(tx, request, "cluster.up", is_up=True)


def change_hardware(
    tx: Writing,
    request: contract.ChangeHardware,
    action: str,
    described: Graph,
    new_marks: Mapping[str, bool] | None = None,
) -> contract.HardwareChange:
    """Store the graph, then mend the leases that it no longer serves."""
    cluster = find(tx, clusters, request.cluster)
    stored = stored_hardware(tx, cluster.id)
    marks = [
        [path, is_up]
        for path, is_up in {**dict(stored.marks), **(new_marks or {})}.items()
        if (place := described.layout.locate(path))
        and is_up == (described.path_of(*place) in described.down)
    ]
    before, after = graph_of(tx, cluster.id), marked(described, marks)
    difference = _difference(before, after)
    affected = []
    if tx.change(hardware, stored, {"graph": described.to_document(), "marks": marks}):
        totals = tx.change(clusters, cluster, {"totals": totals_of(after)})
        details = {name: _listed(keys) for name, keys in difference.items() if keys}
        details |= _differences_in_totals(*totals.get("totals", ({}, {})))
        tx.record(action, cluster.name, details, cluster_id=cluster.id)
        affected = repair_leases(tx, cluster, after, set(difference["changed"]))
    emptied = [change.lease for change in affected if change.outcome == "emptied"]
    if not (request.force or request.dry_run):
        advice = "Nothing else fits. Release first, or force the change."
        records.refuse_naming(f"What {cluster.name} would lose", "lease", emptied, advice)
    return contract.HardwareChange(
        **dict(present_cluster(tx.get(clusters, cluster.id))),
        **difference,
        affected=affected,
        dry_run=request.dry_run,
    )


def keeping_nodes_of(present: Graph, described: Graph) -> Graph:
    """What is described, and the present nodes and pools that it leaves out."""
    pools = present.pools | described.pools
    nodes = _keeping_nodes_of(present.with_pools(()), described.with_pools(()))
    return nodes.with_pools(pools.values())


def _keeping_nodes_of(present: Graph, described: Graph) -> Graph:
    listed = [name for name in present.node_names if described.layout.locate(name)]
    if len(listed) == len(present.node_names):
        return described
    both = described.attach(present.without(listed))
    if _contents(both) == _contents(present) and _members(both) == _members(present):
        return present
    if groups := described.node_groups():
        # Numbered afresh, or the nodes kept would share ranks with those described.
        unlisted = set(present.node_names) - set(listed)
        for group in present.node_groups() or ():
            if names := [name for name in group.names if name in unlisted]:
                groups.append(replace(group, names=names))
                unlisted -= set(names)
        if not unlisted:
            return Graph.of_nodes(groups, both.partitions, both.default_partition)
    return both


def _described(tx: Writing, request: contract.ChangeHardware) -> Graph:
    return unmarked_graph_of(tx, find(tx, clusters, request.cluster).id)


def _mark(
    tx: Writing, request: contract.ChangeVertices, action: str, *, is_up: bool
) -> contract.HardwareChange:
    graph = _described(tx, request)
    paths = [short_path(graph, graph.locate(path)) for path in _paths(request, graph)]
    change = change_hardware(tx, request, action, graph, dict.fromkeys(paths, is_up))
    for down in change.down if is_up else ():
        above = graph.path_of(*graph.locate(down)) + "/"
        if beneath := [p for p in paths if graph.path_of(*graph.locate(p)).startswith(above)]:
            raise Refusal(
                "conflict", f"{beneath[0]} is beneath {down}, which is down. Mark that up."
            )
    return change


def _paths(request: contract.ChangeVertices, graph: Graph) -> list[str]:
    nodes = expand_all(request.nodes, "nodes", graph) if request.nodes else ()
    if not nodes and not request.resources:
        raise invalid("Name the nodes, or the paths of the resources.")
    return [*nodes, *request.resources]


def _difference(before: Graph, after: Graph) -> dict[str, Any]:
    old, new = _contents(before), _contents(after)
    return {
        "gained": [key for key in new if key not in old],
        "lost": [key for key in old if key not in new],
        "changed": [key for key in new if key in old and old[key] != new[key]],
    }


def _contents(graph: Graph) -> dict[str, object]:
    """What each node, other vertex or pool has. The root is left out, as it is the cluster."""
    layout = graph.layout
    vertices: dict[str, object] = {
        key: (template.outline, vertex.size, vertex.properties)
        for key, template, vertex in zip(
            layout.keys, layout.templates, layout.vertices, strict=True
        )
        if vertex.type != "cluster"
    }
    return vertices | {POOLS_PATH + name: pool for name, pool in graph.pools.items()}


def _members(graph: Graph) -> object:
    return graph.default_partition, {name: set(nodes) for name, nodes in graph.partitions.items()}


def _listed(keys: list[str]) -> str:
    paths = [key for key in keys if "/" in key]
    return ",".join(filter(None, [hostlist.compress(k for k in keys if "/" not in k), *paths]))


def _differences_in_totals(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    pairs = {key: (old[key], new[key]) for key in new if old[key] != new[key] and key != "pools"}
    if "down" in pairs:
        pairs["down"] = (_listed(old["down"]), _listed(new["down"]))
    return records.differences(pairs)
