"""Placing a shape whose parts may share nodes, as the pods of a gang do."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from tenure.core.placement.constraint import ANY_NODE, Constraint
from tenure.core.placement.graph import Graph
from tenure.core.placement.placement import Placement
from tenure.core.placement.shape import Part, Shape


class Packed(Placement):
    """A placement that was just found, with the node of each part's each copy, in order."""

    __slots__ = ("order",)
    order: Sequence[str]


class Shelves(Protocol):
    """A calendar."""

    graph: Graph

    def fit(self, shape: Shape, start: int, end: int) -> Placement | None: ...

    def hold(self, placement: Placement, start: int, end: int) -> None: ...

    def free(self, placement: Placement, start: int, end: int) -> None: ...


def pack(calendar: Shelves, shape: Shape, start: int, end: int) -> Packed | None:
    """Each copy takes the best fit in turn. Nothing stays held."""
    for order in _orders(calendar.graph, shape.parts):
        if pieces := _in_order(calendar, shape, order, start, end):
            whole = pieces[0] if len(pieces) == 1 else calendar.graph.merge(pieces)
            packed = Packed(whole.shares)
            packed.resolved, packed.order = whole.resolved, [piece.nodes[0] for piece in pieces]
            return packed
    return None


def only(type_: str, shape: Shape) -> Shape:
    """The shape, if it asked for nothing but this type."""
    parts = (
        Part(Shape(Shape.of_nodes(1, {type_: amount}).entries, part.shape.constraint), part.count)
        for part in shape.parts
        if (amount := dict(part.shape.entries[0].amounts).get(type_))
    )
    return Shape((), shape.constraint, tuple(parts))


def _orders(graph: Graph, parts: Sequence[Part]) -> Iterator[Sequence[int]]:
    """The largest first; failing that, those with the fewest nodes to choose from."""
    if len(parts) == 1:
        yield (0,)
        return

    def size(at: int) -> float:
        amounts = parts[at].shape.entries[0].amounts
        return max(amount / (graph.amounts.get(type_) or 1) for type_, amount in amounts)

    yield (largest := sorted(range(len(parts)), key=size, reverse=True))
    choosiest = sorted(largest, key=lambda at: parts[at].shape.constraint.nodes(graph).bit_count())
    if choosiest != largest:
        yield choosiest


def _in_order(
    calendar: Shelves, shape: Shape, order: Sequence[int], start: int, end: int
) -> list[Placement] | None:
    found: list[list[Placement]] = [[] for _ in shape.parts]
    held: list[Placement] = []
    left = sum(part.count for part in shape.parts)
    nodes_by_port: dict[str, list[str]] = {}
    try:
        for at in order:
            part = shape.parts[at]
            one = _within(part.shape, shape.constraint)
            for _ in range(part.count):
                taken = [node for port in part.ports for node in nodes_by_port.get(port, ())]
                piece = calendar.fit(one.within(not_names=taken) if taken else one, start, end)
                if not piece:
                    return None
                found[at].append(piece)
                for port in part.ports:
                    nodes_by_port.setdefault(port, []).append(piece.nodes[0])
                if left := left - 1:
                    calendar.hold(piece, start, end)
                    held.append(piece)
    finally:
        for piece in held:
            calendar.free(piece, start, end)
    return [piece for pieces in found for piece in pieces]


def _within(shape: Shape, constraint: Constraint) -> Shape:
    if constraint == ANY_NODE:
        return shape
    return Shape(shape.entries, Constraint("and", (shape.constraint, constraint)))
