"""Slices: machines and the networks between them, granted whole or not at all."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from tenure.contract.fields import (
    EMPTY_LIST,
    Count,
    Duration,
    HostList,
    Line,
    Name,
    Quantity,
    Ref,
    ServiceUnits,
    Several,
    Text,
    When,
)
from tenure.contract.leases import Labels, Lease, NamedDevices
from tenure.contract.operation import SIGNED_IN, Input, Listing, Operation, Reply, Route
from tenure.core.leases.states import State

MAX_MACHINES = 128
MAX_NETWORKS = 64


class Interface(Reply):
    """A machine on a network."""

    machine: str
    network: str
    addresses: list[str] = Field(description="One in each of the network's subnets.")


class Slice(Reply):
    id: str | None = Field(description="Null in the answer to a dry run of a new slice.")
    name: str | None
    state: State = Field(description="`starting` until all of its running leases are active.")
    cluster: str
    allocation: str
    user: str
    start: datetime
    end: datetime
    price: ServiceUnits
    held: ServiceUnits
    charged: ServiceUnits
    machines: list[Lease]
    networks: list[Lease]
    interfaces: list[Interface]


class MachineEntry(Input):
    """A part of one node; or all of one, if no size or device is given."""

    name: Name
    cpus: Quantity | None = None
    memory: Quantity | None = None
    disk: Quantity | None = None
    gpus: Count | None = None
    components: Several[Line] = Field([], description="Devices, each as `TYPE[:MODEL]=N`.")
    devices: NamedDevices = []
    labels: Labels = []
    features: Several[Line] = []
    on: Several[HostList] = Field([], description="The nodes to choose among.")
    partition: Line | None = None


class NetworkEntry(Input):
    name: Name
    machines: Several[Name] = Field(min_length=1, max_length=MAX_MACHINES)
    labels: Labels = Field(min_length=1)


class SliceDocument(Input):
    """What a slice file holds."""

    name: Name | None = None
    allocation: Ref | None = None
    user: Ref | None = None
    cluster: Ref | None = None
    start: When = Field("now", description="A time, or `earliest`.")
    duration: Duration | None = None
    end: When | None = Field(None, description="Instead of `duration`.")
    machines: list[MachineEntry] = Field(min_length=1, max_length=MAX_MACHINES)
    networks: Annotated[list[NetworkEntry], EMPTY_LIST] = Field([], max_length=MAX_NETWORKS)


class CreateSlice(SliceDocument, Operation[Slice]):
    """Ask for a slice. Each machine and network becomes a lease, or none does."""

    route = Route("POST", "/v1/slices", 201)
    access = SIGNED_IN

    ticket: bool = Field(False, description="Hold it, but start it only once it is redeemed.")
    reason: Text | None = None
    dry_run: bool = False


class ListSlices(Listing[Slice]):
    """List the open slices of one's own projects, or all for an administrator."""

    route = Route("GET", "/v1/slices")
    access = SIGNED_IN

    all: bool = Field(False, description="Ended slices too.")
    allocation: Ref | None = None
    user: Ref | None = None
    cluster: Ref | None = None


class ShowSlice(Operation[Slice]):
    """Show a slice of one's own projects."""

    route = Route("GET", "/v1/slices/{slice}")
    access = SIGNED_IN

    slice: Ref


class ChangeSlice(Operation[Slice]):
    access = SIGNED_IN

    slice: Ref
    reason: Text | None = None
    dry_run: bool = False


class RedeemSlice(ChangeSlice):
    """Redeem every ticket of a slice. For its user, and whoever manages the project."""

    route = Route("POST", "/v1/slices/{slice}/redeem")


class ExtendSlice(ChangeSlice):
    """Keep all of a slice for longer, or none. For its user, and whoever manages the project."""

    route = Route("POST", "/v1/slices/{slice}/extend")

    by: Duration | None = None
    end: When | None = Field(None, description="Instead of `by`.")


class ReleaseSlice(ChangeSlice):
    """Give back a slice, networks first. For its user, and whoever manages the project."""

    route = Route("POST", "/v1/slices/{slice}/release")
