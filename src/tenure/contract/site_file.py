"""The keys of a site file."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from tenure.contract.allocations import AllocationFields, GrantFields, Limits
from tenure.contract.booking import BookingFields
from tenure.contract.connectors import ConnectorSettings
from tenure.contract.fields import (
    EMPTY_LIST,
    EMPTY_MAP,
    Line,
    Money,
    Name,
    Ref,
    Several,
)
from tenure.contract.members import MemberFields
from tenure.contract.operation import (
    Input,
)
from tenure.contract.quota import QuotaEntry
from tenure.contract.resources import RateFields, ResourceFields
from tenure.contract.settings import MailSettings, PortalSettings
from tenure.contract.users import UserFields


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: value if isinstance(value, dict) else {key: value})


LimitsByResource = Annotated[dict[Ref, Annotated[Limits, EMPTY_MAP]], EMPTY_MAP]


class ResourceEntry(ResourceFields):
    name: Name = Field(description="A grant calls it `CLUSTER/NAME`.")
    rate: Money | None = Field(
        None, description="Per unit-hour. The first holds for all time; a changed one starts now."
    )
    rates: list[RateFields] | None = Field(
        None, description="Rates with dates. Where they overlap, the latest start wins."
    )


class ClusterEntry(Input):
    name: Name = Field(description="What commands call it.")
    timezone: Line | None = Field(None, description="Of its accounting records, if not the site's.")
    nodes: list[dict[str, Any]] | None = Field(None, description="Groups of like nodes.")
    partitions: dict[Line, str] | None = Field(
        None, description="Each one's nodes, as a host list."
    )
    default_partition: Line | None = Field(None, description="For a lease that names none.")
    graph: dict[str, Any] | None = Field(
        None, description="Instead of `nodes`: richer hardware, as `export` prints it."
    )
    pools: list[dict[str, Any]] | None = Field(
        None, description="Of VLAN tags, subnets and addresses."
    )
    resources: Annotated[list[ResourceEntry], EMPTY_LIST] = Field(
        [], description="What it charges for."
    )
    connector: ConnectorSettings | None = Field(
        None, description="Without one, leases start and end by the clock alone."
    )
    booking: BookingFields | None = Field(None, description="What may be leased, and when.")
    restricted_partitions: Annotated[Several[Line], EMPTY_LIST] = Field(
        [], description="A lease in one of these needs a grant for it."
    )


class UserEntry(UserFields):
    name: Name = Field(description="What commands call them.")


class MemberEntry(MemberFields):
    user: Ref = Field(description="Who it is.")
    overrides: LimitsByResource = Field(
        {}, description="By `CLUSTER/RESOURCE`: limits narrower than the grant's."
    )


class AllocationEntry(AllocationFields):
    name: Name = Field(description="Also its Slurm account, unless one is mapped.")
    grants: Annotated[dict[Ref, Annotated[GrantFields, EMPTY_MAP]], EMPTY_MAP] = Field(
        {}, description="What it may use, by `CLUSTER/RESOURCE`."
    )
    members: Annotated[list[Annotated[MemberEntry, _short_for("user")]], EMPTY_LIST] = Field(
        [], description="Who may use it."
    )


class ProjectEntry(Input):
    name: Name = Field(description="What commands call it.")
    title: Line | None = Field(None, description="A title for people.")
    pi: Ref = Field(description="The user who is its principal investigator.")
    managers: Annotated[Several[Ref], EMPTY_LIST] = Field(
        [], description="Users who run it with the PI."
    )
    allocations: Annotated[list[AllocationEntry], EMPTY_LIST] = Field(
        [], description="Its budgets."
    )


class SiteDocument(Input):
    timezone: Line | None = Field(
        None, description="In which people type and read times; by default UTC."
    )
    portal: PortalSettings | None = Field(
        None, description="The portal's address, and how people sign in."
    )
    mail: MailSettings | None = Field(None, description="The mail server through which notices go.")
    clusters: Annotated[list[ClusterEntry], EMPTY_LIST] = Field(
        [], description="Hardware, its prices and its connectors."
    )
    resources: Annotated[list[ResourceEntry], EMPTY_LIST] = Field(
        [], description="Those with no cluster, which take that of each allocation."
    )
    users: Annotated[list[Annotated[UserEntry, _short_for("name")]], EMPTY_LIST] = Field(
        [], description="People."
    )
    quota: Annotated[dict[Name, QuotaEntry], EMPTY_MAP] = Field(
        {}, description="Each tree's root, by the tree's name."
    )
    projects: Annotated[list[ProjectEntry], EMPTY_LIST] = Field(
        [], description="Projects, with their allocations."
    )
