"""Every limit on one member of one allocation, and the test of a lease against them all."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import NamedTuple

from tenure.core.leases.booking import Booking
from tenure.core.leases.delegated import Delegated
from tenure.core.leases.lease import HELD_AHEAD, Holding, shares_of
from tenure.core.leases.quota import QuotaStanding, over_limit
from tenure.core.ledger.meter import PARTS, UNIT_MINUTE, Line, exact_cost, lines_for
from tenure.core.ledger.money import plain_su, show_su
from tenure.core.ledger.tariff import Tariff
from tenure.core.placement import FOREVER, Placement
from tenure.core.refusal import Code, Refusal
from tenure.core.timeline import Timeline
from tenure.core.times import iso, show_time


class Span(NamedTuple):
    """When an allocation, or a membership of it, is in force."""

    code: Code
    subject: str
    start: int | None
    end: int | None


class Ceiling(NamedTuple):
    """A grant's limit on a resource at any one moment."""

    subject: str
    resource_id: str
    type: str
    limit: int
    use: Timeline


class Allowance(NamedTuple):
    """A limit on a resource's quantity in all."""

    subject: str
    resource_id: str
    limit: int
    used: int


class Purse(NamedTuple):
    """A limit in service units: an allocation's budget, or a member's cap."""

    subject: str
    available: int
    is_spent: bool = False


@dataclass(frozen=True)
class Standing:
    allocation: str
    zone: tzinfo
    spans: Sequence[Span]
    tariff: Tariff
    # The names, by id, of the resources that have a rate and are not granted.
    ungranted: Mapping[str, str]
    allowances: Sequence[Allowance]
    purses: Sequence[Purse]
    ceilings: Sequence[Ceiling]
    # None for a lease in no quota tree.
    quota: QuotaStanding | None
    # For a change to a lease: its exact cost so far, whose fraction may tip the rounding.
    cost_so_far: int = 0
    # It need only begin within the spans, and afford what is held ahead.
    is_open_ended: bool = False
    # None where the cluster has no rules, or they do not bear on this.
    booking: Booking | None = None
    # None unless the allocation is a partner on the cluster.
    delegated: Delegated | None = None

    @property
    def opens(self) -> int:
        starts = [span.start or 0 for span in self.spans]
        return max([*starts, self.booking.opens if self.booking else 0])

    @property
    def closes(self) -> int:
        if self.is_open_ended:
            return FOREVER
        ends = [span.end for span in self.spans if span.end is not None]
        return min([*ends, self.booking.closes if self.booking else FOREVER])

    @property
    def ungranted_types(self) -> Collection[str]:
        return [r.type for r in self.tariff if r.id in self.ungranted and r.model is None]

    def objection(self, placement: Placement, start: int, end: int) -> Refusal | None:
        return next(self.objections(placement, start, end), None)

    def objections(self, placement: Placement, start: int, end: int) -> Iterator[Refusal]:
        """The limits broken: term, grant, budget, what is in use at once, then booking rules."""
        if refusal := self.outside_term(start, end):
            yield refusal
        paid_until = min(end, start + HELD_AHEAD) if self.is_open_ended else end
        lines = lines_for(shares_of(placement, self.tariff), start, paid_until)
        for test in (self._not_granted, self._over_allowance, self._over_budget):
            if refusal := test(lines):
                yield refusal
        for (subject, _, type_, limit, use), asked in self._asked_of_ceilings(placement):
            if use.exceeds(limit - asked, start, end):
                yield over_limit("grant", subject, type_, use.peak(start, end), asked, limit)
        if self.delegated and (refusal := self.delegated.objection(placement, start, end)):
            yield refusal
        if self.quota:
            yield from self.quota.objections(Holding(placement, start, end))
        if self.booking:
            yield from self.booking.objections(placement, start, end)

    def first_room(self, placement: Placement, not_before: int, duration: int) -> int | None:
        """A time before which some ceiling is sure to object; None if one always will."""
        start = (
            self.booking.first_room(placement, not_before, duration) if self.booking else not_before
        )
        if start is None:
            return None
        for ceiling, asked in self._asked_of_ceilings(placement):
            if asked > ceiling.limit:
                return None
            start = ceiling.use.first_room(ceiling.limit - asked, start, duration)
        if not self.quota:
            return start
        return self.quota.use.first_room(
            self.quota.claim(Holding(placement, start, start + duration))
        )

    def outside_term(self, start: int, end: int) -> Refusal | None:
        for code, subject, opens, closes in self.spans:
            if opens is not None and start < opens:
                return Refusal(code, f"{subject} begins {self._show(opens)}.", begins=iso(opens))
            if closes is not None and self.is_open_ended:
                if start >= closes:
                    return Refusal(code, f"{subject} ended {self._show(closes)}.", ends=iso(closes))
            elif closes is not None and end > closes:
                ends = f"ends {self._show(closes)}, and the lease would end {self._show(end)}"
                return Refusal(code, f"{subject} {ends}.", ends=iso(closes))
        return self.booking.outside_term(start, end) if self.booking else None

    def _not_granted(self, lines: Sequence[Line]) -> Refusal | None:
        for line in lines:
            if resource := self.ungranted.get(line.resource_id):
                return Refusal(
                    "grant",
                    f"{self.allocation} has no grant of {resource}. An administrator can add one.",
                    resource=resource,
                )
        return None

    def _over_allowance(self, lines: Sequence[Line]) -> Refusal | None:
        for subject, resource_id, limit, used in self.allowances:
            asked = sum(line.quantity for line in lines if line.resource_id == resource_id)
            if asked and used + asked > limit:
                used, asked, limit = (-(-n // UNIT_MINUTE) for n in (used, asked, limit))
                return Refusal(
                    "grant",
                    f"{subject}: {used:,} minutes used or held + {asked:,} asked > {limit:,}.",
                    minutes_used=used,
                    minutes_asked=asked,
                    minutes=limit,
                )
        return None

    def _over_budget(self, lines: Sequence[Line]) -> Refusal | None:
        price = (self.cost_so_far % PARTS + exact_cost(lines)) // PARTS
        for subject, available, is_spent in self.purses:
            if is_spent or price > max(available, 0):
                state = "it is spent" if is_spent else f"only {show_su(available)} are available"
                what = "an hour of this" if self.is_open_ended else "this"
                return Refusal(
                    "budget",
                    f"{subject}: {what} costs {show_su(price)}, and {state}.",
                    price=plain_su(price),
                    available=plain_su(available),
                )
        return None

    def _asked_of_ceilings(self, placement: Placement) -> Iterator[tuple[Ceiling, int]]:
        if not self.ceilings:
            return
        by_resource = {resource.id: n for resource, n in shares_of(placement, self.tariff)}
        for ceiling in self.ceilings:
            if asked := by_resource.get(ceiling.resource_id):
                yield ceiling, asked

    def _show(self, time: int) -> str:
        return show_time(time, self.zone)
