"""One vertex of a resource graph, and how it counts as an amount."""

import re

from msgspec import Struct

from tenure.core.amounts import CPU, DISK, GIB, MEMORY, MILLI
from tenure.core.refusal import invalid, quoted

MAX_DEPTH = 32
MAX_VERTICES = 20_000_000
MAX_ELEMENTS = 500_000
MAX_NODE_VERTICES = 16_384

CLUSTER = "cluster"
SWITCH = "switch"
NODE = "node"
CORE = "core"
SLOT = "slot"
NODE_TYPES = frozenset({NODE, "storage_node"})
NO_RANK = -1

# These arrange or subdivide resources, and are no amount of anything themselves.
_STRUCTURE = NODE_TYPES | {
    CLUSTER, SWITCH, "rack", "chassis", "socket", "group", "numanode", "cache", "pu"
}  # fmt: skip
_BYTES = {"B": 1} | {
    letter + suffix: 1024**power
    for power, letter in enumerate("KMGTP", 1)
    for suffix in ("", "B", "IB")
}
_NAME = re.compile(r"[^\s/,\[\]]{1,253}")

Pairs = tuple[tuple[str, str], ...]


class Vertex(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """A pool of `size`. It is held whole, unless it is `divisible`; its size is then an amount.

    `name` ends its path. `label` and `basename` are JGF's name and basename, where those differ
    from the name and the type.
    """

    type: str
    name: str = ""
    id: int = 0
    size: int = 1
    unit: str = ""
    rank: int = NO_RANK
    properties: Pairs = ()
    basename: str = ""
    label: str = ""
    divisible: bool = False
    model: str = ""


def amount_type(vertex_type: str) -> str:
    return CPU if vertex_type == CORE else vertex_type


def worth(vertex: Vertex, *, is_leaf: bool) -> int:
    """The amount that the whole vertex stands for; 0 if it only arranges others."""
    if vertex.divisible:
        return vertex.size
    if vertex.type in (CORE, CPU):
        return vertex.size * MILLI
    if vertex.type in (MEMORY, DISK):
        return vertex.size * _BYTES.get(vertex.unit.upper(), GIB)
    return vertex.size if is_leaf and vertex.type not in _STRUCTURE else 0


def numeric_suffix(name: str) -> int:
    """A node's id, as Fluxion derives it from a host name; -1 if there is no number."""
    digits = name[len(name.rstrip("0123456789")) :]
    return int(digits[-18:]) if digits else -1


def check_name(name: str) -> None:
    if not (_NAME.fullmatch(name) and name.isprintable()):
        raise invalid(
            f"{quoted(name)} cannot name a vertex: a name has 1 to 253 characters, "
            "and no space, slash, comma or bracket."
        )


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise invalid(f"The graph is past the limit of {limit:,} {what}.")
