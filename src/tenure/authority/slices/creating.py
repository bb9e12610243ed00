"""Granting a slice: each of its leases in turn, and all undone if one is refused."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from tenure.authority.handlers import handler
from tenure.authority.leases.creating import drafted
from tenure.authority.leases.granting import seek, take_up
from tenure.authority.leases.standing import admission_for, calendar_of
from tenure.authority.reading import Record
from tenure.authority.slices.members import Member, members_of
from tenure.authority.slices.showing import IS_OPEN, reply_for
from tenure.authority.writing import Writing
from tenure.contract import slices as contract
from tenure.core.leases.admission import Term
from tenure.core.leases.in_slice import InSlice
from tenure.core.leases.lease import Lease
from tenure.core.leases.slices import could_ever_fit
from tenure.core.refusal import Refusal, invalid
from tenure.core.times import MINUTE, iso
from tenure.store.tables import allocations, clusters
from tenure.store.tables.slices import slices

# A search for a start tries each change in the calendar so many times, and then strides.
_CAREFUL_TRIES = 24
_MOST_TRIES = 48


class _Obstacle(NamedTuple):
    member: Member
    lease: Lease
    refusal: Refusal


@handler
def create_slice(tx: Writing, request: contract.CreateSlice) -> contract.Slice:
    members, term = members_of(tx, request)
    outcome = _grant(tx, request, members, term._replace(or_later=False))
    if isinstance(outcome, _Obstacle):
        refusal = _explained(tx, members, outcome)
        is_hopeless = refusal.code == "unsatisfiable"
        if is_hopeless or not (later := _later(tx, request, members, term, outcome)):
            raise refusal
        start, outcome = later
        if not term.or_later:
            raise refusal.adding(f"Earliest start: {tx.show(start)}.", earliest_start=iso(start))
    reply = reply_for(tx, outcome)
    return _without_ids(reply, request.name) if request.dry_run else reply


def _grant(
    tx: Writing, request: contract.CreateSlice, members: Sequence[Member], term: Term
) -> Record | _Obstacle:
    """The slice; or what stood in the way, with nothing left of the attempt."""
    row, ids = _add_slice(tx, request, members), dict[str, str]()
    for member in members:
        lease, want, _ = drafted(tx, member.request)
        machines = {name: ids[name] for name in member.machines}
        lease = replace(lease, in_slice=InSlice(row.id, member.name, machines))
        admission = admission_for(tx, lease)
        grant = seek(tx, lease, admission, want, term)
        if isinstance(grant, Refusal):
            obstacle = _Obstacle(member, lease, admission.naming_causes(grant, want, term))
            tx.undo_request()
            return obstacle
        _, start, end = grant.holding
        if start > term.start:
            # It must wait for the grace period of those that it preempts, and so must all.
            tx.undo_request()
            return _grant(tx, request, members, Term(start, end - start))
        details = {"user": lease.policy.user, "slice": row.id, "name": member.name}
        ids[member.name] = take_up(tx, lease, want, grant, "lease.create", **details).id
    return row


def _add_slice(tx: Writing, request: contract.CreateSlice, members: Sequence[Member]) -> Record:
    lease, _, _ = drafted(tx, members[0].request)
    if request.name:
        _check_name(tx, request.name, lease)
    id_ = f"S{tx.next_seq}"
    row = tx.add(
        slices,
        id=id_,
        name=request.name or id_,
        cluster_id=lease.cluster_id,
        allocation_id=lease.allocation_id,
        user_id=lease.user_id,
    )
    tx.record(
        "slice.create",
        id_,
        {"name": row.name, "machines": len(request.machines), "networks": len(request.networks)},
        allocation=tx.get(allocations, lease.allocation_id),
        cluster_id=lease.cluster_id,
    )
    return row


def _check_name(tx: Writing, name: str, lease: Lease) -> None:
    if re.fullmatch(r"S[0-9]+", name):
        raise invalid(f"name: Names such as {name} are kept for the ids of slices.")
    namesakes = slices.select().filter_by(name=name, user_id=lease.user_id).where(IS_OPEN)
    if other := tx.execute(namesakes).first():
        raise Refusal(
            "conflict",
            f"{lease.policy.user} already has an open slice named {name}: {other.id}. "
            "Release that, or give this one another name.",
        )


def _explained(tx: Writing, members: Sequence[Member], obstacle: _Obstacle) -> Refusal:
    member, lease, refusal = obstacle
    graph = calendar_of(tx, lease.cluster_id).graph
    if refusal.code == "busy" and not could_ever_fit(graph, (each.want for each in members)):
        cluster = tx.get(clusters, lease.cluster_id).name
        message = f"{cluster} could never provide {member.want} beside the rest of the slice."
        refusal = Refusal("unsatisfiable", message, **refusal.details)
    return refusal.adding("Nothing of the slice was granted.", name=member.name).at(member.title)


def _later(
    tx: Writing,
    request: contract.CreateSlice,
    members: Sequence[Member],
    term: Term,
    obstacle: _Obstacle,
) -> tuple[int, Record] | None:
    """The slice, granted at the first later start that is found for all of it."""
    start, duration = term.start, term.duration
    for tries in range(_MOST_TRIES):
        if (chance := _next_chance(tx, obstacle, start, duration)) is None:
            break
        stride = MINUTE << (tries - _CAREFUL_TRIES) if tries >= _CAREFUL_TRIES else 0
        start = max(chance, start + stride)
        outcome = _grant(tx, request, members, Term(start, duration))
        if not isinstance(outcome, _Obstacle):
            return start, outcome
        obstacle = outcome
    return None


def _next_chance(tx: Writing, obstacle: _Obstacle, after: int, duration: int) -> int | None:
    """When the lease would fit alone; or, if it does already, when anything changes."""
    member, lease, refusal = obstacle
    admission = admission_for(tx, lease)
    alone = admission.attempt(member.want, Term(after, duration, or_later=True))
    if isinstance(alone, Refusal) or refusal.code == "budget":
        return None
    return alone.start if alone.start > after else admission.calendar.next_change(after)


def _without_ids(reply: contract.Slice, name: str | None) -> contract.Slice:
    nameless: dict[str, object] = {"id": None, "slice": None, "depends_on": []}
    return reply.model_copy(
        update={
            "id": None,
            "name": name,
            "machines": [lease.model_copy(update=nameless) for lease in reply.machines],
            "networks": [lease.model_copy(update=nameless) for lease in reply.networks],
        }
    )
