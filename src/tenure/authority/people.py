"""The people of an allocation as its PI sees them, and what to do when one leaves."""

from collections.abc import Iterator, Sequence

from sqlalchemy import select

from tenure.authority import access, records
from tenure.authority.handlers import handler
from tenure.authority.members.changing import drop_member, update_member
from tenure.authority.members.showing import present_members
from tenure.authority.money.caps import committed
from tenure.authority.projects import drop_manager
from tenure.authority.reading import Reading, Record
from tenure.authority.writing import Writing
from tenure.contract import people as contract
from tenure.contract.members import MemberFields
from tenure.contract.operation import Page
from tenure.core.ledger.money import decimal_su
from tenure.core.refusal import Refusal
from tenure.store.tables import allocations, leases, managers, members, projects, users


@handler
def list_people(tx: Reading, request: contract.ListPeople) -> Page[contract.Person]:
    allocation = records.find(tx, allocations, request.allocation)
    query = members.select().filter_by(allocation_id=allocation.id)
    query = records.narrowed(tx, query, user=request.user)
    if request.search:
        is_named = access.is_user_matching(tx, request.search)
        query = query.where(members.c.user_id.in_(select(users.c.id).where(is_named)))
    return records.page(
        tx, request, query, members.c.serial, lambda rows: _present(tx, allocation, rows)
    )


@handler
def remove_leaver(tx: Writing, request: contract.RemoveLeaver) -> contract.Departures:
    user = records.find(tx, users, request.user)
    # Roles go last, since the caller may be giving up the one that allows all this.
    departures = [*_end_memberships(tx, user), *_end_roles(tx, user)]
    if not departures:
        if tx.caller.is_admin:
            raise Refusal("not_found", f"{user.name} is in no project.")
        raise Refusal("forbidden", f"{user.name} is in no project that {tx.caller.name} manages.")
    return contract.Departures(user=user.name, departures=departures, dry_run=request.dry_run)


def _present(tx: Reading, allocation: Record, rows: Sequence[Record]) -> list[contract.Person]:
    ids = [row.user_id for row in rows]
    known = {user.id: user for user in records.rows_among(tx, users.c.id, ids)}
    spent = committed(tx, [allocation.id], ids)
    pi_id = tx.get(projects, allocation.project_id).pi_id
    managing = {row.user_id for row in tx.rows(managers, project_id=allocation.project_id)}
    return [
        contract.Person(
            **dict(member),
            full_name=known[id_].full_name,
            email=known[id_].email if access.sees_details_of(tx, id_) else None,
            role="pi" if id_ == pi_id else "manager" if id_ in managing else "member",
            committed=decimal_su(spent[allocation.id, id_]),
        )
        for id_, member in zip(ids, present_members(tx, allocation, rows), strict=True)
    ]


def _end_memberships(tx: Writing, user: Record) -> Iterator[contract.Departure]:
    theirs = select(leases.c.allocation_id).filter_by(user_id=user.id, open=True)
    leasing = set(tx.execute(theirs).scalars())
    for member in tx.rows(members, user_id=user.id):
        allocation = tx.get(allocations, member.allocation_id)
        if not access.manages(tx, allocation.project_id):
            continue
        if allocation.id in leasing:
            update_member(tx, member, MemberFields(status="inactive"))
        else:
            drop_member(tx, member)
        yield contract.Departure(
            project=tx.get(projects, allocation.project_id).name,
            allocation=allocation.name,
            outcome="made_inactive" if allocation.id in leasing else "removed",
        )


def _end_roles(tx: Writing, user: Record) -> Iterator[contract.Departure]:
    for project in tx.rows(projects, pi_id=user.id):
        if access.manages(tx, project.id):
            yield contract.Departure(project=project.name, allocation=None, outcome="still_pi")
    for project in [tx.get(projects, row.project_id) for row in tx.rows(managers, user_id=user.id)]:
        if access.manages(tx, project.id) and drop_manager(tx, project, user):
            yield contract.Departure(project=project.name, allocation=None, outcome="removed")
