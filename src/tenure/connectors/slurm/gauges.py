"""From what the records call for to an association's limits, given what Slurm has counted."""

from collections import defaultdict
from collections.abc import Collection

from tenure.authority.connectors.entitlements import Entitlements
from tenure.connectors.slurm.minutes import Gauge, limit_for
from tenure.connectors.slurm.values import Counters, Job, Key, Limits, Observation
from tenure.connectors.slurm.wanted import Wanted, counted_from
from tenure.core.leases.reservations import reservation_name
from tenure.core.times import MINUTE


class Gauges:
    """`uncharged` has the accounts with a running job that the ledger has not heard of yet."""

    def __init__(
        self, seen: Observation, records: Entitlements, uncharged: Collection[str]
    ) -> None:
        self._seen, self._tracked, self._uncharged = seen, seen.tracked, uncharged
        self._jobs: defaultdict[str, list[Job]] = defaultdict(list)
        for job in seen.jobs:
            self._jobs[job.account].append(job)
        self._lease_terms = {
            reservation_name(lease): (counted_from(lease, records.now), lease.end)
            for lease in records.leases
            if not lease.is_over
        }

    def jobs_under(self, key: Key) -> list[Job]:
        return [job for job in self._jobs.get(key.account, ()) if job.is_under(key)]

    def limits(self, key: Key, wish: Wanted, kept: Limits) -> Limits:
        at_once = {tres: count for tres, count in wish.at_once.items() if tres in self._tracked}
        minutes = {
            tres: limit_for(bound, self._gauge(key, tres))
            for tres, bound in wish.minutes.items()
            if tres in self._tracked
        }
        limits = Limits({**kept.at_once, **at_once}, {**kept.minutes, **minutes}, kept.submissions)
        return limits.suspended() if wish.is_suspended else limits

    def _gauge(self, key: Key, tres: str) -> Gauge:
        counters = self._seen.counters.get(key, Counters())
        running = [job for job in self.jobs_under(key) if job.holds_nodes]
        in_leases = sum(job.tres.get(tres, 0) * self._leased_seconds(job) for job in running)
        ahead = counters.running.get(tres, 0) - in_leases // MINUTE
        return Gauge(
            self._seen.accounting.associations.get(key, Limits()).minutes.get(tres),
            counters.used.get(tres, 0),
            # A job that holds no budget yet must not get room on top of what is available.
            0 if key.account in self._uncharged else ahead,
            sum(job.tres.get(tres, 0) for job in running),
        )

    def _leased_seconds(self, job: Job) -> int:
        """How much of the job is within the room that its lease already has."""
        if not (term := self._lease_terms.get(job.reservation)) or not (job.start and job.end):
            return 0
        return max(0, min(job.end, term[1]) - max(job.start, term[0]))
