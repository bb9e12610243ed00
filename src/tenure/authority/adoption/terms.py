"""The budget, grants, members and overrides that stand for an account. It is pure.

Whatever the records cannot say exactly is left out, and the connector then leaves it alone.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from tenure.authority.adoption.snapshots import Account, Budget, Limits, Snapshot, Terms
from tenure.authority.records import is_name
from tenure.core.amounts import BILLING, GIB, MEMORY, MIB, unit_of
from tenure.core.ledger.money import MAX_SU, SU
from tenure.core.ledger.tariff import PricedResource
from tenure.formats.sacctmgr import Association
from tenure.formats.tres import type_and_model

_LARGEST_LIMIT = 10**12


class Translation:
    """An account's limits cover all partitions, so they go to the resources that name none."""

    def __init__(self, seen: Snapshot, resources: Sequence[PricedResource], now: int) -> None:
        self._seen, self._resources = seen, resources
        self._rates = {resource.id: resource.rate_at(now) or 0 for resource in resources}
        self._parents = {name: account.own.parent for name, account in seen.accounts.items()}
        self._with_children = set(self._parents.values())
        self._whole = {(r.type, r.model): r for r in resources if not r.partition and not r.qos}

    def terms(self, account: Account) -> Terms:
        """A parent's limits bound the accounts beneath it too, as no allocation's can."""
        own, usable = account.own, self.usable(account)
        granted = [resource for resource in self._resources if resource.id in usable]
        if own.account in self._with_children:
            own = Association(own.account)
        budget = self._budget(own, granted)
        limits = self._limits(own, but=budget.tres if budget else None)
        grants = {resource.id: limits.get(resource.id, (0, 0)) for resource in granted}
        by_user = defaultdict(list)
        for association in account.users:
            by_user[association.user].append(association)
        members = {login: self._overrides(its, grants) for login, its in by_user.items()}
        qos = {id_: min(names) for id_, names in usable.items() if _is_one_special(names)}
        return Terms(budget, own.minutes or {}, grants, qos, members)

    def usable(self, account: Account) -> dict[str, set[str]]:
        """The ids of the resources that it may use, each with the QOS that its users have."""
        partitions = {resource.partition for resource in self._resources}
        by_partition = {partition: self._qos_in(partition, account) for partition in partitions}
        return {
            resource.id: qos
            for resource in self._resources
            if (qos := by_partition[resource.partition]) is not None
            and (not resource.qos or not qos or resource.qos.lower() in qos)
        }

    def _qos_in(self, partition: str | None, account: Account) -> set[str] | None:
        """Those that the account's users may use there, or None if the partition is closed."""
        own, users = account
        there = [one for one in users if not partition or one.partition in ("", partition.lower())]
        if users and not there:
            return None
        qos = {name for one in there or [own] for name in one.qos or ()}
        if not (rules := self._seen.partitions.get(partition or "")):
            return qos
        is_open = rules.admits(self._lineage(own.account), qos)
        return set(filter(rules.qos.admits, qos)) if is_open else None

    def _lineage(self, account: str) -> list[str]:
        names = [account]
        while (parent := self._parents.get(names[-1])) and parent not in names:
            names.append(parent)
        return names

    def _budget(self, own: Association, granted: Sequence[PricedResource]) -> Budget | None:
        """Minutes are a budget only if they run out when the service units would."""
        for tres, minutes in sorted(self._minutes(own).items()):
            rate = SU if tres == BILLING else self._sole_rate(tres, granted)
            if rate and (service_units := -(-minutes * rate // 60)) <= MAX_SU:
                return Budget(service_units, tres, rate)
        return None

    def _sole_rate(self, tres: str, granted: Sequence[PricedResource]) -> int | None:
        """Its rate, if nothing else is charged for and it costs the same everywhere."""
        kind = type_and_model(tres)
        if not kind or kind[1] or kind[0] == MEMORY:
            return None
        own = {self._rates[r.id] for r in granted if r.type == kind[0]}
        is_alone = not any(self._rates[r.id] for r in granted if r.type != kind[0])
        return own.pop() if is_alone and len(own) == 1 else None

    def _overrides(self, associations: Sequence[Association], grants: Limits) -> Limits:
        """An override only narrows, and holds in every partition."""
        first, *others = map(self._limits, associations)
        overrides = {}
        for id_ in (id_ for id_ in first if id_ in grants):
            amount, minutes = (
                0 if 0 < most < limit else limit
                for limit, most in zip(first[id_], grants[id_], strict=True)
            )
            if (amount or minutes) and all(other.get(id_) == first[id_] for other in others):
                overrides[id_] = (amount, minutes)
        return overrides

    def _limits(self, association: Association, but: str | None = None) -> Limits:
        at_once, minutes = association.at_once or {}, self._minutes(association)
        return {
            resource.id: _in_our_units(
                resource.type, at_once.get(tres, 0), 0 if tres == but else minutes.get(tres, 0)
            )
            for tres in {**at_once, **minutes}
            if (kind := type_and_model(tres)) and (resource := self._whole.get(kind))
        }

    def _minutes(self, association: Association) -> Mapping[str, int]:
        return {} if self._seen.forgets_use else association.minutes or {}


def _is_one_special(qos: set[str]) -> bool:
    """A grant names one QOS at most, and need not name the one that Slurm begins with."""
    return len(qos) == 1 and qos != {"normal"} and is_name(min(qos))


def _in_our_units(type_: str, count: int, minutes: int) -> tuple[int, int]:
    count, minutes = (0 if limit > _LARGEST_LIMIT else limit for limit in (count, minutes))
    if type_ != MEMORY:
        return count * unit_of(type_), minutes
    whole, rest = divmod(minutes * MIB, GIB)
    return count * MIB, 0 if rest else whole
