"""Nodes against time: lease by lease for a few nodes, and as a map of bands for many."""

from datetime import date

from starlette.responses import Response

from tenure.contract.clusters import ListClusters, ShowCalendar, ShowCluster
from tenure.contract.occupancy import ShowOccupancy
from tenure.contract.operation import MAX_PAGE
from tenure.core.refusal import invalid, quoted
from tenure.web.calendar_chart import ZOOMS, Span, blocks
from tenure.web.page import page
from tenure.web.visit import Visit

_MOST_ROWS = 64
# More than these would be too thin to see.
_MOST_STRETCHES = 1000
_BANDS = 25
_YEARS = range(1971, 9999)


@page("/calendar", "calendar")
def calendar(visit: Visit) -> Response:
    clusters = [found for found in visit.ask(ListClusters, limit=MAX_PAGE).items if found.nodes]
    if not clusters:
        return visit.show("calendar.html", cluster=None)
    name = visit.typed("cluster") or clusters[0].name
    cluster, span = visit.ask(ShowCluster, cluster=name), _span(visit)
    view = {"cluster": name, "start": span.start.isoformat(), "end": span.end.isoformat()}
    view |= visit.filled("nodes", "partition")
    occupancy = visit.try_to_ask(ShowOccupancy, **view, bands=_BANDS, steps=span.zoom.steps)
    nodes = sum(band.size for band in occupancy.bands) if occupancy else 0
    few = visit.ask(ShowCalendar, **view) if 0 < nodes <= _MOST_ROWS else None
    return visit.show(
        "calendar.html",
        cluster=cluster,
        clusters=clusters,
        span=span,
        zooms=ZOOMS,
        calendar=few,
        blocks=blocks(few, span, visit.user) if few and len(few.busy) <= _MOST_STRETCHES else None,
        stretches=few and visit.rows_of(few.busy),
        occupancy=occupancy,
        nodes=nodes,
    )


def _span(visit: Visit) -> Span:
    zoom, text = visit.typed("zoom") or "week", visit.typed("from") or str(visit.now.date())
    if zoom not in ZOOMS:
        raise invalid(f"{quoted(zoom)} is no zoom. Choose {', '.join(ZOOMS)}.")
    try:
        first_day = date.fromisoformat(text)
    except ValueError:
        first_day = date.min
    if first_day.year not in _YEARS:
        raise invalid(f"{quoted(text)} is not a day of the calendar. Write 2027-03-01.")
    return Span(first_day, ZOOMS[zoom], visit.now.tzinfo)
