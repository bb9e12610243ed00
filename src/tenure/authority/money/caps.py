"""What counts against a member's cap."""

from collections import Counter
from collections.abc import Collection

from sqlalchemy import func, select

from tenure.authority.reading import Reading
from tenure.store.among import is_among
from tenure.store.tables import consumption, leases
from tenure.store.tables.usage import IS_HOLDING, jobs

# By the ids of the allocation and the user.
ByMember = Counter[tuple[str, str]]


def held_by_jobs(tx: Reading, allocation_ids: Collection[str]) -> ByMember:
    member = (jobs.c.allocation_id, jobs.c.user_id)
    running = select(*member, func.sum(jobs.c.held)).where(IS_HOLDING)
    query = running.where(is_among(jobs.c.allocation_id, allocation_ids)).group_by(*member)
    return Counter({(allocation, user): int(held) for allocation, user, held in tx.execute(query)})


def unposted_by_leases(tx: Reading, allocation_ids: Collection[str]) -> ByMember:
    member = (leases.c.allocation_id, leases.c.user_id)
    open_ = select(*member, func.sum(leases.c.price - leases.c.posted)).where(leases.c.open)
    query = open_.where(is_among(leases.c.allocation_id, allocation_ids)).group_by(*member)
    return Counter({(allocation, user): int(rest) for allocation, user, rest in tx.execute(query)})


def committed(tx: Reading, allocation_ids: Collection[str], user_ids: Collection[str]) -> ByMember:
    """What counts toward caps, by allocation and user. It is whole only for these users."""
    totals = held_by_jobs(tx, allocation_ids)
    totals.update(unposted_by_leases(tx, allocation_ids))
    posted = select(
        consumption.c.allocation_id, consumption.c.user_id, consumption.c.charged
    ).where(
        is_among(consumption.c.allocation_id, allocation_ids),
        is_among(consumption.c.user_id, user_ids),
    )
    for allocation_id, user_id, charged in tx.execute(posted):
        totals[allocation_id, user_id] += charged
    return totals
