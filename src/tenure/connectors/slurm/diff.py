"""How Slurm's accounts differ from the records. It is pure: plan, apply and read-back share it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Set
from typing import Any, NamedTuple

from tenure.authority.connectors.accounts import Names
from tenure.authority.connectors.entitlements import Entitlement, Entitlements
from tenure.connectors.slurm import kept, stops
from tenure.connectors.slurm.gauges import Gauges
from tenure.connectors.slurm.imported import AllWishes, disagreements
from tenure.connectors.slurm.values import (
    MADE_BY_TENURE,
    SAFE_NAME,
    Accounting,
    AssociationChange,
    DefaultChange,
    Key,
    Limits,
    Observation,
    tres_name,
)
from tenure.connectors.slurm.wanted import Wanted, Wishes
from tenure.contract.connectors import SlurmSettings
from tenure.core.refusal import quoted


class Difference(NamedTuple):
    # Each allocation's account, by id.
    accounts: Mapping[str, str]
    changes: list[AssociationChange | DefaultChange]
    # What is not to be done without `force`, and why.
    held_back: list[tuple[AssociationChange, str]]
    # What would be done in the accounts that have not been handed over.
    observed: list[AssociationChange]
    # To be stored before acting: the accounts that are Tenure's from now on, by allocation; those
    # that no longer are; and the kept limits that have changed, by account.
    unsettled: Mapping[str, str]
    handed_back: list[str]
    kept: Mapping[str, Any]
    errors: list[str]
    not_enforced: list[str]


class Comparison:
    def __init__(
        self,
        seen: Observation,
        records: Entitlements,
        names: Names,
        settings: SlurmSettings,
        uncharged: Collection[str] = (),
    ) -> None:
        self._seen, self._records, self._names, self._settings = seen, records, names, settings
        self._accounting, self._present = seen.accounting, seen.accounting.associations
        self._gauges = Gauges(seen, records, uncharged)
        self._scope = stops.Scope(settings, seen.accounting)
        self._with_children = set(seen.accounting.parents.values())
        self._kept = {
            k: v for k, v in kept.from_documents(names.kept).items() if k in self._present
        }
        self._tracked, self._priced = seen.tracked, set(map(tres_name, records.resources))
        self._errors = dict.fromkeys(self._scope.errors())
        self._notes: dict[str, None] = {}

    def difference(self, *, force: bool) -> Difference:
        accounts, known = self._accounts(), self._names.managed.keys()
        wanted, ours = self._wanted(accounts), {*known, *accounts.values()}
        strays = set(filter(self._accounting.is_made_by_tenure, self._accounting.parents)) - ours
        changes = [*self._staying(wanted), *self._gone(wanted, ours | strays)]
        changes[:0] = self._parent(changes)
        managed = {name for name in (*ours, *strays, self._settings.parent) if name in self._scope}
        own = [change for change in changes if change.key.account in managed]
        objections = {} if force else self._objections(own, managed & ours, strays)
        allowed = [change for change in own if change.key not in objections]
        managed -= {key.account for key in objections} - known
        documents = kept.to_documents(self._kept)
        for note in disagreements(self._records, accounts, self._seen.counters):
            self._note(note)
        return Difference(
            accounts,
            [*allowed, *self._defaults(allowed, managed & ours)],
            [(change, objections[change.key]) for change in own if change.key in objections],
            [change for change in changes if change.key.account not in self._scope],
            self._names.unsettled({k: name for k, name in accounts.items() if name in managed}),
            sorted((known & self._records.imported.keys()) - managed),
            {n: documents.get(n) for n in managed if documents.get(n) != self._names.kept.get(n)},
            list(self._errors),
            list(self._notes),
        )

    def _accounts(self) -> dict[str, str]:
        """Without those whose name is someone else's account."""
        allocations, names = self._records.allocations, self._names
        accounts = names.choose(allocations, self._settings.parent)
        for allocation in allocations:
            name = accounts[allocation.id]
            if name in names.managed or name in names.mapped:
                continue
            if self._is_adopted(name) or self._seen.outage:
                del accounts[allocation.id]
                self._complain(
                    name,
                    f"{allocation.name} is not enforced: Slurm has an account {name} that Tenure "
                    "did not make. Adopt it with `tenure account map`, or rename the allocation.",
                )
        wanting = {allocation.id for allocation in allocations}
        return {k: v for k, v in accounts.items() if k in wanting or v in names.managed}

    def _wanted(self, accounts: Mapping[str, str]) -> dict[Key, Wanted]:
        wishes = AllWishes(self._records, self._present)
        wanted: dict[Key, Wanted] = {}
        for allocation in self._records.allocations:
            if account := accounts.get(allocation.id):
                wanted |= self._wanted_in(account, allocation, wishes.of(allocation, account))
        partitions = {p.lower() for node in self._seen.nodes.values() for p in node.partitions}
        for key in [key for key in wanted if key not in self._present]:
            if unsafe := next((n for n in key if n and not SAFE_NAME.fullmatch(n)), None):
                why = f"{quoted(unsafe)} in {key.account} cannot be a name in Slurm."
                self._complain(key.account, why)
                del wanted[key]
        for key in wanted:
            is_lost = key.partition and key.partition not in partitions
            if is_lost and key.account not in self._records.imported:
                self._note(f"Slurm has no partition {key.partition}, so its grants are idle.")
        return wanted

    def _wanted_in(
        self, account: str, allocation: Entitlement, wishes: Wishes
    ) -> dict[Key, Wanted]:
        for shortcoming in wishes.shortcomings(self._records.resource_names):
            self._note(shortcoming)
        wanted = wishes.of_all(account)
        if not self._is_parent(account):
            return wanted
        own = wanted[Key(account)]
        if own.at_once or own.minutes:
            self._note(
                f"Limits of {allocation.name}: they would bind the accounts under {account}."
            )
        if not own.is_suspended:
            return wanted
        return {key: wish._replace(is_suspended=True) for key, wish in wanted.items()}

    def _parent(self, changes: list[AssociationChange]) -> Iterator[AssociationChange]:
        parent = self._settings.parent
        if Key(parent) not in self._present and any(change.parent == parent for change in changes):
            yield AssociationChange(Key(parent), None, Limits(), "root")

    def _staying(self, wanted: Mapping[Key, Wanted]) -> Iterator[AssociationChange]:
        for key, wish in wanted.items():
            if not key.user and self._is_parent(key.account):
                continue
            for tres in (wish.at_once.keys() | wish.minutes.keys()) - self._tracked:
                self._note(f"Limits on {tres}: it is not in Slurm's AccountingStorageTRES.")
            change = self._change(key, self._gauges.limits(key, wish, self._keep(key, wish)))
            if change.before is not None:
                if change.before != change.after or change.former_parent:
                    yield change
            elif unknown := set(wish.qos) - self._seen.qos_names:
                why = f"Members of {key.account} cannot be added: Slurm has no QOS {min(unknown)}."
                self._complain(key.account, why)
            else:
                is_new = not key.user and key.account not in self._accounting.descriptions
                yield change._replace(description=MADE_BY_TENURE if is_new else "", qos=wish.qos)

    def _keep(self, key: Key, wish: Wanted) -> Limits:
        if (present := self._present.get(key)) is None:
            return Limits()
        earlier, tenures = self._kept.get(key, Limits()), {*present.at_once, *present.minutes}
        if self._is_adopted(key.account):
            budget = self._records.imported.get(key.account)
            tenures = self._priced | {budget.tres} if budget and not key.user else self._priced
            if key.account not in self._names.managed:
                earlier = kept.found_at_hand_over(present, wish)
        self._kept[key] = kept.still_kept(present, earlier, wish, tenures)
        return self._kept[key]

    def _gone(self, wanted: Mapping[Key, Wanted], ours: Set[str]) -> Iterator[AssociationChange]:
        """Members go before their account. An adopted account stays, as does one with children."""
        unwanted = (key for key in self._present if key.account in ours and key not in wanted)
        for key in sorted(unwanted, key=lambda key: not key.user):
            stays = self._is_adopted(key.account) or key.account in self._with_children
            if stays and not key.user:
                continue
            if not self._gauges.jobs_under(key):
                yield self._change(key, None)
                continue
            if key.account in self._scope:
                self._note(f"Removal of {key}: it is suspended, and goes once its jobs end.")
            if self._present[key] != (suspended := self._present[key].suspended()):
                yield self._change(key, suspended)

    def _change(self, key: Key, after: Limits | None) -> AssociationChange:
        change = AssociationChange(key, self._present.get(key), after)
        if key.user:
            return change
        parent = self._accounting.parents.get(key.account, self._settings.parent)
        if after is None or self._is_adopted(key.account) or parent == self._settings.parent:
            return change._replace(parent=parent)
        return change._replace(parent=self._settings.parent, former_parent=parent)

    def _objections(
        self, changes: list[AssociationChange], ours: Set[str], strays: Set[str]
    ) -> dict[Key, str]:
        return stops.objections(
            changes,
            {key: limits for key, limits in self._present.items() if key.account in ours},
            strays=strays,
            taken_over=set(filter(self._is_adopted, ours - self._names.managed.keys())),
            removal_limit=self._settings.removal_limit,
        )

    def _defaults(
        self, changes: list[AssociationChange], ours: Set[str]
    ) -> Iterator[DefaultChange]:
        """Without a default account, a user must name one with every job."""
        after = {**self._present, **{change.key: change.after for change in changes}}
        made = set(filter(self._accounting.is_made_by_tenure, ours))
        concerned = {key.user for key in self._present if key.account in made}
        concerned |= {change.key.user for change in changes}
        accounts = defaultdict(list)
        for key, limits in after.items():
            if key.user in concerned and limits is not None:
                accounts[key.user].append(key.account)
        for user, before in self._accounting.default_accounts.items():
            if accounts[user] and before not in accounts[user]:
                usable = min(
                    accounts[user], key=lambda a: (after.get(Key(a)) or Limits()).is_suspended
                )
                yield DefaultChange(user, before, usable)

    def _is_adopted(self, account: str) -> bool:
        seen = self._accounting
        return account in seen.parents and not seen.is_made_by_tenure(account)

    def _is_parent(self, account: str) -> bool:
        """Its limits bound other allocations too, and so stay."""
        return account in self._with_children and self._is_adopted(account)

    def _complain(self, account: str, error: str) -> None:
        if account in self._scope:
            self._errors[error] = None

    def _note(self, note: str) -> None:
        self._notes[note] = None


def is_done(change: AssociationChange | DefaultChange, seen: Accounting) -> bool:
    if isinstance(change, DefaultChange):
        return seen.default_accounts.get(change.user) == change.after
    is_in_place = not change.former_parent or seen.parents.get(change.key.account) == change.parent
    return is_in_place and seen.associations.get(change.key) == change.after
