"""Kubernetes with its users, its kubelets and its faults."""

import json
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import count
from threading import Event

from tenure.authority.connectors import passes
from tenure.connectors.claims import Claim
from tenure.connectors.kubernetes.api import Rejected
from tenure.connectors.kubernetes.mirror import STALL_SECONDS, WATCH_SECONDS, Mirror
from tenure.connectors.kubernetes.scheduler import Scheduler
from tenure.core.refusal import Unreachable
from tests.connectors.kubernetes.cluster import kueue_group, pod_spec, task_group
from tests.simulation.clusters.cluster import Cluster
from tests.simulation.fakes.kubernetes import KEPT, FakeKubernetes, is_running
from tests.simulation.faults import Fault
from tests.simulation.topology import ALLOCATIONS, CPUS

# No allocation pays for it.
_FOREIGN = "system"


class KubernetesCluster(Cluster):
    def __init__(self, simulation, name, patch):
        super().__init__(simulation, name, patch)
        self.api = FakeKubernetes(simulation.true_time)
        self._names, self._is_down = (f"p{number}" for number in count()), False
        self._most_pods = len(self.nodes) * self.chance.choice([2, 3, 4])
        # The namespace and fields of each pod that its gang has yet to get.
        self._to_come = []
        # The UIDs of pods that Tenure bound, and of those that a disruption budget protects.
        self._bound, self._protected = set(), set()
        # How many events the watches have delivered, once they have been read.
        self._delivered = 0
        for namespace in (*ALLOCATIONS, _FOREIGN):
            self.api.answer("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
        for node in self.nodes:
            self._add_node(node)

    @property
    def pods(self):
        return list(self.api.objects["pods"].values())

    def run_pass(self, server):
        """As a server does, it keeps its claim and its watches until something fails."""
        self.report = None
        if not (session := server.memory.pop(self.name, None)):
            record = self.record(server)
            if not (claim := Claim.take(server.authority, record.id)):
                return
            session = _Session(self, record, claim)
            server.exits.enter_context(session)
        with ExitStack() as on_failure:
            on_failure.push(session)
            self.report = session.run_pass()
            on_failure.pop_all()
        server.memory[self.name] = session

    def call(self, method, path, body=None, kind=None):
        simulation = self.simulation
        if method != "GET" or any(word in path for word in KEPT):
            simulation.meanwhile()
        simulation.acting.check_alive()
        verb = path.rpartition("/")[2]
        is_change = verb in ("binding", "eviction")
        if is_change:
            simulation.note(f"  {path} {body.get('target', '')}")
        if self._is_down or ("/pods/" in path and self.strikes(Fault.LOST_REQUEST)):
            raise Unreachable("Kubernetes did not answer.")
        if not is_change:
            return self.api.call(method, path, body)
        pod = self.api.answer("GET", path.rpartition("/")[0])
        simulation.require(pod["spec"]["schedulerName"] == "tenure", f"{path} is not Tenure's.")
        if verb == "eviction" and (_uid(pod) in self._protected or self._protects(pod)):
            raise Rejected(429, "Cannot evict pod as it would violate the pod's disruption budget.")
        answer = self.api.call(method, path, body)
        if verb == "binding":
            self._check_binding(pod)
        simulation.acting.may_crash(Fault.CRASH_AFTER_ACTING)
        if self.strikes(Fault.LOST_REPLY):
            raise Unreachable("Kubernetes did not answer.")
        return answer

    def lines(self, path, patience):
        yield from self.api.lines(path, patience, self._delivered)

    def horizon(self):
        """How far a watch has got, or None if it has broken. One that stalls is soon given up."""
        if self._is_down or self.strikes(Fault.BROKEN_WATCH):
            return None
        self._delivered = len(self.api.events)
        if self.strikes(Fault.STALE_LISTING):
            since = self.simulation.now - self.chance.randint(0, WATCH_SECONDS + STALL_SECONDS)
            self._delivered = sum(time < since for time, _, _ in self.api.events)
        return self._delivered

    def work(self):
        luck, pods = self.chance.random(), self.pods
        live = [pod for pod in pods if pod["status"]["phase"] in ("Pending", "Running")]
        if len(live) >= self._most_pods:
            for pod in self.chance.sample(live, 2):
                self._end(pod)
        elif luck < 0.2 and pods:
            self._end(self.chance.choice(pods))
        elif luck < 0.4 and self._to_come:
            self._create(*self._to_come.pop(0))
        else:
            self._create_gang()
        self._stop_terminating_pods(0.5)

    def catch_up(self):
        self._stop_terminating_pods(0.7)

    def disturb(self):
        node = self.chance.choice(self.nodes)
        path, found = f"/api/v1/nodes/{node}", self.api.objects["nodes"].get(("", node))
        self._is_down = self.chance.random() < 0.8 if self._is_down else self.strikes(Fault.OUTAGE)
        if not found:
            if self.chance.random() < 0.3:
                self._add_node(node)
        elif self.strikes(Fault.NODE_LOSS):
            self._do("DELETE", path)
            for pod in (pod for pod in self.pods if pod["spec"].get("nodeName") == node):
                self._do("DELETE", f"{_path(pod)}?gracePeriodSeconds=0")
        elif self.strikes(Fault.HAND_EDIT):
            self._hand_edit(node, path, found)

    def heal(self):
        self._is_down = False
        self._protected.clear()

    def finish_work(self):
        self._stop_terminating_pods(1)

    def stop_all_work(self):
        for pod in self.pods:
            self._do("DELETE", f"{_path(pod)}?gracePeriodSeconds=0")

    def check_freed(self, lease):
        seated = self._seats()
        for pod in filter(is_running, self.pods):
            was_its = lease.gang and any(slot.pod == _uid(pod) for slot in lease.gang.slots)
            is_left = was_its and _uid(pod) in self._bound and _uid(pod) not in seated
            self.simulation.require(not is_left, f"{lease.id} was freed while {_path(pod)} ran.")

    def differences(self):
        yield from self.complaints()
        seats, pods = self._seats(), {_uid(pod): pod for pod in self.pods}
        for lease in self.leases:
            if lease.state == "ending" or (lease.state == "starting" and not lease.gang):
                yield f"{lease.id} is {lease.state}."
            if lease.gang and not any(slot.pod in pods for slot in lease.gang.slots):
                yield f"{lease.id} has no pod."
            if lease.gang and lease.state in ("starting", "active"):
                yield from self._in_gang(lease, pods)
        for uid, pod in pods.items():
            if pod["metadata"]["namespace"] == _FOREIGN:
                continue
            is_guest = "tenure/lease" in pod["metadata"].get("labels", ())
            if is_running(pod) and not is_guest and seats[uid] != 1:
                yield f"{_path(pod)} runs, and has {seats[uid]} slots."
            is_told = "conditions" in pod["status"] or "nodeName" in pod["spec"]
            if not is_told and not seats[uid]:
                yield f"{_path(pod)} waits, and has not been told why."

    def _in_gang(self, lease, pods):
        own = [(slot, pods.get(slot.pod)) for slot in lease.gang.slots if slot.pod]
        if any(not pod or pod["status"]["phase"] in ("Succeeded", "Failed") for _, pod in own):
            yield f"{lease.id} still has a slot for a pod that is over."
        elif len(own) == len(lease.gang.slots) or any(is_running(pod) for _, pod in own):
            for slot, pod in own:
                if pod["spec"].get("nodeName") != slot.node:
                    yield f"{_path(pod)} is not on {slot.node}, where {lease.id} has its slot."

    def _seats(self):
        granted = (lease for lease in self.leases if lease.gang and lease.state != "waiting")
        return Counter(slot.pod for lease in granted for slot in lease.gang.slots)

    def _check_binding(self, pod):
        """Pods that others place may have come since the last listing, so they are left out."""
        self._bound.add(_uid(pod))
        node, require = pod["spec"]["nodeName"], self.simulation.require
        is_guest = "tenure/lease" in pod["metadata"].get("labels", ())
        ever = (lease.gang for lease in self.simulation.auditor.leases.values() if lease.gang)
        had_slot = any(slot.pod == _uid(pod) for gang in ever for slot in gang.slots)
        require(is_guest or had_slot, f"{_path(pod)} was bound with no slot on record.")
        own = (other for other in filter(is_running, self.pods) if _uid(other) in self._bound)
        cpus = sum(_cpus(other) for other in own if other["spec"]["nodeName"] == node)
        require(cpus <= CPUS, f"Tenure has bound {cpus} CPUs of pods to {node}.")

    def _protects(self, pod):
        if is_refused := self.strikes(Fault.REFUSED_EVICTION):
            self._protected.add(_uid(pod))
        return is_refused

    def _create_gang(self):
        choice, size, name = self.chance.choice, self.chance.randint(1, 3), next(self._names)
        namespace, cpu = choice(ALLOCATIONS), choice([1, 2, 3, 5])
        soft = task_group(
            "w", {"w": (size, {"cpu": str(cpu)})}, "placeholderTimeoutInSeconds=60", name
        )
        metadata = choice([{}, kueue_group(name, size), kueue_group(name, size), soft])
        if (hosts := [x for x in self.leases if not x.gang]) and self.chance.random() < 0.25:
            host = choice(hosts)
            namespace = self.simulation.auditor.names[host.allocation_id]
            metadata = {"labels": {"tenure/lease": host.id}}
        priority, absent = choice([0, 0, 5]), choice([0, 0, 0, 1])
        for number in range(size + choice([0, 0, 0, 1])):
            pod = namespace, metadata, pod_spec(choice([cpu, cpu, cpu, 4]), priority=priority)
            if number < absent:
                self._to_come.append(pod)
            else:
                self._create(*pod)

    def _create(self, namespace, metadata, spec):
        body = {"metadata": {"name": next(self._names), **metadata}, "spec": spec}
        self._do("POST", f"/api/v1/namespaces/{namespace}/pods", body)

    def _end(self, pod):
        if is_running(pod) and self.chance.random() < 0.6:
            stopped = {"name": "main", "state": {"terminated": {"finishedAt": self.api.stamp()}}}
            phase = self.chance.choice(["Succeeded", "Failed"])
            status = {"phase": phase, "containerStatuses": [stopped]}
            self._do("PATCH", f"{_path(pod)}/status", {"status": status})
        else:
            self._do("DELETE", _path(pod))

    def _stop_terminating_pods(self, share):
        for pod in self.pods:
            if "deletionTimestamp" in pod["metadata"] and self.chance.random() < share:
                self._do("DELETE", f"{_path(pod)}?gracePeriodSeconds=0")

    def _hand_edit(self, node, path, found):
        """A cordon, a pod of another scheduler, or a binding by hand."""
        luck = self.chance.random()
        waiting = [pod for pod in self.pods if "nodeName" not in pod["spec"]]
        if luck < 0.35:
            cordon = {"unschedulable": not found["spec"].get("unschedulable")}
            self._do("PATCH", path, {"spec": cordon})
        elif luck < 0.7 or not waiting:
            self._create(_FOREIGN, {}, pod_spec(2, schedulerName="other", nodeName=node))
        else:
            binding = {"metadata": {}, "target": {"name": node}}
            self._do("POST", f"{_path(self.chance.choice(waiting))}/binding", binding)

    def _add_node(self, name):
        status = {"allocatable": {"cpu": str(CPUS), "pods": "110"}}
        self._do("POST", "/api/v1/nodes", {"metadata": {"name": name}, "status": status})

    def _do(self, method, path, body=None):
        self.simulation.note(f"{method} {path} {json.dumps(body) if body else ''}")
        self.api.answer(method, path, json.loads(json.dumps(body)))


class _Session(ExitStack):
    """A scheduler, and the steps of the threads that would list and watch for it."""

    def __init__(self, cluster, record, claim):
        super().__init__()
        self._cluster, self._claim = cluster, self.enter_context(claim)
        self._mirror = Mirror(cluster)
        self._mirror.follow()
        self._scheduler = Scheduler(record, cluster, self._mirror)
        self._versions = {}

    def run_pass(self):
        claim, scheduler = self._claim, self._scheduler
        for copy in self._mirror.copies:
            if (plural := copy.source.plural) in KEPT or not copy.has_tried.is_set():
                self._versions[plural] = self._follow(copy, self._versions.get(plural))
        report = scheduler.run_pass(claim)
        claim.write(lambda tx: passes.store_cursor(tx, claim.cluster_id, scheduler.looked_at))
        return report

    def _follow(self, copy, version):
        if not version or copy.source.plural not in KEPT:
            return copy.list()
        if (horizon := self._cluster.horizon()) is None:
            return copy.list()
        with suppress(Unreachable):
            copy._watch_from(version, float("inf"), Event())
        return str(max(horizon, int(version)))


def _uid(pod):
    return pod["metadata"]["uid"]


def _path(pod):
    return "/api/v1/namespaces/{namespace}/pods/{name}".format_map(pod["metadata"])


def _cpus(pod):
    return int(pod["spec"]["containers"][0]["resources"]["requests"]["cpu"])
