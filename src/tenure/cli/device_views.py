"""How devices and labels are shown to people."""

from itertools import groupby

from tenure.contract.leases import Device, Label

_MOST_LISTED = 8


def devices_in_words(devices: list[Device]) -> str:
    """Each with its labels; or, if there are many, only how many of each kind."""
    if len(devices) <= _MOST_LISTED:
        return "; ".join(map(_device_in_words, devices))
    kinds = groupby(sorted(map(_kind, devices)))
    return ", ".join(f"{len(list(alike)):,} {kind}" for kind, alike in kinds) + " (--json has each)"


def labels_in_words(labels: list[Label]) -> list[str]:
    return [f"{label.type} {label.value} ({label.pool})" for label in labels]


def _kind(device: Device) -> str:
    return f"{device.type}:{device.model}" if device.model else device.type


def _device_in_words(device: Device) -> str:
    labels = (f"{label}={value}" for label, value in device.labels.items())
    return " ".join([f"{device.node}/{device.name}", f"({_kind(device)})", *labels])
