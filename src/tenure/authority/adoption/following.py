"""Making the records follow what has changed in Slurm since it was last read."""

from collections.abc import Iterator

from sqlalchemy import select

from tenure.authority import booking
from tenure.authority.adoption import surveys
from tenure.authority.adoption.allocations import Adopter
from tenure.authority.adoption.people import settle_users
from tenure.authority.adoption.pricing import Needs, settle_resources
from tenure.authority.adoption.snapshots import Snapshot, Terms, snapshot_of, store_snapshot
from tenure.authority.adoption.surveys import NOTHING, Survey
from tenure.authority.adoption.terms import Translation
from tenure.authority.reading import Reading, Record
from tenure.authority.resources import priced_resources
from tenure.authority.writing import Writing
from tenure.contract.connectors import SlurmSettings
from tenure.core.amounts import BILLING
from tenure.store.tables import clusters
from tenure.store.tables.connectors import managed_accounts


def has_changed(tx: Reading, cluster: Record, survey: Survey) -> bool:
    """Whether Slurm has, or the resources have that its accounts would be granted."""
    before = snapshot_of(tx, cluster.id) or NOTHING
    left_alone = managed_names(tx, cluster, before)
    seen = surveys.merged(before, survey, left_alone)
    return seen != before or _terms(tx, cluster, seen, left_alone) != before.terms


def take_in(tx: Writing, cluster_id: str, survey: Survey) -> Snapshot:
    cluster, stored = tx.get(clusters, cluster_id), snapshot_of(tx, cluster_id)
    before = stored or NOTHING
    left_alone = managed_names(tx, cluster, before)
    seen = surveys.merged(before, survey, left_alone)
    rates = settle_resources(tx, cluster, _needs(cluster, seen), before.rates)
    seen = seen._replace(rates=rates, terms=_terms(tx, cluster, seen, left_alone))
    _restrict(tx, cluster, before, seen)
    adopter = Adopter(tx, cluster, settle_users(tx, cluster, _newcomers(before, seen)))
    for name, terms in seen.terms.items():
        was = before.terms.get(name)
        if terms and name not in left_alone:
            is_back = name in before.terms and not was
            adopter.adopt(seen.accounts[name].own, was, terms, is_back=is_back)
        elif was and not terms:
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


def _terms(
    tx: Reading, cluster: Record, seen: Snapshot, left_alone: set[str]
) -> dict[str, Terms | None]:
    translation = Translation(seen, priced_resources(tx, cluster.id), tx.now)
    return dict.fromkeys(seen.terms) | {
        name: seen.terms[name] if name in left_alone else translation.terms(account)
        for name, account in seen.accounts.items()
    }


def _restrict(tx: Writing, cluster: Record, before: Snapshot, seen: Snapshot) -> None:
    present = cluster.totals["partitions"]
    was, now = (
        {name for name, rules in snapshot.partitions.items() if rules.is_restricted}
        for snapshot in (before, seen)
    )
    if was != now:
        names = (set(cluster.restricted_partitions or ()) - was | now) & present.keys()
        booking.set_restricted_partitions(tx, cluster, names)
