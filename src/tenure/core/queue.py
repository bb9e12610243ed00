"""Leases that wait, and the order in which they are admitted."""

from bisect import bisect_left, insort
from collections.abc import Hashable, Iterator
from operator import attrgetter
from typing import Generic, NamedTuple, Protocol, TypeVar

from msgspec.structs import replace

from tenure.core.quota.claim import Claim
from tenure.core.quota.loads import Loads
from tenure.core.quota.moment import Moment
from tenure.core.quota.node import Node
from tenure.core.quota.use import Use

_rank = attrgetter("rank")


class Waiter(NamedTuple):
    id: str
    # The leaves in which it would count.
    place: Hashable
    # In one place, waiters of one kind get the same answer, so only the best ranked is tried.
    # Priority is part of a kind.
    kind: Hashable
    # The least is the best: minus the priority, the time of arrival, and a serial number.
    rank: tuple[int, int, int]

    @property
    def arrival(self) -> int:
        return self.rank[1]


class Offer(Protocol):
    @property
    def claim(self) -> Claim: ...


O = TypeVar("O", bound=Offer)  # noqa: E741


class Gate(Protocol[O]):
    """What the queue asks of whoever grants leases."""

    def offer(self, waiter: Waiter) -> O | None:
        """How it could be admitted now, with evictions if need be."""

    def claim_of(self, waiter: Waiter) -> Claim | None:
        """What it would claim now; None if more than others' use stands in its way."""

    def crowds_out(self, offer: O, waiter: Waiter) -> bool:
        """Whether, with the offer taken up, the waiter would lack hardware that it took."""


class Hold(NamedTuple):
    """A waiter that may no longer be overtaken, and the node whose patience has run out."""

    by: Waiter
    node: Node


class Queue:
    def __init__(self) -> None:
        self._waiters: dict[str, Waiter] = {}
        self._kinds: dict[Hashable, list[Waiter]] = {}

    def __len__(self) -> int:
        return len(self._waiters)

    def __contains__(self, id_: str) -> bool:
        return id_ in self._waiters

    def __getitem__(self, id_: str) -> Waiter:
        return self._waiters[id_]

    def ranked(self) -> list[Waiter]:
        return sorted(self._waiters.values(), key=_rank)

    def add(self, waiter: Waiter) -> None:
        self._waiters[waiter.id] = waiter
        insort(self._kinds.setdefault((waiter.place, waiter.kind), []), waiter, key=_rank)

    def remove(self, id_: str) -> None:
        waiter = self._waiters.pop(id_)
        alike = self._kinds[waiter.place, waiter.kind]
        del alike[bisect_left(alike, waiter.rank, key=_rank)]
        if not alike:
            del self._kinds[waiter.place, waiter.kind]

    def heads(self) -> list[Waiter]:
        return sorted([alike[0] for alike in self._kinds.values()], key=_rank)


class Round(Generic[O]):
    """One look at the queue. Any change to use or to the queue calls for a new one."""

    def __init__(self, queue: Queue, use: Use, gate: Gate[O], now: int) -> None:
        self._heads = queue.heads()
        self._use = use
        self._gate = gate
        self._now = now
        self._claims: dict[str, Claim | None] = {}

    def next(self) -> O | None:
        """Whom to admit: owners before borrowers, then by fair share, then by rank."""
        best: dict[Hashable, O] = {}
        for waiter in self._heads:
            offer = None if waiter.place in best else self._gate.offer(waiter)
            if offer and not any(self.holds(waiter, offer)):
                best[waiter.place] = offer
        if len(best) < 2:
            return next(iter(best.values()), None)
        return min(best.values(), key=self._order)

    def holds(self, waiter: Waiter, offer: O) -> Iterator[Hold]:
        """The better ranked waiters that taking up the offer would keep waiting too long."""
        claim = offer.claim
        leaves = self._use.forest.leaves(claim.under)
        patient = [node for leaf in leaves for node in leaf.path if node.patience is not None]
        for ahead in self._heads if patient else ():
            if ahead.rank >= waiter.rank:
                return
            overdue = [
                node for node in patient if self._now - ahead.arrival >= (node.patience or 0)
            ]
            if overdue and (node := self._held_at(overdue, offer, ahead)):
                yield Hold(ahead, node)

    def _order(self, offer: O) -> tuple[object, ...]:
        moment = Moment(self._use, offer.claim, offer.claim.start)
        return moment.is_borrower(), moment.fair_order()

    def _held_at(self, overdue: list[Node], offer: O, ahead: Waiter) -> Node | None:
        if ahead.id not in self._claims:
            self._claims[ahead.id] = self._gate.claim_of(ahead)
        if not (theirs := self._claims[ahead.id]):
            return None
        forest, ours = self._use.forest, offer.claim
        # One that waits for others that cannot be evicted is starved only by more of those.
        is_pinned = not (theirs.preemptable or theirs.beyond_quota) and self._use.pinned.shortages(
            theirs
        )
        if is_pinned and ours.preemptable:
            return None
        loads = self._use.pinned if is_pinned else self._use.loads
        for node in overdue:
            if node.tree not in theirs.under:
                continue
            leaf, their_leaf = (forest.leaf(node.tree, c.under[node.tree]) for c in (ours, theirs))
            if (
                node in their_leaf.path
                and (leaf is their_leaf or Moment(self._use, ours, ours.start).is_borrower())
                and (_starves(loads, ours, leaf, theirs) or self._gate.crowds_out(offer, ahead))
            ):
                return node
        return None


def _starves(loads: Loads, ours: Claim, leaf: Node, theirs: Claim) -> bool:
    loads.count(ours, 1)
    shortages = loads.shortages(replace(theirs, start=ours.start, end=ours.end))
    loads.count(ours, -1)
    return any(s.gauge.node in leaf.path and s.gauge.type in ours.amounts for s in shortages)
