"""Graphs as Slurm and site files describe them: groups of like nodes, perhaps under switches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from tenure.core.amounts import CPU, Amounts
from tenure.core.placement import bits
from tenure.core.placement.layout import TOP, Element, Layout, Templates
from tenure.core.placement.placement import Placement
from tenure.core.placement.template import OWN_RANK, POOLED_TYPES, Template
from tenure.core.placement.vertex import (
    CLUSTER,
    CORE,
    MAX_DEPTH,
    MAX_ELEMENTS,
    MAX_NODE_VERTICES,
    NODE,
    SWITCH,
    Vertex,
    check_limit,
    numeric_suffix,
)
from tenure.core.refusal import invalid, quoted

ROOT = Vertex(CLUSTER, "cluster0")
ROOT_PATH = "/cluster0"
MAX_NAMED_DEVICES = 256  # More of one type, such as shares of a GPU, are one divisible pool.


@dataclass(frozen=True)
class NodeGroup:
    """Identical nodes. `amounts` are per node; `models` count devices by type and model."""

    names: Sequence[str]
    amounts: Amounts
    models: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    features: Sequence[str] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(self.names))
        object.__setattr__(self, "features", tuple(dict.fromkeys(self.features)))


def elements_of_groups(groups: Iterable[NodeGroup]) -> dict[str, Element]:
    templates = Templates()
    elements = {ROOT_PATH: templates.element(ROOT)}
    for group in groups:
        check_limit(len(elements) + len(group.names), MAX_ELEMENTS, "nodes")
        template = templates.element(Vertex(NODE), ((0, v) for v in _contents(group))).template
        properties = tuple((feature, "") for feature in group.features)
        for name in group.names:
            path = f"{ROOT_PATH}/{name}"
            if path in elements:
                raise invalid(f"The node {quoted(name)} is listed twice.")
            rank = len(elements) - 1
            node = Vertex(NODE, name, numeric_suffix(name), rank=rank, properties=properties)
            elements[path] = Element(node, template)
    return elements


def _contents(group: NodeGroup) -> Iterator[Vertex]:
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
        NodeGroup(
            [layout.keys[number] for number in numbers],
            dict(template.amounts),
            _models(template),
            [name for name, _ in properties],
        )
        for (template, properties), numbers in runs
    ]
    flat = len(layout.paths) == layout.nodes.bit_count() + 1 and layout.paths[-1] == ROOT_PATH
    plain = flat and all(
        [vertex for _, vertex in template.outline[1:]]
        == list(_contents(NodeGroup((), template.amounts, _models(template))))
        for template in layout.by_template
    )
    return groups if plain else None


def _models(template: Template) -> dict[str, dict[str, int]]:
    return Placement({NODE: template.share(template.whole)}).models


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
