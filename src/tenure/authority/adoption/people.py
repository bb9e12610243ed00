"""The users behind Slurm's logins."""

import uuid
from collections.abc import Collection, Iterable

from tenure.authority import records
from tenure.authority.reading import Record
from tenure.authority.users.changing import add_user
from tenure.authority.users.logins import set_login
from tenure.authority.writing import Writing
from tenure.contract.users import AddUser
from tenure.store.tables import logins, users

# Slurm has no PIs. This user is inactive, so that nobody can sign in as the PI of everything.
NO_PI = "no-pi"


def settle_users(tx: Writing, cluster: Record, wanted: Iterable[str]) -> dict[str, str]:
    """Add whoever is new, and give every user's id by their login in lower case."""
    everyone = tx.rows(users)
    others = {row.user_id: row.login for row in tx.rows(logins, cluster_id=cluster.id)}
    ids = {user.name.lower(): user.id for user in everyone if _goes_by_name(user, others)}
    ids |= {login.lower(): id_ for id_, login in others.items()}
    taken = {ref for user in everyone for ref in (user.name, user.id)}
    new = []
    for login in wanted:
        if login.lower() in ids:
            continue
        if login in taken:
            ids[login.lower()] = _add_namesake(tx, cluster, login)
            continue
        ids[login.lower()] = id_ = str(uuid.uuid4())
        new.append({"id": id_, "name": login, "admin": False, "active": True})
        tx.record("user.add", login)
    if new:
        tx.execute(users.insert(), new)
    return ids


def placeholder_pi(tx: Writing) -> str:
    name = NO_PI
    while (user := records.lookup(tx, users, name)) and user.active:
        name += "_"
    return str(user.id if user else add_user(tx, AddUser(name=name, active=False)).id)


def _goes_by_name(user: Record, with_logins: Collection[str]) -> bool:
    return user.name_is_login and user.id not in with_logins


def _add_namesake(tx: Writing, cluster: Record, login: str) -> str:
    """The user of that name does not go by it here, so this may be someone else."""
    name = records.new_name(tx, users, None, f"{login}-{cluster.name}")
    user = tx.get(users, add_user(tx, AddUser(name=name)).id)
    set_login(tx, user, cluster, login)
    return str(user.id)
