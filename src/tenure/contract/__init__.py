"""Every operation, declared once: its request, its reply, who may call it, and its route."""

import importlib
import pkgutil
from typing import Any

from tenure.contract.operation import Operation, Reply


def all_operations() -> list[type[Operation[Any]]]:
    return [kind for kind in _classes() if issubclass(kind, Operation) and hasattr(kind, "route")]


def all_replies() -> list[type[Reply]]:
    return [kind for kind in _classes() if issubclass(kind, Reply)]


def _classes() -> list[type]:
    modules = [
        importlib.import_module(f"{__name__}.{found.name}")
        for found in pkgutil.iter_modules(__path__)
    ]
    return [
        value
        for module in modules
        for name, value in vars(module).items()
        # Pydantic adds names such as `Page[User]` to a module.
        if isinstance(value, type) and value.__module__ == module.__name__ and name.isidentifier()
    ]
