"""Random requests, faults and crashes, with the test answering for the handlers in any order."""

import random
from contextlib import suppress

import pytest

from tenure.contract.clusters import MarkDown, MarkUp
from tenure.contract.delegations import ClaimDelegation, OfferDelegation, ReclaimDelegation
from tenure.contract.leases import ExtendLease, GrowLease, ListLeases, RedeemLease, ReleaseLease
from tenure.contract.maintenance import AddMaintenance
from tenure.contract.provisioning import ModifyLease, RunAction
from tenure.contract.slices import ExtendSlice, RedeemSlice
from tenure.core.refusal import Refusal
from tests.site import asking
from tests.testbed import machine, pair

NODES = ("w1", "w2", "s1", "s2")


class History:
    def __init__(self, puppet, seed):
        self.site, self.puppet, self.chance = puppet.site, puppet, random.Random(seed)
        self.settings = {"retries": seed % 2} | ({"undo": ["true"]} if seed % 3 else {})
        # By lease: the nodes and amounts of its instance; None if a failure left them unknown.
        self.instances = {}
        # By lease: the nodes on which a run may have left something.
        self.reached = {}
        self.site.apply({"clusters": [{"name": "hpc", "nodes": [{"names": "s[1-2]", "cpus": 8}]}]})
        caps = [{"on": "w1,s1", "cpus": 3}]
        self.site.call(OfferDelegation(name="lent", cluster="hpc", allocation="yeast", caps=caps))
        puppet.connect(**self.settings)

    def ask(self):
        pick, leases = self.chance.choice, self.site.all(ListLeases())
        lease, slice_ = pick([(x.id, x.slice or "none") for x in leases] or [("none", "none")])
        machines = [machine("a", cpus=1, labels=pick([[], "address"])), machine("b", cpus=1)]
        term = {"start": pick(["now", "+5m", "earliest"]), "duration": "20m"}
        term |= {"ticket": pick([True, False, False]), "user": pick(["ana", "ana", "cho"])}
        requests = [
            asking(cpus=2, duration="20m", queue=True, preemptable=True),
            asking(cpus=pick([None, 2]), nodes=1, **term),
            pair(machines=machines, **term),
            pick([RedeemLease(lease=lease), RedeemSlice(slice=slice_)]),
            ModifyLease(lease=lease, cpus=self.chance.randint(1, 6), gpus=pick([0, 0, 1])),
            ModifyLease(lease=lease, cpus=self.chance.randint(1, 6)),
            GrowLease(lease=lease, **pick([{"nodes": 1}, {"labels": "vlan"}])),
            ReleaseLease(lease=lease, nodes=pick([None, pick(NODES)])),
            pick([ExtendLease(lease=lease, by="5m"), ExtendSlice(slice=slice_, by="5m")]),
            RunAction(lease=lease, action="reboot"),
            pick([MarkDown, MarkUp, MarkUp])(cluster="hpc", nodes=pick(NODES)),
            AddMaintenance(cluster="hpc", nodes=pick(NODES), start="+3m", duration="3m"),
            pick([ClaimDelegation, ClaimDelegation, ReclaimDelegation])(delegation="lent"),
        ]
        with suppress(Refusal):
            self.site.call(pick(requests))

    def answer(self, failures=0.3):
        if not self.puppet.running:
            return
        id_, run = self.chance.choice(list(self.puppet.running.items()))
        operation, fails = run.step.operation, self.chance.random() < failures
        # Without an `undo` command, what was added is given up even if it cannot be cleared.
        self._follow_nodes(run, fails and (operation != "undo" or "undo" in self.settings))
        if operation == "delete" and not fails:
            self.instances.pop(id_, None)
        elif operation in ("create", "modify", "undo") and not fails:
            self.instances[id_] = (run.document["nodes"], run.document["amounts"])
        elif operation == "create":
            self.instances[id_] = None
        self.puppet.answer(id_, fails=fails)

    def _follow_nodes(self, run, fails):
        """Whatever clears a lease's old hardware must be told of all of it."""
        id_, operation, given = run.lease_id, run.step.operation, run.document
        nodes, reached = set(given["nodes"]), self.reached.get(run.lease_id, set())
        if operation in ("modify", "undo", "delete"):
            assert reached <= nodes.union((given["previous"] or given)["nodes"])
        if operation == "delete":
            self.reached[id_] = reached if fails else set()
        elif operation in ("create", "modify", "undo"):
            self.reached[id_] = reached | nodes if fails else nodes

    def crash(self):
        runs = self.puppet.running.values()
        for run in runs:
            self._follow_nodes(run, fails=True)
        self.instances |= {run.lease_id: None for run in runs if run.step.operation == "create"}
        self.puppet.crash()
        self.site.restart()

    def switch(self):
        self.puppet.connect(**self.settings, mode=self.chance.choice(["observe", *["manage"] * 3]))

    def wait(self):
        self.site.advance(seconds=self.chance.choice([1, 5, 60, 400]))

    def recover(self):
        self.puppet.connect(**self.settings)
        self.site.call(MarkUp(cluster="hpc", nodes=NODES))
        for _ in range(6):
            self.site.advance(minutes=5)
            while self.puppet.begin() or self.puppet.running or self.puppet.begin():
                self.answer(failures=0)


@pytest.mark.parametrize("seed", range(2))
def test_once_the_faults_stop_each_active_lease_has_an_instance_of_its_shape(puppet, seed):
    site, history = puppet.site, History(puppet, seed)
    events = {history.ask: 20, puppet.begin: 12, history.answer: 20, history.wait: 5}
    events |= {history.crash: 1, history.switch: 1}
    for event in history.chance.choices(list(events), list(events.values()), k=200):
        event()
    assert site.problems() == []
    for lease in site.all(ListLeases()):
        with suppress(Refusal):
            site.call(ExtendLease(lease=lease.id, by="1h"))
    history.recover()

    leases = site.all(ListLeases())
    assert [lease for lease in leases if lease.pending or lease.state == "ending"] == []
    active = (x for x in leases if x.state == "active" and (x.nodes or x.type == "network"))
    assert history.instances == {lease.id: (lease.nodes, lease.amounts) for lease in active} != {}
