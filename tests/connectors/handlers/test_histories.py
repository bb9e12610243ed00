"""Random requests, faults and crashes, with the test answering for the handlers in any order."""

import random
from contextlib import suppress

import pytest

from tenure.authority.provisioning.finishing import finish
from tenure.authority.provisioning.runs import Result
from tenure.authority.provisioning.starting import Starter
from tenure.authority.records import find
from tenure.contract.clusters import MarkDown, MarkUp
from tenure.contract.leases import ExtendLease, GrowLease, ListLeases, ReleaseLease
from tenure.contract.provisioning import ModifyLease, RunAction
from tenure.core.refusal import Refusal
from tenure.store.tables import clusters
from tests.site import asking

NODES = ("n1", "n2", "n3", "n4", "g1")


class History:
    def __init__(self, site, seed):
        self.site, self.chance = site, random.Random(seed)
        self.running, self.server = [], 0
        # By lease: the nodes and amounts of its instance; None if a failure left them unknown.
        self.instances = {}

    def ask(self):
        chance, leases = self.chance, self.site.all(ListLeases())
        lease, node = chance.choice(leases).id if leases else "none", chance.choice(NODES)
        requests = [
            asking(cpus=2, duration="20m", queue=True, preemptable=True),
            asking(nodes=1, duration="20m", start="earliest"),
            ModifyLease(lease=lease, cpus=chance.randint(1, 6), gpus=chance.choice([0, 0, 1])),
            ModifyLease(lease=lease, cpus=chance.randint(1, 6)),
            GrowLease(lease=lease, nodes=1),
            ReleaseLease(lease=lease, nodes=chance.choice([None, node])),
            ExtendLease(lease=lease, by="5m"),
            RunAction(lease=lease, action="reboot"),
            chance.choice([MarkDown, MarkUp, MarkUp])(cluster="hpc", nodes=node),
        ]
        with suppress(Refusal):
            self.site.call(chance.choice(requests))

    def start(self):
        def begin(tx):
            starter = Starter(tx, find(tx, clusters, "hpc"), [self.server])
            return starter.start(lambda runner: runner != [self.server])

        self.running += self.site.authority.write(begin).runs
        assert len({run.lease_id for run in self.running}) == len(self.running)

    def answer(self, failures=0.35):
        if not self.running:
            return
        run = self.running.pop(self.chance.randrange(len(self.running)))
        operation, fails = run.step.operation, self.chance.random() < failures
        if operation == "delete" and not fails:
            self.instances.pop(run.lease_id, None)
        elif operation in ("create", "modify", "undo") and not fails:
            self.instances[run.lease_id] = (run.document["nodes"], run.document["amounts"])
        elif operation == "create":
            self.instances[run.lease_id] = None
        self.site.authority.write(lambda tx: finish(tx, run, Result("no." if fails else None)))

    def crash(self):
        self.instances |= {r.lease_id: None for r in self.running if r.step.operation == "create"}
        self.running, self.server = [], self.server + 1

    def wait(self):
        self.site.advance(seconds=self.chance.choice([1, 5, 60, 400]))

    def recover(self):
        for _ in range(6):
            self.site.advance(minutes=5)
            self.start()
            while self.running:
                self.answer(failures=0)
                self.start()


@pytest.mark.parametrize("seed", range(2))
def test_once_the_faults_stop_each_active_lease_has_an_instance_of_its_shape(site, rig, seed):
    rig.connect(timeout="1d", retries=seed % 2)
    history = History(site, seed)
    events = {
        history.ask: 9,
        history.start: 6,
        history.answer: 9,
        history.wait: 3,
        history.crash: 1,
    }
    for event in history.chance.choices(list(events), list(events.values()), k=200):
        event()
    assert site.problems() == []
    for lease in site.all(ListLeases()):
        with suppress(Refusal):
            site.call(ExtendLease(lease=lease.id, by="1h"))
    history.recover()

    leases = site.all(ListLeases())
    assert [lease for lease in leases if lease.pending or lease.state == "ending"] == []
    active = (lease for lease in leases if lease.state == "active" and lease.nodes)
    assert history.instances == {lease.id: (lease.nodes, lease.amounts) for lease in active} != {}
