"""Redeeming, extending and releasing all of a slice. A refusal for one lease undoes the rest."""

from collections.abc import Callable, Iterable

from tenure.authority import access
from tenure.authority.handlers import handler
from tenure.authority.leases.changing import extend_lease, redeem, release_lease
from tenure.authority.reading import Record, parsed
from tenure.authority.slices.showing import find_slice, reply_for
from tenure.authority.writing import Writing
from tenure.contract import slices as contract
from tenure.contract.leases import ExtendLease, ReleaseLease
from tenure.core.leases.dependencies import resource_type
from tenure.core.leases.lease import Lease
from tenure.core.refusal import Refusal, invalid
from tenure.formats.times import parse_duration
from tenure.store.lease_rows import lease_of
from tenure.store.tables import allocations, leases


@handler
def redeem_slice(tx: Writing, request: contract.RedeemSlice) -> contract.Slice:
    row = _own_slice(tx, request)
    _for_each(_still_running(tx, row), lambda lease: redeem(tx, lease))
    return reply_for(tx, row)


@handler
def extend_slice(tx: Writing, request: contract.ExtendSlice) -> contract.Slice:
    row = _own_slice(tx, request)
    members = _still_running(tx, row)
    last = max(lease.end for lease in members)
    if request.by is not None and request.end is None:
        end = last + parsed("by", parse_duration, request.by)
    elif request.end is not None and request.by is None:
        end = tx.time(request.end, "end", end=True)
    else:
        raise invalid("Give either how much longer, or the new end.")
    if not (shorter := [lease for lease in members if lease.end < end]):
        raise Refusal("term", f"The slice ends {tx.show(last)}; {tx.show(end)} is no later.")
    _for_each(
        shorter,
        lambda lease: extend_lease(tx, ExtendLease(lease=lease.id, by=f"{end - lease.end}s")),
    )
    return reply_for(tx, row)


@handler
def release_slice(tx: Writing, request: contract.ReleaseSlice) -> contract.Slice:
    row = _own_slice(tx, request)
    networks_first = reversed(_running(tx, row))
    _for_each(networks_first, lambda lease: release_lease(tx, ReleaseLease(lease=lease.id)))
    return reply_for(tx, row)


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


def _for_each(members: Iterable[Lease], change: Callable[[Lease], object]) -> None:
    for lease in members:
        assert lease.in_slice
        try:
            change(lease)
        except Refusal as refusal:
            type_, name = resource_type(lease), lease.in_slice.name
            refusal = refusal.adding("Nothing of the slice was changed.", name=name)
            raise refusal.at(f"{type_} {name}") from None
