"""A user's login on a cluster, where it is not their name."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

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
        and namesake.name_is_login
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


class Logins:
    """Everyone's on one cluster."""

    def __init__(self, tx: Reading, cluster_id: str | None) -> None:
        self._own = {row.user_id: row.login for row in tx.rows(logins, cluster_id=cluster_id)}
        self._taken = set(self._own.values())

    def of(self, user_id: str, name: str, name_is_login: bool) -> str | None:
        """A name that is someone else's login here would hand that person the access."""
        is_usable = name_is_login and name not in self._taken
        login: str | None = self._own.get(user_id, name if is_usable else None)
        return login

    def of_each(self, tx: Reading, user_ids: Collection[str]) -> dict[str, str]:
        """Of those who have one."""
        rows = records.rows_among(tx, users.c.id, user_ids) if user_ids else ()
        found = {user.id: self.of(user.id, user.name, user.name_is_login) for user in rows}
        return {id_: login for id_, login in found.items() if login}


def logins_of(tx: Reading, user_ids: Iterable[str]) -> Mapping[str, dict[str, str]]:
    """By user's id, and then by cluster's name."""
    found: defaultdict[str, dict[str, str]] = defaultdict(dict)
    known = records.by_id(tx, clusters)
    for row in records.rows_among(tx, logins.c.user_id, user_ids):
        found[row.user_id][known[row.cluster_id].name] = row.login
    return found
