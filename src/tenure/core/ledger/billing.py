"""Turning runs of batch jobs into ledger entries, quickly enough for a million of them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from tenure.core.amounts import unit_of
from tenure.core.ledger.entries import Entry, Kind, Part
from tenure.core.ledger.jobs import JobRun
from tenure.core.ledger.meter import Line, lines_for
from tenure.core.ledger.tariff import PricedResource, Tariff

Meter = Sequence[Line]
# Parts of entries, each with the id of its resource.
Charges = list[tuple[str, Part]]

# A named tuple's own constructor takes three times as long.
_make = tuple.__new__
_encode = msgspec.json.Encoder(enc_hook=dict).encode
_MOST_SIZES_REMEMBERED = 20_000


class Prices:
    """One cluster's resources. Runs of the same size between two changes of rate share the work."""

    def __init__(self, resources: Sequence[PricedResource]) -> None:
        self._resources = resources
        self._changes = sorted(
            {time for r in resources for rate in r.rates for time in rate[1:] if time is not None}
        )
        self._steady: dict[bytes, list[tuple[str, int, int, int]]] = {}

    def lines(self, run: JobRun, start: int, end: int) -> list[Line]:
        if start >= end:
            return []
        era = bisect_right(self._changes, start)
        if era < len(self._changes) and self._changes[era] < end:
            return lines_for(self._shares(run), start, end)
        key = _encode((run.partition, run.qos, run.amounts, run.models, era))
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

    allocation_id: str | None
    user_id: str | None
    login: str | None


class Bill:
    """The charges of many jobs, to be posted as one entry for each payer and resource."""

    def __init__(self) -> None:
        self._parts: defaultdict[tuple[Payer, str], list[Part]] = defaultdict(list)

    def add(self, payer: Payer, charges: Charges) -> None:
        for resource_id, part in charges:
            self._parts[payer, resource_id].append(part)

    def entries(self, kind: Kind = Kind.CHARGE, reason: str | None = None) -> list[Entry]:
        entries = []
        for ((allocation_id, user_id, login), resource_id), parts in self._parts.items():
            _, first, last, total, used = parts[0]
            for _, start, end, amount, quantity in parts[1:]:
                first, last = start if start < first else first, end if end > last else last
                total, used = total + amount, used + quantity
            about = (user_id, resource_id, used, None, reason, login, parts)
            entries.append(_make(Entry, (allocation_id, kind, total, first, last, *about)))
        return entries

    def refunds(self, now: int, reason: str | None) -> list[Entry]:
        """The entries that give it all back. Dated now, so a statement that was sent stays true."""
        reverse = Bill()
        for key, parts in self._parts.items():
            reverse._parts[key] = [(job, now, now, -amount, -n) for job, _, _, amount, n in parts]
        return reverse.entries(Kind.REFUND, reason)


def reversed_(charges: Charges) -> Charges:
    return [
        (resource_id, (serial, start, end, -amount, -quantity))
        for resource_id, (serial, start, end, amount, quantity) in charges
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
