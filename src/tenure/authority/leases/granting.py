"""From a lease that is asked for to one that is granted, evicting others where it may."""

from msgspec.structs import replace

from tenure.authority.leases.back_end import is_driven, reserves_in_slurm
from tenure.authority.leases.saving import save_lease
from tenure.authority.leases.showing import describe_holding
from tenure.authority.leases.standing import calendar_of, quota_standing
from tenure.authority.writing import Writing
from tenure.core.leases.admission import Admission, Term
from tenure.core.leases.lease import Lease
from tenure.core.leases.preemption import Grant, Room, could_evictions_cure, preempt
from tenure.core.leases.quota import claim_of, why_evicted
from tenure.core.leases.reservations import partition_of
from tenure.core.leases.states import EndReason
from tenure.core.leases.tallies import ClusterTally, QuotaTally
from tenure.core.leases.want import Want
from tenure.core.refusal import Refusal
from tenure.store.tables import clusters


def seek(
    tx: Writing, lease: Lease, admission: Admission, want: Want, term: Term
) -> Grant | Refusal:
    """Nothing is changed. Preemption is tried only if it could begin the lease sooner."""
    found = admission.attempt(want, term)
    if isinstance(found, Refusal):
        may_evict = _has_borrowers(tx, lease) and could_evictions_cure(admission, want, term, found)
        return (_with_evictions(tx, lease, admission, want, term) if may_evict else None) or found
    if found.start > term.start + tx.forest.grace(lease.under) and _has_borrowers(tx, lease):
        return _with_evictions(tx, lease, admission, want, term) or Grant(found)
    return Grant(found)


def room_for(tx: Writing, lease: Lease, admission: Admission, want: Want, term: Term) -> Room:
    is_firm = not (lease.gang or lease.policy.is_preemptable)
    is_ahead = is_firm and term.start > tx.now + tx.forest.grace(lease.under)
    return Room(
        admission,
        quota_standing(tx, lease)._replace(is_ahead=is_ahead),
        want,
        term,
        tx.index.leases,
    )


def take_up(
    tx: Writing, lease: Lease, want: Want, grant: Grant, action: str, **details: object
) -> Lease:
    """The lease first, since a new one's serial is that of the next journal entry."""
    cluster, holding = tx.get(clusters, lease.cluster_id), grant.holding
    if lease.gang:
        details["owner"] = lease.gang.owner
    if lease.policy.is_beyond_quota:
        for note in quota_standing(tx, lease).shrunken_guarantees(holding):
            lease = lease.noting(note)
    lease = lease.granted(holding, tx.next_seq)
    if reserves_in_slurm(cluster):
        graph = calendar_of(tx, cluster.id).graph
        lease = replace(lease, job_partition=partition_of(graph, lease.placement.nodes[0]))
    if want.is_rounded_up:
        who = "Slurm" if reserves_in_slurm(cluster) else cluster.name
        lease = lease.noting(f"{who} reserves whole nodes, so it holds and pays for all of each.")
    if lease.gang and lease.policy.eviction:
        lease = lease.noting(f"A later lease needs its room from {tx.show(lease.end)}.")
    if lease.start <= tx.now and not lease.is_ticket:
        lease = lease.started(needs_set_up=is_driven(cluster))
    if grant.victims and tx.now < lease.start == tx.now + tx.forest.grace(lease.under):
        lease = lease.noting("It starts when the grace period of those that it preempts is over.")
    if grant.victims:
        ids = sorted(victim.claim.id for victim in grant.victims)
        lease, details["preempts"] = lease.with_policy(preempts=tuple(ids)), ids
    lease = save_lease(tx, lease, action, details | describe_holding(holding))
    for victim in grant.victims:
        evict(tx, victim.claim.id, lease.start, why_evicted(victim, claim_of(lease)), lease)
    return lease


def evict(tx: Writing, id_: str, time: int, why: str, by: Lease | None = None) -> None:
    lease = tx.index.leases[id_]
    if by:
        displacers = lease.policy.displaced_by | by.policy.displaced_by | {by.id}
        lease = lease.with_policy(displaced_by=frozenset(displacers))
    note = f"Preempted{f' by lease {by.id}' if by else ''} from {tx.show(time)}: {why}."
    if lease.policy.queued:
        note += " The rest of its term is queued from then."
    lease = lease.evicted(time, by.id if by else None).noting(note)
    if lease.end <= max(tx.now, lease.start):
        lease = lease.ended(tx.now, EndReason.PREEMPTED)
    save_lease(tx, lease, "lease.preempt", {"by": by.id if by else None, "why": why})


def _has_borrowers(tx: Writing, lease: Lease) -> bool:
    """Whether there is anyone whom it might evict."""
    if lease.under:
        return tx.tally(QuotaTally).use.could_evict(lease.under)
    return bool(tx.tally(ClusterTally, lease.cluster_id).preemptable_leases)


def _with_evictions(
    tx: Writing, lease: Lease, admission: Admission, want: Want, term: Term
) -> Grant | None:
    """A lease that is to begin at once begins when its victims' grace is over."""
    start = max(term.start, tx.now + tx.forest.grace(lease.under))
    end = term.end if term.keeps_end else start + term.duration
    if start >= end or (start > term.start > tx.now):
        return None
    return preempt(room_for(tx, lease, admission, want, Term(start, end - start)), tx.now)
