"""Turning runs of batch jobs into ledger entries, quickly enough for a million of them."""

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from tenure.core.amounts import unit_of
from tenure.core.ledger.entries import Entry, Kind
from tenure.core.ledger.jobs import JobRun
from tenure.core.ledger.meter import PARTS, Line, between, exact_cost, lines_for
from tenure.core.ledger.tariff import PricedResource, Tariff

Meter = Sequence[Line]

# A named tuple's own constructor takes three times as long.
_make = tuple.__new__
_CHARGE = Kind.CHARGE
_MOST_SIZES_REMEMBERED = 20_000


class Prices:
    """One cluster's resources. Runs of the same size between two changes of rate share the work."""

    def __init__(self, resources: Sequence[PricedResource]) -> None:
        self._resources = resources
        self._changes = sorted(
            {time for r in resources for rate in r.rates for time in rate[1:] if time is not None}
        )
        self._steady: dict[Hashable, list[tuple[str, int, int, int]]] = {}

    def lines(self, run: JobRun, size: Hashable, start: int, end: int) -> list[Line]:
        """`size` is equal for runs whose amounts and models are."""
        if start >= end:
            return []
        era = bisect_right(self._changes, start)
        if era < len(self._changes) and self._changes[era] < end:
            return lines_for(self._shares(run), start, end)
        key = (run.partition, run.qos, size, era)
        if (steady := self._steady.get(key)) is None:
            if len(self._steady) > _MOST_SIZES_REMEMBERED:
                self._steady.clear()
            steady = self._steady[key] = [
                (resource.id, amount, unit_of(resource.type), resource.rate_at(start) or 0)
                for resource, amount in self._shares(run)
            ]
        return [_make(Line, (id_, start, end, n, unit, rate)) for id_, n, unit, rate in steady]

    def _shares(self, run: JobRun) -> Sequence[tuple[PricedResource, int]]:
        tariff = Tariff.select(self._resources, run.partition, run.qos)
        return tariff.divide(run.amounts, run.models)


class Payer(NamedTuple):
    """Whom a run's entries name. The login stands in for a user who is not known."""

    allocation_id: str
    user_id: str | None
    login: str | None
    job_serial: int

    def charges(self, lines: Iterable[Line], exact_before: int = 0) -> list[Entry]:
        """What each line adds to the run's running total, which alone is rounded."""
        allocation_id, user_id, login, serial = self
        entries, exact = [], exact_before
        for line in lines:
            posted = exact // PARTS
            exact += line.exact_cost
            charge = (
                allocation_id,
                _CHARGE,
                exact // PARTS - posted,
                line.start,
                line.end,
                user_id,
            )
            about = (line.resource_id, line.quantity, None, None, serial, login)
            entries.append(_make(Entry, charge + about))
        return entries

    def cut(self, meter: Meter, until: int) -> tuple[Meter, list[Entry]]:
        """The meter up to a time, and the entries that take back the rest."""
        kept = between(meter, 0, until)
        rest = between(meter, until, max((line.end for line in meter), default=until))
        return kept, reversed_(self.charges(rest, exact_cost(kept)))


def reversed_(entries: Iterable[Entry]) -> list[Entry]:
    return [e._replace(amount=-e.amount, quantity=-e.quantity) for e in entries]


def refunds(charges: Iterable[Entry], now: int, reason: str | None) -> list[Entry]:
    """Dated now, so that a statement that was sent stays true."""
    return [
        entry._replace(kind=Kind.REFUND, start=now, end=now, reason=reason)
        for entry in reversed_(charges)
    ]


def extended(meter: Meter, more: Meter) -> Meter:
    """Both, with lines that continue each other joined, so that polling does not lengthen it."""
    joined = list(meter)
    for line in more:
        for place, earlier in enumerate(joined):
            if (
                earlier.end == line.start
                and earlier._replace(start=line.start, end=line.end) == line
            ):
                joined[place] = earlier._replace(end=line.end)
                break
        else:
            joined.append(line)
    return joined
