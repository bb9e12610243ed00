"""A cluster's stored hardware, as a graph."""

from functools import lru_cache
from typing import Any

import msgspec

from tenure.authority.reading import Reading, Record
from tenure.core.placement import Graph
from tenure.store.tables import hardware


def stored_hardware(tx: Reading, cluster_id: str) -> Record:
    return tx.execute(hardware.select().filter_by(cluster_id=cluster_id)).one()


def graph_of(tx: Reading, cluster_id: str) -> Graph:
    """With what administrators have marked down and up."""
    stored = stored_hardware(tx, cluster_id)
    return _decoded(msgspec.json.encode((stored.graph, stored.marks)))


def unmarked_graph_of(tx: Reading, cluster_id: str) -> Graph:
    return Graph.from_document(stored_hardware(tx, cluster_id).graph)


def marked(graph: Graph, marks: list[Any]) -> Graph:
    for is_up in (True, False):
        if paths := [path for path, up in marks if up == is_up]:
            graph = graph.with_status(paths, is_up)
    return graph


# A large graph is slow to build and seldom changes. Keyed by content, it cannot go stale.
@lru_cache(maxsize=4)
def _decoded(encoded: bytes) -> Graph:
    document, marks = msgspec.json.decode(encoded)
    return marked(Graph.from_document(document), marks)
