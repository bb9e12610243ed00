"""Nodes, namespaces and storage."""

from msgspec import Raw
from msgspec.json import decode

from tenure.core.gangs.selectors import Affinity, NodeTerm, Requirement, Taint
from tenure.core.gangs.world import CORDON, NOT_READY, Namespace, Node, StorageClass, VolumeClaim
from tenure.formats.kubernetes.objects import Condition, Fields, Metadata, NodeSelector
from tenure.formats.kubernetes.quantities import Quantities, amounts_of, gpu_names, tally_of

SELECTED_NODE = "volume.kubernetes.io/selected-node"


class _NodeSpec(Fields, frozen=True):
    taints: tuple[Taint, ...] = ()
    unschedulable: bool = False


class _NodeStatus(Fields, frozen=True):
    allocatable: Quantities = {}
    conditions: tuple[Condition, ...] = ()


class _Node(Fields, frozen=True):
    metadata: Metadata
    spec: _NodeSpec = _NodeSpec()
    status: _NodeStatus = _NodeStatus()


def read_node(document: bytes | Raw) -> Node:
    node = decode(document, type=_Node)
    amounts, labels = amounts_of(node.status.allocatable), node.metadata.labels
    taints = [taint for taint in node.spec.taints if taint.effect != "PreferNoSchedule"]
    if node.spec.unschedulable:
        taints.append(CORDON)
    if any(c.type == "Ready" and c.status != "True" for c in node.status.conditions):
        taints.append(NOT_READY)
    model = labels.get("nvidia.com/gpu.product", "")
    return Node(
        node.metadata.name, tally_of(amounts), labels, tuple(taints), gpu_names(amounts), model
    )


class _Namespace(Fields, frozen=True):
    metadata: Metadata


def read_namespace(document: bytes | Raw) -> Namespace:
    metadata = decode(document, type=_Namespace).metadata
    return Namespace(metadata.labels, bool(metadata.deletion_timestamp))


class _ClaimSpec(Fields, frozen=True):
    volume_name: str = ""
    storage_class_name: str | None = None
    access_modes: tuple[str, ...] = ()


class _Claim(Fields, frozen=True):
    metadata: Metadata
    spec: _ClaimSpec = _ClaimSpec()


def read_claim(document: bytes | Raw) -> VolumeClaim:
    claim = decode(document, type=_Claim)
    return VolumeClaim(
        claim.metadata.resource_version,
        claim.spec.volume_name,
        claim.spec.storage_class_name or "",
        claim.metadata.annotations.get(SELECTED_NODE, ""),
        is_for_one_pod="ReadWriteOncePod" in claim.spec.access_modes,
        is_going=bool(claim.metadata.deletion_timestamp),
    )


class _VolumeAffinity(Fields, frozen=True):
    required: NodeSelector = NodeSelector()


class _VolumeSpec(Fields, frozen=True):
    node_affinity: _VolumeAffinity = _VolumeAffinity()


class _Volume(Fields, frozen=True):
    spec: _VolumeSpec = _VolumeSpec()


def read_volume(document: bytes | Raw) -> Affinity:
    return decode(document, type=_Volume).spec.node_affinity.required.node_selector_terms or ()


class _Allowed(Fields, frozen=True):
    key: str
    values: tuple[str, ...]


class _Topology(Fields, frozen=True):
    match_label_expressions: tuple[_Allowed, ...] = ()


class _StorageClass(Fields, frozen=True):
    provisioner: str = ""
    volume_binding_mode: str = ""
    allowed_topologies: tuple[_Topology, ...] = ()


def read_storage_class(document: bytes | Raw) -> StorageClass:
    found = decode(document, type=_StorageClass)
    affinity = tuple(
        NodeTerm(tuple(Requirement(e.key, "In", e.values) for e in each.match_label_expressions))
        for each in found.allowed_topologies
    )
    provisions = found.provisioner != "kubernetes.io/no-provisioner"
    return StorageClass(
        provisions and found.volume_binding_mode == "WaitForFirstConsumer", affinity
    )
