"""How Slurm's accounts differ from the records. It is pure: plan, apply and read-back share it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Set
from typing import NamedTuple

from tenure.authority.connectors.accounts import Names
from tenure.authority.connectors.entitlements import Entitlements
from tenure.connectors.removals import Access, objection_to_removing
from tenure.connectors.slurm.minutes import Gauge, limit_for
from tenure.connectors.slurm.values import (
    MADE_BY_TENURE,
    SAFE_NAME,
    Accounting,
    AssociationChange,
    Counters,
    DefaultChange,
    Job,
    Key,
    Limits,
    Observation,
)
from tenure.connectors.slurm.wanted import Wanted, Wishes, counted_from
from tenure.contract.connectors import SlurmSettings
from tenure.core.leases.reservations import reservation_name
from tenure.core.refusal import quoted
from tenure.core.times import MINUTE


class Difference(NamedTuple):
    changes: list[AssociationChange | DefaultChange]
    # What is not to be done without `force`, and why.
    held_back: list[tuple[AssociationChange, str]]
    errors: list[str]
    not_enforced: list[str]


def accounts_of(
    records: Entitlements, names: Names, seen: Accounting, parent: str
) -> tuple[dict[str, str], list[str]]:
    """Each allocation's account, by id; and word of those whose name is someone else's account."""
    accounts, errors = names.choose(records.allocations, parent), []
    for allocation in records.allocations:
        name = accounts[allocation.id]
        is_ours = name in names.managed or name in names.mapped or _is_made_here(seen, name)
        if name in seen.parents and not is_ours:
            del accounts[allocation.id]
            errors.append(
                f"{allocation.name} is not enforced: Slurm has an account {name} that Tenure did "
                "not make. Adopt it with `tenure account map`, or rename the allocation."
            )
    wanting = {allocation.id for allocation in records.allocations}
    return {k: v for k, v in accounts.items() if k in wanting or v in names.managed}, errors


class Comparison:
    """`uncharged` has the accounts with a running job that the ledger has not heard of yet."""

    def __init__(
        self, seen: Observation, settings: SlurmSettings, uncharged: Collection[str] = ()
    ) -> None:
        self._seen, self._settings, self._uncharged = seen, settings, uncharged
        self._present, self._tracked = seen.accounting.associations, seen.tracked
        self._jobs: defaultdict[str, list[Job]] = defaultdict(list)
        for job in seen.jobs:
            self._jobs[job.account].append(job)
        self._lease_terms: dict[str, tuple[int, int]] = {}
        self._errors: dict[str, None] = {}
        self._notes: dict[str, None] = {}

    def against(
        self, records: Entitlements, accounts: Mapping[str, str], known: Set[str], *, force: bool
    ) -> Difference:
        """`known` has every account that these records have ever managed."""
        self._lease_terms = {
            reservation_name(lease): (counted_from(lease, records.now), lease.end)
            for lease in records.leases
            if not lease.is_over
        }
        wanted = self._wanted(records, accounts)
        ours = {*known, *accounts.values()}
        accounting = self._seen.accounting
        strays = {name for name in accounting.parents if _is_made_here(accounting, name)} - ours
        changes = [*self._parent(wanted), *self._kept(wanted), *self._gone(wanted, ours | strays)]
        objections = {} if force else self._objections(changes, ours, strays)
        allowed = [change for change in changes if change.key not in objections]
        return Difference(
            [*allowed, *self._defaults(allowed, ours)],
            [(change, objections[change.key]) for change in changes if change.key in objections],
            list(self._errors),
            list(self._notes),
        )

    def _wanted(self, records: Entitlements, accounts: Mapping[str, str]) -> dict[Key, Wanted]:
        wishes, wanted = Wishes(records), {}
        partitions = {p.lower() for node in self._seen.nodes.values() for p in node.partitions}
        for allocation in records.allocations:
            if account := accounts.get(allocation.id):
                wanted[Key(account)] = wishes.of_account(allocation)
                wanted |= wishes.of_members(allocation, account)
        for key in list(wanted):
            if unsafe := next(
                (name for name in key if name and not SAFE_NAME.fullmatch(name)), None
            ):
                self._errors[f"{quoted(unsafe)} in {key.account} cannot be a name in Slurm."] = None
                del wanted[key]
            elif key.partition and key.partition not in partitions:
                self._notes[f"Slurm has no partition {key.partition}, so its grants are idle."] = (
                    None
                )
        return wanted

    def _parent(self, wanted: Mapping[Key, Wanted]) -> Iterator[AssociationChange]:
        parent = Key(self._settings.parent)
        if parent not in self._present and any(
            not k.user and k not in self._present for k in wanted
        ):
            yield AssociationChange(parent, None, Limits(), "root")

    def _kept(self, wanted: Mapping[Key, Wanted]) -> Iterator[AssociationChange]:
        for key, wish in wanted.items():
            before, after = self._present.get(key), self._limits(key, wish)
            if before is None and (unknown := set(wish.qos) - self._seen.qos_names):
                why = f"Slurm has no QOS {min(unknown)}"
                self._errors[f"Members of {key.account} cannot be added: {why}."] = None
            elif before is None:
                is_new = not key.user and key.account not in self._seen.accounting.descriptions
                description = MADE_BY_TENURE if is_new else ""
                yield self._change(key, after)._replace(description=description, qos=wish.qos)
            elif before != after:
                yield self._change(key, after)

    def _gone(self, wanted: Mapping[Key, Wanted], ours: Set[str]) -> Iterator[AssociationChange]:
        """Members go before their account. An adopted account stays, as does one with children."""
        accounting = self._seen.accounting
        with_children = set(accounting.parents.values())
        unwanted = (key for key in self._present if key.account in ours and key not in wanted)
        for key in sorted(unwanted, key=lambda key: not key.user):
            may_go = _is_made_here(accounting, key.account) and key.account not in with_children
            if not (key.user or may_go):
                continue
            if not any(job.is_under(key) for job in self._jobs.get(key.account, ())):
                yield self._change(key, None)
                continue
            self._notes[f"{key} is suspended, and goes once its jobs end or are cancelled."] = None
            if self._present[key] != (suspended := self._present[key].suspended()):
                yield self._change(key, suspended)

    def _change(self, key: Key, after: Limits | None) -> AssociationChange:
        parent = self._seen.accounting.parents.get(key.account, self._settings.parent)
        return AssociationChange(key, self._present.get(key), after, "" if key.user else parent)

    def _limits(self, key: Key, wish: Wanted) -> Limits:
        for tres in (wish.at_once.keys() | wish.minutes.keys()) - self._tracked:
            self._notes[f"Limits on {tres}: it is not in Slurm's AccountingStorageTRES."] = None
        present, counters = (
            self._present.get(key, Limits()),
            self._seen.counters.get(key, Counters()),
        )
        jobs = self._jobs.get(key.account, ()) if wish.minutes else ()
        running = [job for job in jobs if job.holds_nodes and job.is_under(key)]
        minutes = {}
        for tres in wish.minutes.keys() & self._tracked:
            in_leases = sum(job.tres.get(tres, 0) * self._leased_seconds(job) for job in running)
            ahead = counters.running.get(tres, 0) - in_leases // MINUTE
            gauge = Gauge(
                present.minutes.get(tres),
                counters.used.get(tres, 0),
                # A job that holds no budget yet must not get room on top of what is available.
                0 if key.account in self._uncharged else ahead,
                sum(job.tres.get(tres, 0) for job in running),
            )
            minutes[tres] = limit_for(wish.minutes[tres], gauge)
        limits = Limits({k: n for k, n in wish.at_once.items() if k in self._tracked}, minutes)
        return limits.suspended() if wish.is_suspended else limits

    def _leased_seconds(self, job: Job) -> int:
        """How much of the job is within the room that its lease already has."""
        if not (term := self._lease_terms.get(job.reservation)) or not (job.start and job.end):
            return 0
        return max(0, min(job.end, term[1]) - max(job.start, term[0]))

    def _objections(
        self, changes: list[AssociationChange], ours: Set[str], strays: Set[str]
    ) -> dict[Key, str]:
        own = {key: limits for key, limits in self._present.items() if key.account in ours}
        before = _with_access(own)
        after = _with_access({**own, **{c.key: c.after for c in changes if c.key.account in ours}})
        objection = objection_to_removing(before - after, len(before), self._settings.removal_limit)
        unknown = "Tenure made this account, but this database has no record of it."
        return {
            change.key: reason
            for change in changes
            if (
                reason := unknown
                if change.key.account in strays
                else _cuts_off(change) and objection
            )
        }

    def _defaults(
        self, changes: list[AssociationChange], ours: Set[str]
    ) -> Iterator[DefaultChange]:
        """Without a default account, a user must name one with every job."""
        after = {**self._present, **{change.key: change.after for change in changes}}
        concerned = {key.user for key in self._present if key.account in ours}
        concerned |= {change.key.user for change in changes}
        accounts = defaultdict(list)
        for key, limits in after.items():
            if key.user in concerned and limits is not None:
                accounts[key.user].append(key.account)
        for user, before in self._seen.accounting.default_accounts.items():
            if accounts[user] and before not in accounts[user]:
                usable = min(
                    accounts[user], key=lambda a: (after.get(Key(a)) or Limits()).is_suspended
                )
                yield DefaultChange(user, before, usable)


def is_done(change: AssociationChange | DefaultChange, seen: Accounting) -> bool:
    if isinstance(change, DefaultChange):
        return seen.default_accounts.get(change.user) == change.after
    return seen.associations.get(change.key) == change.after


def _is_made_here(seen: Accounting, account: str) -> bool:
    return seen.descriptions.get(account) == MADE_BY_TENURE


def _cuts_off(change: AssociationChange) -> bool:
    if change.before is None:
        return False
    return change.after is None or change.after.is_suspended > change.before.is_suspended


def _with_access(associations: Mapping[Key, Limits | None]) -> set[Access]:
    open_ = {key for key, limits in associations.items() if limits and not limits.is_suspended}
    return {(key.account, key.user) for key in open_ if key.user and Key(key.account) in open_}
