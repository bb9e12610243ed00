"""Tenure's totals beside Slurm's own."""

from collections import Counter

from tenure.authority import Authority
from tenure.authority.connectors.asking import Period
from tenure.authority.connectors.totals import paying_names, recorded_use
from tenure.connectors.slurm.commands import Slurm
from tenure.contract.connectors import AccountTotals, SlurmSettings, UsageComparison
from tenure.core.amounts import GPU
from tenure.core.times import HOUR, moment


def compare_usage(authority: Authority, type_: str, period: Period) -> UsageComparison:
    cluster, start, end = period
    settings = SlurmSettings.parse(cluster.connector)
    slurm = Slurm(settings.cluster or cluster.name, settings.token_env)
    now = authority.read(lambda tx: tx.now)
    theirs = _slurms_totals(slurm, "gres/gpu" if type_ == GPU else type_, start, end, now)
    ours = authority.read(lambda tx: recorded_use(tx, cluster.id, type_, start, end))
    accounts = sorted(theirs + ours, key=lambda name: (-abs(ours[name] - theirs[name]), name))
    paying = authority.read(lambda tx: paying_names(tx, cluster.id, accounts))
    return UsageComparison(
        cluster=cluster.name,
        type=type_,
        start=moment(start),
        end=moment(end),
        accounts=[
            AccountTotals(
                account=name,
                allocation=paying.get(name),
                tenure_seconds=ours[name],
                slurm_seconds=theirs[name],
            )
            for name in accounts
        ],
    )


def _slurms_totals(slurm: Slurm, tres: str, start: int, end: int, now: int) -> Counter[str]:
    """sreport's, and sacct's for the last hours, which Slurm may not have rolled up yet."""
    rolled_up = max(start, min(end, now - HOUR) // HOUR * HOUR)
    totals = slurm.reported_use(tres, start, rolled_up) if start < rolled_up else Counter()
    return totals + slurm.recent_use(tres, rolled_up, end) if rolled_up < end else totals
