"""Redeeming, extending and releasing all of a slice. A refusal for one lease undoes the rest."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tenure.authority import access
from tenure.authority.handlers import handler
from tenure.authority.leases.changing import extend, new_end, offering_end, redeem, release_lease
from tenure.authority.leases.standing import admission_for
from tenure.authority.reading import Record
from tenure.authority.slices.showing import find_slice, reply_for
from tenure.authority.writing import Writing
from tenure.contract import slices as contract
from tenure.contract.leases import ReleaseLease
from tenure.core.leases.dependencies import resource_type
from tenure.core.leases.lease import Lease
from tenure.core.refusal import Refusal
from tenure.store.lease_rows import lease_of
from tenure.store.tables import allocations, leases

# A search for the latest end extends at most this many leases in all, so a large slice's is rough.
_MOST_TRIAL_EXTENSIONS = 1024


@handler
def redeem_slice(tx: Writing, request: contract.RedeemSlice) -> contract.Slice:
    row = _own_slice(tx, request)
    for lease in _still_running(tx, row):
        with _naming(lease):
            redeem(tx, lease)
    return reply_for(tx, row)


@handler
def extend_slice(tx: Writing, request: contract.ExtendSlice) -> contract.Slice:
    row = _own_slice(tx, request)
    members = _still_running(tx, row)
    first, last = min(lease.end for lease in members), max(lease.end for lease in members)
    end = new_end(tx, last, request.by, request.end)
    if end <= first:
        raise Refusal("term", f"The slice ends {tx.show(last)}; {tx.show(end)} is no later.")
    if refusal := _extend_all(tx, members, end):
        raise offering_end(tx, refusal, _latest_end(tx, members, first, end - 1), first)
    return reply_for(tx, row)


@handler
def release_slice(tx: Writing, request: contract.ReleaseSlice) -> contract.Slice:
    row = _own_slice(tx, request)
    for lease in reversed(_running(tx, row)):
        release_lease(tx, ReleaseLease(lease=lease.id))
    return reply_for(tx, row)


def _extend_all(tx: Writing, members: Sequence[Lease], end: int) -> Refusal | None:
    for lease in (lease for lease in members if lease.end < end):
        with _naming(lease):
            outcome = extend(tx, lease, end)
        if isinstance(outcome, Refusal):
            tx.undo_request()
            return _named(outcome, lease)
    return None


def _latest_end(tx: Writing, members: Sequence[Lease], least: int, most: int) -> int:
    """What each lease could have alone; or less, if they draw on one limit, such as the budget."""
    for lease in members:
        admission = admission_for(tx, lease)
        if lease.end < most and admission.extend(lease.placement, lease.end, most):
            most = admission.latest_end(lease.placement, lease.end)
    end, tries = most, _MOST_TRIAL_EXTENSIONS // len(members)
    while least < most and tries:
        least, most = (least, end - 1) if _extend_all(tx, members, end) else (end, most)
        tx.undo_request()
        end, tries = (least + most + 1) // 2, tries - 1
    return least


def _own_slice(tx: Writing, request: contract.ChangeSlice) -> Record:
    row = find_slice(tx, request.slice)
    if row.user_id != tx.caller.user_id:
        access.require_manager(tx, tx.get(allocations, row.allocation_id).project_id)
    return row


def _running(tx: Writing, row: Record) -> list[Lease]:
    """In the order in which they were granted, and so machines first."""
    query = leases.select().filter_by(slice_id=row.id, open=True).order_by(leases.c.serial)
    return [lease for lease in map(lease_of, tx.execute(query)) if not lease.is_over]


def _still_running(tx: Writing, row: Record) -> list[Lease]:
    if members := _running(tx, row):
        return members
    raise Refusal("conflict", f"The slice {row.name} has ended.")


@contextmanager
def _naming(lease: Lease) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise _named(refusal, lease) from None


def _named(refusal: Refusal, lease: Lease) -> Refusal:
    assert lease.in_slice
    refusal = refusal.adding("Nothing of the slice was changed.", name=lease.in_slice.name)
    return refusal.at(f"{resource_type(lease)} {lease.in_slice.name}")
