"""Quota trees."""

from typing import Annotated, Any, Literal

from pydantic import Field

from tenure.contract.fields import EMPTY_LIST, Line, Name, Quantity, Text, Units
from tenure.contract.operation import (
    ADMINISTRATORS,
    MAX_LARGE_BODY,
    SIGNED_IN,
    Input,
    Operation,
    Reply,
    Route,
)

Priority = Annotated[int, Field(ge=-(2**31), lt=2**31)]


class QuotaEntry(Input):
    name: Name = Field(description="What allocations and refusals call it.")
    guaranteed: dict[Line, Quantity] = Field({}, description="By default, the children's sum.")
    max: dict[Line, Quantity] = Field({}, description="Its ceiling.")
    lend: dict[Line, Quantity] = Field({}, description="How much of the guarantee may be borrowed.")
    user_max: dict[Line, dict[Line, Quantity]] = Field({}, description="By user, or `*` for each.")
    weight: Annotated[int | float, Field(ge=0, le=10**9)] | None = Field(
        None, description="In fair sharing; by default 1."
    )
    preempt: list[Literal["reclaim", "fair", "outrank", "priority"]] | None = Field(
        None, description="The grounds on which its leases evict. Children inherit them."
    )
    fence: bool = Field(False, description="Leases inside evict only inside.")
    patience: Line | None = Field(
        None, description="How long a waiting lease may be overtaken, as a duration or in seconds."
    )
    fair_order: bool = Field(False, description="Order the children's waiting leases by share.")
    priority_offset: Priority = Field(
        0, description="Added to the priority of new leases beneath it."
    )
    default: Name | None = Field(None, description="On a root: the leaf for other allocations.")
    grace: Line | None = Field(
        None, description="On a root: the notice that victims get, as a duration or in seconds."
    )
    children: Annotated[list["QuotaEntry"], EMPTY_LIST] = Field(
        [], description="The nodes beneath it."
    )


class QuotaNode(Reply):
    name: str
    guaranteed: dict[str, Units]
    max: dict[str, Units]
    used: dict[str, Units] = Field(description="By the leases beneath it that hold hardware now.")
    borrowed: dict[str, Units] = Field(description="What it uses beyond its guarantee.")
    settings: dict[str, Any] = Field(description="All else that the site file says of it.")
    stray: bool = Field(description="No longer a leaf, but leases still count in it.")
    children: list["QuotaNode"]


class Quota(Reply):
    trees: dict[str, QuotaNode]
    warnings: list[str]


class Trimmed(Reply):
    preempted: list[str]
    warnings: list[str] = Field(description="What is still over its max.")
    dry_run: bool


class ShowQuota(Operation[Quota]):
    """Show the quota trees, and what is in use in them."""

    route = Route("GET", "/v1/quota")
    access = SIGNED_IN


class ImportQuota(Operation[Quota]):
    """Add these trees, in place of any of the same names. Nothing is evicted."""

    route = Route("POST", "/v1/quota/import", max_body=MAX_LARGE_BODY)
    access = ADMINISTRATORS

    trees: dict[Name, QuotaEntry]
    reason: Text | None = None
    dry_run: bool = False


class TrimQuota(Operation[Trimmed]):
    """Evict preemptable leases that borrow, until every node is within its max."""

    route = Route("POST", "/v1/quota/trim")
    access = ADMINISTRATORS

    reason: Text | None = None
    dry_run: bool = False
