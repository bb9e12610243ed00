"""A cluster's rules for booking, which keep a lease from being a way round its batch queue."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from typing import Any, NamedTuple

from tenure.core.amounts import NODE, Amounts, describe, in_units, total
from tenure.core.leases.lease import Lease, counted_amounts
from tenure.core.leases.states import State
from tenure.core.placement import FOREVER, Placement
from tenure.core.refusal import Refusal
from tenure.core.timeline import Timeline
from tenure.core.times import iso, show_duration, show_time


class BookingRules(NamedTuple):
    """Each is named as in the site file. A rule with its default value forbids nothing."""

    open: bool = True
    partitions: tuple[str, ...] | None = None
    notice: int = 0
    horizon: int | None = None
    length: int | None = None
    leases_per_user: int | None = None
    share: int | None = None
    approval_above: Amounts | None = None

    def without(self, rules: Collection[str]) -> "BookingRules":
        return self._replace(**{rule: self._field_defaults[rule] for rule in rules})


NO_RULES = BookingRules()


def against(rule: str, message: str, **details: Any) -> Refusal:
    return Refusal("policy", f"{message} (Booking rule: {rule}.)", rule=rule, **details)


@dataclass(frozen=True)
class Booking:
    """The rules, as they bear on one lease now."""

    cluster: str
    rules: BookingRules
    now: int
    zone: tzinfo
    bookable_nodes: int
    # The cluster's open leases.
    leases: Collection[Lease]
    lease: Lease
    # Whether the lease was granted before, and now asks for more time or more hardware.
    is_extension: bool = False
    is_growth: bool = False

    @property
    def opens(self) -> int:
        return self.now + self.rules.notice if self.rules.notice and not self.is_extension else 0

    @property
    def closes(self) -> int:
        return FOREVER if self.rules.horizon is None else self.now + self.rules.horizon

    def outside_term(self, start: int, end: int) -> Refusal | None:
        """What is wrong with the term, whatever is asked for in it."""
        rules, cluster = self.rules, self.cluster
        length = end - (self.lease.start if self.is_extension else start)
        if not rules.open:
            return against("open", f"{cluster} is closed to booking. An administrator can open it.")
        if rules.leases_per_user is not None and self._own_leases >= rules.leases_per_user:
            has = f"{self.lease.policy.user} has {self._own_leases} open on {cluster}"
            return against(
                "leases_per_user", f"Of leases, {has}, and may have {rules.leases_per_user}."
            )
        if start < self.opens:
            message = f"{cluster} needs {show_duration(rules.notice)} of notice."
            return against("notice", message, begins=iso(self.opens))
        if rules.length is not None and length > rules.length and not self.is_growth:
            return against(
                "length", f"A lease of {cluster} lasts at most {show_duration(rules.length)}."
            )
        if end > self.closes and not self.is_growth:
            message = f"{cluster} can be booked only until {show_time(self.closes, self.zone)}."
            return against("horizon", message, ends=iso(self.closes))
        return None

    def objections(self, placement: Placement, start: int, end: int) -> Iterator[Refusal]:
        """Approval comes last, since it is of use only if nothing else is wrong."""
        asked = self._new_nodes(placement)
        if self.rules.share is not None and asked:
            in_use, most = self._booked.peak(start, end), self._most_booked
            if in_use + asked > most:
                yield against(
                    "share",
                    f"{self.rules.share}% of the nodes of {self.cluster} may be booked at once: "
                    f"{in_use} booked + {asked} asked > {most}.",
                    type="node",
                    in_use=in_use,
                    asked=asked,
                    limit=most,
                )
        if refusal := self._unapproved(placement):
            yield refusal

    def first_room(self, placement: Placement, not_before: int, duration: int) -> int | None:
        if self._unapproved(placement):
            return None
        if self.rules.share is None:
            return not_before
        room = self._most_booked - self._new_nodes(placement)
        return None if room < 0 else self._booked.first_room(room, not_before, duration)

    def _unapproved(self, placement: Placement) -> Refusal | None:
        if self.is_extension or not self.rules.approval_above:
            return None
        held, nodes = self._held
        asked = counted_amounts(placement) | {NODE: len(set(placement.nodes) - nodes)}
        for type_, most in self.rules.approval_above.items():
            if asked.get(type_) and asked[type_] + held.get(type_, 0) > most:
                advice = "Ask for it with --request."
                if self.lease.in_slice:
                    advice = "A slice counts as one lease, and cannot be approved."
                return against(
                    "approval_above",
                    f"Above {describe(type_, most)} {type_}, a lease of {self.cluster} needs an "
                    f"administrator's approval. {advice}",
                    type=type_,
                    limit=in_units(type_, most),
                )
        return None

    @cached_property
    def _held(self) -> tuple[Amounts, set[str]]:
        """The amounts and the nodes that the lease has already, with the rest of its slice."""
        held = [self.lease.placement] if self.is_growth else []
        if own := self.lease.in_slice:
            held += [
                other.placement
                for other in self.leases
                if other.in_slice and other.in_slice.slice_id == own.slice_id
                if other.id != self.lease.id and not other.is_over
            ]
        nodes = {node for placement in held for node in placement.nodes}
        return total(map(counted_amounts, held)) | {NODE: len(nodes)}, nodes

    def _new_nodes(self, placement: Placement) -> int:
        held = self.lease.placement.shares if self.is_growth else ()
        return sum(node not in held for node in placement.nodes)

    @property
    def _most_booked(self) -> int:
        return self.bookable_nodes * (self.rules.share or 0) // 100

    @cached_property
    def _booked(self) -> Timeline:
        booked = Timeline()
        for lease in self.leases:
            if lease.user_id and lease.state is not State.WAITING:
                booked.add(lease.since, lease.end, len(lease.placement.nodes))
        return booked

    @cached_property
    def _own_leases(self) -> int:
        if self.is_extension or self.is_growth:
            return 0
        own = (lease for lease in self.leases if lease.user_id == self.lease.user_id)
        return sum(lease.id != self.lease.id and not lease.is_over for lease in own)
