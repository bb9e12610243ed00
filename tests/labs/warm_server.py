"""Imported once, by the process from which `tests.labs.servers` forks each server."""

import gc
import importlib

from tenure.authority.handlers import handler_of
from tenure.contract import all_operations
from tenure.contract.operation import reply_type

for module in (
    *("psycopg", "sqlalchemy.dialects.postgresql", "uvloop", "httptools"),
    *("tenure.cli.main", "tenure.cli.server", "tenure.api.server"),
    *("tenure.connectors.mail", "tenure.connectors.runner"),
    # A child imports its parent's main module again.
    *("pytest", "tests.labs.servers"),
):
    importlib.import_module(module)
for operation in all_operations():
    handler_of(operation)
    operation.model_rebuild()
    reply_type(operation).model_rebuild()
gc.freeze()
