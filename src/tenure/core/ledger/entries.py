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
    job_serial: int | None = None
    # Whose use it was, as reported, if that is no user.
    login: str | None = None

    def share(self, start: int, end: int) -> tuple[int, int]:
        """The amount and quantity that fall in a period. Adjoining periods add up exactly."""
        if self.start == self.end:
            return (self.amount, self.quantity) if start <= self.start < end else (0, 0)
        return (
            self._part(self.amount, end) - self._part(self.amount, start),
            self._part(self.quantity, end) - self._part(self.quantity, start),
        )

    def _part(self, whole: int, until: int) -> int:
        # Rounded toward zero, so that an entry and its reversal cancel in every period.
        length = self.end - self.start
        part = abs(whole) * min(max(until - self.start, 0), length) // length
        return part if whole > 0 else -part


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
