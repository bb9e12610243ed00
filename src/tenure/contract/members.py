"""Who may use an allocation, and within what limits of their own."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from tenure.contract.allocations import Limits
from tenure.contract.fields import (
    Count,
    Email,
    Id,
    Line,
    Money,
    Ref,
    ServiceUnits,
    Status,
    Units,
    When,
)
from tenure.contract.operation import (
    Access,
    Input,
    Listing,
    Operation,
    Removed,
    Reply,
    Role,
    Route,
)

MAX_PEOPLE = 2000

_MANAGERS = Access(Role.MANAGER, of="allocation")
_MEMBERS = Access(Role.MEMBER, of="allocation")
_MEMBER_PATH = "/v1/allocations/{allocation}/members/{user}"


class Override(Reply):
    id: str
    resource: str
    amount: Units
    minutes: int


class Member(Reply):
    id: str
    allocation: str
    user: str
    status: Status
    start: datetime | None
    end: datetime | None
    cap: ServiceUnits | None
    overrides: list[Override]


class ImportedMember(Reply):
    row: int
    user: str
    outcome: Literal["added", "changed", "unchanged"]
    new_user: bool


class ImportedMembers(Reply):
    allocation: str
    members: list[ImportedMember]
    dry_run: bool


class ListedPerson(Input):
    row: Count = Field(description="Where in the list, for messages.")
    login: Line | None = None
    email: Email | None = None
    name: Line | None = None


class MemberFields(Input):
    status: Status = Field("active", description="Nothing new is granted unless it is active.")
    start: When | None = Field(None, description="When the membership begins.")
    end: When | None = Field(None, description="When it ends. A bare date is included.")
    cap: Money | None = Field(None, description="The most that this member may spend and hold.")


class AddMember(MemberFields, Operation[Member]):
    """Let a user use an allocation."""

    route = Route("POST", "/v1/allocations/{allocation}/members", 201)
    access = _MANAGERS

    allocation: Ref
    user: Ref
    id: Id | None = None


class ImportMembers(Operation[ImportedMembers]):
    """Make everyone on a class list a member, wholly or not at all."""

    route = Route("POST", "/v1/allocations/{allocation}/member-imports", max_body=8 << 20)
    access = _MANAGERS

    allocation: Ref
    people: list[ListedPerson] = Field(min_length=1, max_length=MAX_PEOPLE)
    cap: Money | None = Field(None, description="For everyone listed, even if already a member.")
    end: When | None = Field(None, description="Likewise.")
    add_users: bool = Field(
        False, description="Add those who are no users yet. Administrators only."
    )
    dry_run: bool = False


class ListMembers(Listing[Member]):
    """List an allocation's members."""

    route = Route("GET", "/v1/allocations/{allocation}/members")
    access = _MEMBERS

    allocation: Ref


class ShowMember(Operation[Member]):
    """Show a member."""

    route = Route("GET", _MEMBER_PATH)
    access = _MEMBERS

    allocation: Ref
    user: Ref


class ChangeMember(MemberFields, Operation[Member]):
    """Change a member's status, dates or cap. Leases already granted are kept."""

    route = Route("PATCH", _MEMBER_PATH)
    access = _MANAGERS

    allocation: Ref
    user: Ref


class RemoveMember(Operation[Removed]):
    """Take a user who has no open lease off an allocation."""

    route = Route("DELETE", _MEMBER_PATH)
    access = _MANAGERS

    allocation: Ref
    user: Ref


class SetOverride(Limits, Operation[Member]):
    """Narrow a grant for one member."""

    route = Route("PUT", _MEMBER_PATH + "/overrides/{resource:path}")
    access = _MANAGERS

    allocation: Ref
    user: Ref
    resource: Ref
    id: Id | None = None


class RemoveOverride(Operation[Member]):
    """Give a member the whole of a grant again."""

    route = Route("DELETE", _MEMBER_PATH + "/overrides/{resource:path}")
    access = _MANAGERS

    allocation: Ref
    user: Ref
    resource: Ref
