"""A pod's spec: how much it takes, and what it asks of a node."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime

from msgspec import field

from tenure.core.amounts import PODS
from tenure.core.gangs.selectors import NodeTerm, Port, Repulsion, Toleration, matching
from tenure.core.gangs.world import Needs
from tenure.formats.kubernetes.objects import Fields, LabelSelector, NodeSelector
from tenure.formats.kubernetes.quantities import Quantities, amounts_of, gpu_names

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class Resources(Fields, frozen=True):
    requests: Quantities = {}
    limits: Quantities = {}


class ContainerPort(Fields, frozen=True):
    host_port: int = 0
    protocol: str = "TCP"
    host_ip: str = field(default="", name="hostIP")


class Container(Fields, frozen=True):
    name: str = ""
    resources: Resources = Resources()
    restart_policy: str = ""
    ports: tuple[ContainerPort, ...] = ()


class Terminated(Fields, frozen=True):
    finished_at: datetime | None = None


class ContainerState(Fields, frozen=True):
    terminated: Terminated | None = None


class ContainerStatus(Fields, frozen=True):
    name: str = ""
    resources: Resources = Resources()
    allocated_resources: Quantities = {}
    state: ContainerState = ContainerState()


class NodeAffinity(Fields, frozen=True):
    required: NodeSelector | None = field(default=None, name=_REQUIRED)


class PodTerm(Fields, frozen=True):
    topology_key: str = ""
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None


class PodAffinity(Fields, frozen=True):
    required: tuple[PodTerm, ...] = field(default=(), name=_REQUIRED)


class Affinities(Fields, frozen=True):
    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class Spread(Fields, frozen=True):
    when_unsatisfiable: str = ""


class ClaimSource(Fields, frozen=True):
    claim_name: str = ""


class Volume(Fields, frozen=True):
    name: str = ""
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: Fields | None = None


class Spec(Fields, frozen=True):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Resources = Resources()
    overhead: Quantities = {}
    scheduler_name: str = ""
    node_name: str = ""
    node_selector: dict[str, str] = {}
    affinity: Affinities = Affinities()
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[Spread, ...] = ()
    volumes: tuple[Volume, ...] = ()
    resource_claims: tuple[Fields, ...] = ()
    scheduling_gates: tuple[Fields, ...] = ()
    priority: int = 0
    preemption_policy: str = ""
    termination_grace_period_seconds: int = 30


def effective_request(
    spec: Spec, statuses: Mapping[str, ContainerStatus] | None = None, is_infeasible: bool = False
) -> Counter[str]:
    """By the resources' own names. While a container is resized, its largest size counts."""

    def of(container: Container) -> Counter[str]:
        # The server fills requests from limits in pods, but not in their templates.
        asked = Counter(amounts_of({**container.resources.limits, **container.resources.requests}))
        status = statuses.get(container.name) if statuses else None
        if not (status and (status.resources.requests or status.allocated_resources)):
            return asked
        had = Counter(amounts_of(status.resources.requests))
        had |= Counter(amounts_of(status.allocated_resources))
        return had if is_infeasible else had | asked

    running: Counter[str] = Counter()
    startup: Counter[str] = Counter()
    for container in spec.init_containers:
        if container.restart_policy == "Always":
            running += of(container)
        else:
            startup |= running + of(container)
    for container in spec.containers:
        running += of(container)
    request = running | startup
    for name, amount in amounts_of(spec.resources.requests).items():
        request[name] = amount
    request.update(amounts_of(spec.overhead))
    request[PODS] = 1
    return request


def needs_of(spec: Spec, request: Mapping[str, int]) -> Needs:
    affinities = [(NodeTerm(matching(spec.node_selector)),)] if spec.node_selector else []
    if required := spec.affinity.node_affinity.required:
        return Needs(
            (*affinities, required.node_selector_terms or ()), spec.tolerations, gpu_names(request)
        )
    return Needs(tuple(affinities), spec.tolerations, gpu_names(request))


def ports_of(spec: Spec) -> tuple[Port, ...]:
    sidecars = (c for c in spec.init_containers if c.restart_policy == "Always")
    return tuple(
        Port(f"{port.protocol}/{port.host_port}", port.host_ip)
        for container in (*sidecars, *spec.containers)
        for port in container.ports
        if port.host_port
    )


def claims_of(spec: Spec, pod_name: str) -> Iterator[str]:
    for volume in spec.volumes:
        if volume.persistent_volume_claim:
            yield volume.persistent_volume_claim.claim_name
        elif volume.ephemeral:
            yield f"{pod_name}-{volume.name}"


def repulsions_of(spec: Spec, namespace: str) -> Iterator[Repulsion]:
    for term in spec.affinity.pod_anti_affinity.required:
        if term.label_selector:
            among = term.namespace_selector.selector if term.namespace_selector else None
            namespaces = term.namespaces or ((namespace,) if among is None else ())
            yield Repulsion(term.topology_key, term.label_selector.selector, namespaces, among)


def unsupported_field(spec: Spec) -> str | None:
    if spec.affinity.pod_affinity.required:
        return f"spec.affinity.podAffinity.{_REQUIRED}"
    if spec.affinity.pod_anti_affinity.required:
        return f"spec.affinity.podAntiAffinity.{_REQUIRED}"
    if any(c.when_unsatisfiable == "DoNotSchedule" for c in spec.topology_spread_constraints):
        return "spec.topologySpreadConstraints with DoNotSchedule"
    return "spec.resourceClaims" if spec.resource_claims else None
