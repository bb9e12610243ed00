"""Booking nodes: a size and a length, then the earliest slot and its price, then the lease."""

from collections.abc import Iterator
from typing import Any

from starlette.responses import Response

from tenure.contract.clusters import Cluster, ListClusters
from tenure.contract.leases import CreateLease
from tenure.contract.operation import MAX_PAGE
from tenure.contract.outlooks import ListOutlooks, ShowOutlook
from tenure.contract.requests import AskForLease
from tenure.web.page import page
from tenure.web.rendering import url
from tenure.web.visit import Visit

_AS_TYPED = ("allocation", "user", "nodes", "cpus", "memory", "duration", "on", "share")
_FIELDS = (*_AS_TYPED, "where", "gpus", "model", "features", "start")
_MOST_OFFERED = 100


@page("/book", "book")
def book(visit: Visit) -> Response:
    quote = outlook = None
    if visit.typed("duration") and not visit.refusal:
        quote = visit.try_to_ask(CreateLease, **_wanted(visit), dry_run=True)
        if visit.typed("allocation"):
            outlook = visit.try_to_ask(ShowOutlook, "allocation")
    own = visit.ask(ListOutlooks, own=True, limit=_MOST_OFFERED).items
    return visit.show(
        "book.html",
        own=[allocation for allocation in own if allocation.state != "expired"],
        places=list(_places(visit.ask(ListClusters, limit=MAX_PAGE).items)),
        asked=visit.filled(*_FIELDS),
        quote=quote,
        outlook=outlook,
    )


@book.action("It is booked.")
def confirm_booking(visit: Visit) -> str:
    wanted = _wanted(visit) | {"start": visit.typed("quoted_start")}
    return url("leases", visit.submit(CreateLease, "max_price", **wanted).id)


@book.action("It waits for its turn.")
def join_queue(visit: Visit) -> str:
    wanted = _wanted(visit) | {"start": "now", "queue": True}
    return url("leases", visit.submit(CreateLease, **wanted).id)


@book.action("Your request is sent. Nothing is held until it is approved.")
def ask_for_lease(visit: Visit) -> str:
    return url("requests", visit.submit(AskForLease, "reason", **_wanted(visit)).id)


def _wanted(visit: Visit) -> dict[str, Any]:
    cluster, _, partition = visit.typed("where").partition("/")
    gpus, model = visit.typed("gpus"), visit.typed("model")
    wanted = {
        "cluster": cluster,
        "partition": partition,
        "start": visit.typed("start") or "earliest",
        "features": visit.typed("features").replace(",", " ").split(),
        "components" if model else "gpus": f"gpu:{model}={gpus or 1}" if model else gpus,
    }
    return visit.filled(*_AS_TYPED) | {name: value for name, value in wanted.items() if value}


def _places(clusters: list[Cluster]) -> Iterator[tuple[str, str]]:
    for cluster in clusters:
        if cluster.nodes:
            yield cluster.name, cluster.name
            for partition in cluster.partitions:
                yield f"{cluster.name}/{partition}", f"{cluster.name}, partition {partition}"
