"""Slurm's host lists, such as `n[01-04,09],r[1-2]g[0-3]`. Order and repeats are kept."""

import re
from collections.abc import Iterable
from itertools import groupby
from math import prod
from typing import NamedTuple

from tenure.core.refusal import Refusal, invalid, quoted

MAX_NAMES = 2_000_000
MAX_NAME_LENGTH = 253
MAX_CHARACTERS = 64 * MAX_NAMES
_MAX_DIGITS = 18

_PATTERN = re.compile(r"(?:[^\s,\[\]]++|\[[^\[\]]*+\])++|(?P<stray>[\[\]])")
_BRACKETS = re.compile(r"\[([^\]]*)\]")
_RANGE = re.compile(rf"\s*([0-9]{{1,{_MAX_DIGITS}}})(?:-([0-9]{{1,{_MAX_DIGITS}}}))?\s*")


class _Range(NamedTuple):
    first: int
    last: int
    width: int

    def __str__(self) -> str:
        first = f"{self.first:0{self.width}}"
        return first if self.first == self.last else f"{first}-{self.last:0{self.width}}"


class _Pattern(NamedTuple):
    """One item of a list: a prefix, then any number of brackets, each with the text after it."""

    prefix: str
    brackets: list[tuple[list[_Range], str]]

    def size(self) -> int:
        return prod(sum(r.last - r.first + 1 for r in ranges) for ranges, _ in self.brackets)

    def longest_name(self) -> int:
        return len(self.prefix) + sum(
            max(max(r.width, len(str(r.last))) for r in ranges) + len(suffix)
            for ranges, suffix in self.brackets
        )

    def names(self) -> list[str]:
        names = [self.prefix]
        for ranges, suffix in self.brackets:
            names = [
                f"{name}{str(number).zfill(width)}{suffix}"
                for name in names
                for first, last, width in ranges
                for number in range(first, last + 1)
            ]
        return names


def expand(text: str) -> list[str]:
    """Every name in the list. One that is too large is refused before any name is made."""
    return [name for pattern in _parse(text) for name in pattern.names()]


def count(text: str) -> int:
    """How many names `expand` would give, without making them."""
    return sum(pattern.size() for pattern in _parse(text))


def has_more_items(text: str, most: int) -> bool:
    """Each name or range that is written gives a name or more. This parses none of them."""
    return len(text) > 2 * most and len(text.replace(",", " ").split(maxsplit=most)) > most


def compress(names: Iterable[str]) -> str:
    """The list that expands to these names, which hold no space, comma or bracket."""
    items: list[str] = []
    for (prefix, numbered), run in groupby(map(_split, names), lambda s: (s[0], bool(s[1]))):
        numbers = [digits for _, digits in run]
        if numbered and len(numbers) > 1:
            items.append(f"{prefix}[{','.join(map(str, _ranges_of(numbers)))}]")
        else:
            items.extend(prefix + digits for digits in numbers)
    return ",".join(items)


def _parse(text: str) -> list[_Pattern]:
    if has_more_items(text, MAX_NAMES):
        raise _too_large(text)
    patterns = []
    names = characters = 0
    for match in _PATTERN.finditer(text):
        if match["stray"]:
            raise invalid(f"The host list {quoted(text)} has an unmatched {match[0]!r}.")
        prefix, *rest = _BRACKETS.split(match[0], maxsplit=MAX_NAME_LENGTH)
        ranges = [[_parse_range(item, text) for item in inner.split(",")] for inner in rest[::2]]
        pattern = _Pattern(prefix, list(zip(ranges, rest[1::2], strict=True)))
        length = pattern.longest_name()
        if length > MAX_NAME_LENGTH:
            raise invalid(
                f"The host list {quoted(text)} has a name of over {MAX_NAME_LENGTH} characters."
            )
        names += pattern.size()
        characters += pattern.size() * length
        if names > MAX_NAMES or characters > MAX_CHARACTERS:
            raise _too_large(text)
        patterns.append(pattern)
    return patterns


def _too_large(text: str) -> Refusal:
    return invalid(
        f"The host list {quoted(text)} is too large: the limit is {MAX_NAMES:,} names, "
        f"of {MAX_CHARACTERS:,} characters in all."
    )


def _parse_range(item: str, text: str) -> _Range:
    match = _RANGE.fullmatch(item)
    if not match:
        raise invalid(
            f"The host list {quoted(text)} has {quoted(item)} in brackets, where a number of up to "
            f"{_MAX_DIGITS} digits or a range such as 01-16 belongs."
        )
    first, last = int(match[1]), int(match[2] or match[1])
    if first > last:
        raise invalid(f"The host list {quoted(text)} has the range {item}, which runs backwards.")
    return _Range(first, last, len(match[1]))


def _split(name: str) -> tuple[str, str]:
    cut = max(len(name.rstrip("0123456789")), len(name) - _MAX_DIGITS)
    return name[:cut], name[cut:]


def _ranges_of(numbers: list[str]) -> list[_Range]:
    ranges = []
    first = last = numbers[0]
    for digits in [*numbers[1:], ""]:
        if digits != str(int(last) + 1).zfill(len(first)):
            ranges.append(_Range(int(first), int(last), len(first)))
            first = digits
        last = digits
    return ranges
