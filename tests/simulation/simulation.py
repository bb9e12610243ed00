"""One seed: a site, a workload and faults, and then the calm in which all must come right."""

import hashlib
import random
import subprocess
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from tenure.authority import LOCAL
from tenure.contract.site import ApplySite, CheckSite
from tenure.core.refusal import Refusal, Unreachable
from tests.simulation.auditor import Auditor
from tests.simulation.clients import Clients
from tests.simulation.clusters.cluster import Cluster
from tests.simulation.clusters.handlers import HandlerCluster
from tests.simulation.clusters.kubernetes import KubernetesCluster
from tests.simulation.clusters.slurm import SlurmCluster
from tests.simulation.faults import Fault, Faults
from tests.simulation.isolation import isolate
from tests.simulation.server import Crash, Server
from tests.simulation.topology import draw_topology
from tests.site import MORNING

STEPS = 60
MOST_ROUNDS = 10
_START = int(MORNING.timestamp())
# Munge refuses a clock that is five minutes out.
_MOST_SKEW = 240
_CLUSTERS = {
    "plain": Cluster,
    "slurm": SlurmCluster,
    "kubernetes": KubernetesCluster,
    "handlers": HandlerCluster,
}


class Violation(AssertionError):
    pass


def _commit():
    """A seed's history changes with the code."""
    command, here = ["git", "describe", "--always", "--dirty"], Path(__file__).parent
    try:
        return subprocess.check_output(command, cwd=here, text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        return "an unknown commit"


class Simulation:
    def __init__(self, store, seed):
        self.store, self.seed, self.chance = store, seed, random.Random(seed)
        self.now, self.skew, self.worst_skew = _START, 0, 0
        self.trace, self._problems = [], []
        self.topology = draw_topology(self.chance)
        self.faults = Faults(self.chance, self.note)
        self._servers, self._lives, self._dead = [None, None], count(1), []
        # How often the second server is used, other than to take over.
        self._second_share = self.chance.choice([0, 0.1, 0.5])
        # The passes under way, each as its server and its cluster. One may interrupt another.
        self._passes, self._is_interrupted = [], False
        self.rounds = 0

    def run(self):
        """Raises a `Violation`, or whatever Tenure should not have raised."""
        self.store.reset()
        self.auditor = Auditor(self)
        self.clients = Clients(self)
        try:
            with pytest.MonkeyPatch.context() as patch:
                isolate(patch, self)
                self.clusters = {n: _CLUSTERS[n](self, n, patch) for n in self.topology.nodes}
                try:
                    self._live()
                finally:
                    for server in filter(None, (*self._servers, *self._dead)):
                        server.close()
        except Exception as error:
            rerun = f"python -m tests.simulation {self.seed} --trace"
            error.add_note(f"Seed {self.seed} failed at {_commit()}. To see how, run: {rerun}")
            raise
        finally:
            self.auditor.close()

    @property
    def digest(self):
        return hashlib.sha256("\n".join(self.trace).encode()).hexdigest()[:16]

    @property
    def acting(self):
        """The server that is speaking to a back end."""
        return self._passes[-1][0]

    def true_time(self):
        return self.now

    def server_time(self):
        return self.now + self.skew

    def note(self, text):
        self.trace.append(f"{self.now - _START:6} {text}")

    def require(self, condition, problem):
        """The step fails once it is over, so that Tenure cannot catch the failure."""
        if not condition:
            self.note(f"VIOLATION: {problem}")
            self._problems.append(problem)

    def pick(self, weights):
        return self.chance.choices(list(weights), list(weights.values()))[0]

    def any_server(self):
        return self._server(int(self.chance.random() < self._second_share))

    def act_as(self, server, cluster, work):
        self._passes.append((server, cluster))
        try:
            work()
        except Crash:
            self.note(f"  {server.name} is dead")
        except (Refusal, Unreachable) as error:
            self.note(f"  stopped: {error}")
        finally:
            self._passes.pop()

    def meanwhile(self):
        """Called wherever a pass waits for the database or a back end."""
        if not self._passes or self._is_interrupted or self.acting.is_dead:
            return
        if not self.faults.strikes(Fault.INTERLEAVING):
            return
        (server, cluster), self._is_interrupted = self._passes[-1], True
        try:
            self.chance.choice([self.clients.ask, self.clients.ask, cluster.work])()
            if self.faults.strikes(Fault.PAUSE):
                self.wait(self.chance.choice([20, 20, 900]))
                self._pass_over(cluster, self._server(int(server is self._servers[0])))
        finally:
            self._is_interrupted = False

    def wait(self, seconds):
        self.now += seconds
        self.note(f"{seconds} s have passed")
        for cluster in self.clusters.values():
            cluster.catch_up()

    def _live(self):
        self._server(0).authority.call(ApplySite.parse({"site": self.topology.site}), LOCAL)
        self.auditor.learn_names()
        self.faults.are_on = True
        actions = {
            self.clients.ask: 6,
            self._let_time_pass: self.chance.choice([1, 3]),
            lambda: self._pass_over(self._any_cluster(), self.any_server()): 4,
            lambda: self._any_cluster().work(): 5,
        }
        for _ in range(STEPS):
            if self.chance.random() < 0.25:
                self.wait(self.chance.choice([1, 15]))
            self._disturb()
            self.pick(actions)()
            self._check()
        self._heal()
        self._converge()
        self.note("Everyone leaves")
        self.clients.release_all()
        for cluster in self.clusters.values():
            cluster.stop_all_work()
        self._converge()
        left = [lease.id for lease in self.auditor.leases.values() if lease.state != "ended"]
        self.require(not left, f"{left} are still open.")
        self._check()
        for table in ("journal", "ledger"):
            rows = repr(self.auditor.query(f"SELECT * FROM {table}")[2 * (table == "journal") :])
            self.note(f"{table}: {hashlib.sha256(rows.encode()).hexdigest()}")

    def _any_cluster(self):
        return self.chance.choice(list(self.clusters.values()))

    def _let_time_pass(self):
        self.wait(self.chance.choice([20, 60, 60, 300, 900]))

    def _disturb(self):
        if self.faults.strikes(Fault.CLOCK_JUMP):
            self.skew = self.chance.randint(-_MOST_SKEW, _MOST_SKEW) * self.chance.randint(0, 1)
            self.worst_skew = max(self.worst_skew, abs(self.skew))
            self.note(f"  the servers' clocks are {self.skew} s ahead")
        if self.faults.strikes(Fault.LONG_SILENCE):
            self.wait(self.chance.choice([2, 30]) * 3600)
        for cluster in self.clusters.values():
            cluster.disturb()

    def _pass_over(self, cluster, server):
        self.note(f"{server.name} runs a pass over {cluster.name}")
        self.act_as(server, cluster, lambda: cluster.run_pass(server))

    def _server(self, place):
        """One that has died comes back with nothing in memory."""
        if (server := self._servers[place]) and not server.is_dead:
            return server
        self._dead += [server] if server else []
        self._servers[place] = Server(self, f"server {next(self._lives)}")
        return self._servers[place]

    def _heal(self):
        self.note("The faults stop")
        self.faults.are_on, self.skew = False, 0
        for cluster in self.clusters.values():
            cluster.heal()
        self.wait(_MOST_SKEW + 20)
        self.clients.get_all_answers()
        self._second_share = 0

    def _converge(self):
        """A round is one pass of each connector. As in a server, news brings the next one on."""
        for round_ in range(1, MOST_ROUNDS + 1):
            self.rounds, head = max(self.rounds, round_), self._journal_head()
            self._server(0).authority.ping()
            for cluster in self.clusters.values():
                self._pass_over(cluster, self._server(0))
                cluster.finish_work()
            differences = [d for cluster in self.clusters.values() for d in cluster.differences()]
            has_news = self._journal_head() != head
            self._check(with_memory=not differences)
            if not differences:
                return
            self.note(f"  still: {differences}")
            self.wait(5 if has_news else 300)
        raise Violation(f"After {MOST_ROUNDS} rounds: {' '.join(differences)}")

    def _journal_head(self):
        return self.auditor.query("SELECT max(seq) FROM journal")[0][0]

    def _check(self, with_memory=False):
        """`tenure check` is dear, and renews the writer's memory, so it runs only now and then."""
        self.clients.check()
        if with_memory or self.chance.random() < 0.08:
            with suppress(Crash, Unreachable):
                for problem in self.any_server().authority.call(CheckSite(), LOCAL).problems:
                    self.require(False, problem)
        if self._problems:
            raise Violation(self._problems[0])
