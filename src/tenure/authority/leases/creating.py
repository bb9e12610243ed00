"""Granting a lease."""

import re
from operator import attrgetter

from msgspec.structs import replace
from sqlalchemy import func, select

from tenure.authority import access
from tenure.authority.booking import bookable_partitions
from tenure.authority.handlers import handler
from tenure.authority.leases.granting import seek, take_up
from tenure.authority.leases.parties import allocation_and_user, cluster_for
from tenure.authority.leases.queueing import admit_if_it_fits
from tenure.authority.leases.saving import save_lease
from tenure.authority.leases.showing import reply_for
from tenure.authority.leases.standing import admission_for, calendar_of, check_may_lease, tariff_for
from tenure.authority.leases.wants import confined, partition_for, want_of
from tenure.authority.reading import Record
from tenure.authority.records import check_order
from tenure.authority.writing import Writing
from tenure.contract import leases as contract
from tenure.core.leases.admission import Admission, Term
from tenure.core.leases.booking import BookingRules
from tenure.core.leases.lease import Lease
from tenure.core.leases.policy import LeasePolicy, Queued
from tenure.core.leases.preemption import Grant, why_hopeless
from tenure.core.leases.states import EndReason, State
from tenure.core.leases.want import Want
from tenure.core.ledger.money import parse_su, plain_su, show_su
from tenure.core.placement import Calendar
from tenure.core.quota.forest import Under
from tenure.core.refusal import Refusal, invalid, quoted
from tenure.core.times import DAY, MINUTE, iso
from tenure.formats.places import parsed
from tenure.formats.times import MAX_DURATION, parse_duration
from tenure.store.lease_rows import lease_of
from tenure.store.tables import journal, leases

# A start that has just passed, as a time typed to the minute has, means now.
_GRACE = MINUTE
MAX_NOTICE = 100 * 366 * DAY


@handler
def create_lease(tx: Writing, request: contract.CreateLease) -> contract.Lease:
    lease, want, term = drafted(tx, request, BookingRules._fields if request.beyond_policy else ())
    if request.queue:
        lease = _enqueue(tx, lease, want, term)
    else:
        lease = grant_lease(tx, lease, want, term, adopt=request.adopt)
    if request.max_price is not None:
        _check_price(lease, request)
    reply = reply_for(tx, lease)
    return reply.model_copy(update={"id": None}) if request.dry_run else reply


def _check_price(lease: Lease, request: contract.CreateLease) -> None:
    if request.queue:
        raise invalid("max_price: A lease that may wait has no price yet.")
    if lease.price > (most := parsed("max_price", parse_su, request.max_price)):
        raise Refusal(
            "conflict",
            f"It now costs {show_su(lease.price)}, more than the {show_su(most)} agreed to.",
            price=plain_su(lease.price),
        )


def drafted(
    tx: Writing, request: contract.CreateLease, waived: tuple[str, ...] = ()
) -> tuple[Lease, Want, Term]:
    """The lease as it is asked for, free of these booking rules. Nothing is changed yet."""
    allocation, user = allocation_and_user(tx, request)
    check_may_lease(tx, allocation, user)
    cluster = cluster_for(tx, request, allocation)
    calendar = calendar_of(tx, cluster.id)
    want, stated_duration = want_of(request, cluster, calendar.graph)
    named = request.partition
    if "partitions" not in waived:
        named = _partition_to_book(tx, want, named, cluster, allocation, calendar)
    partition = partition_for(tx, want, named, cluster, allocation, calendar)
    want = confined(tx, want, partition, cluster.id, calendar.graph)
    term = term_of(tx, request, stated_duration)
    under = tx.forest.with_defaults(allocation.quota)
    lease = Lease(
        id=_new_id(tx, request.id),
        serial=tx.next_seq,
        cluster_id=cluster.id,
        allocation_id=allocation.id,
        user_id=user.id,
        partition=partition,
        start=term.start,
        end=term.start + term.duration,
        since=term.start,
        posted_until=term.start,
        shape=want.shape(),
        under=under,
        tariff=tariff_for(tx, cluster.id, allocation.id, partition),
        is_shared=request.shared,
        is_ticket=request.ticket,
        policy=replace(_policy(tx, request, allocation, user, under), waived=waived),
    )
    if request.id and (row := tx.execute(leases.select().filter_by(id=request.id)).first()):
        lease = _resumed(tx, lease_of(row), lease)
    return lease, want, term


def grant_lease(tx: Writing, lease: Lease, want: Want, term: Term, *, adopt: bool = False) -> Lease:
    if adopt:
        holding = admission_for(tx, lease, is_repair=True).regardless(want, term)
        if isinstance(holding, Refusal):
            raise holding
        lease, grant = lease.noting("It was adopted, whatever the limits."), Grant(holding)
    else:
        grant = quote(tx, lease, want, term)
    return take_up(tx, lease, want, grant, "lease.create", user=lease.policy.user)


def quote(tx: Writing, lease: Lease, want: Want, term: Term) -> Grant:
    """What it would be given. Nothing is changed."""
    admission = admission_for(tx, lease)
    if isinstance(answer := seek(tx, lease, admission, want, term), Refusal):
        raise _with_remedies(tx, lease, admission, answer, want, term)
    return answer


def _partition_to_book(
    tx: Writing,
    want: Want,
    named: str | None,
    cluster: Record,
    allocation: Record,
    calendar: Calendar,
) -> str | None:
    """Where a rule bears on partitions, every lease is in one that the rule allows."""
    allowed = bookable_partitions(tx, cluster, allocation, calendar.graph, named)
    if allowed is None or named is not None:
        return named
    others = [name for name in calendar.graph.partitions if name not in allowed]
    serving = (name for name in (*allowed, *others) if calendar.ideal(want.shape().within(name)))
    partition = next(serving, allowed[0])
    # If only a forbidden one would serve, this says why it is forbidden.
    bookable_partitions(tx, cluster, allocation, calendar.graph, partition)
    return partition


def _enqueue(tx: Writing, lease: Lease, want: Want, term: Term) -> Lease:
    """What no release could cure is refused, and not left to wait."""
    if term.start > tx.now or term.keeps_end:
        raise invalid("A queued lease begins when its turn comes. Give a duration, and no times.")
    admission, term = admission_for(tx, lease), Term(tx.now, term.duration)
    if refusal := why_hopeless(admission, want, term):
        raise admission.with_remedies(refusal, want, term)
    lease = replace(lease, state=State.WAITING, end=lease.start)
    lease = lease.with_policy(queued=Queued(want, tx.now, term.duration))
    save_lease(tx, lease, "lease.queue", {"user": lease.policy.user, "asks": str(want)})
    admit_if_it_fits(tx, lease)
    return tx.index.leases[lease.id]


def _with_remedies(
    tx: Writing, lease: Lease, admission: Admission, refusal: Refusal, want: Want, term: Term
) -> Refusal:
    if want.is_rounded_up and refusal.code in ("grant", "budget", "quota"):
        refusal = refusal.adding(
            "On this cluster, a lease holds whole nodes and all that they have."
        )
    after_grace = tx.now + tx.forest.grace(lease.under)
    if tx.now < term.start < after_grace:
        later = seek(tx, lease, admission, want, Term(after_grace, term.duration))
        if isinstance(later, Grant) and later.victims:
            remedy = f"Earliest start: {tx.show(after_grace)}, after borrowers' grace period."
            return refusal.adding(remedy, earliest_start=iso(after_grace))
    return admission.with_remedies(refusal, want, term)


def _policy(
    tx: Writing, request: contract.CreateLease, allocation: Record, user: Record, under: Under
) -> LeasePolicy:
    if request.beyond_quota or request.adopt:
        access.require_admin(tx, "adopt a lease" if request.adopt else "go beyond quota")
    if request.beyond_policy:
        access.require_admin(tx, "waive booking rules")
    if request.ticket and (request.queue or request.adopt):
        raise invalid("A ticket holds a fixed term, so it can be neither queued nor adopted.")
    if request.beyond_quota and request.preemptable:
        raise invalid("A preemptable lease may borrow as it is. Leave out beyond_quota.")
    if request.adopt and (request.queue or request.start != "now"):
        raise invalid("What is adopted is running now, so it has no start and does not queue.")
    if request.priority > (most := allocation.max_priority or 0):
        raise Refusal(
            "grant",
            f"{allocation.name} allows a priority of up to {most}. An administrator can raise it.",
            max_priority=most,
        )
    return LeasePolicy(
        user=user.name,
        priority=request.priority + tx.forest.priority_offset(under),
        is_preemptable=request.preemptable,
        is_beyond_quota=request.beyond_quota,
    )


def term_of(tx: Writing, request: contract.CreateLease, stated_duration: int | None) -> Term:
    or_later = request.start.strip().lower() == "earliest"
    start = tx.now if or_later else tx.time(request.start, "start")
    if start < tx.now - _GRACE:
        raise invalid(f"start: {tx.show(start)} has passed. It is now {tx.show(tx.now)}.")
    if start > tx.now + MAX_NOTICE:
        raise invalid(f"start: {tx.show(start)} is more than 100 years ahead.")
    start = max(start, tx.now)
    if request.end is not None:
        if request.duration is not None or or_later:
            raise invalid("Give an end only with a fixed start, and without a duration.")
        end = tx.end_after(start, request.end)
        check_order(tx, start, end)
        duration = end - start
    elif request.duration is not None:
        duration = parsed("duration", parse_duration, request.duration)
    elif stated_duration:
        duration = stated_duration
    else:
        raise invalid("Say for how long: give a duration, such as 4h.", field="duration")
    check_length(duration)
    return Term(start, duration, or_later, keeps_end=request.end is not None)


def check_length(duration: int) -> None:
    if duration > MAX_DURATION:
        raise invalid(f"A lease lasts at most {MAX_DURATION // DAY} days.")


def _new_id(tx: Writing, chosen: str | None) -> str:
    if chosen is None:
        return f"L{tx.next_seq}"
    if re.fullmatch(r"L[0-9]+", chosen):
        raise invalid(f"id: Ids such as {chosen} are kept for leases that Tenure names.")
    return chosen


def _resumed(tx: Writing, earlier: Lease, asked: Lease) -> Lease:
    """Work that was preempted may ask again under its id, and so cannot evict its evictors."""
    whose = attrgetter("allocation_id", "user_id", "cluster_id", "partition")
    was_preempted = earlier.end_reason is EndReason.PREEMPTED and not earlier.is_open
    if not was_preempted or whose(earlier) != whose(asked):
        raise Refusal("conflict", f"The lease {quoted(asked.id)} already exists.")
    last = select(func.max(journal.c.seq)).filter_by(lease_id=earlier.id).scalar_subquery()
    since = select(journal.c.seq).where(journal.c.seq > last.correlate(None))
    have_trees_changed = tx.execute(since.where(journal.c.action.like("quota.%")).limit(1)).first()
    lease = asked.following(earlier)
    return (
        lease if have_trees_changed else lease.with_policy(displaced_by=earlier.policy.displaced_by)
    )
