"""Matching above the nodes: one attempt to place a shape during one term."""

from collections.abc import Collection, Iterable, Iterator
from heapq import merge

from tenure.core.placement import bits
from tenure.core.placement.demand import Role
from tenure.core.placement.inside import Inside
from tenure.core.placement.offers import Matcher, Offer, by_score, chosen
from tenure.core.placement.plan import Plan
from tenure.core.placement.shape import Entry
from tenure.core.placement.supply import Claim, Supply, placed
from tenure.core.placement.use import IDLE, Use
from tenure.core.placement.vertex import NODE_TYPES, SLOT

_FEW = 64  # Up to this count it is quicker to try than to count first.


def search(plan: Plan, supply: Supply) -> dict[int, Use]:
    """What to hold of each element; nothing if the shape does not fit."""
    usable = supply.usable
    held = _Search(plan, supply).run()
    # Racks are tried in order, whatever is in them, so see whether less valuable nodes would do.
    for dearer in plan.dearer_nodes if held else ():
        supply.usable = bits.minus(usable, dearer)
        if cheaper := _Search(plan, supply).run():
            return cheaper
    return held


class _Search(Matcher[Claim]):
    def __init__(self, plan: Plan, supply: Supply) -> None:
        self._plan, self._supply = plan, supply
        self._layout = plan.graph.layout
        self._policy = plan.policy
        self.ranks_slots = bool(plan.policy.sign)
        if plan.whole_containers:
            spoiled = [n for n in bits.members(plan.whole_containers) if not self._is_idle(n)]
            supply.usable = bits.minus(supply.usable, self._layout.beneath(bits.set_of(spoiled)))

    def run(self) -> dict[int, Use]:
        claims: list[Claim] = []
        for entry in self._plan.shape.entries:
            found = self._at_any_depth(entry, claims)
            if found is None:
                return {}
            claims += found
        if self._plan.whole_containers:
            claims += self._whole_containers(claims)
        held = dict(claims)
        if len(held) < len(claims):
            parts: dict[int, list[Use]] = {}
            for number, claim in claims:
                parts.setdefault(number, []).append(claim)
            held = {n: self._layout.templates[n].joined(uses) for n, uses in parts.items()}
        return held

    def _at_any_depth(self, entry: Entry, earlier: list[Claim]) -> list[Claim] | None:
        supply = self._supply
        if entry.type in NODE_TYPES:
            others = bits.minus(self._layout.nodes, self._taken_by_its_like(entry, earlier))
            demand = self._plan.demand(entry, Role.ITSELF)
            return supply.choose_nodes(demand, others, entry.type, entry.count)
        tops, nodes = self._plan.tops(entry)
        demand = self._plan.demand(entry, Role.ANCESTOR)
        if not tops:
            if entry.count.min > _FEW and supply.most_inside(demand, nodes) < entry.count.min:
                return None
            return chosen(supply.insides(demand, nodes), entry.count)
        outside: Iterable[Offer[Claim]]
        if entry.type == SLOT:
            parents = bits.members(tops & supply.usable)
            outside = self.best_first(self.slots(entry, parent) for parent in parents)
        else:
            outside = self._outside(entry, tops, in_slot=False)
        return chosen(merge(outside, supply.insides(demand, nodes), key=by_score), entry.count)

    def _taken_by_its_like(self, entry: Entry, earlier: list[Claim]) -> int:
        """Several entries for nodes, as in a replacement, each get nodes of their own."""
        if not earlier or sum(e.type == entry.type for e in self._plan.shape.entries) < 2:
            return 0
        return bits.set_of([number for number, _ in earlier])

    def child_types(self, parent: int) -> Collection[str]:
        return self._layout.child_types.get(parent, ())

    def choose(self, entry: Entry, parent: int, in_slot: bool) -> list[Claim] | None:
        if entry.type not in NODE_TYPES:
            return super().choose(entry, parent, in_slot)
        demand = self._plan.demand(entry, Role.IN_SLOT if in_slot else Role.ITSELF)
        children = self._layout.children(parent)
        return self._supply.choose_nodes(demand, children, entry.type, entry.count)

    def children(self, entry: Entry, parent: int, in_slot: bool) -> Iterable[Offer[Claim]]:
        children = self._layout.children(parent) & self._layout.set_of_type(entry.type)
        if entry.type not in NODE_TYPES:
            return self._outside(entry, children, in_slot)
        demand = self._plan.demand(entry, Role.IN_SLOT if in_slot else Role.ITSELF)
        return self._supply.nodes(demand, children, entry.type)

    def slots_one_lower(self, slot: Entry, parent: int) -> Iterable[Offer[Claim]]:
        children = self._layout.children(parent) & self._supply.usable
        lower = bits.members(children & self._layout.containers)
        in_nodes = self._supply.insides(self._plan.demand(slot, Role.PARENT_OF_SLOTS), children)
        outside = self.best_first(self.slots(slot, child) for child in lower)
        return merge(outside, in_nodes, key=by_score)

    def _outside(self, entry: Entry, elements: int, in_slot: bool) -> Iterator[Offer[Claim]]:
        """What vertices outside any node offer, the best first."""
        exclusive = in_slot or entry.exclusive
        for number in self._supply.in_order(elements & self._supply.usable, entry.type):
            vertex, template = self._layout.vertices[number], self._layout.templates[number]
            score = self._policy.sign * (vertex.id + 1)
            if vertex.divisible:
                use = self._supply.use_of(number)
                inside = Inside(template, use, 0, self._policy, frozenset())
                yield from (placed(number, o, score) for o in inside.itself(entry, in_slot))
            elif not exclusive or self._is_idle(number):
                parts = self.contents(entry, number, in_slot)
                if parts is None:
                    continue
                if exclusive and self._policy.best_fit:
                    parts = self._all_beneath(number)
                is_held = exclusive or vertex.type in self._plan.whole_types
                yield Offer(
                    score, vertex.size, (*parts, (number, template.whole if is_held else IDLE))
                )

    def _is_idle(self, number: int) -> bool:
        subtree = self._layout.subtree(number)
        if self._policy.best_fit:  # A lease takes no rack with nodes that it cannot use.
            return subtree & self._supply.usable == subtree and not subtree & self._supply.busy
        return not subtree & self._supply.busy

    def _whole_containers(self, claims: list[Claim]) -> list[Claim]:
        touched = {number for number, _ in claims}
        touched.update(*(self._layout.ancestors(number) for number in list(touched)))
        wholes = bits.members(bits.set_of(touched) & self._plan.whole_containers)
        return [claim for number in wholes for claim in self._all_beneath(number)]

    def _all_beneath(self, number: int) -> list[Claim]:
        numbers = range(self._layout.firsts[number], number + 1)
        return [(element, self._supply.all_of(element)) for element in numbers]
