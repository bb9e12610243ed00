"""From the words of a request to what is wanted, and where."""

import re
from collections.abc import Collection
from dataclasses import replace

from tenure.authority.leases.back_end import holds_whole_nodes
from tenure.authority.leases.named import devices_named, known_type, labels_named
from tenure.authority.reading import Reading, Record
from tenure.authority.resources.pricing import priced_resources
from tenure.contract.leases import ShapeFields, SizeFields
from tenure.core import hostlist
from tenure.core.amounts import CPU, DISK, GPU, MEMORY, NODE
from tenure.core.leases.want import Want
from tenure.core.placement import Calendar, Graph
from tenure.core.refusal import Refusal, invalid, quoted, suggestion
from tenure.formats.places import parsed
from tenure.formats.sizes import parse_amount
from tenure.store.tables import grants

_MOST_SURPLUS_NAMES = 10_000
_COMPONENT = re.compile(r"\s*([^:=\s]+)(?::([^=]+))?(?:=(.+))?")


def want_of(request: ShapeFields, cluster: Record, graph: Graph) -> tuple[Want, int | None]:
    """The want, and the duration that its jobspec states, if any."""
    want, duration = _hardware(request, cluster, graph)
    labels = parsed("labels", labels_named, request.labels, cluster.name, graph)
    if labels and holds_whole_nodes(cluster) and not want.nodes:
        raise invalid(f"labels: A lease on {cluster.name} needs nodes too.")
    return replace(want, labels=labels) if labels else want, duration


def _hardware(request: ShapeFields, cluster: Record, graph: Graph) -> tuple[Want, int | None]:
    per_node, models = _per_node(request, graph)
    devices = parsed("devices", devices_named, request.devices, graph)
    is_part = bool(per_node or devices)
    names = expand_all(request.on, "on", graph) if request.on else None
    _check_known(cluster, graph, names or (), request.features)
    is_rounded_up = bool(is_part or request.jobspec) and holds_whole_nodes(cluster)
    want = Want(features=tuple(request.features), names=names, is_rounded_up=is_rounded_up)
    if request.jobspec is not None:
        from tenure.formats import jobspec

        if is_part or request.nodes is not None:
            raise invalid("A jobspec is the whole shape. Give it without nodes or sizes.")
        most_hosts = len(graph.node_names) + _MOST_SURPLUS_NAMES
        shape, duration = parsed("jobspec", jobspec.from_document, request.jobspec, most_hosts)
        if is_rounded_up and not all(any(e.type == NODE for e in t.walk()) for t in shape.entries):
            raise invalid("jobspec: Slurm reserves whole nodes, so ask for nodes.")
        return replace(want, jobspec=shape), duration
    if request.nodes is None and not (is_part or names):
        if request.labels and not request.features:
            return Want(nodes=0), None
        raise invalid("Say what to lease: nodes, cpus, memory, gpus, components or a jobspec.")
    count = len(names or "1") if request.nodes is None else request.nodes
    if count < 1:
        raise invalid("nodes: Ask for at least 1.")
    sizes = per_node if is_part else None
    return replace(want, nodes=count, per_node=sizes, models=models, devices=devices), None


def expand_all(lists: Collection[str], field: str, graph: Graph) -> tuple[str, ...]:
    """A list far longer than the cluster is refused before its names are made."""
    text, most = ",".join(lists), len(graph.node_names)
    if hostlist.has_more_items(text, most + _MOST_SURPLUS_NAMES):
        raise invalid(f"{field}: This names far more nodes than the cluster's {most:,}.")
    if (count := parsed(field, hostlist.count, text)) > most + _MOST_SURPLUS_NAMES:
        raise invalid(f"{field}: This names {count:,} nodes, and the cluster has {most:,}.")
    return tuple(dict.fromkeys(hostlist.expand(text)))


def partition_for(
    tx: Reading,
    want: Want,
    named: str | None,
    cluster: Record,
    allocation: Record,
    calendar: Calendar,
) -> str | None:
    """Where something is priced only by partition, a lease must be in one, or it would be free."""
    graph, priced = calendar.graph, priced_partitions(tx, cluster.id)
    if named is not None:
        known = graph.partitions or [r.partition or "" for r in priced_resources(tx, cluster.id)]
        if not named or named not in known:
            hint = suggestion(named, known)
            raise Refusal("not_found", f"{cluster.name} has no partition {quoted(named)}.{hint}")
        return named
    if not priced or not want.nodes:
        return None

    def serves(partition: str | None) -> bool:
        return bool(calendar.ideal(confined(tx, want, partition, cluster.id, graph).shape()))

    granted_ids = {grant.resource_id for grant in tx.rows(grants, allocation_id=allocation.id)}
    granted = {r.partition for r in priced_resources(tx, cluster.id) if r.id in granted_ids}
    serving = list(filter(serves, priced))
    choices = [partition for partition in serving if partition in granted]
    if graph.default_partition in choices:
        return graph.default_partition
    if len(choices) > 1:
        raise invalid(f"Name a partition: {' or '.join(choices)}.", choices=choices)
    if not choices and (not serving or (graph.partitions and serves(None))):
        return None
    return (choices or serving)[0]


def confined(tx: Reading, want: Want, partition: str | None, cluster_id: str, graph: Graph) -> Want:
    """On hardware that lists no partitions, a partition only chooses the rates."""
    if not graph.partitions:
        return want
    if partition is None:
        return replace(want, not_in_partitions=priced_partitions(tx, cluster_id))
    return replace(want, partition=partition)


def priced_partitions(tx: Reading, cluster_id: str) -> tuple[str, ...]:
    """Those with a rate for a type that has none outside partitions."""
    rated = [r for r in priced_resources(tx, cluster_id) if r.rates and r.qos is None]
    everywhere = {resource.type for resource in rated if resource.partition is None}
    return tuple({r.partition: None for r in rated if r.partition and r.type not in everywhere})


def sizes_of(request: SizeFields, graph: Graph) -> tuple[dict[str, int], dict[str, str]]:
    """Each size that is given, even as 0; and the models that are named."""
    sizes = (("cpus", CPU), ("memory", MEMORY), ("disk", DISK), ("gpus", GPU))
    per_node = {
        type_: parsed(field, parse_amount, type_, getattr(request, field))
        for field, type_ in sizes
        if getattr(request, field) is not None
    }
    models = {}
    for component in request.components:
        if not (written := _COMPONENT.fullmatch(component)):
            raise invalid(f"components: Write {quoted(component)} as TYPE=N or TYPE:MODEL=N.")
        type_, model, count = written.groups()
        type_ = known_type(type_, graph)
        if type_ in per_node:
            raise invalid(f"components: {quoted(type_)} is asked for twice.")
        per_node[type_] = parsed("components", parse_amount, type_, count or 1)
        if model and per_node[type_]:
            models[type_] = model
    return per_node, models


def _per_node(request: ShapeFields, graph: Graph) -> tuple[dict[str, int], dict[str, str]]:
    per_node, models = sizes_of(request, graph)
    asked = {type_: amount for type_, amount in per_node.items() if amount}
    if per_node and not asked and per_node.keys() != {GPU}:
        raise invalid("Every size is 0. Ask for something, or give nodes alone for whole nodes.")
    return asked, models


def _check_known(
    cluster: Record, graph: Graph, names: Collection[str], features: Collection[str]
) -> None:
    for name in names:
        if not graph.layout.locate(name):
            raise Refusal("not_found", f"{cluster.name} has no node {quoted(name)}.")
    for feature in features:
        if feature not in graph.features:
            hint = suggestion(feature, graph.features)
            raise Refusal(
                "unsatisfiable",
                f"No node of {cluster.name} has the feature {quoted(feature)}.{hint}",
            )
