"""Which nodes may serve."""

from functools import reduce
from operator import and_, or_
from typing import Literal

from msgspec import Struct

from tenure.core.placement import bits
from tenure.core.placement.graph import Graph
from tenure.core.placement.layout import Layout

Operator = Literal["and", "or", "not", "properties", "names", "ranks", "partitions", "types"]


class Constraint(Struct, frozen=True, cache_hash=True, omit_defaults=True):
    """`properties` asks for all of its words, and `not` negates the conjunction of its parts.

    `names`, `partitions` and `types` ask for any of their words, and `ranks` for any of its runs.
    """

    operator: Operator = "and"
    parts: tuple["Constraint", ...] = ()
    words: tuple[str, ...] = ()
    runs: tuple[tuple[int, int], ...] = ()

    def nodes(self, graph: Graph) -> int:
        """The set of nodes that meet it."""
        layout = graph.layout
        parts = (part.nodes(graph) for part in self.parts)
        match self.operator:
            case "and":
                return reduce(and_, parts, layout.nodes)
            case "or":
                return reduce(or_, parts, 0)
            case "not":
                return layout.nodes ^ reduce(and_, parts, layout.nodes)
            case "properties":
                return reduce(and_, map(layout.set_of_property, self.words), layout.nodes)
            case "names":
                return bits.set_of([n for name in self.words for n in layout.by_name.get(name, ())])
            case "ranks":
                return _ranked(layout, self.runs)
            case "partitions":
                return reduce(or_, map(graph.partition_set, self.words), 0)
            case "types":
                having = (
                    t for t in layout.by_template if not t.amounts.keys().isdisjoint(self.words)
                )
                return layout.set_of_templates(tuple(having)) & layout.nodes


ANY_NODE = Constraint()


def _ranked(layout: Layout, runs: tuple[tuple[int, int], ...]) -> int:
    ranks = layout.ranks_in(runs)
    found = [number for rank in ranks for number, inner in layout.by_rank[rank] if inner & 1]
    return bits.set_of(found) & layout.nodes
