"""Through the command line, with `tenure serve` as a process of its own."""

import json
import subprocess
import sys
from contextlib import contextmanager
from decimal import Decimal
from threading import Semaphore

from tests.connectors.kubernetes.cluster import ON_REAL_KUBERNETES, pod_spec
from tests.connectors.kubernetes.scheduled import site_for
from tests.labs.kubernetes import MANIFESTS
from tests.labs.slurm import eventually, slurm_lab

pytestmark = ON_REAL_KUBERNETES


@contextmanager
def serving():
    command = [sys.executable, "-m", "tenure", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            yield server
        finally:
            server.terminate()


def test_killed_in_the_middle_of_binding_a_gang_it_finishes_after_a_restart(
    tenure, cluster, relay, earth, life, tmp_path
):
    cluster.nodes(3, cpu=2)
    tenure.apply(json.dumps(site_for(relay.kubeconfig(tmp_path), earth, life)))
    earth.job("train", 6)
    allowed = Semaphore(2)

    def hang_after_two(_, path):
        if path.endswith("/binding") and not allowed.acquire(blocking=False):
            relay.closing.wait()
            return 503, b""
        return None

    relay.answer = hang_after_two
    with serving() as server:
        eventually(lambda: len(earth.bound()) == 2 and relay.count("/binding") == 6, 60)
        server.kill()
    (lease,) = tenure.json("lease list")
    life.pod("rival")
    relay.answer = lambda *_: None

    with serving():
        eventually(lambda: life.condition("rival") and len(earth.bound()) == 6, 60)
        eventually(lambda: tenure.json(f"lease show {lease['id']}")["state"] == "active")
        assert (relay.count("/binding"), cluster.overcommitted()) == (10, [])
        waiting = life.condition("rival")["message"].split("tenure why ")[1].rstrip("`.")
        assert "no room for 1 pod of 1 cpu" in tenure(f"why {waiting}")
        assert f"Pod {life.name}/rival" in tenure("queue")
        eventually(lambda: tenure.json("status")["connectors"][0]["last_good_pass"])

        earth.delete_job("train")
        eventually(life.bound)
    log = " ".join(tenure(f"log --lease {lease['id']}").split())
    assert f"Job {earth.name}/train is gone" in log


def test_one_allocation_pays_for_a_slurm_job_and_a_pod_and_its_statement_shows_both(
    tenure, cluster, earth, life, monkeypatch
):
    cluster.nodes(1)
    site = site_for(cluster.lab.kubeconfig, earth, life)
    hpc = {"name": "hpc", "connector": {"kind": "slurm", "cluster": "lab"}}
    site["clusters"].append(hpc | {"resources": [{"name": "cpu", "type": "cpu", "rate": 3600}]})
    site["clusters"][0]["resources"][0]["rate"] = 3600
    site["users"].append("labu1")
    paying = site["projects"][0]["allocations"][0]
    paying |= {"members": ["labu1"], "service_units": 10**6}
    paying["grants"]["hpc/cpu"] = {}
    with slurm_lab() as slurm:
        monkeypatch.setenv("SLURM_CONF", slurm.conf)
        tenure.apply(json.dumps(site))
        tenure("slurm apply hpc")
        earth.pod("p", cpu=2, annotations={"kube-lab/run-seconds": "2"})
        job = slurm.submit("labu1", "-A earth -c 1 -t 1", seconds=2)
        with serving():
            eventually(lambda: [x for x in tenure.json("lease list --all") if x["end_reason"]], 60)
        slurm.wait_for_end(job)
        tenure("slurm apply hpc")
        job_seconds = int(slurm.accounted(job, "CPUTimeRAW"))

    (lease,) = tenure.json("lease list --all")
    statement = tenure.json("statement earth")
    charges = {
        line["resource"]: Decimal(line["amount"])
        for line in statement["lines"]
        if line["kind"] == "charge"
    }
    assert charges == {"hpc/cpu": job_seconds, "k8s/cpu": Decimal(lease["charged"])}
    assert min(charges.values()) >= 2
    assert Decimal(tenure.json("allocation show earth")["charged"]) == sum(charges.values())


def test_the_manifests_are_accepted_and_the_policy_stops_a_bypass(tenure, cluster, earth, life):
    cluster.nodes(1)
    tenure.apply(json.dumps(site_for(cluster.lab.kubeconfig, earth, life)))
    assert f"kubectl label namespace {earth.name} tenure/managed=true" in tenure("doctor")

    cluster.lab.kubectl(f"apply --validate=strict --dry-run=server -k {MANIFESTS}")
    cluster.lab.kubectl(f"apply -f {MANIFESTS}/policy.yaml")
    cluster.lab.kubectl(f"label namespace {earth.name} {life.name} tenure/managed=true")

    def answer(**spec):
        body = {"metadata": {"name": "p"}, "spec": pod_spec(**spec)}
        return cluster.lab.client.post(f"{earth.path}/pods?dryRun=All", json=body)

    eventually(lambda: "need `schedulerName: tenure`" in answer(schedulerName="other").text)
    assert "may not set `nodeName`" in answer(nodeName="n1").text
    assert answer().is_success
    assert {check["result"] for check in tenure.json("doctor")["checks"]} == {"ok"}


def test_doctor_names_missing_rights_allocations_and_files(tenure, cluster, earth, life):
    site = site_for(cluster.lab.kubeconfig, earth, life, namespaces={earth.name: "nobody"})
    tenure.apply(json.dumps(site))
    cluster.lab.call(
        "DELETE", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/tenure-scheduler"
    )
    try:
        said = tenure("doctor", 1)
    finally:
        cluster.lab.kubectl(f"apply -f {MANIFESTS}/rbac.yaml")
    assert "Tenure may not create pods/binding, create pods/eviction" in said
    assert "There is no allocation nobody" in said

    tenure.apply(json.dumps(site_for("missing.yaml", earth, life)))
    assert "No credentials could be read from" in tenure("doctor", 1)
