"""What is held when, and so where and when a shape fits."""

from functools import cached_property, lru_cache

from tenure.core.placement import bits, holdings
from tenure.core.placement.graph import Graph
from tenure.core.placement.label_usage import LabelUsage
from tenure.core.placement.openings import Need
from tenure.core.placement.packing import pack
from tenure.core.placement.placement import Placement
from tenure.core.placement.plan import Plan, Planner
from tenure.core.placement.policy import BEST_FIT, Policy
from tenure.core.placement.search import search
from tenure.core.placement.shape import Shape
from tenure.core.placement.supply import Supply
from tenure.core.placement.timeline import FOREVER
from tenure.core.placement.usage import Usage
from tenure.core.placement.use import Use


class Calendar:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._layout = graph.layout
        self._usage = Usage(len(graph.layout.paths))
        self._labels = LabelUsage(graph.pools)
        self._planner = Planner(graph)
        self._ideal = lru_cache(maxsize=256)(self._find_ideal)

    def hold(self, placement: Placement, start: int, end: int) -> None:
        """It never refuses, for what runs is a fact. Parts that the graph lacks are ignored."""
        self._usage.hold(holdings.claims(self._layout, placement), start, end)
        if self.graph.pools:
            self._labels.usage.hold(self._labels.claims(placement), start, end)

    def free(self, placement: Placement, start: int, end: int) -> None:
        """Undo a hold, or any part of it, for any part of its term."""
        claims = holdings.claims(self._layout, placement)
        self._usage.free(claims, start, end)
        self._planner.note_freed([number for number, _ in claims], start, end)
        if self.graph.pools:
            self._labels.usage.free(self._labels.claims(placement), start, end)

    def forget_before(self, time: int) -> None:
        """From now on, any earlier time stands for this one."""
        self._usage.forget_before(time)
        self._labels.usage.forget_before(time)

    def place(
        self, shape: Shape, start: int, end: int, policy: Policy = BEST_FIT
    ) -> Placement | None:
        """Where the shape fits for the whole term. Nothing is held yet."""
        if shape.parts:
            return pack(self, shape, start, end)
        return self.fit(shape, start, end, policy)

    def fit(
        self, shape: Shape, start: int, end: int, policy: Policy = BEST_FIT
    ) -> Placement | None:
        """Like `place`, for a shape with no parts."""
        return self._attempt(self._planner.plan(shape, policy), self._usage, start, end)

    def ideal(self, shape: Shape, policy: Policy = BEST_FIT) -> Placement | None:
        """Where the shape would go if nothing were held or down; None if it is unsatisfiable."""
        return self._ideal(shape, policy)

    @cached_property
    def _empty(self) -> "Calendar":
        return Calendar(self.graph.with_status(self.graph.down, up=True))

    def _find_ideal(self, shape: Shape, policy: Policy) -> Placement | None:
        if shape.parts:
            return pack(self._empty, shape, 0, FOREVER)
        return self._attempt(self._planner.plan(shape, policy), None, 0, FOREVER)

    def earliest(
        self,
        shape: Shape,
        not_before: int,
        duration: int,
        latest_start: int = FOREVER,
        policy: Policy = BEST_FIT,
    ) -> tuple[int, Placement] | None:
        if shape.parts:
            # These are for leases with no end, which start now or wait.
            packed = pack(self, shape, not_before, not_before + duration)
            return (not_before, packed) if packed and not_before <= latest_start else None
        plan, start = self._planner.plan(shape, policy), not_before
        latest = min(latest_start, FOREVER - 1)
        while start <= latest:
            if placement := self._attempt(plan, self._usage, start, start + duration):
                return start, placement
            start = self._next_chance(plan, start, duration, latest)
        return None

    def _attempt(self, plan: Plan, usage: Usage | None, start: int, end: int) -> Placement | None:
        start = max(start, self._usage.horizon)
        end = min(max(end, start + 1), FOREVER)
        placement = holdings.placement_of(
            self._layout, search(plan, Supply(plan, usage, start, end))
        )
        if plan.labels and (placement or not plan.shape.entries):
            labels = self._labels.choose(plan.labels, (start, end) if usage else None)
            return placement.with_labels(labels) if labels else None
        return placement or None

    def _next_chance(self, plan: Plan, after: int, duration: int, latest: int) -> int:
        """The next time at which enough nodes might be free for long enough."""
        usage, after = self._usage, max(after, self._usage.horizon)
        if plan.labels and not self._labels.choose(plan.labels, (after, after + duration)):
            return self._labels.usage.next_change(after)
        start = usage.next_change(after)
        if start > latest or not (floor := plan.floor):
            return start
        demand = plan.demand(floor.entry, floor.role)
        nodes = bits.minus(demand.serving & plan.allowed, self.graph.down_elements)
        if nodes.bit_count() < floor.nodes:
            return FOREVER
        too_full = usage.shared if demand.needs_idle else demand.misfits.timeline(usage.horizon)
        need = Need(nodes, floor.nodes, duration)
        return demand.openings.first(usage.taken, too_full, need, start, latest)

    def free_until(self, placement: Placement, start: int) -> int:
        """The first time from `start` at which any of the placement could not be had."""
        layout = self._layout
        end = self._labels.free_until(placement, max(start, self._usage.horizon))
        claims = dict(holdings.claims(layout, placement))
        for number, claim in list(claims.items()):
            if claim.held & 1:
                beneath = range(layout.firsts[number], number)
                claims |= {element: layout.templates[element].whole for element in beneath}
            claims |= dict.fromkeys(layout.ancestors(number), Use(1))
        for number, claim in claims.items():
            steps = self._usage.steps(number, max(start, self._usage.horizon), end)
            clashes = layout.templates[number].clashes
            end = next((since for since, _, use in steps if clashes(use, claim)), end)
        # What is taken at the horizon is taken at every earlier time, as after a clock is set back.
        return end if end > max(start, self._usage.horizon) else start

    def next_change(self, after: int) -> int | None:
        """The next time at which anything is taken or comes free."""
        time = min(self._usage.next_change(after), self._labels.usage.next_change(after))
        return time if time < FOREVER else None
