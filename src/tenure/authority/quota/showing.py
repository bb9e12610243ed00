"""Quota trees as callers see them, with what each node uses."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from tenure.authority.handlers import handler
from tenure.authority.reading import Reading
from tenure.contract import quota as contract
from tenure.core.amounts import all_in_units, describe
from tenure.core.leases.quota import claim_of
from tenure.core.quota.claim import recount
from tenure.core.quota.node import Node
from tenure.formats.quota import trees
from tenure.store.lease_rows import lease_of
from tenure.store.tables import leases

_SHOWN_APART = ("name", "guaranteed", "max", "children")

Used = Mapping[Node, Counter[str]]


@handler
def show_quota(tx: Reading, request: contract.ShowQuota) -> contract.Quota:
    used = use_now(tx)
    warnings = [*tx.forest.warnings(), *_over_max(used)]
    return contract.Quota(trees=present_trees(tx, used), warnings=warnings)


def use_now(tx: Reading) -> Used:
    rows = tx.execute(leases.select().where(leases.c.open, leases.c.start <= tx.now))
    claims = (claim_of(lease_of(row)) for row in rows)
    return recount(tx.forest, (claim for claim in claims if claim.start <= tx.now < claim.end))


def _over_max(used: Used) -> Iterator[str]:
    for node, amounts in used.items():
        for type_, limit in node.max.items():
            if amounts[type_] > limit:
                numbers = f"{describe(type_, amounts[type_])} > {describe(type_, limit)}"
                yield f"{node} is over its max of {type_}: {numbers}."


def present_trees(tx: Reading, used: Used) -> dict[str, contract.QuotaNode]:
    forest, strays = tx.forest, defaultdict(list)
    for node in filter(forest.is_stray, used):
        strays[node.parent].append(node)
    written = {
        (tree, node["name"]): node
        for tree, root in tx.quota_trees.items()
        for node, _ in trees.walk(trees.write_tree(root))
    }

    def described(node: Node) -> contract.QuotaNode:
        amounts, is_stray = used.get(node, Counter()), forest.is_stray(node)
        settings = {} if is_stray else written[node.tree, node.name]
        types = sorted(forest.types[node.tree]) if node.parent else ()
        borrowed = {type_: amounts[type_] - node.guaranteed.get(type_, 0) for type_ in types}
        return contract.QuotaNode(
            name=node.name,
            guaranteed=all_in_units(node.guaranteed),
            max=all_in_units(node.max),
            used=all_in_units(amounts),
            borrowed=all_in_units({type_: n for type_, n in borrowed.items() if n > 0}),
            settings={key: value for key, value in settings.items() if key not in _SHOWN_APART},
            stray=is_stray,
            children=list(map(described, (*node.children, *strays[node]))),
        )

    return {tree: described(root) for tree, root in forest.roots.items()}
