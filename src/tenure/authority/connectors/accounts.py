"""Which Slurm account is each allocation's. Once settled, that lasts until it is handed back."""

from collections.abc import Collection, Iterable, Mapping
from itertools import count
from typing import Any, NamedTuple

from sqlalchemy import select

from tenure.authority.connectors.entitlements import Entitlement
from tenure.authority.reading import Reading, Record
from tenure.authority.usage.accounts import set_account
from tenure.authority.writing import Writing
from tenure.core.leases.reservations import account_name_for
from tenure.store.tables import allocations, journal, leases
from tenure.store.tables.connectors import managed_accounts
from tenure.store.tables.usage import accounts


class Names(NamedTuple):
    """Account names, with the id of the allocation that each stands for."""

    managed: Mapping[str, str | None]
    mapped: Mapping[str, str]
    of_allocations: Mapping[str, str]
    # For the managed accounts that have any, the limits that are the site's own.
    kept: Mapping[str, Any]

    def choose(self, wanting: Iterable[Entitlement], parent: str) -> dict[str, str]:
        """An account for each allocation id: its own, else one mapped to it, else a new name."""
        chosen = {id_: name for name, id_ in self.managed.items() if id_}
        for name, id_ in self.mapped.items():
            if not self.managed.get(name) and name not in ("root", parent):
                chosen.setdefault(id_, name)
        owners = {**self.of_allocations, **self.mapped, parent: ""}
        owners |= {name: id_ for id_, name in chosen.items()}
        for allocation in (a for a in wanting if a.id not in chosen):
            stem = account_name_for(allocation.name)
            names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
            name = next(name for name in names if owners.get(name, allocation.id) == allocation.id)
            chosen[allocation.id], owners[name] = name, allocation.id
        return chosen

    def unsettled(self, chosen: Mapping[str, str]) -> dict[str, str]:
        """Those that are not yet stored, or whose jobs would not find their allocation."""
        paying = {**self.of_allocations, **self.mapped}
        return {
            id_: name
            for id_, name in chosen.items()
            if self.managed.get(name) != id_
            or (name not in self.mapped and paying.get(name) != id_)
        }


def names_on(tx: Reading, cluster_id: str) -> Names:
    managed = tx.execute(managed_accounts.select().filter_by(cluster_id=cluster_id)).all()
    mapped = select(accounts.c.name, accounts.c.allocation_id).order_by(accounts.c.serial)
    return Names(
        {row.name: row.allocation_id for row in managed},
        dict(tx.execute(mapped.filter_by(cluster_id=cluster_id)).all()),
        dict(tx.execute(select(allocations.c.lower_name, allocations.c.id)).all()),
        {row.name: row.kept for row in managed if row.kept},
    )


def settle_accounts(tx: Writing, cluster: Record, chosen: Mapping[str, str]) -> None:
    names = names_on(tx, cluster.id)
    present = set(tx.execute(select(allocations.c.id)).scalars())
    new = []
    for id_, name in names.unsettled({k: v for k, v in chosen.items() if k in present}).items():
        if names.managed.get(name) != id_:
            if name in names.managed:
                tx.remove(managed_accounts, cluster_id=cluster.id, name=name)
            new.append({"cluster_id": cluster.id, "name": name, "allocation_id": id_})
        if name not in names.mapped and names.of_allocations.get(name) != id_:
            set_account(tx, cluster, name, tx.get(allocations, id_))
    if new:
        tx.execute(managed_accounts.insert(), new)
        tx.record("account.manage", cluster.name, {"accounts": len(new)}, cluster_id=cluster.id)


def keep_limits(tx: Writing, cluster: Record, kept: Mapping[str, Any]) -> None:
    """No index depends on these, so they need no journal entry."""
    own = managed_accounts.update().filter_by(cluster_id=cluster.id)
    for name, limits in kept.items():
        tx.execute(own.filter_by(name=name).values(kept=limits or None))


def hand_back(tx: Writing, cluster: Record, names: Collection[str]) -> None:
    for name in names:
        tx.remove(managed_accounts, cluster_id=cluster.id, name=name)
    tx.record("account.release", cluster.name, {"accounts": len(names)}, cluster_id=cluster.id)


def known_windows(tx: Reading, cluster_id: str, serials: Collection[int]) -> set[int]:
    """Those that belong to a maintenance window of the cluster, even one that was removed."""
    query = select(journal.c.seq).filter_by(cluster_id=cluster_id, action="maintenance.add")
    return set(tx.execute(query.where(journal.c.seq.in_(serials))).scalars())


def known_serials(tx: Reading, cluster_id: str, serials: Collection[int]) -> set[int]:
    """Those that belong to a lease of the cluster, open or ended."""
    query = select(leases.c.serial).filter_by(cluster_id=cluster_id)
    return set(tx.execute(query.where(leases.c.serial.in_(serials))).scalars())
