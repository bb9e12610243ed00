"""Reading another system's objects, and remembering what in them has no equivalent here."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from fractions import Fraction
from math import ceil
from typing import Any, TypeVar

from tenure.core.amounts import CPU, MILLI
from tenure.core.refusal import Refusal, invalid, quoted
from tenure.core.wording import some_of
from tenure.formats.kubernetes.quantities import parse_quantity, type_of
from tenure.formats.sizes import MAX_AMOUNT

T = TypeVar("T")

_KINDS = {str: "text", bool: "true or false", int: "a whole number", list: "a list", dict: "keys"}
_MOST_PLACES_NAMED = 5


class Warnings:
    """Each is said once, with the places where it arose."""

    def __init__(self) -> None:
        self._places: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def add(self, place: str, message: str) -> None:
        self._places[message][place] = None

    def __iter__(self) -> Iterator[str]:
        for message, places in self._places.items():
            yield f"{some_of(places, _MOST_PLACES_NAMED)}: {message}"


class Fields:
    """A mapping whose keys are crossed off as they are read."""

    def __init__(self, document: object, place: str, prefix: str = "") -> None:
        self.place = place
        self._prefix = prefix
        if not isinstance(document, dict | None):
            raise self.problem("", f"Expected keys and values, not {quoted(document)}.")
        self._unread: dict[str, Any] = dict(document or {})
        self._parts: list[Fields] = []

    def __contains__(self, key: str) -> bool:
        return self._unread.get(key) is not None

    def problem(self, key: str, message: str) -> Refusal:
        return invalid(message).at(f"{self.place}: {self._prefix}{key}".rstrip(".: "))

    def take(self, key: str, kind: type[T]) -> T | None:
        value = self._unread.pop(key, None)
        if kind is str and type(value) in (int, float):
            value = str(value)
        if value is not None and type(value) is not kind:
            raise self.problem(key, f"Expected {_KINDS[kind]}, not {quoted(value)}.")
        return value

    def choice(self, key: str, *words: str) -> str:
        """The first word is the default."""
        word = self.take(key, str) or words[0]
        if word not in words:
            raise self.problem(key, f"{quoted(word)} is not one of {', '.join(words)}.")
        return word

    def name(self) -> str:
        if not (name := self.take("name", str)):
            raise self.problem("name", "This is required.")
        return name

    def part(self, key: str) -> "Fields":
        return self._adopt(self.take(key, dict), key)

    def parts(self, key: str) -> list["Fields"]:
        return [self._adopt(document, key) for document in self.take(key, list) or ()]

    def quantity(self, key: str) -> Fraction | None:
        """As Kubernetes writes it, where `G` is decimal and `Gi` binary."""
        if (text := self.take(key, str)) is None:
            return None
        try:
            return parse_quantity(text)
        except Refusal as refusal:
            raise self.problem(key, refusal.message) from None

    def amount(self, key: str, type_: str) -> int | None:
        if (quantity := self.quantity(key)) is None:
            return None
        if (amount := ceil(quantity * (MILLI if type_ == CPU else 1))) > MAX_AMOUNT:
            raise self.problem(key, "This is too large.")
        return amount

    def amounts(self, key: str) -> dict[str, int]:
        part = self.part(key)
        amounts: dict[str, int] = {}
        for resource in list(part._unread):
            if (amount := part.amount(resource, type_ := type_of(resource))) is not None:
                amounts[type_] = amounts.get(type_, 0) + amount
        return amounts

    def report_unread(self, warnings: Warnings, advice: Mapping[str, str]) -> None:
        for key, value in self._unread.items():
            if value not in (None, "", [], {}):
                hint = advice.get(key, "")
                message = f"`{self._prefix}{key}` has no equivalent, and is left out. {hint}"
                warnings.add(self.place, message.rstrip())
        for part in self._parts:
            part.report_unread(warnings, advice)

    def _adopt(self, document: object, key: str) -> "Fields":
        self._parts.append(part := Fields(document, self.place, f"{self._prefix}{key}."))
        return part


def name_of(manifest: Mapping[str, Any]) -> str:
    return Fields(manifest, manifest["kind"]).part("metadata").name()
