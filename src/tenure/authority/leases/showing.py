"""Leases as callers and the journal see them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from tenure.authority import access
from tenure.authority.clusters.graphs import graph_of
from tenure.authority.handlers import handler
from tenure.authority.leases.back_end import sbatch_lines
from tenure.authority.reading import Reading, Record
from tenure.authority.records import (
    by_id,
    find_lease_row,
    names_of,
    narrowed,
    optional_moment,
    page,
)
from tenure.contract import leases as contract
from tenure.contract.operation import Page
from tenure.core import hostlist
from tenure.core.amounts import all_in_units
from tenure.core.leases.dependencies import machines_of, resource_type
from tenure.core.leases.lease import Holding, Lease
from tenure.core.ledger.money import decimal_su
from tenure.core.placement import FOREVER, Placement
from tenure.core.times import iso, moment
from tenure.store.lease_rows import lease_of
from tenure.store.tables import allocations, clusters, leases, users


@handler
def show_lease(tx: Reading, request: contract.ShowLease) -> contract.Lease:
    return reply_for(tx, lease_of(find_lease_row(tx, request.lease)))


@handler
def list_leases(tx: Reading, request: contract.ListLeases) -> Page[contract.Lease]:
    query = leases.select().where(access.in_visible_allocation(tx, leases.c.allocation_id))
    if not request.all:
        query = query.filter_by(open=True)
    query = narrowed(
        tx, query, allocation=request.allocation, user=request.user, cluster=request.cluster
    )
    present, newest_first = partial(replies_for, tx), request.order == "newest"
    return page(tx, request, query, leases.c.serial, present, newest_first=newest_first)


def replies_for(tx: Reading, rows: Sequence[Record]) -> list[contract.Lease]:
    allocation = names_of(tx, allocations, [row.allocation_id for row in rows])
    user = names_of(tx, users, [row.user_id for row in rows])
    shown = [(lease_of(row), allocation[row.allocation_id]) for row in rows]
    lines = sbatch_lines(tx, shown)
    return [
        _reply(tx, lease, name, user.get(lease.user_id), lines.get(lease.id))
        for lease, name in shown
    ]


@handler
def show_placement(tx: Reading, request: contract.ShowPlacement) -> contract.LeasePlacement:
    from tenure.formats import jgf, rv1

    lease = lease_of(find_lease_row(tx, request.lease))
    graph = graph_of(tx, lease.cluster_id)
    document: dict[str, Any]
    if request.format == "rv1":
        document = rv1.write(graph, lease.placement, lease.start, lease.end)
    elif request.format == "jgf":
        document = jgf.write(graph, lease.placement)
    else:
        document = graph.resources_of(lease.placement)
    return contract.LeasePlacement(placement=document)


def reply_for(tx: Reading, lease: Lease) -> contract.Lease:
    user = tx.get(users, lease.user_id).name if lease.user_id else None
    allocation = tx.get(allocations, lease.allocation_id).name
    sbatch = sbatch_lines(tx, [(lease, allocation)]).get(lease.id)
    return _reply(tx, lease, allocation, user, sbatch)


def describe_placement(placement: Placement) -> dict[str, Any]:
    described = {
        "nodes": hostlist.compress(placement.nodes),
        "amounts": all_in_units(placement.amounts),
    }
    labels = [f"{label.pool}/{label.value}" for label in placement.labels]
    return {**described, "labels": labels} if labels else described


def describe_holding(holding: Holding) -> dict[str, Any]:
    term = (
        {"start": iso(holding.start), "end": iso(holding.end)}
        if holding.end < FOREVER
        else {"start": iso(holding.start)}
    )
    return describe_placement(holding.placement) | term


def _reply(
    tx: Reading, lease: Lease, allocation: str, user: str | None, sbatch: str | None
) -> contract.Lease:
    price, accrued = lease.charged_and_held(tx.now), lease.accrued(tx.now)
    short, policy = all_in_units(lease.short.amounts), lease.policy
    was_granted = lease.start < lease.end or not policy.queued
    if nodes_short := sum(node not in lease.placement.shares for node in lease.short.nodes):
        short["node"] = nodes_short
    return contract.Lease(
        id=lease.id,
        state=lease.state,
        end_reason=lease.end_reason,
        cluster=by_id(tx, clusters)[lease.cluster_id].name,
        partition=lease.partition,
        allocation=allocation,
        user=user,
        owner=lease.gang and lease.gang.owner,
        start=moment(lease.start) if was_granted else None,
        end=moment(lease.end) if was_granted and lease.end < FOREVER else None,
        nodes=list(lease.placement.nodes),
        amounts=all_in_units(lease.placement.amounts),
        type=resource_type(lease),
        slice=lease.in_slice.slice_id if lease.in_slice else None,
        name=lease.in_slice.name if lease.in_slice else None,
        depends_on=machines_of(lease),
        devices=[contract.Device(**device._asdict()) for device in lease.placement.devices],
        labels=[
            contract.Label(**label._asdict(), gateway=label.gateway)
            for label in lease.placement.labels
        ],
        short=short,
        price=decimal_su(price),
        held=decimal_su(price - accrued),
        charged=decimal_su(accrued),
        shared=lease.is_shared,
        redeem_by=optional_moment(lease.redeem_by),
        sbatch=sbatch,
        notes=list(lease.notes),
        priority=policy.priority,
        preemptable=policy.is_preemptable,
        preempts=list(policy.preempts),
        preempted_by=policy.eviction.by if policy.eviction else None,
        version=lease.version,
        pending=lease.pending,
        outputs=lease.instance.outputs,
        error=lease.instance.error,
    )
