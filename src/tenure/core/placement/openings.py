"""When enough nodes are first free for long enough."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from tenure.core.placement import bits
from tenure.core.placement.timeline import FOREVER, Timeline

_REMEMBERED = 64
# A leap costs about as much as sliding over this many changes.
_CHANGES_A_LEAP = 96


class Need(NamedTuple):
    """So many of a set of members, for so long."""

    members: int
    many: int
    duration: int


class Openings:
    """Remembers the stretches that had no opening, so that a long queue is not walked each time.

    What rules out a need also rules out a larger or a longer one, until something is freed.
    """

    def __init__(self) -> None:
        self._closed: deque[tuple[Need, int, int]] = deque(maxlen=_REMEMBERED)
        self._freed_from = FOREVER

    def forget(self, freed_from: int) -> None:
        if freed_from < self._freed_from:
            self._freed_from = freed_from

    def first(self, one: Timeline, other: Timeline, need: Need, start: int, latest: int) -> int:
        """The first time from `start` at which the need is met by members in neither timeline.

        If there is none up to `latest`, it is some later time.
        """
        if self._freed_from < FOREVER:
            self._reopen()
        members, many, duration = need
        resume = start
        for (its_members, its_many, its_duration), since, until in self._closed:
            if (
                until > resume
                and its_many <= many
                and its_duration <= duration
                and since <= start
                and its_members == members
            ):
                resume = until
        if resume > latest:
            return resume
        opening = _first(one, other, need, resume, latest)
        if opening > resume:
            self._closed.append((need, start, opening))
        return opening

    def _reopen(self) -> None:
        for _ in range(len(self._closed)):
            need, since, until = self._closed.popleft()
            if (until := min(until, self._freed_from - need.duration + 1)) > since:
                self._closed.append((need, since, until))
        self._freed_from = FOREVER


def _first(one: Timeline, other: Timeline, need: Need, start: int, latest: int) -> int:
    while start <= latest and start < FOREVER:
        end = min(start + need.duration, FOREVER)
        if not any(line.has_more_changes(_CHANGES_A_LEAP, start, end) for line in (one, other)):
            return _slide(_absences(one, other, need.members, start), need, latest)
        if (following := _leap(one, other, need, start, end)) == start:
            break
        start = following
    return start


def _leap(one: Timeline, other: Timeline, need: Need, start: int, end: int) -> int:
    """From when enough members are out until `end`. No opening lies between `start` and that."""
    out = bits.minus(need.members, one.at(end - 1) | other.at(end - 1))
    if out.bit_count() < need.many:
        return min(one.next_change(end - 1), other.next_change(end - 1))
    too_early, enough, tried = start - 1, end - 1, start
    while enough - too_early > 1:
        fewer = bits.minus(out, one.stirred(tried, enough + 1) | other.stirred(tried, enough + 1))
        if fewer.bit_count() >= need.many:
            enough, out = tried, fewer
        else:
            too_early = tried
        tried = (too_early + enough) // 2
    return enough


def _slide(absences: Iterator[tuple[int, int]], need: Need, latest: int) -> int:
    """The window is a queue made of two stacks, so that each change is visited at most twice."""
    members, count, duration = need
    older: list[tuple[int, int]] = []  # Earliest last: a time, and what is out from then on.
    newer: list[tuple[int, int]] = []
    newer_out, opening = members, FOREVER
    for time, out in absences:
        if time >= opening + duration or min(time, opening) > latest:
            return min(time, opening)
        if out.bit_count() < count:
            older, newer, newer_out, opening = [], [], members, FOREVER
            continue
        newer.append((time, out))
        newer_out &= out
        while (older[-1][1] & newer_out if older else newer_out).bit_count() < count:
            if not older:
                newer_out = members
                older = [(when, newer_out := newer_out & then) for when, then in reversed(newer)]
                newer, newer_out = [], members
            older.pop()
        opening = older[-1][0] if older else newer[0][0]
    return opening


def _absences(
    one: Timeline, other: Timeline, members: int, start: int
) -> Iterator[tuple[int, int]]:
    """From `start`, and at each later change, those of the members that are in neither."""
    end = (FOREVER, 0)
    ones, others = one.changes(start), other.changes(start)
    (one_time, one_flip), (other_time, other_flip) = next(ones, end), next(others, end)
    universe = (1 << members.bit_length()) - 1
    out_of_one, out_of_other = universe ^ one.at(start), members & (universe ^ other.at(start))
    time = start
    while time < FOREVER:
        yield time, out_of_one & out_of_other
        time = one_time if one_time < other_time else other_time
        if time == one_time:
            out_of_one ^= one_flip
            one_time, one_flip = next(ones, end)
        if time == other_time:
            out_of_other ^= other_flip & members
            other_time, other_flip = next(others, end)
