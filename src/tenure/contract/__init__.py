"""Every operation, declared once: its request, its reply, who may call it, and its route."""

import importlib
import pkgutil
from collections.abc import Iterator
from typing import Any, get_args

from tenure.contract.operation import Operation, Page, Reply, reply_type


def all_operations() -> list[type[Operation[Any]]]:
    modules = [
        importlib.import_module(f"{__name__}.{found.name}")
        for found in pkgutil.iter_modules(__path__)
    ]
    return [
        kind
        for module in modules
        for kind in vars(module).values()
        if isinstance(kind, type) and kind.__module__ == module.__name__
        if issubclass(kind, Operation) and hasattr(kind, "route")
    ]


def promised_operations() -> list[type[Operation[Any]]]:
    return [kind for kind in all_operations() if not kind.route.internal]


def promised_replies() -> set[type[Reply]]:
    """What the promised operations answer, with the parts of that."""
    found: set[type[Reply]] = set()
    unseen = [reply_type(kind) for kind in promised_operations()]
    while unseen:
        if (reply := unseen.pop()) not in found:
            found.add(reply)
            for field in reply.model_fields.values():
                unseen += _replies_in(field.annotation)
    return {Page if issubclass(reply, Page) else reply for reply in found}


def _replies_in(annotation: object) -> Iterator[type[Reply]]:
    if isinstance(annotation, type) and issubclass(annotation, Reply):
        yield annotation
    for part in get_args(annotation):
        yield from _replies_in(part)
