"""Matching the rows of a class list with users."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import Column, func, select

from tenure.authority.reading import Reading, Record
from tenure.contract.members import ListedPerson
from tenure.core.refusal import invalid, quoted
from tenure.store.tables import logins, users

_MOST_NAMED = 10


def match(tx: Reading, people: Sequence[ListedPerson]) -> list[Record | None]:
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


def refuse_unknown(tx: Reading, unknown: Sequence[ListedPerson]) -> None:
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
