"""Bringing the ledger and the holds in line with what is known of each run."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial

from msgspec.structs import replace

from tenure.authority import ledger
from tenure.authority.resources import priced_resources
from tenure.authority.usage import job_rows, payers
from tenure.authority.usage.job_rows import KnownJobs, RecordedJob, tres_of
from tenure.authority.usage.leased import Leased
from tenure.authority.writing import Writing
from tenure.core.ledger.billing import Prices, extended, refunds
from tenure.core.ledger.entries import Entry
from tenure.core.ledger.jobs import JobRun
from tenure.core.ledger.meter import PARTS, exact_cost
from tenure.core.ledger.money import MAX_SU
from tenure.core.times import HOUR
from tenure.store.tables import allocations

# For the cost of one run and its quantities together: far more than any machine can do.
_MOST = MAX_SU // 1000
_STAYS_REFUNDED = "A refunded job was reported again"


class TooLarge(Exception):
    """No real job uses as much, and a few such would overflow a total."""


class Charging:
    """The work on one batch of one cluster's runs. Nothing is stored before `save`."""

    def __init__(self, tx: Writing, cluster_id: str, runs: Sequence[JobRun]) -> None:
        self._tx = tx
        self._cluster_id = cluster_id
        self.known = KnownJobs(tx, cluster_id, runs)
        runs = [*runs, *(job.run for job in self.known.by_serial.values())]
        self._paying = payers.allocations_by_account(tx, cluster_id, {r.account for r in runs})
        self._users = payers.users_by_login(tx, cluster_id, {run.user for run in runs})
        self._prices = cache(partial(_prices_for, tx, cluster_id))
        self._leased = Leased(tx, cluster_id, runs)
        self._last_stored = self._last = job_rows.last_serial(tx)
        self._changed: dict[int, RecordedJob] = {}
        self._entries: list[Entry] = []
        self._more_held: defaultdict[str, int] = defaultdict(int)

    def add(self, run: JobRun, *, hold: bool) -> RecordedJob:
        self._last += 1
        paying, since = self._paying.get(run.account), run.since
        since = self._undated_start(run) if since is None else since
        job = RecordedJob(
            self._last,
            self._cluster_id,
            run,
            tres_of(run),
            paying.allocation_id if paying else None,
            self._users.get(run.user),
            since,
            since + run.seconds,
        )
        return self._charge(job, None, [], paying.start if paying else job.until, hold=hold)

    def revise(self, old: RecordedJob, run: JobRun, *, hold: bool) -> RecordedJob:
        """Time that is charged keeps its price and its payer, unless the report contradicts it."""
        since = old.since if run.since is None else run.since
        job = replace(old, run=run, tres=tres_of(run), since=since, until=since + run.seconds)
        if _basis(job) == _basis(old) and old.meter:
            job.meter, entries = old.payer.cut(old.meter, job.until)
            start = max(min(old.until, job.until), old.meter[0].start)
        else:
            job.meter, entries = old.payer.cut(old.meter, 0)
            start = self._find_payer(job, old)
        return self._charge(job, old, entries, start, hold=hold or old.held > 0)

    def save(self) -> int:
        """Gives what this adds to the charges. The caller journals it."""
        changed = self._changed.values()
        job_rows.insert(self._tx, (job for job in changed if job.serial > self._last_stored))
        job_rows.update(self._tx, (job for job in changed if job.serial <= self._last_stored))
        ledger.hold_for_jobs(self._tx, self._more_held)
        ledger.post_within_limit(self._tx, self._entries)
        return sum(entry.amount for entry in self._entries)

    def _undated_start(self, run: JobRun) -> int:
        """A run without times is taken to end now, but not to begin before its allocation did."""
        paying, now = self._paying.get(run.account), self._tx.now
        return max(now - run.seconds, paying.start if paying and paying.start <= now else 0)

    def _find_payer(self, job: RecordedJob, old: RecordedJob) -> int:
        """Set its allocation and user. Gives the time from which that allocation pays."""
        run = job.run
        job.user_id = self._users.get(run.user)
        if old.allocation_id and run.account == old.run.account:
            return self._tx.get(allocations, old.allocation_id).start or 0
        paying = self._paying.get(run.account)
        job.allocation_id = paying.allocation_id if paying else None
        if paying and run.since is None:
            job.since = self._undated_start(run)
            job.until = job.since + run.seconds
        return paying.start if paying else job.until

    def _charge(
        self,
        job: RecordedJob,
        old: RecordedJob | None,
        entries: list[Entry],
        start: int,
        *,
        hold: bool,
    ) -> RecordedJob:
        """Charge the job from `start` on, besides the entries given."""
        start = max(start, job.since)
        lines = self._prices(job.allocation_id).lines(job.run, job.tres, start, job.until)
        lines = self._leased.to_charge(job.run, lines)
        entries += job.payer.charges(lines, exact_cost(job.meter) if job.meter else 0)
        charged, size = job.charged, 0
        for entry in entries:
            charged += entry.amount
            size += abs(entry.amount) + abs(entry.quantity)
        held = self._hold(job, start) if hold else 0
        if size + held > _MOST:
            raise TooLarge
        job.meter = extended(job.meter, lines) if job.meter else lines
        job.charged, job.held = charged, held
        if job.refunded:
            entries += refunds(entries, self._tx.now, _STAYS_REFUNDED)
        if old and old.held and old.allocation_id:
            self._more_held[old.allocation_id] -= old.held
        if held and job.allocation_id:
            self._more_held[job.allocation_id] += held
        if old is None or job != old:
            self._entries += entries
            self._changed[job.serial] = job
            self.known.put(job)
        return job

    def _hold(self, job: RecordedJob, start: int) -> int:
        """The price of the rest of its time limit, or without one of the next hour."""
        run = job.run
        if run.is_finished or job.refunded or not job.allocation_id:
            return 0
        end = job.until + (HOUR if run.time_limit is None else run.time_limit - run.elapsed)
        lines = self._prices(job.allocation_id).lines(run, job.tres, max(start, job.until), end)
        return exact_cost(self._leased.to_hold(run, lines)) // PARTS


def _prices_for(tx: Writing, cluster_id: str, allocation_id: str | None) -> Prices:
    """Allocations that see the same resources share one, from batch to batch."""
    resources = tuple(priced_resources(tx, cluster_id, allocation_id))
    return tx.derived((Prices, resources), lambda: Prices(resources))


def _basis(job: RecordedJob) -> tuple[object, ...]:
    run = job.run
    return job.since, run.account, run.user, run.partition, run.qos, run.amounts, run.models
