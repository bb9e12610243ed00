"""From Slurm's names for a cluster, an account and a login, to Tenure's records."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import func, select

from tenure.authority.reading import Reading, Record
from tenure.store.among import is_among
from tenure.store.tables import allocations, clusters, logins, users
from tenure.store.tables.usage import accounts

_MOST_REMEMBERED = 100_000


class Paying(NamedTuple):
    allocation_id: str
    # Use before this is recorded, not charged.
    start: int


def allocations_by_account(
    tx: Reading, cluster_id: str, names: Collection[str]
) -> dict[str, Paying]:
    """The allocation that an account is mapped to, or else the one of its name, in any case."""
    about = (allocations.c.id, func.coalesce(allocations.c.start, 0))
    mapped = select(accounts.c.name, *about).join_from(accounts, allocations)
    found: dict[str, Paying] = {}
    for name, query in (
        (accounts.c.name, mapped.where(accounts.c.cluster_id == cluster_id)),
        (allocations.c.lower_name, select(allocations.c.lower_name, *about)),
    ):
        if missing := [account for account in names if account not in found]:
            rows = tx.execute(query.where(is_among(name, missing)))
            found |= {account: Paying(id_, start) for account, id_, start in rows}
    return found


def users_by_login(tx: Reading, cluster_id: str, names: set[str]) -> Mapping[str, str | None]:
    """A user's name is their login, unless they have another on this cluster."""
    known: dict[str, str | None] = tx.derived(("users by login", cluster_id), dict)
    if len(known) > _MOST_REMEMBERED:
        known.clear()
    if missing := names.difference(known):
        has_another = select(logins.c.user_id).filter_by(cluster_id=cluster_id)
        by_name = select(users.c.name, users.c.id).where(
            is_among(users.c.name, missing),
            users.c.name_is_login,
            users.c.id.not_in(has_another),
        )
        by_login = select(logins.c.login, logins.c.user_id).where(
            logins.c.cluster_id == cluster_id, is_among(logins.c.login, missing)
        )
        found = [pair for query in (by_name, by_login) for pair in tx.execute(query).all()]
        known |= dict.fromkeys(missing) | dict(found)
    return known


def other_clusters(tx: Reading, cluster: Record, names: Collection[str]) -> set[str]:
    """Those of the names in a report's Cluster column that cannot mean this cluster.

    Until a connector says what Slurm calls it, any name may that is not another cluster's.
    """
    others = {name for name in names if name and name.lower() not in _names_of(cluster)}
    if _is_slurm(cluster):
        return others
    taken = {name for row in tx.rows(clusters) for name in _names_of(row)}
    return {name for name in others if name.lower() in taken}


def _is_slurm(cluster: Record) -> bool:
    return bool(cluster.connector and cluster.connector.get("kind") == "slurm")


def _names_of(cluster: Record) -> set[str]:
    in_slurm = cluster.connector.get("cluster") if _is_slurm(cluster) else None
    return {cluster.name.lower(), (in_slurm or cluster.name).lower()}
