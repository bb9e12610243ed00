"""The rules of matching that are the same inside a node and above it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice
from operator import attrgetter
from typing import Generic, TypeVar

from msgspec import Struct

from tenure.core.placement.shape import Count, Entry
from tenure.core.placement.vertex import SLOT

MAX_SLOTS = 1 << 16  # Under one vertex. Only a divisible pool could give more.

Part = TypeVar("Part")


class Offer(Struct, Generic[Part], gc=False):
    """A vertex or a slot that can serve, and the parts that taking it would hold.

    The lowest score is the best; `weight` is how many vertices' scores it sums. A divisible pool,
    or a row of like leaves, has no parts until `cut` is told how much is gone and how much to
    give, which is a multiple of `step`.
    """

    score: int
    size: int
    parts: tuple[Part, ...]
    weight: int = 1
    cut: Callable[[int, int], tuple[Part, ...]] | None = None
    step: int = 1


by_score = attrgetter("score")


def bundles(offers: Iterable[Offer[Part]], count: Count) -> Iterator[list[Offer[Part]]]:
    """Settle the count against all that is offered, and deal the offers into bundles of it."""
    wanted = count.min
    if count.max > wanted:
        offers, seen, available = iter(offers), [], 0
        while available < count.max and (offer := next(offers, None)):
            seen.append(offer)
            available += offer.size
        offers, wanted = chain(seen, offers), count.largest(available)
        if not wanted:
            return
    bundle, lacking = [], wanted
    for offer in offers:
        left = offer.size
        while left:
            if offer.cut:
                size = min(left, lacking + -lacking % offer.step)
                bundle.append(Offer(offer.score, size, offer.cut(offer.size - left, size)))
            else:
                size = left
                bundle.append(offer)
            left -= size
            lacking -= size
            if lacking <= 0:
                yield bundle
                bundle, lacking = [], wanted


def chosen(offers: Iterable[Offer[Part]], count: Count) -> list[Part] | None:
    """The parts of the best offers that meet the count; None if they cannot."""
    bundle = next(bundles(offers, count), None)
    return None if bundle is None else [part for offer in bundle for part in offer.parts]


class Matcher(ABC, Generic[Part]):
    """Matches entries against a tree of numbered vertices. Offers always come best first."""

    ranks_slots: bool

    @abstractmethod
    def child_types(self, parent: int) -> Collection[str]: ...

    @abstractmethod
    def children(self, entry: Entry, parent: int, in_slot: bool) -> Iterable[Offer[Part]]:
        """What the parent's own children offer to an entry that is not a slot."""

    @abstractmethod
    def slots_one_lower(self, slot: Entry, parent: int) -> Iterable[Offer[Part]]: ...

    def under(self, entry: Entry, parent: int, in_slot: bool) -> Iterable[Offer[Part]]:
        if entry.type != SLOT:
            return self.children(entry, parent, in_slot)
        if self.forms(entry, parent):
            return self.best_first([self.slots(entry, parent)])
        return self.slots_one_lower(entry, parent)

    def best_first(self, streams: Iterable[Iterable[Offer[Part]]]) -> Iterable[Offer[Part]]:
        offers = chain.from_iterable(streams)
        return sorted(offers, key=by_score) if self.ranks_slots else offers

    def choose(self, entry: Entry, parent: int, in_slot: bool) -> list[Part] | None:
        return chosen(self.under(entry, parent, in_slot), entry.count)

    def contents(self, entry: Entry, vertex: int, in_slot: bool) -> list[Part] | None:
        """What meets all of the entry's children beneath one vertex."""
        parts = []
        for child in entry.children:
            found = self.choose(child, vertex, in_slot)
            if found is None:
                return None
            parts += found
        return parts

    def forms(self, slot: Entry, parent: int) -> bool:
        types = self.child_types(parent)
        return all(member.type in types for member in slot.children)

    def slots(self, slot: Entry, parent: int) -> Iterator[Offer[Part]]:
        dealt = [bundles(self.under(m, parent, True), m.count) for m in slot.children]
        for row in islice(zip(*dealt, strict=False), MAX_SLOTS):
            members = list(chain.from_iterable(row))
            parts = tuple([part for member in members for part in member.parts])
            yield Offer(sum(map(by_score, members)), 1, parts, len(members))
