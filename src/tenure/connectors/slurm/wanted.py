"""The limits that the records call for, before Slurm's own counters are taken into account."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from tenure.authority.connectors.entitlements import Entitlement, Limit, Member
from tenure.connectors.slurm.values import NO_TRES, Key, Tres, slurm_units, tres_name
from tenure.core.amounts import BILLING, CPU, MEMORY, NODE, unit_of
from tenure.core.leases.lease import Lease
from tenure.core.ledger.meter import UNIT_MINUTE, Line, between
from tenure.core.ledger.tariff import PricedResource, Tariff
from tenure.core.placement import FOREVER
from tenure.core.times import HOUR
from tenure.core.wording import some_of

Resources = Sequence[PricedResource]

# Every job has some of each.
_ALWAYS = (CPU, MEMORY, NODE, BILLING)


class Minutes(NamedTuple):
    """What bounds one TRES's minutes. None is no bound."""

    # A grant's or an override's minutes in all, and how many of them the ledger has seen used.
    granted: int | None = None
    used: int = 0
    # What the available budget buys, with what the leases here have paid for.
    affordable: int | None = None
    # The same for a member's cap.
    within_cap: int | None = None
    # A limit to send as it is, whatever Slurm has counted.
    fixed: int | None = None
    # Whether open work may be spending the budget by the second, as pods do.
    is_draining: bool = False


class Wanted(NamedTuple):
    at_once: Tres = NO_TRES
    minutes: Mapping[str, Minutes] = MappingProxyType({})
    is_suspended: bool = False
    qos: Sequence[str] = ()


class Wishes:
    """Turns one allocation's grants into its account's limits and its members'."""

    def __init__(self, allocation: Entitlement, leases: Sequence[Lease], now: int) -> None:
        self._allocation, self._leases, self._now = allocation, leases, now
        self._granted = [r for r in allocation.resources if r.id in allocation.grants]
        self._places = self._paying_by_partition()
        suspension = allocation.suspension
        self._is_spent = bool(suspension and suspension.code == "budget")

    def of_all(self, account: str) -> dict[Key, Wanted]:
        return {Key(account): self.of_account(), **self.of_members(account)}

    def of_account(self) -> Wanted:
        allocation, at_once, minutes = self._allocation, {}, {}
        for tres, resources in by_tres(self._granted).items():
            at_once[tres], bound = added_up(resources, allocation.grants, allocation.used)
            affordable = self._room(allocation.balance.available, resources)
            is_draining = affordable is not None and allocation.balance.held > 0
            minutes[tres] = bound._replace(affordable=affordable, is_draining=is_draining)
        return bounded(at_once, minutes)._replace(is_suspended=self._is_suspended())

    def of_members(self, account: str) -> dict[Key, Wanted]:
        return {
            Key(account, member.login.lower(), partition): self._if_spent(
                member, paying, self._of_member(member, paying)
            )
            for partition, paying in self._places.items()
            for member in self._allocation.members
        }

    def shortcomings(self, names: Mapping[str, str]) -> Iterator[str]:
        """What Slurm will not do as the records mean it. `names` has those of resources."""
        allocation = self._allocation
        if people := allocation.without_login:
            yield (
                f"Membership of {some_of(people, 1)} in {allocation.name}: "
                "no login on this cluster. "
                "Give one with `tenure user change USER --login CLUSTER=LOGIN`."
            )
        for partition, paying in self._places.items():
            own = [r for r in paying if r.id in allocation.grants]
            useless = [r for r in own if (r.partition or "").lower() == partition]
            if useless and (lacking := [r for r in self._forbidden(paying) if r.type in _ALWAYS]):
                yield (
                    f"The grant of {names[useless[0].id]} to {allocation.name}: no job can use it "
                    f"without a grant of {names[lacking[0].id]}."
                )
        free = [r for r in self._granted if r.rate_at(self._now) == 0]
        if self._is_spent and free and self._is_suspended():
            why = (
                "Slurm cannot close every QOS but one. Give the resource a partition instead."
                if free[0].qos
                else "Slurm cannot tell its jobs from those that cost. They need a partition where "
                "every job is free, and associations that name it."
            )
            yield f"Free use of {names[free[0].id]} by {allocation.name}, which is spent: {why}"

    def _is_suspended(self) -> bool:
        keeps_some = self._is_spent and any(map(self._is_free, self._places.values()))
        return bool(self._allocation.suspension) and not keeps_some

    def _is_free(self, paying: Resources) -> bool:
        """Whether a job there can cost nothing, thanks to a granted resource with a rate of 0."""
        own = (r for r in paying if r.id in self._allocation.grants and not r.qos)
        return any(r.rate_at(self._now) == 0 for r in own) and not any(
            r.rate_at(self._now) for r in paying if r.type in _ALWAYS
        )

    def _if_spent(self, member: Member, paying: Resources, wanted: Wanted) -> Wanted:
        """Without money, only what is free stays open."""
        if not (member.is_spent or (self._is_spent and not self._is_suspended())):
            return wanted
        if not self._is_free(paying):
            return wanted._replace(is_suspended=True)
        closed = {tres_name(r): 0 for r in paying if r.rate_at(self._now)}
        return wanted._replace(at_once={**wanted.at_once, **closed})

    def _paying_by_partition(self) -> dict[str, Resources]:
        """For each partition that needs an association, the resources that its jobs may pay to."""
        partitions = dict.fromkeys(resource.partition for resource in self._granted)
        if None in partitions:
            # That association would also open those whose rated resources are not granted.
            rated = (r for r in self._allocation.resources if r.rates and not r.qos)
            partitions |= dict.fromkeys(r.partition for r in rated)
        return {(partition or "").lower(): self._paying(partition) for partition in partitions}

    def _paying(self, partition: str | None) -> Resources:
        others = [r for r in self._allocation.resources if r.id not in self._allocation.grants]
        first: dict[tuple[str, str | None], PricedResource] = {}
        for qos in dict.fromkeys([None, *(resource.qos for resource in self._granted)]):
            for resource in Tariff.select([*self._granted, *others], partition, qos):
                first.setdefault((tres_name(resource), resource.qos), resource)
        return list(first.values())

    def _of_member(self, member: Member, paying: Resources) -> Wanted:
        grants, at_once, minutes = self._allocation.grants, {}, {}
        own = [resource for resource in paying if resource.id in grants]
        of_account = by_tres(self._granted)
        for tres, resources in by_tres(own).items():
            # The account's limit is the sum of its grants, which is too wide for any one of them.
            is_one_of_several = len(resources) < len(of_account[tres])
            limits = {
                r.id: _narrower(
                    member.overrides.get(r.id), grants[r.id] if is_one_of_several else None
                )
                for r in resources
            }
            at_once[tres], bound = added_up(resources, limits, member.used)
            within_cap = self._room(member.may_spend, resources, member.user_id)
            minutes[tres] = bound._replace(within_cap=within_cap)
        wanted = bounded(at_once, minutes)
        forbidden = {tres_name(resource): 0 for resource in self._forbidden(paying)}
        return Wanted({**wanted.at_once, **forbidden}, wanted.minutes, qos=self._qos(own))

    def _forbidden(self, paying: Resources) -> Resources:
        own = [resource for resource in paying if resource.id in self._allocation.grants]
        return [
            r
            for r in paying
            if r.rates and not any(o.type == r.type and r.model in (None, o.model) for o in own)
        ]

    def _qos(self, own: Resources) -> list[str]:
        names = {self._allocation.grants[resource.id].qos for resource in own}
        return sorted(name.lower() for name in names if name)

    def _room(self, money: int | None, resources: Resources, user_id: str = "") -> int | None:
        """What the money buys, and what is left of the leases here: everyone's, or one user's.

        It buys at the lowest of the rates, so that no job is stopped that could be paid for.
        """
        if money is None or not (rate := min(r.rate_at(self._now) or 0 for r in resources)):
            return None
        leased: Counter[str] = Counter()
        for line in self._left_of_leases(user_id):
            leased[line.resource_id] += line.quantity
        bought = max(money, 0) * 60 * slurm_units(resources[0].type) // rate
        return bought + _in_minutes(resources, leased)

    def _left_of_leases(self, user_id: str = "") -> Iterator[Line]:
        for lease in (x for x in self._leases if not x.is_over and user_id in ("", x.user_id)):
            yield from between(lease.meter, counted_from(lease, self._now), FOREVER)


def counted_from(lease: Lease, now: int) -> int:
    """The last whole hour of its term, so that the limit stands still in between."""
    return now - max(0, now - lease.start) % HOUR


def by_tres(resources: Resources) -> dict[str, Resources]:
    """Slurm counts a device of any model under the TRES without a model too."""
    return {
        tres_name(named): [
            r for r in resources if r.type == named.type and named.model in (None, r.model)
        ]
        for named in resources
    }


def added_up(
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


def bounded(at_once: Tres, minutes: Mapping[str, Minutes]) -> Wanted:
    return Wanted(
        {tres: amount for tres, amount in at_once.items() if amount},
        {tres: bound for tres, bound in minutes.items() if bound._replace(used=0) != Minutes()},
    )
