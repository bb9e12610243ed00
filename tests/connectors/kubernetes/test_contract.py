"""What the connector relies on in an API server. The simulation's fake must do as a real one."""

import json
import time
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest

from tenure.connectors.kubernetes.api import STRATEGIC_MERGE, Api, Rejected
from tenure.connectors.kubernetes.credentials import Credentials
from tenure.connectors.kubernetes.mirror import Mirror
from tenure.core.gangs.world import CORDON
from tenure.formats.kubernetes.pods import read_pod
from tests.connectors.kubernetes.cluster import ON_REAL_KUBERNETES, Cluster, kueue_group
from tests.simulation.fakes.kubernetes import FakeKubernetes


@pytest.fixture(params=["fake", pytest.param("real", marks=ON_REAL_KUBERNETES)])
def scene(request):
    """Tenure's `api`, and the administrator's `cluster` and `namespace`."""
    if request.param == "real":
        cluster = request.getfixturevalue("cluster")
        api = Api(Credentials(cluster.lab.kubeconfig))
    else:
        api = FakeKubernetes(time.time)
        client = SimpleNamespace(post=lambda *_, **__: None)
        cluster = Cluster(SimpleNamespace(call=api.answer, client=client))
    cluster.nodes(2)
    yield SimpleNamespace(api=api, cluster=cluster, namespace=cluster.namespace("earth"))
    if request.param == "real":
        api.release()


def read(scene, name="a"):
    return read_pod(scene.api.call("GET", f"{scene.namespace.path}/pods/{name}"))


def bind(scene, uid, node="n1"):
    body = {"metadata": {"name": "a", "uid": uid}, "target": {"name": node}}
    scene.api.call("POST", f"{scene.namespace.path}/pods/a/binding", body)


def evict(scene, uid):
    body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "a"}}
    options = {"deleteOptions": {"preconditions": {"uid": uid}}}
    scene.api.call("POST", f"{scene.namespace.path}/pods/a/eviction", body | options)


def explain(scene, version):
    condition = {"type": "PodScheduled", "status": "False", "reason": "Busy", "message": "Wait."}
    patch = {"metadata": {"resourceVersion": version}, "status": {"conditions": [condition]}}
    scene.api.call("PATCH", f"{scene.namespace.path}/pods/a/status", patch, STRATEGIC_MERGE)


def status_of(act, *arguments):
    with pytest.raises(Rejected) as caught:
        act(*arguments)
    return caught.value.status


def watched(scene, version):
    """Each change to a pod of the namespace since this version."""
    path = f"/api/v1/pods?watch=1&timeoutSeconds=10&resourceVersion={version}"
    with closing(scene.api.lines(path, 15)) as lines:
        for event in map(json.loads, lines):
            if event["object"]["metadata"]["namespace"] == scene.namespace.name:
                yield event["type"], read_pod(json.dumps(event["object"]).encode())


def test_a_listing_has_pods_nodes_and_namespaces_and_an_unknown_kind_is_absent(scene):
    uid = scene.namespace.pod("a", cpu=2, **kueue_group("pair", 2))["metadata"]["uid"]
    scene.cluster.lab.call("PATCH", "/api/v1/nodes/n2", {"spec": {"unschedulable": True}})
    world = Mirror(scene.api).world()
    pod = world.pods[uid]
    assert (pod.is_pending, pod.notice, pod.membership.name) == (True, 30, "pair")
    assert (dict(pod.amounts)["cpu"], abs(pod.created - time.time()) < 60) == (2000, True)
    assert [CORDON in world.nodes[name].taints for name in ("n1", "n2")] == [False, True]
    assert dict(world.nodes["n1"].amounts)["cpu"] == 4000
    assert not world.namespaces[pod.namespace].is_terminating
    assert status_of(scene.api.call, "GET", "/apis/mcad.ibm.com/v1beta1/appwrappers") == 404


def test_a_pod_is_bound_once_and_only_by_its_uid_whether_or_not_it_fits(scene):
    uid = scene.namespace.pod("a", cpu=100)["metadata"]["uid"]
    assert status_of(bind, scene, "another") == 409
    bind(scene, uid)
    assert status_of(bind, scene, uid, "n2") == 409
    pod = read(scene)
    assert (pod.node, pod.is_running) == ("n1", True)
    assert pod.created <= pod.bound_at <= time.time()
    scene.namespace.delete("a")
    assert status_of(bind, scene, uid) == status_of(evict, scene, uid) == 404


def test_a_reason_is_shown_only_on_the_version_that_it_was_meant_for(scene):
    scene.namespace.pod("a")
    first = read(scene)
    explain(scene, first.version)
    assert read(scene).shown == ("Busy", "Wait.")
    assert status_of(explain, scene, first.version) == 409


def test_a_watch_tells_in_order_of_a_pod_that_comes_is_bound_and_is_evicted(scene):
    version = json.loads(scene.api.call("GET", "/api/v1/pods"))["metadata"]["resourceVersion"]
    uid = scene.namespace.pod("a")["metadata"]["uid"]
    bind(scene, uid)
    assert status_of(evict, scene, "another") == 409
    evict(scene, uid)
    # The lab's kubelet may have been quicker.
    with suppress(AssertionError):
        scene.namespace.delete("a")

    stages = {}
    with closing(watched(scene, version)) as events:
        for type_, pod in events:
            stages.setdefault((type_, pod.node, bool(pod.deleted_by)), pod)
            if type_ == "DELETED":
                break
    assert list(stages) == [
        ("ADDED", "", False),
        ("MODIFIED", "n1", False),
        ("MODIFIED", "n1", True),
        ("DELETED", "n1", True),
    ]
    stopping = stages["MODIFIED", "n1", True]
    assert (stopping.is_running, stopping.deleted_by >= stopping.bound_at + 30) == (True, True)


def test_a_pod_that_waits_goes_at_once_when_it_is_evicted(scene):
    evict(scene, scene.namespace.pod("a")["metadata"]["uid"])
    assert status_of(read, scene) == 404
