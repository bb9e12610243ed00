"""What Custos's clients send, in the spellings of May 2026 and of July 2026."""

import re
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from tenure.contract.fields import Count, Email, Id, Line, Name, Ref, Text
from tenure.contract.operation import Input
from tenure.core.refusal import quoted

# Go's zero value.
NO_TIME = "0001-01-01T00:00:00Z"

_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.ASCII)


def _time(text: str) -> str:
    if not _RFC_3339.fullmatch(text):
        raise ValueError(f"{quoted(text)} is not a time such as 2027-03-01T09:00:00Z.")
    return text


Time = Annotated[Line, AfterValidator(_time)]
Number = Annotated[float, Field(ge=0, le=10**12, allow_inf_nan=False)]


class Body(Input):
    """Any field may be absent. Each collection says which a new record needs."""

    model_config = ConfigDict(strict=True, coerce_numbers_to_str=False)

    id: Id | None = None

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_values(cls, document: dict[str, object]) -> dict[str, object]:
        return {
            key: value
            for key, value in document.items()
            if value not in ("", None, NO_TIME) or key not in cls.__pydantic_fields__
        }


class _Term(Body):
    start_time: Time | None = None
    end_time: Time | None = None


class Organization(Body):
    name: Line = ""
    originated_id: Line | None = None


class User(Body):
    email: Email = ""
    organization_id: Ref = ""
    first_name: Line = ""
    middle_name: Line = ""
    last_name: Line = ""
    status: Line = "ACTIVE"
    type: Line = ""


class Project(Body):
    title: Line = ""
    project_pi_id: Ref = ""
    origination: Line = ""
    originated_id: Line | None = None
    created_time: Time | None = None
    status: Line = ""


class Cluster(Body):
    name: Line = ""


class Login(Body):
    compute_cluster_id: Ref = ""
    user_id: Ref = ""
    local_username: Name = ""


class Allocation(_Term):
    name: Line = ""
    project_id: Ref = ""
    compute_cluster_id: Ref = ""
    status: Line = "ACTIVE"
    initial_su_amount: Count = 0


class Resource(Body):
    name: Line = ""
    resource_type: Line = ""
    resource_amount: Count = 0
    compute_cluster_id: Ref | None = None


class Rate(_Term):
    compute_allocation_resource_id: Ref = ""
    rate: Number = 0


class Mapping(Body):
    compute_allocation_id: Ref = ""
    compute_allocation_resource_id: Ref = ""
    resource_amount: Count = 0
    resource_time: Count = 0


class Membership(_Term):
    compute_allocation_id: Ref = ""
    user_id: Ref = ""
    membership_status: Line = ""
    # Replies carry these, so a client may well send them back. They are ignored.
    role: Line = ""
    display_name: Line = ""
    email: Line = ""


class MembershipStatus(Body):
    membership_status: Line


class Override(Body):
    compute_allocation_membership_id: Ref = ""
    compute_allocation_resource_id: Ref = ""
    overridden_resource_amount: Count | None = None
    override_resource_amount: Count | None = None
    override_resource_time: Count | None = None


class Usage(Body):
    compute_allocation_id: Ref = ""
    compute_allocation_resource_id: Ref | None = None
    user_id: Line | None = None
    job_id: Line | None = None
    used_raw_amount: Number = 0
    used_su_amount: Number = 0
    last_updated: Time | None = None


class Diff(Body):
    compute_allocation_id: Ref = ""
    diff_type: Line = ""
    status: Line = ""
    new_su_amount: Count = 0
    description: Text | None = None
    timestamp: Time | None = None


class ChangeRequest(Body):
    compute_allocation_id: Ref = ""
    requester_id: Line = ""
    requested_su_amount: Count = 0
    requested_status: Line = ""
    reason: Text | None = None
    change_status: Line = ""
    approver_id: Line = ""
    timestamp: Time | None = None


class Event(Body):
    compute_allocation_change_request_id: Ref = ""
    event_type: Line = ""
    description: Text | None = None
    timestamp: Time | None = None
