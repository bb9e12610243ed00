"""What the recorded jobs of each account used, to set beside Slurm's own totals."""

from collections import Counter
from collections.abc import Collection

from tenure.authority.reading import Reading
from tenure.authority.records import names_of
from tenure.authority.usage.job_rows import job_of
from tenure.authority.usage.payers import allocations_by_account
from tenure.core.amounts import unit_of
from tenure.store.tables import allocations
from tenure.store.tables.usage import jobs


def recorded_use(tx: Reading, cluster_id: str, type_: str, start: int, end: int) -> Counter[str]:
    """Seconds of one unit, charged or not."""
    own = jobs.select().filter_by(cluster_id=cluster_id)
    totals: Counter[str] = Counter()
    for row in tx.execute(own.where(jobs.c.until > start, jobs.c.since < end)):
        seconds = min(row.until, end) - max(row.since, start)
        totals[row.account] += job_of(row).run.amounts.get(type_, 0) * seconds
    return Counter({account: total // unit_of(type_) for account, total in totals.items()})


def paying_names(tx: Reading, cluster_id: str, accounts: Collection[str]) -> dict[str, str]:
    paying = allocations_by_account(tx, cluster_id, accounts)
    names = names_of(tx, allocations, [payer.allocation_id for payer in paying.values()])
    return {account: names[payer.allocation_id] for account, payer in paying.items()}
