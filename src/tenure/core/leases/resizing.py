"""From new sizes for each node of a lease, to what it keeps and what it lacks."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from tenure.core.amounts import Amounts
from tenure.core.leases.want import Want
from tenure.core.placement import Graph, Placement, Shape
from tenure.core.placement.placement import AmountPairs, Share
from tenure.core.placement.shape import NamedDevice
from tenure.core.placement.template import Template
from tenure.core.placement.use import Use, subtracted


class Resized(NamedTuple):
    kept: Placement
    # One for each set of nodes that lack the same.
    lacking: list[Want]


def resized(
    graph: Graph, held: Placement, sizes: Amounts, models: Mapping[str, str], asked: Shape
) -> Resized:
    """A type that has no size stays as it is. A device of another model than that named goes.

    Of too many devices, those that were `asked` for by name go last.
    """
    named = [device for entry in asked.entries for device in entry.devices]
    kept: dict[str, Share] = dict(held.shares)
    lacking: defaultdict[AmountPairs, list[str]] = defaultdict(list)
    for node in held.nodes:
        template = graph.layout.templates[graph.locate(node)[0]]
        use, lacks = template.claim(held.shares[node]), []
        for type_, size in sizes.items():
            use, more = _cut_to(template, use, type_, size, models.get(type_), named)
            lacks += [(type_, more)] if more > 0 else []
        if use:
            kept[node] = template.share(use)
        else:
            del kept[node]
        if lacks:
            lacking[tuple(lacks)].append(node)
    wants = [
        Want(
            nodes=len(nodes),
            per_node=dict(lacks),
            models={type_: models[type_] for type_, _ in lacks if type_ in models},
            names=tuple(nodes),
        )
        for lacks, nodes in lacking.items()
    ]
    return Resized(Placement(kept), wants)


def _cut_to(
    template: Template, use: Use, type_: str, size: int, model: str | None, named: list[NamedDevice]
) -> tuple[Use, int]:
    """With no more of the type than it takes to make up the size; and how much is still to find."""
    of_type = set(template.by_amount_type.get(type_, ()))

    def is_unnamed(pair: tuple[int, int]) -> bool:
        path, labels = template.paths[pair[0]][1:], template.vertices[pair[0]].properties
        return not any(device.type == type_ and device.names(path, labels) for device in named)

    for number, amount in sorted(
        (p for p in template.sizes(use) if p[0] in of_type), key=is_unnamed
    ):
        vertex = template.vertices[number]
        serves = size > 0 and (model or vertex.model).lower() == vertex.model.lower()
        if vertex.divisible:
            keeps = min(amount, size) * serves
            use, size = subtracted(use, template.part_of(number, amount - keeps)), size - keeps
        elif serves:
            size -= template.worths[number]
        else:
            # What contains it is no longer held whole.
            beneath = template.subtrees[number]
            use = template.within(use, ~(beneath | template.above(beneath)))
    return use, size
