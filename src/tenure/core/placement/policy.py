"""How to choose, where there is a choice."""

from typing import NamedTuple

# Under a `node_first` policy, a vertex in a node scores this much times the node's id plus 2.
NODE_WEIGHT = 10_000


class Policy(NamedTuple):
    """`sign` is 1 to prefer low ids, -1 to prefer high ones, and 0 to pay them no heed."""

    sign: int = 0
    node_first: bool = False
    whole_nodes: bool = False
    best_fit: bool = False


BEST_FIT = Policy(best_fit=True)

POLICIES = {
    "best-fit": BEST_FIT,
    "first": Policy(),
    "firstnodex": Policy(whole_nodes=True),
    "low": Policy(1),
    "high": Policy(-1),
    "lonode": Policy(1, node_first=True),
    "hinode": Policy(-1, node_first=True),
    "lonodex": Policy(1, node_first=True, whole_nodes=True),
    "hinodex": Policy(-1, node_first=True, whole_nodes=True),
}
