"""Asking for more, for longer or for a new allocation, and deciding."""

from starlette.responses import Response

from tenure.contract.capacity import ShowCapacity
from tenure.contract.operation import MAX_PAGE
from tenure.contract.projects import ListProjects, ShowProject
from tenure.contract.reports import ListBalances, SummarizeUsage
from tenure.contract.requests import (
    ApproveRequest,
    DenyRequest,
    ListRequests,
    Request,
    RequestAllocation,
    RequestChange,
    ShowRequest,
    WithdrawRequest,
)
from tenure.contract.resources import ListResources
from tenure.web.page import page
from tenure.web.pages.allocations import show_tab
from tenure.web.rendering import url
from tenure.web.visit import Visit

_MONTHS_OF_PAST_USE = 12


@page("/requests", "requests")
def requests(visit: Visit) -> Response:
    state = visit.typed("state") or "pending"
    found = visit.rows(
        ListRequests, state=state, order="oldest" if state == "pending" else "newest"
    )
    return visit.show("requests.html", state=state, requests=found)


@page("/allocations/{allocation}/requests", "allocations")
def ask_for_more(visit: Visit) -> Response:
    asked = visit.rows(ListRequests, **visit.path, order="newest")
    return show_tab(visit, "requests.html", requests=asked, like=_like(visit))


@ask_for_more.action("Your request is sent. Work goes on while it is decided.")
def request_change(visit: Visit) -> str:
    return url("requests", visit.submit(RequestChange, "more", "end", "reason", **visit.path).id)


@page("/ask", "requests")
def ask_for_allocation(visit: Visit) -> Response:
    # An administrator, who may have thousands, types the project's name instead.
    projects = [] if visit.is_admin else visit.ask(ListProjects, limit=MAX_PAGE).items
    return visit.show(
        "ask.html",
        projects=list(filter(visit.manages, projects)),
        resources=visit.ask(ListResources, limit=MAX_PAGE).items,
        like=_like(visit),
    )


@ask_for_allocation.action("Your request is sent.")
def request_allocation(visit: Visit) -> str:
    names = ("project", "name", "title", "service_units", "start", "end", "reason")
    sent = visit.submit(RequestAllocation, *names, resources=visit.ticked("resources"))
    return url("requests", sent.id)


@page("/requests/{request}", "requests")
def request(visit: Visit) -> Response:
    found = visit.ask(ShowRequest, **visit.path)
    project = visit.ask(ShowProject, project=found.project)
    past_use = visit.ask(SummarizeUsage, by="month", project=found.project)
    return visit.show(
        "request.html",
        request=found,
        manages=visit.manages(project),
        capacity=visit.ask(ShowCapacity) if visit.is_admin and not found.decided else None,
        months=past_use.rows[-_MONTHS_OF_PAST_USE:],
        balances=visit.rows(ListBalances, project=found.project),
    )


@request.action("Approved. It has taken effect.")
def approve(visit: Visit) -> None:
    visit.submit(ApproveRequest, "service_units", "end", "reason", **visit.path)


@request.action("Denied.")
def deny(visit: Visit) -> None:
    visit.submit(DenyRequest, **visit.path, reason=visit.typed("reason"))


@request.action("The request is withdrawn.")
def withdraw(visit: Visit) -> None:
    visit.submit(WithdrawRequest, **visit.path)


def _like(visit: Visit) -> Request | None:
    """An earlier request, from which the form is filled in."""
    return visit.try_to_ask(ShowRequest, request=like) if (like := visit.typed("like")) else None
