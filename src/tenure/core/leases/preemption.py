"""Making room for a lease. Nobody is evicted unless it then passes every limit, and is placed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from tenure.core.leases.admission import Admission, Term
from tenure.core.leases.lease import Holding, Lease, counted_amounts
from tenure.core.leases.quota import QuotaStanding
from tenure.core.leases.want import Want
from tenure.core.placement import Placement
from tenure.core.placement.packing import only
from tenure.core.quota.candidates import Victim
from tenure.core.quota.claim import Claim
from tenure.core.quota.eviction import plan_evictions, without
from tenure.core.quota.use import Reason
from tenure.core.refusal import Refusal


class Grant(NamedTuple):
    holding: Holding
    victims: Sequence[Victim] = ()


def is_crowded_out(refusal: Refusal) -> bool:
    """Whether nothing stands in the way but others' use of the hardware or of quota."""
    return refusal.code == "busy" or refusal.details.get("reason") == Reason.QUOTA


def could_evictions_cure(admission: Admission, want: Want, term: Term, refusal: Refusal) -> bool:
    """A refusal may be only of the nodes that happen to be free, such as some with GPUs."""
    return is_crowded_out(refusal) or all(
        map(is_crowded_out, admission.objections_to_ideal(want, term))
    )


def why_hopeless(admission: Admission, want: Want, term: Term) -> Refusal | None:
    """What stands in the way that no release could cure."""
    standing = admission.standing
    if term.start < standing.opens and not standing.is_open_ended:
        # The queue is run when something ends or changes, and an opening is neither.
        return standing.outside_term(term.start, term.end)
    lasting = (r for r in admission.objections_to_ideal(want, term) if not _is_passing(r))
    refusal = next(lasting, None)
    if refusal and isinstance(admission.attempt(want, term._replace(or_later=True)), Refusal):
        return refusal
    return None


def _is_passing(refusal: Refusal) -> bool:
    details = refusal.details
    if refusal.code == "quota":
        return details["reason"] not in (Reason.UNKNOWN, Reason.NEVER)
    return "in_use" in details and details["asked"] <= details["limit"]


def preempt(room: "Room", now: int) -> Grant | None:
    admission, use, term = room.admission, room.quota.use, room.term
    if not room.ideal or not use.could_evict(room.quota.lease.under):
        return None
    claim = room.quota.claim(room.holding(room.ideal))
    victims = plan_evictions(use, claim, room)
    # With no victims, it gains by the delay only what an eviction would have given it.
    if victims is None or not (victims or use.is_any_leaving(claim.under, now, term.start)):
        return None
    with without(use, [victim.claim for victim in victims], room):
        holding = admission.attempt(room.want, term)
    return None if isinstance(holding, Refusal) else Grant(holding, victims)


class Room:
    """The machines, as one want sees them in one term."""

    def __init__(
        self,
        admission: Admission,
        quota: QuotaStanding,
        want: Want,
        term: Term,
        leases: Mapping[str, Lease],
    ) -> None:
        self.admission = admission
        self.quota = quota
        self.want = admission.on_granted_nodes(want)
        self.term = term
        self._leases = leases
        self._calendar = admission.calendar
        self._shape = self.want.shape()
        self._in_the_way: dict[str, bool] = {}

    @cached_property
    def ideal(self) -> Placement | None:
        return self._calendar.ideal(self._shape)

    def holding(self, placement: Placement) -> Holding:
        return Holding(placement, self.term.start, self.term.end)

    def try_out(self) -> tuple[Claim, Collection[str]]:
        assert self.ideal
        placement = self._calendar.place(self._shape, self.term.start, self.term.end)
        if placement and (placement.amounts == self.ideal.amounts or self._may_have(placement)):
            return self.quota.claim(self.holding(placement)), ()
        return self.quota.claim(self.holding(self.ideal)), self._short_types(self.ideal)

    def is_in_the_way(self, claim: Claim) -> bool:
        if claim.id not in self._in_the_way:
            lease = self._leases[claim.id]
            overlaps = claim.start < self.term.end and self.term.start < claim.end
            self._in_the_way[claim.id] = (
                overlaps and self._is_here(lease) and self.could_use(lease.placement)
            )
        return self._in_the_way[claim.id]

    def could_use(self, placement: Placement) -> bool:
        """Whether any of its nodes is of a kind that would serve."""
        if self._shape.parts:
            pods = (part.shape.within(names=placement.nodes) for part in self._shape.parts)
            return any(map(self._calendar.ideal, pods))
        if self.want.jobspec or not placement.nodes:
            return True
        one = replace(self.want, nodes=1).shape().within(names=placement.nodes)
        return bool(self._calendar.ideal(one))

    def vacate(self, claim: Claim) -> None:
        if self._is_here(lease := self._leases[claim.id]):
            self._calendar.free(*lease.blocking)

    def restore(self, claim: Claim) -> None:
        if self._is_here(lease := self._leases[claim.id]):
            self._calendar.hold(*lease.blocking)

    def _may_have(self, placement: Placement) -> bool:
        return all(
            map(is_crowded_out, self.admission.standing.objections(*self.holding(placement)))
        )

    def _is_here(self, lease: Lease) -> bool:
        return lease.cluster_id == self.quota.lease.cluster_id

    def _short_types(self, ideal: Placement) -> Collection[str]:
        """Those that would not fit even alone; failing that, all that it would hold."""
        want, per_node = self.want, self.want.per_node
        if self._shape.parts:
            term = self.term.start, self.term.end
            alone = {type_: only(type_, self._shape) for type_ in ideal.amounts}
            return [t for t in alone if not self._calendar.place(alone[t], *term)] or list(alone)
        if want.is_whole_nodes or not per_node:
            return list(counted_amounts(ideal) if want.is_whole_nodes else ideal.amounts)
        return self.admission.short_types(want, self.term) or list(per_node)
