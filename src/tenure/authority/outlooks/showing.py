"""Outlooks, in the same number of queries however many there are."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, or_, select

from tenure.authority import records
from tenure.authority.handlers import handler
from tenure.authority.outlooks.burn_down import burn_downs
from tenure.authority.outlooks.obstacles import own_limits
from tenure.authority.reading import Reading, Record
from tenure.authority.reports.balances import present_balances
from tenure.authority.reports.scope import visible_allocations
from tenure.contract import outlooks as contract
from tenure.contract.operation import Page
from tenure.core.times import DAY
from tenure.store.tables import allocations, managers, members, projects

_OWN_AFTER_END = 30 * DAY


@handler
def show_outlook(tx: Reading, request: contract.ShowOutlook) -> contract.Outlook:
    return _present(tx, [records.find(tx, allocations, request.allocation)], request.burn_down)[0]


@handler
def list_outlooks(tx: Reading, request: contract.ListOutlooks) -> Page[contract.Outlook]:
    query = visible_allocations(tx, None)
    if request.own:
        is_recent = records.lasts_past(allocations, tx.now - _OWN_AFTER_END)
        query = query.where(_is_own(tx), is_recent)
    return records.page(
        tx, request, query, allocations.c.serial, lambda rows: _present(tx, rows, request.burn_down)
    )


def _is_own(tx: Reading) -> ColumnElement[bool]:
    user_id = tx.caller.user_id
    return or_(
        allocations.c.id.in_(select(members.c.allocation_id).filter_by(user_id=user_id)),
        allocations.c.project_id.in_(select(projects.c.id).filter_by(pi_id=user_id)),
        allocations.c.project_id.in_(select(managers.c.project_id).filter_by(user_id=user_id)),
    )


def _present(tx: Reading, rows: Sequence[Record], with_history: bool) -> list[contract.Outlook]:
    found = records.rows_among(tx, projects.c.id, [row.project_id for row in rows])
    managed = {project.id for project in found if project.pi_id == tx.caller.user_id}
    managed |= {row.project_id for row in tx.rows(managers, user_id=tx.caller.user_id)}
    balances = present_balances(tx, rows)
    histories = burn_downs(tx, rows, balances) if with_history else {}
    limits = own_limits(tx, rows)
    return [
        contract.Outlook(
            **dict(balance),
            status=row.status,
            start=records.optional_moment(row.start),
            manages=tx.caller.is_admin or row.project_id in managed,
            cap=records.optional_su(limits[row.id].cap),
            cap_left=records.optional_su(limits[row.id].cap_left),
            obstacles=list(limits[row.id].obstacles(tx, row, balance)),
            burn_down=histories.get(row.id, []),
        )
        for row, balance in zip(rows, balances, strict=True)
    ]
