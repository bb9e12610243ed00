"""Gathering from the records what the core needs in order to decide."""

from functools import partial

from msgspec.structs import replace

from tenure.authority.booking import rules_of
from tenure.authority.leases.clashes import name_clash
from tenure.authority.money.caps import held_by_jobs
from tenure.authority.money.ledger import posted_balance
from tenure.authority.reading import Record
from tenure.authority.records import resource_name
from tenure.authority.resources.pricing import priced_resources
from tenure.authority.writing import Writing
from tenure.core import hostlist
from tenure.core.leases.admission import Admission
from tenure.core.leases.booking import NO_RULES, Booking
from tenure.core.leases.delegated import Delegated, combined
from tenure.core.leases.lease import Lease
from tenure.core.leases.quota import QuotaStanding
from tenure.core.leases.standing import Allowance, Ceiling, Purse, Span, Standing
from tenure.core.leases.tallies import EVERYONE, AllocationTally, ClusterTally, QuotaTally
from tenure.core.ledger.meter import UNIT_MINUTE, exact_cost
from tenure.core.ledger.money import MAX_SU
from tenure.core.ledger.tariff import Tariff
from tenure.core.placement import Calendar
from tenure.core.refusal import Refusal
from tenure.store.tables import (
    allocations,
    clusters,
    consumption,
    grants,
    members,
    overrides,
    resources,
    users,
)
from tenure.store.tables.access import delegations


def calendar_of(tx: Writing, cluster_id: str) -> Calendar:
    calendar = tx.tally(ClusterTally, cluster_id).calendar
    calendar.forget_before(tx.never_before)
    return calendar


def admission_for(
    tx: Writing, lease: Lease, *, counts_as_lease: bool = True, is_repair: bool = False
) -> Admission:
    """For a new lease, or for more of an open one. A repair is no booking."""
    cluster, tally = tx.get(clusters, lease.cluster_id), tx.tally(ClusterTally, lease.cluster_id)
    tally.calendar.forget_before(tx.never_before)
    booking = None if is_repair else _booking(tx, lease, cluster, tally, counts_as_lease)
    return Admission(
        cluster.name,
        tally.calendar_for(lease, tx.now),
        standing_of(tx, lease, counts_as_lease=counts_as_lease, booking=booking),
        partial(name_clash, tx, lease),
        [window for window in tally.windows if not window.exempts(lease)],
    )


def check_may_lease(tx: Writing, allocation: Record, user: Record) -> None:
    member = tx.row(members, allocation_id=allocation.id, user_id=user.id)
    if not member:
        raise Refusal(
            "membership", f"{user.name} is not a member of {allocation.name}. Its PI can add them."
        )
    if member.status != "active" or not user.active:
        who = _membership(user, allocation) if user.active else f"The user {user.name}"
        raise Refusal("membership", f"{who} is inactive.")
    check_in_force(tx, allocation)


def check_holder(tx: Writing, lease: Lease) -> None:
    """A lease for pods has none."""
    if lease.user_id:
        check_may_lease(tx, tx.get(allocations, lease.allocation_id), tx.get(users, lease.user_id))


def check_in_force(tx: Writing, allocation: Record) -> None:
    if allocation.status != "active":
        raise Refusal("term", f"The allocation {allocation.name} is {allocation.status}.")
    if allocation.end is not None and allocation.end <= tx.now:
        raise Refusal(
            "term", f"The allocation {allocation.name} expired {tx.show(allocation.end)}."
        )


def standing_of(
    tx: Writing, lease: Lease, *, counts_as_lease: bool = True, booking: Booking | None = None
) -> Standing:
    allocation = tx.get(allocations, lease.allocation_id)
    tally = tx.tally(AllocationTally, allocation.id)
    spans = [Span("term", f"The allocation {allocation.name}", allocation.start, allocation.end)]
    purses = [_budget(tx, allocation, tally)]
    granted = tx.rows(grants, allocation_id=allocation.id)
    limits = [(EVERYONE, f"grant of {allocation.name}", grant) for grant in granted]
    if member := tx.row(members, allocation_id=allocation.id, user_id=lease.user_id):
        user = tx.get(users, member.user_id)
        spans.insert(0, Span("membership", _membership(user, allocation), member.start, member.end))
        whose = f"{user.name} in {allocation.name}"
        limits += [
            (user.id, f"limit of {whose}", o) for o in tx.rows(overrides, member_id=member.id)
        ]
        if member.cap is not None:
            spent = sum(row.charged for row in _consumed(tx, allocation, user.id))
            held = tally.unposted[user.id]
            if posted_balance(tx, allocation.id).held_by_jobs:
                held += held_by_jobs(tx, [allocation.id])[allocation.id, user.id]
            purses.append(Purse(f"Cap of {whose}", member.cap - spent - held))
    ceilings, allowances = [], []
    for who, subject, limit in limits:
        resource = tx.get(resources, limit.resource_id)
        subject, key = f"{resource_name(tx, resource)} {subject}", (who, resource.id)
        if limit.amount:
            ceilings.append(
                Ceiling(subject, resource.id, resource.type, limit.amount, tally.use[key])
            )
        if limit.minutes:
            rows = _consumed(tx, allocation, who)
            used = (
                sum(r.quantity for r in rows if r.resource_id == resource.id)
                + tally.quantities[key]
                + (
                    tally.quantity_of_pods(resource.id, resource.type, tx.now)
                    if who == EVERYONE
                    else 0
                )
            )
            allowances.append(Allowance(subject, resource.id, limit.minutes * UNIT_MINUTE, used))
    granted_ids = {grant.resource_id for grant in granted}
    delegated = _delegated(tx, allocation, lease.cluster_id)
    return Standing(
        allocation=allocation.name,
        zone=tx.zone,
        spans=spans,
        tariff=lease.tariff,
        ungranted={
            priced.id: resource_name(tx, row)
            if (row := tx.row(resources, id=priced.id))
            else priced.id
            for priced in lease.tariff
            if priced.rates and priced.id not in granted_ids and not delegated
        },
        allowances=allowances,
        purses=purses,
        ceilings=ceilings,
        quota=quota_standing(tx, lease, counts_as_lease=counts_as_lease) if lease.under else None,
        cost_so_far=exact_cost(lease.meter),
        is_open_ended=bool(lease.gang),
        booking=booking,
        delegated=delegated,
    )


def quota_standing(tx: Writing, lease: Lease, *, counts_as_lease: bool = True) -> QuotaStanding:
    use = tx.tally(QuotaTally).use
    if not lease.under.keys() <= use.forest.roots.keys():
        lease = replace(
            lease, under={t: n for t, n in lease.under.items() if t in use.forest.roots}
        )
    return QuotaStanding(use, lease, counts_as_lease)


def tariff_for(tx: Writing, cluster_id: str, allocation_id: str, partition: str | None) -> Tariff:
    priced = priced_resources(tx, cluster_id, allocation_id)
    return Tariff.select((resource.known_from(tx.now) for resource in priced), partition)


def _booking(
    tx: Writing, lease: Lease, cluster: Record, tally: ClusterTally, counts_as_lease: bool
) -> Booking | None:
    rules = rules_of(tx, cluster, lease.policy.waived)
    if rules == NO_RULES or not lease.user_id:
        return None
    graph, was_granted = tally.calendar.graph, lease.id in tally.leases and bool(lease.placement)
    listed = {node for name in rules.partitions or () for node in graph.partitions.get(name, ())}
    return Booking(
        cluster.name,
        rules,
        tx.now,
        tx.zone,
        bookable_nodes=len(listed or graph.node_names),
        leases=tally.leases.values(),
        lease=lease,
        is_extension=was_granted and counts_as_lease,
        is_growth=was_granted and not counts_as_lease,
    )


def _delegated(tx: Writing, allocation: Record, cluster_id: str) -> Delegated | None:
    if not (rows := tx.rows(delegations, allocation_id=allocation.id, cluster_id=cluster_id)):
        return None
    claimed = (caps for row in rows if row.state == "claimed" for caps in row.caps)
    caps = combined(dict.fromkeys(hostlist.expand(on), amounts) for on, amounts in claimed)
    here = tx.tally(ClusterTally, cluster_id).leases.values()
    own = [lease for lease in here if lease.allocation_id == allocation.id]
    return Delegated(allocation.name, tx.get(clusters, cluster_id).name, caps, own)


def _budget(tx: Writing, allocation: Record, tally: AllocationTally) -> Purse:
    posted = posted_balance(tx, allocation.id)
    granted = MAX_SU if allocation.service_units is None else posted.granted
    unposted = tally.unposted[EVERYONE] + tally.unposted_by_pods(tx.now)
    available = granted - posted.charged - posted.held_by_jobs - unposted
    return Purse(f"Budget of {allocation.name}", available, is_spent=posted.charged >= granted)


def _consumed(tx: Writing, allocation: Record, who: str) -> list[Record]:
    rows = tx.rows(consumption, allocation_id=allocation.id)
    return [row for row in rows if who in (EVERYONE, row.user_id)]


def _membership(user: Record, allocation: Record) -> str:
    return f"{user.name}'s membership of {allocation.name}"
