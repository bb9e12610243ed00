"""Storing quota trees, and keeping leases and allocations in step."""

from collections.abc import Mapping

from sqlalchemy import select

from tenure.authority import records
from tenure.authority.leases.saving import save_lease
from tenure.authority.writing import Writing
from tenure.contract.quota import QuotaEntry
from tenure.core.quota.forest import Forest
from tenure.formats.places import parsed
from tenure.formats.quota.trees import SETTINGS, Node, read_tree, walk, write_tree
from tenure.store.lease_rows import lease_of
from tenure.store.tables import allocations, leases, quota


def apply_trees(tx: Writing, entries: Mapping[str, QuotaEntry], *, prune: bool) -> None:
    stored = tx.quota_trees
    trees = {} if prune else dict(stored)
    for tree, entry in entries.items():
        root = read_tree(entry.model_dump(), f"quota.{tree}")
        trees[tree] = root if prune or tree not in stored else _keeping_nodes_of(stored[tree], root)
    store_trees(tx, trees)


def store_trees(tx: Writing, trees: dict[str, Node]) -> None:
    stored = tx.quota_trees
    parsed("quota", Forest, trees)
    tx.change(quota, tx.rows(quota)[0], {"trees": trees})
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
    if trees != stored:
        forget_displacements(tx)


def check_leaves_in_use(tx: Writing, *, allow_strays: bool = False) -> None:
    """After the trees change, allocations must still name leaves. A lease may outlive a tree."""
    named = tx.execute(select(allocations.c.name, allocations.c.quota)).all()
    uses = [("allocation", name, *place) for name, under in named for place in under.items()]
    if not allow_strays:
        for id_, under in tx.execute(
            select(leases.c.id, leases.c.under).where(leases.c.open)
        ).all():
            uses += [
                ("lease", id_, *place) for place in under.items() if place[0] in tx.quota_trees
            ]
    for noun, name, tree, leaf in uses:
        if tx.forest.problem_with({tree: leaf}):
            subject = f"The quota leaf {tree}/{leaf}"
            records.refuse_naming(subject, noun, [name], "Keep it as a leaf.")


def forget_displacements(tx: Writing) -> None:
    """Who may evict whom is an open question again."""
    for row in tx.execute(leases.select().where(leases.c.open)).all():
        if row.policy.get("displaced_by"):
            save_lease(tx, lease_of(row).with_policy(displaced_by=frozenset()), "lease.recount")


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
