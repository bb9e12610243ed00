"""Finding room for a lease that has no end."""

from collections.abc import Iterator
from contextlib import contextmanager

from tenure.authority.leases.granting import room_for, seek
from tenure.authority.writing import Writing
from tenure.core.leases.admission import Admission, Term, largest
from tenure.core.leases.lease import CLEARING_TIME, Holding, Lease
from tenure.core.leases.preemption import Grant, is_crowded_out
from tenure.core.leases.tallies import ClusterTally
from tenure.core.leases.want import Want
from tenure.core.placement import FOREVER, Calendar
from tenure.core.quota.eviction import without
from tenure.core.refusal import Refusal
from tenure.core.times import DAY

_SHORTEST_RUN = 10
# Past the end of any lease that has one.
_HORIZON = 120 * 366 * DAY


def seek_open_ended(
    tx: Writing, lease: Lease, admission: Admission, want: Want, term: Term
) -> Grant | Refusal:
    """For ever if it can be; else until a later lease needs the room; else by evicting."""
    assert lease.gang
    found = admission.attempt(want, term)
    if isinstance(found, Holding):
        return Grant(found)
    if not is_crowded_out(found):
        return found
    terms = [term]
    if lease.policy.is_preemptable:
        notice = max(tx.forest.grace(lease.under), lease.gang.notice)
        terms.append(Term(term.start, max(2 * notice, _SHORTEST_RUN)))
        if isinstance(briefly := admission.attempt(want, terms[-1]), Holding):
            return Grant(briefly._replace(end=latest_end(admission, briefly)))
    if not lease.gang.may_preempt:
        return found
    with _without_those_leaving(tx, lease.cluster_id, admission.calendar):
        for tried in terms:
            if isinstance(grant := seek(tx, lease, admission, want, tried), Grant):
                room = room_for(tx, lease, admission, want, tried)
                with without(room.quota.use, [victim.claim for victim in grant.victims], room):
                    end = latest_end(admission, grant.holding)
                # With no victims of its own, it waits until those of others have gone.
                return (
                    Grant(grant.holding._replace(end=end), grant.victims)
                    if grant.victims
                    else found
                )
    return found


def latest_end(admission: Admission, holding: Holding) -> int:
    """For how long the placement, which is allowed until its end, could be kept."""
    placement, _, end = holding
    if end >= FOREVER:
        return FOREVER
    taken_at = admission.calendar.free_until(placement, end)

    def is_allowed(more: int) -> bool:
        return not any(
            map(is_crowded_out, admission.standing.objections(placement, end, end + more))
        )

    if taken_at >= FOREVER and is_allowed(FOREVER - end):
        return FOREVER
    return end + largest(min(taken_at - end, _HORIZON), is_allowed)


@contextmanager
def _without_those_leaving(tx: Writing, cluster_id: str, calendar: Calendar) -> Iterator[None]:
    """Room that is about to come free is not made a second time."""
    leaving = [
        lease.blocking
        for lease in tx.tally(ClusterTally, cluster_id).ending.values()
        if lease.gang and tx.now < lease.end + CLEARING_TIME
    ]
    for holding in leaving:
        calendar.free(*holding)
    try:
        yield
    finally:
        for holding in leaving:
            calendar.hold(*holding)
