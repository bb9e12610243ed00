"""What the hardware can give, beside what has been promised."""

from datetime import datetime

from pydantic import Field

from tenure.contract.fields import ServiceUnits, When
from tenure.contract.operation import ADMINISTRATORS, Operation, Reply, Route


class Capacity(Reply):
    end: datetime
    supply: ServiceUnits = Field(description="What all nodes that are up would earn, never idle.")
    promised: ServiceUnits = Field(
        description="Unspent budgets, each spread evenly over the rest of its term. "
        "One with no end counts whole."
    )
    uncommitted: ServiceUnits = Field(description="Negative if more is promised than there is.")
    unmetered: int = Field(description="How many allocations draw on the supply without a budget.")


class ShowCapacity(Operation[Capacity]):
    """Show how many service units are not promised yet, from now until a time."""

    route = Route("GET", "/v1/capacity", internal=True)
    access = ADMINISTRATORS

    end: When = "+90d"
