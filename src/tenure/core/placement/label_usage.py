"""Which labels are held when. Only a label that has been held takes any room."""

from collections.abc import Mapping, Sequence

from tenure.core.placement import bits
from tenure.core.placement.placement import Placement
from tenure.core.placement.pools import Label, Pool
from tenure.core.placement.shape import Entry
from tenure.core.placement.timeline import FOREVER
from tenure.core.placement.usage import Usage
from tenure.core.placement.use import IDLE, Use

_WHOLE = Use(1)


class LabelUsage:
    def __init__(self, pools: Mapping[str, Pool]) -> None:
        self._pools = pools
        self.usage = Usage(0)
        # A label becomes an element of the usage when it is first held.
        self._elements: dict[Label, int] = {}
        self._places: list[tuple[str, int | None]] = []

    def claims(self, placement: Placement) -> list[tuple[int, Use]]:
        return [(self._element(label), _WHOLE) for label in placement.labels]

    def _element(self, label: Label) -> int:
        if label not in self._elements:
            pool = self._pools.get(label.pool)
            self._elements[label] = self.usage.add_element()
            self._places.append((label.pool, pool.number_of(label.value) if pool else None))
        return self._elements[label]

    def choose(self, asked: Sequence[Entry], term: tuple[int, int] | None) -> list[Label] | None:
        """Those that are named, and else the lowest that are free. With no term, none is held."""
        held = self.usage.taken.during(*term) if term else 0
        taken = {self._places[element] for element in bits.members(held)}
        chosen = []
        for entry in sorted(asked, key=lambda entry: not entry.value):
            if not (pool := self._pools.get(entry.pool)) or pool.type != entry.type:
                return None
            numbers = [pool.number_of(entry.value)] if entry.value else pool.numbers()
            number = next((n for n in numbers if (pool.name, n) not in taken), None)
            if number is None:
                return None
            taken.add((pool.name, number))
            chosen.append(pool.label(number))
        return chosen

    def free_until(self, placement: Placement, start: int) -> int:
        steps = (
            step
            for element, _ in self.claims(placement)
            for step in self.usage.steps(element, start, FOREVER)
        )
        return min((since for since, _, use in steps if use is not IDLE), default=FOREVER)
