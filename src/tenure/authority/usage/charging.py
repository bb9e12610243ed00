"""Bringing the ledger and the holds in line with what is known of each run."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial

from msgspec.structs import replace

from tenure.authority.money import ledger
from tenure.authority.resources.pricing import priced_resources
from tenure.authority.usage import job_rows, payers
from tenure.authority.usage.job_rows import NewJobs, RecordedJob, payer_of
from tenure.authority.usage.leased import Leased
from tenure.authority.writing import Writing
from tenure.core.ledger.billing import Bill, Charges, Meter, Payer, Prices, extended, reversed_
from tenure.core.ledger.jobs import JobRun
from tenure.core.ledger.meter import PARTS, between, exact_cost, job_charges
from tenure.core.ledger.money import MAX_SU
from tenure.core.times import HOUR
from tenure.store.tables import allocations
from tenure.store.tables.usage import IS_HOLDING, jobs

# For the cost of one run and its quantities together: far more than any machine can do.
_MOST = MAX_SU // 1000
_NEVER = 2**62
_STAYS_REFUNDED = "A refunded job was reported again"

# Who pays, from when, and at which prices.
_Terms = tuple[Payer, int, Prices]


class TooLarge(Exception):
    """No real job uses as much, and a few such would overflow a total."""


class Charging:
    """The work on one batch of one cluster's runs. Nothing is stored before `save`."""

    def __init__(self, tx: Writing, cluster_id: str, runs: Sequence[JobRun]) -> None:
        self._tx = tx
        self._cluster_id = cluster_id
        self._paying = payers.allocations_by_account(tx, cluster_id, {r.account for r in runs})
        self._users = payers.users_by_login(tx, cluster_id, {run.user for run in runs})
        self._prices = cache(partial(_prices_for, tx, cluster_id))
        self._leased = Leased(tx, cluster_id, runs)
        self._new = NewJobs(tx)
        self._changed: dict[int, RecordedJob] = {}
        self._bill, self._refunded = Bill(), Bill()
        self._more_held: defaultdict[str, int] = defaultdict(int)
        self._terms: dict[tuple[str, str], _Terms] = {}

    def add(self, run: JobRun, *, hold: bool) -> RecordedJob:
        """An import is little but this, so it does no more than a new run needs."""
        payer, pays_from, prices = self._terms.get((run.account, run.user)) or self._terms_of(run)
        serial, since = self._new.next_serial, run.since
        since = self._undated_start(run) if since is None else since
        until = since + run.seconds
        lines = prices.lines(run, since if since > pays_from else pays_from, until)
        if run.reservation:
            lines = self._leased.to_charge(run, lines)
        charges = job_charges(serial, lines)
        job = RecordedJob(serial, self._cluster_id, run, payer, since, until, lines)
        job.held = held = self._hold(job, pays_from) if hold else 0
        job.charged = _total(charges, held)
        if held:
            self._move_hold(job, held)
        self._bill.add(payer, charges)
        self._new.add(job)
        return job

    def revise(self, old: RecordedJob, run: JobRun, *, hold: bool) -> RecordedJob:
        """Time that is charged keeps its price and its payer, unless the report contradicts it."""
        since = old.since if run.since is None else run.since
        job = replace(old, run=run, since=since, until=since + run.seconds)
        if _basis(job) == _basis(old) and old.meter:
            kept, lost = between(old.meter, 0, job.until), between(old.meter, job.until, _NEVER)
            start = max(min(old.until, job.until), min(line.start for line in old.meter))
        else:
            kept, lost = [], list(old.meter)
            start = self._find_payer(job, old)
        job.held = self._hold(job, start) if hold or old.held else 0
        return self._replace(old, job, kept, lost, self._lines(job, start, job.until))

    def charge_from(self, old: RecordedJob, start: int) -> RecordedJob:
        """Charge the job's time after `start` that was free, and take back what is before it."""
        kept, lost = between(old.meter, start, _NEVER), between(old.meter, 0, start)
        paid_from = min((line.start for line in old.meter), default=old.until)
        return self._replace(old, replace(old), kept, lost, self._lines(old, start, paid_from))

    def save(self) -> int:
        """Gives what this adds to the charges. The caller journals it."""
        self._new.insert()
        job_rows.update(self._tx, self._changed.values())
        ledger.hold_for_jobs(self._tx, self._more_held)
        entries = self._bill.entries() + self._refunded.refunds(self._tx.now, _STAYS_REFUNDED)
        ledger.post_within_limit(self._tx, entries)
        return sum(entry.amount for entry in entries)

    def _terms_of(self, run: JobRun) -> _Terms:
        allocation_id, start = self._paying.get(run.account) or (None, _NEVER)
        payer = payer_of(allocation_id, self._users.get(run.user), run.user)
        terms = self._terms[run.account, run.user] = payer, start, self._prices(allocation_id)
        return terms

    def _undated_start(self, run: JobRun) -> int:
        """A run without times is taken to end now, but not to begin before its allocation did."""
        paying, now = self._paying.get(run.account), self._tx.now
        return max(now - run.seconds, paying.start if paying and paying.start <= now else 0)

    def _find_payer(self, job: RecordedJob, old: RecordedJob) -> int:
        """Set who pays. Gives the time from which they do."""
        run, paid_by = job.run, old.payer.allocation_id
        job.payer, start, _ = self._terms_of(run)
        if paid_by and run.account == old.run.account:
            job.payer = job.payer._replace(allocation_id=paid_by)
            return self._tx.get(allocations, paid_by).start or 0
        if job.payer.allocation_id and run.since is None:
            job.since = self._undated_start(run)
            job.until = job.since + run.seconds
        return start

    def _lines(self, job: RecordedJob, start: int, end: int) -> Meter:
        lines = self._prices(job.payer.allocation_id).lines(job.run, max(start, job.since), end)
        return self._leased.to_charge(job.run, lines)

    def _replace(
        self, old: RecordedJob, job: RecordedJob, kept: Meter, lost: Meter, more: Meter
    ) -> RecordedJob:
        """The old meter is `kept` and `lost`, and the new one `kept` and `more`."""
        exact = exact_cost(kept)
        taken_back = reversed_(job_charges(job.serial, lost, exact))
        charges = job_charges(job.serial, more, exact)
        job.charged += _total(taken_back + charges, job.held)
        job.meter = extended(kept, more)
        if job != old:
            for bill in (self._bill, self._refunded) if job.refunded else (self._bill,):
                bill.add(old.payer, taken_back)
                bill.add(job.payer, charges)
            self._move_hold(old, -old.held)
            self._move_hold(job, job.held)
            self._changed[job.serial] = job
        return job

    def _hold(self, job: RecordedJob, start: int) -> int:
        """The price of the rest of its time limit, or without one of the next hour."""
        run = job.run
        if run.is_finished or job.refunded:
            return 0
        end = job.until + (HOUR if run.time_limit is None else run.time_limit - run.elapsed)
        lines = self._prices(job.payer.allocation_id).lines(run, max(start, job.until), end)
        return exact_cost(self._leased.to_hold(run, lines)) // PARTS

    def _move_hold(self, job: RecordedJob, more: int) -> None:
        if job.payer.allocation_id:
            self._more_held[job.payer.allocation_id] += more


def release_holds(tx: Writing, cluster_id: str) -> None:
    """For when nobody will report the ends of a cluster's running jobs. The caller journals it."""
    holding = jobs.select().filter_by(cluster_id=cluster_id).where(IS_HOLDING)
    running = [job_rows.job_of(row) for row in tx.execute(holding)]
    job_rows.update(tx, [replace(job, held=0) for job in running])
    for job in running:
        if job.payer.allocation_id:
            ledger.hold_for_jobs(tx, {job.payer.allocation_id: -job.held})


def _total(charges: Charges, held: int) -> int:
    total, size = 0, held
    for _, (_, _, _, amount, quantity) in charges:
        total += amount
        size += abs(amount) + abs(quantity)
    if size > _MOST:
        raise TooLarge
    return total


def _prices_for(tx: Writing, cluster_id: str, allocation_id: str | None) -> Prices:
    """Allocations that see the same resources share one, from batch to batch."""
    resources = tuple(priced_resources(tx, cluster_id, allocation_id))
    return tx.derived((Prices, resources), lambda: Prices(resources))


def _basis(job: RecordedJob) -> tuple[object, ...]:
    run = job.run
    where = (run.partition, run.qos, run.reservation)
    return job.since, run.account, run.user, *where, run.amounts, run.models
