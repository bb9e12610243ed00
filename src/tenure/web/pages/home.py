"""The first screen: how much is left, until when, will it last, and why can I not run?"""

from typing import Any

from starlette.responses import Response

from tenure.contract.clusters import ListClusters
from tenure.contract.connectors import ExplainJob, ShowStatus
from tenure.contract.leases import ListLeases
from tenure.contract.operation import MAX_PAGE
from tenure.contract.outlooks import ListOutlooks
from tenure.contract.pending import ExplainPendingJobs
from tenure.contract.reports import ListBalances
from tenure.contract.requests import ListRequests
from tenure.contract.usage import ListUnknownAccounts
from tenure.web.burn_down import burn_down
from tenure.web.page import page
from tenure.web.visit import Visit

_CARDS = 6
_FEW = 5
_MOST_COUNTED = 99


@page("", "home")
def home(visit: Visit) -> Response:
    outlooks = visit.rows(ListOutlooks, own=True, burn_down=True, limit=_CARDS)
    pending = visit.ask(ListRequests, state="pending", limit=_MOST_COUNTED)
    return visit.show(
        "home.html",
        outlooks=outlooks,
        charts=[burn_down(outlook, visit.now) for outlook in outlooks.items],
        pending=pending,
        leases=visit.ask(ListLeases, user=visit.user, limit=_FEW),
        clusters=visit.ask(ListClusters, limit=MAX_PAGE).items,
        duties=_duties(visit) if visit.is_admin else None,
    )


@page("/why", "home")
def why(visit: Visit) -> Response:
    if not visit.typed("job"):
        own = visit.try_to_ask(ExplainPendingJobs)
        return visit.show("why.html", own=own, explanations=own.jobs if own else [])
    named = visit.try_to_ask(ExplainJob, "job", "cluster")
    return visit.show("why.html", own=None, explanations=[named] if named else [])


def _duties(visit: Visit) -> dict[str, Any]:
    return {
        "ending": visit.ask(ListBalances, ends_by="+30d", limit=_MOST_COUNTED),
        "unmatched": visit.ask(ListUnknownAccounts, limit=_MOST_COUNTED),
        "status": visit.ask(ShowStatus),
    }
