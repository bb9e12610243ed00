"""A trace of jobs, replayed through the queue, the quota forest and the calendar."""

import heapq
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from tenure.core.amounts import CPU, MILLI
from tenure.core.placement import FOREVER, Calendar, Graph, Placement, Shape
from tenure.core.placement.shape import Count, Entry
from tenure.core.placement.vertex import SLOT
from tenure.core.queue import Waiter
from tenure.core.quota.claim import Claim, claimed
from tenure.core.quota.eviction import plan_evictions
from tenure.core.quota.forest import Forest, Under
from tenure.core.quota.model import Grant, Model
from tenure.core.quota.node import Entry as TreeEntry
from tenure.core.quota.use import Reason

# Every job counts in this tree too, which limits nothing and carries the patience of the whole.
_EVERY_JOB = "(all)"


class Job(NamedTuple):
    submit: int
    seconds: int
    cpus: int
    user: str
    group: str


class Run(NamedTuple):
    """A job's last run, which it finished. An evicted job begins again."""

    job: Job
    start: int

    @property
    def wait(self) -> int:
        return self.start - self.job.submit

    @property
    def end(self) -> int:
        return self.start + self.job.seconds


class Policy(NamedTuple):
    trees: Mapping[str, TreeEntry]
    # Where each group's jobs count.
    under: Mapping[str, Under]
    patience: int | None = None
    preemptable: bool = False


class Outcome(NamedTuple):
    cpus: int
    runs: list[Run]
    skipped: int
    # Of those skipped, the jobs that the machine could run and the policy forbids.
    forbidden: int
    evictions: int
    lost_cpu_seconds: int


def simulate(
    jobs: Iterable[Job],
    graph: Graph,
    policy: Policy,
    progress: Callable[[int], object] = lambda done: None,
) -> Outcome:
    """`progress` is told how many jobs have been dealt with."""
    return _Replay(sorted(jobs, key=lambda job: job.submit), graph, policy).run(progress)


class _Replay:
    def __init__(self, jobs: Sequence[Job], graph: Graph, policy: Policy) -> None:
        whole: TreeEntry = {"name": _EVERY_JOB, "preempt": ()}
        patience = {} if policy.patience is None else {"patience": policy.patience}
        roots = {**policy.trees, _EVERY_JOB: whole}
        self._cluster = _Cluster(Forest({t: {**r, **patience} for t, r in roots.items()}), graph)
        self._jobs = jobs
        self._policy = policy
        self._can_ever_run = cache(self._fits_alone)
        self._alone = _Cluster(self._cluster.use.forest, graph)
        self._starts: dict[int, int] = {}
        self._ends: list[tuple[int, int]] = []
        self._runs: list[Run] = []
        self._skipped = self._forbidden = self._evictions = self._lost = 0

    def run(self, progress: Callable[[int], object]) -> Outcome:
        cluster, jobs, ends, arrived = self._cluster, self._jobs, self._ends, 0
        while arrived < len(jobs) or ends:
            next_arrival = jobs[arrived].submit if arrived < len(jobs) else FOREVER
            cluster.now = min(next_arrival, ends[0][0]) if ends else next_arrival
            while ends and ends[0][0] == cluster.now:
                self._finish(heapq.heappop(ends)[1])
            while arrived < len(jobs) and jobs[arrived].submit == cluster.now:
                self._submit(arrived)
                arrived += 1
            for grant in cluster.schedule():
                self._start(grant)
            progress(len(self._runs) + self._skipped)
        return Outcome(
            cluster.cpus, self._runs, self._skipped, self._forbidden, self._evictions, self._lost
        )

    def _claim(self, id_: str, cpus: int, user: str, group: str) -> Claim:
        return Claim(
            id=id_,
            under={**self._policy.under.get(group, {}), _EVERY_JOB: _EVERY_JOB},
            amounts=claimed({CPU: cpus * MILLI}),
            user=user,
            preemptable=self._policy.preemptable,
        )

    def _fits_alone(self, cpus: int, user: str, group: str) -> bool:
        return isinstance(self._alone.preview(self._claim("", cpus, user, group)), Grant)

    def _submit(self, number: int) -> None:
        _, seconds, cpus, user, group = self._jobs[number]
        if seconds > 0 and cpus > 0 and self._can_ever_run(cpus, user, group):
            self._cluster.submit(self._claim(str(number), cpus, user, group))
        else:
            self._skipped += 1
            self._forbidden += seconds > 0 and 0 < cpus <= self._cluster.cpus

    def _start(self, grant: Grant) -> None:
        now = self._cluster.now
        for victim in grant.victims:
            number = int(victim.claim.id)
            self._evictions += 1
            self._lost += (now - self._starts.pop(number)) * self._jobs[number].cpus
        number = int(grant.claim.id)
        self._starts[number] = now
        heapq.heappush(self._ends, (now + self._jobs[number].seconds, number))

    def _finish(self, number: int) -> None:
        job = self._jobs[number]
        # The end of a run that was evicted is still in the heap.
        if self._starts.get(number) == self._cluster.now - job.seconds:
            self._runs.append(Run(job, self._starts.pop(number)))
            self._cluster.release(str(number))


class _Cluster(Model):
    """The model, on machines. Nobody knows when a job will end, so each is held for ever."""

    def __init__(self, forest: Forest, graph: Graph) -> None:
        super().__init__(forest)
        self.cpus = graph.amounts.get(CPU, 0) // MILLI
        self._idle = self.cpus * MILLI
        self._calendar = Calendar(graph)
        self._placements: dict[str, Placement] = {}
        # Where each amount would go, until anything is held or freed.
        self._spots: dict[int, Placement | None] = {}
        self._shape = cache(_in_one_node if len(graph.node_names) == 1 else _anywhere)

    def decide(self, claim: Claim) -> Grant | Reason:
        objection = self.use.objection(claim)
        if objection and objection.reason is not Reason.QUOTA:
            return objection.reason
        if not objection and self.spot(claim):
            return Grant(claim)
        victims = self.use.could_evict(claim.under) and plan_evictions(
            self.use, claim, _Room(self, claim)
        )
        return Grant(claim, victims) if victims else Reason.QUOTA

    def offer(self, waiter: Waiter) -> Grant | None:
        claim = self._waiting[waiter.id]
        is_hopeless = claim.amounts[CPU] > self._idle and not claim.preemptable
        return None if is_hopeless else super().offer(waiter)

    def crowds_out(self, offer: Grant, waiter: Waiter) -> bool:
        return offer.claim.amounts[CPU] + self._waiting[waiter.id].amounts[CPU] > self._idle

    def spot(self, claim: Claim) -> Placement | None:
        if (amount := claim.amounts[CPU]) > self._idle:
            return None
        if amount not in self._spots:
            self._spots[amount] = self._calendar.place(self._shape(amount), 0, FOREVER)
        return self._spots[amount]

    def count(self, claim: Claim, sign: int) -> None:
        change = self._calendar.hold if sign > 0 else self._calendar.free
        change(self._placements[claim.id], 0, FOREVER)
        self._idle -= sign * claim.amounts[CPU]
        self._spots.clear()

    def _open(self, claim: Claim) -> None:
        super()._open(claim)
        spot = self.spot(claim)
        assert spot
        self._placements[claim.id] = spot
        self.count(claim, 1)

    def _close(self, id_: str) -> None:
        self.count(self.open[id_], -1)
        del self._placements[id_]
        super()._close(id_)


class _Room(NamedTuple):
    cluster: _Cluster
    newcomer: Claim

    def try_out(self) -> tuple[Claim, Collection[str]]:
        return self.newcomer, () if self.cluster.spot(self.newcomer) else (CPU,)

    def is_in_the_way(self, claim: Claim) -> bool:
        return True

    def vacate(self, claim: Claim) -> None:
        self.cluster.count(claim, -1)

    def restore(self, claim: Claim) -> None:
        self.cluster.count(claim, 1)


def _in_one_node(amount: int) -> Shape:
    return Shape.of_nodes(1, {CPU: amount})


def _anywhere(amount: int) -> Shape:
    count = Count(amount // MILLI, amount // MILLI)
    return Shape((Entry(SLOT, count, (Entry("core", exclusive=True),)),))
