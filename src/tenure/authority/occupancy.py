"""How full a cluster is. The answer's size depends on neither its nodes nor its leases."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate

from tenure.authority.clusters.calendar import View, taken, view_of
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading
from tenure.contract import occupancy as contract
from tenure.core import hostlist
from tenure.core.batches import batched
from tenure.core.times import moment

_Interval = tuple[int, int]


@handler
def show_occupancy(tx: Reading, request: contract.ShowOccupancy) -> contract.Occupancy:
    view = view_of(tx, request)
    intervals: dict[str, list[_Interval]] = {node: [] for node in view.nodes}
    for (placement, since, until), _ in taken(tx, view):
        interval = (since - view.start, min(until, view.end) - view.start)
        for node in placement.shares:
            if node in intervals:
                intervals[node].append(interval)
    names, down = list(view.nodes), set(view.down)
    size = max(-(-len(names) // request.bands), 1)
    bands = [
        contract.Band(
            nodes=hostlist.compress(band),
            size=len(band),
            down=len(down.intersection(band)),
            taken=_by_step(_merged(intervals[node] for node in band), view, request.steps),
        )
        for band in batched(names, size)
    ]
    return contract.Occupancy(
        cluster=view.cluster.name, start=moment(view.start), end=moment(view.end), bands=bands
    )


def _merged(by_node: Iterable[list[_Interval]]) -> Iterator[tuple[int, int, int]]:
    """Intervals, each with how many nodes it takes. A node that leases share is counted once."""
    for intervals, nodes in Counter(map(tuple, by_node)).items():
        reached = 0
        for start, end in sorted(intervals):
            if end > reached and end > start:
                yield max(start, reached), end, nodes
                reached = end


def _by_step(intervals: Iterable[tuple[int, int, int]], view: View, steps: int) -> list[float]:
    """Each edge of an interval counts for the rest of its own step, and for all later ones."""
    span = view.end - view.start
    own, later = [0] * (steps + 1), [0] * (steps + 2)
    for start, end, nodes in intervals:
        for edge, change in ((start, nodes), (end, -nodes)):
            step, into = divmod(edge * steps, span)
            own[step] += change * (span - into)
            later[step + 1] += change
    counts = zip(own[:steps], accumulate(later), strict=False)
    return [round(whole + part / span, 2) for part, whole in counts]
