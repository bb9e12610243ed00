"""The site as a whole: its description, its journal and its health."""

from datetime import datetime
from typing import Annotated, Any, Literal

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
    Text,
    When,
)
from tenure.contract.members import MemberFields
from tenure.contract.operation import (
    ADMINISTRATORS,
    MAX_LARGE_BODY,
    SIGNED_IN,
    Input,
    Listing,
    Operation,
    Reply,
    Route,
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


class Change(Reply):
    action: str = Field(description="Such as `user.add` or `lease.release`.")
    subject: str
    details: dict[str, Any]


class Changes(Reply):
    changes: list[Change]
    over_quota: list[str] = Field(description="Leases that this change leaves over quota.")
    warnings: list[str]
    dry_run: bool


class Export(Reply):
    site: dict[str, Any]


class JournalEntry(Change):
    seq: int
    at: datetime
    actor: str
    reason: str | None


class SiteCheck(Reply):
    ok: bool
    problems: list[str]


class ApplySite(Operation[Changes]):
    """Make the site match a description, wholly or not at all."""

    route = Route("POST", "/v1/site/apply", max_body=MAX_LARGE_BODY)
    access = ADMINISTRATORS

    site: SiteDocument
    prune: bool = Field(False, description="Also remove what the description leaves out.")
    reason: Text | None = None
    dry_run: bool = False


class ExportSite(Operation[Export]):
    """Describe the site in the form that `apply` takes."""

    route = Route("GET", "/v1/site")
    access = ADMINISTRATORS


class CheckSite(Operation[SiteCheck]):
    """Recount hardware, money and the journal from the tables."""

    route = Route("GET", "/v1/check")
    access = ADMINISTRATORS


class ListJournal(Listing[JournalEntry]):
    """List what changed in one's own projects, or anywhere for an administrator."""

    route = Route("GET", "/v1/journal")
    access = SIGNED_IN

    order: Literal["oldest", "newest"] = "oldest"
    start: When | None = None
    end: When | None = None
    action: Line | None = Field(
        None, description="Such as `lease.extend`, or `lease` for all such."
    )
    actor: Ref | None = None
    project: Ref | None = None
    allocation: Ref | None = None
    cluster: Ref | None = None
    lease: Ref | None = None
