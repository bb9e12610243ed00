"""A cluster's hardware: a tree of typed vertices, its partitions and pools, and what is down."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Any

from msgspec.structs import replace

from tenure.core import hostlist
from tenure.core.placement import bits, editing, holdings
from tenure.core.placement.graph_document import GraphDocument
from tenure.core.placement.groups import (
    NodeGroup,
    elements_of_groups,
    elements_under_switches,
    groups_of,
)
from tenure.core.placement.idset import Runs
from tenure.core.placement.layout import Element, Layout, elements_of
from tenure.core.placement.placement import Placement
from tenure.core.placement.pools import POOLS_PATH, Label, Pool, pools_by_name
from tenure.core.placement.vertex import MAX_ELEMENTS, MAX_VERTICES, Vertex, check_limit
from tenure.core.refusal import Refusal, invalid, quoted


class Graph:
    """It never changes: each method that would change it returns another."""

    def __init__(
        self,
        layout: Layout,
        partitions: Mapping[str, Iterable[str]] | None = None,
        default_partition: str | None = None,
        down: Iterable[str] = (),
        pools: Iterable[Pool] = (),
    ) -> None:
        if POOLS_PATH.rstrip("/") in layout.by_path:
            raise invalid(f"The path {POOLS_PATH} is kept for labels. Give the root another name.")
        self.layout = layout
        self.pools = pools_by_name(pools)
        self.partitions = {name: tuple(nodes) for name, nodes in (partitions or {}).items()}
        self.default_partition = default_partition
        self._check_partitions()
        places = set(map(self.locate, down))
        self.down = frozenset(self.path_of(*place) for place in places)
        #: The set of elements that are down, or beneath one that is.
        self.down_elements = layout.beneath(bits.set_of([n for n, inner in places if not inner]))
        self._down_numbers = frozenset(bits.members(self.down_elements))
        #: Of each node with something down inside it, the set of those vertices.
        self.faults: dict[int, int] = {}
        for number, inner in places:
            if inner:
                subtree = layout.templates[number].subtrees[inner]
                self.faults[number] = self.faults.get(number, 0) | subtree
        self.faulty = bits.set_of(self.faults)
        self.partition_set = lru_cache(maxsize=256)(self._partition_set)

    def _check_partitions(self) -> None:
        for name, nodes in self.partitions.items():
            for node in nodes:
                if node not in self.layout.by_key or node[0] == "/":
                    raise invalid(f"The partition {quoted(name)} lists no node: {quoted(node)}.")
        if self.default_partition is not None and self.default_partition not in self.partitions:
            raise invalid(f"The default partition {quoted(self.default_partition)} is not defined.")

    def _partition_set(self, name: str) -> int:
        return bits.set_of([self.layout.by_key[node] for node in self.partitions.get(name, ())])

    @classmethod
    def of_nodes(
        cls,
        groups: Iterable[NodeGroup],
        partitions: Mapping[str, Iterable[str]] | None = None,
        default_partition: str | None = None,
        pools: Iterable[Pool] = (),
    ) -> "Graph":
        return cls(Layout(elements_of_groups(groups)), partitions, default_partition, (), pools)

    @classmethod
    def of_vertices(cls, vertices: Mapping[str, Vertex], down: Iterable[str] = ()) -> "Graph":
        """Any tree, from its vertices by path."""
        return cls(Layout(elements_of(vertices)), down=down)

    @classmethod
    def from_document(cls, document: Any) -> "Graph":
        read = GraphDocument.read(document)
        members = sum(map(hostlist.count, read.partitions.values()))
        check_limit(members, MAX_VERTICES, "members of partitions")
        layout = Layout(read.elements())
        if members > len(read.partitions) * len(layout.paths) + MAX_ELEMENTS:
            raise invalid("The partitions name far more nodes than the graph has.")
        partitions = {name: hostlist.expand(nodes) for name, nodes in read.partitions.items()}
        return cls(layout, partitions, read.default_partition, read.down, read.pools)

    def to_document(self) -> dict[str, Any]:
        return replace(
            GraphDocument.of(self.layout),
            partitions={name: hostlist.compress(nodes) for name, nodes in self.partitions.items()},
            default_partition=self.default_partition,
            down=sorted(self.down),
            pools=list(self.pools.values()),
        ).written()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self.to_document() == other.to_document()

    def node_groups(self) -> list[NodeGroup] | None:
        """The nodes as groups; None if the graph says more than groups can."""
        return groups_of(self.layout)

    @cached_property
    def node_names(self) -> tuple[str, ...]:
        return tuple(key for key in self.layout.keys if key[0] != "/")

    @property
    def vertex_count(self) -> int:
        return sum(len(template.paths) for template in self.layout.templates)

    @cached_property
    def features(self) -> frozenset[str]:
        return frozenset(self.layout.by_property)

    @cached_property
    def types(self) -> frozenset[str]:
        return frozenset(v.type for template in self.layout.by_template for v in template.vertices)

    @cached_property
    def amounts(self) -> dict[str, int]:
        totals: Counter[str] = Counter()
        for template, numbers in self.layout.by_template.items():
            totals.update({type_: n * len(numbers) for type_, n in template.amounts.items()})
        return dict(totals)

    @cached_property
    def components(self) -> dict[str, int]:
        """How many devices there are of each type. CPU, memory and disk are not devices."""
        counts: Counter[str] = Counter()
        for template, numbers in self.layout.by_template.items():
            counts.update({type_: n * len(numbers) for type_, n in template.components.items()})
        return dict(counts)

    def locate(self, path: str) -> tuple[int, int]:
        """The element, and the vertex in it, of a path or a node's name."""
        if place := self.layout.locate(path):
            return place
        raise Refusal("not_found", f"The graph has no node or vertex {quoted(path, 200)}.")

    def locate_same(self, path: str, vertex: Vertex) -> tuple[int, int]:
        """Like `locate`, for a file that describes the vertex and must describe it rightly."""
        place = self.locate(path)
        own = self.layout.vertex(*place)
        for fact in ("type", "id", "rank", "size", "basename", "label"):
            if getattr(own, fact) != getattr(vertex, fact):
                raise invalid(f"{path} has another {fact.replace('label', 'name')} in the graph.")
        return place

    def paths_of_ranks(self, ranks: Runs) -> list[str]:
        """The outermost vertices of each rank, in each element."""
        layout = self.layout
        return [
            self.path_of(number, inner)
            for rank in layout.known_ranks(ranks)
            for number, vertices in layout.by_rank[rank]
            for inner in bits.members(vertices)
            if not (inner and vertices >> layout.templates[number].parents[inner] & 1)
        ]

    def path_of(self, number: int, inner: int) -> str:
        return self.layout.paths[number] + self.layout.templates[number].paths[inner]

    def vertex_at(self, path: str) -> Vertex:
        return self.layout.vertex(*self.locate(path))

    def under_switches(self, tree: Mapping[str, Iterable[str]]) -> "Graph":
        """The same nodes under these switches, each given with its child switches or nodes."""
        layout = self.layout
        places = map(self.locate, self.down)
        down = [layout.keys[n] + layout.templates[n].paths[inner] for n, inner in places]
        return self._rebuilt(elements_under_switches(layout, tree), down)

    def with_status(self, paths: Iterable[str], up: bool) -> "Graph":
        marked = {self.path_of(*self.locate(path)) for path in paths}
        down = self.down - marked if up else self.down | marked
        return Graph(
            self.layout, self.partitions, self.default_partition, down, self.pools.values()
        )

    def with_pools(self, pools: Iterable[Pool]) -> "Graph":
        """With these in place of its own."""
        return Graph(self.layout, self.partitions, self.default_partition, self.down, pools)

    def with_property(self, path: str, name: str, value: str) -> "Graph":
        elements = editing.with_property(self.layout, *self.locate(path), name, value)
        return self._rebuilt(elements, self.down)

    def attach(self, other: "Graph") -> "Graph":
        """With the other graph's vertices and pools too. One that both have stays as it is."""
        layout = Layout(editing.attached(self.layout, other.layout))
        partitions = {
            name: dict.fromkeys(self.partitions.get(name, ()) + other.partitions.get(name, ()))
            for name in self.partitions | other.partitions
        }
        down = self.down | {path for path in other.down if not self.layout.locate(path)}
        default = self.default_partition or other.default_partition
        return Graph(layout, partitions, default, down, (other.pools | self.pools).values())

    def without(self, paths: Iterable[str]) -> "Graph":
        """Without these vertices and all that is beneath them."""
        return self._rebuilt(editing.without(self.layout, map(self.locate, paths)), self.down)

    def _rebuilt(self, elements: Mapping[str, Element], down: Iterable[str]) -> "Graph":
        layout = Layout(elements)
        partitions = {
            name: [node for node in nodes if node in layout.by_key]
            for name, nodes in self.partitions.items()
        }
        down = filter(layout.locate, down)
        return Graph(layout, partitions, self.default_partition, down, self.pools.values())

    def resources_of(self, placement: Placement) -> dict[str, int]:
        """The size held of each path. Of a divisible pool, that is an amount."""
        return {
            self.path_of(number, inner): size
            for number, claim in holdings.claims(self.layout, placement)
            for inner, size in self.layout.templates[number].sizes(claim)
        }

    def placement_of(self, paths: Iterable[str]) -> Placement:
        """The placement that holds exactly these vertices."""
        vertices: dict[int, int] = {}
        for number, inner in map(self.locate, paths):
            vertices[number] = vertices.get(number, 0) | 1 << inner
        held = {n: self.layout.templates[n].all_of(inner) for n, inner in vertices.items()}
        return holdings.placement_of(self.layout, held)

    def split(
        self, placement: Placement, nodes: Iterable[str] = (), paths: Iterable[str] = ()
    ) -> tuple[Placement, Placement]:
        """What is released and what is kept. It refuses a node or path of which nothing is held.

        A path releases all that is held beneath it. What contains it is no longer held whole.
        """
        return holdings.split(self.layout, placement, [*nodes, *paths])

    def missing(self, placement: Placement) -> tuple[Placement, Placement]:
        """What is down or no longer in this graph, and what is kept."""
        lost, kept = holdings.missing(self.layout, placement, self._down_numbers, self.faults)
        if labels := list(filter(self._gives, lost.labels)):
            kept = kept.with_labels(labels)
            gone = lost.shares.keys() - {label.key for label in labels}
            lost = Placement({key: share for key, share in lost.shares.items() if key in gone})
        return lost, kept

    def _gives(self, label: Label) -> bool:
        pool = self.pools.get(label.pool)
        number = pool.number_of(label.value) if pool else None
        return pool is not None and number is not None and pool.label(number) == label

    def merge(self, placements: Iterable[Placement]) -> Placement:
        return holdings.merge(self.layout, placements)
