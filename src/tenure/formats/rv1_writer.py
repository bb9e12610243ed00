"""Writing a placement as R, version 1."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from tenure.core.amounts import GPU, MILLI
from tenure.core.placement import FOREVER, Graph, Placement, bits, holdings, idset
from tenure.core.placement.layout import Layout
from tenure.core.placement.template import Template
from tenure.core.placement.use import Use
from tenure.core.placement.vertex import (
    CORE,
    numeric_suffix,
)
from tenure.core.refusal import invalid


def write(graph: Graph, placement: Placement, start: int, end: int) -> dict[str, Any]:
    """R has room only for cores and GPUs, on nodes that have a rank."""
    layout, hosts = graph.layout, _hosts(graph.layout)
    held = [(host, use) for n, use in holdings.claims(layout, placement) if (host := hosts[n])]
    held.sort()
    alike: dict[tuple[Template, Use], list[tuple[int, int]]] = {}
    named: list[tuple[_Series, list[tuple[int, int]]]] = []
    properties: dict[str, list[tuple[int, int]]] = {}
    for first, last, series, use in _runs(held):
        if first < 0:
            raise invalid("The placement has a node without a rank, which R needs. Use JGF.")
        alike.setdefault((series.template, use), []).append((first, last))
        if not named or named[-1][0] is not series:
            named.append((series, []))
        named[-1][1].append((first, last))
        for name in series.properties:
            properties.setdefault(name, []).append((first, last))
    execution = {
        "R_lite": [
            {"rank": idset.written(runs), "children": dict(written_children(*key))}
            for key, runs in alike.items()
        ],
        "nodelist": [series.hostlist(runs) for series, runs in named],
        "properties": {name: idset.written(runs) for name, runs in properties.items()},
        "starttime": start,
        "expiration": end if end < FOREVER else 0,
    }
    return {"version": 1, "execution": execution}


class _Series(NamedTuple):
    """Like nodes, each named by a stem and a number of some width: its rank plus an offset."""

    stem: str
    width: int
    offset: int
    template: Template
    properties: tuple[str, ...]

    def hostlist(self, ranks: list[tuple[int, int]]) -> str:
        if not self.width:
            return self.stem
        runs = [(first + self.offset, last + self.offset) for first, last in ranks]
        numbers = idset.written(runs, self.width)
        return self.stem + (numbers if numbers.isdigit() else f"[{numbers}]")


_Host = tuple[int, int, _Series]  # A node's rank, number and series.


@lru_cache(maxsize=4)
def _hosts(layout: Layout) -> list[_Host | None]:
    """Worked out once, so that writing costs little for each node of a run."""
    hosts: list[_Host | None] = [None] * len(layout.paths)
    known: dict[_Series, _Series] = {}
    for number in bits.members(layout.nodes):
        node = layout.vertices[number]
        suffix = numeric_suffix(node.name)
        digits = node.name[len(node.name.rstrip("0123456789")) :][-18:]
        series = _Series(
            node.name.removesuffix(digits),
            len(digits) if digits.startswith("0") else min(len(digits), 1),
            suffix - node.rank,
            layout.templates[number],
            tuple([name for name, _ in node.properties]),
        )
        hosts[number] = node.rank, number, known.setdefault(series, series)
    return hosts


def _runs(held: list[tuple[_Host, Use]]) -> Iterator[tuple[int, int, _Series, Use]]:
    """The first and last of each run of ranks with one series and one use."""
    if not held:
        return
    (first, _, run_series), run_use = held[0]
    last = first
    for (rank, _, series), use in held[1:]:
        if rank != last + 1 or series is not run_series or not (use is run_use or use == run_use):
            yield first, last, run_series, run_use
            first, run_series, run_use = rank, series, use
        last = rank
    yield first, last, run_series, run_use


@lru_cache(maxsize=1024)
def written_children(template: Template, use: Use) -> dict[str, str]:
    ids: dict[str, list[int]] = {CORE: [], GPU: []}
    pools = {}
    for number, size in template.sizes(use):
        vertex = template.vertices[number]
        if vertex.type in ids and not vertex.divisible:
            ids[vertex.type].append(vertex.id)
        elif vertex.type in ids:  # A pool has no ids of its own, so it counts from 0.
            last = (size - 1) // (MILLI if vertex.type == CORE else 1)
            pools[vertex.type] = idset.written([(0, last)])
    return pools | {type_: idset.compress(numbers) for type_, numbers in ids.items() if numbers}
