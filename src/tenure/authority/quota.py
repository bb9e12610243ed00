"""Showing and importing quota trees."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from sqlalchemy import select

from tenure.authority.handlers import handler
from tenure.authority.reading import Reading
from tenure.authority.site.quota import check_leaves_in_use, store_trees
from tenure.authority.writing import Writing
from tenure.contract import quota as contract
from tenure.core.amounts import Amounts, in_units
from tenure.core.leases.lease import counted_amounts
from tenure.core.quota.claim import Claim, claimed, recount
from tenure.core.quota.node import Node
from tenure.formats.quota import trees
from tenure.store.lease_rows import lease_of
from tenure.store.tables import leases

_SHOWN_APART = ("name", "guaranteed", "max", "children")


@handler
def show_quota(tx: Reading, request: contract.ShowQuota) -> contract.Quota:
    return _reply(tx)


@handler
def import_quota(tx: Writing, request: contract.ImportQuota) -> contract.Quota:
    given = {tree: trees.read_tree(root.model_dump(), tree) for tree, root in request.trees.items()}
    store_trees(tx, tx.site.quota | given)
    check_leaves_in_use(tx)
    return _reply(tx)


def _reply(tx: Reading) -> contract.Quota:
    opened = map(
        lease_of, tx.execute(select(leases).where(leases.c.open, leases.c.start <= tx.now))
    )
    used = recount(
        tx.forest,
        (
            Claim(id=o.id, under=o.under, amounts=claimed(counted_amounts(o.placement)))
            for o in opened
        ),
    )
    strays = defaultdict(list)
    for node in filter(tx.forest.is_stray, used):
        strays[node.parent].append(node)

    def described(node: Node, written: Mapping[str, trees.Node]) -> contract.QuotaNode:
        amounts, is_stray = used.get(node, Counter()), tx.forest.is_stray(node)
        settings = {} if is_stray else written[node.name]
        borrowed = {t: amounts[t] - node.guaranteed.get(t, 0) for t in tx.forest.types[node.tree]}
        return contract.QuotaNode(
            name=node.name,
            guaranteed=_in_units(node.guaranteed),
            max=_in_units(node.max),
            used=_in_units(amounts),
            borrowed=_in_units(
                {t: n for t, n in sorted(borrowed.items()) if n > 0 and node.parent}
            ),
            settings={key: value for key, value in settings.items() if key not in _SHOWN_APART},
            stray=is_stray,
            children=[described(child, written) for child in (*node.children, *strays[node])],
        )

    roots = {}
    for tree, root in tx.forest.roots.items():
        written = trees.walk(trees.write_tree(tx.site.quota[tree]))
        roots[tree] = described(root, {node["name"]: node for node, _ in written})
    return contract.Quota(trees=roots, warnings=list(tx.forest.warnings()))


def _in_units(amounts: Amounts) -> dict[str, int | float]:
    return {type_: in_units(type_, amount) for type_, amount in amounts.items()}
