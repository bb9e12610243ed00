"""Slurm's trackable resources, such as `billing=21,cpu=1,gres/gpu:a100=2,gres/gpu=2,mem=100M`."""

import re
from fractions import Fraction

from tenure.core.amounts import BILLING, CPU, DISK, MEMORY, MIB, MILLI, NODE
from tenure.core.refusal import invalid, quoted
from tenure.formats.sizes import MAX_AMOUNT

_LONGEST_NAME = 128
_NAME = re.compile(rf"[\w/:.@+-]{{1,{_LONGEST_NAME}}}", re.ASCII)
_QUANTITY = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,20})?)([KMGTP]?)", re.IGNORECASE)
_MULTIPLES = {letter: 1024**power for power, letter in enumerate(["", *"KMGTP"])}
_COUNTED = {"cpu": (CPU, MILLI), "node": (NODE, 1), "billing": (BILLING, 1)}
_OWN_TYPES = (CPU, MEMORY, DISK, NODE, BILLING, "core")


def parse_tres(text: str) -> tuple[dict[str, int], dict[str, dict[str, int]]]:
    """The amounts by type, and how many of each type are of each model. Zeros are left out."""
    if not text.isprintable():
        raise invalid(f"{quoted(text)} holds a control character, or is not UTF-8 text.")
    amounts: dict[str, int] = {}
    models: dict[str, dict[str, int]] = {}
    for item in filter(None, text.split(",")):
        name, equals, value = item.strip().partition("=")
        if not equals or len(name) > _LONGEST_NAME:
            raise invalid(f"{quoted(text)} is not a list such as cpu=4,mem=8G,gres/gpu=1.")
        name, _, model = name.partition(":")
        name = name.lower()
        if name in _COUNTED:
            type_, unit = _COUNTED[name]
            amounts[type_] = parse_quantity(value) * unit
        elif name == "mem":
            amounts[MEMORY] = parse_quantity(value, bare_unit=MIB)
        elif name.startswith("gres/") and (count := parse_quantity(value)):
            type_ = type_of_gres(name.removeprefix("gres/"))
            if model:
                models.setdefault(type_, {})[model] = count
            else:
                amounts[type_] = count
    # `gres/gpu` and `gres/gpu:a100` describe the same devices, and either may be missing.
    for type_, counts in models.items():
        amounts[type_] = max(amounts.get(type_, 0), sum(counts.values()))
    return {type_: amount for type_, amount in amounts.items() if amount}, models


def parse_counts(text: str) -> dict[str, int]:
    """A list of limits, in Slurm's own names and units. Zeros are kept, and -1 is no limit."""
    counts = {}
    for item in filter(None, text.split(",")):
        name, equals, value = (part.strip().lower() for part in item.partition("="))
        if not equals or not _NAME.fullmatch(name):
            raise invalid(f"{quoted(text)} is not a list such as cpu=4,mem=8G,gres/gpu=1.")
        if value != "-1":
            unit = MIB if name == "mem" and value[-1:].isalpha() else 1
            counts[name] = parse_quantity(value) // unit
    return counts


def type_and_model(name: str) -> tuple[str, str | None] | None:
    """What a TRES is in Tenure. Licences, energy and the like are nothing."""
    if name == "mem":
        return MEMORY, None
    if name in _COUNTED:
        return _COUNTED[name][0], None
    gres, _, model = name.removeprefix("gres/").partition(":")
    return (type_of_gres(gres), model or None) if name.startswith("gres/") and gres else None


def parse_quantity(text: str, bare_unit: int = 1) -> int:
    """A number that Slurm may have shortened: `1.50K` is 1,536."""
    match = _QUANTITY.fullmatch(text)
    if not match:
        raise invalid(f"{quoted(text)} is not a number.")
    digits, letter = match.groups()
    unit = _MULTIPLES[letter.upper()] if letter else bare_unit
    quantity = round(Fraction(digits) * unit) if "." in digits else int(digits) * unit
    if quantity > MAX_AMOUNT:
        raise invalid(f"{quoted(text)} is too large.")
    return quantity


def type_of_gres(name: str) -> str:
    """A GRES is a type of its own name, unless that name already means something else."""
    name = name.lower()
    return f"gres_{name}" if name in _OWN_TYPES else name
