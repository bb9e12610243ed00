"""Gathering from the records what the core needs in order to decide."""

from functools import partial

from msgspec.structs import replace

from tenure.authority import access
from tenure.authority.ledger import posted_balance
from tenure.authority.reading import Record
from tenure.authority.records import resource_name
from tenure.authority.resources import priced_resources
from tenure.authority.writing import Writing
from tenure.core import hostlist
from tenure.core.leases.admission import Admission
from tenure.core.leases.lease import Holding, Lease
from tenure.core.leases.quota import QuotaStanding
from tenure.core.leases.standing import Allowance, Ceiling, Purse, Span, Standing
from tenure.core.leases.tallies import EVERYONE, AllocationTally, ClusterTally, QuotaTally
from tenure.core.ledger.meter import UNIT_MINUTE, exact_cost
from tenure.core.ledger.money import MAX_SU
from tenure.core.ledger.tariff import Tariff
from tenure.core.placement import FOREVER, Calendar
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


def calendar_of(tx: Writing, cluster_id: str) -> Calendar:
    calendar = tx.tally(ClusterTally, cluster_id).calendar
    calendar.forget_before(tx.now)
    return calendar


def admission_for(tx: Writing, lease: Lease, *, counts_as_lease: bool = True) -> Admission:
    """For a new lease, or for more of an open one."""
    return Admission(
        tx.get(clusters, lease.cluster_id).name,
        calendar_of(tx, lease.cluster_id),
        standing_of(tx, lease, counts_as_lease=counts_as_lease),
        partial(_name_clash, tx, lease.cluster_id),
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
    if allocation.status != "active":
        raise Refusal("term", f"The allocation {allocation.name} is {allocation.status}.")
    if allocation.end is not None and allocation.end <= tx.now:
        raise Refusal(
            "term", f"The allocation {allocation.name} expired {tx.show(allocation.end)}."
        )


def standing_of(tx: Writing, lease: Lease, *, counts_as_lease: bool = True) -> Standing:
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
            purses.append(Purse(f"Cap of {whose}", member.cap - spent - tally.unposted[user.id]))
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
            )
            allowances.append(Allowance(subject, resource.id, limit.minutes * UNIT_MINUTE, used))
    granted_ids = {grant.resource_id for grant in granted}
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
            if priced.rates and priced.id not in granted_ids
        },
        allowances=allowances,
        purses=purses,
        ceilings=ceilings,
        quota=quota_standing(tx, lease, counts_as_lease=counts_as_lease) if lease.under else None,
        cost_so_far=exact_cost(lease.meter),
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


def _budget(tx: Writing, allocation: Record, tally: AllocationTally) -> Purse:
    posted = posted_balance(tx, allocation.id)
    granted = MAX_SU if allocation.service_units is None else posted.granted
    available = granted - posted.charged - posted.held_by_jobs - tally.unposted[EVERYONE]
    return Purse(f"Budget of {allocation.name}", available, is_spent=posted.charged >= granted)


def _consumed(tx: Writing, allocation: Record, who: str) -> list[Record]:
    rows = tx.rows(consumption, allocation_id=allocation.id)
    return [row for row in rows if who in (EVERYONE, row.user_id)]


def _membership(user: Record, allocation: Record) -> str:
    return f"{user.name}'s membership of {allocation.name}"


def _name_clash(tx: Writing, cluster_id: str, wanted: Holding) -> str:
    nodes = set(wanted.placement.nodes)
    clashes = (
        lease
        for lease in tx.index.leases.values()
        if lease.cluster_id == cluster_id
        and lease.since < wanted.end
        and wanted.start < lease.blocking.end
        and not nodes.isdisjoint(lease.placement.shares)
    )
    if not (lease := min(clashes, key=lambda lease: (lease.since, lease.serial), default=None)):
        return _name_foreign_use(tx, cluster_id, wanted)
    is_visible = access.sees(tx, tx.get(allocations, lease.allocation_id).project_id)
    shared = hostlist.compress(node for node in lease.placement.nodes if node in nodes)
    return (
        f"{f'Lease {lease.id}' if is_visible else 'Another project'} has {shared} "
        f"from {tx.show(lease.since)} "
        + ("until it has been cleared." if lease.is_over else f"to {tx.show(lease.end)}.")
    )


def _name_foreign_use(tx: Writing, cluster_id: str, wanted: Holding) -> str:
    for use in tx.tally(ClusterTally, cluster_id).foreign:
        if shared := use.nodes_in_way_of(wanted):
            until = "" if use.holding.end == FOREVER else f" until {tx.show(use.holding.end)}"
            return f"{hostlist.compress(shared)}: {use.what}{until}."
    return ""
