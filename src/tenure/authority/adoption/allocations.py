"""Bringing each account's allocation from the terms that it had to those that it has now."""

import uuid
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Set
from contextlib import suppress
from typing import Any

from sqlalchemy import Table, select

from tenure.authority import records
from tenure.authority.adoption.people import placeholder_pi
from tenure.authority.adoption.snapshots import Limits, Terms
from tenure.authority.allocations import changing, history
from tenure.authority.allocations import grants as grants_
from tenure.authority.connectors.accounts import names_on
from tenure.authority.members.changing import drop_member, update_member
from tenure.authority.projects import add_project
from tenure.authority.reading import Record
from tenure.authority.usage.accounts import set_account
from tenure.authority.writing import Writing
from tenure.contract.allocations import AllocationFields
from tenure.contract.members import MemberFields
from tenure.contract.projects import AddProject
from tenure.core.refusal import Refusal
from tenure.formats.sacctmgr import Association
from tenure.store import tables
from tenure.store.tables import allocations, grants, leases, members, overrides, projects

Values = dict[str, Any]

_NO_TERMS = Terms(None, {}, {}, {}, {})
_LONGEST_TITLE = 255


class Adopter:
    """New grants, members and overrides are gathered, and written by `finish`."""

    def __init__(self, tx: Writing, cluster: Record, user_ids: Mapping[str, str]) -> None:
        self._tx, self._cluster, self._user_ids = tx, cluster, user_ids
        self._resources = {row.id: row for row in tx.rows(tables.resources)}
        self._names = {id_: records.resource_name(tx, r) for id_, r in self._resources.items()}
        self._user_names = {user.id: user.name for user in tx.rows(tables.users)}
        names = names_on(tx, cluster.id)
        self._mapped = dict(names.mapped)
        # Where accounts share an allocation, it follows the one of its name, or else the first.
        self._followed: dict[str, str] = {}
        for name, id_ in self._mapped.items():
            if id_ not in self._followed or names.of_allocations.get(name) == id_:
                self._followed[id_] = name
        self._new: defaultdict[Table, list[dict[str, Any]]] = defaultdict(list)

    def adopt(self, own: Association, was: Terms | None, now: Terms, *, is_back: bool) -> None:
        if own.account not in self._mapped:
            allocation, was = self._allocation_for(own), None
        elif was == now or not self._is_followed(own.account):
            return
        else:
            allocation = self._tx.get(allocations, self._mapped[own.account])
        if is_back and allocation.status == "deleted":
            changing.update(self._tx, allocation, {"status": "active"})
        self._budget(self._tx.get(allocations, allocation.id), was, now)
        granted = self._grants(allocation, was or _NO_TERMS, now)
        self._members(allocation, (was or _NO_TERMS).members, now.members, granted)

    def retire(self, account: str, was: Terms) -> None:
        """Its ledger stays, and its last jobs are still charged to it."""
        if self._is_followed(account):
            allocation = self._tx.get(allocations, self._mapped[account])
            changing.update(self._tx, allocation, {"status": "deleted"})
            self._members(allocation, was.members, {}, ())

    def regrant(self, account: str, was: Set[str], now: Set[str]) -> None:
        """For one that was handed over, as the resources that Slurm lets it use have changed."""
        if was == now or not self._is_followed(account):
            return
        allocation = self._tx.get(allocations, self._mapped[account])
        present = {row.resource_id for row in self._tx.rows(grants, allocation_id=allocation.id)}
        withdrawn = self._types_of(was) - self._types_of(present)
        gained = {id_ for id_ in now - was - present if self._resources[id_].type not in withdrawn}
        self._grants(allocation, _without_limits(was - now), _without_limits(gained))

    def finish(self) -> None:
        for table in (grants, members, overrides):
            if rows := self._new.pop(table, None):
                self._tx.execute(table.insert(), rows)

    def _types_of(self, resource_ids: Iterable[str]) -> set[str]:
        return {self._resources[id_].type for id_ in resource_ids}

    def _is_followed(self, account: str) -> bool:
        return account in self._mapped and self._followed[self._mapped[account]] == account

    def _allocation_for(self, own: Association) -> Record:
        """The one of its name, unless that would let its members in on another cluster."""
        tx, account = self._tx, own.account
        for name in (account, f"{account}-{self._cluster.name}".lower()):
            allocation = tx.row(allocations, lower_name=name)
            if not allocation or self._is_for_here(allocation):
                break
        if not allocation or not self._is_for_here(allocation):
            name = records.free_name(tx, allocations, name)
            project = self._project(own, name)
            allocation = changing.new_allocation(tx, project, name, AllocationFields())
        set_account(tx, self._cluster, account, allocation)
        self._followed[allocation.id] = account
        return allocation

    def _is_for_here(self, allocation: Record) -> bool:
        granted_on = {row.cluster_id for row in self._tx.rows(grants, allocation_id=allocation.id)}
        is_elsewhere = granted_on and self._cluster.id not in granted_on
        return not is_elsewhere and allocation.id not in self._followed

    def _project(self, own: Association, name: str) -> Record:
        """Always a new one, since a project's people see and manage all that it has."""
        tx, title = self._tx, (own.description or "")[:_LONGEST_TITLE]
        request = AddProject(
            name=records.free_name(tx, projects, name),
            title=title if title.isprintable() and title.lower() not in ("", own.account) else None,
            pi=placeholder_pi(tx),
        )
        return tx.get(projects, add_project(tx, request).id)

    def _budget(self, allocation: Record, was: Terms | None, now: Terms) -> None:
        """One that the site has set gives way only to a new limit in Slurm."""
        before, after = (t.budget.service_units if t and t.budget else None for t in (was, now))
        if before == after:
            return
        present = history.budget_of(self._tx, allocation)
        if present == before or (was and after is not None and was.minutes != now.minutes):
            changing.update(self._tx, allocation, {"service_units": after})

    def _grants(self, allocation: Record, was: Terms, now: Terms) -> set[str]:
        """Gives the ids of the resources that are granted afterwards."""
        tx, owner = self._tx, {"allocation_id": allocation.id, "cluster_id": self._cluster.id}
        present = {row.resource_id: row for row in tx.rows(grants, allocation_id=allocation.id)}
        before, after = (
            {
                id_: _values(limits) | {"qos": terms.qos.get(id_)}
                for id_, limits in terms.grants.items()
            }
            for terms in (was, now)
        )
        granted = set(present)
        for id_ in self._changed(before, after):
            subject = f"{self._names[id_]} to {allocation.name}"
            if id_ in after:
                granted.add(id_)
                change = (id_, before.get(id_, {}), after[id_])
                if done := self._set(grants, present.get(id_), owner, *change):
                    tx.record(f"grant.{done[0]}", subject, done[1], allocation=allocation)
            elif id_ in present:
                # It stays if a lease uses it.
                with suppress(Refusal):
                    grants_.drop_grant(tx, present[id_])
                    granted.remove(id_)
        return granted

    def _members(
        self,
        allocation: Record,
        was: Mapping[str, Limits],
        now: Mapping[str, Limits],
        granted: Container[str],
    ) -> None:
        tx = self._tx
        present = {row.user_id: row for row in tx.rows(members, allocation_id=allocation.id)}
        before, after = self._by_user(was, granted), self._by_user(now, granted)
        for user_id in {**before, **after}:
            member = present.get(user_id)
            if before.get(user_id) == after.get(user_id):
                continue
            if user_id in after:
                self._keep_member(allocation, user_id, member, before.get(user_id), after[user_id])
            elif member and self._has_lease(member):
                update_member(tx, member, MemberFields(status="inactive"))
            elif member:
                drop_member(tx, member)

    def _by_user(self, listed: Mapping[str, Limits], granted: Container[str]) -> dict[str, Limits]:
        return {
            user_id: {id_: pair for id_, pair in limits.items() if id_ in granted}
            for login, limits in listed.items()
            if (user_id := self._user_ids.get(login.lower()))
        }

    def _keep_member(
        self,
        allocation: Record,
        user_id: str,
        member: Record | None,
        was: Limits | None,
        now: Limits,
    ) -> None:
        tx, subject = self._tx, f"{self._user_names[user_id]} in {allocation.name}"
        if member is None:
            owner = {"allocation_id": allocation.id, "user_id": user_id}
            id_, present, was = self._add(members, **owner, status="active"), {}, None
            tx.record("member.add", subject, allocation=allocation)
        else:
            id_ = member.id
            present = {row.resource_id: row for row in tx.rows(overrides, member_id=id_)}
            if was is None:
                update_member(tx, member, MemberFields(status="active"))
        before = was or {}
        for resource_id in self._changed(before, now):
            row, done = present.get(resource_id), None
            if resource_id in now:
                change = (
                    resource_id,
                    _values(before.get(resource_id, ())),
                    _values(now[resource_id]),
                )
                done = self._set(overrides, row, {"member_id": id_}, *change)
            elif row:
                tx.remove(overrides, id=row.id)
                done = ("remove", {})
            if done:
                details = {"resource": self._names[resource_id], **done[1]}
                tx.record(f"override.{done[0]}", subject, details, allocation=allocation)

    def _set(
        self,
        table: Table,
        row: Record | None,
        owner: Mapping[str, str],
        resource_id: str,
        was: Values,
        now: Values,
    ) -> tuple[str, dict[str, Any]] | None:
        """What was done to the grant or the override, with the details for the journal."""
        resource = self._resources[resource_id]
        if row is None:
            self._add(table, **owner, resource_id=resource_id, **now)
            return "add", records.stated(grants_.shown_limits(now, resource))
        moved = {key: value for key, value in now.items() if value != was.get(key)}
        changed = self._tx.change(table, row, moved)
        return ("change", grants_.limit_differences(changed, resource)) if changed else None

    def _changed(self, was: Mapping[str, object], now: Mapping[str, object]) -> list[str]:
        return [i for i in {**was, **now} if was.get(i) != now.get(i) and i in self._resources]

    def _add(self, table: Table, **values: Any) -> str:
        id_ = str(uuid.uuid4())
        self._new[table].append({"id": id_, **values})
        return id_

    def _has_lease(self, member: Record) -> bool:
        whose = {"allocation_id": member.allocation_id, "user_id": member.user_id}
        query = select(leases.c.id).filter_by(**whose, open=True).limit(1)
        return self._tx.execute(query).first() is not None


def _without_limits(resource_ids: Iterable[str]) -> Terms:
    return _NO_TERMS._replace(grants=dict.fromkeys(sorted(resource_ids), (0, 0)))


def _values(limits: Iterable[int]) -> Values:
    return dict(zip(grants_.NO_LIMITS, limits, strict=False))
