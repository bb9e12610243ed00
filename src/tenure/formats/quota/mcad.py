"""MCAD's QuotaSubtree objects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tenure.core.refusal import invalid
from tenure.formats.quota.fields import Fields, Warnings, name_of
from tenure.formats.quota.nesting import nest
from tenure.formats.quota.trees import Node


def read_trees(
    subtrees: Iterable[Mapping[str, Any]], warnings: Warnings
) -> Iterator[tuple[str, Node]]:
    nodes: defaultdict[str, dict[str, Node]] = defaultdict(dict)
    parents: defaultdict[str, dict[str, str | None]] = defaultdict(dict)
    for manifest in subtrees:
        subtree = Fields(manifest, f"QuotaSubtree {name_of(manifest)}")
        if not (tree := subtree.part("metadata").part("labels").take("tree", str)):
            warnings.add(subtree.place, "It has no label `tree`, and is left out.")
            continue
        spec = subtree.part("spec")
        parent = spec.take("parent", str) or None
        spec.take("parentNamespace", str)
        for child in spec.parts("children"):
            node = _node(child, is_root=parent is None)
            if nodes[tree].setdefault(node["name"], node) is not node:
                raise invalid(f"The tree {tree} has two nodes named {node['name']}.")
            parents[tree][node["name"]] = parent
        spec.report_unread(warnings, {})
    for tree in nodes:
        roots = nest(nodes[tree], parents[tree], warnings)
        if len(roots) > 1:
            raise invalid(f"The tree {tree} has two roots: {roots[0]['name']}, {roots[1]['name']}.")
        for root in roots:
            warnings.add(
                tree,
                "MCAD turns preemption on outside these objects. Here it is on for reclaim and "
                "priority. Add outrank to the root's `preempt` to match MCAD, or make it [].",
            )
            yield tree, root


def _node(child: Fields, *, is_root: bool) -> Node:
    child.take("namespace", str)
    quotas = child.part("quotas")
    requests = quotas.amounts("requests")
    is_hard = quotas.take("hardLimit", bool) or is_root
    return {"name": child.name(), "guaranteed": requests, "max": requests if is_hard else {}}
