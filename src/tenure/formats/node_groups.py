"""The nodes of a cluster as a site file lists them, and back again."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from tenure.core import hostlist
from tenure.core.amounts import CPU, DISK, GPU, MEMORY
from tenure.core.placement import Graph, NodeGroup
from tenure.core.refusal import Refusal, invalid, quoted, suggestion
from tenure.formats.devices import device_entry, devices_of
from tenure.formats.entries import checked_entry, without_empty, words
from tenure.formats.node_names import NodeNames
from tenure.formats.places import located
from tenure.formats.pools import pool_entry
from tenure.formats.sizes import format_amount, parse_amount, parse_count

_TYPES = {"cpus": CPU, "memory": MEMORY, "disk": DISK, "gpus": GPU}
KEYS = ("names", *_TYPES, "components", "devices", "features")
_NO_MODEL = ""


def graph_of(
    nodes: Sequence[Mapping[str, Any]],
    partitions: Mapping[str, str] | None = None,
    default_partition: str | None = None,
) -> Graph:
    """Each entry gives a host list, `names`, and what each of those nodes has."""
    names = NodeNames()
    groups = []
    for index, entry in enumerate(nodes):
        place = f"nodes[{index}]"
        with located(place):
            groups.append(_group(entry, names, place))
    members = {}
    for name, host_list in (partitions or {}).items():
        with located("partitions"):
            listed = names.expand(",".join(words(host_list)))
            members[name] = names.known(listed, f"The partition {quoted(name)}")
    if default_partition is not None and default_partition not in members:
        raise invalid(
            f"The default partition, {quoted(default_partition)}, is not among the partitions."
            + suggestion(default_partition, members)
        )
    return Graph.of_nodes(groups, members, default_partition)


def hardware_of(graph: Graph) -> dict[str, Any]:
    """The keys that describe it in a site file."""
    if not graph.pools:
        return _nodes_of(graph)
    bare = graph.with_pools(())
    nodes = {} if bare == Graph.of_nodes([]) else _nodes_of(bare)
    return nodes | {"pools": list(map(pool_entry, graph.pools.values()))}


def _nodes_of(graph: Graph) -> dict[str, Any]:
    """The arguments of `graph_of`; or the graph's own document, if they cannot express it."""
    if groups := graph.node_groups():
        hardware = without_empty(
            nodes=[_entry(group) for group in groups],
            partitions={name: hostlist.compress(nodes) for name, nodes in graph.partitions.items()},
            default_partition=graph.default_partition,
        )
        # Ranks, what is down, and a name that no host list can spell would each be lost.
        with suppress(Refusal):
            if graph_of(**hardware) == graph:
                return hardware
    return {"graph": graph.to_document()}


def _group(written: object, names: NodeNames, place: str) -> NodeGroup:
    entry = checked_entry(written, KEYS, '{names: "n[01-16]", cpus: 32}')
    with located("names"):
        nodes = names.define(",".join(words(entry.get("names"))), place)
    with located("features"):
        features = words(entry.get("features"))
    amounts, models = {}, {}
    for key, type_, value in _stated_amounts(entry):
        with located(key):
            if isinstance(value, Mapping) and type_ not in (CPU, MEMORY, DISK):
                counts = {str(model): parse_count(count) for model, count in value.items()}
                amounts[type_] = sum(counts.values())
                models[type_] = without_empty(**counts | {_NO_MODEL: 0})
            else:
                amounts[type_] = parse_amount(type_, value)
    devices = devices_of(entry.get("devices") or [], amounts)
    return NodeGroup(nodes, without_empty(**amounts), without_empty(**models), features, devices)


def _stated_amounts(entry: Mapping[str, Any]) -> list[tuple[str, str, object]]:
    """The key, type and value of each."""
    components = entry.get("components") or {}
    if not isinstance(components, Mapping):
        raise invalid("Expected components such as {fpga: 2, nic: {cx6: 1}}.")
    for key, type_ in _TYPES.items():
        if type_ in components:
            raise invalid(f"Give {type_} with the key {key!r}, not among the components.")
    usual = [
        (key, type_, entry[key]) for key, type_ in _TYPES.items() if entry.get(key) is not None
    ]
    return usual + [(f"components.{type_}", type_, value) for type_, value in components.items()]


def _entry(group: NodeGroup) -> dict[str, Any]:
    values: dict[str, object] = {}
    for type_, amount in group.amounts.items():
        if models := group.models.get(type_):
            values[type_] = without_empty(**models, **{_NO_MODEL: amount - sum(models.values())})
        else:
            values[type_] = format_amount(type_, amount)
    return without_empty(
        names=hostlist.compress(group.names),
        **{key: values.pop(type_, None) for key, type_ in _TYPES.items()},
        components=values,
        devices=list(map(device_entry, group.devices)),
        features=list(group.features),
    )
