"""What can be worked out about a shape before any time is named."""

from collections import OrderedDict
from functools import cached_property, lru_cache
from itertools import accumulate
from operator import or_
from typing import NamedTuple

from msgspec.structs import replace

from tenure.core.placement import bits
from tenure.core.placement.demand import Demand, Role
from tenure.core.placement.graph import Graph
from tenure.core.placement.nearby import Nearby
from tenure.core.placement.policy import Policy
from tenure.core.placement.shape import ONE, Entry, Shape
from tenure.core.placement.vertex import NODE, NODE_TYPES, SLOT

_MOST_DEMANDS = 256

DemandKey = tuple[Entry, Role, Policy, frozenset[str]]


class Floor(NamedTuple):
    """No placement of the shape can do with fewer nodes that meet the entry in the role."""

    entry: Entry
    role: Role
    nodes: int


class Planner:
    """Keeps the plans and demands that were used last."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.nearby = Nearby(graph.layout)
        self.plan = lru_cache(maxsize=1024)(self._plan)
        self._demands: OrderedDict[DemandKey, Demand] = OrderedDict()

    def _plan(self, shape: Shape, policy: Policy) -> "Plan":
        return Plan(self, shape, policy)

    def demand(self, key: DemandKey) -> Demand:
        if key not in self._demands:
            if len(self._demands) >= _MOST_DEMANDS:
                self._demands.popitem(last=False)
            self._demands[key] = Demand(self.graph.layout, *key)
        self._demands.move_to_end(key)
        return self._demands[key]

    def note_freed(self, freed: list[int], start: int, end: int) -> None:
        for demand in self._demands.values():
            demand.misfits.forget(freed, start, end)
            demand.openings.forget(start)


class Plan:
    def __init__(self, planner: Planner, shape: Shape, policy: Policy) -> None:
        self._planner = planner
        self.graph = graph = planner.graph
        self.labels = [entry for entry in shape.entries if entry.pool]
        if self.labels:
            shape = Shape(tuple(e for e in shape.entries if not e.pool), shape.constraint)
        self.shape, self.policy, self.nearby = shape, policy, planner.nearby
        layout = graph.layout
        types = {entry.type for entry in shape.walk() if entry.exclusive}
        #: Whatever is held of these types, or beneath them, is held with all that they contain.
        self.whole_types = frozenset(types | {NODE} if policy.whole_nodes else types)
        self.whole_containers = layout.containers & sum(map(layout.set_of_type, self.whole_types))
        #: Every element but the nodes that the constraint rules out.
        self.allowed = layout.everything ^ layout.nodes | shape.constraint.nodes(graph)
        self._keys: dict[tuple[Entry, Role], DemandKey] = {}
        self._tops: dict[Entry, tuple[int, int]] = {}
        #: Ever smaller sets of the most valuable nodes, for best fit to try doing without.
        self.dearer_nodes: list[int] = []
        is_fixed = all(entry.count.min == entry.count.max for entry in shape.walk())
        above_nodes = (e.type not in NODE_TYPES and self.tops(e)[0] for e in shape.entries)
        if policy.best_fit and is_fixed and any(above_nodes):
            self.dearer_nodes = list(accumulate(layout.tiers[:0:-1], or_))[::-1]

    def demand(self, entry: Entry, role: Role) -> Demand:
        if (entry, role) not in self._keys:
            key = replace(entry, count=ONE), role, self.policy, self.whole_types
            self._keys[entry, role] = key
        return self._planner.demand(self._keys[entry, role])

    def tops(self, entry: Entry) -> tuple[int, int]:
        """Where a top-level entry matches outside nodes, and the nodes that are left to search."""
        if entry not in self._tops:
            layout = self.graph.layout
            if entry.type == SLOT:
                members = {member.type for member in entry.children}
                parents = layout.child_types.items()
                tops = bits.set_of([n for n, types in parents if n >= 0 and members <= types])
            else:
                tops = layout.set_of_type(entry.type)
            covered = 0
            for top in bits.members(tops & layout.containers):
                covered |= layout.subtree(top) ^ 1 << top
            self._tops[entry] = bits.minus(tops, covered), bits.minus(layout.nodes, covered)
        return self._tops[entry]

    @cached_property
    def floor(self) -> Floor | None:
        floors = [floor for entry in self.shape.entries if (floor := self._top_floor(entry))]
        return max(floors, key=lambda floor: floor.nodes, default=None)

    def _top_floor(self, entry: Entry) -> Floor | None:
        if entry.type in NODE_TYPES or self.tops(entry)[0]:
            return self._floor(entry, 1, in_slot=False)
        demand = self.demand(entry, Role.ANCESTOR)
        sizes = [sum(offer.size for offer in offers) for offers in demand.when_idle.values()]
        nodes = -(-entry.count.min // max(sizes)) if sizes and demand.is_steady else 1
        return Floor(entry, Role.ANCESTOR, nodes)

    def _floor(self, entry: Entry, times: int, in_slot: bool) -> Floor | None:
        layout = self.graph.layout
        if entry.type in NODE_TYPES:
            return Floor(entry, Role.IN_SLOT if in_slot else Role.ITSELF, times * entry.count.min)
        size = layout.largest_sizes.get(entry.type, 1)
        times *= -(-entry.count.min // max(size, 1))
        inner = (self._floor(e, times, in_slot or entry.type == SLOT) for e in entry.children)
        return max(filter(None, inner), key=lambda floor: floor.nodes, default=None)
