"""Maintenance windows. Each is a holding in the calendar, which the exempt see through."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tenure.core.leases.foreign import ForeignUse
from tenure.core.leases.lease import Lease
from tenure.core.placement import BEST_FIT, FOREVER, Calendar, Placement, Policy, Shape


class Window(NamedTuple):
    id: str
    nodes: tuple[str, ...]
    start: int
    end: int
    # The ids of those who are exempt.
    allocations: frozenset[str] = frozenset()
    users: frozenset[str] = frozenset()

    @property
    def use(self) -> ForeignUse:
        return ForeignUse.of_nodes(f"maintenance {self.id}", self.nodes, self.start, self.end)

    def exempts(self, lease: Lease) -> bool:
        return lease.allocation_id in self.allocations or lease.user_id in self.users


class ExemptCalendar(Calendar):
    """The same calendar, with some windows lifted for as long as each question takes."""

    def __init__(self, calendar: Calendar, windows: Sequence[Window]) -> None:
        vars(self).update(vars(calendar))
        self._holdings = [window.use.holding for window in windows]

    def place(
        self, shape: Shape, start: int, end: int, policy: Policy = BEST_FIT
    ) -> Placement | None:
        with self._lifted():
            return super().place(shape, start, end, policy)

    def earliest(
        self,
        shape: Shape,
        not_before: int,
        duration: int,
        latest_start: int = FOREVER,
        policy: Policy = BEST_FIT,
    ) -> tuple[int, Placement] | None:
        with self._lifted():
            return super().earliest(shape, not_before, duration, latest_start, policy)

    def free_until(self, placement: Placement, start: int) -> int:
        with self._lifted():
            return super().free_until(placement, start)

    @contextmanager
    def _lifted(self) -> Iterator[None]:
        for holding in self._holdings:
            self.free(*holding)
        try:
            yield
        finally:
            for holding in self._holdings:
                self.hold(*holding)
