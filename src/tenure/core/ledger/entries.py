"""Entries of the ledger. It only grows: a correction is a new entry."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    DEPOSIT = "deposit"
    TRANSFER = "transfer"
    CHARGE = "charge"
    REFUND = "refund"
    CORRECTION = "correction"


# These add to what is granted, and the others to what is charged. Any may be negative.
GRANTING = frozenset({Kind.DEPOSIT, Kind.TRANSFER})


# What one job adds to an entry: its serial, a start, an end, an amount and a quantity.
Part = tuple[int, int, int, int, int]


class Entry(NamedTuple):
    allocation_id: str
    kind: Kind
    amount: int
    start: int
    end: int
    user_id: str | None = None
    resource_id: str | None = None
    quantity: int = 0
    lease_id: str | None = None
    reason: str | None = None
    # Whose use it was, as reported, if that is no user.
    login: str | None = None
    # Jobs that are posted together share an entry, which is the sum of its parts.
    parts: Sequence[Part] = ()

    @property
    def intervals(self) -> Sequence[Part]:
        """Its parts. An entry that is not for jobs is all one."""
        return self.parts or [(0, self.start, self.end, self.amount, self.quantity)]


def share_of(part: Part, since: int, until: int) -> tuple[int, int]:
    """The amount and quantity that fall in a period. Adjoining periods add up exactly."""
    _, start, end, amount, quantity = part
    if since <= start <= end < until:
        return amount, quantity
    if start == end:
        return 0, 0
    length = end - start
    first, last = min(max(since - start, 0), length), min(max(until - start, 0), length)
    return _stretch(amount, first, last, length), _stretch(quantity, first, last, length)


def _stretch(whole: int, first: int, last: int, length: int) -> int:
    # Rounded toward zero, so that a charge and its reversal cancel in every period.
    size = abs(whole) * last // length - abs(whole) * first // length
    return size if whole > 0 else -size


class Balance(NamedTuple):
    """Always `granted = charged + held + available`. None is an unmetered allocation's."""

    granted: int | None
    charged: int
    held: int

    @property
    def available(self) -> int | None:
        return None if self.granted is None else self.granted - self.charged - self.held

    @property
    def is_spent(self) -> bool:
        return self.granted is not None and self.charged >= self.granted
