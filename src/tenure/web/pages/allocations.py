"""Allocations, and what an administrator does to one."""

from typing import Any

from starlette.responses import Response

from tenure.contract.allocations import (
    AddGrant,
    ChangeAllocation,
    ChangeGrant,
    ListGrants,
    RemoveGrant,
    ShowAllocation,
    ShowGrant,
)
from tenure.contract.money import Deposit
from tenure.contract.operation import MAX_PAGE
from tenure.contract.outlooks import ShowOutlook
from tenure.contract.projects import ShowProject
from tenure.contract.reports import ListBalances
from tenure.contract.resources import ListResources
from tenure.web.burn_down import burn_down
from tenure.web.page import page
from tenure.web.visit import Visit


def show_tab(visit: Visit, template: str, **context: Any) -> Response:
    """A page beneath an allocation's heading."""
    outlook = visit.ask(ShowOutlook, allocation=visit.path["allocation"])
    return visit.show(f"allocation/{template}", outlook=outlook, **context)


@page("/allocations", "allocations")
def allocations(visit: Visit) -> Response:
    return visit.show("allocations.html", balances=visit.rows(ListBalances, "search", "ends_by"))


@page("/allocations/{allocation}", "allocations")
def overview(visit: Visit) -> Response:
    outlook = visit.ask(ShowOutlook, **visit.path, burn_down=True)
    return visit.show(
        "allocation/overview.html",
        outlook=outlook,
        chart=burn_down(outlook, visit.now),
        project=visit.ask(ShowProject, project=outlook.project),
        grants=visit.rows(ListGrants, **visit.path),
        resources={found.name: found for found in visit.ask(ListResources, limit=MAX_PAGE).items},
    )


@overview.action("The budget is changed.")
def deposit(visit: Visit) -> None:
    visit.submit(Deposit, "reason", **visit.path, amount=visit.typed("service_units"))


@overview.action("The allocation is changed.")
def change_allocation(visit: Visit) -> None:
    visit.submit(ChangeAllocation, "status", **visit.path, end=visit.typed("end") or None)


@overview.action("The grant is set.")
def set_grant(visit: Visit) -> None:
    granted = [grant.resource for grant in visit.ask(ShowAllocation, **visit.path).grants]
    kind = ChangeGrant if visit.typed("resource") in granted else AddGrant
    limits = {name: visit.typed(name) or "0" for name in ("amount", "minutes")}
    visit.submit(kind, "resource", **visit.path, **limits)


@overview.action("The grant is withdrawn.", previews=True)
def remove_grant(visit: Visit) -> object:
    if visit.is_preview:
        return visit.ask(ShowGrant, "resource", **visit.path)
    return visit.submit(RemoveGrant, "resource", **visit.path)
