"""A cluster's rules for booking."""

from typing import Annotated

from pydantic import Field

from tenure.contract.fields import Count, Duration, Line, Quantity, Ref, Several, Text
from tenure.contract.operation import ADMINISTRATORS, SIGNED_IN, Input, Operation, Reply, Route


class BookingFields(Input):
    open: bool = Field(True, description="If false, nobody may lease.")
    partitions: Annotated[Several[Line], Field(min_length=1)] | None = Field(
        None, description="Those that may be booked."
    )
    notice: Duration | None = Field(None, description="How long ahead a lease must be asked for.")
    horizon: Duration | None = Field(None, description="How far ahead a lease may end.")
    length: Duration | None = Field(None, description="The longest term, with extensions.")
    leases_per_user: Count | None = Field(None, description="How many one user may have open.")
    share: Annotated[Count, Field(le=100)] | None = Field(
        None, description="The percentage of the bookable nodes that may be booked at once."
    )
    approval_above: dict[Line, Quantity] | None = Field(
        None, description="By type, such as `nodes` or `gpus`: a larger lease must be approved."
    )


class Booking(Reply):
    """A rule that is null forbids nothing."""

    cluster: str
    open: bool
    partitions: list[str] | None
    notice: str | None
    horizon: str | None
    length: str | None
    leases_per_user: int | None
    share: int | None
    approval_above: dict[str, str] | None
    restricted_partitions: list[str] = Field(description="A lease there needs a grant for it.")


class ShowBooking(Operation[Booking]):
    """Show a cluster's rules for booking."""

    route = Route("GET", "/v1/clusters/{cluster}/booking")
    access = SIGNED_IN

    cluster: Ref


class ChangeBooking(BookingFields, Operation[Booking]):
    """Change a cluster's rules for booking. Leases already granted are kept."""

    route = Route("PATCH", "/v1/clusters/{cluster}/booking")
    access = ADMINISTRATORS

    cluster: Ref
    restricted_partitions: Several[Line] | None = None
    reason: Text | None = None
