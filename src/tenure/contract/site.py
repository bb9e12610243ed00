"""The site as a whole: its description, its journal and its health."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from tenure.contract.fields import (
    Line,
    Ref,
    Text,
    When,
)
from tenure.contract.operation import (
    ADMINISTRATORS,
    MAX_LARGE_BODY,
    SIGNED_IN,
    Listing,
    Operation,
    Reply,
    Route,
)
from tenure.contract.site_file import SiteDocument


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
