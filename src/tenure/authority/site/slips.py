"""What is allowed in a site file, and yet would leave hardware free or unlimited if mistyped."""

from collections.abc import Iterator, Mapping
from typing import Any

from tenure.authority.reading import Reading
from tenure.authority.records import resource_name
from tenure.core.amounts import BILLING, CPU, DISK, GPU, MEMORY, NODE
from tenure.core.quota.forest import LEASES
from tenure.core.refusal import quoted, suggestion
from tenure.store.tables import clusters, resources

_ALWAYS_KNOWN = {CPU, MEMORY, DISK, GPU, NODE, BILLING, LEASES}


def likely_slips(tx: Reading) -> Iterator[str]:
    described = [cluster for cluster in tx.rows(clusters) if cluster.totals["nodes"]]
    types = _ALWAYS_KNOWN.union(*(cluster.totals["components"] for cluster in described))
    named = [named for tree, root in tx.quota_trees.items() for named in _types_in(tree, root)]
    for cluster in described:
        for resource in tx.rows(resources, cluster_id=cluster.id):
            subject = f"The resource {resource_name(tx, resource)}"
            named.append((subject, resource.type))
            if resource.partition and resource.partition not in cluster.totals["partitions"]:
                yield f"{subject} is for {quoted(resource.partition)}, a partition with no nodes."
    for subject, type_ in named if described else ():
        if type_ not in types:
            yield f"{subject} counts {quoted(type_)}, which no node has.{suggestion(type_, types)}"


def _types_in(tree: str, node: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for type_ in node.get("max", {}) | node.get("guaranteed", {}):
        yield f"The quota node {tree}/{node['name']}", type_
    for child in node.get("children", ()):
        yield from _types_in(tree, child)
