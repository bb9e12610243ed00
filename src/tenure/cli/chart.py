"""A calendar drawn in characters: a row for each set of nodes, a column for each step of time."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, tzinfo
from string import ascii_uppercase
from typing import NamedTuple

from tenure.cli.tables import wrapped
from tenure.contract.clusters import Busy, Calendar
from tenure.core import hostlist
from tenure.core.times import DAY, HOUR, MINUTE, moment, seconds_of, show_duration, show_time

MAX_ROWS = 40

_FREE, _DOWN, _OTHERS, _OTHERS_PART = ".", "!", "#", "+"
_STEPS = (
    *(minutes * MINUTE for minutes in (1, 2, 5, 10, 15, 30)),
    *(hours * HOUR for hours in (1, 2, 3, 4, 6, 12)),
    *(days * DAY for days in (1, 2, 7, 14, 28)),
)
_WIDEST_LABEL = 16
_FEWEST_COLUMNS = 20
_TICK_SPACING = 8


class _Axis(NamedTuple):
    start: int
    step: int
    columns: int

    def span(self, busy: Busy) -> tuple[int, int]:
        """The columns that it touches."""
        first = (seconds_of(busy.start) - self.start) // self.step
        last = -((self.start - seconds_of(busy.end)) // self.step)
        return max(first, 0), min(last, self.columns)


def draw(calendar: Calendar, zone: tzinfo, width: int) -> Iterator[str]:
    start, end = seconds_of(calendar.start), seconds_of(calendar.end)
    count_width = len(f"{len(calendar.nodes):,}")
    margin = _WIDEST_LABEL + count_width + 2
    axis = _axis(start, end, zone, max(width - margin, _FEWEST_COLUMNS))
    letters = _letters(calendar.busy)
    rows = _rows(calendar, axis, letters)
    largest = sorted(rows, key=lambda row: -len(rows[row]))[:MAX_ROWS]

    yield f"{calendar.cluster}, {show_time(start, zone)} to {show_time(end, zone)}"
    yield ""
    yield (" " * margin + _ticks(axis, zone)).rstrip()
    for row in sorted(largest, key=lambda row: -len(row.rstrip(_FREE + _DOWN))):
        label = hostlist.compress(rows[row])
        if len(label) > width:
            label = f"{rows[row][0]},..."
        if len(label) > _WIDEST_LABEL:
            yield label
            label = ""
        yield f"{label:{_WIDEST_LABEL}} {len(rows[row]):{count_width},} {row}"
    if hidden := sum(len(nodes) for row, nodes in rows.items() if row not in largest):
        yield f"... and {hidden:,} nodes in {len(rows) - MAX_ROWS:,} smaller rows: see --nodes."
    yield f"{'tenths idle':{margin}}{_idle_tenths(rows, axis)}"
    yield ""
    yield from wrapped("", _legend("".join(largest), letters, axis), width)


def _axis(start: int, end: int, zone: tzinfo, room: int) -> _Axis:
    """The finest round step at which it all fits, with columns that begin at round local times."""
    local = _wall_seconds(moment(start).astimezone(zone))
    for step in (*_STEPS, DAY * ((end - start) // (DAY * (room - 1)) + 1)):
        first = start - local % min(step, DAY)
        columns = -((first - end) // step)
        if columns <= room:
            break
    return _Axis(first, step, columns)


def _wall_seconds(local: datetime) -> int:
    return local.toordinal() * DAY + local.hour * HOUR + local.minute * MINUTE + local.second


def _ticks(axis: _Axis, zone: tzinfo) -> str:
    least = axis.step * _TICK_SPACING
    period = next((step for step in _STEPS if step >= least and step % axis.step == 0), least)
    line, previous = "", None
    for column in range(axis.columns):
        local = moment(axis.start + column * axis.step).astimezone(zone)
        tick, past = divmod(_wall_seconds(local) - DAY, period)  # Weeks begin on Monday.
        label = "|" + _tick_label(local, period)
        is_first = tick != previous and past < axis.step
        if is_first and len(line) <= column <= axis.columns - len(label):
            line = line.ljust(column) + label + " "
        previous = tick
    return line


def _tick_label(local: datetime, period: int) -> str:
    if period > _STEPS[-1]:
        return f"{local:%b %Y}"
    if period >= 7 * DAY:
        return f"{local:%d %b}"
    return f"{local:%H:%M}" if period < DAY and (local.hour or local.minute) else f"{local:%a %d}"


def _letters(stretches: list[Busy]) -> dict[str | None, str]:
    """A letter for each allocation, the biggest users first, for as long as letters last."""
    use: Counter[str | None] = Counter()
    for busy in stretches:
        if busy.allocation:
            use[busy.allocation] += len(busy.nodes) * int((busy.end - busy.start).total_seconds())
    return dict(zip((name for name, _ in use.most_common()), ascii_uppercase, strict=False))


def _rows(calendar: Calendar, axis: _Axis, letters: dict[str | None, str]) -> dict[str, list[str]]:
    """Each different row, with its nodes."""
    cells = {node: bytearray(_FREE * axis.columns, "ascii") for node in calendar.nodes}
    # Whole nodes are drawn last, so that a column shows the most that is taken in it.
    for busy in sorted(calendar.busy, key=lambda busy: (busy.whole, busy.allocation in letters)):
        first, last = axis.span(busy)
        if letter := letters.get(busy.allocation):
            mark = letter if busy.whole else letter.lower()
        else:
            mark = _OTHERS if busy.whole else _OTHERS_PART
        marks = mark.encode() * (last - first)
        for node in busy.nodes if marks else ():
            if node in cells:
                cells[node][first:last] = marks
    down = set(calendar.down)
    rows = defaultdict(list)
    for node, row in cells.items():
        rows[row.decode().replace(_FREE, _DOWN) if node in down else row.decode()].append(node)
    return rows


def _idle_tenths(rows: dict[str, list[str]], axis: _Axis) -> str:
    total = sum(map(len, rows.values()))
    idle = (
        sum(len(nodes) for row, nodes in rows.items() if row[column] == _FREE)
        for column in range(axis.columns)
    )
    return "".join(_FREE if count == total else str(count * 10 // total) for count in idle)


def _legend(drawn: str, letters: dict[str | None, str], axis: _Axis) -> str:
    meanings = {letter: name for name, letter in letters.items()} | {
        _OTHERS: "others",
        _OTHERS_PART: "others, in part",
        _DOWN: "down",
        _FREE: "idle",
    }
    marks = set(drawn.upper())
    legend = "  ".join(f"{mark}={meaning}" for mark, meaning in meanings.items() if mark in marks)
    parts = "  Lower case is a part of a node." if drawn != drawn.upper() else ""
    return f"{legend}{parts}  A column is {show_duration(axis.step)}.".strip()
