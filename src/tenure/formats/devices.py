"""The devices of a node as a site file lists them, one by one, and back again."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from tenure.core.amounts import Amounts
from tenure.core.placement import Device
from tenure.core.placement.groups import PCI
from tenure.core.placement.template import POOLED_TYPES
from tenure.core.placement.vertex import Pairs, amount_type, check_name
from tenure.core.refusal import invalid, quoted
from tenure.formats.entries import checked_entry, without_empty, word, words
from tenure.formats.places import located

KEYS = ("type", "name", "model", "labels", "functions")
_EXAMPLE = '{type: gpu, model: T4, labels: {pci: "0000:25:00.0"}}'
_WORD = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,63}")


def devices_of(entries: object, counted: Amounts) -> tuple[Device, ...]:
    """One with no name is numbered after those of its type that the node already has."""
    if not isinstance(entries, list):
        raise invalid(f"Expected devices as a list, such as [{_EXAMPLE}].")
    numbers, devices = Counter(counted), dict[str, Device]()
    for index, entry in enumerate(entries):
        with located(f"devices[{index}]"):
            device = _device(checked_entry(entry, KEYS, _EXAMPLE), numbers)
            if device.name in devices:
                raise invalid(f"Two devices are named {quoted(device.name)}.")
        devices[device.name] = device
        numbers[device.type] += 1
    return tuple(devices.values())


def device_entry(device: Device) -> dict[str, Any]:
    return without_empty(
        type=device.type,
        name=device.name,
        model=device.model,
        labels=dict(device.labels),
        functions=list(map(dict, device.functions)),
    )


def check_functions(functions: tuple[Pairs, ...]) -> None:
    addresses = Counter(dict(labels).get(PCI, "").lower() for labels in functions)
    if "" in addresses:
        raise invalid(f"Every function needs its `{PCI}` address.")
    for address, times in addresses.items():
        check_name(address)
        if times > 1:
            raise invalid(f"The function {quoted(address)} is listed twice.")


def _device(entry: Mapping[str, Any], numbers: Counter[str]) -> Device:
    type_ = word(entry, "type")
    if amount_type(type_) in POOLED_TYPES or not _WORD.fullmatch(type_):
        raise invalid(f"{quoted(type_)} is no type of device.")
    check_name(name := word(entry, "name", f"{type_}{numbers[type_]}"))
    with located("labels"):
        labels = _labels(entry.get("labels") or {})
    with located("functions"):
        if not isinstance(listed := entry.get("functions") or [], list):
            raise invalid("Expected a list, with the labels of each function.")
        check_functions(functions := tuple(map(_labels, listed)))
    return Device(type_, name, word(entry, "model", ""), labels, functions)


def _labels(entry: object) -> Pairs:
    if not isinstance(entry, Mapping):
        raise invalid('Expected labels such as {pci: "0000:e2:00.2", vlan: 2000}.')
    for label in entry:
        if label == "name" or not _WORD.fullmatch(label):
            raise invalid(f"{quoted(label)} cannot be a label.")
    return tuple((label, ",".join(words(value))) for label, value in entry.items())
