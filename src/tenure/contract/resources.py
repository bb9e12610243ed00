"""What clusters charge for, and at what rates. A resource is named `cluster/name`."""

from datetime import datetime

from pydantic import Field

from tenure.contract.fields import Id, Line, Money, Name, Ref, ServiceUnits, When
from tenure.contract.operation import (
    ADMINISTRATORS,
    SIGNED_IN,
    Input,
    Listing,
    Operation,
    Removed,
    Reply,
    Route,
)


class Resource(Reply):
    id: str
    name: str
    cluster: str | None
    type: str
    partition: str | None
    qos: str | None
    model: str | None
    rate: ServiceUnits | None = Field(description="SU per unit-hour, now.")


class Rate(Reply):
    id: str
    resource: str
    rate: ServiceUnits
    start: datetime | None
    end: datetime | None


class ResourceFields(Input):
    type: Line = Field(min_length=1, description="`cpu`, `gpu`, `memory`, `node`, `billing`…")
    partition: Line | None = Field(None, description="Only in this partition.")
    qos: Line | None = Field(None, description="Only for batch jobs with this QOS.")
    model: Line | None = Field(None, description="Only for devices of this model.")


class RateFields(Input):
    rate: Money = Field(description="SU per unit-hour; for memory and disk, per GiB-hour.")
    start: When | None = Field(None, description="When it begins.")
    end: When | None = Field(None, description="When it ends. A bare date is included.")


class AddResource(ResourceFields, Operation[Resource]):
    """Add something that a cluster charges for."""

    route = Route("POST", "/v1/resources", 201)
    access = ADMINISTRATORS

    name: Name
    id: Id | None = None
    cluster: Ref
    rate: Money | None = Field(None, description="Its first rate, which holds for all time.")


class ListResources(Listing[Resource]):
    """List resources and their present rates."""

    route = Route("GET", "/v1/resources")
    access = SIGNED_IN

    cluster: Ref | None = None


class ShowResource(Operation[Resource]):
    """Show a resource."""

    route = Route("GET", "/v1/resources/{resource:path}")
    access = SIGNED_IN

    resource: Ref


class ChangeResource(Operation[Resource]):
    """Rename a resource, or change what it covers while no open lease uses it."""

    route = Route("PATCH", "/v1/resources/{resource:path}")
    access = ADMINISTRATORS

    resource: Ref
    name: Name | None = None
    partition: Line | None = None
    qos: Line | None = None
    model: Line | None = None


class RemoveResource(Operation[Removed]):
    """Remove a resource that no grant, open lease or charge needs."""

    route = Route("DELETE", "/v1/resources/{resource:path}")
    access = ADMINISTRATORS

    resource: Ref


class AddRate(RateFields, Operation[Rate]):
    """Set a rate, by default from now on. Where rates overlap, the latest start wins."""

    route = Route("POST", "/v1/rates", 201)
    access = ADMINISTRATORS

    resource: Ref
    id: Id | None = None


class ListRates(Listing[Rate]):
    """List rates: past, present and to come."""

    route = Route("GET", "/v1/rates")
    access = SIGNED_IN

    resource: Ref | None = None


class RemoveRate(Operation[Removed]):
    """Remove a rate. Leases keep the rates known when they were granted."""

    route = Route("DELETE", "/v1/rates/{rate}")
    access = ADMINISTRATORS

    rate: Ref
