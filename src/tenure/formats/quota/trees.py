"""A quota tree as people write it (`128GiB`, `10m`), and as it is stored, in integers."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tenure.core.amounts import canonical_type
from tenure.core.refusal import invalid
from tenure.core.times import show_duration
from tenure.formats.places import located
from tenure.formats.sizes import format_amount, parse_amount
from tenure.formats.times import parse_duration

Node = dict[str, Any]

_AMOUNTS = ("guaranteed", "max", "lend")
_DURATIONS = ("patience", "grace")
# Where these are stated, even as 0 or as an empty list, they differ from their absence.
_STATED = ("weight", "preempt", "default")
_SWITCHES = ("fence", "fair_order", "priority_offset")
SETTINGS = (*_AMOUNTS, "user_max", *_STATED, *_DURATIONS, *_SWITCHES)


def read_tree(root: Mapping[str, Any], place: str) -> Node:
    return _converted(root, _read_amounts, read_seconds, place)


def write_tree(root: Mapping[str, Any]) -> Node:
    return _converted(root, _write_amounts, show_duration, "quota")


def walk(node: Node, parent: str | None = None) -> Iterator[tuple[Node, str | None]]:
    """Each node, with its parent's name."""
    yield node, parent
    for child in node.get("children", ()):
        yield from walk(child, node["name"])


def _converted(
    node: Mapping[str, Any],
    amounts: Callable[[Mapping[str, Any], str], Node],
    duration: Callable[[Any], Any],
    place: str,
) -> Node:
    """Without what is empty."""
    converted = {"name": node["name"]}
    converted |= {key: amounts(node[key], f"{place}.{key}") for key in _AMOUNTS if node.get(key)}
    if limits := node.get("user_max"):
        converted["user_max"] = {u: amounts(n, f"{place}.user_max.{u}") for u, n in limits.items()}
    converted |= {key: node[key] for key in _STATED if node.get(key) is not None}
    for key in _DURATIONS:
        if node.get(key) is not None:
            with located(f"{place}.{key}"):
                converted[key] = duration(node[key])
    converted |= {key: node[key] for key in _SWITCHES if node.get(key)}
    if children := node.get("children"):
        converted["children"] = [
            _converted(child, amounts, duration, f"{place}.{child['name']}") for child in children
        ]
    return converted


def _read_amounts(written: Mapping[str, Any], place: str) -> Node:
    amounts: Node = {}
    for spelling, text in written.items():
        with located(f"{place}.{spelling}"):
            if (type_ := canonical_type(spelling)) in amounts:
                raise invalid(f"This is another word for {type_}, which is already given.")
            amounts[type_] = parse_amount(type_, text)
    return amounts


def _write_amounts(amounts: Mapping[str, int], _place: str) -> Node:
    return {type_: format_amount(type_, amount) for type_, amount in amounts.items()}


def read_seconds(text: str) -> int:
    """A bare number is seconds, as it is in a scenario."""
    if (digits := text.strip().removesuffix("s")).isascii() and digits.isdigit():
        return parse_duration(f"{digits}s") if int(digits) else 0
    return parse_duration(text)
