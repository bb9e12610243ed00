"""Projects, people, terms and budgets from the records that a centre kept before."""

from pydantic import Field

from tenure.contract.allocations import Allocation
from tenure.contract.fields import Count, Email, Line, Money, Name, Ref, ServiceUnits, When
from tenure.contract.operation import ADMINISTRATORS, Input, Operation, Reply, Route

MAX_ROWS = 50_000


class NamedPerson(Input):
    login: Name | None = None
    email: Email | None = None
    name: Line | None = None


class ListedAccount(Input):
    """What is left out stays as it is. An account may have several rows, which must agree."""

    row: Count = Field(description="Where in the list, for messages.")
    account: Ref = Field(description="A Slurm account, or an allocation's name.")
    project: Ref | None = Field(None, description="A name, or else a title. It is added if new.")
    title: Line | None = None
    pi: NamedPerson | None = None
    managers: list[Name] = Field([], max_length=100, description="Logins.")
    member: NamedPerson | None = Field(None, description="Gives a user's details, not membership.")
    start: When | None = None
    end: When | None = None
    service_units: Money | None = Field(None, description="The whole budget; null is unmetered.")


class ImportedAccount(Reply):
    row: int
    account: str
    allocation: Allocation
    pi: str
    changed: bool = Field(description="The allocation or its project.")
    taken_back: ServiceUnits = Field(description="What jobs from before the start had cost.")


class ImportedProjects(Reply):
    accounts: list[ImportedAccount]
    unknown_accounts: list[str] = Field(description="Those that were skipped.")
    new_users: list[str] = Field(description="PIs and managers whose logins were not known.")
    changed_users: list[str] = Field(description="Those who were given an address or a name.")
    warnings: list[str]
    dry_run: bool


class ImportProjects(Operation[ImportedProjects]):
    """Give accounts' allocations their projects, PIs, terms and budgets, wholly or not at all."""

    route = Route("POST", "/v1/project-imports", max_body=32 << 20, internal=True)
    access = ADMINISTRATORS

    rows: list[ListedAccount] = Field(min_length=1, max_length=MAX_ROWS)
    cluster: Ref | None = Field(None, description="Needed if several have an account's name.")
    skip_unknown: bool = Field(False, description="Leave out accounts that have no allocation.")
    dry_run: bool = False
