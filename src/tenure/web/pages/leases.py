"""Leases: following one, keeping it longer, and giving some or all of it back."""

from starlette.responses import Response

from tenure.contract.leases import (
    ExplainLease,
    ExtendLease,
    Lease,
    ListLeases,
    ListQueue,
    RedeemLease,
    ReleaseLease,
    ShowLease,
)
from tenure.contract.outlooks import ShowOutlook
from tenure.contract.site import ListJournal
from tenure.core.leases.states import State
from tenure.core.refusal import invalid
from tenure.web.page import page
from tenure.web.visit import Visit

# Each is explained on the writer, so a page asks for few.
_WAITING_SHOWN = 10


@page("/leases", "leases")
def leases(visit: Visit) -> Response:
    found = visit.rows(ListLeases, "all", "allocation", "user", order="newest")
    return visit.show("leases.html", leases=found)


@page("/leases/{lease}", "leases")
def lease(visit: Visit) -> Response:
    found = visit.ask(ShowLease, **visit.path)
    is_own = found.user == visit.user
    return visit.show(
        "lease.html",
        lease=found,
        may_change=is_own or visit.ask(ShowOutlook, allocation=found.allocation).manages,
        why=visit.ask(ExplainLease, **visit.path) if found.state is State.WAITING else None,
        history=visit.rows(ListJournal, **visit.path, order="newest"),
    )


@lease.action("The lease is extended.", previews=True)
def extend(visit: Visit) -> Lease:
    return visit.submit(ExtendLease, "by", "end", **visit.path)


@lease.action("The ticket is redeemed.")
def redeem(visit: Visit) -> None:
    visit.submit(RedeemLease, **visit.path)


@lease.action("Those nodes are released, and what they would have cost is back.", previews=True)
def release_some(visit: Visit) -> Lease:
    if not (nodes := [text for text in visit.ticked("nodes") if text.strip()]):
        raise invalid("Choose the nodes to release.")
    return visit.submit(ReleaseLease, **visit.path, nodes=nodes)


@lease.action("The lease is released, and the rest of its price is back.", previews=True)
def release(visit: Visit) -> Lease:
    return visit.submit(ReleaseLease, **visit.path)


@page("/admin/queue", "queue")
def queue(visit: Visit) -> Response:
    waiting = visit.rows(ListQueue, "cluster", limit=_WAITING_SHOWN)
    reasons = {item.id: visit.ask(ExplainLease, lease=item.id).reasons for item in waiting.items}
    return visit.show("admin/queue.html", waiting=waiting, reasons=reasons)
