"""Numbers and lists, as messages give them."""

from collections.abc import Callable, Collection
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 or noun == 'GiB' else 's'}"


def some_of(items: Collection[T], most: int, name: Callable[[T], str] = str) -> str:
    """`a, b and 3 more`."""
    named = ", ".join(map(name, islice(items, most)))
    return f"{named} and {len(items) - most:,} more" if len(items) > most else named
