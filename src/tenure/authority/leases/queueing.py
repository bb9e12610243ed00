"""Admitting leases from the queue."""

from typing import NamedTuple

from msgspec.structs import replace

from tenure.authority.leases.granting import room_for, seek, take_up
from tenure.authority.leases.open_ended import seek_open_ended
from tenure.authority.leases.saving import save_lease
from tenure.authority.leases.standing import (
    admission_for,
    check_holder,
    check_in_force,
    quota_standing,
    tariff_for,
)
from tenure.authority.reading import TENURE
from tenure.authority.writing import Writing
from tenure.core.leases.admission import Admission, Term
from tenure.core.leases.lease import Lease
from tenure.core.leases.preemption import Grant, Room, is_crowded_out
from tenure.core.leases.states import EndReason
from tenure.core.leases.tallies import QueueTally, QuotaTally
from tenure.core.leases.want import Want
from tenure.core.queue import Round, Waiter
from tenure.core.quota.claim import Claim
from tenure.core.quota.use import Reason
from tenure.core.refusal import Refusal
from tenure.store.tables import allocations

# Journal entries after which nothing that waits is any nearer to its start.
_NO_HELP = frozenset(
    f"lease.{verb}" for verb in ("create", "queue", "admit", "start", "ready", "grow", "linger")
)


def wake_queue(tx: Writing) -> bool:
    """Run the queue if the entries so far call for it, and say whether that changed anything."""
    is_called_for = any(entry["action"] not in _NO_HELP for entry in tx.entries)
    tx.begin_request()
    if is_called_for:
        run_queue(tx)
    has_changed = bool(tx.entries)
    tx.begin_request()
    return has_changed


def admit_if_it_fits(tx: Writing, newcomer: Lease) -> None:
    """All who waited before it have been tried, so only a newcomer that fits changes anything."""
    if LeaseGate(tx).offer(tx.tally(QueueTally).queue[newcomer.id]):
        # What the queue does to other leases is not this caller's doing.
        caller, tx.caller, tx.reason = tx.caller, TENURE, None
        run_queue(tx)
        tx.caller = caller


def run_queue(tx: Writing) -> None:
    while tx.tally(QueueTally).queue:
        gate = LeaseGate(tx)
        if offer := gate.round().next():
            application = offer.application
            take_up(tx, application.lease, application.want, offer.grant, "lease.admit")
        elif hopeless := gate.out_of_time():
            for lease in hopeless:
                lease = lease.noting("Its allocation or membership ends before it could finish.")
                save_lease(tx, lease.ended(tx.now, EndReason.LAPSED), "lease.lapse")
        else:
            return


class Application(NamedTuple):
    """A waiting lease, as it would be asked for now."""

    lease: Lease
    admission: Admission
    want: Want
    term: Term


class Offer(NamedTuple):
    application: Application
    grant: Grant
    claim: Claim


def application_of(tx: Writing, lease: Lease) -> Application:
    queued = lease.policy.queued
    assert queued
    lease = replace(
        lease, under=tx.forest.with_defaults(tx.get(allocations, lease.allocation_id).quota)
    )
    if not lease.meter:
        lease = replace(
            lease, tariff=tariff_for(tx, lease.cluster_id, lease.allocation_id, lease.partition)
        )
    return Application(lease, admission_for(tx, lease), queued.want, Term(tx.now, queued.duration))


def why_not_allowed(tx: Writing, lease: Lease) -> Refusal | None:
    try:
        if lease.user_id:
            check_holder(tx, lease)
        else:
            check_in_force(tx, tx.get(allocations, lease.allocation_id))
    except Refusal as refusal:
        return refusal
    return None


class LeaseGate:
    """Answers the queue's questions, for as long as nothing changes."""

    def __init__(self, tx: Writing) -> None:
        self._tx = tx
        self._answers: dict[str, tuple[Application, Grant | Refusal]] = {}

    def round(self) -> Round[Offer]:
        tx = self._tx
        return Round(tx.tally(QueueTally).queue, tx.tally(QuotaTally).use, self, tx.now)

    def offer(self, waiter: Waiter) -> Offer | None:
        application, answer = self._answer(waiter)
        if isinstance(answer, Refusal):
            return None
        if answer.holding.start > self._tx.now and not answer.victims:
            # The queue is run again when that room comes free, with any victim back in its place.
            return None
        claim = quota_standing(self._tx, application.lease).claim(answer.holding)
        return Offer(application, answer, claim)

    def claim_of(self, waiter: Waiter) -> Claim | None:
        application, answer = self._answer(waiter)
        room, term = self._room(application), application.term
        if isinstance(answer, Refusal):
            refusals = application.admission.objections_to_ideal(application.want, term)
            is_next = all(
                is_crowded_out(r) or r.details.get("reason") == Reason.PINNED for r in refusals
            )
            if not is_next or why_not_allowed(self._tx, application.lease):
                return None
        # One that waits for hardware that is down must not stop the rest. Pods have no end for
        # the calendar to look past.
        found = application.lease.gang or application.admission.calendar.earliest(
            room.want.shape(), term.start, term.duration
        )
        return room.quota.claim(room.holding(room.ideal)) if found and room.ideal else None

    def crowds_out(self, offer: Offer, waiter: Waiter) -> bool:
        application, holding = self._answer(waiter)[0], offer.grant.holding
        if application.lease.cluster_id != offer.application.lease.cluster_id:
            return False
        room, calendar = self._room(application), application.admission.calendar
        calendar.hold(*holding)
        short_types = room.try_out()[1]
        calendar.free(*holding)
        return any(t in offer.claim.amounts for t in short_types) and room.could_use(
            holding.placement
        )

    def out_of_time(self) -> list[Lease]:
        """Of the leases tried, those whose allocation or membership would end before them."""
        return [
            application.lease
            for application, _ in self._answers.values()
            if application.term.end > application.admission.standing.closes
        ]

    def _answer(self, waiter: Waiter) -> tuple[Application, Grant | Refusal]:
        if waiter.id not in self._answers:
            tx = self._tx
            application = application_of(tx, tx.index.leases[waiter.id])
            find = seek_open_ended if application.lease.gang else seek
            answer = why_not_allowed(tx, application.lease) or find(tx, *application)
            self._answers[waiter.id] = application, answer
        return self._answers[waiter.id]

    def _room(self, application: Application) -> Room:
        return room_for(self._tx, *application)
