"""Stored windows, as the core sees them."""

from tenure.authority.reading import Reading, Record
from tenure.authority.records import lasts_past
from tenure.core import hostlist
from tenure.core.leases.maintenance import Window
from tenure.core.placement import FOREVER, Graph
from tenure.store.tables.access import maintenance


def windows_of(tx: Reading, cluster_id: str, graph: Graph) -> list[Window]:
    """Those that are not over, oldest first."""
    own = maintenance.select().filter_by(cluster_id=cluster_id).order_by(maintenance.c.serial)
    is_ahead = lasts_past(maintenance, tx.now)
    return [window_of(row, graph) for row in tx.execute(own.where(is_ahead))]


def window_of(row: Record, graph: Graph) -> Window:
    named = graph.node_names if row.nodes is None else hostlist.expand(row.nodes)
    return Window(
        row.id,
        tuple(node for node in named if graph.layout.locate(node)),
        row.start,
        row.end or FOREVER,
        frozenset(row.exempt_allocations),
        frozenset(row.exempt_users),
    )
