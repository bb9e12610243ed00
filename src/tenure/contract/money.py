"""Moving money by hand, and the ledger that shows it."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tenure.contract.allocations import Allocation
from tenure.contract.fields import HostList, Line, Money, Ref, ServiceUnits, Several, Text, When
from tenure.contract.operation import ADMINISTRATORS, Access, Listing, Operation, Reply, Role, Route
from tenure.contract.usage import Job

MAX_REFUNDED = 20_000

EntryKind = Literal["deposit", "transfer", "charge", "refund", "correction"]


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("Say why. The ledger keeps the reason.")
    return text


Why = Annotated[Text, AfterValidator(_not_blank)]


class LedgerEntry(Reply):
    seq: int
    at: datetime = Field(description="When it was posted.")
    allocation: str
    kind: EntryKind
    amount: ServiceUnits = Field(
        description="Added to `granted` by a deposit or a transfer, and otherwise to `charged`."
    )
    start: datetime
    end: datetime
    user: str | None
    resource: str | None
    lease: str | None
    job: str | None = Field(description="If the entry is for just one.")
    jobs: int = Field(description="A user's jobs that are posted together share an entry.")
    reason: str | None


class Transferred(Reply):
    source: Allocation
    target: Allocation


class Refunded(Reply):
    amount: ServiceUnits
    jobs: list[Job] = Field(description="As they were before the refund.")
    already_refunded: int
    dry_run: bool


class ListLedger(Listing[LedgerEntry]):
    """List an allocation's entries, the newest first."""

    route = Route("GET", "/v1/allocations/{allocation}/ledger")
    access = Access(Role.MEMBER, of="allocation")

    allocation: Ref
    kind: EntryKind | None = None


class Deposit(Operation[Allocation]):
    """Add to a budget. A negative amount withdraws, but never what is charged or held."""

    route = Route("POST", "/v1/allocations/{allocation}/deposits", 201)
    access = ADMINISTRATORS

    allocation: Ref
    amount: Money
    reason: Text | None = None


class Transfer(Operation[Transferred]):
    """Move budget that is neither charged nor held from one allocation to another."""

    route = Route("POST", "/v1/transfers", 201)
    access = ADMINISTRATORS

    source: Ref
    target: Ref
    amount: Money
    reason: Text | None = None


class CorrectCharges(Operation[Allocation]):
    """Charge an allocation more, or with a negative amount less."""

    route = Route("POST", "/v1/allocations/{allocation}/corrections", 201)
    access = ADMINISTRATORS

    allocation: Ref
    amount: Money
    reason: Why
    user: Ref | None = Field(None, description="Whose cap it counts toward.")
    resource: Ref | None = None
    at: When | None = Field(None, description="For statements; now by default.")


class RefundJobs(Operation[Refunded]):
    """Give back, once, the whole charge of the jobs that meet every condition given."""

    route = Route("POST", "/v1/clusters/{cluster}/refunds", 201)
    access = ADMINISTRATORS

    cluster: Ref
    jobs: Several[Line] = Field([], max_length=10_000, description="Ids, such as `15` or `15_2`.")
    start: When | None = Field(None, description="With `end`: jobs that ran in this window.")
    end: When | None = None
    allocation: Ref | None = None
    state: Line | None = Field(None, description="Such as `NODE_FAIL`.")
    nodes: HostList | None = Field(None, description="Only jobs that used one of these.")
    reason: Why
    dry_run: bool = False
