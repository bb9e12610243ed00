"""Balances, summaries of usage, and statements."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from tenure.contract.allocations import AllocationState
from tenure.contract.fields import Line, Ref, ServiceUnits, When
from tenure.contract.money import EntryKind
from tenure.contract.operation import (
    SIGNED_IN,
    Access,
    Input,
    Listing,
    Operation,
    Reply,
    Role,
    Route,
)

Grouping = Literal["member", "resource", "month", "allocation"]

_MEMBERS = Access(Role.MEMBER, of="allocation")


class Balance(Reply):
    allocation: str
    title: str | None
    project: str
    state: AllocationState
    granted: ServiceUnits | None = Field(description="Null if the allocation is unmetered.")
    charged: ServiceUnits
    held: ServiceUnits
    available: ServiceUnits | None
    per_day: ServiceUnits = Field(description="The pace of charges over the last 30 days.")
    runs_out: datetime | None = Field(description="At that pace; null if never, or if it has.")
    end: datetime | None


class UsageRow(Reply):
    name: str | None = Field(description="Null for charges that have no member or no resource.")
    charged: ServiceUnits = Field(description="After refunds and corrections.")
    hours: dict[str, float] = Field(description="Unit-hours by type, such as CPU-hours.")


class UsageSummary(Reply):
    by: Grouping
    start: datetime | None
    end: datetime | None
    charged: ServiceUnits
    rows: list[UsageRow]


class StatementLine(Reply):
    kind: EntryKind
    user: str | None = Field(description="The user's name, or else the login.")
    resource: str | None
    hours: float | None = Field(description="Unit-hours of the resource.")
    amount: ServiceUnits
    reason: str | None


class Statement(Reply):
    """Always `opening + deposits - charges = closing`. Holds are no part of it."""

    allocation: str
    project: str
    start: datetime
    end: datetime
    opening: ServiceUnits | None = Field(description="Null if the allocation is unmetered.")
    deposits: ServiceUnits = Field(description="With transfers and withdrawals.")
    charges: ServiceUnits = Field(description="After refunds and corrections.")
    closing: ServiceUnits | None
    lines: list[StatementLine]


class Period(Input):
    month: Line | None = Field(None, description="`2027-01`, `this` or `last`, in the site's zone.")
    start: When | None = None
    end: When | None = None


class ShowBalance(Operation[Balance]):
    """Show what an allocation has left, and when that runs out."""

    route = Route("GET", "/v1/allocations/{allocation}/balance")
    access = _MEMBERS

    allocation: Ref


class ListBalances(Listing[Balance]):
    """List the balances of one's own projects, or all for an administrator."""

    route = Route("GET", "/v1/balances")
    access = SIGNED_IN

    project: Ref | None = None
    search: Line | None = Field(None, description="Part of a name or title, or the project's.")
    ends_by: When | None = Field(None, description="Only those that end between now and then.")


class SummarizeUsage(Period, Operation[UsageSummary]):
    """Add up the charges of one's own projects, by default for all time."""

    route = Route("GET", "/v1/usage")
    access = SIGNED_IN

    by: Grouping = "member"
    allocation: Ref | None = None
    project: Ref | None = None


class ShowStatement(Period, Operation[Statement]):
    """Show an allocation's statement, by default for this month."""

    route = Route("GET", "/v1/allocations/{allocation}/statement")
    access = _MEMBERS

    allocation: Ref


class ListStatements(Period, Listing[Statement]):
    """List the statements of one's own projects, or all for an administrator."""

    route = Route("GET", "/v1/statements")
    access = SIGNED_IN

    project: Ref | None = None
