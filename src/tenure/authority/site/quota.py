"""Quota trees as a site file writes them, and as they are stored."""

from collections.abc import Mapping

from sqlalchemy import select

from tenure.authority import records
from tenure.authority.reading import parsed
from tenure.authority.writing import Writing
from tenure.contract.quota import QuotaEntry
from tenure.core.quota.forest import Forest
from tenure.formats.quota.trees import SETTINGS, Node, read_tree, walk, write_tree
from tenure.store.tables import allocations, leases, site


def apply_trees(tx: Writing, entries: Mapping[str, QuotaEntry], *, prune: bool) -> None:
    stored: dict[str, Node] = tx.site.quota
    trees = {} if prune else dict(stored)
    for tree, entry in entries.items():
        root = read_tree(entry.model_dump(), f"quota.{tree}")
        trees[tree] = root if prune or tree not in stored else _keeping_nodes_of(stored[tree], root)
    store_trees(tx, trees)


def store_trees(tx: Writing, trees: dict[str, Node]) -> None:
    stored: dict[str, Node] = tx.site.quota
    parsed("quota", Forest, trees)
    tx.change(site, tx.site, {"quota": trees})
    for tree in stored | trees:
        old, new = (_flat(roots[tree]) if tree in roots else {} for roots in (stored, trees))
        for name in old | new:
            if name not in new:
                tx.record("quota.remove", f"{tree}/{name}")
            elif name not in old:
                tx.record("quota.add", f"{tree}/{name}", records.stated(new[name]))
            elif old[name] != new[name]:
                pairs = {k: (old[name][k], v) for k, v in new[name].items() if old[name][k] != v}
                tx.record("quota.change", f"{tree}/{name}", records.differences(pairs))
        if old == new and stored[tree] != trees[tree]:
            tx.record("quota.reorder", tree)


def check_leaves_in_use(tx: Writing) -> None:
    """After the trees change, every allocation and open lease must still count in leaves."""
    for noun, query in (
        ("allocation", select(allocations.c.name, allocations.c.quota)),
        ("lease", select(leases.c.id, leases.c.under).where(leases.c.open)),
    ):
        for name, under in tx.execute(query).all():
            for tree, leaf in under.items():
                if tx.forest.problem_with({tree: leaf}):
                    subject = f"The quota leaf {tree}/{leaf}"
                    records.refuse_naming(subject, noun, [name], "Keep it as a leaf.")


def written(root: Node) -> Node:
    return write_tree(root)


def _keeping_nodes_of(old_root: Node, new_root: Node) -> Node:
    """The new tree, with each node that it leaves out still beneath its old parent."""
    nodes = {node["name"]: node for node, _ in walk(new_root)}
    nodes.setdefault(old_root["name"], new_root)
    for node, parent in walk(old_root):
        if parent and node["name"] not in nodes:
            nodes[node["name"]] = {key: value for key, value in node.items() if key != "children"}
            nodes[parent].setdefault("children", []).append(nodes[node["name"]])
    return new_root


def _flat(root: Node) -> dict[str, Node]:
    return {
        node["name"]: {"parent": parent, **{k: node.get(k) for k in SETTINGS}}
        for node, parent in walk(write_tree(root))
    }
