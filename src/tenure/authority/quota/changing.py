"""Importing quota trees, and trimming use to fit them."""

from tenure.authority.handlers import handler
from tenure.authority.leases.granting import evict
from tenure.authority.quota.excess import over_quota
from tenure.authority.quota.showing import present_trees, use_now
from tenure.authority.quota.trees import check_leaves_in_use, forget_displacements, store_trees
from tenure.authority.writing import Writing
from tenure.contract import quota as contract
from tenure.core.leases.tallies import QuotaTally
from tenure.core.quota.eviction import plan_trim
from tenure.formats.quota import trees


@handler
def import_quota(tx: Writing, request: contract.ImportQuota) -> contract.Quota:
    given = {tree: trees.read_tree(root.model_dump(), tree) for tree, root in request.trees.items()}
    store_trees(tx, tx.quota_trees | given)
    # An import sets the trees afresh even where they are the same, unlike applying a site file.
    tx.record("quota.import", ", ".join(given))
    forget_displacements(tx)
    check_leaves_in_use(tx, allow_strays=True)
    warnings = [*tx.forest.warnings(), *over_quota(tx).warnings]
    return contract.Quota(trees=present_trees(tx, use_now(tx)), warnings=warnings)


@handler
def trim_quota(tx: Writing, request: contract.TrimQuota) -> contract.Trimmed:
    use = tx.tally(QuotaTally).use
    time = tx.now + use.forest.grace(use.forest.roots)
    trimmed = plan_trim(use, time)
    for claim, node, type_ in trimmed:
        evict(tx, claim.id, time, f"{node} is over its max of {type_}")
    return contract.Trimmed(
        preempted=sorted(claim.id for claim, _, _ in trimmed),
        warnings=over_quota(tx, time).warnings,
        dry_run=request.dry_run,
    )
