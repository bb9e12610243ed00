"""A cloud whose handlers fail, hang, and answer in any order."""

from collections import Counter
from concurrent.futures import Future
from typing import NamedTuple

from tenure.connectors.handlers import process, questions, running
from tenure.connectors.handlers.process import Exit
from tenure.contract.clusters import MarkDown, MarkUp
from tests.simulation.clusters.cluster import Cluster
from tests.simulation.fakes.handlers import FakeHandlers, node_of
from tests.simulation.faults import Fault
from tests.simulation.isolation import substitute
from tests.simulation.topology import CPUS

_TIMEOUT = 600
_FAILED = Exit(1, "it exited with status 1.")


class _Task(NamedTuple):
    server: object
    began: int
    work: object


class HandlerCluster(Cluster):
    def __init__(self, simulation, name, patch):
        super().__init__(simulation, name, patch)
        self.cloud = FakeHandlers()
        self._tasks, self._servers, self._listings = [], {}, []
        self._is_down, self._lost_nodes = False, []
        # Leases whose instances may be where they should not, through no fault of Tenure's.
        self._excused = set()
        # Each a lease and a node that failed under its instance, which takes no room there since.
        self._dead = set()
        substitute(patch, process.execute, self._execute)
        patch.setattr(running, "in_background", self._begin)
        patch.setattr(questions, "in_background", self._ask)
        substitute(patch, running.this_runner, lambda: [simulation.acting.name])
        substitute(patch, running.is_gone, lambda runner: self._servers[runner[0]].is_dead)

    def run_pass(self, server):
        self._servers[server.name] = server
        self.catch_up()
        super().run_pass(server)

    def work(self):
        for _ in range(self.chance.randint(1, 3)):
            if self._tasks:
                self._finish(self.chance.choice(self._tasks))

    def catch_up(self):
        """No handler outlives its timeout or its server, though it may have done its work."""
        for task in list(self._tasks):
            if task.server.is_dead and self.chance.random() < 0.5:
                self._tasks.remove(task)
        while task := next(filter(self._is_over, self._tasks), None):
            self._finish(task)

    def disturb(self):
        send, instances = self.simulation.clients.send, self.cloud.instances
        self._is_down = self.chance.random() < 0.8 if self._is_down else self.strikes(Fault.OUTAGE)
        if self.strikes(Fault.NODE_LOSS):
            self._lost_nodes.append(node := self.chance.choice(self.nodes))
            send(MarkDown(cluster=self.name, nodes=node))
        elif self._lost_nodes and self.chance.random() < 0.1:
            send(MarkUp(cluster=self.name, nodes=self._lost_nodes.pop()))
        self._dead |= {(lease.id, node) for lease in self.leases for node in self._lost_nodes}
        if instances and self.strikes(Fault.HAND_EDIT):
            id_ = self.chance.choice(list(instances))
            self.simulation.note(f"{id_} is deleted by hand")
            del instances[id_]

    def heal(self):
        self._is_down = False

    def finish_work(self):
        while self._tasks:
            self._finish(self._tasks[0])

    def check_freed(self, lease):
        is_left = lease.id in self.cloud.instances and not self._is_excused(lease.id)
        self.simulation.require(not is_left, f"{lease.id} was freed while its instance was there.")

    def differences(self):
        yield from super().differences()
        yield from self.complaints()
        active = {x.id: _cpus_held(x) for x in self.leases if x.state == "active" and x.placement}
        there = {id_: _cpus_in(paths) for id_, paths in self.cloud.instances.items()}
        for id_ in sorted(active | there):
            if active.get(id_) != there.get(id_) and id_ not in self._excused:
                yield f"{id_} should have {active.get(id_)}, and has {there.get(id_)}."
        yield from (f"{x.id} waits for {x.pending}." for x in self.leases if x.pending)

    def _begin(self, work):
        self._tasks.append(_Task(self.simulation.acting, self.simulation.now, work))

    def _ask(self, question):
        """A survey waits for its answers."""
        answers, future = [None], Future()
        self.simulation.act_as(self.simulation.acting, self, lambda: answers.append(question()))
        future.set_result(answers[-1])
        return future

    def _is_over(self, task):
        return task.server.is_dead or self.simulation.now >= task.began + _TIMEOUT - 240

    def _finish(self, task):
        self._tasks.remove(task)
        self.simulation.act_as(task.server, self, task.work)

    def _execute(self, command, document, most_kept=None):
        id_, operation = document["id"], document["operation"]
        ended = self._attempt(document)
        self.simulation.note(f"  {operation} {id_} {document.get('resources', '')} {ended.error}")
        if operation == "undo" and ended.error:
            self._excused.add(id_)
        if operation != "status":
            self._check_room(id_)
            self.simulation.acting.may_crash(Fault.CRASH_AFTER_ACTING)
        return ended

    def _attempt(self, document):
        if self._is_down or self.strikes(Fault.LOST_REQUEST):
            return _FAILED
        if self.strikes(Fault.HUNG_HANDLER):
            return Exit(None, "it was killed after 10m.")
        if document["id"] is None:
            self._listings.append(self.cloud.execute(document))
            is_stale = self.strikes(Fault.STALE_LISTING)
            return self.chance.choice(self._listings) if is_stale else self._listings[-1]
        if document["operation"] == "create" and self.strikes(Fault.PARTIAL_APPLICATION):
            half = dict(list(document["resources"].items())[::2])
            self.cloud.execute(document | {"resources": half})
            return _FAILED
        ended = self.cloud.execute(document)
        return _FAILED if self.strikes(Fault.LOST_REPLY) else ended

    def _check_room(self, changed):
        used = Counter()
        for id_, paths in self.cloud.instances.items():
            if not self._is_excused(id_):
                used += {n: c for n, c in _cpus_in(paths).items() if (id_, n) not in self._dead}
        for node in _cpus_in(self.cloud.instances.get(changed, {})):
            problem = f"With {changed}, instances take {used[node] / 1000:g} CPUs of {node}."
            self.simulation.require(used[node] <= CPUS * 1000, problem)

    def _is_excused(self, id_):
        forced = "SELECT 1 FROM journal WHERE lease_id = ? AND action = 'lease.force'"
        return id_ in self._excused or self.simulation.auditor.query(forced, id_)


def _cpus_in(paths):
    return {node_of(path): size for path, size in paths.items() if path.endswith("/cpu")}


def _cpus_held(lease):
    shares = lease.placement.shares
    return {node: dict(shares[node].amounts)["cpu"] for node in lease.placement.nodes}
