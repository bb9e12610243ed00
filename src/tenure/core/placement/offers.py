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

    The lowest score is the best; `weight` is how many vertices' scores it sums. A divisible pool
    has no parts until it is `cut` to a size.
    """

    score: int
    size: int
    parts: tuple[Part, ...]
    weight: int = 1
    cut: Callable[[int], tuple[Part, ...]] | None = None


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
            size = min(left, lacking) if offer.cut else left
            bundle.append(Offer(offer.score, size, offer.cut(size)) if offer.cut else offer)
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
        return sorted(chain.from_iterable(streams), key=by_score)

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
