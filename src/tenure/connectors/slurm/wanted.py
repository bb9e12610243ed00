"""The limits that the records call for, before Slurm's own counters are taken into account."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tenure.authority.connectors.entitlements import Entitlement, Entitlements, Limit, Member
from tenure.connectors.slurm.values import Key, Tres, slurm_units, tres_name
from tenure.core.amounts import unit_of
from tenure.core.leases.lease import Lease
from tenure.core.ledger.meter import UNIT_MINUTE, between
from tenure.core.ledger.tariff import PricedResource, Tariff
from tenure.core.placement import FOREVER
from tenure.core.times import HOUR

Resources = Sequence[PricedResource]


class Minutes(NamedTuple):
    """What bounds one TRES's minutes. None is no bound."""

    # A grant's or an override's minutes in all, and how many of them the ledger has seen used.
    granted: int | None = None
    used: int = 0
    # What the available budget buys, with what the leases here have paid for.
    affordable: int | None = None
    # What is left of a member's cap buys.
    within_cap: int | None = None


class Wanted(NamedTuple):
    at_once: Tres
    minutes: Mapping[str, Minutes]
    is_suspended: bool = False
    qos: Sequence[str] = ()


class Wishes:
    """Turns each allocation's grants into its account's limits and its members'."""

    def __init__(self, records: Entitlements) -> None:
        self._records = records
        self._leased = _leased(records.leases, records.now)

    def of_account(self, allocation: Entitlement) -> Wanted:
        at_once, minutes = {}, {}
        available, leased = allocation.balance.available, self._leased[allocation.id]
        for tres, resources in _by_tres(self.granted(allocation)).items():
            amount, bound = _added_up(resources, allocation.grants, allocation.used)
            if (bought := self._buys(available, resources)) is not None:
                bound = bound._replace(affordable=bought + _in_minutes(resources, leased))
            at_once[tres], minutes[tres] = amount, bound
        return _bounded(at_once, minutes)._replace(is_suspended=bool(allocation.suspension))

    def of_members(self, allocation: Entitlement, account: str) -> dict[Key, Wanted]:
        return {
            Key(account, member.login.lower(), (partition or "").lower()): self._of_member(
                allocation, member, paying
            )
            for partition, paying in self._paying_by_partition(allocation).items()
            for member in allocation.members
        }

    def granted(self, allocation: Entitlement) -> Resources:
        return [r for r in allocation.resources if r.id in allocation.grants]

    def _paying_by_partition(self, allocation: Entitlement) -> dict[str | None, Resources]:
        """For each partition that needs an association, the resources that its jobs may pay to."""
        granted = self.granted(allocation)
        others = [r for r in allocation.resources if r.id not in allocation.grants]
        partitions = dict.fromkeys(resource.partition for resource in granted)
        if None in partitions:
            # That association would also open those whose rated resources are not granted.
            partitions |= dict.fromkeys(r.partition for r in others if r.rates and not r.qos)
        found: dict[str | None, Resources] = {}
        for partition in partitions:
            first: dict[tuple[str, str | None], PricedResource] = {}
            for qos in dict.fromkeys([None, *(resource.qos for resource in granted)]):
                for resource in Tariff.select([*granted, *others], partition, qos):
                    first.setdefault((tres_name(resource), resource.qos), resource)
            found[partition] = list(first.values())
        return found

    def _of_member(self, allocation: Entitlement, member: Member, paying: Resources) -> Wanted:
        at_once, minutes = {}, {}
        own = [resource for resource in paying if resource.id in allocation.grants]
        of_account, by_tres = _by_tres(self.granted(allocation)), _by_tres(own)
        for tres, resources in by_tres.items():
            # The account's limit is the sum of its grants, which is too wide for any one of them.
            is_one_of_several = len(resources) < len(of_account[tres])
            limits = {
                r.id: _narrower(
                    member.overrides.get(r.id),
                    allocation.grants[r.id] if is_one_of_several else None,
                )
                for r in resources
            }
            at_once[tres], bound = _added_up(resources, limits, member.used)
            minutes[tres] = bound._replace(within_cap=self._buys(member.may_spend, resources))
        forbidden = {
            tres_name(r): 0
            for r in paying
            if r.rates and not any(o.type == r.type and r.model in (None, o.model) for o in own)
        }
        wanted = _bounded(at_once, minutes)
        qos = {allocation.grants[resource.id].qos for resource in own}
        return Wanted(
            {**wanted.at_once, **forbidden},
            wanted.minutes,
            member.may_spend is not None and member.may_spend <= 0,
            sorted(name.lower() for name in qos if name),
        )

    def _buys(self, money: int | None, resources: Resources) -> int | None:
        """At the lowest of their rates, so that no job is stopped that could be paid for."""
        rate = min(resource.rate_at(self._records.now) or 0 for resource in resources)
        if money is None or not rate:
            return None
        return max(money, 0) * 60 * slurm_units(resources[0].type) // rate


def counted_from(lease: Lease, now: int) -> int:
    """The last whole hour of its term, so that the limit stands still in between."""
    return now - max(0, now - lease.start) % HOUR


def _by_tres(resources: Resources) -> dict[str, Resources]:
    """Slurm counts a device of any model under the TRES without a model too."""
    return {
        tres_name(named): [
            r for r in resources if r.type == named.type and named.model in (None, r.model)
        ]
        for named in resources
    }


def _added_up(
    resources: Resources, limits: Mapping[str, Limit], used: Mapping[str, int]
) -> tuple[int, Minutes]:
    """If any of them has no limit, their sum has none, which is an amount of 0."""
    type_ = resources[0].type
    amounts, minutes = zip(*(limits[resource.id][:2] for resource in resources), strict=True)
    amount = max(1, sum(amounts) * slurm_units(type_) // unit_of(type_)) if all(amounts) else 0
    granted = sum(minutes) * slurm_units(type_) if all(minutes) else None
    return amount, Minutes(granted, _in_minutes(resources, used))


def _in_minutes(resources: Resources, quantities: Mapping[str, int]) -> int:
    quantity = sum(quantities.get(resource.id, 0) for resource in resources)
    return quantity * slurm_units(resources[0].type) // UNIT_MINUTE


def _narrower(*limits: Limit | None) -> Limit:
    given = [limit for limit in limits if limit]
    return Limit(
        min((limit.amount for limit in given if limit.amount), default=0),
        min((limit.minutes for limit in given if limit.minutes), default=0),
    )


def _bounded(at_once: Tres, minutes: Mapping[str, Minutes]) -> Wanted:
    return Wanted(
        {tres: amount for tres, amount in at_once.items() if amount},
        {tres: bound for tres, bound in minutes.items() if bound._replace(used=0) != Minutes()},
    )


def _leased(leases: Iterable[Lease], now: int) -> defaultdict[str, Counter[str]]:
    """What is left of the leases, by allocation and resource."""
    quantities: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for lease in (lease for lease in leases if not lease.is_over):
        for line in between(lease.meter, counted_from(lease, now), FOREVER):
            quantities[lease.allocation_id][line.resource_id] += line.quantity
    return quantities
