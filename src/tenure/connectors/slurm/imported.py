"""The limits that the records call for in an account that was imported from Slurm.

Such an account keeps its ways: who has an association for which partition, and minutes that are
compared with Slurm's own counter. So handing it over changes nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from operator import itemgetter

from tenure.authority.connectors.entitlements import (
    BudgetLimit,
    Entitlement,
    Entitlements,
    Limit,
    Member,
)
from tenure.connectors.slurm.values import Counters, Key, tres_name
from tenure.connectors.slurm.wanted import (
    Minutes,
    Resources,
    Wanted,
    Wishes,
    added_up,
    bounded,
    by_tres,
)
from tenure.core.amounts import BILLING
from tenure.core.leases.lease import Lease
from tenure.core.ledger.meter import PARTS, exact_cost
from tenure.core.ledger.money import SU, show_su
from tenure.core.wording import some_of

# The partitions of each login's associations in one account.
Places = Mapping[str, Collection[str]]

# Of a budget. Rounding and running jobs account for less.
_NOTABLE_PERCENT = 5


class ImportedWishes(Wishes):
    def __init__(
        self,
        allocation: Entitlement,
        leases: Sequence[Lease],
        now: int,
        budget: BudgetLimit | None,
        present: Places,
    ) -> None:
        self._budget, self._present = budget, present
        is_spent = allocation.suspension and allocation.suspension.code == "budget"
        if budget and is_spent and allocation.balance.granted == 0:
            # A limit of 0 is how the site has shut the account, and is enough.
            allocation = allocation._replace(suspension=None)
        super().__init__(allocation, leases, now)

    def of_account(self) -> Wanted:
        allocation = self._allocation
        at_once, minutes = _stated(self._granted, allocation.grants)
        # Once it is spent, a limit on billing would stop free jobs too.
        if self._is_suspended() or not self._is_spent or not self._budget:
            minutes |= dict(self._budget_bounds(minutes))
        wanted = bounded(at_once, minutes)
        types = {resource.type for resource in self._granted}
        general = (r for r in self._paying(None) if r.rates and not (r.model or r.qos))
        forbidden = {tres_name(r): 0 for r in general if r.type not in types}
        return Wanted({**wanted.at_once, **forbidden}, wanted.minutes, self._is_suspended())

    def of_members(self, account: str) -> dict[Key, Wanted]:
        usual, wanted = self._usual(), {}
        for member in self._allocation.members:
            login = member.login.lower()
            for partition in self._present.get(login, usual):
                paying = self._places[partition]
                own = self._of_member(member, paying)
                wanted[Key(account, login, partition)] = self._if_spent(member, paying, own)
        return wanted

    def _budget_bounds(self, stated: Mapping[str, Minutes]) -> Iterator[tuple[str, Minutes]]:
        """The limit that it came from stands for it only while Slurm counts what is charged."""
        budget, balance = self._budget, self._allocation.balance
        if balance.granted is None or balance.available is None:
            return
        own = stated.get(budget.tres, Minutes()) if budget else Minutes()
        if budget and (self._allocation.counts_as_slurm or not balance.granted):
            bought = _minutes_for(balance.granted, budget)
            yield budget.tres, Minutes(fixed=min(bought, own.fixed or bought))
        elif budget and budget.tres == BILLING:
            money = max(balance.available, 0) + exact_cost(self._left_of_leases()) // PARTS
            yield BILLING, own._replace(affordable=_minutes_for(money, budget))
        else:
            for tres, resources in by_tres(self._granted).items():
                affordable = self._room(balance.available, resources)
                yield tres, stated[tres]._replace(affordable=affordable)

    def _usual(self) -> Collection[str]:
        """What a new member gets: what most of the others have."""
        counts = Counter(tuple(sorted(partitions)) for partitions in self._present.values())
        return max(counts, key=counts.__getitem__, default=("",))

    def _paying_by_partition(self) -> dict[str, Resources]:
        spelt = {(r.partition or "").lower(): r.partition for r in self._allocation.resources}
        partitions = {*self._usual(), *(p for own in self._present.values() for p in own)}
        return {partition: self._paying(spelt.get(partition)) for partition in partitions}

    def _is_free(self, paying: Resources) -> bool:
        """An association without a partition reaches all of them."""
        is_everywhere = paying is self._places.get("")
        return super()._is_free(self._granted if is_everywhere else paying)

    def _forbidden(self, paying: Resources) -> Resources:
        return []

    def _of_member(self, member: Member, paying: Resources) -> Wanted:
        own = [resource for resource in paying if resource.id in self._allocation.grants]
        if not member.overrides and member.may_spend is None:
            return Wanted(qos=self._qos(own))
        general = [r for r in self._granted if not r.partition and r not in own]
        overridden = [r for r in (*own, *general) if r.id in member.overrides]
        at_once, minutes = _stated(overridden, member.overrides)
        for tres, resources in by_tres(own).items():
            within_cap = self._room(member.may_spend, resources, member.user_id)
            minutes[tres] = minutes.get(tres, Minutes())._replace(within_cap=within_cap)
        return bounded(at_once, minutes)._replace(qos=self._qos(own))


class AllWishes:
    """The right kind for each account."""

    def __init__(self, records: Entitlements, associations: Iterable[Key]) -> None:
        self._records = records
        self._leases = defaultdict(list)
        for lease in records.leases:
            self._leases[lease.allocation_id].append(lease)
        self._places: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
        for account, user, partition in associations:
            if user and account in records.imported:
                self._places[account].setdefault(user, []).append(partition)

    def of(self, allocation: Entitlement, account: str) -> Wishes:
        common = (allocation, self._leases[allocation.id], self._records.now)
        if account not in self._records.imported:
            return Wishes(*common)
        return ImportedWishes(*common, self._records.imported[account], self._places[account])


def disagreements(
    records: Entitlements, accounts: Mapping[str, str], counters: Mapping[Key, Counters]
) -> Iterator[str]:
    """Of the balances that are not what Slurm's own count leaves, the one that is furthest off."""
    found = []
    for allocation in (a for a in records.allocations if a.counts_as_slurm):
        account, (granted, charged, _) = accounts.get(allocation.id, ""), allocation.balance
        if (budget := records.imported.get(account)) and granted and Key(account) in counters:
            counted = counters[Key(account)].used.get(budget.tres, 0) * budget.rate // 60
            if (gap := abs(counted - charged)) > max(SU, granted * _NOTABLE_PERCENT // 100):
                found.append((gap, allocation.name, counted, charged))
    if found:
        found.sort(reverse=True)
        names, (_, _, counted, charged) = some_of(found, 1, itemgetter(1)), found[0]
        yield (
            f"The balance of {names}: Slurm has counted {show_su(counted)} against its limit, "
            f"and the ledger has {show_su(charged)}. Import the missing jobs, post a correction, "
            "or give the allocation a start."
        )


def _minutes_for(money: int, budget: BudgetLimit) -> int:
    return max(money, 0) * 60 // budget.rate


def _stated(
    resources: Resources, limits: Mapping[str, Limit]
) -> tuple[dict[str, int], dict[str, Minutes]]:
    """For each TRES, the limits of its most general resource."""
    at_once, minutes = {}, {}
    for resource in sorted(resources, key=lambda r: (not r.partition, not r.qos)):
        tres = tres_name(resource)
        at_once[tres], bound = added_up([resource], limits, {})
        minutes[tres] = Minutes(fixed=bound.granted)
    return at_once, minutes
