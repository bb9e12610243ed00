"""The trees, and where a lease counts in them."""

from collections.abc import Iterable, Iterator, Mapping

from tenure.core.quota.node import Entry, Node
from tenure.core.refusal import Refusal, invalid, quoted, suggestion

# Every lease holds one of this type, so that a tree can limit their number.
LEASES = "leases"

# A leaf for each tree.
Under = Mapping[str, str]


class Forest:
    """Built from each tree's root, nested through `children`. It refuses what is not valid."""

    def __init__(self, roots: Mapping[str, Entry]) -> None:
        self.roots = {tree: Node(tree, roots[tree], None) for tree in sorted(roots)}
        self.nodes = {tree: _by_name(root) for tree, root in self.roots.items()}
        #: For each tree, the types that any of its nodes guarantees or limits.
        self.types = {
            tree: frozenset(t for node in nodes.values() for t in (*node.max, *node.guaranteed))
            for tree, nodes in self.nodes.items()
        }
        self._strays: dict[tuple[str, str], Node] = {}
        self._graces: dict[str, int] = {tree: root.get("grace", 0) for tree, root in roots.items()}
        self._defaults = {
            tree: root["default"] for tree, root in roots.items() if "default" in root
        }
        if problem := self.problem_with(self._defaults):
            raise problem.at("default")

    def with_defaults(self, under: Under) -> dict[str, str]:
        return {**self._defaults, **under}

    def leaves(self, under: Under) -> list[Node]:
        """Where an open lease counts. A tree that is gone is ignored."""
        return [self.leaf(tree, name) for tree, name in under.items() if tree in self.nodes]

    def leaf(self, tree: str, name: str) -> Node:
        """If the name is gone or has gained children, this is a leaf made for its strays."""
        node = self.nodes[tree].get(name)
        if node and not node.children:
            return node
        if (tree, name) not in self._strays:
            self._strays[tree, name] = Node(tree, {"name": name}, node or self.roots[tree])
        return self._strays[tree, name]

    def is_stray(self, leaf: Node) -> bool:
        return self.nodes[leaf.tree].get(leaf.name) is not leaf

    def grace(self, trees: Iterable[str]) -> int:
        """The seconds of notice that a newcomer in these trees gives its victims."""
        return max((self._graces.get(tree, 0) for tree in trees), default=0)

    def priority_offset(self, under: Under) -> int:
        return sum(node.priority_offset for leaf in self.leaves(under) for node in leaf.path)

    def problem_with(self, under: Under) -> Refusal | None:
        """Why no new lease may count here."""
        for tree, leaf in under.items():
            if tree not in self.nodes:
                return invalid(
                    f"There is no quota tree {quoted(tree)}.{suggestion(tree, self.nodes)}"
                )
            nodes = self.nodes[tree]
            if leaf not in nodes:
                return invalid(
                    f"The quota tree {tree} has no {quoted(leaf)}.{suggestion(leaf, nodes)}"
                )
            if nodes[leaf].children:
                return invalid(
                    f"The quota node {nodes[leaf]} has children; leases count in leaves."
                )
        return None

    def warnings(self) -> Iterator[str]:
        for nodes in self.nodes.values():
            for node in nodes.values():
                if types := [t for t, n in node.promised.items() if n > node.guaranteed[t]]:
                    yield (
                        f"The children of {node} are guaranteed more than it is "
                        f"({', '.join(types)}), so they cannot all have their guarantees at once."
                    )


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in node.children:
        yield from walk(child)


def _by_name(root: Node) -> dict[str, Node]:
    nodes: dict[str, Node] = {}
    for node in walk(root):
        if nodes.setdefault(node.name, node) is not node:
            raise invalid(f"The quota tree {root.tree} has two nodes named {node.name}.")
    return nodes
