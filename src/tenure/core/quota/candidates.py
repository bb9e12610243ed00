"""Whom a newcomer may evict for what it lacks, and on what ground."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from tenure.core.quota.claim import Claim
from tenure.core.quota.moment import Moment, Share
from tenure.core.quota.node import Ground, Node
from tenure.core.quota.use import Use


class Lack(NamedTuple):
    """A shortage of quota, or of hardware. Outside every tree there is no leaf or node."""

    leaf: Node | None
    node: Node | None
    type: str
    # Whether evicting this holder of the type could help.
    is_eased_by: Callable[[Claim], bool]
    time: int


class Victim(NamedTuple):
    claim: Claim
    ground: Ground
    type: str
    # The victim's leaf in the tree that gave the ground, if one did.
    leaf: Node | None
    share: Share = 0

    @property
    def order(self) -> tuple[Ground, Share, int, int]:
        return self.ground, -self.share, *expendability(self.claim)


def expendability(claim: Claim) -> tuple[int, int]:
    """The least goes first."""
    return claim.priority, -claim.admitted


class Candidates:
    """Judged with the newcomer counted, as use stands now."""

    def __init__(self, use: Use, newcomer: Claim, lacks: Collection[Lack]) -> None:
        self._use = use
        self._newcomer = newcomer
        self._lacks = lacks
        self._moments: dict[int, Moment] = {}

    def best(self) -> Victim | None:
        return self._best_of(
            victim
            for lack in self._lacks
            for leaf, claims in self._use.preemptable[lack.leaf.tree if lack.leaf else None].items()
            for victim in self._among(claims.values(), leaf, lack)
        )

    def judge(self, claim: Claim) -> Victim | None:
        leaves = {leaf.tree: leaf for leaf in self._use.forest.leaves(claim.under)}
        return self._best_of(
            victim
            for lack in self._lacks
            if (lack.leaf.tree in leaves if lack.leaf else not leaves)
            for victim in self._among([claim], leaves[lack.leaf.tree] if lack.leaf else None, lack)
        )

    @staticmethod
    def _best_of(victims: Iterable[Victim]) -> Victim | None:
        return min(victims, key=lambda victim: victim.order, default=None)

    def _among(self, claims: Iterable[Claim], leaf: Node | None, lack: Lack) -> Iterator[Victim]:
        """Claims in one leaf share their grounds, so only the most expendable is judged."""
        if leaf and lack.leaf and not _is_in_reach(leaf, lack.leaf, lack.node):
            return
        by_time: dict[int, Claim] = {}
        for claim in sorted(claims, key=expendability):
            time = max(claim.start, lack.time)
            if (
                time not in by_time
                and lack.type in claim.amounts
                and claim.id not in self._newcomer.displaced_by
                and lack.is_eased_by(claim)
            ):
                by_time[time] = claim
        for time, claim in by_time.items():
            if victim := self._on_best_ground(claim, leaf, lack, time):
                yield victim

    def _on_best_ground(
        self, claim: Claim, leaf: Node | None, lack: Lack, time: int
    ) -> Victim | None:
        newcomer = self._newcomer
        victim = self._on_usual_ground(claim, leaf, lack, time)
        if victim or not (claim.is_open_ended and (newcomer.is_ahead or newcomer.beyond_quota)):
            return victim
        if leaf and lack.leaf and leaf is not lack.leaf:
            if all(self._moments[time].borrows(n, lack.type) for n in _side(leaf, lack.leaf)):
                return Victim(claim, Ground.RECLAIM, lack.type, None)
            if not newcomer.beyond_quota:
                return None
        return Victim(claim, Ground.PRIORITY, lack.type, None)

    def _on_usual_ground(
        self, claim: Claim, leaf: Node | None, lack: Lack, time: int
    ) -> Victim | None:
        is_outranked = claim.priority < self._newcomer.priority
        if leaf is lack.leaf or not leaf or not lack.leaf:
            is_allowed = is_outranked and (not leaf or Ground.PRIORITY in leaf.grounds)
            return Victim(claim, Ground.PRIORITY, lack.type, leaf) if is_allowed else None
        if time not in self._moments:
            self._moments[time] = Moment(self._use, self._newcomer, time)
        moment, grounds = self._moments[time], lack.leaf.grounds
        theirs, ours = _side(leaf, lack.leaf), _side(lack.leaf, leaf)
        if not all(moment.borrows(node, lack.type) for node in theirs):
            return None
        share = moment.share(theirs[-1]) if Ground.FAIR in grounds else 0
        if Ground.RECLAIM in grounds and not all(moment.borrows(n, lack.type) for n in ours):
            return Victim(claim, Ground.RECLAIM, lack.type, leaf, share)
        if Ground.FAIR in grounds and moment.share(ours[-1]) < share:
            return Victim(claim, Ground.FAIR, lack.type, leaf, share)
        if Ground.OUTRANK in grounds and is_outranked:
            return Victim(claim, Ground.OUTRANK, lack.type, leaf)
        return None


def _is_in_reach(leaf: Node, newcomers_leaf: Node, short: Node | None) -> bool:
    path = leaf.path
    return short in path and all(node in path for node in newcomers_leaf.path if node.fence)


def _side(leaf: Node, other: Node) -> list[Node]:
    """A root with no children is its own side against the strays beneath it."""
    return [node for node in leaf.path if node not in other.path] or [leaf]
