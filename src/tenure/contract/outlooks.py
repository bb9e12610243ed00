"""How an allocation stands: what is left, whether it will last, and what stops the caller."""

from datetime import datetime

from pydantic import Field

from tenure.contract.connectors import Reason
from tenure.contract.fields import Ref, ServiceUnits, Status
from tenure.contract.operation import SIGNED_IN, Access, Listing, Operation, Reply, Role, Route
from tenure.contract.reports import Balance


class Unspent(Reply):
    at: datetime
    amount: ServiceUnits = Field(description="`granted` less `charged`.")


class Outlook(Balance):
    status: Status
    start: datetime | None
    manages: bool = Field(description="Whether the caller manages its project.")
    cap: ServiceUnits | None = Field(description="The caller's own.")
    cap_left: ServiceUnits | None
    obstacles: list[Reason] = Field(description="Why the caller cannot run anything new now.")
    burn_down: list[Unspent] = Field(
        description="By UTC day or longer, oldest first. Empty if it is unmetered."
    )


class ShowOutlook(Operation[Outlook]):
    """Show an allocation's balance, its history, and what stops the caller from using it."""

    route = Route("GET", "/v1/allocations/{allocation}/outlook", internal=True)
    access = Access(Role.MEMBER, of="allocation")

    allocation: Ref
    burn_down: bool = Field(False, description="Also read its whole ledger, for the history.")


class ListOutlooks(Listing[Outlook]):
    """List the outlooks of one's own projects, or all for an administrator."""

    route = Route("GET", "/v1/outlooks", internal=True)
    access = SIGNED_IN

    own: bool = Field(
        False,
        description="Only those that the caller uses or manages, until 30 days after the end.",
    )
    burn_down: bool = Field(False, description="Also read their whole ledgers, for the history.")
