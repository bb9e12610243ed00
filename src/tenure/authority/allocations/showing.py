"""Allocations as callers see them."""

from collections.abc import Sequence

from sqlalchemy import select

from tenure.authority import records
from tenure.authority.allocations.grants import present_grants
from tenure.authority.handlers import handler
from tenure.authority.money.ledger import balances_of
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find, optional_moment
from tenure.authority.reports.scope import visible_allocations
from tenure.contract import allocations as contract
from tenure.contract.operation import Page
from tenure.core.ledger.entries import Balance
from tenure.core.ledger.money import decimal_su
from tenure.store.tables import allocations, clusters, grants, members, projects, users


@handler
def list_allocations(tx: Reading, request: contract.ListAllocations) -> Page[contract.Allocation]:
    query = visible_allocations(tx, request.project, request.ends_by)
    if request.user:
        theirs = select(members.c.allocation_id).filter_by(user_id=find(tx, users, request.user).id)
        query = query.where(allocations.c.id.in_(theirs))
    return records.page(
        tx, request, query, allocations.c.serial, lambda rows: present_allocations(tx, rows)
    )


@handler
def show_allocation(tx: Reading, request: contract.ShowAllocation) -> contract.AllocationDetail:
    return detail_of(tx, find(tx, allocations, request.allocation))


def detail_of(tx: Reading, allocation: Record) -> contract.AllocationDetail:
    granted = present_grants(tx, allocation, tx.rows(grants, allocation_id=allocation.id))
    return contract.AllocationDetail(
        **dict(present_allocations(tx, [allocation])[0]), grants=granted
    )


def present_allocations(tx: Reading, rows: Sequence[Record]) -> list[contract.Allocation]:
    project_names = records.names_of(tx, projects, [row.project_id for row in rows])
    known = records.by_id(tx, clusters)
    return [
        contract.Allocation(
            id=row.id,
            name=row.name,
            title=row.title,
            project=project_names[row.project_id],
            status=row.status,
            state=state_of(row, balance, tx.now),
            start=optional_moment(row.start),
            end=optional_moment(row.end),
            granted=records.optional_su(balance.granted),
            charged=decimal_su(balance.charged),
            held=decimal_su(balance.held),
            available=records.optional_su(balance.available),
            quota=row.quota,
            max_priority=row.max_priority or 0,
            cluster=row.cluster_id and known[row.cluster_id].name,
        )
        for row, balance in zip(rows, balances_of(tx, rows), strict=True)
    ]


def state_of(allocation: Record, balance: Balance, now: int) -> contract.AllocationState:
    if allocation.end is not None and allocation.end <= now:
        return "expired"
    if allocation.status != "active":
        return "inactive"
    if allocation.start is not None and now < allocation.start:
        return "upcoming"
    return "spent" if balance.is_spent else "active"
