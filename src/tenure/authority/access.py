"""Who is calling, and whether they may."""

import getpass
import hashlib
from collections.abc import Set
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, CompoundSelect, bindparam, select, true, union

from tenure.authority import records
from tenure.authority.reading import Caller, Reading, Record
from tenure.contract.operation import Operation, Role
from tenure.core.refusal import Refusal
from tenure.store.tables import allocations, managers, members, projects, tokens, users
from tenure.store.tables.portal import sessions

_SESSION = (
    select(users.c.id, users.c.name, users.c.admin, sessions.c.token_expires)
    .join_from(sessions, users)
    .where(sessions.c.digest == bindparam("digest"), sessions.c.expires > bindparam("now"))
    .where(users.c.active)
)


@dataclass(frozen=True, repr=False)
class Session:
    """What a browser holds once its user has signed in to the portal. It is not a token."""

    secret: str


@dataclass(frozen=True)
class Vouched:
    """A user for whom MUNGE has vouched: never an administrator, as any root can forge it."""

    user_id: str


class _Local(Enum):
    LOCAL = "local"


# Stands for someone who opened the database directly, and so could change it at will anyway.
LOCAL = _Local.LOCAL
Credentials = str | Session | Vouched | _Local


def digest(secret: str) -> str:
    """Tokens are long and random, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def identify(tx: Reading, credentials: Credentials) -> Caller:
    if credentials is LOCAL:
        return _local_caller()
    if isinstance(credentials, Session):
        return _session_caller(tx, credentials)
    if isinstance(credentials, Vouched):
        user = require_active(tx.get(users, credentials.user_id))
        return Caller(user.name, user.id, False)
    token = tx.row(tokens, digest=digest(credentials))
    if not token:
        raise Refusal("unauthenticated", "This token is not known here.")
    if token.revoked is not None:
        raise Refusal("unauthenticated", f"This token was revoked {tx.show(token.revoked)}.")
    if token.expires is not None and token.expires <= tx.now:
        raise Refusal("unauthenticated", f"This token expired {tx.show(token.expires)}.")
    user = require_active(tx.get(users, token.user_id))
    return Caller(user.name, user.id, user.admin, token.expires)


def authorize(tx: Reading, operation: Operation[Any]) -> None:
    """Runs before every handler, so that none can forget."""
    role, field = operation.access
    if tx.caller.is_admin or role is Role.ANYONE:
        return
    if field is None or not _has_role(tx, role, field, getattr(operation, field)):
        raise _only_for(
            tx, "the user concerned and administrators" if field == "user" else role.value
        )


def require_admin(tx: Reading, what: str) -> None:
    if not tx.caller.is_admin:
        raise Refusal("forbidden", f"Only an administrator may {what}.")


def require_manager(tx: Reading, project_id: str) -> None:
    if not manages(tx, project_id):
        raise _only_for(tx, Role.MANAGER.value)


def require_member(tx: Reading, project_id: str) -> None:
    if not sees(tx, project_id):
        raise _only_for(tx, Role.MEMBER.value)


def manages(tx: Reading, project_id: str) -> bool:
    user_id = tx.caller.user_id
    return (
        tx.caller.is_admin
        or tx.get(projects, project_id).pi_id == user_id
        or tx.row(managers, project_id=project_id, user_id=user_id) is not None
    )


def sees(tx: Reading, project_id: str) -> bool:
    return tx.caller.is_admin or project_id in _project_ids(tx)


def in_visible_project(tx: Reading, project_id: ColumnElement[str]) -> ColumnElement[bool]:
    return true() if tx.caller.is_admin else project_id.in_(_callers_projects(tx))


def in_visible_allocation(tx: Reading, allocation_id: ColumnElement[str]) -> ColumnElement[bool]:
    visible = select(allocations.c.id).where(in_visible_project(tx, allocations.c.project_id))
    return true() if tx.caller.is_admin else allocation_id.in_(visible.correlate(None))


def sees_details_of(tx: Reading, user_id: str) -> bool:
    """Colleagues see only each other's names, since a PI can make a colleague of anyone."""
    return tx.caller.is_admin or user_id == tx.caller.user_id


def is_user_matching(tx: Reading, search: str) -> ColumnElement[bool]:
    """Only those who may see addresses may search by them."""
    private = [users.c.email] if tx.caller.is_admin else []
    return records.mentions(search, users.c.name, users.c.full_name, *private)


def is_visible_user(tx: Reading) -> ColumnElement[bool]:
    """Oneself, and everyone in one's projects."""
    if tx.caller.is_admin:
        return true()
    colleagues = union(
        select(projects.c.pi_id).where(in_visible_project(tx, projects.c.id)),
        select(managers.c.user_id).where(in_visible_project(tx, managers.c.project_id)),
        select(members.c.user_id).where(in_visible_allocation(tx, members.c.allocation_id)),
    )
    return (users.c.id == tx.caller.user_id) | users.c.id.in_(colleagues)


def _only_for(tx: Reading, whom: str) -> Refusal:
    return Refusal("forbidden", f"{tx.caller.name} may not do this. It is for {whom}.")


def _has_role(tx: Reading, role: Role, field: str, ref: str) -> bool:
    if field == "user":
        user = records.find(tx, users, ref)
        if role is Role.MEMBER:
            return bool(
                tx.execute(users.select().filter_by(id=user.id).where(is_visible_user(tx))).all()
            )
        if user.admin and user.id == tx.caller.user_id:
            # They came by MUNGE, and a token or a link would make them an administrator.
            raise Refusal("forbidden", f"{user.name} is an administrator, so this needs a token.")
        return bool(user.id == tx.caller.user_id)
    if field == "lease":
        lease = records.find_lease_row(tx, ref)
        if role is not Role.MANAGER and lease.user_id == tx.caller.user_id:
            return True
        project_id = tx.get(allocations, lease.allocation_id).project_id
    elif field == "allocation":
        project_id = records.find(tx, allocations, ref).project_id
    else:
        project_id = records.find(tx, projects, ref).id
    return sees(tx, project_id) if role is Role.MEMBER else manages(tx, project_id)


def _project_ids(tx: Reading) -> Set[str]:
    user_id = tx.caller.user_id
    ended = sum(0 < (member.end or 0) <= tx.now for member in tx.rows(members, user_id=user_id))
    return tx.derived(
        ("projects", user_id, ended), lambda: set(tx.execute(_callers_projects(tx)).scalars())
    )


def _callers_projects(tx: Reading) -> CompoundSelect[Any]:
    user_id = tx.caller.user_id
    return union(
        select(projects.c.id).filter_by(pi_id=user_id).correlate(None),
        select(managers.c.project_id).filter_by(user_id=user_id).correlate(None),
        select(allocations.c.project_id)
        .join(members)
        .where(members.c.user_id == user_id, members.c.status == "active")
        .where(records.lasts_past(members, tx.now))
        .correlate(None),
    )


def require_active(user: Record) -> Record:
    if not user.active:
        raise Refusal("unauthenticated", f"The user {user.name} is inactive.")
    return user


def _session_caller(tx: Reading, session: Session) -> Caller:
    row = tx.execute(_SESSION, {"digest": digest(session.secret), "now": tx.now}).first()
    if not row:
        raise Refusal("unauthenticated", "You have been signed out.")
    return Caller(row.name, row.id, row.admin, row.token_expires)


@cache
def _local_caller() -> Caller:
    try:
        login = getpass.getuser()
    except (KeyError, OSError):  # A container's user need not have a name.
        login = "unknown"
    return Caller(f"local:{login}", None, True)
