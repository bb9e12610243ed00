"""Months of the calendar, in a site's time zone."""

from datetime import datetime, tzinfo
from typing import NamedTuple, Self

from tenure.core.times import moment, seconds_of


class Month(NamedTuple):
    year: int
    number: int

    @classmethod
    def of(cls, time: int, zone: tzinfo) -> Self:
        local = moment(time).astimezone(zone)
        return cls(local.year, local.month)

    def plus(self, months: int) -> "Month":
        year, index = divmod(self.year * 12 + self.number - 1 + months, 12)
        return Month(year, index + 1)

    def start(self, zone: tzinfo) -> int:
        return seconds_of(datetime(self.year, self.number, 1, tzinfo=zone))

    def __str__(self) -> str:
        return f"{self.year}-{self.number:02}"
