"""Graphs as Slurm and site files describe them: groups of like nodes, perhaps under switches."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from tenure.core.amounts import CPU, Amounts
from tenure.core.placement import bits
from tenure.core.placement.layout import TOP, Element, Layout, Templates
from tenure.core.placement.template import OWN_RANK, POOLED_TYPES, Template
from tenure.core.placement.vertex import (
    CLUSTER,
    CORE,
    MAX_DEPTH,
    MAX_ELEMENTS,
    MAX_NODE_VERTICES,
    NODE,
    SWITCH,
    Pairs,
    Vertex,
    amount_type,
    check_limit,
    numeric_suffix,
)
from tenure.core.refusal import invalid, quoted

ROOT = Vertex(CLUSTER, "cluster0")
ROOT_PATH = "/cluster0"
PCI = "pci"
MAX_NAMED_DEVICES = 256  # More of one type, such as shares of a GPU, are one divisible pool.


class Device(NamedTuple):
    """A card. It has one holder; or one for each of its `functions`, if it has any."""

    type: str
    name: str
    model: str = ""
    labels: Pairs = ()
    # The labels of each, among which `pci` names it.
    functions: tuple[Pairs, ...] = ()


@dataclass(frozen=True)
class NodeGroup:
    """Identical nodes. `amounts` are per node; `models` count devices by type and model.

    The `devices` that are described one by one come on top of those.
    """

    names: Sequence[str]
    amounts: Amounts
    models: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    features: Sequence[str] = ()
    devices: tuple[Device, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(self.names))
        object.__setattr__(self, "features", tuple(dict.fromkeys(self.features)))


def elements_of_groups(groups: Iterable[NodeGroup]) -> dict[str, Element]:
    templates = Templates()
    elements = {ROOT_PATH: templates.element(ROOT)}
    for group in groups:
        check_limit(len(elements) + len(group.names), MAX_ELEMENTS, "nodes")
        template = templates.element(Vertex(NODE), _contents(group)).template
        properties = tuple((feature, "") for feature in group.features)
        for name in group.names:
            path = f"{ROOT_PATH}/{name}"
            if path in elements:
                raise invalid(f"The node {quoted(name)} is listed twice.")
            rank = len(elements) - 1
            node = Vertex(NODE, name, numeric_suffix(name), rank=rank, properties=properties)
            elements[path] = Element(node, template)
    return elements


def _contents(group: NodeGroup) -> list[tuple[int, Vertex]]:
    """Each vertex of a node, after the number of its parent."""
    rows = [(0, vertex) for vertex in _counted(group)]
    ids = Counter(vertex.type for _, vertex in rows)
    for type_, name, model, labels, functions in group.devices:
        card = Vertex(type_, name, ids[type_], rank=OWN_RANK, properties=labels, model=model)
        ids[type_] += 1
        rows.append((0, card))
        parent = len(rows)
        for id_, own in enumerate(functions):
            rows.append(
                (parent, replace(card, name=dict(own).get(PCI, ""), id=id_, properties=own))
            )
    return rows


def _counted(group: NodeGroup) -> Iterator[Vertex]:
    named = 0
    for type_, amount in sorted(group.amounts.items()):
        counts = group.models.get(type_, {})
        if amount < 0 or sum(counts.values()) > amount:
            raise invalid(f"A node has {amount} of {quoted(type_)}: fewer than none or its models.")
        if type_ in POOLED_TYPES or amount > MAX_NAMED_DEVICES:
            pool_type = CORE if type_ == CPU else type_
            model = next(iter(counts)) if list(counts.values()) == [amount] else ""
            if amount:
                yield Vertex(
                    pool_type, type_, 0, amount, rank=OWN_RANK, divisible=True, model=model
                )
            continue
        named += amount
        check_limit(named, MAX_NODE_VERTICES, "vertices in one node")
        models = [model for model, count in sorted(counts.items()) for _ in range(count)]
        for number, model in enumerate(models + [""] * (amount - len(models))):
            yield Vertex(type_, f"{type_}{number}", number, rank=OWN_RANK, model=model)


def groups_of(layout: Layout) -> list[NodeGroup] | None:
    """The groups that give exactly this layout, if there are any."""
    runs = groupby(
        bits.members(layout.nodes), lambda n: (layout.templates[n], layout.vertices[n].properties)
    )
    groups = [
        _group(template, [layout.keys[n] for n in numbers], [name for name, _ in properties])
        for (template, properties), numbers in runs
    ]
    flat = len(layout.paths) == layout.nodes.bit_count() + 1 and layout.paths[-1] == ROOT_PATH
    plain = flat and all(
        list(template.outline[1:]) == _contents(_group(template, (), ()))
        for template in layout.by_template
    )
    return groups if plain else None


def _group(template: Template, names: Sequence[str], features: Sequence[str]) -> NodeGroup:
    amounts, models, devices = Counter[str](), dict[str, Counter[str]](), []
    for number in template.children[0]:
        vertex, inner = template.vertices[number], template.children[number]
        type_ = amount_type(vertex.type)
        is_plain = not (vertex.properties or inner) and vertex.name == f"{type_}{amounts[type_]}"
        if vertex.divisible or is_plain:
            amounts[type_] += vertex.size
            if vertex.model:
                models.setdefault(type_, Counter())[vertex.model] += vertex.size
        else:
            functions = tuple(template.vertices[n].properties for n in inner)
            devices.append(Device(type_, vertex.name, vertex.model, vertex.properties, functions))
    by_type = {type_: dict(counts) for type_, counts in models.items()}
    return NodeGroup(names, dict(amounts), by_type, features, tuple(devices))


def elements_under_switches(
    layout: Layout, tree: Mapping[str, Iterable[str]]
) -> dict[str, Element]:
    """The nodes, rearranged. What hangs from several switches is put under the first."""
    others = [n for n in range(len(layout.paths)) if layout.keys[n][0] == "/"]
    roots = [n for n in others if layout.vertices[n].type != SWITCH]
    if len(roots) != 1 or layout.parents[roots[0]] != TOP:
        raise invalid("Switches cannot be added to a graph that has racks or the like of its own.")
    parents: dict[str, str] = {}
    for switch, children in tree.items():
        if switch in layout.by_key:
            raise invalid(f"{quoted(switch)} names both a switch and a node.")
        for child in children:
            if child not in tree and child not in layout.by_key:
                raise invalid(f"The switch {switch} lists {quoted(child)}: no such switch or node.")
            parents.setdefault(child, switch)

    def path_of(name: str) -> str:
        line = [name]
        while line[-1] in parents:
            line.append(parents[line[-1]])
            if len(line) > MAX_DEPTH:
                raise invalid(f"The switches above {name} loop, or are over {MAX_DEPTH} deep.")
        return "/".join([layout.paths[roots[0]], *reversed(line)])

    templates = Templates()
    elements = {layout.paths[roots[0]]: templates.element(layout.vertices[roots[0]])}
    for number, switch in enumerate(tree):
        elements[path_of(switch)] = templates.element(Vertex(SWITCH, switch, number))
    for number in bits.members(layout.nodes):
        node = layout.vertices[number]
        elements[path_of(node.name)] = Element(node, layout.templates[number])
    return elements
