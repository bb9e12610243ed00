"""A pod is bound only where it may run."""

from tests.connectors.kubernetes.cluster import ON_REAL_KUBERNETES, owned_by

pytestmark = ON_REAL_KUBERNETES

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def on_nodes(*expressions):
    return {"nodeSelectorTerms": [{"matchExpressions": list(expressions)}]}


def in_zone(zone):
    return on_nodes({"key": "zone", "operator": "In", "values": [zone]})


def apart_from(app):
    term = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": app}}}
    return {"podAntiAffinity": {REQUIRED: [term]}}


def claim(namespace, name, **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    path = f"{namespace.path}/persistentvolumeclaims"
    namespace.lab.call("POST", path, {"metadata": {"name": name}, "spec": spec})
    return {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]}


def volume(lab, name, zone):
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"},
        "local": {"path": "/data"},
    }
    spec["nodeAffinity"] = {"required": in_zone(zone)}
    lab.call("POST", "/api/v1/persistentvolumes", {"metadata": {"name": name}, "spec": spec})


def test_selectors_affinity_taints_and_cordons_decide_the_node(site, cluster, earth):
    cluster.node("old", labels={"disk": "hdd", "year": "2019"})
    cluster.node("new", labels={"disk": "ssd", "year": "2026"})
    cluster.node(
        "kept",
        labels={"disk": "tape"},
        taints=[{"key": "team", "value": "x", "effect": "NoSchedule"}],
    )
    cluster.node("shut", labels={"disk": "drum"}, unschedulable=True)
    recent = on_nodes({"key": "year", "operator": "Gt", "values": ["2020"]})
    earth.pod("by-selector", nodeSelector={"disk": "hdd"})
    earth.pod("by-affinity", affinity={"nodeAffinity": {REQUIRED: recent}})
    earth.pod(
        "tolerant", nodeSelector={"disk": "tape"}, tolerations=[{"key": "team", "value": "x"}]
    )
    earth.pod("any-taint", nodeSelector={"disk": "drum"}, tolerations=[{"operator": "Exists"}])
    earth.pod("intolerant", nodeSelector={"disk": "drum"})

    told = site.told(earth, "intolerant")
    assert "It waits for the nodes to change. 4 of 4 nodes are ruled out: 2 by its node sel" in told
    assert earth.bound() == {
        "by-selector": "old",
        "by-affinity": "new",
        "tolerant": "kept",
        "any-taint": "shut",
    }

    cluster.lab.kubectl("uncordon shut")
    site.settle()
    assert earth.bound()["intolerant"] == "shut"


def test_a_host_port_is_given_once_on_each_node(site, cluster, earth):
    cluster.nodes(4)
    earth.gang("pair", 2, ports=[8080])
    site.settle()
    for name in ("x", "y", "z"):
        earth.pod(name, ports=[8080])

    site.settle()

    assert sorted(earth.bound().values()) == ["n1", "n2", "n3", "n4"]
    (last,) = {pod["metadata"]["name"] for pod in earth.pods()} - earth.bound().keys()
    assert "4 by a host port in use" in site.told(earth, last, "host port")


def test_what_is_unsupported_stays_pending_and_names_its_field(site, cluster, earth):
    cluster.nodes(1)
    spread = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
    earth.pod("apart", affinity=apart_from("web"))
    earth.pod("spread", topologySpreadConstraints=[spread])
    earth.pod("dra", resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}])
    earth.pod("no-volume", **claim(earth, "unbound"))

    assert f"spec.affinity.podAntiAffinity.{REQUIRED}" in site.told(earth, "apart")
    assert "spec.topologySpreadConstraints" in site.told(earth, "spread")
    assert "spec.resourceClaims" in site.told(earth, "dra")
    assert "spec.volumes: The claim unbound is not bound" in site.told(earth, "no-volume")
    assert earth.bound() == {}


def test_a_running_pods_anti_affinity_keeps_newcomers_out_of_its_zone(site, cluster, earth):
    cluster.node("a1", labels={"zone": "a"})
    cluster.node("a2", labels={"zone": "a"})
    cluster.node("b1", labels={"zone": "b"})
    earth.pod("shy", affinity=apart_from("web"), nodeName="a1", schedulerName="default-scheduler")
    earth.pod("web", {"app": "web"})

    site.settle()

    assert earth.bound()["web"] == "b1"


def test_a_bound_volume_takes_its_pod_to_its_zone(site, cluster, earth):
    cluster.node("a1", labels={"zone": "a"})
    cluster.node("b1", labels={"zone": "b"})
    volume(cluster.lab, earth.name, "b")
    earth.pod("reader", **claim(earth, "data", volumeName=earth.name))

    site.settle()

    assert earth.bound() == {"reader": "b1"}


def test_a_notebooks_volume_is_made_for_the_node_that_tenure_selects(site, cluster, earth):
    cluster.node("a1", labels={"zone": "a"})
    cluster.node("b1", labels={"zone": "b"})
    only_b = [{"matchLabelExpressions": [{"key": "zone", "values": ["b"]}]}]
    late = {"provisioner": "csi.invalid", "volumeBindingMode": "WaitForFirstConsumer"}
    body = {"metadata": {"name": earth.name}, "allowedTopologies": only_b, **late}
    cluster.lab.call("POST", "/apis/storage.k8s.io/v1/storageclasses", body)
    earth.pod("notebook", **claim(earth, "home", storageClassName=earth.name))

    assert "waits for a volume" in site.told(earth, "notebook")
    path = f"{earth.path}/persistentvolumeclaims/home"
    annotations = cluster.lab.call("GET", path)["metadata"]["annotations"]
    assert (annotations["volume.kubernetes.io/selected-node"], earth.bound()) == ("b1", {})

    volume(cluster.lab, earth.name, "b")
    cluster.lab.call("PATCH", path, {"spec": {"volumeName": earth.name}})
    site.settle()
    assert earth.bound() == {"notebook": "b1"}


def test_a_claim_that_is_being_deleted_takes_no_new_pod(site, cluster, earth):
    cluster.node("b1", labels={"zone": "b"})
    volume(cluster.lab, earth.name, "b")
    earth.pod("late", **claim(earth, "data", volumeName=earth.name))
    path = f"{earth.path}/persistentvolumeclaims/data"
    cluster.lab.call("PATCH", path, {"metadata": {"finalizers": ["test/keep"]}})
    cluster.lab.call("DELETE", path)

    assert "The claim data is being deleted" in site.told(earth, "late")


def test_a_booking_avoids_the_control_plane_and_says_what_keeps_its_pods_off(site, cluster, earth):
    for name, key in (("a", "node-role.kubernetes.io/control-plane"), ("b", "nvidia.com/gpu")):
        cluster.node(name, taints=[{"key": key, "effect": "NoSchedule"}])
    site.settle()
    lease = site.lease(allocation="earth", nodes=1)
    earth.pod("p", {"tenure/lease": lease.id})
    earth.pod("theirs", nodeName="b", schedulerName="default-scheduler")

    told = site.told(earth, "p", f"p may run on no node of lease {lease.id}")

    assert (lease.nodes, "1 by the taint nvidia.com/gpu" in told) == (["b"], True)
    assert f"Pods that are not of lease {lease.id} run on its b." in site.report.not_enforced


def test_an_init_container_larger_than_the_rest_sets_the_size(site, cluster, earth):
    cluster.node("small", cpu=4)
    cluster.node("large", cpu=6)
    sidecar = {
        "name": "side",
        "image": "x",
        "restartPolicy": "Always",
        "resources": {"requests": {"cpu": "1"}},
    }
    unpack = {"name": "unpack", "image": "x", "resources": {"limits": {"cpu": "5"}}}
    earth.pod("p", cpu=2, initContainers=[sidecar, unpack])

    site.settle()

    assert (earth.bound(), site.used()) == ({"p": "large"}, 6)


def test_a_node_can_be_leased_whole_though_a_daemon_runs_on_it(site, cluster, earth):
    cluster.nodes(1, cpu=4)
    node = cluster.lab.call("GET", "/api/v1/nodes/n1")
    system = cluster.namespace("system")
    system.pod("proxy", **owned_by(node), nodeName="n1", schedulerName="default-scheduler")
    site.settle()

    assert site.lease(allocation="earth", nodes=1).amounts["cpu"] == 3
