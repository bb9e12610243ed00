"""A user's login on a cluster, where it is not their name."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from tenure.authority import records
from tenure.authority.reading import Reading, Record
from tenure.authority.writing import Writing
from tenure.core.refusal import Refusal
from tenure.store.tables import clusters, logins, users


def set_login(
    tx: Writing, user: Record, cluster: Record, login: str | None, id_: str | None = None
) -> None:
    """With None, the login is the user's name again."""
    present = tx.row(logins, cluster_id=cluster.id, user_id=user.id)
    was = present.login if present else None
    if login == was:
        return
    if login is not None and (taken := tx.row(logins, cluster_id=cluster.id, login=login)):
        owner = tx.get(users, taken.user_id).name
        raise Refusal("conflict", f"The login {login} on {cluster.name} is {owner}'s.")
    namesake = tx.row(users, name=login)
    if (
        namesake
        and namesake.id != user.id
        and not tx.row(logins, cluster_id=cluster.id, user_id=namesake.id)
    ):
        raise Refusal(
            "conflict",
            f"The login {login} on {cluster.name} is that of the user {login}. "
            "Give them another first.",
        )
    if present is None:
        id_ = records.new_id(tx, logins, id_)
        tx.add(logins, id=id_, cluster_id=cluster.id, user_id=user.id, login=login)
    elif login is None:
        tx.remove(logins, id=present.id)
    else:
        tx.change(logins, present, {"login": login})
    details = records.differences({"login": (was, login)})
    tx.record("login.change", f"{user.name} on {cluster.name}", details)


def logins_of(tx: Reading, user_ids: Iterable[str]) -> Mapping[str, dict[str, str]]:
    """By user's id, and then by cluster's name."""
    found: defaultdict[str, dict[str, str]] = defaultdict(dict)
    known = records.by_id(tx, clusters)
    for row in records.rows_among(tx, logins.c.user_id, user_ids):
        found[row.user_id][known[row.cluster_id].name] = row.login
    return found
