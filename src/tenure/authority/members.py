"""Who may use an allocation, and within what limits of their own."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import select

from tenure.authority import access, class_lists, records
from tenure.authority.allocations import grants
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record, parsed
from tenure.authority.records import find, optional_moment, resource_name
from tenure.authority.writing import Writing
from tenure.contract import members as contract
from tenure.contract.operation import Page, Removed
from tenure.contract.users import AddUser
from tenure.core.amounts import in_units
from tenure.core.refusal import Refusal, invalid
from tenure.store.tables import allocations, leases, members, overrides, resources, users


@handler
def add_member(tx: Writing, request: contract.AddMember) -> contract.Member:
    allocation, user = find(tx, allocations, request.allocation), find(tx, users, request.user)
    if tx.row(members, allocation_id=allocation.id, user_id=user.id):
        raise Refusal("conflict", f"{user.name} is already a member of {allocation.name}.")
    return _reply(tx, new_member(tx, allocation, user, request, request.id))


@handler
def import_members(tx: Writing, request: contract.ImportMembers) -> contract.ImportedMembers:
    allocation = find(tx, allocations, request.allocation)
    matched = list(zip(request.people, class_lists.match(tx, request.people), strict=True))
    if request.add_users:
        # A user's name is a login on every cluster, which is not a PI's to hand out.
        access.require_admin(tx, "add users")
    else:
        class_lists.refuse_unknown(tx, [person for person, user in matched if user is None])
    limits = {"cap": request.cap, "end": request.end}
    fields = contract.MemberFields.parse({k: v for k, v in limits.items() if v is not None})
    _given_values(tx, fields, None)  # A bad cap or end is no row's fault.
    imported = []
    for person, known in matched:
        place = f"Row {person.row}"
        user = known or parsed(place, _add_listed_user, tx, person)
        outcome = parsed(place, _enrol, tx, allocation, user, fields)
        imported.append(
            contract.ImportedMember(
                row=person.row, user=user.name, outcome=outcome, new_user=known is None
            )
        )
    return contract.ImportedMembers(
        allocation=allocation.name, members=imported, dry_run=request.dry_run
    )


@handler
def list_members(tx: Reading, request: contract.ListMembers) -> Page[contract.Member]:
    allocation = find(tx, allocations, request.allocation)
    query = members.select().filter_by(allocation_id=allocation.id)
    return records.page(
        tx, request, query, members.c.serial, lambda rows: present_members(tx, allocation, rows)
    )


@handler
def show_member(tx: Reading, request: contract.ShowMember) -> contract.Member:
    return _reply(tx, find_member(tx, request.allocation, request.user))


@handler
def change_member(tx: Writing, request: contract.ChangeMember) -> contract.Member:
    member = find_member(tx, request.allocation, request.user)
    update_member(tx, member, request)
    return _reply(tx, tx.get(members, member.id))


@handler
def remove_member(tx: Writing, request: contract.RemoveMember) -> Removed:
    member = find_member(tx, request.allocation, request.user)
    drop_member(tx, member)
    return Removed(removed=tx.get(users, member.user_id).name)


@handler
def set_override(tx: Writing, request: contract.SetOverride) -> contract.Member:
    member = find_member(tx, request.allocation, request.user)
    grant = grants.find_grant(tx, tx.get(allocations, member.allocation_id), request.resource)
    resource = tx.get(resources, grant.resource_id)
    limits = grants.given_limits(request, resource)
    if override := tx.row(overrides, member_id=member.id, resource_id=resource.id):
        changed = tx.change(overrides, override, limits)
        limits = {key: limits[key] for key in changed}
        action, details = "override.change", grants.limit_differences(changed, resource)
    else:
        limits, id_ = grants.NO_LIMITS | limits, records.new_id(tx, overrides, request.id)
        tx.add(overrides, id=id_, member_id=member.id, resource_id=resource.id, **limits)
        action, details = "override.add", grants.shown_limits(limits, resource)
    for key, limit in limits.items():
        if 0 < getattr(grant, key) < limit:
            most = grants.shown_limits({key: getattr(grant, key)}, resource)[key]
            raise invalid(f"{key}: An override only narrows, and the grant's is {most}.")
    if details:
        _record(tx, action, member, {"resource": resource_name(tx, resource), **details})
    return _reply(tx, member)


@handler
def remove_override(tx: Writing, request: contract.RemoveOverride) -> contract.Member:
    member = find_member(tx, request.allocation, request.user)
    resource = records.find_resource(tx, request.resource)
    name = resource_name(tx, resource)
    if not (override := tx.row(overrides, member_id=member.id, resource_id=resource.id)):
        raise Refusal("not_found", f"{request.user} has no override of {name}.")
    tx.remove(overrides, id=override.id)
    _record(tx, "override.remove", member, {"resource": name})
    return _reply(tx, member)


def find_member(tx: Reading, allocation_ref: str, user_ref: str) -> Record:
    allocation, user = find(tx, allocations, allocation_ref), find(tx, users, user_ref)
    if member := tx.row(members, allocation_id=allocation.id, user_id=user.id):
        return member
    raise Refusal("not_found", f"{user.name} is not a member of {allocation.name}.")


def new_member(
    tx: Writing,
    allocation: Record,
    user: Record,
    fields: contract.MemberFields,
    id_: str | None = None,
) -> Record:
    values = _given_values(tx, fields, None)
    member = tx.add(
        members,
        id=records.new_id(tx, members, id_),
        allocation_id=allocation.id,
        user_id=user.id,
        **{"status": "active"} | values,
    )
    _record(tx, "member.add", member, records.stated(values))
    return member


def update_member(tx: Writing, member: Record, fields: contract.MemberFields) -> bool:
    """Whether anything changed."""
    if changed := tx.change(members, member, _given_values(tx, fields, member)):
        _record(tx, "member.change", member, records.differences(changed))
    return bool(changed)


def drop_member(tx: Writing, member: Record) -> None:
    theirs = select(leases.c.id).filter_by(
        allocation_id=member.allocation_id, user_id=member.user_id, open=True
    )
    advice = "Release first, or make the member inactive."
    records.refuse_if_needed(tx, f"The member {_subject(tx, member)}", "lease", theirs, advice)
    tx.remove(overrides, member_id=member.id)
    tx.remove(members, id=member.id)
    _record(tx, "member.remove", member, {})


def _add_listed_user(tx: Writing, person: contract.ListedPerson) -> Record:
    from tenure.authority.users import add_user  # That module imports this one.

    if not person.login:
        raise invalid("A new user needs a login, since that is their name on the clusters.")
    fields = {"name": person.login, "email": person.email, "full_name": person.name}
    return tx.get(users, add_user(tx, AddUser.parse(fields)).id)


def _enrol(
    tx: Writing, allocation: Record, user: Record, fields: contract.MemberFields
) -> Literal["added", "changed", "unchanged"]:
    if member := tx.row(members, allocation_id=allocation.id, user_id=user.id):
        return "changed" if update_member(tx, member, fields) else "unchanged"
    new_member(tx, allocation, user, fields)
    return "added"


def _given_values(tx: Reading, fields: contract.MemberFields, row: Record | None) -> dict[str, Any]:
    term = records.given_term(tx, fields, row)
    return records.given(fields, "status") | term | records.given_su(fields, "cap")


def _subject(tx: Reading, member: Record) -> str:
    return (
        f"{tx.get(users, member.user_id).name} in {tx.get(allocations, member.allocation_id).name}"
    )


def _record(tx: Writing, action: str, member: Record, details: dict[str, Any]) -> None:
    allocation = tx.get(allocations, member.allocation_id)
    tx.record(action, _subject(tx, member), details, allocation=allocation)


def _reply(tx: Reading, member: Record) -> contract.Member:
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
