"""Making the records follow what has changed in Slurm since it was last read."""

from collections.abc import Iterator

from sqlalchemy import select

from tenure.authority import booking
from tenure.authority.adoption import surveys
from tenure.authority.adoption.allocations import Adopter
from tenure.authority.adoption.people import settle_users
from tenure.authority.adoption.pricing import Needs, settle_resources
from tenure.authority.adoption.snapshots import (
    Account,
    Snapshot,
    Terms,
    snapshot_of,
    store_snapshot,
)
from tenure.authority.adoption.surveys import NOTHING, Survey
from tenure.authority.adoption.terms import Translation
from tenure.authority.reading import Reading, Record
from tenure.authority.resources.pricing import priced_resources
from tenure.authority.writing import Writing
from tenure.contract.connectors import SlurmSettings
from tenure.core.amounts import BILLING
from tenure.store.tables import clusters
from tenure.store.tables.connectors import managed_accounts


def has_changed(tx: Reading, cluster: Record, survey: Survey) -> bool:
    """Whether Slurm has, or the resources have that its accounts would be granted."""
    before = snapshot_of(tx, cluster.id) or NOTHING
    seen = surveys.merged(before, survey, managed_names(tx, cluster, before))
    return seen != before or _terms(_translation(tx, cluster, seen), seen) != before.terms


def take_in(tx: Writing, cluster_id: str, survey: Survey) -> Snapshot:
    cluster, stored = tx.get(clusters, cluster_id), snapshot_of(tx, cluster_id)
    before = stored or NOTHING
    left_alone = managed_names(tx, cluster, before)
    seen = surveys.merged(before, survey, left_alone)
    earlier = _translation(tx, cluster, before)
    rates = settle_resources(tx, cluster, _needs(cluster, seen), before.rates)
    later = _translation(tx, cluster, seen)
    restricted = _restrict(tx, cluster, seen)
    seen = seen._replace(rates=rates, terms=_terms(later, seen), restricted=restricted)
    adopter = Adopter(tx, cluster, settle_users(tx, cluster, _newcomers(before, seen)))
    handed_back = set(before.handed_over) - left_alone
    for name, terms in seen.terms.items():
        was, account = before.terms.get(name), seen.accounts.get(name)
        if account and name in left_alone:
            adopter.regrant(name, earlier.usable(account).keys(), later.usable(account).keys())
        elif account and terms:
            if name in handed_back:
                was = earlier.terms(_with_minutes_of(account, before.accounts[name]))
            is_back = name in before.terms and not was
            adopter.adopt(account.own, was, terms, is_back=is_back)
        elif was:
            adopter.retire(name, was)
    adopter.finish()
    if seen != stored:
        store_snapshot(tx, cluster, seen)
    return seen


def managed_names(tx: Reading, cluster: Record, before: Snapshot = NOTHING) -> set[str]:
    """With the account under which Tenure makes its own, unless that was there before."""
    query = select(managed_accounts.c.name).filter_by(cluster_id=cluster.id)
    names = set(tx.execute(query).scalars())
    parent = SlurmSettings.parse(cluster.connector).parent
    return names | {parent} if names and parent not in before.accounts else names


def _newcomers(before: Snapshot, seen: Snapshot) -> Iterator[str]:
    for name, terms in seen.terms.items():
        was = before.terms.get(name)
        for login in terms.members if terms else ():
            if not was or login not in was.members:
                yield login


def _needs(cluster: Record, seen: Snapshot) -> Needs:
    limited = {tres for one in surveys.associations_of(seen) for tres in one.at_once or ()}
    for one in () if seen.forgets_use else surveys.associations_of(seen):
        # An account's minutes of billing become its budget.
        limited.update(tres for tres in one.minutes or () if one.user or tres != BILLING)
    guarded = surveys.guarded_partitions(seen, cluster.totals["partitions"] or seen.partitions)
    return Needs(seen.partitions, limited, guarded)


def _with_minutes_of(now: Account, was: Account) -> Account:
    """The GrpTRESMins that Tenure left behind include Slurm's counter, and are no new budget."""
    minutes = {one[:3]: one.minutes for one in (now.own, *now.users)}
    own, *users = (one._replace(minutes=minutes.get(one[:3])) for one in (was.own, *was.users))
    return Account(own, users)


def _translation(tx: Reading, cluster: Record, snapshot: Snapshot) -> Translation:
    return Translation(snapshot, priced_resources(tx, cluster.id), tx.now)


def _terms(translation: Translation, seen: Snapshot) -> dict[str, Terms | None]:
    left_alone = set(seen.handed_over)
    return dict.fromkeys(seen.terms) | {
        name: seen.terms[name] if name in left_alone else translation.terms(account)
        for name, account in seen.accounts.items()
    }


def _restrict(tx: Writing, cluster: Record, seen: Snapshot) -> list[str]:
    """A new partition is restricted once its nodes have been imported."""
    present, was = cluster.totals["partitions"].keys(), set(seen.restricted)
    now = {name for name, rules in seen.partitions.items() if rules.is_restricted} & present
    if was != now:
        names = (set(cluster.restricted_partitions or ()) - (was - now) | (now - was)) & present
        booking.set_restricted_partitions(tx, cluster, names)
    return sorted(now)
