"""Who may use what on one cluster."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Select, select

from tenure.authority.clusters.graphs import graph_of
from tenure.authority.leases.confirming import open_leases
from tenure.authority.maintenance.windows import windows_of
from tenure.authority.money.caps import held_by_jobs, unposted_by_leases
from tenure.authority.money.ledger import balances_of
from tenure.authority.reading import Reading, Record
from tenure.authority.records import by_id, is_in_term, lasts_past, resource_name
from tenure.authority.resources.pricing import priced_resources
from tenure.authority.users.logins import Logins
from tenure.core.leases.lease import Lease
from tenure.core.leases.maintenance import Window
from tenure.core.leases.states import State
from tenure.core.ledger.entries import Balance
from tenure.core.ledger.money import show_su
from tenure.core.ledger.tariff import PricedResource
from tenure.store.tables import (
    allocations,
    consumption,
    grants,
    ledger,
    members,
    overrides,
    resources,
    users,
)
from tenure.store.tables.access import maintenance
from tenure.store.tables.connectors import imported_accounts
from tenure.store.tables.ledger import BESIDE_JOBS


class Limit(NamedTuple):
    """A grant or an override. 0 is no limit."""

    amount: int
    minutes: int
    qos: str | None = None


class Member(NamedTuple):
    user_id: str
    name: str
    login: str
    # These two are by resource id.
    overrides: Mapping[str, Limit]
    used: Mapping[str, int]
    # What is left of their cap, if they have one, less what their jobs and leases hold.
    may_spend: int | None
    is_spent: bool


class BudgetLimit(NamedTuple):
    """The GrpTRESMins that a budget was imported from, and what 60 of its minutes are worth."""

    tres: str
    rate: int


class Suspension(NamedTuple):
    code: str
    message: str
    # Whether it ends by the clock alone.
    will_lift: bool = False


class Entitlement(NamedTuple):
    id: str
    name: str
    project_id: str
    suspension: Suspension | None
    balance: Balance
    # What its jobs may pay to, granted or not. Its own come first.
    resources: Sequence[PricedResource]
    # These two are by resource id.
    grants: Mapping[str, Limit]
    used: Mapping[str, int]
    # Those whose membership is in force.
    members: Sequence[Member]
    # The names of those who would be members, but have no login on the cluster.
    without_login: Sequence[str]
    # Whether its charges are those of all its batch jobs here, and nothing else.
    counts_as_slurm: bool


class Entitlements(NamedTuple):
    now: int
    zone: tzinfo
    resources: Sequence[PricedResource]
    resource_names: Mapping[str, str]
    allocations: Sequence[Entitlement]
    leases: Sequence[Lease]
    windows: Sequence[Window]
    # Of the users that those two name, by id.
    logins: Mapping[str, str]
    # The accounts that were imported from Slurm.
    imported: Mapping[str, BudgetLimit | None]


def entitlements_on(tx: Reading, cluster_id: str, allocation_id: str | None = None) -> Entitlements:
    """Of every allocation with a grant there, or of the one."""
    one = {"allocation_id": allocation_id} if allocation_id else {}
    ids = select(grants.c.allocation_id).filter_by(cluster_id=cluster_id, **one)
    query = allocations.select().where(allocations.c.id.in_(ids), allocations.c.status != "deleted")
    rows = tx.execute(query.order_by(allocations.c.serial)).all()
    logins = Logins(tx, cluster_id)
    granted = _grouped(tx.rows(grants, cluster_id=cluster_id, **one), "allocation_id")
    consumed = tx.execute(consumption.select().where(consumption.c.allocation_id.in_(ids))).all()
    used, people = _grouped(consumed, "allocation_id"), _members(tx, ids, logins, consumed)
    priced = priced_resources(tx, cluster_id)
    leases = [lease for lease in open_leases(tx, cluster_id) if lease.state is not State.WAITING]
    windows = _windows(tx, cluster_id)
    apart = _counted_apart(tx, ids, priced, consumed) | {lease.allocation_id for lease in leases}
    named = {lease.user_id for lease in leases if lease.user_id}
    return Entitlements(
        tx.now,
        tx.zone,
        priced,
        {r.id: resource_name(tx, by_id(tx, resources)[r.id]) for r in priced},
        [
            Entitlement(
                row.id,
                row.name,
                row.project_id,
                _suspension(tx, row, balance),
                balance,
                priced_resources(tx, cluster_id, row.id),
                {g.resource_id: Limit(g.amount, g.minutes, g.qos) for g in granted[row.id]},
                _quantities(used[row.id]),
                [member for member in people[row.id] if member.login],
                [member.name for member in people[row.id] if not member.login],
                row.start is None and row.id not in apart,
            )
            for row, balance in zip(rows, balances_of(tx, rows), strict=True)
        ],
        leases,
        windows,
        logins.of_each(tx, named.union(*(window.users for window in windows))),
        {
            row.name: BudgetLimit(row.budget_tres, row.budget_rate) if row.budget_tres else None
            for row in tx.execute(imported_accounts.select().filter_by(cluster_id=cluster_id))
        },
    )


def _counted_apart(
    tx: Reading, ids: Select[Any], own: Iterable[PricedResource], consumed: Iterable[Record]
) -> set[str]:
    """Those with refunds, corrections, or charges for leases or on other clusters."""
    entry = select(ledger.c.serial).where(ledger.c.allocation_id == allocations.c.id, BESIDE_JOBS)
    query = select(allocations.c.id).where(allocations.c.id.in_(ids), entry.exists())
    here = {resource.id for resource in own}
    elsewhere = {row.allocation_id for row in consumed if row.resource_id not in here}
    return elsewhere.union(tx.execute(query).scalars())


def _windows(tx: Reading, cluster_id: str) -> list[Window]:
    """The hardware is loaded only if there may be any."""
    is_ahead = lasts_past(maintenance, tx.now)
    ahead = select(maintenance.c.id).filter_by(cluster_id=cluster_id).where(is_ahead)
    return windows_of(tx, cluster_id, graph_of(tx, cluster_id)) if tx.execute(ahead).first() else []


def _members(
    tx: Reading, ids: Select[Any], logins: Logins, consumed: Iterable[Record]
) -> defaultdict[str, list[Member]]:
    in_force = (members.c.allocation_id.in_(ids), members.c.status == "active")
    limits = _grouped(tx.execute(overrides.select().join(members).where(*in_force)), "member_id")
    used = _grouped(consumed, "allocation_id", "user_id")
    query = select(members, users.c.name, users.c.name_is_login).join(users)
    rows = tx.execute(query.where(*in_force, users.c.active).order_by(members.c.serial)).all()
    capped = {row.allocation_id for row in rows if row.cap is not None}
    held = held_by_jobs(tx, capped) + unposted_by_leases(tx, capped) if capped else {}
    found = defaultdict(list)
    for row in rows:
        if is_in_term(row, tx.now):
            own = used[row.allocation_id, row.user_id]
            left = None if row.cap is None else row.cap - sum(use.charged for use in own)
            member = Member(
                row.user_id,
                row.name,
                logins.of(row.user_id, row.name, row.name_is_login) or "",
                {o.resource_id: Limit(o.amount, o.minutes) for o in limits[row.id]},
                _quantities(own),
                None if left is None else left - held.get((row.allocation_id, row.user_id), 0),
                left is not None and left <= 0,
            )
            found[row.allocation_id].append(member)
    return found


def _suspension(tx: Reading, allocation: Record, balance: Balance) -> Suspension | None:
    name = allocation.name
    if allocation.status != "active":
        return Suspension("term", f"{name} is {allocation.status}. An administrator can resume it.")
    if allocation.end is not None and allocation.end <= tx.now:
        return Suspension("term", f"{name} expired {tx.show(allocation.end)}. It needs renewing.")
    if allocation.start is not None and tx.now < allocation.start:
        will_lift = not balance.is_spent
        return Suspension("term", f"{name} begins {tx.show(allocation.start)}.", will_lift)
    if balance.is_spent:
        numbers = f"{show_su(balance.charged)} charged of {show_su(balance.granted or 0)}"
        return Suspension("budget", f"The budget of {name} is spent: {numbers}. It needs a top-up.")
    return None


def _quantities(rows: Iterable[Record]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for row in rows:
        totals[row.resource_id] += row.quantity
    return totals


def _grouped(rows: Iterable[Record], *columns: str) -> defaultdict[Any, list[Record]]:
    groups, key_of = defaultdict(list), attrgetter(*columns)
    for row in rows:
        groups[key_of(row)].append(row)
    return groups
