"""Taking in reports of batch jobs, so that each run is charged once however often it is told."""

from collections import Counter
from collections.abc import Iterable, Sequence

from tenure.authority.handlers import handler
from tenure.authority.reading import Record
from tenure.authority.records import find, rows_among
from tenure.authority.usage import payers
from tenure.authority.usage.charging import Charging, TooLarge
from tenure.authority.usage.job_rows import RecordedJob
from tenure.authority.usage.leased import with_reservations
from tenure.authority.writing import Writing
from tenure.contract import usage as contract
from tenure.core.leases.reservations import serial_of_reservation
from tenure.core.ledger.jobs import JobRun, merged
from tenure.core.ledger.money import decimal_su
from tenure.core.refusal import invalid
from tenure.store.tables import allocations, clusters


@handler
def record_jobs(tx: Writing, request: contract.RecordJobs) -> contract.RecordedJobs:
    cluster = find(tx, clusters, request.cluster)
    if request.earlier and not request.dry_run:
        raise invalid("earlier: This is for a dry run only.")
    for first in range(0, len(request.earlier), contract.MAX_RUNS):
        earlier = request.earlier[first : first + contract.MAX_RUNS]
        record_runs(tx, cluster, _as_runs(earlier))
    return record_runs(tx, cluster, _as_runs(request.runs))


def record_runs(
    tx: Writing, cluster: Record, runs: Sequence[JobRun], *, hold: bool = False
) -> contract.RecordedJobs:
    """Record at most `MAX_RUNS` reports, with one journal entry, or none if they hold no news.

    With `hold`, a run that has not finished holds budget until its time limit. That is for a
    caller who will report its end.
    """
    elsewhere = payers.other_clusters(tx, cluster, {run.cluster for run in runs})
    left_out = Counter([run.cluster for run in runs if run.cluster in elsewhere])
    own = [_in_lower_case(run) for run in runs if run.has_started and run.cluster not in elsewhere]
    own = with_reservations(tx, cluster, own)
    charging = Charging(tx, cluster.id, own)
    new = updated = 0
    recorded, too_large = [], []
    for run in own:
        old = charging.known.find(run)
        try:
            job = _revised(charging, old, run, hold) if old else charging.add(run, hold=hold)
        except TooLarge:
            too_large.append(run.label)
            continue
        recorded.append(job)
        new += old is None
        updated += old is not None and job != old
    charged = decimal_su(charging.save())
    if new or updated:
        details = {"new": new, "updated": updated, "charged": f"{charged:f}"}
        tx.record("usage.import", cluster.name, details, cluster_id=cluster.id)
    unknown = Counter(job.run.account for job in recorded if not job.allocation_id)
    before_start, unpriced = _count_free(tx, recorded)
    return contract.RecordedJobs(
        new=new,
        updated=updated,
        unmatched=unknown.total(),
        unknown_accounts=unknown,
        before_start=before_start,
        unpriced=unpriced,
        other_clusters=left_out,
        too_large=too_large,
        charged=charged,
    )


def _as_runs(rows: Iterable[Iterable[object]]) -> list[JobRun]:
    return [row if isinstance(row, JobRun) else JobRun._make(row) for row in rows]


def _in_lower_case(run: JobRun) -> JobRun:
    """As Slurm keeps accounts."""
    account = run.account.lower()
    return run if account == run.account else run._replace(account=account)


def _revised(charging: Charging, old: RecordedJob, report: JobRun, hold: bool) -> RecordedJob:
    run = merged(old.run, report._replace(cluster=old.run.cluster))
    is_settled = run == old.run and old.meter and (run.is_finished or not hold)
    return old if is_settled else charging.revise(old, run, hold=hold)


def _count_free(tx: Writing, recorded: Iterable[RecordedJob]) -> tuple[int, int]:
    """How many ran before their allocation began, and how many no resource covers."""
    free = [job for job in recorded if not job.meter and job.allocation_id and job.run.seconds]
    free = [job for job in free if serial_of_reservation(job.run.reservation) is None]
    rows = rows_among(tx, allocations.c.id, (job.allocation_id for job in free)) if free else ()
    starts = {row.id: row.start or 0 for row in rows}
    before_start = sum(job.until <= starts[job.allocation_id] for job in free)
    return before_start, len(free) - before_start
