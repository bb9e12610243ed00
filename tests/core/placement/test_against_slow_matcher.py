"""The engine and the slow matcher are given the same generated graphs and commands."""

import pytest
from hypothesis import note

from tenure.core.placement import POLICIES
from tests.core.placement import generated
from tests.core.placement.generated import Machines, chance, generated_cases, some
from tests.core.placement.query_console import Query
from tests.core.placement.shorthand import jgf, jobspec
from tests.core.placement.slow_matcher import SlowMatcher

OPERATIONS = (
    *["allocate"] * 2,
    *["allocate_orelse_reserve"] * 4,
    "allocate_with_satisfiability",
    "satisfiability",
)
DURATIONS = (10, 10, 20, 30, 50, 0)


class Trial:
    """Plays random commands on both sides, and compares each pair of answers."""

    def __init__(self, rng, folder, policy, log):
        self.rng, self.log = rng, log
        self.machines = Machines(rng, policy)
        self.tree = self.machines.cluster()
        self.engine = Query(folder, self.tree, policy)
        self.slow = SlowMatcher(jgf(self.tree), policy)
        log(f"graph: {self.tree}")

    def play(self, commands, count):
        for _ in range(count):
            self.rng.choice(commands if self.slow.jobs else MATCHES)(self)

    def compare(self, command, answer, expected):
        self.log(f"{command}: {answer['status']}")
        assert {key: answer.get(key) for key in expected} == expected, answer.get("message")

    def both(self, method, *arguments):
        answer, expected = (getattr(side, method)(*arguments) for side in (self.engine, self.slow))
        self.compare((method, *arguments), answer, expected)

    def match(self):
        constraint = generated.constraint(self.rng) if chance(self.rng, 15) else None
        request = generated.shape(self.rng, self.tree), self.rng.choice(DURATIONS), constraint
        self.match_with(self.rng.choice(OPERATIONS), *request)

    def match_with(self, operation, *request):
        answer = self.engine.match(operation, *request)
        expected = self.slow.match(operation, jobspec(*request), answer.get("resources", ()))
        self.compare((operation, *request), answer, expected)

    def any_job(self):
        """Mostly an open job, and sometimes one that failed, ended or never was."""
        if self.slow.jobs and not chance(self.rng, 5):
            return self.rng.choice(list(self.slow.jobs))
        return self.rng.randint(1, self.slow.last_jobid + 1)

    def some_vertices(self, jobid):
        """Mostly what the job holds, and sometimes also what it may not."""
        everything = list(self.slow.vertices.values())
        job = self.slow.jobs.get(jobid)
        held = [each for each in everything if job and each in job.held]
        picked = some(self.rng, held)[: self.rng.choice((1, 2, 100))] if held else []
        return picked + [self.rng.choice(everything)] * (not held or chance(self.rng, 10))

    def cancel(self):
        self.both("cancel", self.any_job())

    def release_ranks(self):
        jobid = self.any_job()
        if ranks := {each.rank for each in self.some_vertices(jobid)} - {-1}:
            self.both("release_ranks", jobid, ranks)

    def release_paths(self):
        jobid = self.any_job()
        self.both("release_paths", jobid, sorted({v.path for v in self.some_vertices(jobid)}))

    def any_vertex(self):
        kind = self.rng.choice(("node", "node", "rack", "socket", "core", "memory", "ssd"))
        paths = [path for path, each in self.slow.vertices.items() if each.type == kind]
        return self.rng.choice(paths or ["/cluster0/nothing0"])

    def set_status(self):
        down = [path for path, each in self.slow.vertices.items() if not each.up]
        if down and chance(self.rng, 50):
            self.both("set_status", self.rng.choice(down), "up")
        else:
            self.both("set_status", self.any_vertex(), "down")

    def set_property(self):
        self.both("set_property", self.any_vertex(), self.rng.choice(generated.FEATURES))

    def remove(self):
        self.both("remove", self.any_vertex())

    def attach(self):
        tree = self.machines.extension()
        self.compare(("attach", tree), self.engine.attach(tree), self.slow.attach(jgf(tree)))

    def cancel_all(self):
        for jobid in list(self.slow.jobs):
            self.both("cancel", jobid)


MATCHES = [Trial.match] * 6
RELEASES = [Trial.cancel, Trial.release_ranks, *[Trial.release_paths] * 2]
CHANGES = [Trial.set_status, Trial.set_status, Trial.set_property, Trial.remove, Trial.attach]


def takes_all_that_is_free(query, kind):
    """What a job that lasts for ever gets when it asks for every vertex of a type."""
    answer = query.match("allocate", f"{kind}:1..!", 0)
    if answer["status"] == "allocated":
        query.cancel(answer["jobid"])
    return answer.get("resources")


@pytest.mark.parametrize("policy", POLICIES)
@generated_cases(5)
def test_matches_and_releases_agree(tmp_path, policy, rng):
    Trial(rng, tmp_path, policy, note).play(MATCHES + RELEASES, 25)


@pytest.mark.parametrize("policy", POLICIES)
@generated_cases(3)
def test_they_agree_while_the_machine_changes(tmp_path, policy, rng):
    Trial(rng, tmp_path, policy, note).play(2 * MATCHES + RELEASES + CHANGES, 25)


@generated_cases(12)
def test_after_releases_and_cancels_the_graph_is_as_free_as_when_loaded(tmp_path, rng):
    policy = rng.choice(list(POLICIES))
    trial = Trial(rng, tmp_path, policy, note)
    trial.play(MATCHES + 2 * RELEASES, 25)
    trial.cancel_all()

    loaded = Query(tmp_path, trial.tree, policy)
    for kind in generated.grouped_by_type(generated.subtrees(trial.tree)):
        assert takes_all_that_is_free(trial.engine, kind) == takes_all_that_is_free(loaded, kind)
    for held in ("sched-now=allocated", "sched-future=reserved"):
        assert trial.engine.ask(f"find {held}") == {"status": "ok", "resources": {}}
