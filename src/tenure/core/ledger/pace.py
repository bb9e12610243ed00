"""How fast a budget is being spent, and when it runs out at that pace."""

from collections.abc import Iterator
from typing import NamedTuple

from tenure.core.ledger.entries import Entry, share_of
from tenure.core.times import DAY

PACE_DAYS = 30


class Pace(NamedTuple):
    charged: int
    seconds: int

    @property
    def per_day(self) -> int:
        return self.charged * DAY // self.seconds

    def seconds_to_spend(self, amount: int) -> int | None:
        return max(amount, 0) * self.seconds // self.charged if self.charged > 0 else None


def first_day(now: int) -> int:
    """The earliest day that counts toward the pace. Days are numbered from 1970, in UTC."""
    return now // DAY - PACE_DAYS


def by_recent_day(entry: Entry, now: int) -> Iterator[tuple[int, int]]:
    """Each day that counts toward the pace, with a share of the entry. A day may repeat."""
    first = first_day(now)
    for part in entry.intervals:
        for day in range(max(part[1] // DAY, first), min(part[2], now) // DAY + 1):
            yield day, share_of(part, day * DAY, (day + 1) * DAY)[0]


def pace_of(charged: int, began: int, now: int) -> Pace:
    """Since the first of the recent days with a charge. A few hours count as a whole day."""
    return Pace(max(charged, 0), max(now - began, DAY))
