"""Maintenance: times in which nodes are given to no new lease."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from tenure.contract.fields import (
    EMPTY_LIST,
    Duration,
    HostList,
    Ref,
    Several,
    Text,
    VertexPath,
    When,
)
from tenure.contract.operation import (
    ADMINISTRATORS,
    SIGNED_IN,
    Listing,
    Operation,
    Removed,
    Reply,
    Route,
)

_Exempt = Annotated[Several[Ref], Field(max_length=1000), EMPTY_LIST]


class Maintenance(Reply):
    id: str | None = Field(description="Null in the answer to a dry run of a new window.")
    cluster: str
    nodes: list[str] | None = Field(description="Null for the whole cluster.")
    start: datetime
    end: datetime | None = Field(description="Null if it lasts until it is removed.")
    reason: str | None
    exempt_allocations: list[str] = Field(description="Only administrators are shown these.")
    exempt_users: list[str]


class LeaseInWindow(Reply):
    lease: str
    allocation: str
    user: str | None
    outcome: Literal["moved", "stays", "exempt"]
    message: str


class MaintenanceChange(Maintenance):
    """The window afterwards, and what it does to leases."""

    affected: list[LeaseInWindow]
    dry_run: bool


class SetMaintenance(Operation[MaintenanceChange]):
    access = ADMINISTRATORS

    start: When = "now"
    end: When | None = None
    duration: Duration | None = Field(None, description="Instead of `end`.")
    exempt_allocations: _Exempt = []
    exempt_users: _Exempt = []
    reason: Text | None = Field(None, description="Everyone can read it.")
    dry_run: bool = False


class AddMaintenance(SetMaintenance):
    """Close nodes for a time. Leases that have not begun are moved where they can be."""

    route = Route("POST", "/v1/maintenance", 201)

    cluster: Ref
    nodes: Several[HostList] | None = Field(None, min_length=1)
    resources: Several[VertexPath] | None = Field(
        None, min_length=1, description="Racks or switches. With no nodes either, the cluster."
    )


class ChangeMaintenance(SetMaintenance):
    """Change a window's times, exemptions or reason."""

    route = Route("PATCH", "/v1/maintenance/{window}")

    window: Ref


class ListMaintenance(Listing[Maintenance]):
    """List present and coming maintenance."""

    route = Route("GET", "/v1/maintenance")
    access = SIGNED_IN

    cluster: Ref | None = None
    all: bool = Field(False, description="Past windows too.")


class RemoveMaintenance(Operation[Removed]):
    """Call a window off, or end it now. Leases that were moved stay where they are."""

    route = Route("DELETE", "/v1/maintenance/{window}")
    access = ADMINISTRATORS

    window: Ref
