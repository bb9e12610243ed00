"""Taking in reports of batch jobs, so that each run is charged once however often it is told."""

from collections import Counter
from collections.abc import Iterable, Sequence

from tenure.authority.handlers import handler
from tenure.authority.reading import Record
from tenure.authority.records import find, rows_among
from tenure.authority.usage import payers
from tenure.authority.usage.charging import Charging, TooLarge
from tenure.authority.usage.job_rows import KnownJobs, RecordedJob
from tenure.authority.writing import Writing
from tenure.contract import usage as contract
from tenure.core.batches import batched
from tenure.core.leases.reservations import serial_of_reservation
from tenure.core.ledger.jobs import CLOCKS_DIFFER_BY, JobRun, merged
from tenure.core.ledger.money import decimal_su
from tenure.core.refusal import invalid
from tenure.store.tables import allocations, clusters


@handler
def record_jobs(tx: Writing, request: contract.RecordJobs) -> contract.RecordedJobs:
    cluster = find(tx, clusters, request.cluster)
    if request.earlier and not request.dry_run:
        raise invalid("earlier: This is for a dry run only.")
    for earlier in batched(request.earlier, contract.MAX_RUNS):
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
    own = [run for run in runs if run.has_started and run.cluster not in elsewhere]
    own = _in_lower_case(own)
    known = KnownJobs(tx, cluster.id, own)
    charging = Charging(tx, cluster.id, [*own, *(job.run for job in known.by_serial.values())])
    new = updated = in_future = 0
    free, too_large, soon = [], [], tx.now + CLOCKS_DIFFER_BY
    for run in own:
        is_shared = run.id in known.shared_names or run.label in known.shared_names
        old = known.find(run) if is_shared else None
        try:
            job = _revised(charging, old, run, hold) if old else charging.add(run, hold=hold)
        except TooLarge:
            too_large.append(run.label)
            continue
        if is_shared:
            known.put(job)
        if not job.meter:
            free.append(job)
        if job.until > soon:
            in_future += 1
        if old is None:
            new += 1
        elif job != old:
            updated += 1
    charged = decimal_su(charging.save())
    if new or updated:
        details = {"new": new, "updated": updated, "charged": f"{charged:f}"}
        tx.record("usage.import", cluster.name, details, cluster_id=cluster.id)
    unknown = Counter(job.run.account for job in free if not job.payer.allocation_id)
    before_start, unpriced = _count_free(tx, free)
    return contract.RecordedJobs(
        new=new,
        updated=updated,
        unmatched=unknown.total(),
        unknown_accounts=unknown,
        before_start=before_start,
        unpriced=unpriced,
        in_future=in_future,
        other_clusters=left_out,
        too_large=too_large,
        charged=charged,
    )


def _as_runs(rows: Iterable[Iterable[object]]) -> list[JobRun]:
    # Their length is checked already, and `_make` takes twice as long.
    return [tuple.__new__(JobRun, row) for row in rows]


def _in_lower_case(runs: list[JobRun]) -> list[JobRun]:
    """As Slurm keeps accounts."""
    if all(account == account.lower() for account in {run.account for run in runs}):
        return runs
    return [run._replace(account=run.account.lower()) for run in runs]


def _revised(charging: Charging, old: RecordedJob, report: JobRun, hold: bool) -> RecordedJob:
    run = merged(old.run, report._replace(cluster=old.run.cluster))
    is_settled = run == old.run and old.meter and (run.is_finished or not hold)
    return old if is_settled else charging.revise(old, run, hold=hold)


def _count_free(tx: Writing, uncharged: Iterable[RecordedJob]) -> tuple[int, int]:
    """How many ran before their allocation began, and how many no resource covers."""
    free = [
        (job.payer.allocation_id, job.until)
        for job in uncharged
        if job.payer.allocation_id
        and job.run.seconds
        and serial_of_reservation(job.run.reservation) is None
    ]
    rows = rows_among(tx, allocations.c.id, (id_ for id_, _ in free)) if free else ()
    starts = {row.id: row.start or 0 for row in rows}
    before_start = sum(until <= starts[id_] for id_, until in free)
    return before_start, len(free) - before_start
