"""The use of a forest, which follows from the open leases, and the tests of a newcomer."""

from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from tenure.core.placement.timeline import FOREVER
from tenure.core.quota.claim import Claim
from tenure.core.quota.forest import Forest, Under
from tenure.core.quota.loads import Loads, Shortage
from tenure.core.quota.node import Node
from tenure.core.timeline import Timeline


class Reason(StrEnum):
    """The tests, in the order in which they are made."""

    UNKNOWN = "unknown"
    NEVER = "never"
    USER = "user"
    PINNED = "pinned"
    QUOTA = "quota"


class Excess(NamedTuple):
    """`in_use` + `asked` > `limit`, of a type at a node."""

    test: Reason
    node: Node
    type: str
    in_use: int
    asked: int
    limit: int
    # If the limit is not the node's own: the node whose max, less what others keep, sets it.
    set_by: Node | None = None


class Objection(NamedTuple):
    reason: Reason
    # None when the reason is `unknown`.
    excess: Excess | None = None


class Use:
    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        self.loads = Loads(forest, lambda node: node.kept)
        #: Only of what is not preemptable, and as if no node lent anything.
        self.pinned = Loads(forest, lambda node: node.guaranteed)
        #: Preemptable claims by tree, leaf and id. Those in no tree have None for both.
        self.preemptable: defaultdict[str | None, dict[Node | None, dict[str, Claim]]]
        self.preemptable = defaultdict(dict)
        self._by_user: defaultdict[tuple[Node, str, str], Timeline] = defaultdict(Timeline)
        self.limits_users = any(n.user_max for tree in forest.nodes.values() for n in tree.values())

    def add(self, claim: Claim) -> None:
        self._count(claim, 1)
        if claim.preemptable and not claim.is_leaving:
            for tree, leaf in self._places(claim):
                self.preemptable[tree].setdefault(leaf, {})[claim.id] = claim

    def remove(self, claim: Claim) -> None:
        self._count(claim, -1)
        if claim.preemptable and not claim.is_leaving:
            for tree, leaf in self._places(claim):
                del self.preemptable[tree][leaf][claim.id]
                if not self.preemptable[tree][leaf]:
                    del self.preemptable[tree][leaf]

    def is_empty(self) -> bool:
        others = (*self._by_user.values(), *self.preemptable.values())
        return self.loads.is_empty() and self.pinned.is_empty() and not any(others)

    def could_evict(self, under: Under) -> bool:
        """Whether anything preemptable is open in these trees."""
        return any(map(self.preemptable.get, under or (None,)))

    def is_any_leaving(self, under: Under, after: int, by: int) -> bool:
        """Whether anything preemptable in these trees ends between these times."""
        return after < by and any(
            after < claim.end <= by
            for tree in under
            for claims in self.preemptable[tree].values()
            for claim in claims.values()
        )

    def objection(self, claim: Claim) -> Objection | None:
        """The first test that it fails as things stand. Evictions can cure only `quota`."""
        if self.forest.problem_with(claim.under):
            return Objection(Reason.UNKNOWN)
        if not (excess := next(self.excesses(claim), None)):
            return None
        if alone := next(self._unused.excesses(claim), None):
            # The numbers of the present say more, if they are of the same limit.
            is_same = (alone.node, alone.type, alone.limit) == (
                excess.node,
                excess.type,
                excess.limit,
            )
            return Objection(Reason.NEVER, excess if is_same else alone)
        return Objection(excess.test, excess)

    def excesses(self, claim: Claim) -> Iterator[Excess]:
        for node, type_, limit, line in self._user_limits(claim):
            if line.exceeds(limit - claim.amounts[type_], claim.start, claim.end):
                in_use = line.peak(claim.start, claim.end)
                yield Excess(Reason.USER, node, type_, in_use, claim.amounts[type_], limit)
        for test, loads in self._tests(claim):
            for shortage in loads.shortages(claim):
                yield _excess(test, loads, shortage, claim)

    def first_room(self, claim: Claim) -> int | None:
        """The earliest start, from its own, at which it would pass without evicting anything."""
        over_user_max = (
            (since, until)
            for _, type_, limit, line in self._user_limits(claim)
            for since, until, use in line.steps(claim.start, FOREVER)
            if use + claim.amounts[type_] > limit
        )
        short = (loads.short_terms(claim, FOREVER) for _, loads in self._tests(claim))
        start, duration = claim.start, claim.end - claim.start
        for since, until in sorted(chain(over_user_max, *short)):
            if since >= start + duration:
                break
            start = max(start, until)
        return start if start < FOREVER else None

    @cached_property
    def _unused(self) -> "Use":
        return Use(self.forest)

    def _tests(self, claim: Claim) -> tuple[tuple[Reason, Loads], ...]:
        if claim.preemptable or claim.beyond_quota:
            return ((Reason.QUOTA, self.loads),)
        return (Reason.PINNED, self.pinned), (Reason.QUOTA, self.loads)

    def _count(self, claim: Claim, sign: int) -> None:
        self.loads.count(claim, sign)
        if not claim.preemptable:
            self.pinned.count(claim, sign)
        for _, type_, _, line in self._user_limits(claim):
            line.add(claim.start, claim.end, sign * claim.amounts[type_])

    def _user_limits(self, claim: Claim) -> list[tuple[Node, str, int, Timeline]]:
        if not self.limits_users or claim.user is None:
            return []
        return [
            (node, type_, limit, self._by_user[node, claim.user, type_])
            for leaf in self.forest.leaves(claim.under)
            for node in leaf.path
            if node.user_max
            for type_, limit in node.limits_of(claim.user).items()
            if type_ in claim.amounts
        ]

    def _places(self, claim: Claim) -> list[tuple[str | None, Node | None]]:
        return [(leaf.tree, leaf) for leaf in self.forest.leaves(claim.under)] or [(None, None)]


def _excess(test: Reason, loads: Loads, shortage: Shortage, claim: Claim) -> Excess:
    leaf, (node, type_, idle, line, _, _), time, spare = shortage
    asked = claim.amounts[type_]
    if loads.is_all_in_use(node, type_, time):
        return Excess(test, node, type_, idle + line.peak(time, claim.end), asked, node.max[type_])
    # The node's load is partly what others keep, so the leaf's own numbers are the clearer.
    in_use = loads.load(leaf, type_, time)
    return Excess(test, leaf, type_, in_use, asked, in_use + spare, node)
