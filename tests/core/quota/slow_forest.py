"""The rules of fit, read off the trees and recounted from the leases for every question."""


def paths(node, above=()):
    """Each node's path, from itself up to the root."""
    yield (node, *above)
    for child in node.get("children", ()):
        yield from paths(child, (node, *above))


def guaranteed(node, type_):
    promised = sum(guaranteed(child, type_) for child in node.get("children", ()))
    return node.get("guaranteed", {}).get(type_, min(promised, limit(node, type_)))


def limit(node, type_):
    return node.get("max", {}).get(type_, float("inf"))


def kept(node, type_):
    return guaranteed(node, type_) - node.get("lend", {}).get(type_, guaranteed(node, type_))


def load(tree, node, type_, claims, keeps=kept):
    if "children" not in node:
        return sum(c.amounts.get(type_, 0) for c in claims if c.under.get(tree) == node["name"])
    return sum(
        max(load(tree, child, type_, claims, keeps), keeps(child, type_))
        for child in node["children"]
    )


def shortages(trees, claims, newcomer, keeps=kept):
    return [
        (tree, node["name"], type_)
        for tree, root in trees.items()
        for node, *_ in paths(root)
        for type_ in newcomer.amounts
        if load(tree, node, type_, [*claims, newcomer], keeps)
        > max(limit(node, type_), load(tree, node, type_, claims, keeps))
    ]


def over_user_max(trees, claims, newcomer):
    for tree, root in trees.items():
        own = [claim for claim in (*claims, newcomer) if claim.user == newcomer.user]
        for path in paths(root):
            for node in path if path[0]["name"] == newcomer.under.get(tree) else ():
                limits = node.get("user_max", {})
                for type_, most in limits.get(newcomer.user, limits.get("*", {})).items():
                    total = load(tree, node, type_, own, keeps=lambda *_: 0)
                    if type_ in newcomer.amounts and total > most:
                        return True
    return False


def first_failure(trees, claims, newcomer):
    """Of `user`, `pinned` and `quota`, at its start and at every other start in its term."""
    starts = {c.start for c in (*claims, newcomer) if newcomer.start <= c.start < newcomer.end}
    moments = [[c for c in claims if c.start <= time < c.end] for time in starts]
    if any(over_user_max(trees, open_, newcomer) for open_ in moments):
        return "user"
    if not newcomer.preemptable and any(
        shortages(trees, [c for c in open_ if not c.preemptable], newcomer, guaranteed)
        for open_ in moments
    ):
        return "pinned"
    return "quota" if any(shortages(trees, open_, newcomer) for open_ in moments) else None


def reason(trees, claims, newcomer):
    return "never" if first_failure(trees, [], newcomer) else first_failure(trees, claims, newcomer)
