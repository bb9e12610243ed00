"""When a cluster's nodes are taken. Anyone may see that, but not by whom."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import select

from tenure.authority import access, records
from tenure.authority.clusters.graphs import graph_of
from tenure.authority.handlers import handler
from tenure.authority.index import foreign_use_of
from tenure.authority.leases.wants import expand_all
from tenure.authority.maintenance.windows import window_of
from tenure.authority.reading import Reading, Record
from tenure.contract import clusters as contract
from tenure.core.leases.lease import Holding
from tenure.core.placement import FOREVER, Graph, Placement, bits
from tenure.core.refusal import Refusal, quoted, suggestion
from tenure.core.times import DAY, moment
from tenure.formats.times import LAST_TIME
from tenure.store.lease_rows import holdings_of
from tenure.store.tables import allocations, clusters, leases, users
from tenure.store.tables.access import maintenance

_DEFAULT_SPAN = 7 * DAY
_NOBODY = dict.fromkeys(("what", "lease", "allocation", "user"))
_Taken = Iterator[tuple[Holding, dict[str, Any]]]


class View(NamedTuple):
    """The nodes and the span of time that a request is about."""

    cluster: Record
    graph: Graph
    nodes: dict[str, None]
    start: int
    end: int

    @property
    def down(self) -> list[str]:
        keys = (self.graph.layout.keys[number] for number in bits.members(self.graph.down_elements))
        return [key for key in keys if key in self.nodes]


@handler
def show_calendar(tx: Reading, request: contract.ShowCalendar) -> contract.Calendar:
    view = view_of(tx, request)
    busy = [
        contract.Busy(nodes=held, start=moment(since), end=moment(until), whole=whole, **about)
        for (placement, since, until), about in taken(tx, view)
        if max(since, view.start) < min(until, view.end)
        for whole in (True, False)
        if (held := _held(placement, view.nodes, whole=whole))
    ]
    return contract.Calendar(
        cluster=view.cluster.name,
        start=moment(view.start),
        end=moment(view.end),
        nodes=list(view.nodes),
        down=view.down,
        busy=sorted(busy, key=lambda stretch: stretch.start),
    )


def view_of(tx: Reading, request: contract.CalendarFields) -> View:
    cluster = records.find(tx, clusters, request.cluster)
    start = tx.time(request.start or "now", "start")
    end = tx.end_after(start, request.end) if request.end else min(start + _DEFAULT_SPAN, LAST_TIME)
    records.check_order(tx, start, end)
    graph = graph_of(tx, cluster.id)
    return View(cluster, graph, _chosen_nodes(cluster, graph, request), start, end)


def taken(tx: Reading, view: View) -> _Taken:
    """Every holding that may touch the span, with what the caller may know of it."""
    for use in foreign_use_of(tx, view.cluster.id):
        yield _within(use.holding, view), _NOBODY | {"kind": "foreign", "what": use.what}
    yield from _windows(tx, view)
    yield from _leases(tx, view)


def _within(holding: Holding, view: View) -> Holding:
    return Holding(holding.placement, max(holding.start, view.start), min(holding.end, view.end))


def _windows(tx: Reading, view: View) -> _Taken:
    query = maintenance.select().filter_by(cluster_id=view.cluster.id)
    lasts = records.lasts_past(maintenance, view.start)
    for row in tx.execute(query.where(lasts, maintenance.c.start < view.end)):
        what = f"maintenance: {row.reason}" if row.reason else "maintenance"
        holding = _within(window_of(row, view.graph).use.holding, view)
        yield holding, _NOBODY | {"kind": "maintenance", "what": what}


def _leases(tx: Reading, view: View) -> _Taken:
    unnamed = _NOBODY | {"kind": "lease"}
    query = (
        select(
            *leases.c["hardware", "end", "cleared_by", "id"],
            allocations.c.name,
            users.c.name,
            access.in_visible_project(tx, allocations.c.project_id),
        )
        .select_from(leases.join(allocations).outerjoin(users, users.c.id == leases.c.user_id))
        .where(leases.c.cluster_id == view.cluster.id, leases.c.start < view.end)
        .where((leases.c.end > view.start) | (leases.c.cleared_by > view.start))
        .order_by(leases.c.serial)
    )
    for held, end, cleared_by, id_, allocation, user, is_visible in tx.execute(query):
        named = {"lease": id_, "allocation": allocation, "user": user} if is_visible else {}
        for holding in holdings_of(held, cleared_by or (view.end if end == FOREVER else end)):
            yield holding, unnamed | named


def _held(placement: Placement, nodes: dict[str, None], *, whole: bool) -> list[str]:
    return [
        k for k, share in placement.shares.items() if k in nodes and (share.parts is None) == whole
    ]


def _chosen_nodes(
    cluster: Record, graph: Graph, request: contract.CalendarFields
) -> dict[str, None]:
    nodes = dict.fromkeys(graph.node_names)
    named = expand_all([request.nodes], "nodes", graph) if request.nodes else nodes
    if unknown := next((name for name in named if name not in nodes), None):
        raise Refusal("not_found", f"{cluster.name} has no node {quoted(unknown)}.")
    if request.partition is None:
        return dict.fromkeys(named)
    if request.partition not in graph.partitions:
        hint = suggestion(request.partition, graph.partitions)
        raise Refusal(
            "not_found", f"{cluster.name} has no partition {quoted(request.partition)}.{hint}"
        )
    inside = set(graph.partitions[request.partition])
    return dict.fromkeys(name for name in named if name in inside)
