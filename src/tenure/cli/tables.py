"""Laying text out in columns. Nothing is ever cut short: what does not fit goes below its row."""

import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from unicodedata import combining, east_asian_width

_GAP = "  "
_INDENT = "    "


def table(
    rows: Sequence[Mapping[str, str]], width: int, numeric: Collection[str] = ()
) -> Iterator[str]:
    """Every row has the same labels, the most wanted first."""
    labels = list(rows[0])
    columns = [
        _padded([label.upper(), *(row[label] for row in rows)], label in numeric)
        for label in labels
    ]
    shown, used = 1, _cells(columns[0][0])
    while shown < len(labels) and used + len(_GAP) + _cells(columns[shown][0]) <= width:
        used += len(_GAP) + _cells(columns[shown][0])
        shown += 1
    # One more column stands beside those rows in which it is short enough.
    room = width - used - len(_GAP)
    has_spare = shown < len(labels) and len(labels[shown]) <= room
    for index, row in enumerate([{label: label.upper() for label in labels}, *rows]):
        beside, below = [column[index] for column in columns[:shown]], labels[shown:]
        if has_spare and _cells(row[below[0]]) <= room:
            beside.append(row[below.pop(0)])
        yield _GAP.join(beside).rstrip()
        for label in below:
            if index and row[label]:
                yield from wrapped(f"{_INDENT}{label}: ", row[label], width)


def fields(values: Mapping[str, str], width: int) -> Iterator[str]:
    longest = max(map(len, values), default=0)
    for label, value in values.items():
        yield from wrapped(label.ljust(longest) + _GAP, value, width)


def wrapped(prefix: str, text: str, width: int) -> list[str]:
    """Lines that break at spaces only, so that an id or a host list can be copied whole."""
    if len(prefix) + len(text) <= width:
        return [prefix + text]
    return textwrap.wrap(
        text,
        width,
        initial_indent=prefix,
        subsequent_indent=" " * len(prefix),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _padded(column: list[str], numeric: bool) -> list[str]:
    if numeric:
        column[1:] = _points_aligned(column[1:])
    sizes = [_cells(text) for text in column]
    widest = max(sizes)
    return [
        " " * (widest - size) + text if numeric else text + " " * (widest - size)
        for text, size in zip(column, sizes, strict=True)
    ]


def _points_aligned(numbers: list[str]) -> list[str]:
    tails = [len(number) - number.index(".") if "." in number else 0 for number in numbers]
    longest = max(tails)
    return [number + " " * (longest - tail) for number, tail in zip(numbers, tails, strict=True)]


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(char) else 1 + (east_asian_width(char) in "WF") for char in text)
