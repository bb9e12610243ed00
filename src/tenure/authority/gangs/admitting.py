"""New leases for pods: granted, queued or adopted."""

from collections.abc import Sequence

from msgspec.structs import replace

from tenure.authority.leases.granting import take_up
from tenure.authority.leases.queueing import application_of, run_queue, why_not_allowed
from tenure.authority.leases.saving import save_lease
from tenure.authority.leases.showing import describe_holding
from tenure.authority.leases.standing import quota_standing
from tenure.authority.resources.pricing import priced_resources
from tenure.authority.writing import Writing
from tenure.core.gangs.gang import Gang
from tenure.core.gangs.plan import Adoption, Application, Terms
from tenure.core.leases.lease import Holding, Lease
from tenure.core.leases.policy import LeasePolicy, Queued
from tenure.core.leases.preemption import Grant
from tenure.core.leases.states import State
from tenure.core.leases.tallies import QueueTally
from tenure.core.leases.want import Want
from tenure.core.ledger.tariff import Tariff
from tenure.core.placement import FOREVER, Shape
from tenure.core.quota.moment import Moment
from tenure.store.tables import allocations


def admit(tx: Writing, cluster_id: str, applications: Sequence[Application]) -> list[Lease]:
    """Every open lease of the cluster that this changed."""
    has_queued = False
    for application in applications:
        if not tx.row(allocations, id=application.terms.allocation_id):
            continue
        if application.waiting:
            _ask_again(tx, application, application.waiting)
            has_queued = True
            continue
        lease = _new_lease(tx, cluster_id, application.gang, application.terms, tx.now)
        lease = _asking_for(lease, application)
        if not _grant_at_once(tx, lease):
            details = {"owner": application.gang.owner, "asks": str(Want(jobspec=lease.shape))}
            save_lease(tx, lease, "lease.queue", details)
            has_queued = True
    if has_queued:
        run_queue(tx)
    ids = dict.fromkeys(e["lease_id"] for e in tx.entries if e["cluster_id"] == cluster_id)
    return [tx.index.leases[id_] for id_ in ids if id_ in tx.index.leases]


def adopt(tx: Writing, cluster_id: str, adoption: Adoption) -> None:
    if not tx.row(allocations, id=adoption.terms.allocation_id):
        return
    first, *later = adoption.holdings
    lease = _new_lease(tx, cluster_id, adoption.gang, adoption.terms, first.start)
    priced = priced_resources(tx, cluster_id, lease.allocation_id)
    tariff = Tariff.select((resource.known_from(first.start) for resource in priced), None)
    lease = replace(lease, state=State.ACTIVE, is_set_up=True, end=FOREVER, tariff=tariff)
    for placement, start, _ in (first, *later):
        lease = lease.holding_instead(placement, start)
    lease = lease.with_policy(admitted=tx.next_seq).noting(adoption.note)
    held = describe_holding(Holding(lease.placement, lease.start, FOREVER))
    save_lease(tx, lease, "lease.adopt", {"owner": adoption.gang.owner, **held})


def _new_lease(tx: Writing, cluster_id: str, gang: Gang, terms: Terms, start: int) -> Lease:
    allocation = tx.get(allocations, terms.allocation_id)
    under, most = tx.forest.with_defaults(allocation.quota), allocation.max_priority
    priority = terms.priority if most is None else min(terms.priority, most)
    return Lease(
        id=f"L{tx.next_seq}",
        serial=tx.next_seq,
        cluster_id=cluster_id,
        allocation_id=allocation.id,
        user_id=None,
        partition=None,
        state=State.WAITING,
        start=start,
        end=start,
        since=start,
        posted_until=start,
        shape=Shape(()),
        under=under,
        tariff=Tariff(),
        policy=LeasePolicy(
            priority=priority + tx.forest.priority_offset(under),
            is_preemptable=terms.is_preemptable,
        ),
        gang=gang,
    )


def _asking_for(lease: Lease, application: Application) -> Lease:
    queued = Queued(Want(jobspec=application.shape), application.arrival, FOREVER)
    policy = replace(lease.policy, queued=queued, is_preemptable=application.terms.is_preemptable)
    return replace(lease, gang=application.gang, shape=application.shape, policy=policy)


def _ask_again(tx: Writing, application: Application, seen: Lease) -> None:
    tx.tally(QueueTally)
    if (lease := tx.index.leases.get(seen.id)) and lease.version == seen.version:
        details = {"owner": application.gang.owner, "asks": str(Want(jobspec=application.shape))}
        save_lease(tx, _asking_for(lease, application), "lease.queue", details)


def _grant_at_once(tx: Writing, waiting: Lease) -> bool:
    """Only where the queue would do the same: nothing waits, and it neither borrows nor evicts."""
    if tx.tally(QueueTally).queue or why_not_allowed(tx, waiting):
        return False
    lease, admission, want, term = application_of(tx, waiting)
    if not isinstance(holding := admission.attempt(want, term), Holding):
        return False
    if lease.under:
        quota = quota_standing(tx, lease)
        if Moment(quota.use, quota.claim(holding), tx.now).is_borrower():
            return False
    take_up(tx, lease, want, Grant(holding), "lease.create")
    return True
