"""A shape as it was asked for, so that a refusal can offer a smaller one in the same words."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import msgspec

from tenure.core.amounts import CPU, GPU, MEMORY, PODS, Amounts, describe, unit_of
from tenure.core.placement import Label, Shape
from tenure.core.placement.placement import AmountPairs
from tenure.core.placement.shape import Entry, NamedDevice, Part
from tenure.core.placement.vertex import NODE
from tenure.core.wording import counted

_NOUNS = {CPU: ("cpus", "CPU"), GPU: ("gpus", "GPU"), MEMORY: ("memory_gib", "GiB")}


class Size(NamedTuple):
    """One way in which a want can shrink."""

    field: str
    noun: str
    asked: int
    resized: Callable[[int], "Want"]

    def show(self, count: int) -> str:
        return counted(count, self.noun)


@dataclass(frozen=True)
class Want:
    # 0 if it is for labels alone.
    nodes: int = 1
    # None asks for whole nodes.
    per_node: Amounts | None = None
    models: Mapping[str, str] = field(default_factory=dict)
    devices: tuple[NamedDevice, ...] = ()
    # Stands in for the four above.
    jobspec: Shape | None = None
    # One with no value stands for any of its pool.
    labels: tuple[Label, ...] = ()
    partition: str | None = None
    features: tuple[str, ...] = ()
    names: tuple[str, ...] | None = None
    not_in_partitions: tuple[str, ...] = ()
    without_types: tuple[str, ...] = ()
    # The back end holds whole nodes only, so the sizes just say which nodes will do.
    is_rounded_up: bool = False

    @property
    def is_whole_nodes(self) -> bool:
        return self.is_rounded_up or (
            self.jobspec is None and self.per_node is None and self.nodes > 0
        )

    def shape(self) -> Shape:
        shape = self.jobspec or Shape(())
        if self.nodes and not self.jobspec:
            shape = Shape.of_nodes(self.nodes, self.per_node, self.models, self.devices)
        if self.labels:
            shape = Shape((*shape.entries, *map(Entry.of_label, self.labels)), shape.constraint)
        if self.is_rounded_up:
            shape = Shape(tuple(map(_with_whole_nodes, shape.entries)), shape.constraint)
        return shape.within(
            self.partition, self.features, self.names, self.not_in_partitions, self.without_types
        )

    def sizes(self) -> Iterator[Size]:
        if self.jobspec is None:
            yield Size("nodes", "node", self.nodes, lambda count: replace(self, nodes=count))
        for type_, amount in sorted((self.per_node or {}).items(), key=lambda t: t[0] != GPU):
            name, noun = _NOUNS.get(type_, (type_, type_))
            yield Size(name, noun, -(-amount // unit_of(type_)), partial(self._with, type_))

    def parts(self) -> Iterator[tuple[str, "Want"]]:
        """Each size, device and label that it asks for, by name and by itself."""
        bare = replace(self, per_node={}, models={}, devices=(), labels=())
        for type_, amount in (self.per_node or {}).items():
            models = {type_: self.models[type_]} if type_ in self.models else {}
            yield type_, replace(bare, per_node={type_: amount}, models=models)
        for device in self.devices:
            yield _device_in_words(device), replace(bare, devices=(device,))
        for label in self.labels:
            yield _label_in_words(label), Want(nodes=0, labels=(label,))

    def __str__(self) -> str:
        hardware = [self._hardware_in_words()] if self.nodes else []
        return " and ".join([*hardware, *map(_label_in_words, self.labels)])

    def _hardware_in_words(self) -> str:
        if self.jobspec and self.jobspec.parts:
            what = " and ".join(map(_pods_in_words, self.jobspec.parts))
        elif self.jobspec:
            what = "this jobspec"
        elif self.per_node is None:
            what = counted(self.nodes, "whole node")
        else:
            sizes = (
                f"{describe(t, amount)} {self._kind(t)}" for t, amount in self.per_node.items()
            )
            each = ", ".join([*sizes, *map(_device_in_words, self.devices)])
            what = f"{counted(self.nodes, 'node')} with {each}"
        where = (
            f" ({', '.join(self.features)})" if self.features else "",
            f" in {self.partition}" if self.partition else "",
            " among those named" if self.names else "",
        )
        return what + "".join(where)

    def _kind(self, type_: str) -> str:
        return f"{type_}:{self.models[type_]}" if type_ in self.models else type_

    def _with(self, type_: str, units: int) -> "Want":
        return replace(self, per_node={**(self.per_node or {}), type_: units * unit_of(type_)})


def _device_in_words(device: NamedDevice) -> str:
    return f"the {device.type} with {device.label} {device.value}"


def _label_in_words(label: Label) -> str:
    if label.value:
        return f"{label.type} {label.value} of the pool {label.pool}"
    return f"any {label.type} of the pool {label.pool}"


def _pods_in_words(part: Part) -> str:
    return f"{counted(part.count, 'pod')} of {size_in_words(part.shape.entries[0].amounts)}"


def size_in_words(amounts: AmountPairs) -> str:
    """Of one pod."""
    sizes = (f"{describe(type_, amount)} {type_}" for type_, amount in amounts if type_ != PODS)
    return ", ".join(sizes) or "no stated size"


def _with_whole_nodes(entry: Entry) -> Entry:
    if entry.type == NODE:
        return msgspec.structs.replace(entry, exclusive=True)
    return msgspec.structs.replace(entry, children=tuple(map(_with_whole_nodes, entry.children)))
