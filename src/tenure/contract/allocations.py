"""Allocations and their grants."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from tenure.contract.fields import (
    Count,
    Id,
    Line,
    Money,
    Name,
    Quantity,
    Ref,
    ServiceUnits,
    Status,
    Text,
    Units,
    When,
)
from tenure.contract.operation import (
    ADMINISTRATORS,
    SIGNED_IN,
    Access,
    Input,
    Listing,
    Operation,
    Removed,
    Reply,
    Role,
    Route,
)

AllocationState = Literal["upcoming", "active", "spent", "expired", "inactive"]


class Allocation(Reply):
    id: str
    name: str
    title: str | None
    project: str
    status: Status = Field(description="What an administrator has set.")
    state: AllocationState = Field(description="What follows from status, term and budget.")
    start: datetime | None
    end: datetime | None
    granted: ServiceUnits | None = Field(description="Null if the allocation is unmetered.")
    charged: ServiceUnits
    held: ServiceUnits
    available: ServiceUnits | None
    quota: dict[str, str] = Field(description="Its leaf in each quota tree.")
    max_priority: int
    cluster: str | None


class Grant(Reply):
    id: str
    allocation: str
    resource: str
    amount: Units
    minutes: int
    qos: str | None


class AllocationDetail(Allocation):
    grants: list[Grant]


class AllocationFields(Input):
    title: Line | None = Field(None, description="A title for people.")
    service_units: Money | None = Field(None, description="The whole budget; null is unmetered.")
    start: When | None = Field(None, description="When it begins.")
    end: When | None = Field(None, description="When it ends. A bare date is included.")
    status: Status = Field("active", description="Nothing new is granted unless it is active.")
    quota: dict[Name, Name] | None = Field(None, description="A leaf for each tree.")
    max_priority: Count | None = Field(
        None, description="The highest priority that its members may ask for; null is 0."
    )
    cluster: Ref | None = Field(
        None, description="Where its grants of resources that have no cluster apply."
    )


class Limits(Input):
    amount: Quantity = Field("0", description="How much at once; 0 is no limit.")
    minutes: Count = Field(0, description="Unit-minutes in all; 0 is no limit.")


class GrantFields(Limits):
    qos: Name | None = Field(None, description="The QOS that members' jobs get in Slurm.")


class AddAllocation(AllocationFields, Operation[AllocationDetail]):
    """Give a project an allocation."""

    route = Route("POST", "/v1/allocations", 201)
    access = ADMINISTRATORS

    name: Name | None = Field(None, description="Derived from the title if absent.")
    id: Id | None = None
    project: Ref


class ListAllocations(Listing[Allocation]):
    """List the allocations of one's own projects, or all for an administrator."""

    route = Route("GET", "/v1/allocations")
    access = SIGNED_IN

    project: Ref | None = None
    user: Ref | None = Field(None, description="Only those of which this user is a member.")
    ends_by: When | None = Field(None, description="Only those that end between now and then.")


class ShowAllocation(Operation[AllocationDetail]):
    """Show an allocation, its balance and its grants."""

    route = Route("GET", "/v1/allocations/{allocation}")
    access = Access(Role.MEMBER, of="allocation")

    allocation: Ref


class ChangeAllocation(AllocationFields, Operation[AllocationDetail]):
    """Change an allocation. A new budget is reached by a deposit or a withdrawal."""

    route = Route("PATCH", "/v1/allocations/{allocation}")
    access = ADMINISTRATORS

    allocation: Ref
    name: Name | None = None
    reason: Text | None = None


class RemoveAllocation(Operation[Removed]):
    """Remove an allocation that was never used."""

    route = Route("DELETE", "/v1/allocations/{allocation}")
    access = ADMINISTRATORS

    allocation: Ref


class AddGrant(GrantFields, Operation[Grant]):
    """Let an allocation use a resource."""

    route = Route("POST", "/v1/allocations/{allocation}/grants", 201)
    access = ADMINISTRATORS

    allocation: Ref
    resource: Ref


class ListGrants(Listing[Grant]):
    """List an allocation's grants."""

    route = Route("GET", "/v1/allocations/{allocation}/grants")
    access = Access(Role.MEMBER, of="allocation")

    allocation: Ref


class ShowGrant(Operation[Grant]):
    """Show a grant."""

    route = Route("GET", "/v1/allocations/{allocation}/grants/{resource:path}")
    access = Access(Role.MEMBER, of="allocation")

    allocation: Ref
    resource: Ref


class ChangeGrant(GrantFields, Operation[Grant]):
    """Change a grant's limits or QOS. Leases already granted are kept."""

    route = Route("PATCH", "/v1/allocations/{allocation}/grants/{resource:path}")
    access = ADMINISTRATORS

    allocation: Ref
    resource: Ref


class RemoveGrant(Operation[Removed]):
    """Withdraw a grant that no open lease uses."""

    route = Route("DELETE", "/v1/allocations/{allocation}/grants/{resource:path}")
    access = ADMINISTRATORS

    allocation: Ref
    resource: Ref
