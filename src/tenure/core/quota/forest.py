"""The trees, and where a lease counts in them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tenure.core.amounts import Amounts
from tenure.core.refusal import Refusal, invalid, quoted, suggestion

# Every lease holds one of this type, so that a tree can limit their number.
LEASES = "leases"

# A leaf for each tree.
Under = Mapping[str, str]


@dataclass(frozen=True, eq=False)
class QuotaNode:
    tree: str
    name: str
    max: Amounts
    parent: "QuotaNode | None"
    is_leaf: bool

    def __str__(self) -> str:
        return f"{self.tree}/{self.name}"


class Forest:
    """Built from each tree's root: `{name, max, guaranteed, default, children}`."""

    def __init__(self, roots: Mapping[str, Mapping[str, Any]]) -> None:
        self._trees: dict[str, dict[str, QuotaNode]] = {tree: {} for tree in roots}
        for tree, root in roots.items():
            self._add(tree, root, None)
        self._defaults = {
            tree: root["default"] for tree, root in roots.items() if "default" in root
        }
        if problem := self.problem_with(self._defaults):
            raise problem.at("default")

    def with_defaults(self, under: Under) -> dict[str, str]:
        return {**self._defaults, **under}

    def nodes_over(self, under: Under) -> Iterator[QuotaNode]:
        """Each leaf, and then its ancestors."""
        for tree, leaf in under.items():
            node = self._trees.get(tree, {}).get(leaf)
            while node:
                yield node
                node = node.parent

    def problem_with(self, under: Under) -> Refusal | None:
        for tree, leaf in under.items():
            if tree not in self._trees:
                return invalid(
                    f"There is no quota tree {quoted(tree)}.{suggestion(tree, self._trees)}"
                )
            nodes = self._trees[tree]
            if leaf not in nodes:
                return invalid(
                    f"The quota tree {tree} has no {quoted(leaf)}.{suggestion(leaf, nodes)}"
                )
            if not nodes[leaf].is_leaf:
                return invalid(
                    f"The quota node {nodes[leaf]} has children; leases count in leaves."
                )
        return None

    def _add(self, tree: str, entry: Mapping[str, Any], parent: QuotaNode | None) -> None:
        children = entry.get("children", ())
        node = QuotaNode(tree, entry["name"], entry.get("max", {}), parent, not children)
        if node.name in self._trees[tree]:
            raise invalid(f"The quota tree {tree} has two nodes named {node.name}.")
        if parent and "default" in entry:
            raise invalid(f"Only a tree's root has a default, and {node} is not one.")
        for type_, guaranteed in entry.get("guaranteed", {}).items():
            if guaranteed > node.max.get(type_, guaranteed):
                raise invalid(f"The quota node {node} is guaranteed more {type_} than its max.")
        self._trees[tree][node.name] = node
        for child in children:
            self._add(tree, child, node)
