"""How much of one thing is in use, over time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice

# From, until, and how much.
Step = tuple[int, int, int]

# A peak over more changes than this is worked out by stretches of so many seconds.
_FEW_CHANGES = 256
_STRETCH = 2048


class Timeline:
    """Kept as changes, so that adding use is two insertions whatever it overlaps."""

    __slots__ = ("_changes", "_last_answer", "_last_asked", "_stretches", "_times", "bound")

    def __init__(self) -> None:
        self._times: list[int] = []
        self._changes: list[int] = []
        #: The sum of every rise, which use never passes.
        self.bound = 0
        # Most questions are about now, so each is summed from the one before.
        self._last_asked = self._last_answer = 0
        # Of the stretches asked about since they last changed: the highest rise, and the sum.
        self._stretches: dict[int, tuple[int, int]] = {}

    def __bool__(self) -> bool:
        return bool(self._times)

    def add(self, start: int, end: int, amount: int) -> None:
        """Count the amount from start until end. A negative amount takes an earlier one back."""
        self._change(start, amount)
        self._change(end, -amount)

    def at(self, time: int) -> int:
        if time != self._last_asked:
            old, new = bisect_right(self._times, self._last_asked), bisect_right(self._times, time)
            self._last_answer += sum(self._changes[old:new]) - sum(self._changes[new:old])
            self._last_asked = time
        return self._last_answer

    def exceeds(self, level: int, start: int, end: int) -> bool:
        return self.bound > level and (self.at(start) > level or self.peak(start, end) > level)

    def peak(self, start: int, end: int) -> int:
        if (use := self.at(start)) == self.bound:
            return use
        first, last = bisect_right(self._times, start), bisect_left(self._times, end)
        if last - first <= _FEW_CHANGES:
            return max(accumulate(self._changes[first:last], initial=use))
        peak = use
        while first < last:
            stretch = self._times[first] // _STRETCH
            after = bisect_left(self._times, (stretch + 1) * _STRETCH, first, last)
            is_whole = start < stretch * _STRETCH and after < last
            if not (is_whole and (known := self._stretches.get(stretch))):
                rises = list(accumulate(self._changes[first:after]))
                known = max(rises), rises[-1]
                if is_whole:
                    self._stretches[stretch] = known
            peak, use, first = max(peak, use + known[0]), use + known[1], after
        return peak

    def steps(self, start: int, end: int) -> Iterator[Step]:
        first, last = bisect_right(self._times, start), bisect_left(self._times, end)
        times = self._times[first:last]
        uses = accumulate(self._changes[first:last], initial=self.at(start))
        return zip([start, *times], [*times, end], uses, strict=True)

    def first_room(self, level: int, not_before: int, duration: int) -> int:
        """The earliest start from which use stays at or below a level that is not negative."""
        first = bisect_right(self._times, not_before)
        start, use = not_before, self.at(not_before)
        for time, change in islice(zip(self._times, self._changes, strict=True), first, None):
            if use > level:
                start = time
            elif time >= start + duration:
                break
            use += change
        return start

    def _change(self, time: int, amount: int) -> None:
        times, changes = self._times, self._changes
        if time <= self._last_asked:
            self._last_answer += amount
        if self._stretches:
            self._stretches.pop(time // _STRETCH, None)
        at = bisect_left(times, time)
        if at == len(times) or times[at] != time:
            if amount:
                times.insert(at, time)
                changes.insert(at, amount)
                self.bound += max(amount, 0)
            return
        old = changes[at]
        new = changes[at] = old + amount
        self.bound += max(new, 0) - max(old, 0)
        if not new:
            del times[at], changes[at]
