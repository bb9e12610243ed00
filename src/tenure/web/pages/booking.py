"""Booking nodes: a size and a length, then the earliest slot and its price, then the lease."""

from collections.abc import Iterator
from typing import Any

from starlette.responses import Response

from tenure.contract.booking import ShowBooking
from tenure.contract.clusters import Cluster, ListClusters, ListNodeKinds
from tenure.contract.leases import CreateLease
from tenure.contract.operation import MAX_PAGE
from tenure.contract.outlooks import ListOutlooks, ShowOutlook
from tenure.contract.requests import RequestLease
from tenure.contract.resources import ListResources
from tenure.web.page import page
from tenure.web.rendering import url
from tenure.web.visit import PAGE_SIZE, Visit

_AS_TYPED = ("allocation", "user", "nodes", "cpus", "memory", "duration", "on", "shared")
_FIELDS = (*_AS_TYPED, "where", "gpus", "model", "features", "start", "preemptable")
_MOST_OFFERED = 100


@page("/book", "book")
def book(visit: Visit) -> Response:
    quote = outlook = None
    if visit.typed("duration") and not visit.refusal:
        quote = visit.try_to_ask(CreateLease, "preemptable", **_wanted(visit), dry_run=True)
        if visit.typed("allocation"):
            outlook = visit.try_to_ask(ShowOutlook, "allocation")
    own = visit.ask(ListOutlooks, own=True, limit=_MOST_OFFERED).items
    clusters = [found for found in visit.ask(ListClusters, limit=MAX_PAGE).items if found.nodes]
    names = [cluster.name for cluster in clusters]
    chosen = quote.cluster if quote else visit.typed("where").partition("/")[0]
    return visit.show(
        "book.html",
        own=[allocation for allocation in own if allocation.state != "expired"],
        places=list(_places(clusters)),
        clusters=names,
        offer=_offer(visit, chosen if chosen in names else names[0]) if names else None,
        asked=visit.filled(*_FIELDS),
        quote=quote,
        outlook=outlook,
        could_borrow=_could_borrow(visit),
    )


@book.action("It is booked.")
def confirm_booking(visit: Visit) -> str:
    wanted = _wanted(visit) | {"start": visit.typed("quoted_start")}
    return url("leases", visit.submit(CreateLease, "max_price", "preemptable", **wanted).id)


@book.action("It waits for its turn.")
def join_queue(visit: Visit) -> str:
    return url("leases", visit.submit(CreateLease, "preemptable", **_wanted(visit), queue=True).id)


@book.action("Your request is sent. Nothing is held until it is approved.")
def ask_for_lease(visit: Visit) -> str:
    return url("requests", visit.submit(RequestLease, "reason", **_wanted(visit)).id)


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


def _could_borrow(visit: Visit) -> bool:
    """Whether what quota has refused would be granted if it were preemptable."""
    if not visit.refusal or visit.refusal.code != "quota" or visit.typed("preemptable"):
        return False
    return bool(visit.try_to_ask(CreateLease, **_wanted(visit), preemptable=True, dry_run=True))


def _offer(visit: Visit, cluster: str) -> dict[str, Any]:
    """What a cluster has, at what rates, and by which rules."""
    resources = visit.ask(ListResources, cluster=cluster, limit=_MOST_OFFERED).items
    return {
        "cluster": cluster,
        "kinds": visit.ask(ListNodeKinds, cluster=cluster, limit=PAGE_SIZE),
        "resources": [resource for resource in resources if resource.rate and not resource.qos],
        "rules": visit.ask(ShowBooking, cluster=cluster),
    }


def _places(clusters: list[Cluster]) -> Iterator[tuple[str, str]]:
    for cluster in clusters:
        yield cluster.name, cluster.name
        for partition in cluster.partitions:
            yield f"{cluster.name}/{partition}", f"{cluster.name}, partition {partition}"
