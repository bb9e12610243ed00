"""The particular devices, and the labels, that a request names."""

import re
from collections.abc import Collection

from tenure.core.placement import Graph, Label, Pool
from tenure.core.placement.pools import LABEL_TYPES
from tenure.core.placement.shape import NamedDevice
from tenure.core.refusal import Refusal, invalid, quoted, suggestion
from tenure.core.wording import some_of

_DEVICE = re.compile(r"([^:=\s]+):([^:=\s]+)=(\S+)")
_LABEL = re.compile(r"([^:=\s]+)(?::([^:=\s]+))?(?:=(\S+))?")
_MOST_NAMED = 8


def known_type(written: str, graph: Graph) -> str:
    """`SharedNIC` means `sharednic`, unless the cluster has a type that is spelled so."""
    return written if written in graph.amounts else written.lower()


def devices_named(texts: Collection[str], graph: Graph) -> tuple[NamedDevice, ...]:
    devices = []
    for text in texts:
        if not (written := _DEVICE.fullmatch(text.strip())):
            raise invalid(f"Write {quoted(text)} as TYPE:LABEL=VALUE, such as sharednic:vlan=2003.")
        type_, label, value = written.groups()
        devices.append(NamedDevice(known_type(type_, graph), label.lower(), value))
    _check_no_repeats([f"{type_}:{label}={value.lower()}" for type_, label, value in devices])
    return tuple(devices)


def labels_named(texts: Collection[str], cluster: str, graph: Graph) -> tuple[Label, ...]:
    labels = tuple(_label(text, cluster, graph) for text in texts)
    _check_no_repeats(
        [f"{label.type} {label.value} of {label.pool}" for label in labels if label.value]
    )
    return labels


def _label(text: str, cluster: str, graph: Graph) -> Label:
    written = _LABEL.fullmatch(text.strip())
    if not written or (type_ := written[1].lower()) not in LABEL_TYPES:
        raise invalid(
            f"Write {quoted(text)} as TYPE[:POOL][=VALUE], where TYPE is vlan, subnet or address."
        )
    pools = _pools(type_, written[2], cluster, graph)
    if not (value := written[3]):
        labels = [Label(type_, pool.name, "") for pool in pools]
    elif not (labels := [p.label(n) for p in pools if (n := p.number_of(value)) is not None]):
        ranges = some_of([f"{pool.name} has {pool.range}" for pool in pools], _MOST_NAMED)
        raise Refusal("unsatisfiable", f"{cluster} gives no {type_} {quoted(value)}: {ranges}.")
    if len(labels) > 1:
        names = [label.pool for label in labels]
        raise invalid(
            f"Name the pool, as in {type_}:POOL: one of {some_of(names, _MOST_NAMED)}.",
            choices=names,
        )
    return labels[0]


def _pools(type_: str, name: str | None, cluster: str, graph: Graph) -> list[Pool]:
    pools = {pool.name: pool for pool in graph.pools.values() if pool.type == type_}
    if not pools:
        raise Refusal("unsatisfiable", f"{cluster} has no {type_} pool.")
    if name is None:
        return list(pools.values())
    if name not in pools:
        hint = suggestion(name, pools) or f" It has {some_of(pools, _MOST_NAMED)}."
        raise Refusal("not_found", f"{cluster} has no {type_} pool {quoted(name)}.{hint}")
    return [pools[name]]


def _check_no_repeats(names: list[str]) -> None:
    for position, name in enumerate(names):
        if name in names[:position]:
            raise invalid(f"{quoted(name)} is asked for twice.")
