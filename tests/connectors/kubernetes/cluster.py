"""The lab's cluster in a story's words: nodes, namespaces, pods and the workloads that own them."""

import json
import uuid
from collections import Counter, defaultdict

import pytest

from tests.labs.slurm import eventually

# One worker takes them all, and so they share one lab.
ON_REAL_KUBERNETES = [pytest.mark.services, pytest.mark.xdist_group("kubernetes")]

GPU = "nvidia.com/gpu"
CUSTOM_KINDS = {
    "PodGroup": "scheduling.x-k8s.io/v1alpha1",
    "AppWrapper": "workload.codeflare.dev/v1beta2",
    "PyTorchJob": "kubeflow.org/v1",
    "RayCluster": "ray.io/v1",
}


def pod_spec(cpu=1, gpus=0, memory=None, **fields):
    requests = {"cpu": str(cpu)} | ({"memory": memory} if memory else {})
    resources = {"requests": requests, "limits": {GPU: str(gpus)} if gpus else {}}
    container = {"name": "main", "image": "none.invalid/none", "resources": resources}
    container["ports"] = [{"containerPort": p, "hostPort": p} for p in fields.pop("ports", ())]
    return {
        "schedulerName": "tenure",
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 30,
        "containers": [container],
        **fields,
    }


def kueue_group(name, count):
    return {
        "labels": {"kueue.x-k8s.io/pod-group-name": name},
        "annotations": {"kueue.x-k8s.io/pod-group-total-count": str(count)},
    }


def task_group(role, groups, parameters="", application="app"):
    """`groups` gives each one's count and resources."""
    declared = [{"name": n, "minMember": c, "minResource": r} for n, (c, r) in groups.items()]
    annotations = {
        "yunikorn.apache.org/task-group-name": role,
        "yunikorn.apache.org/task-groups": json.dumps(declared),
        "yunikorn.apache.org/schedulingPolicyParameters": parameters,
    }
    return {"labels": {"applicationId": application}, "annotations": annotations}


def owned_by(owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    return {"ownerReferences": [reference | {"controller": True}]}


def define_kind(lab, kind, version):
    group, version = version.split("/")
    plural = f"{kind.lower()}s"
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"name": version, "served": True, "storage": True}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [served | {"schema": {"openAPIV3Schema": anything}}],
    }
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    lab.call("POST", path, {"metadata": {"name": f"{plural}.{group}"}, "spec": spec})
    eventually(lambda: lab.client.get(f"/apis/{group}/{version}/{plural}").is_success)


class Namespace:
    def __init__(self, lab, stem):
        self.lab, self.name = lab, f"{stem}-{uuid.uuid4().hex[:6]}"
        self.path = f"/api/v1/namespaces/{self.name}"
        self.jobs = f"/apis/batch/v1/namespaces/{self.name}/jobs"
        self._create()

    def _create(self):
        self.lab.call("POST", "/api/v1/namespaces", {"metadata": {"name": self.name}})
        # Its controller may have been quicker.
        self.lab.client.post(f"{self.path}/serviceaccounts", json={"metadata": {"name": "default"}})

    def recreate(self):
        """Once it is terminating and empty. Its controller would take another 14 s."""
        self.lab.client.put(f"{self.path}/finalize", json={"metadata": {"name": self.name}})
        eventually(lambda: self.lab.client.get(self.path).status_code == 404)
        self._create()

    def pod(self, name, labels=None, annotations=None, ownerReferences=None, **spec):  # noqa: N803
        metadata = {"name": name, "labels": labels, "annotations": annotations}
        body = {
            "metadata": metadata | {"ownerReferences": ownerReferences},
            "spec": pod_spec(**spec),
        }
        return self.lab.call("POST", f"{self.path}/pods", body)

    def gang(self, name, count, **spec):
        """Its pods are NAME-0, NAME-1 and so on."""
        group = kueue_group(name, count)
        group["labels"] |= spec.pop("labels", {})
        group["annotations"] |= spec.pop("annotations", {})
        for number in range(count):
            self.pod(f"{name}-{number}", **group, **spec)

    def job(self, name, count, labels=None, annotations=None, owner=None, job=None, **spec):
        template = {
            "metadata": {"labels": labels, "annotations": annotations},
            "spec": pod_spec(**spec),
        }
        body = {"parallelism": count, "completions": count, "template": template, **(job or {})}
        metadata = {"name": name, **(owned_by(owner) if owner else {})}
        made = self.lab.call("POST", self.jobs, {"metadata": metadata, "spec": body})
        uid = made["metadata"]["uid"]
        selector = f"{self.path}/pods?labelSelector=controller-uid%3D{uid}"
        eventually(lambda: len(self.lab.call("GET", selector)["items"]) == count)
        return made

    def custom(self, kind, name, spec):
        body = {"apiVersion": CUSTOM_KINDS[kind], "kind": kind, "metadata": {"name": name}}
        return self.lab.call("POST", self.path_of(kind), body | {"spec": spec})

    def path_of(self, kind):
        return f"/apis/{CUSTOM_KINDS[kind]}/namespaces/{self.name}/{kind.lower()}s"

    def get(self, name):
        return self.lab.call("GET", f"{self.path}/pods/{name}")

    def pods(self, prefix=""):
        found = self.lab.call("GET", f"{self.path}/pods")["items"]
        return [pod for pod in found if pod["metadata"]["name"].startswith(prefix)]

    def bound(self, prefix=""):
        """The node of each pod that has one and is not on its way out."""
        return {
            pod["metadata"]["name"]: pod["spec"]["nodeName"]
            for pod in self.pods(prefix)
            if is_running(pod) and "deletionTimestamp" not in pod["metadata"]
        }

    def condition(self, name):
        conditions = self.get(name)["status"].get("conditions", ())
        return next((c for c in conditions if c["type"] == "PodScheduled"), {})

    def delete(self, *names):
        """At once, as if the kubelet had been quick."""
        for name in names:
            self.lab.call("DELETE", f"{self.path}/pods/{name}?gracePeriodSeconds=0")

    def resize(self, name, cpu):
        container = {"name": "main", "resources": {"requests": {"cpu": cpu}}}
        patch = json.dumps({"spec": {"containers": [container]}})
        self.lab.kubectl(f"patch pod -n {self.name} {name} --subresource resize -p '{patch}'")

    def delete_job(self, name):
        self.lab.call("DELETE", f"{self.jobs}/{name}?propagationPolicy=Background")
        self.wait_until_gone(name)

    def wait_until_gone(self, prefix=""):
        eventually(lambda: not self.pods(prefix), 60)

    def bind(self, name, node):
        body = {"metadata": {"name": name}, "target": {"name": node}}
        self.lab.call("POST", f"{self.path}/pods/{name}/binding", body)


class Cluster:
    def __init__(self, lab):
        self.lab = lab
        self._namespaces = []

    def namespace(self, stem):
        self._namespaces.append(Namespace(self.lab, stem))
        return self._namespaces[-1]

    def node(self, name, cpu=4, gpus=0, memory="16Gi", labels=None, **spec):
        size = {"cpu": str(cpu), "memory": memory, "pods": "110", GPU: str(gpus)}
        metadata = {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}}
        status = {"capacity": size, "allocatable": size}
        self.lab.call(
            "POST", "/api/v1/nodes", {"metadata": metadata, "spec": spec, "status": status}
        )

    def nodes(self, count, **size):
        for number in range(1, count + 1):
            self.node(f"n{number}", **size)

    def overcommitted(self):
        """Counted apart from Tenure. The stand-in kubelet would refuse nothing."""
        used = defaultdict(Counter)
        for pod in filter(is_running, self.lab.call("GET", "/api/v1/pods")["items"]):
            for container in pod["spec"]["containers"]:
                for resource, amount in container["resources"].get("requests", {}).items():
                    used[pod["spec"]["nodeName"]][resource] += _number(amount)
        return [
            (node["metadata"]["name"], resource)
            for node in self.lab.call("GET", "/api/v1/nodes")["items"]
            for resource, amount in used[node["metadata"]["name"]].items()
            if amount > _number(node["status"]["allocatable"][resource])
        ]

    def reset(self):
        for namespace in self._namespaces:
            self.lab.client.delete(f"{namespace.jobs}?propagationPolicy=Background")
            self.lab.client.delete(f"{namespace.path}/pods?gracePeriodSeconds=0")
        for namespace in self._namespaces:
            namespace.wait_until_gone()
        self.lab.call("DELETE", "/api/v1/nodes")


def is_running(pod):
    return "nodeName" in pod["spec"] and pod["status"]["phase"] not in ("Succeeded", "Failed")


def _number(quantity):
    for suffix, factor in (("m", 1), ("Gi", 1000 << 30), ("", 1000)):
        if quantity.endswith(suffix):
            return int(quantity.removesuffix(suffix)) * factor
    raise AssertionError(quantity)
