"""Random histories of pods, restarts and lost bindings, after which leases must match what runs."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from tenure.authority.connectors.asking import connected_clusters
from tenure.authority.gangs.keeping import leases_on
from tenure.connectors.claims import Claim
from tenure.connectors.kubernetes.scheduler import Scheduler
from tenure.core.gangs.world import (
    Declaration,
    Membership,
    Namespace,
    Node,
    Owner,
    Pod,
    Role,
    World,
)
from tenure.core.refusal import Unreachable

SITE = """
clusters:
  - name: k8s
    connector: {kind: kubernetes, namespaces: {earth: earth, life: life}}
    resources: [{name: cpu, type: cpu, rate: 7}]
users: [ana]
quota:
  org:
    name: root
    max: {cpu: 12}
    grace: %s
    children: [{name: earth, guaranteed: {cpu: 6}}, {name: life, guaranteed: {cpu: 6}}]
projects:
  - name: lab
    pi: ana
    allocations:
      - {name: earth, service_units: 100000, grants: {k8s/cpu: {}}, quota: {org: earth}}
      - {name: life, service_units: 100000, grants: {k8s/cpu: {}}, quota: {org: life}}
"""
NODES = {name: Node(name, (("cpu", 4000), ("pods", 110))) for name in ("n1", "n2", "n3")}


class UnreliableCluster:
    """Stands for both the mirror and the API server, so that any request can be made to fail."""

    is_following, copies = False, ()

    def __init__(self, site, chance):
        self.site, self.chance, self.pods, self.failing = site, chance, {}, set()
        self.jobs = {}

    def world(self):
        namespaces = {"earth": Namespace(), "life": Namespace()}
        return World(
            pods=dict(self.pods), nodes=NODES, namespaces=namespaces, owners={"Job": self.jobs}
        )

    def look_again_for(self, kinds):
        pass

    def call(self, method, path, body=None, kind=None):
        *_, name, verb = path.split("/")
        if method == "GET" or name in self.failing:
            raise Unreachable("Lost.")
        now = int(self.site.clock())
        if verb == "binding":
            assert not self.pods[name].node, "It was bound twice"
            self.pods[name] = replace(self.pods[name], node=body["target"]["name"], bound_at=now)
        elif verb == "eviction":
            self.pods[name] = replace(self.pods[name], deleted_by=now + 30)

    def create_gang(self, number):
        chance, size = self.chance, self.chance.randint(1, 4)
        declaration = Declaration((Role("", size),), timeout=60)
        alike = {
            "namespace": chance.choice(["earth", "life"]),
            "priority": chance.choice([0, 0, 5]),
            "membership": Membership("pod group", f"g{number}", declaration=declaration),
            "created": int(self.site.clock()),
        }
        if chance.random() < 0.5:
            alike["membership"] = Membership("Job", f"g{number}")
            job = Owner(f"job{number}", declaration, makes_pods=True, counts_successes=True)
            self.jobs[f"{alike['namespace']}/g{number}"] = job
        for name in (f"g{number}-{n}" for n in range(size + chance.choice([-1, 0, 0, 0, 1]))):
            amounts = (("cpu", chance.choice([500, 1000, 3000])), ("pods", 1))
            self.pods[name] = Pod(uid=name, name=name, scheduler="tenure", amounts=amounts, **alike)

    def disturb(self):
        now = int(self.site.clock())
        for name, pod in list(self.pods.items()):
            luck = self.chance.random()
            if luck < (0.6 if pod.deleted_by else 0.05):
                del self.pods[name]
            elif luck < 0.1 and pod.is_running:
                self.pods[name] = replace(pod, outcome="Succeeded", finished_at=now)
            if pod.is_running and luck < 0.03:
                again = f"{name}-again"
                self.pods[again] = replace(pod, uid=again, name=again, node="", deleted_by=None)
        self.jobs = {key: job for key, job in self.jobs.items() if self.chance.random() > 0.05}
        self.failing = {name for name in self.pods if self.chance.random() < 0.1}

    def running(self):
        return [pod for pod in self.pods.values() if pod.is_running]


@pytest.mark.parametrize("seed", range(6))
def test_after_one_pass_every_running_pod_has_one_lease_and_every_lease_a_pod(blank_site, seed):
    site, chance = blank_site, random.Random(seed)
    site.apply(SITE % chance.choice([0, 30]))
    (record,), cluster = site.authority.read(connected_clusters), UnreliableCluster(site, chance)

    for step in range(25):
        cluster.disturb()
        cluster.create_gang(step)
        site.advance(seconds=chance.choice([0, 1, 20, 100]))
        if chance.random() < 0.1:
            site.restart()
        with Claim.take(site.authority, record.id) as claim:
            scheduler = Scheduler(record, cluster, cluster)
            scheduler.run_pass(claim)
            scheduler.close()

        leases = site.authority.write(lambda tx: list(leases_on(tx, record.id).values()))
        seats = Counter((s.pod, s.node, s.amounts) for lease in leases for s in lease.gang.slots)
        assert all(seats[pod.uid, pod.node, pod.amounts] == 1 for pod in cluster.running())
        for lease in leases:
            pods = [cluster.pods.get(slot.pod) for slot in lease.gang.slots if slot.pod]
            has_job = lease.gang.key in {job.uid for job in cluster.jobs.values()}
            is_expecting = has_job and site.clock() < lease.gang.deadline
            assert is_expecting or any(pod and not pod.outcome for pod in pods), lease
            assert lease.placement.amounts.get("cpu", 0) == sum(
                dict(slot.amounts)["cpu"] for slot in lease.gang.slots if slot.node
            )
        for node in NODES:
            assert sum(dict(p.amounts)["cpu"] for p in cluster.running() if p.node == node) <= 4000
    assert site.balance("earth").charged + site.balance("life").charged > 0
