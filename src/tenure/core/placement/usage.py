"""What is held of each element over time, and the timelines that are derived from that."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator

from tenure.core.placement import bits
from tenure.core.placement.timeline import FOREVER, Timeline
from tenure.core.placement.use import IDLE, Use, added, peak, subtracted


class Steps:
    """One element's use: `uses[i]` from `times[i]` to `times[i + 1]`. Neighbours differ."""

    __slots__ = ("times", "uses")

    def __init__(self) -> None:
        self.times = [-FOREVER]
        self.uses = [IDLE]

    def cut(self, time: int) -> int:
        """The number of the step that starts at this time, made if need be."""
        at = bisect_left(self.times, time)
        if at == len(self.times) or self.times[at] != time:
            self.times.insert(at, time)
            self.uses.insert(at, self.uses[at - 1])
        return at

    def join(self, at: int) -> None:
        if at and self.uses[at] == self.uses[at - 1]:
            del self.times[at], self.uses[at]

    def fill(self, start: int, end: int, claim: Use) -> bool:
        """Hold the claim if the term is idle, and say whether it was."""
        times, uses = self.times, self.uses
        after = bisect_right(times, start)
        if uses[after - 1] is not IDLE or (after < len(times) and times[after] < end):
            return False
        if after < len(times) and times[after] == end:
            if uses[after] == claim:
                del times[after], uses[after]
        else:
            times.insert(after, end)
            uses.insert(after, IDLE)
        if times[after - 1] != start:
            times.insert(after, start)
            uses.insert(after, claim)
        elif after > 1 and uses[after - 2] == claim:
            del times[after - 1], uses[after - 1]
        else:
            uses[after - 1] = claim
        return True

    def clear(self, start: int, end: int, claim: Use) -> bool:
        """Free the claim if it is all that is held during the term, and say whether it was."""
        times, uses = self.times, self.uses
        after = bisect_right(times, start)
        if uses[after - 1] != claim or times[after] < end:
            return False
        first, last = self.cut(start), self.cut(end)
        uses[first] = IDLE
        self.join(last)
        self.join(first)
        return True

    def between(self, start: int, end: int) -> Iterator[tuple[int, int, Use]]:
        """Each step that overlaps the term, with its own start and end."""
        times = self.times
        for at in range(bisect_right(times, start) - 1, bisect_left(times, end)):
            yield times[at], times[at + 1] if at + 1 < len(times) else FOREVER, self.uses[at]


class Usage:
    def __init__(self, elements: int) -> None:
        self._steps: list[Steps | None] = [None] * elements
        self.horizon = 1 - FOREVER
        #: The elements that are held as a whole, and those of which only parts are.
        self.taken, self.shared = Timeline(), Timeline()
        #: Flips an element whenever its use changes while it is shared. Only the times matter.
        self._stirred = Timeline()

    def add_element(self) -> int:
        self._steps.append(None)
        return len(self._steps) - 1

    def hold(self, claims: Iterable[tuple[int, Use]], start: int, end: int) -> None:
        self._change(claims, start, end, Steps.fill, added)

    def free(self, claims: Iterable[tuple[int, Use]], start: int, end: int) -> None:
        self._change(claims, start, end, Steps.clear, subtracted)

    def _change(
        self,
        claims: Iterable[tuple[int, Use]],
        start: int,
        end: int,
        alone: Callable[[Steps, int, int, Use], bool],
        among_others: Callable[[Use, Use], Use],
    ) -> None:
        start, end = max(start, self.horizon), min(end, FOREVER)
        if start >= end:
            return
        flipped = []
        for number, claim in claims:
            steps = self._steps[number]
            if steps is None:
                steps = self._steps[number] = Steps()
            if claim.held & 1 and alone(steps, start, end, claim):
                flipped.append(number)
            else:
                self._change_steps(number, steps, start, end, claim, among_others)
        if members := bits.set_of(flipped):
            self.taken.flip(start, members)
            self.taken.flip(end, members)

    def _change_steps(
        self,
        number: int,
        steps: Steps,
        start: int,
        end: int,
        claim: Use,
        change: Callable[[Use, Use], Use],
    ) -> None:
        first, last = steps.cut(start), steps.cut(end)
        before = steps.uses[first - 1 : last + 1]
        after = [before[0], *[change(use, claim) for use in before[1:-1]], before[-1]]
        steps.uses[first:last] = after[1:-1]
        member, timelines = 1 << number, (self.taken, self.shared, self._stirred)
        for at in range(len(after) - 1, 0, -1):
            if flips := _flips(before[at - 1], before[at]) ^ _flips(after[at - 1], after[at]):
                for which, timeline in enumerate(timelines):
                    if flips >> which & 1:
                        timeline.flip(steps.times[first + at - 1], member)
            steps.join(first + at - 1)

    def peak(self, number: int, start: int, end: int) -> Use:
        """All that is held of an element at any time of the term."""
        steps = self._steps[number]
        if steps is None:
            return IDLE
        times = steps.times
        return peak(steps.uses[bisect_right(times, start) - 1 : bisect_left(times, end)])

    def steps(self, number: int, start: int, end: int) -> Iterator[tuple[int, int, Use]]:
        return (self._steps[number] or Steps()).between(start, end)

    def next_change(self, after: int) -> int:
        timelines = (self.taken, self.shared, self._stirred)
        return min(timeline.next_change(after) for timeline in timelines)

    def forget_before(self, time: int) -> None:
        if time <= self.horizon:
            return
        self.horizon = time
        concerned = 0
        for timeline in (self.taken, self.shared, self._stirred):
            concerned |= timeline.forget_before(time)
        for number in bits.members(concerned):
            # The step before the horizon stays, for the timelines were built against it.
            if (steps := self._steps[number]) and (past := bisect_left(steps.times, time) - 1) > 0:
                del steps.times[1 : past + 1], steps.uses[:past]


def _flips(before: Use, after: Use) -> int:
    """Which of the taken, shared and stirred timelines flip where one use follows another."""
    was = 0 if before is IDLE else 1 if before.held & 1 else 2
    now = 0 if after is IDLE else 1 if after.held & 1 else 2
    return 4 if was == now == 2 and before != after else was ^ now
