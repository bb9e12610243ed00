"""A node as Slurm describes it, in slurm.conf and in `scontrol show nodes` alike."""

import re
from collections.abc import Mapping, Sequence

from tenure.core.amounts import CPU, DISK, MEMORY, MIB, MILLI
from tenure.core.placement import NodeGroup
from tenure.core.refusal import invalid, quoted
from tenure.formats.sizes import MAX_AMOUNT
from tenure.formats.tres import parse_quantity, type_of_gres

MAX_LIST_LENGTH = 8000

_SOCKETS_OF_GRES = re.compile(r"\([^()]*\)")
_COUNT = re.compile(r"[0-9]+[KMGTP]?", re.IGNORECASE)
_GRES = re.compile(r"(?P<name>[A-Za-z_][\w.-]*)(?::(?P<model>[^:]+))?")


def node_group(
    names: Sequence[str], cpus: int, settings: Mapping[str, str], features: str
) -> NodeGroup:
    """Nodes with the `RealMemory`, `TmpDisk` and `Gres` of the settings."""
    gres = settings.get("gres", "")
    if max(len(gres), len(features)) > MAX_LIST_LENGTH:
        raise invalid(f"Gres or Features is over the limit of {MAX_LIST_LENGTH:,} characters.")
    components, models = _parse_gres(gres)
    amounts = {
        CPU: cpus * MILLI,
        MEMORY: number(settings, "RealMemory", 1) * MIB,
        DISK: number(settings, "TmpDisk", 0) * MIB,
        **components,
    }
    if max(amounts.values()) > MAX_AMOUNT:
        raise invalid("The node has more CPUs or GRES than can be counted.")
    return NodeGroup(
        names,
        {type_: amount for type_, amount in amounts.items() if amount},
        models=models,
        features=comma_list(features),
    )


def number(settings: Mapping[str, str], key: str, default: int) -> int:
    text = settings.get(key.lower(), str(default))
    # Slurm reads a final K on any number as 1,024.
    if not re.fullmatch(r"[0-9]{1,9}[kK]?", text):
        unit = " of megabytes" if key in ("RealMemory", "TmpDisk") else ""
        raise invalid(f"{key} is {quoted(text)}, where a whole number{unit} belongs.")
    return parse_quantity(text)


def comma_list(text: str) -> list[str]:
    """The distinct items, in order."""
    items = (item.strip() for item in text.split(","))
    return list(dict.fromkeys(item for item in items if item not in ("", "(null)")))


def _parse_gres(text: str) -> tuple[dict[str, int], dict[str, dict[str, int]]]:
    amounts: dict[str, int] = {}
    models: dict[str, dict[str, int]] = {}
    for item in _SOCKETS_OF_GRES.sub("", text).split(","):
        parts = item.strip().split(":")
        if parts == [""] or "no_consume" in parts:  # No job uses these up, so none is leased.
            continue
        count = parse_quantity(parts.pop()) if _COUNT.fullmatch(parts[-1]) else 1
        match = _GRES.fullmatch(":".join(parts))
        if not match:
            raise invalid(f"The GRES {quoted(item)} is not NAME[:MODEL][:COUNT], as gpu:a100:4 is.")
        type_, model = type_of_gres(match["name"]), match["model"]
        amounts[type_] = amounts.get(type_, 0) + count
        if model and count:
            counts = models.setdefault(type_, {})
            counts[model] = counts.get(model, 0) + count
    return amounts, models
