"""A lease as a row, and back."""

from functools import lru_cache
from typing import Any

import msgspec

from tenure.core.gangs.gang import Gang
from tenure.core.leases.in_slice import InSlice
from tenure.core.leases.instance import NO_INSTANCE, Instance
from tenure.core.leases.lease import Holding, Lease
from tenure.core.leases.policy import LeasePolicy
from tenure.core.leases.states import EndReason, State
from tenure.core.ledger.meter import Line
from tenure.core.ledger.tariff import PricedResource, Tariff
from tenure.core.placement import Placement, Shape
from tenure.store.batch import Record


def row_of(lease: Lease) -> dict[str, Any]:
    in_slice = lease.in_slice
    return {
        "serial": lease.serial,
        "id": lease.id,
        "cluster_id": lease.cluster_id,
        "allocation_id": lease.allocation_id,
        "user_id": lease.user_id,
        "partition": lease.partition,
        "state": lease.state.value,
        "end_reason": lease.end_reason and lease.end_reason.value,
        "start": lease.start,
        "end": lease.end,
        "hardware": {
            "shape": lease.shape,
            "placement": lease.placement.to_document(),
            "since": lease.since,
            "past": [(held.to_document(), start, end) for held, start, end in lease.past],
            "short": lease.short.to_document(),
        },
        "slice_id": in_slice and in_slice.slice_id,
        "name_in_slice": in_slice and in_slice.name,
        "machines": list(in_slice.machines.items()) if in_slice and in_slice.machines else None,
        "under": lease.under,
        "tariff": list(lease.tariff),
        "meter": lease.meter,
        "posted_until": lease.posted_until,
        "shared": lease.is_shared,
        "ticket": lease.is_ticket,
        "set_up": lease.is_set_up,
        "cleared_by": lease.cleared_by,
        "job_partition": lease.job_partition,
        "notes": lease.notes or None,
        "policy": lease.policy,
        "gang": lease.gang,
        "instance": lease.instance.to_document(),
        "version": lease.version,
        "open": lease.is_open,
        "due_at": lease.due_at,
        "price": lease.price,
        "posted": lease.posted,
    }


def lease_of(row: Record) -> Lease:
    hardware = row.hardware
    return Lease(
        id=row.id,
        serial=row.serial,
        cluster_id=row.cluster_id,
        allocation_id=row.allocation_id,
        user_id=row.user_id,
        partition=row.partition,
        state=State(row.state),
        end_reason=row.end_reason and EndReason(row.end_reason),
        start=row.start,
        end=row.end,
        shape=_shape(msgspec.json.encode(hardware["shape"])),
        placement=Placement.from_document(hardware["placement"]),
        since=hardware["since"],
        past=tuple(Holding(Placement.from_document(p), *term) for p, *term in hardware["past"]),
        short=Placement.from_document(hardware["short"]),
        in_slice=row.slice_id
        and InSlice(row.slice_id, row.name_in_slice, dict(row.machines or ())),
        under=row.under,
        tariff=_tariff(msgspec.json.encode(row.tariff)),
        meter=tuple(map(Line._make, row.meter)),
        posted_until=row.posted_until,
        is_shared=row.shared,
        is_ticket=row.ticket,
        is_set_up=row.set_up,
        cleared_by=row.cleared_by,
        job_partition=row.job_partition,
        notes=tuple(row.notes or ()),
        policy=msgspec.convert(row.policy, LeasePolicy),
        gang=row.gang and msgspec.convert(row.gang, Gang),
        instance=Instance.from_document(row.instance) if row.instance else NO_INSTANCE,
        version=row.version,
    )


def holdings_of(hardware: dict[str, Any], until: int) -> list[Holding]:
    """All that a row's lease has held, for those who read many and need no more of them."""
    stretches = (*hardware["past"], (hardware["placement"], hardware["since"], until))
    return [Holding(Placement.from_document(held), start, end) for held, start, end in stretches]


# Most leases have a shape and a tariff in common with many others, and can share one copy.
@lru_cache(maxsize=1024)
def _shape(encoded: bytes) -> Shape:
    return Shape.from_document(msgspec.json.decode(encoded))


@lru_cache(maxsize=1024)
def _tariff(encoded: bytes) -> Tariff:
    return Tariff(msgspec.json.decode(encoded, type=list[PricedResource]))
