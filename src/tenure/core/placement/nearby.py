"""Choosing nodes under as few switches or racks as possible."""

from itertools import islice

from tenure.core.placement import bits
from tenure.core.placement.layout import TOP, Layout


def nearby(layout: Layout, nodes: int, count: int) -> list[int]:
    """So many of the nodes, or all of them if they are fewer."""
    if count == 1 or not layout.containers & (layout.containers - 1) or nodes.bit_count() <= count:
        return list(islice(bits.members(nodes), count))
    return _from(layout, nodes, count, TOP)


def _from(layout: Layout, nodes: int, count: int, parent: int) -> list[int]:
    groups = {
        container: nodes & layout.subtree(container)
        for container in bits.members(layout.children(parent) & layout.containers)
    }
    if not groups:
        return list(islice(bits.members(nodes), count))
    groups[parent] = nodes & layout.children(parent)
    sizes = {container: members.bit_count() for container, members in groups.items()}
    chosen: list[int] = []
    while (lacking := count - len(chosen)) > max(sizes.values()):
        fullest = max(sizes, key=sizes.__getitem__)
        chosen += bits.members(groups[fullest])
        del sizes[fullest]
    tightest = min((c for c in sizes if sizes[c] >= lacking), key=sizes.__getitem__)
    if tightest == parent:
        return chosen + list(islice(bits.members(groups[parent]), lacking))
    return chosen + _from(layout, groups[tightest], lacking, tightest)
