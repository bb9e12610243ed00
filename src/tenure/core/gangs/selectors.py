"""Kubernetes' rules for matching labels, taints and ports."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec import Struct

Labels = Mapping[str, str]
_EVERY_ADDRESS = ("", "0.0.0.0")


class Requirement(Struct, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def is_met_by(self, labels: Labels) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In" | "NotIn":
                return (value in self.values) == (self.operator == "In")
            case "Exists" | "DoesNotExist":
                return (value is not None) == (self.operator == "Exists")
            case "Gt" | "Lt":
                with suppress(ValueError):
                    (bound,), number = map(int, self.values), int(value or "")
                    return number > bound if self.operator == "Gt" else number < bound
        return False


Selector = tuple[Requirement, ...]


def matching(labels: Labels) -> Selector:
    return tuple(Requirement(key, "In", (value,)) for key, value in sorted(labels.items()))


def selects(selector: Selector, labels: Labels) -> bool:
    return all(requirement.is_met_by(labels) for requirement in selector)


class NodeTerm(Struct, frozen=True, rename="camel"):
    match_expressions: Selector = ()
    match_fields: Selector = ()

    def is_met_by(self, name: str, labels: Labels) -> bool:
        """An empty term matches no node."""
        return (
            bool(self.match_expressions or self.match_fields)
            and selects(self.match_expressions, labels)
            and selects(self.match_fields, {"metadata.name": name})
        )


# A node must meet any one of the terms.
Affinity = tuple[NodeTerm, ...]


def only_node(name: str) -> Affinity:
    return (NodeTerm(match_fields=matching({"metadata.name": name})),)


class Taint(Struct, frozen=True):
    key: str
    effect: str
    value: str = ""


class Toleration(Struct, frozen=True):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def covers(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        is_equal = self.operator in ("", "Equal") and self.value == taint.value
        return is_equal or self.operator == "Exists"


class Port(Struct, frozen=True):
    # Such as `TCP/80`.
    name: str
    address: str = ""

    def clashes_with(self, other: "Port") -> bool:
        is_anywhere = self.address in _EVERY_ADDRESS or other.address in _EVERY_ADDRESS
        return self.name == other.name and (is_anywhere or self.address == other.address)


class Repulsion(Struct, frozen=True):
    """One term of a pod's required anti-affinity."""

    topology_key: str
    pods: Selector
    namespaces: tuple[str, ...]
    namespace_selector: Selector | None = None
