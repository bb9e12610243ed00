"""A set that changes with time.

Only the changes are kept: at each time, the members that come or go. They lie in a B-tree whose
pages also keep their XOR, which gives the set at any time, and their OR, which gives all that is in
it during any term. So neither a change nor a question costs more as the terms grow longer.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import reduce
from operator import or_, xor

FOREVER = 1 << 62

_PAGE_SIZE = 24


class _Page:
    """Changes in order of time; or pages, each with its first time and its sums."""

    __slots__ = ("flips", "pages", "stirs", "times")

    def __init__(
        self, times: list[int], flips: list[int], stirs: list[int], pages: list["_Page"]
    ) -> None:
        self.times = times
        self.flips = flips
        self.stirs = stirs  # On a leaf, the same list as `flips`.
        self.pages = pages

    @classmethod
    def leaf(cls, times: list[int], flips: list[int]) -> "_Page":
        return cls(times, flips, flips, [])

    @classmethod
    def above(cls, pages: list["_Page"]) -> "_Page":
        flips = [reduce(xor, page.flips) for page in pages]
        stirs = [reduce(or_, page.stirs) for page in pages]
        return cls([page.times[0] for page in pages], flips, stirs, pages)

    def pieces(self) -> list["_Page"]:
        half = _PAGE_SIZE // 2
        cuts = [slice(first, first + half) for first in range(0, len(self.times), half)]
        if self.pages:
            return [_Page(self.times[c], self.flips[c], self.stirs[c], self.pages[c]) for c in cuts]
        return [_Page.leaf(self.times[cut], self.flips[cut]) for cut in cuts]

    def flip(self, time: int, members: int) -> int:
        """Make the change, and give the members that no longer change anywhere on this page."""
        at = bisect_right(self.times, time) - 1
        if not self.pages:
            return self._flip_leaf(at, time, members)
        at = max(at, 0)
        page = self.pages[at]
        stilled = page.flip(time, members)
        if not page.times or len(page.times) > _PAGE_SIZE:
            self._replace(at, _Page.above(page.pieces()))
        else:
            self.times[at] = page.times[0]
            self.flips[at] ^= members
            self.stirs[at] |= members
            if stilled:
                self.stirs[at] ^= stilled
        return self._absent(stilled)

    def _flip_leaf(self, at: int, time: int, members: int) -> int:
        if at < 0 or self.times[at] != time:
            self.times.insert(at + 1, time)
            self.flips.insert(at + 1, members)
            return 0
        stilled = self.flips[at] & members
        self.flips[at] ^= members
        if not self.flips[at]:
            del self.times[at], self.flips[at]
        return self._absent(stilled)

    def _absent(self, members: int) -> int:
        return members and members ^ (members & reduce(or_, self.stirs, 0))

    def _replace(self, at: int, other: "_Page") -> None:
        self.times[at : at + 1] = other.times
        self.flips[at : at + 1] = other.flips
        self.stirs[at : at + 1] = other.stirs
        self.pages[at : at + 1] = other.pages

    def stirred(self, after: int, before: int, found: int) -> int:
        """Add the members that change strictly between two times."""
        first, last = bisect_right(self.times, after), bisect_left(self.times, before)
        if not self.pages:
            return reduce(or_, self.stirs[first:last], found)
        if first:
            found = self.pages[first - 1].stirred(after, before, found)
        if last > first:
            if before < FOREVER:
                last -= 1
                found = self.pages[last].stirred(after, before, found)
            found = reduce(or_, self.stirs[first:last], found)
        return found

    def leaves(self, after: int) -> Iterator[tuple[list[int], list[int]]]:
        first = bisect_right(self.times, after)
        if not self.pages:
            yield self.times[first:], self.flips[first:]
        for page in self.pages[max(first - 1, 0) :]:
            yield from page.leaves(after)


class Timeline:
    def __init__(self) -> None:
        self._root = _Page.leaf([], [])
        self.horizon = -FOREVER
        self._at_horizon = 0
        self._waiting: dict[int, int] = {}

    def flip(self, time: int, members: int) -> None:
        """From this time on, those of the members that were in are out, and the others are in."""
        if time <= self.horizon:
            self._at_horizon ^= members
        elif time in self._waiting:
            self._waiting[time] ^= members
        elif time < FOREVER:
            self._waiting[time] = members

    def _settled(self) -> _Page:
        """Changes wait for a question, so that loading many builds the tree in one pass."""
        if not self._waiting:
            return self._root
        changes = {time: members for time, members in self._waiting.items() if members}
        self._waiting.clear()
        if not self._root.times:
            times = sorted(changes)
            self._set_root(_Page.leaf(times, [changes[time] for time in times]))
            return self._root
        for time, members in changes.items():
            self._root.flip(time, members)
            self._set_root(self._root)
        return self._root

    def _set_root(self, page: _Page) -> None:
        while len(page.times) > _PAGE_SIZE:
            page = _Page.above(page.pieces())
        while len(page.pages) == 1:
            page = page.pages[0]
        self._root = page if page.times else _Page.leaf([], [])

    def at(self, time: int) -> int:
        page, members = self._settled(), self._at_horizon
        while (upto := bisect_right(page.times, time)) and page.pages:
            members = reduce(xor, page.flips[: upto - 1], members)
            page = page.pages[upto - 1]
        return reduce(xor, page.flips[:upto], members)

    def during(self, start: int, end: int) -> int:
        """All that is in the set at any time of the term."""
        root = self._settled() if self._waiting else self._root
        if root.pages:
            return root.stirred(start, end, self.at(start))
        first, last = bisect_right(root.times, start), bisect_left(root.times, end)
        return reduce(
            or_, root.flips[first:last], reduce(xor, root.flips[:first], self._at_horizon)
        )

    def stirred(self, after: int, before: int) -> int:
        """The members that change strictly between two times."""
        return self._settled().stirred(after, before, 0)

    def has_more_changes(self, than: int, after: int, before: int) -> bool:
        for times, _ in self._settled().leaves(after):
            than -= (within := bisect_left(times, before))
            if than < 0 or within < len(times):
                break
        return than < 0

    def changes(self, after: int) -> Iterator[tuple[int, int]]:
        for times, flips in self._settled().leaves(after):
            yield from zip(times, flips, strict=True)

    def next_change(self, after: int) -> int:
        page, following = self._settled(), FOREVER
        while True:
            first = bisect_right(page.times, after)
            if first < len(page.times):
                following = page.times[first]
            if not (first and page.pages):
                return following
            page = page.pages[first - 1]

    def forget_before(self, time: int) -> int:
        """Drop the changes up to this time, and give the members that they concerned."""
        past, concerned = [], 0
        if self.next_change(-FOREVER) <= time:
            for when, members in self.changes(-FOREVER):
                if when > time:
                    break
                past.append((when, members))
        for when, members in past:
            self.flip(when, members)
            self._at_horizon ^= members
            concerned |= members
        self._settled()
        self.horizon = max(self.horizon, time)
        return concerned
