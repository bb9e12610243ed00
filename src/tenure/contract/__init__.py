"""Every operation, declared once: its request, its reply, who may call it, and its route."""

import importlib
import pkgutil
from typing import Any

from tenure.contract.operation import Operation


def all_operations() -> list[type[Operation[Any]]]:
    modules = [
        importlib.import_module(f"{__name__}.{found.name}")
        for found in pkgutil.iter_modules(__path__)
    ]
    return [
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, Operation)
        and value.__module__ == module.__name__
        and hasattr(value, "route")
    ]
