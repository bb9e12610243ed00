"""What one reading of Slurm found, and the picture that it makes with the readings before."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from tenure.authority.adoption.snapshots import Account, Snapshot
from tenure.authority.records import is_name
from tenure.core.placement import Graph
from tenure.core.wording import some_of
from tenure.formats.sacctmgr import ROOT, Association, Report
from tenure.formats.slurm_partitions import Partition, Policy

NOTHING = Snapshot({}, {}, False, {}, {}, [], [])

_MOST_NAMED = 5
# Every job has some of these, so a limit of 0 on one stops them all.
_OF_EVERY_JOB = ("cpu", "mem", "node", "billing")


class Survey(NamedTuple):
    """None was not read."""

    report: Report
    policy: Policy | None = None
    graph: Graph | None = None


def merged(before: Snapshot, survey: Survey, managed: Collection[str]) -> Snapshot:
    """An account that Tenure manages stays as it was, or Tenure would read its own writes back."""
    known = {
        one[:3]: one
        for account in before.accounts.values()
        for one in (account.own, *account.users)
    }
    read = {
        one[:3]: _completed(one, known.get(one[:3]))
        for one in survey.report.associations
        if one.account != ROOT and one.account not in managed and is_name(one.user or ROOT)
    }
    is_whole = survey.report.is_whole
    kept = {key: one for key, one in known.items() if one.account in managed or not is_whole}
    accounts: dict[str, Account] = {}
    # An account's own association sorts before those of its users.
    for _, one in sorted((kept | read).items()):
        if one.user:
            accounts[one.account].users.append(one)
        else:
            accounts[one.account] = Account(one, [])
    seen = before._replace(accounts=accounts, handed_over=sorted(accounts.keys() & managed))
    if not (policy := survey.policy):
        return seen
    return seen._replace(partitions=policy.partitions, forgets_use=policy.forgets_use)


def associations_of(snapshot: Snapshot) -> Iterator[Association]:
    return (one for account in snapshot.accounts.values() for one in (account.own, *account.users))


def guarded_partitions(snapshot: Snapshot, present: Collection[str]) -> dict[str, bool]:
    """Each partition, and whether it needs a grant. If associations name any, all of them do."""
    named = {one.partition for one in associations_of(snapshot)} - {""}
    rules: Mapping[str, Partition] = snapshot.partitions
    return {
        name: bool(named) or (name in rules and rules[name].is_restricted)
        for name in present or sorted(named)
    }


def warnings_about(survey: Survey, seen: Snapshot) -> Iterator[str]:
    read = [one for one in survey.report.associations if one.account != ROOT]
    yield from survey.report.warnings
    yield from _naming(
        "These logins cannot be names in Tenure, and were left out",
        (one.user for one in read if one.user and not is_name(one.user)),
    )
    yield from _naming(
        "Slurm lets no job start in these, and they stay so, though they are active in Tenure",
        (
            f"{one.user} in {one.account}" if one.user else one.account
            for one in read
            if _is_shut(one) and not _is_spent(one, seen)
        ),
    )
    yield from _naming(
        "These partitions are kept to Unix groups, so no allocation was granted them",
        (name for name, rules in seen.partitions.items() if rules.groups),
    )
    yield from _naming(
        "Slurm's count of used minutes decays or is reset, so the GrpTRESMins of these are not "
        "budgets, and stay in Slurm",
        (one.account for one in read if one.minutes and seen.forgets_use),
    )
    if survey.report.is_whole and any(not a.own.parent for a in seen.accounts.values()):
        yield "Without the column ParentName, no account is known to be beneath another."
    if survey.policy and survey.policy.bills_largest:
        yield "With MAX_TRES, Slurm bills a job's dearest resource, and Tenure bills their sum."


def _completed(one: Association, earlier: Association | None) -> Association:
    if not earlier or one == earlier:
        return one
    pairs = zip(one, earlier, strict=True)
    return Association._make(old if new is None else new for new, old in pairs)


def _is_shut(one: Association) -> bool:
    limits = [
        counts.get(tres)
        for counts in (one.at_once, one.minutes)
        if counts
        for tres in _OF_EVERY_JOB
    ]
    return bool(one.refuses_jobs) or 0 in limits


def _is_spent(one: Association, seen: Snapshot) -> bool:
    terms = seen.terms.get(one.account)
    return bool(not one.user and terms and terms.budget and not terms.budget.service_units)


def _naming(sentence: str, names: Iterable[str]) -> Iterator[str]:
    if listed := list(dict.fromkeys(names)):
        yield f"{sentence}: {some_of(listed, _MOST_NAMED)}."
