"""When which shared nodes have proved too full, so that none is tried twice for nothing."""

from bisect import bisect_left, bisect_right

from tenure.core.placement import bits
from tenure.core.placement.timeline import FOREVER, Timeline

_MOST_UNREAD = 1024


class Misfits:
    """Holding more never proves any of it wrong. Freeing may, and so drops what it touches."""

    def __init__(self) -> None:
        self._clear()

    def _clear(self) -> None:
        self._timeline = Timeline()
        self._bounds: dict[int, list[int]] = {}  # Of each node: a start, an end, a start...
        self._unread: list[tuple[list[int], int, int]] = []

    def timeline(self, horizon: int) -> Timeline:
        """What is known from the horizon on."""
        if horizon > self._timeline.horizon:
            for number in bits.members(self._timeline.forget_before(horizon)):
                self._set(number, -FOREVER, horizon, is_too_full=False)
        while self._unread:
            freed, start, end = self._unread.pop()
            for number in self._bounds.keys() & freed:
                self._set(number, start, end, is_too_full=False)
        return self._timeline

    def learn(self, number: int, start: int, end: int) -> None:
        self._set(number, start, end, is_too_full=True)

    def forget(self, freed: list[int], start: int, end: int) -> None:
        """It takes effect at the next question, which for most demands never comes."""
        if len(self._unread) >= _MOST_UNREAD:
            self._clear()
        if self._bounds and start < end:
            self._unread.append((freed, start, end))

    def _set(self, number: int, start: int, end: int, *, is_too_full: bool) -> None:
        bounds, member = self._bounds.setdefault(number, []), 1 << number
        first, last = bisect_left(bounds, start), bisect_right(bounds, end)
        new = [start] * (first % 2 != is_too_full) + [end] * (last % 2 != is_too_full)
        for time in bounds[first:last] + new:
            self._timeline.flip(time, member)
        bounds[first:last] = new
