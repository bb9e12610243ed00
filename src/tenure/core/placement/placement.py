"""What a lease or a job holds, by name."""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple, Self

from msgspec import Struct

from tenure.core import hostlist
from tenure.core.placement.pools import POOLS_PATH, Label
from tenure.core.placement.use import Use
from tenure.core.placement.vertex import Pairs

AmountPairs = tuple[tuple[str, int], ...]  # Like `Amounts`, but it can be hashed.
Models = tuple[tuple[str, str, int], ...]  # A type, a model, and how many devices are of it.
Devices = tuple[tuple[str, str, str, Pairs], ...]  # The name, type, model and labels of each.

_LONGEST_PLAIN_LIST = 8


class HeldDevice(NamedTuple):
    node: str
    # Its path within the node.
    name: str
    type: str
    model: str
    labels: dict[str, str]


class Share(Struct, frozen=True, cache_hash=True, gc=False):
    """What is held of one element: totals by type, and each vertex's path within it and size.

    With `parts` None it is the whole element, whatever that has. Of a whole element, `devices` has
    only those with labels.
    """

    amounts: AmountPairs
    parts: AmountPairs | None = None
    models: Models = ()
    devices: Devices = ()


class Placement:
    """Shares by node name, or by path for a vertex outside any node. It never changes.

    It holds no number of the graph's, so it outlives a graph that is imported again.
    """

    __slots__ = ("_amounts", "resolved", "shares")

    def __init__(self, shares: dict[str, Share] | None = None) -> None:
        self.shares = shares or {}
        #: For one that was just placed: which numbering it was in, and its claims by number.
        self.resolved: tuple[object, list[tuple[int, Use]]] | None = None
        self._amounts: dict[str, int] | None = None

    def __bool__(self) -> bool:
        return bool(self.shares)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Placement) and self.shares == other.shares

    def __hash__(self) -> int:
        return hash(frozenset(self.shares.items()))

    def __repr__(self) -> str:
        return f"Placement.from_document({self.to_document()})"

    @property
    def nodes(self) -> tuple[str, ...]:
        return tuple([key for key in self.shares if key[0] != "/"])

    @property
    def amounts(self) -> dict[str, int]:
        if self._amounts is None:
            totals: dict[str, int] = {}
            for share, times in Counter(self.shares.values()).items():
                for type_, amount in share.amounts:
                    totals[type_] = totals.get(type_, 0) + amount * times
            self._amounts = totals
        return self._amounts.copy()

    @property
    def models(self) -> dict[str, dict[str, int]]:
        """How many devices it has, by type and model. Those of no known model are left out."""
        totals: dict[str, dict[str, int]] = {}
        for share, times in Counter(self.shares.values()).items():
            for type_, model, count in share.models:
                counts = totals.setdefault(type_, {})
                counts[model] = counts.get(model, 0) + count * times
        return totals

    @property
    def devices(self) -> list[HeldDevice]:
        return [
            HeldDevice(node, name, type_, model, dict(labels))
            for node, share in self.shares.items()
            for name, type_, model, labels in share.devices
        ]

    @property
    def labels(self) -> list[Label]:
        """What it holds of pools."""
        return [
            Label(share.amounts[0][0], *key.removeprefix(POOLS_PATH).split("/", 1))
            for key, share in self.shares.items()
            if key.startswith(POOLS_PATH)
        ]

    def with_labels(self, labels: list[Label]) -> "Placement":
        held = {label.key: _share(((label.type, 1),)) for label in labels}
        placement = Placement(self.shares | held)
        placement.resolved = self.resolved
        return placement

    def to_document(self) -> list[Any]:
        """A row for each run of equal shares: keys, amounts, parts, models, and any devices."""
        runs: list[tuple[Share, list[str]]] = []
        for key, share in self.shares.items():
            if runs and runs[-1][0] == share:
                runs[-1][1].append(key)
            else:
                runs.append((share, [key]))
        return [
            [
                _written(keys),
                dict(share.amounts),
                None if share.parts is None else dict(share.parts),
                list(map(list, share.models)),
                *([*device, dict(labels)] for *device, labels in share.devices),
            ]
            for share, keys in runs
        ]

    @classmethod
    def from_document(cls, document: list[Any]) -> Self:
        shares: dict[str, Share] = {}
        for keys, amounts, parts, models, *rows in document:
            held = None if parts is None else _tally(parts)
            devices = tuple([(*device, tuple(labels.items())) for *device, labels in rows])
            share = _share(_tally(amounts), held, tuple(map(tuple, models)), devices)
            shares |= dict.fromkeys(hostlist.expand(keys) if isinstance(keys, str) else keys, share)
        return cls(shares)


_share = lru_cache(maxsize=4096)(Share)


def _tally(numbers: Mapping[str, int]) -> AmountPairs:
    return tuple(sorted(numbers.items()))


def _written(keys: list[str]) -> list[str] | str:
    if len(keys) <= _LONGEST_PLAIN_LIST or "/" in "".join(keys):
        return keys
    return hostlist.compress(keys)
