"""Making good what a lease has lost."""

from collections.abc import Iterator

from msgspec.structs import replace

from tenure.core.amounts import total
from tenure.core.leases.admission import Admission
from tenure.core.leases.lease import Lease, counted_amounts
from tenure.core.leases.want import Want
from tenure.core.placement import Calendar, Placement, Shape
from tenure.core.placement.placement import Share


def replacements(lease: Lease, admission: Admission, now: int) -> tuple[Placement, Placement]:
    """As much as fits of the like of what the lease is short of; and what it is still short of."""
    calendar, standing = admission.calendar, admission.standing
    graph, start = calendar.graph, max(now, lease.start)
    found, still_short = Placement(), dict[str, Share]()
    hopeless = set()
    for piece in _pieces(lease.short):
        shape = _like(piece, lease, calendar)
        if shape.entries and shape not in hopeless:
            spare = admission.place(
                Want(jobspec=shape.within(not_names=found.nodes)), start, lease.end
            )
            more = graph.merge([found, spare]) if spare else None
            if more and not standing.objection(more, start, lease.end):
                found = more
                continue
            hopeless.add(shape)
        if shape.entries:
            still_short |= piece.shares
    return found, Placement(still_short)


def with_no_new_charge(shape: Shape, had: Placement, lease: Lease) -> Shape:
    """A whole node is charged for all it has, so one with GPUs cannot stand in for one without."""
    if any(had.shares[name].parts is not None for name in had.nodes):
        return shape
    types = counted_amounts(had)
    new = [priced.type for priced in lease.tariff if priced.rates and priced.type not in types]
    return shape.within(without_types=new) if new and had.nodes else shape


def together(earlier: Placement, later: Placement) -> Placement:
    """Two losses as one. The graph cannot merge them, since it may no longer have the node."""
    shares = dict(earlier.shares)
    for key, share in later.shares.items():
        if before := shares.get(key):
            amounts = total([dict(before.amounts), dict(share.amounts)])
            parts = total([dict(before.parts or ()), dict(share.parts or ())])
            is_whole = before.parts is None or share.parts is None
            held = None if is_whole else tuple(parts.items())
            share = Share(tuple(amounts.items()), held, devices=before.devices + share.devices)
        shares[key] = share
    return Placement(shares)


def _pieces(lost: Placement) -> Iterator[Placement]:
    """Each node by itself, and then all that lies outside nodes."""
    outside = dict(lost.shares)
    for name in lost.nodes:
        yield Placement({name: outside.pop(name)})
    if outside:
        yield Placement(outside)


def _like(piece: Placement, lease: Lease, calendar: Calendar) -> Shape:
    models = lease.shape.entries[0].models
    entries = tuple(
        replace(entry, models=tuple(m for m in models if m[0] in dict(entry.amounts)))
        for entry in Shape.replacing(calendar.graph, piece, lease.shape).entries
    )
    shape = with_no_new_charge(Shape(entries, lease.shape.constraint), piece, lease)
    # A device is of use only in the node that the lease still has. A node must be a new one.
    if piece.nodes and piece.nodes[0] in lease.placement.shares:
        return shape.within(names=piece.nodes)
    return shape.within(not_names=lease.placement.nodes) if piece.nodes else shape
