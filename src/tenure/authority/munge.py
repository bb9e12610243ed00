"""Whom a MUNGE credential stands for, once munged has decoded it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import select

from tenure.authority.access import Vouched
from tenure.authority.reading import Reading
from tenure.authority.usage.payers import users_by_login
from tenure.authority.writing import Writing
from tenure.contract.munge import LIFETIME_SECONDS, MungeSettings, nonce_of
from tenure.core.refusal import Refusal, quoted
from tenure.core.times import HOUR
from tenure.store.tables import clusters
from tenure.store.tables.munge import used_credentials

# Far longer than one lasts, in case the servers' clocks differ.
_REMEMBERED_SECONDS = HOUR


class Trust(NamedTuple):
    """A cluster whose login nodes may vouch for their users, to the server at this URL."""

    cluster_id: str
    url: str


class Decoded(NamedTuple):
    login: str
    made: int
    payload: str


def trusts_by_socket(tx: Reading) -> Mapping[str | None, Sequence[Trust]]:
    found = defaultdict(list)
    for cluster in tx.rows(clusters):
        if document := (cluster.connector or {}).get("munge"):
            settings = MungeSettings.parse(document)
            found[settings.socket].append(Trust(cluster.id, settings.url))
    return found


def vouch(tx: Writing, trusts: Sequence[Trust], credential: Decoded) -> Vouched:
    """Uses the credential up. munged remembers only what it has itself decoded since it started."""
    nonces = {t.cluster_id: n for t in trusts if (n := nonce_of(credential.payload, t.url))}
    if not nonces:
        raise _refused(
            f"This MUNGE credential was not made for {trusts[0].url}. "
            "The URL in /etc/tenure/client.yaml must be that one."
        )
    if abs(tx.now - credential.made) > LIFETIME_SECONDS:
        raise _refused(
            f"This MUNGE credential was made {tx.show(credential.made)}, and lasts "
            f"{LIFETIME_SECONDS} seconds. Do the two machines' clocks agree?"
        )
    user_id = _user_with(tx, credential.login, list(nonces))
    _use_up(tx, next(iter(nonces.values())), credential.made)
    return Vouched(user_id)


def _user_with(tx: Reading, login: str, cluster_ids: Sequence[str]) -> str:
    found = {user for id_ in cluster_ids if (user := users_by_login(tx, id_, {login})[login])}
    if not found:
        raise _refused(f"No user has the login {quoted(login)}. Ask your PI to have you added.")
    if len(found) > 1:
        raise _refused(
            f"The login {quoted(login)} is a different user's on each cluster that shares this "
            "MUNGE key. Sign in with a token."
        )
    return found.pop()


def _use_up(tx: Writing, nonce: str, made: int) -> None:
    if tx.execute(select(used_credentials.c.nonce).filter_by(nonce=nonce)).first():
        raise _refused("This MUNGE credential has been used.")
    is_stale = used_credentials.c.made < tx.now - _REMEMBERED_SECONDS
    tx.queue(used_credentials.delete().where(is_stale), used_credentials, {})
    tx.append(used_credentials, {"nonce": nonce, "made": made})


def _refused(message: str) -> Refusal:
    return Refusal("unauthenticated", message)
