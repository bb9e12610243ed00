"""The kinds of object that Tenure reads."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from msgspec import Raw

from tenure.core.gangs.volumes import CLAIM, STORAGE_CLASS, VOLUME
from tenure.formats.kubernetes import cluster, owners
from tenure.formats.kubernetes.pods import read_pod

POD, NODE, NAMESPACE = "Pod", "Node", "Namespace"


class Source(NamedTuple):
    kind: str
    group: str
    version: str
    plural: str
    read: Callable[[Raw], Any]

    @property
    def path(self) -> str:
        root = f"/apis/{self.group}" if self.group else "/api"
        return f"{root}/{self.version}/{self.plural}"

    @property
    def is_essential(self) -> bool:
        """Without any other, only the pods that need it wait."""
        return self.kind in (POD, NODE, NAMESPACE)


def _owner(kind: type[owners.Workload], group: str, version: str) -> Source:
    plural = f"{kind.__name__.lower()}s"
    return Source(kind.__name__, group, version, plural, partial(owners.read_owner, kind))


OWNERS = (
    _owner(owners.Job, "batch", "v1"),
    _owner(owners.PodGroup, "scheduling.x-k8s.io", "v1alpha1"),
    _owner(owners.AppWrapper, "workload.codeflare.dev", "v1beta2"),
    _owner(owners.AppWrapper, "workload.codeflare.dev", "v1beta1"),
    _owner(owners.AppWrapper, "mcad.ibm.com", "v1beta1"),
    _owner(owners.PyTorchJob, "kubeflow.org", "v1"),
    _owner(owners.RayCluster, "ray.io", "v1"),
)
SOURCES = (
    Source(POD, "", "v1", "pods", read_pod),
    Source(NODE, "", "v1", "nodes", cluster.read_node),
    Source(NAMESPACE, "", "v1", "namespaces", cluster.read_namespace),
    Source(CLAIM, "", "v1", "persistentvolumeclaims", cluster.read_claim),
    Source(VOLUME, "", "v1", "persistentvolumes", cluster.read_volume),
    Source(STORAGE_CLASS, "storage.k8s.io", "v1", "storageclasses", cluster.read_storage_class),
    *OWNERS,
)
