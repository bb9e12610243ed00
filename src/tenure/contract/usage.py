"""Batch jobs, the Slurm accounts that pay for them, and usage that is posted directly."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from tenure.contract.fields import Id, Line, Money, Ref, ServiceUnits, Text, Units, When
from tenure.contract.operation import (
    ADMINISTRATORS,
    SIGNED_IN,
    Access,
    Listing,
    Operation,
    Removed,
    Reply,
    Role,
    Route,
)

MAX_RUNS = 10_000

_ACCOUNT_PATH = "/v1/clusters/{cluster}/accounts/{account:path}"
_PRINTABLE = r"^[^\x00-\x1f\x7f-\x9f]*$"

# The database of a million jobs is filled through these, so none of them calls back into Python.
_Word = Annotated[str, Field(max_length=255, pattern=_PRINTABLE)]
_JobId = Annotated[str, Field(min_length=1, max_length=255, pattern=_PRINTABLE)]
_Time = Annotated[int, Field(ge=0, le=10**11)] | None
_Seconds = Annotated[int, Field(ge=0, le=10**11)]
_Amounts = dict[_Word, Annotated[int, Field(ge=0)]]
Run = Annotated[
    tuple[
        _JobId,
        _JobId,
        _Time,
        _Time,
        _Time,
        _Seconds,
        _Word,
        _Word,
        _Word,
        _Word,
        _Word,
        _Word,
        _Word,
        Annotated[str, Field(pattern=_PRINTABLE)],
        _Seconds | None,
        _Amounts,
        dict[_Word, _Amounts],
    ],
    Field(
        description="JobIDRaw, JobID, Submit, Start, End, ElapsedRaw, State, Cluster, Account, "
        "User, Partition, QOS, Reservation, NodeList, the time limit, the amounts by type (CPU in "
        "thousandths, memory in bytes) and the counts by type and model. Times are in seconds. "
        "What is not known is null, or empty text."
    ),
]


class RecordedJobs(Reply):
    new: int = Field(description="Runs that were not recorded before.")
    updated: int = Field(description="Reports that changed a recorded run or its charge.")
    unmatched: int = Field(description="Reports whose account is unknown.")
    unknown_accounts: dict[str, int] = Field(description="Those reports, by account.")
    before_start: int = Field(description="Reports from before their allocation began.")
    unpriced: int = Field(description="Reports that no resource of the cluster covers.")
    in_future: int = Field(description="Reports that end after now. They are charged as given.")
    other_clusters: dict[str, int] = Field(description="Reports left out, by their cluster.")
    too_large: list[str] = Field(description="Jobs left out, since no real job uses as much.")
    charged: ServiceUnits = Field(description="What this added to the ledger.")


class Job(Reply):
    """One run of a batch job."""

    id: str
    label: str = Field(description="Slurm's JobID, such as `15_2`.")
    cluster: str
    account: str
    allocation: str | None = Field(description="Null while the account is unknown.")
    user: str | None = Field(description="The user's name, or else the login.")
    state: str | None
    partition: str | None
    nodes: list[str] = Field(description="Empty if they were not reported, or cut short.")
    amounts: dict[str, Units] = Field(description="What it was given, by type.")
    start: datetime | None
    end: datetime | None
    seconds: int
    charged: ServiceUnits = Field(description="After any refund.")
    held: ServiceUnits
    refunded: bool


class Account(Reply):
    cluster: str
    account: str
    allocation: str


class MappedAccount(Account):
    jobs: int = Field(description="Jobs that were waiting, and now have the allocation.")
    charged: ServiceUnits
    waiting: int = Field(description="Jobs left. Repeat the request until there are none.")


class UnknownAccount(Reply):
    cluster: str
    account: str
    jobs: int


class Usage(Reply):
    id: str
    allocation: str
    user: str | None = Field(description="As it was given.")
    job: str | None
    resource: str | None
    raw_amount: ServiceUnits
    amount: ServiceUnits
    at: datetime


class UsageTotal(Reply):
    charged: ServiceUnits


class RecordJobs(Operation[RecordedJobs]):
    """Record runs of batch jobs, and charge whatever of them was not charged before."""

    route = Route("POST", "/v1/clusters/{cluster}/jobs", max_body=64 << 20, internal=True)
    access = ADMINISTRATORS

    cluster: Ref
    runs: list[Run] = Field(max_length=MAX_RUNS)
    dry_run: bool = False
    earlier: list[Run] = Field(
        [],
        max_length=5 * MAX_RUNS,
        description="For a dry run in several requests: what those before said of these jobs.",
    )


class ListJobs(Listing[Job]):
    """List the jobs of one's own projects, the last recorded first."""

    route = Route("GET", "/v1/jobs")
    access = SIGNED_IN

    cluster: Ref | None = None
    allocation: Ref | None = None
    user: Line | None = Field(None, description="A user, or a login.")
    job: Line | None = Field(None, description="An id, such as `15` or `15_2`.")
    unmatched: bool = Field(False, description="Only those whose account is unknown.")
    start: When | None = Field(None, description="Only those that ran after this.")
    end: When | None = Field(None, description="Only those that ran before this.")


class MapAccount(Operation[MappedAccount]):
    """Charge a Slurm account's jobs to an allocation: those that wait, and those to come."""

    route = Route("PUT", _ACCOUNT_PATH)
    access = ADMINISTRATORS

    cluster: Ref
    account: Annotated[Line, Field(min_length=1)]
    allocation: Ref


class UnmapAccount(Operation[Removed]):
    """Forget a mapping. Jobs that are recorded keep their allocation."""

    route = Route("DELETE", _ACCOUNT_PATH)
    access = ADMINISTRATORS

    cluster: Ref
    account: Line


class ListAccounts(Listing[Account]):
    """List the accounts that are mapped. Any other pays from the allocation of its name."""

    route = Route("GET", "/v1/accounts")
    access = SIGNED_IN

    cluster: Ref | None = None


class ListUnknownAccounts(Listing[UnknownAccount]):
    """List the accounts whose jobs wait for an allocation."""

    route = Route("GET", "/v1/unknown-accounts")
    access = ADMINISTRATORS

    cluster: Ref | None = None


class PostUsage(Operation[Usage]):
    """Charge usage as given. Posted again for a job, it replaces what was posted before."""

    route = Route("POST", "/v1/allocations/{allocation}/usages", 201)
    access = ADMINISTRATORS

    allocation: Ref
    id: Id | None = None
    user: Line | None = Field(None, description="A user, or any other text.")
    job: Line | None = None
    resource: Ref | None = None
    raw_amount: Line = Field("0", description="In the sender's own unit, to a millionth.")
    amount: Money = "0"
    at: When | None = None


class ShowUsage(Operation[Usage]):
    """Show usage that was posted."""

    route = Route("GET", "/v1/usages/{usage}")
    access = SIGNED_IN

    usage: Ref


class ListUsages(Listing[Usage]):
    """List the usage posted to one's own projects."""

    route = Route("GET", "/v1/usages")
    access = SIGNED_IN

    allocation: Ref | None = None
    user: Line | None = None


class RemoveUsage(Operation[Removed]):
    """Take back usage that was posted, with an entry that reverses its charge."""

    route = Route("DELETE", "/v1/usages/{usage}")
    access = ADMINISTRATORS

    usage: Ref
    reason: Text | None = None


class TotalUsage(Operation[UsageTotal]):
    """Add up an allocation's charges of every kind: leases, jobs and posted usage."""

    route = Route("GET", "/v1/allocations/{allocation}/usages/total", internal=True)
    access = Access(Role.MEMBER, of="allocation")

    allocation: Ref
    user: Line | None = Field(None, description="Only those of this user, login or other text.")
