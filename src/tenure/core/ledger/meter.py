"""What use costs. Sums are exact, and only a running total is ever rounded, down."""

from collections.abc import Iterable, Iterator, Sequence
from math import lcm
from typing import NamedTuple

from tenure.core.amounts import GIB, MILLI, unit_of
from tenure.core.ledger.entries import Part
from tenure.core.ledger.tariff import PricedResource
from tenure.core.times import HOUR, MINUTE

_COMMON_UNIT = lcm(MILLI, GIB)
# Exact costs are whole numbers of this many parts of a millionth of an SU.
PARTS = _COMMON_UNIT * HOUR
# A quantity is in thousandths of a unit, times seconds.
UNIT_MINUTE = MILLI * MINUTE
UNIT_HOUR = MILLI * HOUR


class Line(NamedTuple):
    """A steady amount of one resource at one rate."""

    resource_id: str
    start: int
    end: int
    amount: int
    unit: int
    rate: int

    @property
    def exact_cost(self) -> int:
        return self.rate * self.amount * (_COMMON_UNIT // self.unit) * (self.end - self.start)

    @property
    def quantity(self) -> int:
        return self.amount * MILLI * (self.end - self.start) // self.unit


def lines_for(shares: Iterable[tuple[PricedResource, int]], start: int, end: int) -> list[Line]:
    return [
        Line(resource.id, first, last, amount, unit_of(resource.type), rate)
        for resource, amount in shares
        for first, last, rate in resource.stretches(start, end)
        if first < last
    ]


def between(lines: Iterable[Line], start: int, end: int) -> list[Line]:
    return [
        line
        if start <= line.start and line.end <= end
        else line._replace(start=max(line.start, start), end=min(line.end, end))
        for line in lines
        if max(line.start, start) < min(line.end, end)
    ]


def exact_cost(lines: Iterable[Line]) -> int:
    return sum(line.exact_cost for line in lines)


def cost_until(lines: Iterable[tuple[str, int, int, int, int, int]], time: int) -> int:
    """The running total. It takes plain rows too, since a balance reads every running lease."""
    exact = 0
    for _, start, end, amount, unit, rate in lines:
        if start < time:
            exact += rate * amount * (_COMMON_UNIT // unit) * (min(end, time) - start)
    return exact // PARTS


def job_charges(serial: int, lines: Iterable[Line], exact: int = 0) -> list[tuple[str, Part]]:
    """What each line adds to a job's running total, which is `exact` before them, by resource."""
    added, posted = [], exact // PARTS
    for resource_id, start, end, amount, unit, rate in lines:
        used = amount * (end - start)
        exact += used * rate * (_COMMON_UNIT // unit)
        before, posted = posted, exact // PARTS
        added.append((resource_id, (serial, start, end, posted - before, used * MILLI // unit)))
    return added


def charges(lines: Sequence[Line], start: int, end: int) -> Iterator[tuple[Line, int]]:
    """The lines between two times, each with what it adds to the running total."""
    exact = exact_cost(between(lines, 0, start))
    for line in between(lines, start, end):
        before, exact = exact, exact + line.exact_cost
        yield line, exact // PARTS - before // PARTS
