"""What one pass would change in the records. Nothing is changed until it is committed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tenure.core.gangs.eligibility import Eligible
from tenure.core.gangs.gang import Gang
from tenure.core.gangs.world import Pod
from tenure.core.leases.lease import Holding, Lease
from tenure.core.leases.states import EndReason
from tenure.core.placement import FOREVER, Shape
from tenure.core.placement.placement import AmountPairs
from tenure.core.placement.shape import Part
from tenure.core.refusal import Refusal


class Terms(NamedTuple):
    allocation_id: str
    priority: int
    is_preemptable: bool


class Adoption(NamedTuple):
    """Pods that were found running, and what they have held since when, earliest first."""

    gang: Gang
    terms: Terms
    holdings: Sequence[Holding]
    note: str


class Change(NamedTuple):
    """It is dropped if the lease is no longer as it was `before`."""

    before: Lease
    after: Lease
    action: str
    details: Mapping[str, object] = {}
    # Those of its pods that run on.
    adoptions: Sequence[Adoption] = ()


class Refit(NamedTuple):
    """A pod that its placeholder does not suit, and so needs admission for the difference."""

    lease_id: str
    pod: Pod
    eligible: Eligible


class Application(NamedTuple):
    gang: Gang
    terms: Terms
    shape: Shape
    arrival: int
    # The lease that waits for these pods already, if it is no longer up to date.
    waiting: Lease | None


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    refits: list[Refit] = field(default_factory=list)
    adoptions: list[Adoption] = field(default_factory=list)
    applications: list[Application] = field(default_factory=list)
    # The UIDs of pods with no slot that something above is for.
    taken: set[str] = field(default_factory=set)
    # By UID, why a pod waits; or the id of its waiting lease.
    reasons: dict[str, Refusal | str] = field(default_factory=dict)
    # When the clock alone calls for another pass.
    due: int = FOREVER

    def wake_at(self, time: int) -> None:
        self.due = min(self.due, time)


def ending(
    lease: Lease, time: int, reason: EndReason, why: str, before: Lease | None = None
) -> Change:
    """Of a lease that has nothing on any node."""
    assert lease.gang
    over = lease.ended(time, reason).noting(why)
    details = {"owner": lease.gang.owner, "why": why}
    return Change(before or lease, over.cleared() if over.is_open else over, "lease.end", details)


def part_for(
    amounts: AmountPairs, eligible: Eligible, count: int = 1, ports: tuple[str, ...] = ()
) -> Part:
    return Part(Shape(Shape.of_nodes(1, dict(amounts)).entries, eligible.constraint), count, ports)
