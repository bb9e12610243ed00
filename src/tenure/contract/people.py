"""The people of an allocation as its PI sees them, and what to do when one leaves."""

from typing import Literal

from pydantic import Field

from tenure.contract.fields import Line, Ref, ServiceUnits, Text
from tenure.contract.members import Member
from tenure.contract.operation import Access, Listing, Operation, Reply, Role, Route


class Person(Member):
    full_name: str | None
    email: str | None
    role: Literal["pi", "manager", "member"]
    committed: ServiceUnits = Field(description="What counts toward the cap: charged or held.")


class Departure(Reply):
    project: str
    allocation: str | None = Field(description="Null for a role in the project itself.")
    outcome: Literal["removed", "made_inactive", "still_pi"] = Field(
        description="A member with an open lease is made inactive, and keeps the lease."
    )


class Departures(Reply):
    user: str
    departures: list[Departure]
    dry_run: bool


class ListPeople(Listing[Person]):
    """List an allocation's members, with their names, roles and spending."""

    route = Route("GET", "/v1/allocations/{allocation}/people", internal=True)
    access = Access(Role.MEMBER, of="allocation")

    allocation: Ref
    user: Ref | None = None
    search: Line | None = Field(None, description="Part of a name or an email address.")


class RemoveLeaver(Operation[Departures]):
    """Take a user out of every project that the caller manages, at once. History is kept."""

    route = Route("POST", "/v1/users/{user}/leave", internal=True)
    access = Access(Role.MEMBER, of="user")

    user: Ref
    reason: Text | None = None
    dry_run: bool = False
