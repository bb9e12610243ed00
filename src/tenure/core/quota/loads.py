"""Each node's load over time.

A leaf's load is the sum of its leases. A parent's is the sum, over its children, of the child's
load or what the child keeps, whichever is more.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tenure.core.amounts import Amounts
from tenure.core.quota.claim import Claim
from tenure.core.quota.forest import Forest
from tenure.core.quota.node import Node
from tenure.core.timeline import Step, Timeline


class Gauge(NamedTuple):
    """One node's load of one type. All else here is measured from `idle`."""

    node: Node
    type: str
    # The load with no lease open.
    idle: int
    line: Timeline
    # How far the line may rise before the node is over its max.
    room: int | None
    # How far the line may rise before the parent feels it.
    cushion: int


class Shortage(NamedTuple):
    leaf: Node
    gauge: Gauge
    time: int
    # The most of the type that the leaf could still be given, as far as this node goes.
    spare: int


class Loads:
    def __init__(self, forest: Forest, kept_by: Callable[[Node], Amounts]) -> None:
        self._forest = forest
        self._kept_by = kept_by
        self._gauges: dict[tuple[Node, str], Gauge] = {}
        self._paths: dict[tuple[str, str], dict[str, tuple[Gauge, ...]]] = {}
        self._idle: dict[tuple[Node, str], int] = {}

    def is_empty(self) -> bool:
        return not any(gauge.line for gauge in self._gauges.values())

    def gauge(self, node: Node, type_: str) -> Gauge:
        if not (gauge := self._gauges.get((node, type_))):
            idle = self._idle_load(node, type_)
            room = node.max[type_] - idle if type_ in node.max else None
            cushion = max(self._kept_by(node).get(type_, 0) - idle, 0) if node.parent else 0
            gauge = self._gauges[node, type_] = Gauge(node, type_, idle, Timeline(), room, cushion)
        return gauge

    def load(self, node: Node, type_: str, time: int) -> int:
        gauge = self.gauge(node, type_)
        return gauge.idle + gauge.line.at(time)

    def is_all_in_use(self, node: Node, type_: str, time: int) -> bool:
        """Whether no part of the node's load is room that is only kept."""
        return not self._idle_load(node, type_) or all(
            self.load(child, type_, time) >= self._kept_by(child).get(type_, 0)
            and self.is_all_in_use(child, type_, time)
            for child in node.children
        )

    def count(self, claim: Claim, sign: int) -> None:
        for gauges, amount in self._asked(claim):
            steps: Sequence[Step] = [(claim.start, claim.end, sign * amount)]
            for gauge in gauges:
                felt = _felt_by_parent(gauge, steps)
                for step in steps:
                    gauge.line.add(*step)
                if not (steps := felt):
                    break

    def rises(self, claim: Claim, time: int) -> dict[tuple[Node, str], int]:
        """By how much the claim would raise each load."""
        rises = {}
        for gauges, rise in self._asked(claim):
            for node, type_, _, line, _, cushion in gauges:
                rises[node, type_] = rise
                if cushion and (rise := rise - max(cushion - line.at(time), 0)) <= 0:
                    break
        return rises

    def shortages(self, claim: Claim) -> list[Shortage]:
        """At the first moment in its term that has any: where it would raise a load above max."""
        doubtful = [asked for asked in self._asked(claim) if _may_be_short(*asked)]
        if not doubtful:
            return []
        if found := _shortages_at(doubtful, claim.start):
            return found
        terms = [
            term for asked in doubtful for term in _short_terms(*asked, claim.start, claim.end)
        ]
        return _shortages_at(doubtful, min(terms)[0]) if terms else []

    def short_terms(self, claim: Claim, end: int) -> Iterator[tuple[int, int]]:
        """When, from its start until `end`, the claim would have a shortage."""
        for gauges, amount in self._asked(claim):
            yield from _short_terms(gauges, amount, claim.start, end)

    def _asked(self, claim: Claim) -> list[tuple[tuple[Gauge, ...], int]]:
        """For each tree and each type that matters in it: the path's gauges, and the amount."""
        amounts, asked = claim.amounts, []
        for place in claim.under.items():
            paths = self._paths.get(place)
            if paths is None:
                paths = self._paths[place] = self._paths_from(*place)
            asked += [(path, amounts[type_]) for type_, path in paths.items() if type_ in amounts]
        return asked

    def _paths_from(self, tree: str, name: str) -> dict[str, tuple[Gauge, ...]]:
        if tree not in self._forest.types:
            return {}
        path = self._forest.leaf(tree, name).path
        types = sorted(self._forest.types[tree])
        return {type_: tuple(self.gauge(node, type_) for node in path) for type_ in types}

    def _idle_load(self, node: Node, type_: str) -> int:
        if node.children and (node, type_) not in self._idle:
            self._idle[node, type_] = sum(
                max(self._idle_load(child, type_), self._kept_by(child).get(type_, 0))
                for child in node.children
            )
        return self._idle.get((node, type_), 0)


def _may_be_short(gauges: tuple[Gauge, ...], rise: int) -> bool:
    """As if every lease were open at once, which settles most requests without looking at time."""
    for _, _, _, line, room, cushion in gauges:
        if room is not None and line.bound + rise > room:
            return True
        if cushion > line.bound and (rise := rise + line.bound - cushion) <= 0:
            break
    return False


def _shortages_at(asked: list[tuple[tuple[Gauge, ...], int]], time: int) -> list[Shortage]:
    found = []
    for gauges, amount in asked:
        absorbed = 0
        for gauge in gauges:
            level = gauge.line.at(time)
            if gauge.room is not None and level + amount - absorbed > gauge.room:
                spare = absorbed + max(gauge.room - level, 0)
                found.append(Shortage(gauges[0].node, gauge, time, spare))
            if gauge.cushion > level and (absorbed := absorbed + gauge.cushion - level) >= amount:
                break
    return found


def _short_terms(
    gauges: tuple[Gauge, ...], amount: int, start: int, end: int
) -> Iterator[tuple[int, int]]:
    steps: Sequence[Step] = [(start, end, amount)]
    for gauge in gauges:
        line, room = gauge.line, gauge.room
        for since, until, rise in steps:
            if room is not None and line.exceeds(room - rise, since, until):
                yield from ((s, e) for s, e, use in line.steps(since, until) if use + rise > room)
        steps = _felt_by_parent(gauge, steps)


def _felt_by_parent(gauge: Gauge, steps: Sequence[Step]) -> Sequence[Step]:
    """What these changes to a load would do to the parent's."""
    line, cushion = gauge.line, gauge.cushion
    if not cushion:
        return steps
    felt: list[Step] = []
    for start, end, change in steps:
        if not line.exceeds(cushion - max(change, 0), start, end):
            continue
        for since, until, use in line.steps(start, end):
            if passed := max(use + change, cushion) - max(use, cushion):
                if felt and felt[-1][1:] == (since, passed):
                    since = felt.pop()[0]
                felt.append((since, until, passed))
    return felt
