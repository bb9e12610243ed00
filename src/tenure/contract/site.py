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
    name: Name
    rate: Money | None = None
    rates: list[RateFields] | None = None


class ClusterEntry(Input):
    name: Name
    timezone: Line | None = None
    nodes: list[dict[str, Any]] | None = None
    partitions: dict[Line, str] | None = None
    default_partition: Line | None = None
    graph: dict[str, Any] | None = None
    pools: list[dict[str, Any]] | None = None
    resources: Annotated[list[ResourceEntry], EMPTY_LIST] = []
    connector: ConnectorSettings | None = None
    booking: BookingFields | None = None
    restricted_partitions: Annotated[Several[Line], EMPTY_LIST] = []


class UserEntry(UserFields):
    name: Name


class MemberEntry(MemberFields):
    user: Ref
    overrides: LimitsByResource = {}


class AllocationEntry(AllocationFields):
    name: Name
    grants: Annotated[dict[Ref, Annotated[GrantFields, EMPTY_MAP]], EMPTY_MAP] = {}
    members: Annotated[list[Annotated[MemberEntry, _short_for("user")]], EMPTY_LIST] = []


class ProjectEntry(Input):
    name: Name
    title: Line | None = None
    pi: Ref
    managers: Annotated[Several[Ref], EMPTY_LIST] = []
    allocations: Annotated[list[AllocationEntry], EMPTY_LIST] = []


class SiteDocument(Input):
    timezone: Line | None = None
    portal: PortalSettings | None = None
    mail: MailSettings | None = None
    clusters: Annotated[list[ClusterEntry], EMPTY_LIST] = []
    resources: Annotated[list[ResourceEntry], EMPTY_LIST] = Field(
        [], description="Those with no cluster, which take that of each allocation."
    )
    users: Annotated[list[Annotated[UserEntry, _short_for("name")]], EMPTY_LIST] = []
    quota: Annotated[dict[Name, QuotaEntry], EMPTY_MAP] = {}
    projects: Annotated[list[ProjectEntry], EMPTY_LIST] = []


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
