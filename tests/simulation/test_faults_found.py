"""Faults that seeds have found, as stories. A seed's own history changes with the code."""

from datetime import timedelta
from decimal import Decimal
from subprocess import CompletedProcess

import pytest

from tenure.authority.leases import confirming
from tenure.authority.provisioning.failing import fail
from tenure.authority.provisioning.finishing import finish
from tenure.authority.provisioning.runs import Result
from tenure.authority.provisioning.starting import Starter
from tenure.authority.provisioning.surveys import begin_deleting_orphan, orphans
from tenure.authority.records import find
from tenure.connectors.claims import Claim
from tenure.connectors.connector import connector_of, take_turn
from tenure.connectors.kubernetes.mirror import Mirror
from tenure.connectors.kubernetes.scheduler import Scheduler
from tenure.connectors.slurm.charging import charge
from tenure.connectors.slurm.commands import Slurm
from tenure.contract.clusters import MarkDown
from tenure.contract.leases import GrowLease, ListLeases, ReleaseLease
from tenure.contract.provisioning import LiftQuarantine
from tenure.core.refusal import Unreachable
from tenure.store.tables import clusters
from tests.back_end import BackEnd
from tests.connectors.kubernetes.cluster import pod_spec, task_group
from tests.jobs import poll, run
from tests.simulation.clusters.slurm import answer_commands_with
from tests.simulation.fakes.kubernetes import FakeKubernetes
from tests.simulation.fakes.slurm import FakeSlurm

PODS = "/api/v1/namespaces/ocean/pods"


class Kubernetes(FakeKubernetes):
    def __init__(self, site):
        super().__init__(site.clock)
        self._site = site
        site.apply("""
          clusters: [{name: k8s, connector: {kind: kubernetes, namespaces: {ocean: tides}}}]
        """)
        self.answer("POST", "/api/v1/namespaces", {"metadata": {"name": "ocean"}})

    def add_node(self, name):
        status = {"allocatable": {"cpu": "4", "pods": "110"}}
        self.answer("POST", "/api/v1/nodes", {"metadata": {"name": name}, "status": status})

    def add_pod(self, name, cpu, **metadata):
        self.answer("POST", PODS, {"metadata": {"name": name, **metadata}, "spec": pod_spec(cpu)})

    def run_pass(self):
        authority = self._site.authority
        cluster = authority.read(lambda tx: find(tx, clusters, "k8s"))
        with Claim.take(authority, cluster.id) as claim:
            scheduler = Scheduler(cluster, self, Mirror(self))
            try:
                scheduler.run_pass(claim)
            finally:
                scheduler.close()


@pytest.fixture
def kubernetes(site):
    return Kubernetes(site)


def test_a_pod_that_is_granted_a_second_lease_in_the_middle_of_a_pass_keeps_one(site, kubernetes):
    kubernetes.add_node("n1")
    soft = task_group("w", {"w": (2, {"cpu": "3"})}, "placeholderTimeoutInSeconds=60")
    for name in "ab":
        kubernetes.add_pod(name, 3, **soft)
    kubernetes.run_pass()

    # One pass lets the pods go on one by one, and finds the room for which their gang waits.
    site.advance(minutes=2)
    for name in ("n2", "n3", "n4"):
        kubernetes.add_node(name)
    for _ in range(3):
        kubernetes.run_pass()
    assert [(x.state, x.amounts["cpu"]) for x in site.all(ListLeases())] == [("active", 6)]


def test_a_lease_that_ends_unused_does_not_wait_for_a_pod_that_another_has(site, kubernetes):
    kubernetes.add_node("n1")
    for name in "ab":
        kubernetes.add_pod(name, 3, **task_group("w", {"w": (2, {"cpu": "3"})}))
    kubernetes.run_pass()

    # One pass adopts the pod, and finds the room for which its gang waits.
    kubernetes.answer("POST", f"{PODS}/a/binding", {"metadata": {}, "target": {"name": "n1"}})
    kubernetes.answer("DELETE", f"{PODS}/b", None)
    for name in ("n2", "n3"):
        kubernetes.add_node(name)
    kubernetes.run_pass()
    unused, adopted = site.all(ListLeases())
    BackEnd(site, "k8s").says(fail, unused, "Its time ran out.")
    kubernetes.run_pass()
    assert [(x.id, x.state) for x in site.all(ListLeases())] == [(adopted.id, "active")]


def test_a_job_pays_for_the_time_that_its_lease_was_unconfirmed_and_so_free(site):
    site.apply("clusters: [{name: hpc, connector: {kind: slurm}}]")
    lease = site.lease(on="n1")
    site.advance(minutes=30)
    job = run(start=lease.start, hours=0.5, nodes="n1", reservation=f"tenure-{lease.id}")
    assert poll(site, job).charged == Decimal("0.5")


@pytest.mark.parametrize("minutes", [30, 0])
def test_the_time_to_stop_a_job_stays_free_once_its_preempted_lease_waits_again(site, minutes):
    site.apply("clusters: [{name: hpc, connector: {kind: slurm}}]")
    victim = site.lease(on="n1", queue=True, preemptable=True, priority=-1)
    BackEnd(site).sets_up(victim)
    site.advance(minutes=minutes)
    assert site.lease(on="n1").preempts == [victim.id]
    site.advance(seconds=40)
    BackEnd(site).clears(victim)
    assert site.show(victim).state == "waiting"

    hours = timedelta(minutes=minutes, seconds=30) / timedelta(hours=1)
    job = run(start=victim.start, hours=hours, nodes="n1", reservation=f"tenure-{victim.id}")
    assert poll(site, job).charged == 0


def test_a_lease_in_use_that_is_refused_other_nodes_is_ending_until_it_is_cleared(site):
    site.apply("clusters: [{name: hpc, connector: {kind: slurm}}]")
    lease = site.lease(nodes=1)
    BackEnd(site).sets_up(lease)
    site.call(MarkDown(cluster="hpc", nodes=lease.nodes))
    BackEnd(site).says(confirming.move_or_fail, lease, "They are busy.", may_move=False)
    assert site.show(lease).state == "ending"
    BackEnd(site).clears(lease)
    assert (site.show(lease).state, site.show(lease).end_reason) == ("ended", "failed")


class Handlers:
    def __init__(self, site):
        self._write = site.authority.write
        commands = {operation: ["/bin/true"] for operation in ("create", "modify", "delete")}
        connector = {"kind": "handler", "retries": 0, **commands}
        site.apply({"clusters": [{"name": "hpc", "connector": connector}]})

    def next_run(self):
        def begin(tx):
            return Starter(tx, find(tx, clusters, "hpc"), ["server"]).start(lambda _: False)

        return self._write(begin).runs[0]

    def answer(self, begun, error=None):
        self._write(lambda tx: finish(tx, begun, Result(error)))


def test_a_delete_is_told_of_a_node_that_a_modify_reached_after_the_lease_had_ended(site):
    handlers = Handlers(site)
    lease = site.lease(on="n1")
    handlers.answer(handlers.next_run())
    site.call(GrowLease(lease=lease.id, nodes=1))
    modify = handlers.next_run()
    (added,) = set(modify.document["nodes"]) - {"n1"}
    site.call(MarkDown(cluster="hpc", nodes=added))
    site.call(ReleaseLease(lease=lease.id))
    handlers.answer(modify)
    assert added in handlers.next_run().document["nodes"]


@pytest.mark.parametrize("is_preempted", [False, True])
def test_what_a_lifted_quarantine_left_is_deleted_where_it_was(site, is_preempted):
    handlers = Handlers(site)
    lease = site.lease(nodes=1, queue=True, preemptable=True, priority=-1)
    handlers.answer(handlers.next_run())
    site.advance(minutes=1)
    site.call(MarkDown(cluster="hpc", nodes=lease.nodes))
    moved_to = site.show(lease).nodes
    if is_preempted:
        site.lease(on=moved_to)
    else:
        site.call(ReleaseLease(lease=lease.id))
    handlers.answer(handlers.next_run(), "it failed.")
    assert site.call(LiftQuarantine(lease=lease.id)).state == "ended"

    def delete_orphan(tx):
        orphan = orphans(tx, find(tx, clusters, "hpc").id, frozenset([lease.id]))[lease.id]
        return begin_deleting_orphan(tx, orphan, ["server"])

    assert set(site.authority.write(delete_orphan).document["nodes"]) == {*lease.nodes, *moved_to}


def test_a_job_that_a_slurm_with_a_slow_clock_reports_late_is_charged(site, monkeypatch):
    slurm = FakeSlurm(lambda: int(site.clock()) - 4 * 60, {"n1": "cpu"})
    slurm.accounts.load("Account - 'tides'\nParent - 'tides'\nUser - 'ana'")
    answer_commands_with(monkeypatch, lambda command, **_: slurm.run(command))
    site.apply("clusters: [{name: hpc, connector: {kind: slurm, cluster: lab}}]")
    cluster = site.authority.read(lambda tx: find(tx, clusters, "hpc"))

    def jobs_charged():
        with Claim.take(site.authority, cluster.id) as claim:
            return charge(site.authority, Slurm("lab"), claim, cluster, set()).jobs

    assert jobs_charged() == 0
    slurm.unheard_from = slurm.clock()
    job = ["--account=tides", "--cpus-per-task=1", "--time=5", "--wrap=sleep 3"]
    slurm.run(["sbatch", *job], "ana").check_returncode()
    site.advance(minutes=10)
    assert jobs_charged() == 0
    slurm.unheard_from = float("inf")
    assert jobs_charged() == 1


def test_a_job_is_charged_though_slurmdbd_fails_again_before_it_has_caught_up(site, monkeypatch):
    slurm = FakeSlurm(lambda: int(site.clock()), {"n1": "cpu"})
    slurm.accounts.load("Account - 'tides'\nParent - 'tides'\nUser - 'ana'")
    site.apply("clusters: [{name: hpc, connector: {kind: slurm, cluster: lab, mode: observe}}]")
    cluster = site.authority.read(lambda tx: find(tx, clusters, "hpc"))

    def silence(command, **_):
        return CompletedProcess(command, 1, "", "failed to open persistent connection")

    def jobs_charged(answer=lambda command, **_: slurm.run(command)):
        answer_commands_with(monkeypatch, answer)
        claim = Claim.take(site.authority, cluster.id)
        return take_turn(claim, connector_of(site.authority, cluster)).jobs

    assert jobs_charged() == 0
    slurm.unheard_from = slurm.clock()
    job = ["--account=tides", "--cpus-per-task=1", "--time=5", "--wrap=sleep 3"]
    slurm.run(["sbatch", *job], "ana").check_returncode()
    for _ in range(2):
        with pytest.raises(Unreachable):
            jobs_charged(silence)
        site.advance(minutes=20)
        assert jobs_charged() == 0
    slurm.unheard_from = float("inf")
    assert jobs_charged() == 1
