"""Entries of the ledger. It only grows: a correction is a new entry."""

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
