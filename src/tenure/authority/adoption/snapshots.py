"""What Slurm had at the last import, and what was made of it.

An import applies only what has changed since, and so never undoes what an administrator has
done in between.
"""

from typing import NamedTuple

import msgspec
from sqlalchemy import select

from tenure.authority.reading import Reading, Record
from tenure.authority.writing import Writing
from tenure.formats.sacctmgr import Association
from tenure.formats.slurm_partitions import Partition
from tenure.store.tables.adoption import imports
from tenure.store.tables.connectors import imported_accounts

# An amount and minutes, as a grant or an override stores them, by the id of the resource.
Limits = dict[str, tuple[int, int]]


class Budget(NamedTuple):
    service_units: int
    # The TRES whose minutes it stands for, and what 60 of those cost.
    tres: str
    rate: int


class Terms(NamedTuple):
    """The records that stand for an account."""

    budget: Budget | None
    # The GrpTRESMins behind it, since a change of rates moves the budget too.
    minutes: dict[str, int]
    grants: Limits
    # Of the grants that have one.
    qos: dict[str, str]
    # Each member's overrides, by login.
    members: dict[str, Limits]


class Account(NamedTuple):
    own: Association
    users: list[Association]


class Snapshot(NamedTuple):
    accounts: dict[str, Account]
    partitions: dict[str, Partition]
    # Whether Slurm's count of used minutes decays or is reset, so that no limit on it is a budget.
    forgets_use: bool
    # That of an account that has gone is None.
    terms: dict[str, Terms | None]
    # What was proposed for each resource, by id. It is empty if the site has set its own rates.
    rates: dict[str, int | None]
    # The cluster's partitions that were made restricted, and the accounts that were not read.
    restricted: list[str]
    handed_over: list[str]


def is_imported(tx: Reading, cluster_id: str) -> bool:
    query = select(imports.c.cluster_id).filter_by(cluster_id=cluster_id)
    return tx.execute(query).first() is not None


def snapshot_of(tx: Reading, cluster_id: str) -> Snapshot | None:
    stored = tx.execute(select(imports.c.snapshot).filter_by(cluster_id=cluster_id)).scalar()
    return None if stored is None else msgspec.convert(stored, Snapshot)


def store_snapshot(tx: Writing, cluster: Record, snapshot: Snapshot) -> None:
    tx.remove(imports, cluster_id=cluster.id)
    values = {"cluster_id": cluster.id, "snapshot": msgspec.to_builtins(snapshot)}
    tx.execute(imports.insert(), values)
    _list_for_connector(tx, cluster, snapshot)
    details = {"accounts": len(snapshot.accounts)}
    tx.record("slurm.import", cluster.name, details, cluster_id=cluster.id)


def _list_for_connector(tx: Writing, cluster: Record, snapshot: Snapshot) -> None:
    rows = [
        {
            "cluster_id": cluster.id,
            "name": name,
            "budget_tres": terms.budget and terms.budget.tres,
            "budget_rate": terms.budget and terms.budget.rate,
        }
        for name, terms in snapshot.terms.items()
        if terms
    ]
    tx.remove(imported_accounts, cluster_id=cluster.id)
    if rows:
        tx.execute(imported_accounts.insert(), rows)
