"""Allocations, and what an administrator does to one."""

from typing import Any

from starlette.responses import Response

from tenure.contract.allocations import ChangeAllocation, ListGrants
from tenure.contract.money import Deposit
from tenure.contract.outlooks import ShowOutlook
from tenure.contract.projects import ShowProject
from tenure.contract.reports import ListBalances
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
    )


@overview.action("The budget is changed.")
def deposit(visit: Visit) -> None:
    visit.submit(Deposit, "amount", "reason", **visit.path)


@overview.action("The allocation is changed.")
def change_allocation(visit: Visit) -> None:
    visit.submit(ChangeAllocation, "status", **visit.path, end=visit.typed("end") or None)
