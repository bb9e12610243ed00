"""The geometry of a burn-down chart. Positions are percentages, from the top left."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count, takewhile
from typing import NamedTuple

from tenure.contract.outlooks import Outlook
from tenure.core.ledger.months import Month
from tenure.core.times import moment, seconds_of
from tenure.web.wording import short

_MOST_TIME_TICKS = 5
_MOST_DAYS_WITH_DAY_TICKS = 75
_DAY = timedelta(days=1)
# With no end to draw, the chart looks this far ahead at most.
_HORIZON = timedelta(days=365)


class Tick(NamedTuple):
    at: float
    label: str


class BurnDown(NamedTuple):
    past: str
    area: str
    # At the present pace, until the budget or the term runs out.
    ahead: str
    today: tuple[float, float]
    # Where the budget runs out, if that is before the chart ends.
    runs_out: float | None
    amounts: list[Tick]
    times: list[Tick]


def burn_down(outlook: Outlook, now: datetime) -> BurnDown | None:
    """None if there is nothing to draw yet."""
    points = [(point.at, max(float(point.amount), 0)) for point in outlook.burn_down]
    if not points or outlook.state == "upcoming" or not (most := max(n for _, n in points)):
        return None
    first, (latest, unspent) = points[0][0], points[-1]
    last = max(outlook.end or min(outlook.runs_out or now, now + _HORIZON), first + _DAY)
    step = _round_step(most)

    def place(when: datetime, amount: float) -> tuple[float, float]:
        across = (when - first) / (last - first)
        return round(100 * across, 2), round(100 - 100 * amount / most, 2)

    stop = min(outlook.runs_out or last, last)
    then = max(unspent - float(outlook.per_day) * ((stop - latest) / _DAY), 0)
    past, today = _path(*(place(*point) for point in points)), place(latest, unspent)
    return BurnDown(
        past=past,
        area=f"{past}V100H0Z",
        ahead=_path(today, place(stop, then)) if unspent and stop > latest else "",
        today=today,
        runs_out=place(stop, 0)[0] if latest < stop < last else None,
        amounts=[
            Tick(place(first, n * step)[1], short(n * step)) for n in range(int(most / step) + 1)
        ],
        times=[Tick(place(when, 0)[0], label) for when, label in _time_ticks(first, last, now)],
    )


def _path(*points: tuple[float, float]) -> str:
    return "M" + "L".join(f"{x} {y}" for x, y in points)


def _round_step(most: float) -> float:
    """One that reaches `most` in at most four."""
    power = 10.0 ** math.floor(math.log10(most / 4))
    return next(power * n for n in (1, 2, 2.5, 5, 10) if 4 * power * n >= most)


def _time_ticks(first: datetime, last: datetime, now: datetime) -> Iterator[tuple[datetime, str]]:
    zone, days = now.tzinfo, (last - first).days
    assert zone
    if days <= _MOST_DAYS_WITH_DAY_TICKS:
        midnight = first.astimezone(zone).replace(hour=0, minute=0, second=0)
        for day in range(1, days + 1, days // _MOST_TIME_TICKS + 1):
            when = midnight + day * _DAY
            yield when, f"{when.day} {when:%b}"
        return
    every, begins = days // (30 * _MOST_TIME_TICKS) + 1, Month.of(seconds_of(first), zone)
    ends = Month.of(seconds_of(last) - 1, zone)
    for month in takewhile(ends.__ge__, map(begins.plus, count(1, every))):
        when = moment(month.start(zone)).astimezone(zone)
        yield when, f"{when:%b}" if when.year == now.year else f"{when:%b %Y}"
