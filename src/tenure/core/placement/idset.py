"""Flux's sets of ids, such as `0-3,7` or `[0-3,7]`."""

import re
from collections.abc import Iterable

from tenure.core.refusal import invalid, quoted

Runs = tuple[tuple[int, int], ...]

_RUN = re.compile(r"\s*([0-9]{1,18})(?:-([0-9]{1,18}))?\s*")


def runs(text: str) -> Runs:
    """Each run's first and last id. Nothing is expanded, so a wide run costs nothing."""
    inner = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    found = []
    for item in inner.split(",") if inner else ():
        match = _RUN.fullmatch(item)
        if not match or (first := int(match[1])) > (last := int(match[2] or first)):
            raise invalid(f"{quoted(text)} is not a set of ids, such as 0-3,7.")
        found.append((first, last))
    return tuple(found)


def count(given: Runs) -> int:
    return sum(last - first + 1 for first, last in given)


def expand(given: Runs) -> list[int]:
    return [number for first, last in given for number in range(first, last + 1)]


def compress(numbers: Iterable[int]) -> str:
    return written([(number, number) for number in sorted(numbers)])


def written(ascending: list[tuple[int, int]], width: int = 1) -> str:
    """Runs that touch are written as one."""
    if len(ascending) == 1 and width == 1:
        first, last = ascending[0]
        return str(first) if first == last else f"{first}-{last}"
    items = []
    first, last = ascending[0]
    for start, end in [*ascending[1:], (1 << 63, 0)]:
        if start > last + 1:
            item = str(first).zfill(width)
            items.append(item if first == last else f"{item}-{str(last).zfill(width)}")
            first = start
        last = end
    return ",".join(items)
