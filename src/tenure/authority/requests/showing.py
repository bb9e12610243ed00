"""Requests as callers see them, each beside what has been used so far."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from tenure.authority import access, records
from tenure.authority.handlers import handler
from tenure.authority.money.ledger import balances_of
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find, optional_moment, optional_su, resource_name
from tenure.contract import requests as contract
from tenure.contract.operation import Page
from tenure.core.ledger.entries import Balance
from tenure.core.ledger.money import decimal_su
from tenure.core.times import moment
from tenure.store.tables import allocations, projects, resources
from tenure.store.tables.requests import requests


@handler
def list_requests(tx: Reading, request: contract.ListRequests) -> Page[contract.Request]:
    query = requests.select().where(access.in_visible_project(tx, requests.c.project_id))
    if request.state:
        query = query.filter_by(state=request.state)
    query = records.narrowed(tx, query, project=request.project, allocation=request.allocation)
    present, newest_first = partial(_present, tx), request.order == "newest"
    return records.page(tx, request, query, requests.c.serial, present, newest_first=newest_first)


@handler
def show_request(tx: Reading, request: contract.ShowRequest) -> contract.Request:
    row = find(tx, requests, request.request)
    access.require_member(tx, row.project_id)
    return reply_for(tx, row.id)


def reply_for(tx: Reading, id_: str) -> contract.Request:
    return _present(tx, [tx.get(requests, id_)])[0]


def _present(tx: Reading, rows: Sequence[Record]) -> list[contract.Request]:
    project_names = records.names_of(tx, projects, [row.project_id for row in rows])
    own = records.rows_among(tx, allocations.c.id, [row.allocation_id for row in rows])
    names = {allocation.id: allocation.name for allocation in own}
    by_allocation = dict(zip(names, balances_of(tx, own), strict=True))
    by_project = _totals(tx, [row.project_id for row in rows if row.allocation_id is None])
    known = records.by_id(tx, resources)

    def present(row: Record) -> contract.Request:
        use = by_allocation.get(row.allocation_id) or by_project[row.project_id]
        asked = optional_su(row.service_units)
        return contract.Request(
            id=row.id,
            kind=row.kind if row.kind in ("new", "lease") else "change",
            state=row.state,
            project=project_names[row.project_id],
            allocation=names.get(row.allocation_id, row.allocation_name),
            requester=row.requester,
            created=moment(row.created),
            reason=row.reason,
            service_units=None if row.kind == "more" else asked,
            more=asked if row.kind == "more" else None,
            start=optional_moment(row.start),
            end=optional_moment(row.end),
            status=row.status,
            resources=[resource_name(tx, known[id_]) for id_ in row.resource_ids if id_ in known],
            asks=row.title if row.lease else None,
            lease=row.lease_id,
            granted=optional_su(use.granted),
            charged=decimal_su(use.charged),
            decided=optional_moment(row.decided),
            decider=row.decider,
            decision_reason=row.decision_reason,
            approved_service_units=optional_su(row.approved_service_units),
            approved_end=optional_moment(row.approved_end),
        )

    return list(map(present, rows))


def _totals(tx: Reading, project_ids: Sequence[str]) -> dict[str, Balance]:
    theirs = records.rows_among(tx, allocations.c.project_id, project_ids)
    totals: defaultdict[str, Balance] = defaultdict(lambda: Balance(0, 0, 0))
    for allocation, balance in zip(theirs, balances_of(tx, theirs), strict=True):
        so_far = totals[allocation.project_id]
        granted = (so_far.granted or 0) + (balance.granted or 0)
        totals[allocation.project_id] = Balance(granted, so_far.charged + balance.charged, 0)
    return totals
