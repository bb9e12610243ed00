"""Binds each operation to the function that carries it out."""

import importlib
from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

from tenure.contract.operation import Operation

Handler = Callable[[Any, Any], Any]
H = TypeVar("H", bound=Handler)

_handlers: dict[type[Operation[Any]], Handler] = {}


def handler(function: H) -> H:
    """Marks `function(tx, request)` as the handler of its request's type."""
    _handlers[get_type_hints(function)["request"]] = function
    return function


def handler_of(operation: type[Operation[Any]]) -> Handler:
    """The handlers of `tenure.contract.X` are in `tenure.authority.X`, imported on first need."""
    if operation not in _handlers:
        subject = importlib.import_module(operation.__module__.replace(".contract.", ".authority."))
        for part in getattr(subject, "HANDLER_MODULES", ()):
            importlib.import_module(f"{subject.__name__}.{part}")
    return _handlers[operation]
