"""What Custos's routes do, each to one of its collections."""

from typing import Any, Literal

from pydantic import Field

from tenure.contract.custos.bodies import Time
from tenure.contract.fields import Line, Ref
from tenure.contract.operation import SIGNED_IN, Operation, Reply, Route

CollectionName = Literal[
    "organizations",
    "users",
    "projects",
    "clusters",
    "logins",
    "allocations",
    "resources",
    "rates",
    "mappings",
    "memberships",
    "overrides",
    "usages",
    "diffs",
    "change_requests",
    "events",
]


class Answer(Reply):
    body: Any = None


class Call(Operation[Answer]):
    """The route gives only the method and the status: each serves many paths."""

    route = Route("GET", "")
    access = SIGNED_IN

    collection: CollectionName
    where: dict[str, Ref] = Field(description="What the path names, by Tenure's column.")


class GetOne(Call):
    pass


class GetAll(Call):
    pass


class GetLatest(Call):
    pass


class GetPage(Call):
    limit: int = Field(0, ge=0, description="0 is the default size.")
    offset: int = Field(0, ge=0, le=10**12)
    q: Line | None = None
    status: Line | None = None
    pi_id: Ref | None = None
    project_id: Ref | None = None


class GetEffectiveRate(Call):
    at: Time | None = None


class GetTotal(Call):
    pass


class Create(Call):
    route = Route("POST", "", 201)

    body: dict[str, Any]


class Update(Call):
    route = Route("PUT", "")

    body: dict[str, Any]


class UpdateStatus(Update):
    pass


class Delete(Call):
    route = Route("DELETE", "", 204)
