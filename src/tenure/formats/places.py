"""Saying where in the input a refusal arose."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from tenure.core.refusal import Refusal

T = TypeVar("T")


@contextmanager
def located(place: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise refusal.at(place) from None


def parsed(place: str, parse: Callable[..., T], *text: Any, **options: Any) -> T:
    """`located` for one call. Written out, since a grant makes several."""
    try:
        return parse(*text, **options)
    except Refusal as refusal:
        raise refusal.at(place) from None
