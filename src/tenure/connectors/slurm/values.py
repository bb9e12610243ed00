"""Slurm's records as values. Amounts are in Slurm's own units, by the name of the TRES."""

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple

from tenure.core.amounts import BILLING, CPU, MEMORY, MIB, NODE, unit_of
from tenure.core.ledger.tariff import PricedResource

Tres = Mapping[str, int]
NO_TRES: Tres = MappingProxyType({})

# The description of an account that Tenure made, and so may remove.
MADE_BY_TENURE = "managed by tenure"
# Slurm reads commas, brackets, quotes, colons and equals signs in a name as syntax.
SAFE_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@+-]*")

# Every job has some of each, so a limit of 0 on one stops them all.
OF_EVERY_JOB = (CPU, "mem", NODE, BILLING)

MAINT = "MAINT"
IGNORE_JOBS = "IGNORE_JOBS"

_HOLDING_NODES = frozenset({"RUNNING", "CONFIGURING", "COMPLETING", "SUSPENDED", "STOPPED"})
_WAITING = frozenset(
    {"PENDING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"}
)


class Key(NamedTuple):
    """Names an association. An account's own has no user."""

    account: str
    user: str = ""
    partition: str = ""

    def __str__(self) -> str:
        name = f"{self.user} in {self.account}" if self.user else self.account
        return f"{name} on {self.partition}" if self.partition else name


class Limits(NamedTuple):
    at_once: Tres = NO_TRES  # GrpTRES
    minutes: Tres = NO_TRES  # GrpTRESMins
    submissions: int | None = None  # GrpSubmitJobs

    @property
    def is_suspended(self) -> bool:
        return self.submissions == 0

    @property
    def stops_all_jobs(self) -> bool:
        return self.is_suspended or any(self.at_once.get(tres) == 0 for tres in OF_EVERY_JOB)

    def suspended(self) -> "Limits":
        """No submissions, and no CPU for what is pending. Running jobs go on."""
        return Limits({**self.at_once, CPU: 0}, self.minutes, 0)


class Counters(NamedTuple):
    """What Slurm compares with GrpTRESMins: minutes used, and those left to running jobs."""

    used: Tres = NO_TRES
    running: Tres = NO_TRES


class Accounting(NamedTuple):
    """What slurmdbd has for one cluster."""

    associations: Mapping[Key, Limits]
    parents: Mapping[str, str]
    # Of every account, on whichever cluster.
    descriptions: Mapping[str, str]
    default_accounts: Mapping[str, str]

    def is_made_by_tenure(self, account: str) -> bool:
        return self.descriptions.get(account) == MADE_BY_TENURE

    def lineage(self, account: str) -> list[str]:
        """The account and those above it, if Slurm has it."""
        return [account, *self.lineage(self.parents[account])] if account in self.parents else []


class Reservation(NamedTuple):
    name: str
    nodes: frozenset[str]
    start: int
    end: int
    users: str
    accounts: str
    flags: frozenset[str] = frozenset()


class Node(NamedTuple):
    partitions: Sequence[str]  # The default comes first.
    is_usable: bool
    # Down or drained, as opposed to silent for the moment.
    is_out: bool


class Job(NamedTuple):
    id: str
    state: str
    account: str
    user: str
    partitions: Sequence[str]
    qos: str
    reservation: str
    nodes: Sequence[str]
    # For a pending job, the estimate.
    start: int | None
    end: int | None
    minutes: int | None
    tres: Tres
    dependency: str
    reason: str

    @property
    def holds_nodes(self) -> bool:
        return self.state in _HOLDING_NODES

    @property
    def is_pending(self) -> bool:
        """squeue shows some holds as states of their own."""
        return self.state in _WAITING

    def is_under(self, key: Key) -> bool:
        """Whether the association may be the job's, or its account's."""
        return (
            key.account == self.account
            and key.user in ("", self.user.lower())
            and key.partition in ("", *(name.lower() for name in self.partitions))
        )


class Observation(NamedTuple):
    accounting: Accounting
    config: Mapping[str, str]
    qos_names: frozenset[str]
    counters: Mapping[Key, Counters]
    nodes: Mapping[str, Node]
    reservations: Mapping[str, Reservation]
    jobs: Sequence[Job]
    # Why slurmdbd could not be read. Then `accounting` has only the associations' names.
    outage: str | None = None

    @property
    def tracked(self) -> frozenset[str]:
        return frozenset(self.config.get("AccountingStorageTRES", "").lower().split(","))


class AssociationChange(NamedTuple):
    key: Key
    before: Limits | None
    after: Limits | None
    # An account's parent, and what only a new account or association is given.
    parent: str = ""
    description: str = ""
    qos: Sequence[str] = ()
    # Set if the account is to be moved from there.
    former_parent: str = ""


class DefaultChange(NamedTuple):
    user: str
    before: str
    after: str


class ReservationChange(NamedTuple):
    name: str
    before: Reservation | None
    after: Reservation | None


Change = AssociationChange | DefaultChange | ReservationChange
Action = Literal["add", "change", "remove"]


def action_of(change: Change) -> Action:
    return "add" if change.before is None else "remove" if change.after is None else "change"


def tres_name(resource: PricedResource) -> str:
    if resource.type in (CPU, NODE, BILLING, MEMORY):
        return "mem" if resource.type == MEMORY else resource.type
    name = f"gres/{resource.type.removeprefix('gres_')}"
    return f"{name}:{resource.model.lower()}" if resource.model else name


def slurm_units(type_: str) -> int:
    """How many of Slurm's units make one of Tenure's: Slurm counts memory in MiB."""
    return unit_of(type_) // MIB if type_ == MEMORY else 1


def written(tres: Tres) -> str:
    return ",".join(f"{name}={count}" for name, count in sorted(tres.items()))
