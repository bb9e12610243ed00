"""When a cluster's nodes are taken. Anyone may see that, but not by whom."""

from tenure.authority import access, records
from tenure.authority.handlers import handler
from tenure.authority.index import foreign_use_of, graph_of
from tenure.authority.leases.wants import expand_all
from tenure.authority.reading import Reading, Record
from tenure.contract import clusters as contract
from tenure.core.leases.lease import Holding
from tenure.core.placement import FOREVER, Graph, Placement, bits
from tenure.core.refusal import Refusal, quoted, suggestion
from tenure.core.times import DAY, moment
from tenure.formats.times import LAST_TIME
from tenure.store.lease_rows import lease_of
from tenure.store.tables import allocations, clusters, leases, users

_DEFAULT_SPAN = 7 * DAY


@handler
def show_calendar(tx: Reading, request: contract.ShowCalendar) -> contract.Calendar:
    cluster = records.find(tx, clusters, request.cluster)
    start = tx.time(request.start or "now", "start")
    end = tx.optional_time(request.end, "end", end=True) or min(start + _DEFAULT_SPAN, LAST_TIME)
    records.check_order(tx, start, end)
    graph = graph_of(tx, cluster.id)
    nodes = _chosen_nodes(cluster, graph, request)
    lasts = (leases.c.end > start) | (leases.c.cleared_by > start)
    in_span = (leases.c.cluster_id == cluster.id, lasts, leases.c.start < end)
    nobody: dict[str, str | None] = dict.fromkeys(("lease", "allocation", "user"))
    taken: list[tuple[Holding, dict[str, str | None]]] = [
        (Holding(held, max(since, start), min(until, end)), nobody)
        for held, since, until in (use.holding for use in foreign_use_of(tx, cluster.id))
    ]
    for lease in map(lease_of, tx.execute(leases.select().where(*in_span)).all()):
        allocation = tx.get(allocations, lease.allocation_id)
        owner = nobody
        if access.sees(tx, allocation.project_id):
            user = lease.user_id and tx.get(users, lease.user_id).name
            owner = {"lease": lease.id, "allocation": allocation.name, "user": user}
        present = lease.blocking._replace(end=end) if lease.end == FOREVER else lease.blocking
        taken += [(holding, owner) for holding in (*lease.past, present)]
    busy = [
        contract.Busy(
            nodes=held,
            start=moment(since),
            end=moment(until),
            whole=whole,
            kind="lease",
            what=None,
            **owner,
        )
        for (placement, since, until), owner in taken
        if max(since, start) < min(until, end)
        for whole in (True, False)
        if (held := _held(placement, nodes, whole=whole))
    ]
    down = (graph.layout.keys[number] for number in bits.members(graph.down_elements))
    return contract.Calendar(
        cluster=cluster.name,
        start=moment(start),
        end=moment(end),
        nodes=list(nodes),
        down=[node for node in down if node in nodes],
        busy=sorted(busy, key=lambda stretch: stretch.start),
    )


def _held(placement: Placement, nodes: dict[str, None], *, whole: bool) -> list[str]:
    return [
        k for k, share in placement.shares.items() if k in nodes and (share.parts is None) == whole
    ]


def _chosen_nodes(cluster: Record, graph: Graph, request: contract.ShowCalendar) -> dict[str, None]:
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
