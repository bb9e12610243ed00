"""Finding slices, and showing them as callers see them."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from functools import partial

from sqlalchemy import select

from tenure.authority import access
from tenure.authority.handlers import handler
from tenure.authority.leases.showing import replies_for
from tenure.authority.reading import Reading, Record
from tenure.authority.records import narrowed, not_found, page, rows_among
from tenure.contract import slices as contract
from tenure.contract.leases import Lease
from tenure.contract.operation import Page
from tenure.core.leases.dependencies import members_of
from tenure.core.leases.slices import state_of
from tenure.core.refusal import invalid
from tenure.core.times import moment
from tenure.store.lease_rows import lease_of
from tenure.store.tables import allocations, leases
from tenure.store.tables.slices import slices

IS_OPEN = select(leases.c.id).where(leases.c.slice_id == slices.c.id, leases.c.open).exists()
_MOST_CHOICES_NAMED = 8


@handler
def show_slice(tx: Reading, request: contract.ShowSlice) -> contract.Slice:
    row = find_slice(tx, request.slice)
    if row.user_id != tx.caller.user_id:
        access.require_member(tx, tx.get(allocations, row.allocation_id).project_id)
    return reply_for(tx, row)


@handler
def list_slices(tx: Reading, request: contract.ListSlices) -> Page[contract.Slice]:
    query = slices.select().where(access.in_visible_allocation(tx, slices.c.allocation_id))
    if not request.all:
        query = query.where(IS_OPEN)
    query = narrowed(
        tx, query, allocation=request.allocation, user=request.user, cluster=request.cluster
    )
    return page(tx, request, query, slices.c.serial, partial(_replies, tx))


def find_slice(tx: Reading, ref: str) -> Record:
    """A name is used again and again. One's own comes before others', and open before ended."""
    if row := tx.execute(slices.select().filter_by(id=ref)).first():
        return row
    named = slices.select().filter_by(name=ref).order_by(slices.c.serial.desc())
    own = named.filter_by(user_id=tx.caller.user_id)
    for query in (own, named.where(access.in_visible_allocation(tx, slices.c.allocation_id))):
        rows = tx.execute(query.where(IS_OPEN).limit(_MOST_CHOICES_NAMED)).all()
        if len(rows) > 1:
            ids = [row.id for row in rows]
            raise invalid(f"Several slices are named {ref}. Write {' or '.join(ids)}.", choices=ids)
        if row := rows[0] if rows else tx.execute(query.limit(1)).first():
            return row
    raise not_found(slices, ref)


def reply_for(tx: Reading, row: Record) -> contract.Slice:
    return _replies(tx, [row])[0]


def _replies(tx: Reading, rows: Sequence[Record]) -> list[contract.Slice]:
    lease_rows = rows_among(tx, leases.c.slice_id, [row.id for row in rows])
    members = defaultdict(list)
    for lease_row, reply in zip(lease_rows, replies_for(tx, lease_rows), strict=True):
        members[lease_row.slice_id].append((lease_row, reply))
    return [_reply(row, *zip(*members[row.id], strict=True)) for row in rows]


def _reply(row: Record, lease_rows: Sequence[Record], members: Sequence[Lease]) -> contract.Slice:
    networks = [lease_of(lease_row) for lease_row in lease_rows if lease_row.machines]
    return contract.Slice(
        id=row.id,
        name=row.name,
        state=state_of([member.state for member in members]),
        cluster=members[0].cluster,
        allocation=members[0].allocation,
        user=members[0].user or "",
        start=moment(min(lease_row.start for lease_row in lease_rows)),
        end=moment(max(lease_row.end for lease_row in lease_rows)),
        price=sum((member.price for member in members), Decimal()),
        held=sum((member.held for member in members), Decimal()),
        charged=sum((member.charged for member in members), Decimal()),
        machines=[member for member in members if not member.depends_on],
        networks=[member for member in members if member.depends_on],
        interfaces=[
            contract.Interface(machine=i.machine, network=i.network, addresses=list(i.addresses))
            for network in networks
            for i in members_of(network)
        ],
    )
