"""What is asked for."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from tenure.core.amounts import Amounts
from tenure.core.placement.constraint import ANY_NODE, Constraint
from tenure.core.placement.graph import Graph
from tenure.core.placement.placement import AmountPairs, Placement, Share
from tenure.core.placement.pools import POOLS_PATH, Label
from tenure.core.placement.vertex import NODE, SLOT, Pairs
from tenure.core.refusal import invalid, quoted

MAX_NESTING = 16
MAX_ENTRIES = 1024
UNBOUNDED = 1 << 62


class Count(Struct, frozen=True, omit_defaults=True, gc=False):
    """The values from `min` up to `max`, each got from the last by `operator` and `operand`."""

    min: int
    max: int
    operator: Literal["+", "*", "^"] = "+"
    operand: int = 1

    def __post_init__(self) -> None:
        if not 1 <= self.min <= self.max <= UNBOUNDED:
            raise invalid("A count must be 1 or more, and its max no less than its min.")
        least = 1 if self.operator == "+" else 2
        if self.operand < least or (self.operator == "^" and self.min < 2):
            raise invalid(f"A count from {self.min} never grows by {self.operator}{self.operand}.")

    def largest(self, available: int) -> int:
        """The largest value that is not above what is available; 0 if none is."""
        most = min(available, self.max)
        if most < self.min:
            return 0
        if self.operator == "+":
            return most - (most - self.min) % self.operand
        value = self.min
        while (following := self._after(value)) <= most:
            value = following
        return value

    def _after(self, value: int) -> int:
        if self.operator == "*":
            return value * self.operand
        return int(value ** min(self.operand, UNBOUNDED.bit_length()))


ONE = Count(1, 1)


class NamedDevice(NamedTuple):
    type: str
    label: str
    value: str

    def names(self, path: str, labels: Pairs) -> bool:
        """A label may have several values, divided by commas, as a card with two ports has."""
        own = path if self.label == "name" else dict(labels).get(self.label, "")
        return self.value.lower() in own.lower().split(",")


class Entry(Struct, frozen=True, cache_hash=True, omit_defaults=True):
    """So many vertices of a type, each with these `children` directly beneath it.

    A node may instead be asked for `amounts`, from wherever in it they are, and for `devices`
    besides. With `pool` it is one label of that pool: the `value`, or else any.
    """

    type: str
    count: Count = ONE
    children: tuple["Entry", ...] = ()
    exclusive: bool = False
    amounts: AmountPairs = ()
    models: Pairs = ()
    devices: tuple[NamedDevice, ...] = ()
    pool: str = ""
    value: str = ""

    @classmethod
    def of_label(cls, label: Label) -> "Entry":
        return cls(label.type, pool=label.pool, value=label.value)

    def walk(self) -> Iterator["Entry"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def is_steady(self) -> bool:
        """Whether more free hardware can only help. A range in a slot may starve other slots."""
        slots = (entry for entry in self.walk() if entry.type == SLOT)
        return all(m.count.min == m.count.max for slot in slots for m in slot.children)


class Shape(Struct, frozen=True, cache_hash=True, omit_defaults=True):
    entries: tuple[Entry, ...]
    constraint: Constraint = ANY_NODE
    # In place of entries: shapes of one node each, which may share nodes.
    parts: tuple["Part", ...] = ()

    @classmethod
    def of_nodes(
        cls,
        count: int,
        per_node: Amounts | None,
        models: Mapping[str, str] | None = None,
        devices: tuple[NamedDevice, ...] = (),
    ) -> "Shape":
        """So much of each of so many nodes; or, with None, all of each."""
        amounts = dict.fromkeys(models, 1) if models else {}
        for type_, amount in (per_node or {}).items():
            if amount < 0:
                raise invalid(f"The amount of {quoted(type_)} is negative.")
            if amount:
                amounts[type_] = amount
        if per_node is not None and not (amounts or devices):
            raise invalid("Ask for some of each node, or for whole nodes.")
        entry = Entry(
            NODE,
            Count(count, count),
            exclusive=per_node is None,
            amounts=tuple(sorted(amounts.items())),
            models=tuple(sorted(models.items())) if models else (),
            devices=devices,
        )
        return cls((entry,))

    @classmethod
    def replacing(cls, graph: Graph, lost: Placement, asked: "Shape | None" = None) -> "Shape":
        """The like of what was lost: nodes that give as much, and any devices outside nodes.

        Nothing else is like a label, or like a device that was `asked` for by name.
        """
        named = dict.fromkeys(d for entry in asked.entries for d in entry.devices) if asked else ()
        nodes = Counter(lost.shares[name] for name in lost.nodes)
        largest_first = sorted(nodes, key=lambda share: share.amounts, reverse=True)
        entries = [_like(s, nodes[s], named) for s in largest_first if s.amounts or s.parts is None]
        paths = (key for key in lost.shares if key[0] == "/" and not key.startswith(POOLS_PATH))
        outside = Placement({path: lost.shares[path] for path in paths})
        for type_, amount in outside.amounts.items():
            size = -(-amount // graph.layout.worth_of_one(type_))
            entries.append(Entry(type_, Count(size, size), exclusive=True))
        return cls((*entries, *map(Entry.of_label, lost.labels)))

    def within(
        self,
        partition: str | None = None,
        features: Iterable[str] = (),
        names: Iterable[str] | None = None,
        not_in_partitions: Iterable[str] = (),
        without_types: Iterable[str] = (),
        not_names: Iterable[str] = (),
    ) -> "Shape":
        """The same shape on fewer nodes."""
        parts = [] if self.constraint == ANY_NODE else [self.constraint]
        if partition is not None:
            parts.append(Constraint("partitions", words=(partition,)))
        if wanted := tuple(features):
            parts.append(Constraint("properties", words=wanted))
        if names is not None:
            parts.append(Constraint("names", words=tuple(names)))
        for avoided in (
            Constraint("partitions", words=tuple(not_in_partitions)),
            Constraint("types", words=tuple(without_types)),
            Constraint("names", words=tuple(not_names)),
        ):
            if avoided.words:
                parts.append(Constraint("not", (avoided,)))
        return Shape(self.entries, Constraint("and", tuple(parts)), self.parts)

    def walk(self) -> Iterator[Entry]:
        for entry in self.entries:
            yield from entry.walk()

    def to_document(self) -> dict[str, Any]:
        document: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return document

    @classmethod
    def from_document(cls, document: Any) -> "Shape":
        try:
            return msgspec.convert(document, cls)
        except msgspec.ValidationError as error:
            raise invalid(f"This is not a shape: {error}.") from None


class Part(Struct, frozen=True, cache_hash=True, omit_defaults=True):
    shape: Shape
    count: int = 1
    # No two copies, of this part or another, that have one of these in common share a node.
    ports: tuple[str, ...] = ()


def _like(share: Share, nodes: int, named: Iterable[NamedDevice]) -> Entry:
    """Devices that were all of one model are replaced by that model."""
    amounts = dict(share.amounts)
    models = tuple((t, model) for t, model, count in share.models if count == amounts[t])
    devices = tuple(
        device
        for device in named
        if any(t == device.type and device.names(p, labels) for p, t, _, labels in share.devices)
    )
    rest = tuple((Counter(amounts) - Counter(device.type for device in devices)).items())
    return Entry(NODE, Count(nodes, nodes), (), share.parts is None, rest, models, devices)
