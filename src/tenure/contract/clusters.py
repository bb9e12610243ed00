"""Hardware: what a cluster has, how it changes, and when it is free."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from tenure.contract.fields import (
    HostList,
    Id,
    Line,
    Name,
    Ref,
    Several,
    Text,
    Units,
    VertexPath,
    When,
)
from tenure.contract.operation import (
    ADMINISTRATORS,
    MAX_LARGE_BODY,
    SIGNED_IN,
    Input,
    Listing,
    Operation,
    Removed,
    Reply,
    Route,
)


class Pool(Reply):
    name: str
    type: str = Field(description="`vlan`, `subnet` or `address`.")
    range: str
    prefix: int | None = Field(None, description="Of its subnets, if not 24, or 64 in IPv6.")
    reserved: list[str] = []
    size: str = Field(description="How many labels it has, in digits: IPv6 outgrows a number.")


class Cluster(Reply):
    id: str
    name: str
    timezone: str | None = Field(description="Of its accounting records; null for the site's.")
    connector: str | None = Field(description="Its kind, such as `slurm`.")
    nodes: int
    cpus: int
    memory_mb: int = Field(description="In MiB, as Slurm counts.")
    disk_gb: int = Field(description="In GiB.")
    gpus: int
    partitions: dict[str, int]
    components: dict[str, int] = Field(description="A shared card counts once.")
    pools: list[Pool]
    down: list[str]


class NodeKind(Reply):
    """Nodes that have the same amounts and models."""

    nodes: str = Field(description="A Slurm host list.")
    size: int
    amounts: dict[str, Units] = Field(description="Of each node.")
    models: dict[str, dict[str, int]] = Field(description="Each node's devices, by type and model.")
    features: list[str] = Field(description="Those that all of them have.")


class AffectedLease(Reply):
    lease: str
    outcome: Literal["replaced", "moved", "short", "emptied", "restored"]
    message: str


class HardwareChange(Cluster):
    """The cluster afterwards, and what the change does to it and to its leases."""

    gained: list[str]
    lost: list[str]
    changed: list[str]
    affected: list[AffectedLease]
    dry_run: bool


class Busy(Reply):
    """A stretch in which nodes are taken. Another project's has no lease, allocation or user."""

    nodes: list[str]
    start: datetime
    end: datetime
    kind: Literal["lease", "foreign", "maintenance"]
    what: str | None = Field(description="In words, if it is no lease.")
    whole: bool = Field(description="False if a part of each node is left for others.")
    lease: str | None
    allocation: str | None
    user: str | None


class Calendar(Reply):
    cluster: str
    start: datetime
    end: datetime
    nodes: list[str]
    down: list[str]
    busy: list[Busy]


class AddCluster(Operation[Cluster]):
    """Add a cluster whose hardware is not described yet."""

    route = Route("POST", "/v1/clusters", 201)
    access = ADMINISTRATORS

    name: Name
    id: Id | None = None
    timezone: Line | None = None


class ListClusters(Listing[Cluster]):
    """List clusters."""

    route = Route("GET", "/v1/clusters")
    access = SIGNED_IN


class ShowCluster(Operation[Cluster]):
    """Show a cluster's totals."""

    route = Route("GET", "/v1/clusters/{cluster}")
    access = SIGNED_IN

    cluster: Ref


class ListNodeKinds(Listing[NodeKind]):
    """List the kinds of node that a cluster has."""

    route = Route("GET", "/v1/clusters/{cluster}/node-kinds", internal=True)
    access = SIGNED_IN

    cluster: Ref


class ChangeCluster(Operation[Cluster]):
    """Rename a cluster, or set its time zone."""

    route = Route("PATCH", "/v1/clusters/{cluster}")
    access = ADMINISTRATORS

    cluster: Ref
    name: Name | None = None
    timezone: Line | None = None


class RemoveCluster(Operation[Removed]):
    """Remove a cluster that has no resources and never had a lease."""

    route = Route("DELETE", "/v1/clusters/{cluster}")
    access = ADMINISTRATORS

    cluster: Ref


class ChangeHardware(Operation[HardwareChange]):
    cluster: Ref
    dry_run: bool = False
    force: bool = Field(False, description="Go on even if a lease would lose all that it holds.")
    reason: Text | None = None


class ImportCluster(ChangeHardware):
    """Describe a cluster's hardware, adding the cluster if it is new."""

    route = Route("PUT", "/v1/clusters/{cluster}/hardware", max_body=MAX_LARGE_BODY)
    access = ADMINISTRATORS

    graph: dict[str, Any] = Field(description="As the `graph` of a site file.")


class AttachHardware(ChangeHardware):
    """Attach subtrees and pools to a cluster."""

    route = Route("POST", "/v1/clusters/{cluster}/attach", max_body=MAX_LARGE_BODY)
    access = ADMINISTRATORS

    graph: dict[str, Any] = Field(description="As the `graph` of a site file.")


class ChangeVertices(ChangeHardware):
    nodes: Several[HostList] = []
    resources: Several[VertexPath] = []


class DetachHardware(ChangeVertices):
    """Remove nodes, subtrees or pools (`/pools/NAME`) from a cluster."""

    route = Route("POST", "/v1/clusters/{cluster}/detach")
    access = ADMINISTRATORS


class MarkDown(ChangeVertices):
    """Take nodes or subtrees out of service."""

    route = Route("POST", "/v1/clusters/{cluster}/down")
    access = ADMINISTRATORS


class MarkUp(ChangeVertices):
    """Put nodes or subtrees back in service."""

    route = Route("POST", "/v1/clusters/{cluster}/up")
    access = ADMINISTRATORS


class CalendarFields(Input):
    cluster: Ref
    start: When | None = None
    end: When | None = None
    nodes: HostList | None = None
    partition: Line | None = None


class ShowCalendar(CalendarFields, Operation[Calendar]):
    """Show when a cluster's nodes are taken; by default, for the next seven days."""

    route = Route("GET", "/v1/clusters/{cluster}/calendar")
    access = SIGNED_IN
