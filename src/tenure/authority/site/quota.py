"""Quota trees as a site file writes them, and as they are stored."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

from sqlalchemy import select

from tenure.authority import records
from tenure.authority.leases.saving import save_lease
from tenure.authority.reading import parsed
from tenure.authority.writing import Writing
from tenure.contract.quota import QuotaEntry
from tenure.core.amounts import describe
from tenure.core.leases.quota import claim_of
from tenure.core.leases.tallies import QuotaTally
from tenure.core.placement import FOREVER
from tenure.core.quota.claim import Claim
from tenure.core.quota.forest import Forest
from tenure.core.quota.node import Node as QuotaNode
from tenure.core.quota.use import Use
from tenure.formats.quota.trees import SETTINGS, Node, read_tree, walk, write_tree
from tenure.store.lease_rows import lease_of
from tenure.store.tables import allocations, leases, quota

_MOST_LEASES_NAMED = 10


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


class OverQuota(NamedTuple):
    leases: list[str]
    warnings: list[str]


def over_quota(tx: Writing, since: int = 0) -> OverQuota:
    """The leases that are, or will be, over a max or stuck in others' guarantees; and strays."""
    use, since = tx.tally(QuotaTally).use, max(since, tx.now)
    holders: defaultdict[tuple[QuotaNode, str | None], list[str]] = defaultdict(list)
    squatters: defaultdict[tuple[QuotaNode, str], list[str]] = defaultdict(list)
    for lease in sorted(tx.index.leases.values(), key=lambda lease: lease.serial):
        claim = claim_of(lease)
        start = max(claim.start, since)
        for leaf in use.forest.leaves(claim.under) if start < claim.end else ():
            if use.forest.is_stray(leaf):
                holders[leaf, None].append(lease.id)
            for node, type_ in ((n, t) for n in leaf.path for t in n.max if t in claim.amounts):
                gauge = use.loads.gauge(node, type_)
                if gauge.line.exceeds(node.max[type_] - gauge.idle, start, claim.end):
                    holders[node, type_].append(lease.id)
                elif _sits_in_a_guarantee(use, claim, leaf, node, type_, start):
                    squatters[leaf, type_].append(lease.id)
    states = [
        (node, f"holds {type_} that is guaranteed to others, and cannot be evicted", ids)
        for (node, type_), ids in squatters.items()
    ]
    for (node, short), ids in holders.items():
        if short:
            gauge = use.loads.gauge(node, short)
            load, limit = gauge.idle + gauge.line.peak(since, FOREVER), node.max[short]
            state = (
                f"is over its max of {short}: {describe(short, load)} > {describe(short, limit)}"
            )
        else:
            state = "is no longer a leaf, and guarantees nothing"
        states.append((node, state, ids))
    warnings = []
    for node, state, ids in states:
        more = f" and {len(ids) - _MOST_LEASES_NAMED:,} more" * (len(ids) > _MOST_LEASES_NAMED)
        warnings.append(
            f"{node} {state}. Leases in it: {', '.join(ids[:_MOST_LEASES_NAMED])}{more}."
        )
    return OverQuota(list(dict.fromkeys(chain(*holders.values(), *squatters.values()))), warnings)


def _sits_in_a_guarantee(
    use: Use, claim: Claim, leaf: QuotaNode, node: QuotaNode, type_: str, start: int
) -> bool:
    own, above = use.pinned.gauge(leaf, type_), use.pinned.gauge(node, type_)
    return (
        not (claim.preemptable or claim.beyond_quota)
        and own.line.exceeds(leaf.guaranteed.get(type_, 0), start, claim.end)
        and above.line.exceeds(node.max[type_] - above.idle, start, claim.end)
    )


def forget_displacements(tx: Writing) -> None:
    """Who may evict whom is an open question again."""
    for row in tx.execute(leases.select().where(leases.c.open)).all():
        if row.policy.get("displaced_by"):
            save_lease(tx, lease_of(row).with_policy(displaced_by=frozenset()), "lease.recount")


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
