from itertools import accumulate
from random import Random

import pytest

from tenure.core.placement import Graph, NodeGroup
from tenure.core.simulation import Job, Policy, simulate

ONE_POOL = Graph.of_nodes([NodeGroup(["machine"], {"cpu": 16_000})])
FOUR_NODES = Graph.of_nodes([NodeGroup(["n1", "n2", "n3", "n4"], {"cpu": 4000})])
HALVES = {
    "org": {
        "name": "root",
        "max": {"cpu": 16_000},
        "children": [{"name": name, "guaranteed": {"cpu": 8000}} for name in "ab"],
    }
}
UNDER = {name: {"org": name} for name in "ab"}


def random_jobs(seed):
    random = Random(seed)
    return [
        Job(
            random.randrange(600),
            random.randint(1, 30),
            random.choice((1, 2, 3, 8, 16)),
            str(n),
            "a",
        )
        for n in range(150)
    ]


def brute_force_starts(jobs, cpus, patience):
    """At each arrival or end, start the first job that fits and starves none, until none does."""
    waiting, running, starts, now = sorted(jobs, key=lambda job: job.submit), [], {}, 0

    def first_to_start():
        idle, needed = cpus - sum(size for _, size in running), 0
        for job in waiting:
            if job.submit > now:
                break
            if job.cpus + needed <= idle:
                return job
            if patience is not None and now - job.submit >= patience:
                needed = max(needed, job.cpus)
        return None

    while waiting:
        running = [(end, size) for end, size in running if end > now]
        while job := first_to_start():
            waiting.remove(job)
            running.append((now + job.seconds, job.cpus))
            starts[job] = now
        now = min([end for end, _ in running] + [j.submit for j in waiting if j.submit > now])
    return starts


@pytest.mark.parametrize("graph", [ONE_POOL, FOUR_NODES], ids=["one pool", "four nodes"])
@pytest.mark.parametrize("patience", [None, 0, 40])
def test_starts_equal_a_brute_force_schedulers(graph, patience):
    jobs = random_jobs(1)
    runs = simulate(jobs, graph, Policy({}, {}, patience)).runs
    assert dict(runs) == brute_force_starts(jobs, 16, patience)


def test_with_preemption_every_job_runs_after_its_submission_and_within_the_cpus():
    jobs = [job._replace(group="ab"[job.seconds % 2]) for job in random_jobs(2)]
    outcome = simulate(jobs, FOUR_NODES, Policy(HALVES, UNDER, preemptable=True))
    changes = [
        (t, sign * r.job.cpus) for r in outcome.runs for t, sign in ((r.start, 1), (r.end, -1))
    ]
    assert sorted(run.job for run in outcome.runs) == sorted(jobs)
    assert min(run.wait for run in outcome.runs) == 0
    assert max(accumulate(change for _, change in sorted(changes))) == 16
    assert outcome.evictions > 0


def test_an_evicted_job_begins_again_and_its_first_run_is_lost():
    borrower, owner = Job(0, 100, 16, "ana", "a"), Job(30, 10, 8, "ben", "b")
    outcome = simulate([borrower, owner], ONE_POOL, Policy(HALVES, UNDER, preemptable=True))
    assert dict(outcome.runs) == {owner: 30, borrower: 40}
    assert (outcome.evictions, outcome.lost_cpu_seconds) == (1, 30 * 16)


def test_patience_protects_a_job_that_waits_for_its_own_guarantee():
    running, large, small = Job(0, 100, 4, "", "a"), Job(1, 10, 8, "", "a"), Job(2, 500, 1, "", "a")
    outcome = simulate([running, large, small], ONE_POOL, Policy(HALVES, UNDER, patience=0))
    assert dict(outcome.runs) == {running: 0, large: 100, small: 110}


def test_jobs_that_could_never_run_are_skipped():
    sizes = {"no time": (0, 1), "no size": (5, -1), "too large": (5, 17), "would borrow": (5, 9)}
    jobs = [Job(0, seconds, cpus, why, "a") for why, (seconds, cpus) in sizes.items()]
    outcome = simulate(jobs, ONE_POOL, Policy(HALVES, UNDER))
    assert (outcome.runs, outcome.skipped, outcome.forbidden) == ([], 4, 1)
