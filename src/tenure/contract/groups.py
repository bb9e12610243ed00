"""Membership, for the scripts that keep a site's Unix or LDAP groups."""

from pydantic import Field

from tenure.contract.allocations import AllocationState
from tenure.contract.fields import Ref
from tenure.contract.operation import ADMINISTRATORS, Listing, Reply, Route


class MemberGroup(Reply):
    allocation: str
    project: str
    state: AllocationState
    logins: list[str] = Field(description="Sorted. Empty unless the state is active or spent.")


class ListMemberGroups(Listing[MemberGroup]):
    """List every allocation with the logins of those who are its members now."""

    route = Route("GET", "/v1/member-groups")
    access = ADMINISTRATORS

    cluster: Ref | None = Field(None, description="Whose logins to give. Otherwise users' names.")
    project: Ref | None = None
