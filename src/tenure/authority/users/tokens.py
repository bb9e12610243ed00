"""The tokens with which users sign in, and whom one stands for."""

import secrets
from collections.abc import Sequence

from tenure.authority import access, records
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find, optional_moment
from tenure.authority.writing import Writing
from tenure.contract import users as contract
from tenure.contract.operation import Page
from tenure.core.refusal import invalid
from tenure.core.times import moment
from tenure.store.tables import tokens, users

SECRET_PREFIX = "tnr_"


@handler
def who_am_i(tx: Reading, request: contract.WhoAmI) -> contract.Identity:
    name, user_id, is_admin, _ = tx.caller
    return contract.Identity(
        user=name if user_id else None,
        admin=is_admin,
        timezone=tx.site.timezone,
        now=moment(tx.now),
    )


@handler
def create_token(tx: Writing, request: contract.CreateToken) -> contract.NewToken:
    user = find(tx, users, request.user)
    expires = tx.optional_time(request.expires, "expires", end=True)
    records.check_is_ahead(tx, "expires", expires)
    if tx.caller.expires is not None and user.id == tx.caller.user_id:
        # Or a token could outlive itself by making another.
        expires = min(expires or tx.caller.expires, tx.caller.expires)
    secret = SECRET_PREFIX + secrets.token_urlsafe(32)
    values = {"user_id": user.id, "label": request.label, "created": tx.now, "expires": expires}
    token = tx.add(tokens, id=f"T{tx.next_seq}", digest=access.digest(secret), **values)
    details = {"user": user.name, "label": request.label, "expires": expires}
    tx.record("token.create", token.id, records.stated(details))
    return contract.NewToken(**dict(_present(token, user.name)), token=secret)


@handler
def list_tokens(tx: Reading, request: contract.ListTokens) -> Page[contract.Token]:
    query = tokens.select()
    if not tx.caller.is_admin:
        query = query.filter_by(user_id=tx.caller.user_id)
    query = records.narrowed(tx, query, user=request.user)

    def present(rows: Sequence[Record]) -> list[contract.Token]:
        names = records.names_of(tx, users, [row.user_id for row in rows])
        return [_present(row, names[row.user_id]) for row in rows]

    return records.page(tx, request, query, tokens.c.serial, present)


@handler
def revoke_token(tx: Writing, request: contract.RevokeToken) -> contract.Token:
    if request.token.startswith(SECRET_PREFIX):
        raise invalid("That is a token's secret. Give its id, as `tenure token list` shows it.")
    token = find(tx, tokens, request.token)
    user = tx.get(users, token.user_id)
    if user.id != tx.caller.user_id:
        access.require_admin(tx, "revoke someone else's token")
    elif user.admin:
        access.require_admin(tx, "revoke an administrator's token, and only with a token")
    if token.revoked is None:
        tx.change(tokens, token, {"revoked": tx.now})
        tx.record("token.revoke", token.id, {"user": user.name})
    return _present(tx.get(tokens, token.id), user.name)


def _present(row: Record, user: str) -> contract.Token:
    return contract.Token(
        id=row.id,
        user=user,
        label=row.label,
        created=moment(row.created),
        expires=optional_moment(row.expires),
        revoked=optional_moment(row.revoked),
    )
