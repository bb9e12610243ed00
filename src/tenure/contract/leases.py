"""Leases: hardware held for a term."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from tenure.contract.fields import (
    Count,
    Duration,
    HostList,
    Line,
    Money,
    Name,
    Quantity,
    Ref,
    ServiceUnits,
    Several,
    Text,
    Units,
    VertexPath,
    When,
)
from tenure.contract.operation import (
    SIGNED_IN,
    Access,
    Input,
    Listing,
    Operation,
    Reply,
    Role,
    Route,
)
from tenure.contract.quota import Priority
from tenure.core.leases.states import EndReason, State

# Room for a lease's own placement, written out as JGF. Anyone signed in may send this much.
_MAX_RELEASE_BODY = 16 << 20

NamedDevices = Annotated[
    Several[Line],
    Field(max_length=128, description="Particular devices, each as `TYPE:LABEL=VALUE`."),
]
Labels = Annotated[
    Several[Line],
    Field(max_length=64, description="From the cluster's pools, each as `TYPE[:POOL][=VALUE]`."),
]


class Device(Reply):
    node: str
    name: str = Field(description="Its path within the node.")
    type: str
    model: str
    labels: dict[str, str] = Field(description="Such as `pci`, `mac` and `vlan`.")


class Label(Reply):
    type: str = Field(description="`vlan`, `subnet` or `address`.")
    pool: str
    value: str = Field(description="`2000`, `10.0.1.0/24` or `192.0.2.2/28`.")
    gateway: str | None


class Lease(Reply):
    id: str | None = Field(description="Null in the answer to a dry run of a new lease.")
    state: State
    end_reason: EndReason | None
    cluster: str
    partition: str | None
    allocation: str
    user: str | None
    owner: str | None = Field(description="Of a lease for pods, such as `Job ocean/train`.")
    start: datetime | None = Field(description="Null while it waits.")
    end: datetime | None = Field(description="Null too while pods run, unless they must leave.")
    nodes: list[str]
    amounts: dict[str, Units]
    type: Literal["machine", "network"] = Field(description="A network holds only labels.")
    slice: str | None = Field(description="The id of its slice.")
    name: str | None = Field(description="Its name in its slice.")
    depends_on: list[str] = Field(description="Of a network: the leases of its machines.")
    devices: list[Device] = Field(description="Of a whole node, only those that have labels.")
    labels: list[Label]
    short: dict[str, Units] = Field(description="What it has lost and not got back.")
    price: ServiceUnits = Field(description="What it costs in all: `charged` plus `held`.")
    held: ServiceUnits
    charged: ServiceUnits
    shared: bool = Field(description="Whether every member of the allocation may use it.")
    redeem_by: datetime | None = Field(description="Of a ticket, when it lapses unless redeemed.")
    sbatch: str | None = Field(description="On a Slurm cluster, how to submit a job to it.")
    notes: list[str] = Field(description="What its holder should know, such as why it was moved.")
    priority: int
    preemptable: bool
    preempts: list[str] = Field(description="The leases that were evicted for it.")
    preempted_by: str | None = Field(description="The lease for which its term was cut short.")
    version: int = Field(description="It rises with each change.")
    pending: str | None = Field(description="The handler that it waits for, such as `modify`.")
    outputs: dict[str, str] = Field(description="What its handlers returned, such as an address.")
    error: str | None = Field(description="Why the last thing asked of its handler failed.")


class Waiting(Reply):
    id: str
    position: int = Field(description="By priority and then arrival, among all that wait.")
    cluster: str
    allocation: str
    user: str | None
    priority: int
    owner: str | None
    asks: str
    duration: str | None = Field(description="Null for pods.")
    arrived: datetime
    estimated_start: datetime | None = Field(description="Given for the first 100 that can start.")


class Explanation(Reply):
    lease: str
    state: State
    reasons: list[dict[str, Any]] = Field(description="Refusals, each with `code` and `message`.")
    estimated_start: datetime | None


class LeasePlacement(Reply):
    placement: dict[str, Any]


class SizeFields(Input):
    """Of each node."""

    cpus: Quantity | None = None
    memory: Quantity | None = None
    disk: Quantity | None = None
    gpus: Count | None = None
    components: Several[Line] = Field([], description="Devices, each as `TYPE[:MODEL]=N`.")


class ShapeFields(SizeFields):
    """With `nodes` alone the nodes are whole. The other sizes are per node."""

    nodes: Count | None = None
    devices: NamedDevices = []
    labels: Labels = []
    features: Several[Line] = []
    on: Several[HostList] = Field([], description="The nodes to choose among.")
    jobspec: dict[str, Any] | None = Field(None, description="Any other shape, as Flux writes it.")


class LeaseFields(ShapeFields):
    allocation: Ref | None = None
    user: Ref | None = None
    cluster: Ref | None = None
    partition: Line | None = None
    start: When = Field("now", description="A time, or `earliest`.")
    duration: Duration | None = None
    end: When | None = Field(None, description="Instead of `duration`.")
    shared: bool = Field(False, description="Let every member of the allocation use it.")


class CreateLease(LeaseFields, Operation[Lease]):
    """Ask for a lease. A member asks as themselves, and a manager for any member."""

    route = Route("POST", "/v1/leases", 201)
    access = SIGNED_IN

    max_price: Money | None = Field(None, description="Refuse if it costs more, as after a quote.")
    ticket: bool = Field(False, description="Hold it, but start it only once it is redeemed.")
    queue: bool = Field(False, description="Wait for a turn, now and after any eviction.")
    preemptable: bool = Field(False, description="It may borrow guarantees, and be evicted.")
    priority: Priority = Field(0, description="At most the allocation's `max_priority`.")
    beyond_quota: bool = Field(False, description="For administrators: take others' guarantees.")
    beyond_policy: bool = Field(False, description="For administrators: waive booking rules.")
    adopt: bool = Field(False, description="For administrators: it runs already, so ask no limit.")
    id: Name | None = None
    reason: Text | None = None
    dry_run: bool = False


class ListLeases(Listing[Lease]):
    """List the open leases of one's own projects, or all for an administrator."""

    route = Route("GET", "/v1/leases")
    access = SIGNED_IN

    all: bool = Field(False, description="Ended leases too.")
    order: Literal["oldest", "newest"] = "oldest"
    allocation: Ref | None = None
    user: Ref | None = None
    cluster: Ref | None = None


class ShowLease(Operation[Lease]):
    """Show a lease."""

    route = Route("GET", "/v1/leases/{lease}")
    access = Access(Role.MEMBER, of="lease")

    lease: Ref


class ListQueue(Listing[Waiting]):
    """List the waiting leases of one's own projects, or all for an administrator."""

    route = Route("GET", "/v1/queue")
    access = SIGNED_IN

    cluster: Ref | None = None


class ExplainLease(Operation[Explanation]):
    """Give every reason that a lease still waits."""

    route = Route("GET", "/v1/leases/{lease}/why")
    access = Access(Role.MEMBER, of="lease")

    lease: Ref


class ShowPlacement(Operation[LeasePlacement]):
    """Show exactly what a lease holds: as paths with sizes, as R version 1, or as JGF."""

    route = Route("GET", "/v1/leases/{lease}/placement")
    access = Access(Role.MEMBER, of="lease")

    lease: Ref
    format: Literal["paths", "rv1", "jgf"] = "paths"


class ChangeLease(Operation[Lease]):
    access = Access(Role.OWNER, of="lease")

    lease: Ref
    version: Count | None = Field(None, description="Refuse if the lease has changed since this.")
    reason: Text | None = None
    dry_run: bool = False


class RedeemLease(ChangeLease):
    """Turn a ticket into a lease that starts. To do so again changes nothing."""

    route = Route("POST", "/v1/leases/{lease}/redeem")


class ExtendLease(ChangeLease):
    """Keep the same hardware for longer, at the rates known when the lease was granted."""

    route = Route("POST", "/v1/leases/{lease}/extend")

    by: Duration | None = None
    end: When | None = Field(None, description="Instead of `by`.")


class GrowLease(ShapeFields, ChangeLease):
    """Add hardware to a lease, for the rest of its term."""

    route = Route("POST", "/v1/leases/{lease}/grow")


class ReleaseLease(ChangeLease):
    """Give back a lease, or the part of it that is named. The unused price returns at once."""

    route = Route("POST", "/v1/leases/{lease}/release", max_body=_MAX_RELEASE_BODY)

    nodes: Several[HostList] | None = None
    resources: Several[VertexPath] | None = None
    placement: dict[str, Any] | None = Field(None, description="The part, as R or JGF.")
