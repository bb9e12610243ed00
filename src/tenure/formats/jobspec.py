"""Flux jobspecs, in YAML or JSON: version 1 and the canonical form alike."""

import math
from contextlib import suppress
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from tenure.core import hostlist
from tenure.core.placement import Shape, idset
from tenure.core.placement.constraint import ANY_NODE, Constraint
from tenure.core.placement.jobs import LIFETIME
from tenure.core.placement.shape import MAX_ENTRIES, MAX_NESTING, UNBOUNDED, Count, Entry
from tenure.core.placement.vertex import MAX_ELEMENTS, SLOT
from tenure.core.refusal import Refusal, invalid, quoted, suggestion
from tenure.formats import typed
from tenure.formats.documents import load_json, load_yaml

MAX_CHARACTERS = 4_000_000

_OPERATORS = ("properties", "hostlist", "ranks", "and", "or", "not")


class Contradiction(Refusal):
    """A jobspec that is well formed, but asks for what cannot be."""


class _Range(Struct, forbid_unknown_fields=True):
    min: int
    max: int = UNBOUNDED
    operator: Literal["+", "*", "^"] = "+"
    operand: int = 1


class _Resource(Struct, forbid_unknown_fields=True, rename={"children": "with"}):
    type: str
    count: int | _Range
    children: list["_Resource"] = []
    exclusive: bool | None = None
    label: str | int | None = None
    unit: str | int = ""
    id: str | int = ""


class _Task(Struct):
    command: list[Any]
    slot: str | int


class _System(Struct):
    duration: float = 0
    constraints: dict[str, Any] = {}


class _Attributes(Struct, forbid_unknown_fields=True):
    system: _System | None = None
    user: Any = None


class _Jobspec(Struct, forbid_unknown_fields=True):
    version: Annotated[int, Meta(ge=1, le=9999)]
    resources: Annotated[list[_Resource], Meta(min_length=1)]
    tasks: list[_Task]
    attributes: _Attributes | None


_decoder = msgspec.json.Decoder(_Jobspec)


def read(text: str) -> tuple[Shape, int | None]:
    """The shape, and the duration in seconds if it names one."""
    if len(text) > MAX_CHARACTERS:
        raise invalid(f"The jobspec is longer than the limit of {MAX_CHARACTERS:,} characters.")
    with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
        return _request(_decoder.decode(text))
    is_json = text.lstrip("\ufeff \t\r\n{").startswith('"') and text.rstrip().endswith("}")
    return from_document(load_json(text) if is_json else load_yaml(text))


def from_document(document: Any, most_hosts: int = MAX_ELEMENTS) -> tuple[Shape, int | None]:
    return _request(typed.convert(document, _Jobspec, "a jobspec"), most_hosts)


def _request(jobspec: _Jobspec, most_hosts: int = MAX_ELEMENTS) -> tuple[Shape, int | None]:
    system = (jobspec.attributes and jobspec.attributes.system) or _System()
    if not 0 <= system.duration <= LIFETIME:
        raise invalid(f"The duration must be from 0 to {LIFETIME:,} seconds.")
    reader = _Reader(most_hosts)
    entries = reader.entries(jobspec.resources, 1, in_slot=False)
    return Shape(entries, reader.constraint(system.constraints, 1)), math.ceil(
        system.duration
    ) or None


class _Reader:
    def __init__(self, most_hosts: int) -> None:
        self._most_hosts = most_hosts
        self._items = self._names = 0

    def _count(self, items: int, depth: int) -> None:
        self._items += items
        if self._items > MAX_ENTRIES:
            raise invalid(f"The jobspec has more than {MAX_ENTRIES:,} resources and constraints.")
        if depth > MAX_NESTING:
            raise invalid(f"The jobspec is nested more than {MAX_NESTING} levels deep.")

    def entries(self, resources: list[_Resource], depth: int, in_slot: bool) -> tuple[Entry, ...]:
        self._count(len(resources), depth)
        if len(resources) > 1 and len({resource.type for resource in resources}) < len(resources):
            raise Contradiction(
                "invalid", "Resources that are listed together must differ in type."
            )
        return tuple([self._entry(resource, depth, in_slot) for resource in resources])

    def _entry(self, resource: _Resource, depth: int, in_slot: bool) -> Entry:
        is_slot = resource.type == SLOT
        if is_slot and (resource.label is None or not resource.children):
            raise invalid("A slot needs a label, and resources under `with`.")
        if in_slot and resource.exclusive is False:
            raise Contradiction(
                "invalid", f"All that is in a slot is exclusive, {quoted(resource.type)} too."
            )
        given = resource.count
        count = (
            Count(given, given)
            if isinstance(given, int)
            else Count(given.min, min(given.max, UNBOUNDED), given.operator, given.operand)
        )
        inner = resource.children
        children = self.entries(inner, depth + 1, in_slot or is_slot) if inner else ()
        return Entry(resource.type, count, children, bool(resource.exclusive))

    def constraint(self, given: Any, depth: int) -> Constraint:
        if given == {}:
            return ANY_NODE
        if not isinstance(given, dict) or len(given) > 1:
            raise invalid("A constraint is a mapping with one operator.")
        ((operator, values),) = given.items()
        if operator not in _OPERATORS:
            hint = suggestion(operator, _OPERATORS)
            raise invalid(f"{quoted(operator)} is not an operator of constraints.{hint}")
        if not isinstance(values, list):
            raise invalid(f"The constraint {quoted(operator)} takes a list.")
        self._count(1, depth)
        if operator in ("and", "or", "not"):
            return Constraint(operator, tuple(self.constraint(v, depth + 1) for v in values))
        if not all(isinstance(value, str | int) for value in values):
            raise invalid(f"The constraint {quoted(operator)} takes a list of strings.")
        words = [str(value) for value in values]
        if operator == "ranks":
            return Constraint("ranks", runs=tuple(r for word in words for r in idset.runs(word)))
        return self._hosts(words) if operator == "hostlist" else _properties(words)

    def _hosts(self, lists: list[str]) -> Constraint:
        self._names += sum(map(hostlist.count, lists))
        if self._names > self._most_hosts:
            raise invalid(f"The jobspec's constraints name more than {self._most_hosts:,} hosts.")
        return Constraint("names", words=tuple(hostlist.expand(",".join(lists))))


def _properties(words: list[str]) -> Constraint:
    present = Constraint("properties", words=tuple(w for w in words if not w.startswith("^")))
    absent = (Constraint("properties", words=(w[1:],)) for w in words if w.startswith("^"))
    return Constraint("and", (present, *(Constraint("not", (part,)) for part in absent)))
