"""A calendar whose size does not grow with the cluster's."""

from datetime import datetime

from pydantic import Field

from tenure.contract.clusters import CalendarFields
from tenure.contract.operation import SIGNED_IN, Operation, Reply, Route


class Band(Reply):
    """Neighbouring nodes."""

    nodes: str = Field(description="A Slurm host list.")
    size: int
    down: int
    taken: list[float] = Field(
        description="For each step, how many are taken on average, wholly or in part."
    )


class Occupancy(Reply):
    cluster: str
    start: datetime
    end: datetime
    bands: list[Band]


class ShowOccupancy(CalendarFields, Operation[Occupancy]):
    """Show how full a cluster is, in bands of nodes and equal steps of time."""

    route = Route("GET", "/v1/clusters/{cluster}/occupancy", internal=True)
    access = SIGNED_IN

    bands: int = Field(25, ge=1, le=200, description="The most that there may be.")
    steps: int = Field(28, ge=1, le=500)
