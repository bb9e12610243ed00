"""All or nothing, in each spelling."""

from tests.connectors.kubernetes.cluster import (
    ON_REAL_KUBERNETES,
    kueue_group,
    owned_by,
    pod_spec,
    task_group,
)
from tests.labs.slurm import eventually

pytestmark = ON_REAL_KUBERNETES

SPARK = {"driver": (1, {"cpu": "1"}), "executor": (3, {"cpu": "2"})}
THREE = {"worker": (3, {"cpu": "2"})}


def test_a_gang_that_fits_binds_whole_under_one_lease(site, cluster, earth):
    cluster.nodes(2, cpu=4)
    earth.job("train", 4, cpu=2)

    site.settle()

    assert sorted(earth.bound().values()) == ["n1", "n1", "n2", "n2"]
    (lease,) = site.leases()
    assert (lease.state, lease.owner, lease.end) == ("active", f"Job {earth.name}/train", None)
    assert lease.amounts == {"cpu": 8, "pods": 4}


def test_a_gang_that_does_not_fit_binds_nothing_says_why_and_blocks_nobody(site, cluster, earth):
    cluster.nodes(2, cpu=4)
    earth.pod("first", cpu=1)
    site.settle()
    earth.gang("big", 4, cpu=2)
    earth.gang("small", 2, cpu=2)

    site.settle()

    assert sorted(earth.bound()) == ["first", "small-0", "small-1"]
    assert "k8s has no room for 4 pods of 2 cpu now" in site.told(earth, "big-3")
    assert earth.condition("big-3")["reason"] == "Unschedulable"
    described = cluster.lab.kubectl(f"describe pod -n {earth.name} big-0")
    assert "FailedScheduling" in described
    assert "no room for 4 pods" in described

    earth.delete("first", "small-0", "small-1")
    site.settle()
    assert len(earth.bound("big")) == 4


def test_no_pod_is_bound_until_the_last_exists_and_its_room_is_held_meanwhile(site, cluster, earth):
    cluster.nodes(1, cpu=6)
    earth.custom("PodGroup", "mpi", {"minMember": 3})
    label = {"scheduling.x-k8s.io/pod-group": "mpi"}
    earth.pod("mpi-0", labels=label, cpu=2)
    earth.pod("mpi-1", labels=label, cpu=2)
    site.settle()
    earth.pod("other", cpu=1)

    assert "starts with 3 pods, and has 2" in site.told(earth, "mpi-0")
    assert earth.bound() == {}

    earth.pod("mpi-2", labels=label, cpu=2)
    site.settle()
    assert sorted(earth.bound()) == ["mpi-0", "mpi-1", "mpi-2"]


def test_a_driver_runs_at_once_and_its_executors_find_their_room_held(site, cluster, earth):
    cluster.nodes(2, cpu=4)
    site.configure(scheduler_names=["tenure", "yunikorn"])
    earth.pod("driver", **task_group("driver", SPARK), schedulerName="yunikorn")
    site.settle()
    earth.pod("other", cpu=2)
    site.settle()
    assert (list(earth.bound()), site.used()) == (["driver"], 7)

    named_only = {"yunikorn.apache.org/task-group-name": "executor"}
    for name in ("exec-0", "exec-1"):
        earth.pod(name, {"applicationId": "app"}, named_only, cpu=2, schedulerName="yunikorn")
    site.settle()
    assert sorted(earth.bound()) == ["driver", "exec-0", "exec-1"]

    site.advance(minutes=15)
    site.settle()
    assert "other" in earth.bound()
    assert sorted(lease.amounts["cpu"] for lease in site.leases()) == [2, 5]


def test_a_soft_gang_that_never_fills_goes_on_pod_by_pod(site, cluster, earth):
    cluster.nodes(2, cpu=4)
    for name in ("a", "b"):
        earth.pod(name, **task_group("worker", THREE, "placeholderTimeoutInSeconds=60"), cpu=2)
    site.settle()
    assert (earth.bound(), site.used()) == ({}, 6)

    site.advance(minutes=2)
    site.settle()

    assert (sorted(earth.bound()), site.used()) == (["a", "b"], 4)


def test_a_soft_gang_that_never_fits_goes_on_pod_by_pod_and_a_hard_one_waits(site, cluster, earth):
    cluster.nodes(1, cpu=4)
    for style in ("Hard", "Soft"):
        parameters = f"placeholderTimeoutInSeconds=60 gangSchedulingStyle={style}"
        for number in range(3):
            earth.pod(
                f"{style.lower()}-{number}", **task_group("worker", THREE, parameters, style), cpu=2
            )
    site.settle()
    assert earth.bound() == {}

    site.advance(minutes=2)
    site.settle()

    assert sorted(earth.bound()) == ["soft-0", "soft-1"]


def test_pods_beyond_the_minimum_wait_for_the_gang_and_then_go_alone(site, cluster, earth):
    cluster.nodes(1, cpu=3)
    for number in range(4):
        earth.pod(f"p{number}", **kueue_group("pair", 2))

    site.settle()

    assert sorted(earth.bound()) == ["p0", "p1", "p2"]
    assert [(lease.state, lease.amounts.get("pods")) for lease in site.leases()] == [
        ("active", 2),
        ("active", 1),
        ("waiting", None),
    ]


def test_an_app_wrapper_makes_one_gang_of_two_jobs(site, cluster, earth):
    cluster.nodes(1, cpu=4)
    earth.custom("AppWrapper", "both", {"components": [{"podSets": [{"replicas": 2}, {}]}]})
    label = {"workload.codeflare.dev/appwrapper": "both"}
    earth.job("workers", 2, labels=label)
    site.settle()
    assert earth.bound() == {}

    earth.job("leader", 1, labels=label)
    site.settle()

    assert len(earth.bound()) == 3
    assert [lease.owner for lease in site.leases()] == [f"AppWrapper {earth.name}/both"]


def test_a_pytorch_job_holds_room_for_workers_of_the_size_that_it_declares(site, cluster, earth):
    cluster.node("plain", cpu=4)
    cluster.node("fast", cpu=4, gpus=2)
    workers = {"replicas": 2, "template": {"spec": pod_spec(gpus=1)}}
    specs = {"Master": {"template": {"spec": pod_spec()}}, "Worker": workers}
    owner = owned_by(earth.custom("PyTorchJob", "net", {"pytorchReplicaSpecs": specs}))
    earth.pod("master", {"training.kubeflow.org/replica-type": "master"}, **owner)
    site.settle()
    assert (earth.bound(), site.used(type_="gpu")) == ({}, 2)

    for name in ("w0", "w1"):
        earth.pod(name, {"training.kubeflow.org/replica-type": "worker"}, **owner, gpus=1)
    site.settle()

    assert earth.bound() == {"master": "plain", "w0": "fast", "w1": "fast"}

    done = {"status": {"phase": "Succeeded"}}
    eventually(lambda: earth.get("w0")["status"]["phase"] == "Running")
    cluster.lab.call("PATCH", f"{earth.path}/pods/w0/status", done)
    site.settle()
    assert site.used(type_="gpu") == 1


def test_a_ray_cluster_starts_with_its_head_and_its_workers(site, cluster, earth):
    cluster.nodes(1, cpu=4)
    spec = {"workerGroupSpecs": [{"groupName": "small", "replicas": 2}]}
    owner = owned_by(earth.custom("RayCluster", "ray", spec))
    for name in ("w0", "w1"):
        earth.pod(name, {"ray.io/node-type": "worker", "ray.io/group": "small"}, **owner)
    site.settle()
    assert earth.bound() == {}

    earth.pod("head", {"ray.io/node-type": "head", "ray.io/group": "headgroup"}, **owner, cpu=2)
    site.settle()

    assert sorted(earth.bound()) == ["head", "w0", "w1"]


def test_a_declaration_that_is_malformed_or_contradicted_is_refused_on_the_pod(
    site, cluster, earth
):
    cluster.nodes(1)
    broken = task_group("worker", THREE)
    broken["annotations"]["yunikorn.apache.org/task-groups"] = '[{"name": "worker"}]'
    earth.pod("broken", **broken)
    earth.pod("says-2", **kueue_group("g", 2))
    earth.pod("says-3", **kueue_group("g", 3))
    earth.pod("orphan", {"scheduling.x-k8s.io/pod-group": "nowhere"})

    assert "task-groups: Object missing required field `minMember`" in site.told(earth, "broken")
    assert "do not all declare the same gang" in site.told(earth, "says-2")
    assert f"PodGroup {earth.name}/nowhere was not found" in site.told(earth, "orphan")
    assert (earth.bound(), site.leases()) == ({}, [])


def test_a_gated_pod_is_left_alone_until_its_gate_is_lifted(site, cluster, earth):
    cluster.nodes(1)
    earth.pod("held", schedulingGates=[{"name": "kueue.x-k8s.io/admission"}])
    site.settle()
    assert (site.leases(), earth.condition("held")["reason"]) == ([], "SchedulingGated")

    cluster.lab.call("PATCH", f"{earth.path}/pods/held", {"spec": {"schedulingGates": None}})
    site.settle()

    assert earth.bound() == {"held": "n1"}


def test_a_job_of_more_completions_than_it_runs_at_once_is_seen_through(site, cluster, earth):
    cluster.nodes(1, cpu=2)
    earth.job("many", 2, annotations={"kube-lab/run-seconds": "0"}, job={"completions": 3})

    site.until(
        lambda: cluster.lab.call("GET", f"{earth.jobs}/many")["status"].get("succeeded") == 3
    )
    site.settle()

    assert (site.leases(), site.used()) == ([], 0)
