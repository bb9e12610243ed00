"""Enrolling the people of a class list, whose rows must be matched with users."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from sqlalchemy import Column, func, select

from tenure.authority import access
from tenure.authority.handlers import handler
from tenure.authority.members.changing import given_values, new_member, update_member
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find
from tenure.authority.users.changing import add_user
from tenure.authority.writing import Writing
from tenure.contract import members as contract
from tenure.contract.members import ListedPerson
from tenure.contract.users import AddUser
from tenure.core.refusal import invalid, quoted
from tenure.formats.places import located
from tenure.store.tables import allocations, logins, members, users

_MOST_NAMED = 10


@handler
def import_members(tx: Writing, request: contract.ImportMembers) -> contract.ImportedMembers:
    allocation = find(tx, allocations, request.allocation)
    matched = list(zip(request.people, _match(tx, request.people), strict=True))
    if request.add_users:
        # A user's name is a login on every cluster, which is not a PI's to hand out.
        access.require_admin(tx, "add users")
    else:
        _refuse_unknown(tx, [person for person, user in matched if user is None])
    limits = {"cap": request.cap, "end": request.end}
    fields = contract.MemberFields.parse({k: v for k, v in limits.items() if v is not None})
    given_values(tx, fields, None)  # A bad cap or end is no row's fault.
    imported = []
    for person, known in matched:
        with located(f"Row {person.row}"):
            user = known or _add_listed_user(tx, person)
            outcome = _enrol(tx, allocation, user, fields)
        imported.append(
            contract.ImportedMember(
                row=person.row, user=user.name, outcome=outcome, new_user=known is None
            )
        )
    return contract.ImportedMembers(
        allocation=allocation.name, members=imported, dry_run=request.dry_run
    )


def _add_listed_user(tx: Writing, person: ListedPerson) -> Record:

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


def _match(tx: Reading, people: Sequence[ListedPerson]) -> list[Record | None]:
    """By name, else by login on a cluster, else by email, each in any case."""
    by_name = _users_by(tx, users.c.name, (person.login for person in people))
    by_login = _users_by(tx, logins.c.login, (person.login for person in people))
    by_email = _users_by(tx, users.c.email, (person.email for person in people))
    found, problems = [], []
    for person in people:
        login, email = (person.login or "").lower(), (person.email or "").lower()
        exact = [user for user in by_name[login] if user.name == person.login]
        named, mailed = exact or by_name[login] or by_login[login], by_email[email]
        both = [user for user in named if user.id in {other.id for other in mailed}]
        choices = both or [*named, *mailed]
        if len(choices) > 1:
            names = " or ".join(user.name for user in choices[:_MOST_NAMED])
            problems.append(f"Row {person.row} could be {names}.")
        found.append(choices[0] if choices else None)
    if problems:
        raise invalid(_some_of(problems, " "))
    return found


def _refuse_unknown(tx: Reading, unknown: Sequence[ListedPerson]) -> None:
    if unknown:
        rows = [f"{quoted(person.login or person.email)} (row {person.row})" for person in unknown]
        advice = "--add-users adds them" if tx.caller.is_admin else "An administrator can add them"
        raise invalid(
            f"No user matches {_some_of(rows, ', ')}. {advice}. Nothing was changed.",
            rows=[person.row for person in unknown],
        )


def _users_by(
    tx: Reading, column: Column[str], texts: Iterable[str | None]
) -> defaultdict[str, list[Record]]:
    wanted = {text.lower() for text in texts if text}
    query = select(users.c.id, users.c.name, column.label("text"))
    query = query.select_from(users if column.table is users else users.join(logins))
    found: defaultdict[str, list[Record]] = defaultdict(list)
    for user in tx.execute(query.where(func.lower(column).in_(wanted)).order_by(users.c.serial)):
        alike = found[user.text.lower()]
        if not alike or alike[-1].id != user.id:
            alike.append(user)
    return found


def _some_of(parts: Sequence[str], separator: str) -> str:
    more = len(parts) - _MOST_NAMED
    return separator.join(parts[:_MOST_NAMED]) + (f" ({more:,} more rows too)" if more > 0 else "")
