"""Saying where in the input a refusal arose."""

from collections.abc import Iterator
from contextlib import contextmanager

from tenure.core.refusal import Refusal


@contextmanager
def located(place: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise refusal.at(place) from None
