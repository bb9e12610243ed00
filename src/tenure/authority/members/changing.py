"""Adding, changing and removing members."""

from typing import Any

from sqlalchemy import select

from tenure.authority import records
from tenure.authority.handlers import handler
from tenure.authority.members.showing import find_member, reply_for
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find
from tenure.authority.writing import Writing
from tenure.contract import members as contract
from tenure.contract.operation import Removed
from tenure.core.refusal import Refusal
from tenure.store.tables import allocations, leases, members, overrides, users


@handler
def add_member(tx: Writing, request: contract.AddMember) -> contract.Member:
    allocation, user = find(tx, allocations, request.allocation), find(tx, users, request.user)
    if tx.row(members, allocation_id=allocation.id, user_id=user.id):
        raise Refusal("conflict", f"{user.name} is already a member of {allocation.name}.")
    return reply_for(tx, new_member(tx, allocation, user, request, request.id))


@handler
def change_member(tx: Writing, request: contract.ChangeMember) -> contract.Member:
    member = find_member(tx, request.allocation, request.user)
    update_member(tx, member, request)
    return reply_for(tx, tx.get(members, member.id))


@handler
def remove_member(tx: Writing, request: contract.RemoveMember) -> Removed:
    member = find_member(tx, request.allocation, request.user)
    drop_member(tx, member)
    return Removed(removed=tx.get(users, member.user_id).name)


def new_member(
    tx: Writing,
    allocation: Record,
    user: Record,
    fields: contract.MemberFields,
    id_: str | None = None,
) -> Record:
    values = given_values(tx, fields, None)
    member = tx.add(
        members,
        id=records.new_id(tx, members, id_),
        allocation_id=allocation.id,
        user_id=user.id,
        **{"status": "active"} | values,
    )
    record_member(tx, "member.add", member, records.stated(values))
    return member


def update_member(tx: Writing, member: Record, fields: contract.MemberFields) -> bool:
    """Whether anything changed."""
    if changed := tx.change(members, member, given_values(tx, fields, member)):
        record_member(tx, "member.change", member, records.differences(changed))
    return bool(changed)


def drop_member(tx: Writing, member: Record) -> None:
    theirs = select(leases.c.id).filter_by(
        allocation_id=member.allocation_id, user_id=member.user_id, open=True
    )
    advice = "Release first, or make the member inactive."
    records.refuse_if_needed(tx, f"The member {_subject(tx, member)}", "lease", theirs, advice)
    tx.remove(overrides, member_id=member.id)
    tx.remove(members, id=member.id)
    record_member(tx, "member.remove", member, {})


def given_values(tx: Reading, fields: contract.MemberFields, row: Record | None) -> dict[str, Any]:
    term = records.given_term(tx, fields, row)
    return records.given(fields, "status") | term | records.given_su(fields, "cap")


def _subject(tx: Reading, member: Record) -> str:
    return (
        f"{tx.get(users, member.user_id).name} in {tx.get(allocations, member.allocation_id).name}"
    )


def record_member(tx: Writing, action: str, member: Record, details: dict[str, Any]) -> None:
    allocation = tx.get(allocations, member.allocation_id)
    tx.record(action, _subject(tx, member), details, allocation=allocation)
