"""Members as callers see them."""

from collections import defaultdict
from collections.abc import Sequence

from tenure.authority import records
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find, optional_moment, resource_name
from tenure.contract import members as contract
from tenure.contract.operation import Page
from tenure.core.amounts import in_units
from tenure.core.refusal import Refusal
from tenure.store.tables import allocations, members, overrides, resources, users


@handler
def list_members(tx: Reading, request: contract.ListMembers) -> Page[contract.Member]:
    allocation = find(tx, allocations, request.allocation)
    query = members.select().filter_by(allocation_id=allocation.id)
    return records.page(
        tx, request, query, members.c.serial, lambda rows: present_members(tx, allocation, rows)
    )


@handler
def show_member(tx: Reading, request: contract.ShowMember) -> contract.Member:
    return reply_for(tx, find_member(tx, request.allocation, request.user))


def find_member(tx: Reading, allocation_ref: str, user_ref: str) -> Record:
    allocation, user = find(tx, allocations, allocation_ref), find(tx, users, user_ref)
    if member := tx.row(members, allocation_id=allocation.id, user_id=user.id):
        return member
    raise Refusal("not_found", f"{user.name} is not a member of {allocation.name}.")


def reply_for(tx: Reading, member: Record) -> contract.Member:
    return present_members(tx, tx.get(allocations, member.allocation_id), [member])[0]


def present_members(
    tx: Reading, allocation: Record, rows: Sequence[Record]
) -> list[contract.Member]:
    names = records.names_of(tx, users, [row.user_id for row in rows])
    known = records.by_id(tx, resources)
    by_member = defaultdict(list)
    for override in records.rows_among(tx, overrides.c.member_id, [row.id for row in rows]):
        resource = known[override.resource_id]
        by_member[override.member_id].append(
            contract.Override(
                id=override.id,
                resource=resource_name(tx, resource),
                amount=in_units(resource.type, override.amount),
                minutes=override.minutes,
            )
        )
    return [
        contract.Member(
            id=row.id,
            allocation=allocation.name,
            user=names[row.user_id],
            status=row.status,
            start=optional_moment(row.start),
            end=optional_moment(row.end),
            cap=records.optional_su(row.cap),
            overrides=by_member[row.id],
        )
        for row in rows
    ]
