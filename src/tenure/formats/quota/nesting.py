"""From objects that name their parents to nested trees."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from tenure.core.refusal import invalid
from tenure.formats.quota.fields import Warnings
from tenure.formats.quota.trees import Node

MAX_DEPTH = 32


def nest(
    nodes: Mapping[str, Node], parents: Mapping[str, str | None], warnings: Warnings
) -> list[Node]:
    """The roots. What hangs from a missing parent, or in a cycle, is reported and left out."""
    children = defaultdict(list)
    for name in nodes:
        children[parents[name]].append(name)
    dangling = dict(nodes)

    def attach(names: Iterable[str], depth: int) -> list[Node]:
        for name in names:
            if depth > MAX_DEPTH:
                raise invalid(f"{name} is more than {MAX_DEPTH} levels deep in its tree.")
            dangling.pop(name)["children"] = attach(children[name], depth + 1)
        return [nodes[name] for name in names]

    roots = attach(children[None], 1)
    for name in dangling:
        state = "is in a cycle, or under no root" if parents[name] in nodes else "is missing"
        warnings.add(name, f"The parent {parents[name]} {state}, so this is left out.")
    return roots
