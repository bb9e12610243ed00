"""A lease as a value. Each change gives a new one, and none rewrites the past."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tenure.core.amounts import BILLING, CPU, MILLI, NODE
from tenure.core.gangs.gang import Gang
from tenure.core.leases.in_slice import InSlice
from tenure.core.leases.instance import NO_INSTANCE, Instance, spanning
from tenure.core.leases.policy import Eviction, LeasePolicy
from tenure.core.leases.states import TRANSITIONS, EndReason, State
from tenure.core.ledger.entries import Entry, Kind
from tenure.core.ledger.meter import Line, between, charges, cost_until, lines_for
from tenure.core.ledger.tariff import PricedResource, Tariff
from tenure.core.placement import FOREVER, Placement, Shape
from tenure.core.placement.packing import Packed
from tenure.core.quota.forest import Under
from tenure.core.times import HOUR, MINUTE

# Setting up is part of the term. A back end that takes longer than this delays the charge.
SET_UP_TIME = MINUTE
# How long a back end is expected to need for clearing. It gets longer for as long as it is silent.
CLEARING_TIME = 5 * MINUTE
# How long into its term a ticket may stay unredeemed, holding hardware for which nobody pays.
REDEMPTION_TIME = 15 * MINUTE
# A lease for pods has no end to be paid up to, so its hold is the price of this much more.
HELD_AHEAD = HOUR
_MOST_NOTES = 20


def counted_amounts(placement: Placement) -> dict[str, int]:
    """What rates and limits see."""
    return with_billing(placement.amounts | {NODE: len(placement.nodes)})


def with_billing(amounts: dict[str, int]) -> dict[str, int]:
    """A lease's `billing` is the number of its CPUs, as in Slurm by default."""
    return amounts | {BILLING: -(-amounts.get(CPU, 0) // MILLI)}


def shares_of(placement: Placement, tariff: Tariff) -> Sequence[tuple[PricedResource, int]]:
    models = placement.models if any(resource.model for resource in tariff) else {}
    return tariff.divide(counted_amounts(placement), models)


class Holding(NamedTuple):
    placement: Placement
    start: int
    end: int


class Lease(Struct, frozen=True, kw_only=True):
    id: str
    serial: int
    cluster_id: str
    allocation_id: str
    user_id: str | None
    partition: str | None
    state: State = State.RESERVED
    end_reason: EndReason | None = None
    # Of its latest run. While it waits, both are the time at which the wait began.
    start: int
    end: int
    shape: Shape
    in_slice: InSlice | None = None
    # What it holds from `since` until its end. The holdings that have closed are `past`.
    placement: Placement = Placement()
    since: int
    past: tuple[Holding, ...] = ()
    # What it lost, and has not had replaced.
    short: Placement = Placement()
    under: Under
    tariff: Tariff
    meter: tuple[Line, ...] = ()
    posted_until: int
    # Whether every member of the allocation may use it.
    is_shared: bool = False
    # Whether it must be redeemed before it can start.
    is_ticket: bool = False
    # Whether a back end has confirmed that it holds the hardware, now or for the term to come.
    is_set_up: bool = False
    # Where jobs for it are submitted, if it has no `partition` to say so.
    job_partition: str | None = None
    # While it is ending, the time by which the back end should have cleared it.
    cleared_by: int | None = None
    # What its holder should know about it, oldest first.
    notes: tuple[str, ...] = ()
    policy: LeasePolicy = LeasePolicy()
    # Only a lease for pods has one. Its `end` is FOREVER until it is evicted or they are gone.
    gang: Gang | None = None
    instance: Instance = NO_INSTANCE
    # The journal entry that last changed it.
    version: int = 0

    @property
    def is_open(self) -> bool:
        return self.state is not State.ENDED

    @property
    def is_over(self) -> bool:
        """Its term has closed, though its hardware may not be free yet."""
        return self.state in (State.ENDING, State.ENDED)

    @property
    def is_unused(self) -> bool:
        """Its term may have begun, but its holder has had nothing of it, and pays nothing."""
        return self.state is State.STARTING or (self.is_ticket and not self.is_over)

    @property
    def redeem_by(self) -> int | None:
        if not self.is_ticket or self.is_over:
            return None
        return min(self.end, self.start + REDEMPTION_TIME)

    @property
    def is_network(self) -> bool:
        return bool(self.shape.entries) and all(entry.pool for entry in self.shape.entries)

    @property
    def target(self) -> Placement:
        """What it is to hold once any modify is done."""
        return self.placement if self.instance.wanted is None else self.instance.wanted

    @property
    def is_emptied(self) -> bool:
        """A machine's labels are of no use without its hardware."""
        return len(self.target.shares) == (0 if self.is_network else len(self.target.labels))

    @property
    def pending(self) -> str | None:
        """The handler that its instance is waiting for."""
        if not self.instance.may_exist:
            return None
        return self.instance.pending(self.placement, must_go=self.is_over or self.is_emptied)

    @property
    def due_at(self) -> int | None:
        """When the clock alone next changes it."""
        if self.state is State.RESERVED:
            return self.redeem_by or self.start
        if self.state in (State.STARTING, State.ACTIVE):
            return self.end if self.end < FOREVER else None
        return self.cleared_by

    @property
    def holding(self) -> Holding:
        return Holding(self.placement, self.since, self.end)

    @property
    def blocking(self) -> Holding:
        """What it keeps from others, which outlasts its term while it is ending."""
        return Holding(self.placement, self.since, self.cleared_by or self.end)

    @property
    def price(self) -> int:
        """What is certain to be charged, which for pods is only what has been."""
        return cost_until(self.meter, self.posted_until if self.gang else FOREVER)

    def charged_and_held(self, now: int) -> int:
        return cost_until(self.meter, now + HELD_AHEAD if self.gang else FOREVER)

    @property
    def posted(self) -> int:
        return cost_until(self.meter, self.posted_until)

    def accrued(self, now: int) -> int:
        return cost_until(self.meter, self.posted_until if self.is_unused else now)

    def redeemed(self, now: int) -> "Lease":
        lease = replace(self, is_ticket=False)
        return lease._unused_until(now) if now > self.start else lease

    def started(self, *, needs_set_up: bool = False) -> "Lease":
        must_wait = needs_set_up and not self.is_set_up
        return self._in_state(State.STARTING if must_wait else State.ACTIVE)

    def set_up(self, now: int) -> "Lease":
        """The back end holds the hardware."""
        lease = replace(self, is_set_up=True)
        if self.state is not State.STARTING:
            return lease
        on_time = now <= self.posted_until + (0 if self.gang else SET_UP_TIME)
        return (lease if on_time else lease._unused_until(now))._in_state(State.ACTIVE)

    def ended(self, now: int, reason: EndReason) -> "Lease":
        """Charging stops. If a back end may hold anything of it, it is `ending` until `cleared`."""
        end = min(self.end, max(now, self.start))
        lease = self._unused_until(end) if self.is_unused else self
        if self.instance.wanted is not None:
            lease = lease.holding_instead(self.placement, end)
        meter = tuple(between(lease.meter, 0, end))
        lease = replace(lease, end_reason=reason, end=end, meter=meter)
        if not (self.is_set_up or self.state is State.STARTING or self.instance.may_exist):
            return lease._gone()
        cleared_by = max(end if self.gang else self.end, now + CLEARING_TIME)
        return replace(lease._in_state(State.ENDING), cleared_by=cleared_by)

    def lingering(self, now: int) -> "Lease":
        """The back end is overdue. Each wait doubles the last, so a long silence costs little."""
        return replace(self, cleared_by=now + max(CLEARING_TIME, now - self.end))

    def failed(self, now: int, why: str) -> "Lease":
        ended = self.ended(now, EndReason.FAILED)
        refund = "The rest of its price was returned." if ended.price else "Nothing was charged."
        return ended.noting(f"{why} {refund}")

    def cleared(self) -> "Lease":
        return replace(self._gone(), is_set_up=False, cleared_by=None, instance=NO_INSTANCE)

    def evicted(self, time: int, by: str | None) -> "Lease":
        """With its term cut off at this time. It has not ended yet."""
        end, queued = min(self.end, max(time, self.start)), self.policy.queued
        if queued:
            queued = replace(queued, duration=queued.duration + self.end - end)
        return self.shortened(end).with_policy(eviction=Eviction(by), queued=queued)

    def with_policy(self, **changes: Any) -> "Lease":
        return replace(self, policy=replace(self.policy, **changes))

    def with_instance(self, **changes: Any) -> "Lease":
        return replace(self, instance=replace(self.instance, **changes))

    def noting(self, note: str) -> "Lease":
        return replace(self, notes=(*self.notes, note)[-_MOST_NOTES:])

    def shortened(self, end: int) -> "Lease":
        return replace(self, end=end, meter=tuple(between(self.meter, 0, end)))

    def extended(self, end: int) -> "Lease":
        """It was given more time, so any eviction is off."""
        lease = replace(self, end=end)._metered_from(self.end)
        return lease._owed_nothing() if self.policy.eviction else lease

    def granted(self, holding: Holding, seq: int) -> "Lease":
        """A lease that was new or waiting, by the journal entry with this number."""
        lease = self._beginning(holding)
        if self.state is State.WAITING:
            lease = lease._in_state(State.RESERVED)._owed_nothing()
        if self.gang:
            lease = lease._seating(self.gang, holding)
        return lease.with_policy(admitted=seq) if self.policy.is_preemptable else lease

    def following(self, earlier: "Lease") -> "Lease":
        """A new lease, as another run of one that has ended."""
        return replace(
            self,
            serial=earlier.serial,
            past=earlier._closing(earlier.placement, earlier.end),
            tariff=earlier.tariff,
            meter=earlier.meter,
            notes=earlier.notes,
        )

    def moved(self, placement: Placement, start: int) -> "Lease":
        """A lease that has not begun, at another time or place."""
        # A ticket may have held something else in its term, but has had no use of it.
        unused = self._unused_until(self.start)
        return unused._beginning(Holding(placement, start, start + self.end - self.start))

    def without(self, released: Placement, kept: Placement, now: int) -> "Lease":
        """Only the part that goes is copied into the past."""
        past = self._closing(released, now)
        return replace(self, placement=kept, past=past)._metered_from(max(now, self.since))

    def holding_instead(self, placement: Placement, now: int) -> "Lease":
        """It forgets any modify that was asked for."""
        lease = self._unmodified()
        past, since = lease._closing(lease.placement, now), max(now, self.since)
        return replace(lease, placement=placement, since=since, past=past)._metered_from(since)

    def repaired(self, placement: Placement, target: Placement, now: int) -> "Lease":
        """Hardware has gone or come. A pending modify goes on, towards this target."""
        lease, instance = self.holding_instead(placement, now), self.instance
        if self.pending == "modify":
            lease = lease.with_instance(overtaken=spanning(instance.overtaken, self.target))
        return lease if instance.wanted is None else lease.with_instance(wanted=target)

    def settled(self, now: int) -> tuple["Lease", list[Entry]]:
        """With what has accrued posted, and the ledger entries that post it."""
        # Which shape it pays for is not known until a modify has been answered.
        until = min(now, self.end) if self.instance.wanted is None else self.since
        if until <= self.posted_until or self.is_unused:
            return self, []
        entries = [
            Entry(
                self.allocation_id,
                Kind.CHARGE,
                amount,
                line.start,
                line.end,
                self.user_id,
                line.resource_id,
                line.quantity,
                self.id,
            )
            for line, amount in charges(self.meter, self.posted_until, until)
        ]
        return replace(self, posted_until=until), entries

    def _seating(self, gang: Gang, holding: Holding) -> "Lease":
        """Evicted pods do not come back, so it never waits again, and its slots are its shape."""
        placement, start, end = holding
        assert isinstance(placement, Packed)
        eviction = Eviction(None) if end < FOREVER else None
        policy = replace(self.policy, queued=None, eviction=eviction)
        gang = gang.admitted(placement.order, start)
        return replace(self, gang=gang, policy=policy, shape=Shape(()))

    def _unmodified(self) -> "Lease":
        """Of the two shapes that it has held, it pays for the one that a failure would leave."""
        instance = self.instance
        if instance.wanted is None:
            return self
        kept = replace(self, placement=instance.applied if instance.may_undo else instance.wanted)
        return kept.with_instance(wanted=None)._metered_from(self.since)

    def _unused_until(self, time: int) -> "Lease":
        past = tuple(holding for holding in self.past if holding.end <= self.start)
        unused = replace(self, since=time, posted_until=time, past=past, meter=self._earlier_runs())
        return unused._metered_from(time)

    def _beginning(self, holding: Holding) -> "Lease":
        placement, start, end = holding
        return replace(
            self,
            start=start,
            since=start,
            posted_until=start,
            end=end,
            placement=placement,
            short=Placement(),
            meter=self._earlier_runs(),
        )._metered_from(start)

    def _earlier_runs(self) -> tuple[Line, ...]:
        return tuple(between(self.meter, 0, self.start))

    def _owed_nothing(self) -> "Lease":
        queued = self.policy.queued
        return self.with_policy(eviction=None, queued=queued and replace(queued, duration=0))

    def _gone(self) -> "Lease":
        """Ended; or waiting again, if it asked to and an eviction cut it short."""
        queued = self.policy.queued
        if self.end_reason is not EndReason.PREEMPTED or not (queued and queued.duration):
            return self._in_state(State.ENDED)
        emptied = self.holding_instead(Placement(), self.end)._in_state(State.WAITING)
        if self.state is State.ENDING and self.since == self.end:
            # Though it was held for no time, jobs may have begun there, and get time to stop.
            emptied = replace(emptied, past=(*emptied.past, self.holding))
        return replace(emptied, start=self.end, since=self.end, end_reason=None, short=Placement())

    def _closing(self, placement: Placement, now: int) -> tuple[Holding, ...]:
        was_held = placement and now > self.since
        return (*self.past, Holding(placement, self.since, now)) if was_held else self.past

    def _metered_from(self, time: int) -> "Lease":
        ahead = lines_for(shares_of(self.placement, self.tariff), time, self.end)
        return replace(self, meter=(*between(self.meter, 0, time), *ahead))

    def _in_state(self, state: State) -> "Lease":
        if state not in TRANSITIONS[self.state]:
            raise ValueError(f"{self.id} cannot go from {self.state} to {state}")
        return replace(self, state=state)
