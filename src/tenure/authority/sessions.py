"""Signing in to the portal. Sessions are in the database, so any server knows them."""

import secrets
from typing import NamedTuple

from sqlalchemy import Table, func

from tenure.authority.access import Session, digest, identify, require_active
from tenure.authority.handlers import handler
from tenure.authority.reading import Caller, Reading, Record
from tenure.authority.records import find
from tenure.authority.servers import latest_server
from tenure.authority.settings import portal_settings
from tenure.authority.writing import Writing
from tenure.contract import sessions as contract
from tenure.core.refusal import Refusal, invalid
from tenure.core.times import DAY, HOUR, iso, moment
from tenure.store.tables import users
from tenure.store.tables.portal import login_links, sessions, subjects

SESSION_SECONDS = 12 * HOUR
LINK_PATH = "/portal/sign-in/link/"
_LONGEST_LINK_DAYS = 7


class ProviderIdentity(NamedTuple):
    """What an OpenID Connect provider says of someone."""

    issuer: str
    subject: str
    verified_email: str | None


@handler
def create_login_link(tx: Writing, request: contract.CreateLoginLink) -> contract.LoginLink:
    user = find(tx, users, request.user)
    if not user.active:
        raise Refusal("conflict", f"The user {user.name} is inactive.")
    expires = tx.time(request.expires, "expires", end=True)
    if not tx.now < expires <= tx.now + _LONGEST_LINK_DAYS * DAY:
        raise invalid(f"expires: {tx.show(expires)} is not in the next {_LONGEST_LINK_DAYS} days.")
    server = portal_settings(tx).url or request.server or latest_server(tx)
    token_expires = tx.caller.expires if user.id == tx.caller.user_id else None
    expires = min(expires, token_expires or expires)
    secret = _new_secret(tx, login_links, user, expires, token_expires)
    tx.record("session.invite", user.name, {"expires": iso(expires)})
    url = server + LINK_PATH + secret
    return contract.LoginLink(url=url, user=user.name, expires=moment(expires))


@handler
def sign_out(tx: Writing, request: contract.SignOut) -> contract.SignedOut:
    user = find(tx, users, request.user)
    _take(tx, login_links, user_id=user.id)
    ended = len(_take(tx, sessions, user_id=user.id))
    tx.record("session.end", user.name, {"sessions": ended})
    if request.unlink:
        tx.remove(subjects, user_id=user.id)
        tx.record("user.unlink", user.name)
    return contract.SignedOut(user=user.name, sessions=ended)


def redeem_link(tx: Writing, secret: str) -> Session:
    for link in _take(tx, login_links, digest=digest(secret)):
        return _begin(tx, tx.get(users, link.user_id), "link", link.token_expires)
    raise Refusal("unauthenticated", "This link has been used, or has expired. Ask for a new one.")


def admit_subject(tx: Writing, vouched: ProviderIdentity) -> Session:
    """Signs in the user whom a provider has vouched for."""
    if known := _linked(tx, issuer=vouched.issuer, subject=vouched.subject):
        return _begin(tx, tx.get(users, known.user_id), vouched.issuer)
    user = _user_with_email(tx, vouched.verified_email)
    # An address may pass to someone else, but a subject never does.
    if _linked(tx, issuer=vouched.issuer, user_id=user.id):
        raise Refusal(
            "unauthenticated",
            f"The user with the address {vouched.verified_email} signs in with another identity. "
            "Use that one, or ask an administrator to unlink it.",
        )
    return _link(tx, user, vouched)


def may_link(tx: Reading, session: Session, issuer: str) -> bool:
    """Not if a token that expires let them in, since a subject would outlast it."""
    caller = identify(tx, session)
    return caller.expires is None and not _linked(tx, issuer=issuer, user_id=caller.user_id)


def link_subject(tx: Writing, session: Session, vouched: ProviderIdentity) -> Session:
    """Someone who is signed in has shown who they are to the provider, so no address is needed."""
    if not may_link(tx, session, vouched.issuer):
        raise Refusal("conflict", "You have linked an identity already, or may not link one now.")
    if _linked(tx, issuer=vouched.issuer, subject=vouched.subject):
        raise Refusal("conflict", "That identity is linked to another user.")
    return _link(tx, tx.get(users, str(identify(tx, session).user_id)), vouched)


def end_session(tx: Writing, session: Session) -> None:
    for row in _take(tx, sessions, digest=digest(session.secret)):
        user = tx.get(users, row.user_id)
        _act_as(tx, user)
        tx.record("session.end", user.name, {"sessions": 1})


def _linked(tx: Reading, **equal: str | None) -> Record | None:
    return tx.execute(subjects.select().filter_by(**equal)).first()


def _link(tx: Writing, user: Record, vouched: ProviderIdentity) -> Session:
    identity = {"issuer": vouched.issuer, "subject": vouched.subject}
    tx.append(subjects, {**identity, "user_id": user.id})
    _act_as(tx, user)
    tx.record("user.link", user.name, identity)
    return _begin(tx, user, vouched.issuer)


def _act_as(tx: Writing, user: Record) -> None:
    tx.caller = Caller(user.name, user.id, user.admin)


def _user_with_email(tx: Writing, email: str | None) -> Record:
    if not email:
        raise Refusal(
            "unauthenticated",
            "Your provider has not verified your email address, so Tenure cannot tell who you are. "
            "Open a one-time link first, and Tenure will offer to remember your identity.",
        )
    found = tx.execute(users.select().where(func.lower(users.c.email) == _folded(email))).all()
    if len(found) != 1:
        whom = "Several users have" if found else "No user has"
        raise Refusal("unauthenticated", f"{whom} the address {email}. Ask an administrator.")
    return found[0]


def _folded(email: str) -> str:
    """Unicode's rules would make one address of two: the Kelvin sign lowers to `k`."""
    return email.encode().lower().decode()


def _begin(tx: Writing, user: Record, by: str, token_expires: int | None = None) -> Session:
    require_active(user)
    expires = tx.now + SESSION_SECONDS
    secret = _new_secret(tx, sessions, user, min(expires, token_expires or expires), token_expires)
    _act_as(tx, user)
    tx.record("session.begin", user.name, {"by": by})
    return Session(secret)


def _new_secret(
    tx: Writing, table: Table, user: Record, expires: int, token_expires: int | None
) -> str:
    tx.execute(table.delete().where(table.c.expires <= tx.now))
    secret = secrets.token_urlsafe(32)
    term = {"expires": expires, "token_expires": token_expires}
    tx.append(table, {"digest": digest(secret), "user_id": user.id, **term})
    return secret


def _take(tx: Writing, table: Table, **equal: str) -> list[Record]:
    """Removes the rows with these values that have not expired."""
    removal = table.delete().filter_by(**equal).where(table.c.expires > tx.now)
    return list(tx.execute(removal.returning(table)))
