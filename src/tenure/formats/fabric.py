"""Workers, their devices, and pools of labels, from a FABRIC site or network model."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

from tenure.core.amounts import CPU, DISK, MEMORY, unit_of
from tenure.core.placement import Device, Graph, NodeGroup, Pool, bits, idset
from tenure.core.placement.groups import PCI
from tenure.core.placement.pools import FIRST_VLAN, LAST_VLAN
from tenure.core.placement.vertex import Pairs, check_name
from tenure.core.refusal import invalid, quoted
from tenure.formats.devices import check_functions
from tenure.formats.documents import load_json
from tenure.formats.entries import words
from tenure.formats.graphml import Item, read_items
from tenure.formats.places import located
from tenure.formats.sizes import parse_count

_CLASSES = ("NetworkNode", "Component", "NetworkService", "ConnectionPoint", "Link")
_CAPACITIES = {"core": CPU, "ram": MEMORY, "disk": DISK}
_CARD_LABELS = {"bdf": PCI, "numa": "numa", "usb_id": "usb_id"}
_FUNCTION_LABELS = {"bdf": PCI, "mac": "mac", "vlan": "vlan"}
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_.@+-]+")


def read_graph(text: str) -> Graph:
    items = read_items(text)
    for item in items:
        if item["Class"] not in _CLASSES:
            with _at(item):
                raise invalid(f"Its Class, {quoted(item['Class'])}, is none of FABRIC's.")
    nodes = [item for item in items if item["Class"] == "NetworkNode"]
    workers = [_worker(node) for node in nodes if node["Type"] == "Server"]
    pools = [pool for node in nodes if node["Type"] != "Server" for pool in _pools(node)]
    if not workers and not pools:
        raise invalid("This GraphML has no workers and no pools, as a model of FABRIC's would.")
    return Graph.of_nodes(workers, pools=pools)


def _worker(server: Item) -> NodeGroup:
    with _at(server):
        check_name(server["Name"])
        stated = _json(server, "Capacities")
        amounts = {
            type_: parse_count(stated[key]) * unit_of(type_)
            for key, type_ in _CAPACITIES.items()
            if key in stated
        }
        if not amounts.get(CPU):
            raise invalid("Its Capacities give no `core`.")
    devices = (_device(component, server) for component in _next_to(server, "Component"))
    return NodeGroup([server["Name"]], amounts, devices=tuple(sorted(devices)))


def _device(component: Item, server: Item) -> Device:
    ports = [port for s in _next_to(component, "NetworkService") for port in _ports(s)]
    type_, name = component["Type"].lower(), component["Name"].removeprefix(f"{server['Name']}-")
    with _at(component):
        check_name(type_)
        check_name(name)
        if sum(1 for _ in _next_to(component, "NetworkNode")) > 1:
            raise invalid("It is in more than one worker.")
        if type_ == "sharednic":
            functions = tuple(function for port in ports for function in _functions(port))
            if not functions:
                raise invalid("This shared NIC has no port that lists its functions.")
            check_functions(functions)
            return Device(type_, name, component["Model"], (), functions)
        values = {ours: _label(component, theirs) for theirs, ours in _CARD_LABELS.items()}
        values["mac"] = [mac for port in ports for mac in _label(port, "mac")]
    labels = tuple((label, ",".join(dict.fromkeys(v))) for label, v in values.items() if v)
    return Device(type_, name, component["Model"], labels)


def _functions(port: Item) -> list[Pairs]:
    """A shared port has one list for each label, all in the same order."""
    lists = {ours: v for theirs, ours in _FUNCTION_LABELS.items() if (v := _label(port, theirs))}
    if len(set(map(len, lists.values()))) > 1:
        lengths = ", ".join(f"{len(values)} {label}" for label, values in lists.items())
        raise invalid(f"The lists of its port differ in length: {lengths}.")
    return sorted(tuple(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True))


def _pools(node: Item) -> Iterator[Pool]:
    """Of a switch or a facility."""
    blocks = set()
    for service in sorted(_next_to(node, "NetworkService"), key=lambda service: service["Type"]):
        with _at(service):
            for block in _label(service, "ipv4_subnet") + _label(service, "ipv6_subnet"):
                # FABNetv6Ext draws on the block of FABNetv6.
                if block not in blocks:
                    blocks.add(block)
                    yield _block_pool(node, service, block)
            yield from _vlan_pool(service["Name"], _label(service, "vlan_range"))
        # A switch's port may be the far end of a facility's, with the same tags.
        ports = list(_ports(service)) if node["Type"] == "Facility" else []
        for port in ports:
            with _at(port):
                name = node["Name"] if len(ports) == 1 else port["Name"]
                yield from _vlan_pool(name, _label(port, "vlan_range") or _label(port, "vlan"))


def _block_pool(node: Item, service: Item, block: str) -> Pool:
    name = _pool_name(f"{node['Site'] or node['Name']}-{service['Type']}")
    if service["Type"] == "FABNetv4Ext":
        return Pool(name, "address", block)
    # FABRIC keeps a site's first subnet for itself, and the last one too in IPv6.
    every = Pool(name, "subnet", block)
    kept = [0, every.size - 1] if every.block.version == 6 else [0]
    return Pool(name, "subnet", block, reserved=tuple(every.label(n).value for n in kept))


def _vlan_pool(name: str, ranges: list[str]) -> Iterator[Pool]:
    """FABRIC writes 1-4096 for every tag, though no tag is above 4094."""
    tags = 0
    for first, last in idset.runs(",".join(ranges)):
        if first <= LAST_VLAN and last >= FIRST_VLAN:
            tags |= bits.span(max(first, FIRST_VLAN), min(last, LAST_VLAN))
    if tags:
        yield Pool(_pool_name(name), "vlan", idset.compress(bits.members(tags)))


def _pool_name(name: str) -> str:
    return _NOT_IN_NAMES.sub("-", name)


def _next_to(item: Item, class_: str) -> Iterator[Item]:
    return (neighbour for neighbour in item.neighbours if neighbour["Class"] == class_)


def _ports(service: Item) -> Iterator[Item]:
    return _next_to(service, "ConnectionPoint")


def _label(item: Item, label: str) -> list[str]:
    return list(filter(None, words(_json(item, "Labels").get(label))))


def _json(item: Item, attribute: str) -> dict[str, Any]:
    with located(attribute):
        document = load_json(item[attribute] or "{}")
        if not isinstance(document, dict):
            raise invalid("Expected keys and values.")
    return document


def _at(item: Item) -> AbstractContextManager[None]:
    return located(f"line {item.line}, {quoted(item['Name'])}")
