"""Adding, showing, changing and removing users."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import select

from tenure.authority import access, records
from tenure.authority.handlers import handler
from tenure.authority.members.changing import drop_member
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find
from tenure.authority.users.logins import logins_of, set_login
from tenure.authority.writing import Writing
from tenure.contract import users as contract
from tenure.contract.operation import Page, Removed, gives
from tenure.core.refusal import Refusal
from tenure.store.tables import (
    allocations,
    clusters,
    consumption,
    leases,
    logins,
    managers,
    members,
    projects,
    tokens,
    users,
)

_WITHHELD: dict[str, Any] = {"email": None, "admin": None, "logins": {}}
_FIELDS = ("email", "full_name", "admin", "active", "name_is_login")


@handler
def add_user(tx: Writing, request: contract.AddUser) -> contract.User:
    hint = request.email.rpartition("@")[0] if request.email else request.full_name
    values = {field: getattr(request, field) for field in _FIELDS}
    name = records.new_name(tx, users, request.name, hint)
    if not gives(request, "name_is_login"):
        # jsmith@elsewhere.example need not be the jsmith of any cluster here.
        values["name_is_login"] = request.name is not None
    user = tx.add(users, id=records.new_id(tx, users, request.id), name=name, **values)
    tx.record("user.add", name, records.stated(records.given(request, *_FIELDS)))
    _set_logins(tx, user, request)
    return _present(tx, [user])[0]


@handler
def list_users(tx: Reading, request: contract.ListUsers) -> Page[contract.User]:
    query = users.select().where(access.is_visible_user(tx))
    if request.search:
        query = query.where(access.is_user_matching(tx, request.search))
    return records.page(tx, request, query, users.c.serial, lambda rows: _present(tx, rows))


@handler
def show_user(tx: Reading, request: contract.ShowUser) -> contract.User:
    return _present(tx, [find(tx, users, request.user)])[0]


@handler
def change_user(tx: Writing, request: contract.ChangeUser) -> contract.User:
    user = find(tx, users, request.user)
    values = records.given(request, *_FIELDS) | records.renamed(tx, users, user, request.name)
    if "name" in values:
        values.setdefault("name_is_login", True)
    if changed := tx.change(users, user, values):
        tx.record("user.change", user.name, records.differences(changed))
        _keep_an_administrator(tx, user)
    user = tx.get(users, user.id)
    _set_logins(tx, user, request)
    return _present(tx, [user])[0]


@handler
def remove_user(tx: Writing, request: contract.RemoveUser) -> Removed:
    user = find(tx, users, request.user)
    keep = "Make the user inactive instead."
    charged = select(consumption.c.allocation_id).filter_by(user_id=user.id)
    for noun, names, advice in (
        ("project", select(projects.c.name).filter_by(pi_id=user.id), "Name another PI first."),
        ("lease", select(leases.c.id).filter_by(user_id=user.id), keep),
        (
            "the ledger of allocation",
            select(allocations.c.name).where(allocations.c.id.in_(charged)),
            keep,
        ),
    ):
        records.refuse_if_needed(tx, f"The user {user.name}", noun, names, advice)
    for member in tx.rows(members, user_id=user.id):
        drop_member(tx, member)
    for table in (tokens, managers, logins):
        tx.remove(table, user_id=user.id)
    tx.remove(users, id=user.id)
    tx.record("user.remove", user.name)
    _keep_an_administrator(tx, user)
    return Removed(removed=user.name)


def _keep_an_administrator(tx: Writing, before: Record) -> None:
    if before.admin and before.active and not tx.rows(users, admin=True, active=True):
        raise Refusal("conflict", f"{before.name} is the last administrator. Name another first.")


def _set_logins(tx: Writing, user: Record, fields: contract.UserFields) -> None:
    for ref, login in fields.logins.items():
        set_login(tx, user, find(tx, clusters, ref), login)


def _present(tx: Reading, rows: Sequence[Record]) -> list[contract.User]:
    by_user = logins_of(tx, [row.id for row in rows])
    return [
        contract.User(
            id=row.id,
            name=row.name,
            **{f: getattr(row, f) for f in _FIELDS}
            | ({"logins": by_user[row.id]} if access.sees_details_of(tx, row.id) else _WITHHELD),
        )
        for row in rows
    ]
