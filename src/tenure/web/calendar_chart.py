"""The geometry of the calendar. Across is in percent, and down is in rows."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import groupby
from typing import NamedTuple

from tenure.contract.clusters import Busy, Calendar
from tenure.web.burn_down import Tick


class Zoom(NamedTuple):
    days: int
    # Of the map of a large cluster.
    steps: int
    between_ticks: timedelta


ZOOMS = {
    "day": Zoom(1, 24, timedelta(hours=3)),
    "week": Zoom(7, 28, timedelta(days=1)),
    "month": Zoom(28, 28, timedelta(days=4)),
}


class Block(NamedTuple):
    """Neighbouring nodes that one stretch takes."""

    busy: Busy
    left: float
    width: float
    row: int
    rows: int
    # How far across its top row is its own, and so free for a label.
    room: float


class Span(NamedTuple):
    """Whole days in the site's zone, which need not have 24 hours."""

    first_day: date
    zoom: Zoom
    zone: tzinfo | None

    @property
    def start(self) -> datetime:
        return datetime.combine(self.first_day, time(), self.zone)

    @property
    def end(self) -> datetime:
        return self.start + timedelta(days=self.zoom.days)

    def moved(self, spans: int) -> date:
        return self.first_day + timedelta(days=spans * self.zoom.days)

    def place(self, when: datetime) -> float:
        start, end = self.start.timestamp(), self.end.timestamp()
        return round(100 * min(max((when.timestamp() - start) / (end - start), 0), 1), 3)

    def step(self, number: int) -> datetime:
        start, end = self.start.timestamp(), self.end.timestamp()
        return datetime.fromtimestamp(start + (end - start) * number / self.zoom.steps, self.zone)

    def ticks(self) -> Iterator[Tick]:
        when = self.start
        while when < self.end:
            label = f"{when:%H:%M}" if self.zoom.days == 1 else f"{when:%a} {when.day} {when:%b}"
            yield Tick(self.place(when), label)
            when += self.zoom.between_ticks


def blocks(calendar: Calendar, span: Span, user: str) -> list[Block]:
    """In the order of drawing. Where a node is shared, what the user can open goes on top."""
    row_of = {node: row for row, node in enumerate(calendar.nodes)}
    covered: dict[int, list[tuple[float, float]]] = defaultdict(list)
    found = []
    for busy in sorted(
        calendar.busy, key=lambda b: (b.user != user, not b.lease, b.kind != "lease")
    ):
        left = span.place(busy.start)
        width = round(span.place(busy.end) - left, 3)
        rows = sorted(row_of[node] for node in busy.nodes)
        for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
            (_, first), *rest = run
            room = min([width, *(start - left for start, end in covered[first] if end > left)])
            found.append(Block(busy, left, width, first, 1 + len(rest), room))
        for row in rows:
            covered[row].append((left, left + width))
    return found[::-1]
