"""Which resource pays for what, and at which rate when."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from tenure.core.amounts import Amounts

Models = Mapping[str, Amounts]


class Rate(NamedTuple):
    """Millionths of an SU per unit-hour, between two times. None is no bound."""

    rate: int
    start: int | None
    end: int | None


class PricedResource(NamedTuple):
    id: str
    type: str
    partition: str | None
    qos: str | None
    model: str | None
    # In the order in which they were set.
    rates: tuple[Rate, ...]

    def rate_at(self, time: int) -> int | None:
        """Among the rates in force the latest start wins, and then the one set last."""
        in_force = [
            (rate.start or 0, order, rate.rate)
            for order, rate in enumerate(self.rates)
            if (rate.start or 0) <= time and (rate.end is None or time < rate.end)
        ]
        return max(in_force)[2] if in_force else None

    def stretches(self, start: int, end: int) -> Iterator[tuple[int, int, int]]:
        """(from, to, rate), split wherever a rate starts or ends. Without a rate it is free."""
        edges = {t for rate in self.rates for t in rate[1:] if t is not None and start < t < end}
        for first, last in pairwise((start, *sorted(edges), end)):
            yield first, last, self.rate_at(first) or 0

    def known_from(self, time: int) -> "PricedResource":
        """Without the rates that can never apply again."""
        lasting = [r.start or 0 for r in self.rates if r.end is None and (r.start or 0) <= time]
        superseded_before = max(lasting, default=0)
        live = tuple(
            rate
            for rate in self.rates
            if (rate.start or 0) >= superseded_before and (rate.end is None or rate.end > time)
        )
        return self._replace(rates=live)


class Tariff(tuple[PricedResource, ...]):
    """The resources that apply in one partition with one QOS, the most specific first."""

    @classmethod
    def select(
        cls, resources: Iterable[PricedResource], partition: str | None, qos: str | None = None
    ) -> "Tariff":
        applying = (
            r for r in resources if r.partition in (None, partition) and r.qos in (None, qos)
        )
        return cls(sorted(applying, key=lambda r: (not r.partition, not r.qos, not r.model)))

    def divide(self, amounts: Amounts, models: Models) -> Sequence[tuple[PricedResource, int]]:
        """Each amount goes to the first resource that covers it, and to no other."""
        left = dict(amounts)
        models_taken = set()
        shares = []
        for resource in self:
            share = left.get(resource.type, 0)
            if resource.model is not None:
                if (resource.type, resource.model) in models_taken:
                    continue
                models_taken.add((resource.type, resource.model))
                share = min(share, models.get(resource.type, {}).get(resource.model, 0))
            if share:
                left[resource.type] -= share
                shares.append((resource, share))
        return shares
