"""What the hardware can give, beside what has been promised."""

from collections import defaultdict
from collections.abc import Iterator

from sqlalchemy import select

from tenure.authority import records
from tenure.authority.clusters.graphs import graph_of
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading
from tenure.authority.reports.sums import accrued
from tenure.authority.resources.pricing import priced_resources
from tenure.contract import capacity as contract
from tenure.core.leases.lease import shares_of
from tenure.core.ledger.meter import PARTS, exact_cost, lines_for
from tenure.core.ledger.money import decimal_su
from tenure.core.ledger.tariff import Tariff
from tenure.core.placement import Graph, Placement, bits
from tenure.core.placement.placement import Share
from tenure.core.times import moment
from tenure.store.tables import allocations, balances, clusters


@handler
def show_capacity(tx: Reading, request: contract.ShowCapacity) -> contract.Capacity:
    end = tx.time(request.end, "end", end=True)
    records.check_order(tx, tx.now, end)
    supply = sum(_supply(tx, row.id, end) for row in tx.rows(clusters) if row.totals["nodes"])
    promises = list(_promises(tx, end))
    promised = sum(filter(None, promises))
    return contract.Capacity(
        end=moment(end),
        supply=decimal_su(supply),
        promised=decimal_su(promised),
        uncommitted=decimal_su(supply - promised),
        unmetered=promises.count(None),
    )


def _supply(tx: Reading, cluster_id: str, end: int) -> int:
    priced, cost = priced_resources(tx, cluster_id), 0
    for partition, shares in _nodes_by_partition(graph_of(tx, cluster_id)).items():
        rated = shares_of(Placement(shares), Tariff.select(priced, partition))
        cost += exact_cost(lines_for(rated, tx.now, end))
    return cost // PARTS


def _nodes_by_partition(graph: Graph) -> dict[str | None, dict[str, Share]]:
    """A node in several counts once: in the default partition, or else in the first."""
    in_order = sorted(graph.partitions, key=lambda name: name != graph.default_partition)
    partition_of = {node: name for name in reversed(in_order) for node in graph.partitions[name]}
    layout = graph.layout
    whole = {template: template.share(template.whole) for template in layout.by_template}
    found: defaultdict[str | None, dict[str, Share]] = defaultdict(dict)
    for number in bits.members(bits.minus(layout.nodes, graph.down_elements)):
        node = layout.keys[number]
        found[partition_of.get(node)][node] = whole[layout.templates[number]]
    return found


def _promises(tx: Reading, end: int) -> Iterator[int | None]:
    """Of each allocation that may be used before the end. An unmetered one's is None."""
    is_live = (allocations.c.status == "active") & records.lasts_past(allocations, tx.now)
    is_live &= allocations.c.start.is_(None) | (allocations.c.start < end)
    unposted: defaultdict[str, int] = defaultdict(int)
    for entry in accrued(tx, lambda id_: id_.is_not(None)):
        unposted[entry.allocation_id] += entry.amount
    left = (balances.c.granted - balances.c.charged).label("left")
    query = select(*allocations.c["id", "start", "end", "service_units"], left).join(balances)
    for row in tx.execute(query.where(is_live)):
        start, last = max(row.start or 0, tx.now), row.end or end
        share = max(row.left - unposted[row.id], 0) * (min(last, end) - start) // (last - start)
        yield None if row.service_units is None else share
