"""What was seen of a Kubernetes cluster."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from tenure.core.gangs.selectors import Affinity, Labels, Port, Repulsion, Taint, Toleration
from tenure.core.placement.placement import AmountPairs
from tenure.core.times import HOUR, MINUTE

DEFAULT_TIMEOUT = 15 * MINUTE
# An evicted pod gets no longer than this to stop, whatever it asks for.
LONGEST_NOTICE = HOUR
CORDON = Taint("node.kubernetes.io/unschedulable", "NoSchedule")
NOT_READY = Taint("node.kubernetes.io/not-ready", "NoSchedule")


class Needs(Struct, frozen=True, cache_hash=True):
    """What a pod asks of a node, other than room."""

    affinities: tuple[Affinity, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    # Resources that are counted as `gpu`, and so cannot be told apart by amount.
    gpu_names: tuple[str, ...] = ()


class Role(Struct, frozen=True):
    """So many pods of a gang. Where no size is declared, they are like those that exist."""

    name: str
    count: int
    amounts: AmountPairs | None = None
    needs: Needs | None = None


class Declaration(Struct, frozen=True, cache_hash=True):
    # Empty if nothing says how many pods there are to be.
    roles: tuple[Role, ...] = ()
    timeout: int = DEFAULT_TIMEOUT
    # At its timeout it goes on pod by pod.
    is_soft: bool = False
    # One full role starts it, since that pod may be the one that creates the others.
    starts_by_role: bool = False


class Membership(Struct, frozen=True):
    """The gang that a pod names. Either the pod declares it, or an owner does."""

    kind: str
    name: str
    role: str = ""
    # The owner's, where the pod refers to it by more than its name.
    uid: str = ""
    declaration: Declaration | None = None


class Pod(Struct, frozen=True, kw_only=True):
    uid: str
    namespace: str
    name: str
    version: str = ""
    labels: Labels = {}
    scheduler: str = ""
    created: int
    node: str = ""
    bound_at: int = 0
    # `Succeeded` or `Failed`; empty until then.
    outcome: str = ""
    finished_at: int | None = None
    # When it should be gone by, once it is terminating.
    deleted_by: int | None = None
    is_gated: bool = False
    # It comes with its node: a DaemonSet's pod, or a static one.
    is_fixture: bool = False
    amounts: AmountPairs
    needs: Needs = Needs()
    ports: tuple[Port, ...] = ()
    claims: tuple[str, ...] = ()
    repulsions: tuple[Repulsion, ...] = ()
    priority: int = 0
    may_preempt: bool = True
    notice: int = 0
    membership: Membership | None = None
    # Why it can never be bound as it is written.
    problem: str = ""
    # The reason and message that it shows for not being scheduled.
    shown: tuple[str, str] = ("", "")

    @property
    def is_running(self) -> bool:
        """It takes room on a node, though it may be starting or stopping."""
        return bool(self.node) and not self.outcome

    @property
    def is_pending(self) -> bool:
        return not (self.node or self.outcome or self.deleted_by or self.is_gated)

    @property
    def title(self) -> str:
        return f"{self.namespace}/{self.name}"


class Node(Struct, frozen=True):
    name: str
    amounts: AmountPairs
    labels: Labels = {}
    # Only those that keep pods off. A cordon is one of them.
    taints: tuple[Taint, ...] = ()
    gpu_names: tuple[str, ...] = ()
    gpu_model: str = ""


class Namespace(Struct, frozen=True):
    labels: Labels = {}
    is_terminating: bool = False


class Owner(Struct, frozen=True):
    """A workload that declares a gang. Its roles are the pods that it wants now."""

    uid: str
    declaration: Declaration
    # It is being deleted.
    is_going: bool = False
    problem: str = ""
    # It replaces pods that go.
    makes_pods: bool = False
    # Its roles already leave out the pods that succeeded.
    counts_successes: bool = False


class VolumeClaim(Struct, frozen=True):
    version: str = ""
    # Empty until it is bound.
    volume: str = ""
    storage_class: str = ""
    selected_node: str = ""
    is_for_one_pod: bool = False
    is_going: bool = False


class StorageClass(Struct, frozen=True):
    # It makes each volume for the node that a scheduler selects.
    waits_for_node: bool
    affinity: Affinity = ()


class Unread(NamedTuple):
    """Why a kind of object could not be listed."""

    message: str
    # The cluster has no such kind, so there are certainly none.
    is_absent: bool
    at: int


class World(Struct, frozen=True, kw_only=True):
    # By UID.
    pods: Mapping[str, Pod]
    nodes: Mapping[str, Node]
    namespaces: Mapping[str, Namespace] = {}
    # By kind, and then by `namespace/name`.
    owners: Mapping[str, Mapping[str, Owner]] = {}
    claims: Mapping[str, VolumeClaim] = {}
    # The node affinity of each volume, which is empty if any node will do.
    volumes: Mapping[str, Affinity] = {}
    storage_classes: Mapping[str, StorageClass] = {}
    unread: Mapping[str, Unread] = {}
