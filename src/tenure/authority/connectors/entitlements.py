"""Who may use what on one cluster."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Select, select

from tenure.authority.leases.confirming import open_leases
from tenure.authority.ledger import balances_of
from tenure.authority.reading import Reading, Record
from tenure.authority.records import by_id, resource_name
from tenure.authority.resources import priced_resources
from tenure.core.leases.lease import Lease
from tenure.core.leases.states import State
from tenure.core.ledger.entries import Balance
from tenure.core.ledger.money import show_su
from tenure.core.ledger.tariff import PricedResource
from tenure.store.tables import (
    allocations,
    consumption,
    grants,
    leases,
    logins,
    members,
    overrides,
    resources,
    users,
)


class Limit(NamedTuple):
    """A grant or an override. 0 is no limit."""

    amount: int
    minutes: int
    qos: str | None = None


class Member(NamedTuple):
    name: str
    login: str
    # These two are by resource id.
    overrides: Mapping[str, Limit]
    used: Mapping[str, int]
    # What is left of their cap, if they have one.
    may_spend: int | None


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


class Entitlements(NamedTuple):
    now: int
    zone: tzinfo
    resources: Sequence[PricedResource]
    resource_names: Mapping[str, str]
    allocations: Sequence[Entitlement]
    leases: Sequence[Lease]
    # Of the leases' users, by id.
    logins: Mapping[str, str]


def entitlements_on(tx: Reading, cluster_id: str, allocation_id: str | None = None) -> Entitlements:
    """Of every allocation with a grant there, or of the one."""
    ids = select(grants.c.allocation_id).filter_by(cluster_id=cluster_id)
    if allocation_id:
        ids = ids.filter_by(allocation_id=allocation_id)
    query = allocations.select().where(allocations.c.id.in_(ids), allocations.c.status != "deleted")
    rows = tx.execute(query.order_by(allocations.c.serial)).all()
    own_logins = {row.user_id: row.login for row in tx.rows(logins, cluster_id=cluster_id)}
    granted = _grouped(tx.rows(grants, cluster_id=cluster_id), "allocation_id")
    consumed = tx.execute(consumption.select().where(consumption.c.allocation_id.in_(ids))).all()
    used, people = _grouped(consumed, "allocation_id"), _members(tx, ids, own_logins, consumed)
    priced = priced_resources(tx, cluster_id)
    holders = select(leases.c.user_id).filter_by(cluster_id=cluster_id, open=True)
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
                people[row.id],
            )
            for row, balance in zip(rows, balances_of(tx, rows), strict=True)
        ],
        [lease for lease in open_leases(tx, cluster_id) if lease.state is not State.WAITING],
        {
            user.id: own_logins.get(user.id, user.name)
            for user in tx.execute(users.select().where(users.c.id.in_(holders)))
        },
    )


def _members(
    tx: Reading, ids: Select[Any], own_logins: Mapping[str, str], consumed: Iterable[Record]
) -> defaultdict[str, list[Member]]:
    in_force = (members.c.allocation_id.in_(ids), members.c.status == "active")
    limits = _grouped(tx.execute(overrides.select().join(members).where(*in_force)), "member_id")
    used = _grouped(consumed, "allocation_id", "user_id")
    taken = set(own_logins.values())
    query = select(members, users.c.name).join(users).where(*in_force, users.c.active)
    found = defaultdict(list)
    for row in tx.execute(query.order_by(members.c.serial)):
        login = own_logins.get(row.user_id)
        # A name that is someone else's login here would hand that person the access.
        if not login and row.name in taken:
            continue
        if (row.start or 0) <= tx.now and (row.end is None or tx.now < row.end):
            own = used[row.allocation_id, row.user_id]
            narrowed = {o.resource_id: Limit(o.amount, o.minutes) for o in limits[row.id]}
            left = None if row.cap is None else row.cap - sum(use.charged for use in own)
            member = Member(row.name, login or row.name, narrowed, _quantities(own), left)
            found[row.allocation_id].append(member)
    return found


def _suspension(tx: Reading, allocation: Record, balance: Balance) -> Suspension | None:
    name = allocation.name
    if allocation.status != "active":
        return Suspension("term", f"{name} is {allocation.status}. An administrator can resume it.")
    if allocation.end is not None and allocation.end <= tx.now:
        return Suspension("term", f"{name} expired {tx.show(allocation.end)}. It needs renewing.")
    if balance.is_spent:
        numbers = f"{show_su(balance.charged)} charged of {show_su(balance.granted or 0)}"
        return Suspension("budget", f"The budget of {name} is spent: {numbers}. It needs a top-up.")
    if allocation.start is not None and tx.now < allocation.start:
        return Suspension("term", f"{name} begins {tx.show(allocation.start)}.", will_lift=True)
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
