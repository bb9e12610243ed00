"""How much of one thing is in use, over time."""

from bisect import bisect_left, bisect_right
from itertools import accumulate, islice


class Timeline:
    """Kept as changes, so that adding use is two insertions whatever it overlaps."""

    def __init__(self) -> None:
        self._times: list[int] = []
        self._changes: list[int] = []
        self._all_at_once = 0

    def __bool__(self) -> bool:
        return bool(self._times)

    def add(self, start: int, end: int, amount: int) -> None:
        """Count the amount from start until end. A negative amount takes an earlier one back."""
        self._change(start, amount)
        self._change(end, -amount)
        self._all_at_once += amount

    def exceeds(self, level: int, start: int, end: int) -> bool:
        return self._all_at_once > level and self.peak(start, end) > level

    def peak(self, start: int, end: int) -> int:
        first, last = bisect_right(self._times, start), bisect_left(self._times, end)
        return max(accumulate(self._changes[first:last], initial=sum(self._changes[:first])))

    def first_room(self, level: int, not_before: int, duration: int) -> int:
        """The earliest start from which use stays at or below a level that is not negative."""
        first = bisect_right(self._times, not_before)
        start, use = not_before, sum(self._changes[:first])
        for time, change in islice(zip(self._times, self._changes, strict=True), first, None):
            if use > level:
                start = time
            elif time >= start + duration:
                break
            use += change
        return start

    def _change(self, time: int, amount: int) -> None:
        at = bisect_left(self._times, time)
        if at == len(self._times) or self._times[at] != time:
            self._times.insert(at, time)
            self._changes.insert(at, 0)
        self._changes[at] += amount
        if not self._changes[at]:
            del self._times[at], self._changes[at]
