"""Leases in the quota forest: what they claim, and the forest's answers in words."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from tenure.core.amounts import describe, in_units
from tenure.core.leases.lease import Holding, Lease, counted_amounts
from tenure.core.leases.states import EndReason
from tenure.core.quota.candidates import Victim
from tenure.core.quota.claim import Claim, claimed
from tenure.core.quota.forest import LEASES
from tenure.core.quota.node import Ground
from tenure.core.quota.use import Excess, Reason, Use
from tenure.core.refusal import Code, Refusal

_MOST_NODES_NAMED = 8


def claim_of(lease: Lease, holding: Holding | None = None) -> Claim:
    """What the lease claims, or would claim with this holding."""
    # A victim's quota passes to the newcomer, even while its hardware is being cleared.
    has_passed = lease.end_reason is EndReason.PREEMPTED
    placement, start, end = holding or (lease.holding if has_passed else lease.blocking)
    amounts = claimed(counted_amounts(placement))
    if any(share.models for share in placement.shares.values()):
        for type_, counts in placement.models.items():
            amounts |= {f"{type_}:{model.lower()}": count for model, count in counts.items()}
    policy = lease.policy
    return Claim(
        id=lease.id,
        under=lease.under,
        amounts=amounts,
        start=start,
        end=end,
        user=policy.user,
        priority=policy.priority,
        preemptable=policy.is_preemptable,
        beyond_quota=policy.is_beyond_quota,
        is_open_ended=bool(lease.gang),
        is_leaving=lease.is_over,
        admitted=policy.admitted,
        displaced_by=policy.displaced_by,
    )


class QuotaStanding(NamedTuple):
    """The forest's tests of one lease."""

    use: Use
    lease: Lease
    # False when adding to a term in which the lease is already counted.
    counts_as_lease: bool = True
    is_ahead: bool = False

    def claim(self, holding: Holding) -> Claim:
        claim = claim_of(self.lease, holding)
        if self.is_ahead:
            claim = replace(claim, is_ahead=True)
        if self.counts_as_lease:
            return claim
        return replace(claim, amounts={t: n for t, n in claim.amounts.items() if t != LEASES})

    def objections(self, holding: Holding) -> Iterator[Refusal]:
        claim = self.claim(holding)
        if not (first := self.use.objection(claim)):
            return
        if not first.excess:
            problem = self.use.forest.problem_with(claim.under)
            yield Refusal("quota", f"{problem} It takes nothing new.", reason=first.reason.value)
            return
        yield self._refusal(first.reason, first.excess)
        said = {(first.excess.node, first.excess.type)}
        for excess in self.use.excesses(claim):
            if (excess.node, excess.type) not in said:
                said.add((excess.node, excess.type))
                yield self._refusal(excess.test, excess)

    def shrunken_guarantees(self, holding: Holding) -> Iterator[str]:
        """What a lease that is beyond quota takes from others for its term."""
        claim, pinned = self.claim(holding), self.use.pinned
        for leaf, gauge, time, spare in pinned.shortages(claim):
            type_ = gauge.type
            owners = [
                f"{child} ({describe(type_, child.guaranteed[type_])})"
                for node in leaf.path[1 : leaf.path.index(gauge.node) + 1]
                for child in node.children
                if child not in leaf.path
                and child.guaranteed.get(type_, 0) > pinned.load(child, type_, time)
            ]
            more = " and others" * (len(owners) > _MOST_NODES_NAMED)
            yield (
                f"For its term it takes {describe(type_, claim.amounts[type_] - spare)} {type_} "
                f"out of the guarantees of {', '.join(owners[:_MOST_NODES_NAMED])}{more}."
            )

    def _refusal(self, reason: Reason, excess: Excess) -> Refusal:
        test, node, type_, in_use, asked, limit, set_by = excess
        whose = f"{self.lease.policy.user} in {node}" if test is Reason.USER else node
        subject = f"{type_} quota of {whose}"
        refusal = over_limit("quota", subject, type_, in_use, asked, limit)
        refusal.details |= {"reason": reason.value, "node": str(node)}
        if set_by and set_by is not node:
            how = "guaranteed to" if test is Reason.PINNED else "kept by"
            refusal = refusal.adding(f"The rest of {set_by} is in use, or {how} others.")
            if test is Reason.PINNED:
                return refusal.adding("Only a preemptable lease may borrow a guarantee.")
        return refusal


def over_limit(
    code: Code, subject: str, type_: str, in_use: int, asked: int, limit: int
) -> Refusal:
    numbers = {"in_use": in_use, "asked": asked, "limit": limit}
    shown = (describe(type_, number) for number in numbers.values())
    return Refusal(
        code,
        "{}: {} in use + {} asked > {}.".format(subject, *shown),
        type=type_,
        **{name: in_units(type_, number) for name, number in numbers.items()},
    )


def why_evicted(victim: Victim, newcomer: Claim) -> str:
    leaf, type_ = victim.leaf, victim.type
    priorities = f"a higher priority ({newcomer.priority} against {victim.claim.priority})"
    is_for_booking = not (leaf or newcomer.is_open_ended or newcomer.preemptable)
    if victim.claim.is_open_ended and is_for_booking:
        return "pods give way to a lease with a fixed term"
    if not leaf or victim.ground is Ground.PRIORITY:
        return f"it has {priorities}"
    theirs = f"{leaf.tree}/{newcomer.under[leaf.tree]}"
    because = {
        Ground.RECLAIM: f"{theirs} reclaims a guarantee",
        Ground.FAIR: f"{theirs} has had less than its fair share",
        Ground.OUTRANK: f"the newcomer has {priorities}",
    }
    return f"{leaf} borrows {type_}, and {because[victim.ground]}"
