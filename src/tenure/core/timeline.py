"""How much of one thing is in use, over time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate

# From, until, and how much.
Step = tuple[int, int, int]

_PAGE_SIZE = 128


class _Page:
    """Changes in order of time."""

    __slots__ = ("changes", "highest", "times")

    def __init__(self, times: list[int], changes: list[int]) -> None:
        self.times = times
        self.changes = changes
        # The greatest running total, if it was asked for since the last change.
        self.highest: int | None = None


class Timeline:
    """Kept as changes, so that adding use is two insertions whatever it overlaps.

    They lie in pages that know their sums, so that a question need not visit each of them.
    """

    __slots__ = ("_cuts", "_last_answer", "_last_asked", "_pages", "_sums", "bound")

    def __init__(self) -> None:
        self._pages = [_Page([], [])]
        self._sums = [0]
        # The time at which each page but the first begins.
        self._cuts: list[int] = []
        #: The sum of every rise, which use never passes.
        self.bound = 0
        # Most questions are about now.
        self._last_asked = self._last_answer = 0

    def __bool__(self) -> bool:
        return bool(self._pages[0].times)

    def add(self, start: int, end: int, amount: int) -> None:
        """Count the amount from start until end. A negative amount takes an earlier one back."""
        if amount:
            self._change(start, amount)
            self._change(end, -amount)

    def at(self, time: int) -> int:
        if time != self._last_asked:
            page = self._pages[number := bisect_right(self._cuts, time)]
            on_page = sum(page.changes[: bisect_right(page.times, time)])
            self._last_asked, self._last_answer = time, sum(self._sums[:number], on_page)
        return self._last_answer

    def exceeds(self, level: int, start: int, end: int) -> bool:
        return self.bound > level and (self.at(start) > level or self.peak(start, end) > level)

    def peak(self, start: int, end: int) -> int:
        peak = use = self.at(start)
        if use == self.bound:
            return peak
        first, last = bisect_right(self._cuts, start), bisect_left(self._cuts, end)
        for number, page in enumerate(self._pages[first : last + 1], first):
            if first < number < last:
                if page.highest is None:
                    page.highest = max(accumulate(page.changes))
                if use + page.highest > peak:
                    peak = use + page.highest
                use += self._sums[number]
            else:
                within = page.changes[
                    bisect_right(page.times, start) : bisect_left(page.times, end)
                ]
                peak = max(peak, max(accumulate(within, initial=use)))
                use += sum(within)
        return peak

    def steps(self, start: int, end: int) -> Iterator[Step]:
        times: list[int] = []
        changes: list[int] = []
        for page in self._pages[bisect_right(self._cuts, start) : bisect_left(self._cuts, end) + 1]:
            within = slice(bisect_right(page.times, start), bisect_left(page.times, end))
            times += page.times[within]
            changes += page.changes[within]
        uses = accumulate(changes, initial=self.at(start))
        return zip([start, *times], [*times, end], uses, strict=True)

    def first_room(self, level: int, not_before: int, duration: int) -> int:
        """The earliest start from which use stays at or below a level that is not negative."""
        start, use = not_before, self.at(not_before)
        for page in self._pages[bisect_right(self._cuts, not_before) :]:
            first = bisect_right(page.times, not_before)
            for time, change in zip(page.times[first:], page.changes[first:], strict=True):
                if use > level:
                    start = time
                elif time >= start + duration:
                    return start
                use += change
        return start

    def _change(self, time: int, amount: int) -> None:
        if time <= self._last_asked:
            self._last_answer += amount
        page = self._pages[number := bisect_right(self._cuts, time)]
        times, changes, page.highest = page.times, page.changes, None
        self._sums[number] += amount
        at = bisect_left(times, time)
        if at == len(times) or times[at] != time:
            times.insert(at, time)
            changes.insert(at, amount)
            if amount > 0:
                self.bound += amount
            if len(times) > _PAGE_SIZE:
                self._split(number)
            return
        old = changes[at]
        new = changes[at] = old + amount
        self.bound += max(new, 0) - max(old, 0)
        if not new:
            del times[at], changes[at]
            if self._cuts and not times:
                del self._pages[number], self._sums[number], self._cuts[max(number - 1, 0)]

    def _split(self, number: int) -> None:
        page, halves = self._pages[number], (slice(_PAGE_SIZE // 2), slice(_PAGE_SIZE // 2, None))
        pages = [_Page(page.times[half], page.changes[half]) for half in halves]
        self._pages[number : number + 1] = pages
        self._sums[number : number + 1] = [sum(half.changes) for half in pages]
        self._cuts.insert(number, pages[1].times[0])
