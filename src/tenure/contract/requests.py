"""What PIs ask for, and what administrators decide."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tenure.contract.fields import Line, Money, Name, Ref, ServiceUnits, Status, Text, When
from tenure.contract.leases import LeaseFields
from tenure.contract.operation import (
    ADMINISTRATORS,
    SIGNED_IN,
    Access,
    Listing,
    Operation,
    Reply,
    Role,
    Route,
)

RequestState = Literal["pending", "approved", "denied", "withdrawn"]


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("Say why.")
    return text


_Reason = Annotated[Text, AfterValidator(_not_blank)]
_Resources = Annotated[list[Ref], Field(max_length=100)]


class Request(Reply):
    id: str
    kind: Literal["new", "change", "lease"]
    state: RequestState
    project: str
    allocation: str | None = Field(description="Of a new one, the name asked for until approval.")
    requester: str
    created: datetime
    reason: str | None
    service_units: ServiceUnits | None = Field(description="The whole budget asked for.")
    more: ServiceUnits | None = Field(description="What is asked for on top of the budget.")
    start: datetime | None
    end: datetime | None
    status: Status | None = Field(description="Only Custos's change requests ask for one.")
    resources: list[str]
    asks: str | None = Field(description="Of a request for a lease: the size, term and price.")
    lease: str | None = Field(description="The lease that its approval granted.")
    granted: ServiceUnits | None = Field(
        description="The allocation's budget now; until there is one, the project's budgets."
    )
    charged: ServiceUnits = Field(description="Past use, likewise.")
    decided: datetime | None
    decider: str | None
    decision_reason: str | None
    approved_service_units: ServiceUnits | None = Field(
        description="What was approved of `service_units` or `more`."
    )
    approved_end: datetime | None


class RequestAllocation(Operation[Request]):
    """Ask for a new allocation."""

    route = Route("POST", "/v1/projects/{project}/requests", 201)
    access = Access(Role.MANAGER, of="project")

    project: Ref
    name: Name
    title: Line | None = None
    service_units: Money
    start: When | None = None
    end: When | None = None
    resources: _Resources = Field([], description="Each is granted without limits.")
    reason: _Reason


class RequestChange(Operation[Request]):
    """Ask for more service units, a later end, or both. Asking changes nothing."""

    route = Route("POST", "/v1/allocations/{allocation}/requests", 201)
    access = Access(Role.MANAGER, of="allocation")

    allocation: Ref
    more: Money | None = Field(None, description="Added to whatever the budget is by then.")
    end: When | None = None
    reason: _Reason


class RequestLease(LeaseFields, Operation[Request]):
    """Ask for a lease that needs approval. It holds nothing until then."""

    route = Route("POST", "/v1/requests/leases", 201)
    access = SIGNED_IN

    reason: _Reason


class ListRequests(Listing[Request]):
    """List the requests of one's own projects, or all for an administrator."""

    route = Route("GET", "/v1/requests")
    access = SIGNED_IN

    state: RequestState | None = None
    order: Literal["oldest", "newest"] = "oldest"
    project: Ref | None = None
    allocation: Ref | None = None


class ShowRequest(Operation[Request]):
    """Show a request of one of one's projects."""

    route = Route("GET", "/v1/requests/{request}")
    access = SIGNED_IN

    request: Ref


class ApproveRequest(Operation[Request]):
    """Approve a request, whole or trimmed. It takes effect at once."""

    route = Route("POST", "/v1/requests/{request}/approve")
    access = ADMINISTRATORS

    request: Ref
    service_units: Money | None = Field(None, description="Less than was asked for.")
    end: When | None = Field(None, description="Earlier than was asked for.")
    name: Name | None = Field(None, description="Another name for a new allocation.")
    reason: _Reason | None = Field(None, description="Required if it is trimmed.")


class DenyRequest(Operation[Request]):
    """Deny a request."""

    route = Route("POST", "/v1/requests/{request}/deny")
    access = ADMINISTRATORS

    request: Ref
    reason: _Reason


class WithdrawRequest(Operation[Request]):
    """Take back a pending request: one's own, or of a project that one manages."""

    route = Route("POST", "/v1/requests/{request}/withdraw")
    access = SIGNED_IN

    request: Ref
    reason: Text | None = None
