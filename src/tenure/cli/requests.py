"""`tenure request`."""

from decimal import Decimal
from typing import Annotated

import typer

from tenure.cli.calls import call, each
from tenure.cli.options import (
    End,
    Key,
    NewName,
    OfAllocation,
    OnlyAllocation,
    OnlyProject,
    Start,
    Title,
    argument,
    flag,
    option,
)
from tenure.cli.output import View, show, show_list, su, text_of
from tenure.cli.terminal import note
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

app = typer.Typer()

RequestId = Annotated[str, argument("REQUEST", "Its id.")]
Why = Annotated[str, option("TEXT", "Why. The project and the administrators can read it.")]


@app.command("new")
def ask_for_allocation(
    name: NewName,
    project: Annotated[str, option("NAME", "The project that it is for.")],
    service_units: Annotated[str, option("SU", "Its budget.")],
    reason: Why,
    resource: Annotated[
        list[str] | None, option("NAME", "What it is to use, such as hpc/gpu; repeatable.")
    ] = None,
    start: Start = None,
    end: End = None,
    title: Title = None,
    key: Key = None,
) -> None:
    """Ask for a new allocation."""
    request = call(
        RequestAllocation,
        key=key,
        name=name,
        project=project,
        service_units=service_units,
        reason=reason,
        resources=resource,
        start=start,
        end=end,
        title=title,
    )
    show_asked(request)


@app.command("more")
def ask_for_more(
    more: Annotated[str, argument("SU", "How many service units to add.")],
    allocation: OfAllocation,
    reason: Why,
    key: Key = None,
) -> None:
    """Ask for more service units."""
    show_asked(call(RequestChange, key=key, allocation=allocation, more=more, reason=reason))


@app.command("extend")
def ask_for_later_end(
    end: Annotated[str, argument("END", "The new end. A bare date is included.")],
    allocation: OfAllocation,
    reason: Why,
    more: Annotated[str | None, option("SU", "Also ask for this many more.")] = None,
    key: Key = None,
) -> None:
    """Ask for a later end."""
    show_asked(
        call(RequestChange, key=key, allocation=allocation, end=end, more=more, reason=reason)
    )


@app.command("list")
def list_requests(
    project: OnlyProject = None,
    allocation: OnlyAllocation = None,
    all_: Annotated[bool, flag("--all", "Also those that are decided or withdrawn.")] = False,
) -> None:
    """List pending requests, oldest first, with what has been used so far."""
    state = None if all_ else "pending"
    requests = each(ListRequests, project=project, allocation=allocation, state=state)
    if all_:
        show_list(requests, _decided_row, "There are no requests.")
    else:
        show_list(requests, _row, "No request is pending. --all lists the others.")


@app.command("show")
def show_request(request: RequestId) -> None:
    """Show a request, and what was decided."""
    show(call(ShowRequest, request=request), _fields)


@app.command("approve")
def approve(
    request: RequestId,
    service_units: Annotated[str | None, option("SU", "Approve only this many.")] = None,
    end: Annotated[str | None, option("TIME", "Approve only until then.")] = None,
    name: Annotated[str | None, option("TEXT", "Another name for a new allocation.")] = None,
    reason: Annotated[str | None, option("TEXT", "Why; required if you trim it.")] = None,
) -> None:
    """Approve a request, whole or trimmed. It takes effect at once."""
    approved = call(
        ApproveRequest,
        request=request,
        service_units=service_units,
        end=end,
        name=name,
        reason=reason,
    )
    show(approved, _fields, f"Approved {approved.id}.")
    if approved.kind == "new" and not approved.resources:
        note(f"It has no grants yet: tenure grant add RESOURCE --allocation {approved.allocation}")


@app.command("deny")
def deny(request: RequestId, reason: Why) -> None:
    """Deny a request."""
    denied = call(DenyRequest, request=request, reason=reason)
    show(denied, _fields, f"Denied {denied.id}.")


@app.command("withdraw")
def withdraw(
    request: RequestId, reason: Annotated[str | None, option("TEXT", "Why.")] = None
) -> None:
    """Take back a pending request."""
    withdrawn = call(WithdrawRequest, request=request, reason=reason)
    show(withdrawn, headline=f"Withdrew {withdrawn.id}.")


def show_asked(request: Request) -> None:
    show(request, _fields, f"Made the request {request.id}. An administrator will decide it.")


def _terms(request: Request, amount: Decimal | None, end: object) -> list[str]:
    parts = [
        amount is not None and f"{su(amount)} {'in all' if request.more is None else 'more'}",
        end and f"until {text_of(end)}",
        request.status and f"to be {request.status}",
    ]
    return [part for part in parts if isinstance(part, str)]


def _asked(request: Request) -> list[str]:
    if request.asks:
        return [request.asks]
    terms = _terms(request, request.more or request.service_units, request.end)
    return ["new", *terms] if request.kind == "new" else terms


def _used(request: Request) -> str:
    if request.granted is None:
        return f"{su(request.charged)}, unmetered"
    return f"{text_of(round(request.charged))} of {su(request.granted)}"


def _row(request: Request) -> View:
    return {
        "id": request.id,
        "allocation": request.allocation,
        "by": request.requester,
        "asks": _asked(request),
        "used": _used(request),
        "made": request.created,
        "reason": request.reason,
    }


def _decided_row(request: Request) -> View:
    row = {"id": request.id, "state": request.state, **_row(request)}
    return row | {"answer": request.decision_reason}


def _fields(request: Request) -> View:
    is_of_project = request.kind == "new" and request.state != "approved"
    approved = _terms(request, request.approved_service_units, request.approved_end)
    return {
        "id": request.id,
        "state": request.state,
        "project": request.project,
        "allocation": request.allocation,
        "asks": _asked(request),
        "start": request.start,
        "resources": request.resources,
        "reason": request.reason,
        "made": f"{text_of(request.created)} by {request.requester}",
        "project used" if is_of_project else "used": _used(request),
        "decided": request.decided and f"{text_of(request.decided)} by {request.decider}",
        "approved": approved if request.state == "approved" else None,
        "lease": request.lease,
        "answer": request.decision_reason,
    }
