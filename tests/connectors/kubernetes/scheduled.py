"""A site whose cluster is the lab's. Its clock stands still, and each pass lists everything."""

import time
from contextlib import ExitStack
from datetime import UTC, datetime

from tenure.authority.connectors import passes
from tenure.authority.connectors.asking import connected_clusters
from tenure.connectors.claims import Claim
from tenure.connectors.kubernetes.connector import KubernetesConnector
from tenure.contract.leases import ListLeases
from tenure.contract.quota import ShowQuota
from tenure.contract.site import ListJournal
from tenure.formats.documents import load_yaml
from tests.labs.slurm import eventually
from tests.site import Clock, Site


def site_for(kubeconfig, earth, life, tree=None, earth_has=None, **connector):
    """The namespaces `earth` and `life` each have an allocation, and a leaf, of that name."""

    def allocation(name):
        grants = {"k8s/cpu": {}, "k8s/gpu": {}}
        fields = {"name": name, "service_units": 10_000, "grants": grants, "members": ["ana"]}
        return fields | {"quota": {"org": name}} | (earth_has or {} if name == "earth" else {})

    namespaces = {earth.name: "earth", life.name: "life"}
    leaves = {
        "name": "root",
        "max": {"cpu": 1000},
        "children": [{"name": "earth"}, {"name": "life"}],
    }
    cluster = {
        "name": "k8s",
        "connector": {"kind": "kubernetes", "kubeconfig": kubeconfig, "namespaces": namespaces}
        | connector,
        "resources": [
            {"name": "cpu", "type": "cpu", "rate": 1},
            {"name": "gpu", "type": "gpu", "rate": 10},
        ],
    }
    return {
        "clusters": [cluster],
        "users": ["ana"],
        "quota": {"org": {"name": "root", **load_yaml(tree)} if tree else leaves},
        "projects": [
            {"name": "lab", "pi": "ana", "allocations": list(map(allocation, ("earth", "life")))}
        ],
    }


class ScheduledSite(Site):
    def __init__(self, location, cluster, earth, life):
        super().__init__(location, Clock(datetime.fromtimestamp(int(time.time()), UTC)))
        self.cluster, self.earth, self.life = cluster, earth, life
        #: A story that over-commits a node by itself says so.
        self.may_be_overcommitted = False
        self.report = None
        self._running, self._scheduler = ExitStack(), None

    def configure(self, tree=None, kubeconfig=None, **more):
        self.stop()
        kubeconfig = kubeconfig or self.cluster.lab.kubeconfig
        self.apply(site_for(kubeconfig, self.earth, self.life, tree, **more))

    def run_pass(self):
        """Whether it changed any record."""
        if not self._scheduler:
            (cluster,) = [c for c in self.authority.read(connected_clusters) if c.name == "k8s"]
            self.claim = self._running.enter_context(Claim.take(self.authority, cluster.id))
            connector = KubernetesConnector(self.authority, cluster)
            self._scheduler = self._running.enter_context(connector.scheduler())
        claim, scheduler = self.claim, self._scheduler
        self.report = scheduler.run_pass(claim)
        claim.write(lambda tx: passes.store_cursor(tx, claim.cluster_id, scheduler.looked_at))
        assert self.may_be_overcommitted or self.cluster.overcommitted() == []
        return claim.more_in == 0

    def settle(self):
        assert any(not self.run_pass() for _ in range(10)), "Each pass still changes something"

    def until(self, condition):
        return eventually(lambda: self.settle() or condition())

    def told(self, namespace, pod, words=""):
        """What the pod shows, once it has these words."""
        self.until(lambda: words in namespace.condition(pod).get("message", "\0") != "\0")
        return namespace.condition(pod)["message"]

    def stop(self):
        self._running.close()
        self._scheduler = None

    def restart(self):
        self.stop()
        super().restart()

    def close(self):
        self.stop()
        super().close()

    def leases(self, **filters):
        return self.all(ListLeases(**filters))

    def used(self, leaf=None, type_="cpu"):
        root = self.call(ShowQuota()).trees["org"]
        node = next(child for child in root.children if child.name == leaf) if leaf else root
        return node.used.get(type_, 0)

    def journal(self, action=None):
        return [entry for entry in self.all(ListJournal()) if action in (None, entry.action)]
