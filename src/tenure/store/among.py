"""`IN` with its list as one parameter, so that one compiled statement serves every length."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ARRAY, JSON, ColumnElement, bindparam
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


class _IsListed(FunctionElement[Any]):
    """The operator with its right side, since the databases share neither."""

    inherit_cache = True


@compiles(_IsListed, "sqlite")
def _in_json(element: _IsListed, compiler: SQLCompiler, **options: Any) -> str:
    return f"IN (SELECT value FROM json_each({compiler.process(element.clauses, **options)}))"


@compiles(_IsListed, "postgresql")
def _in_array(element: _IsListed, compiler: SQLCompiler, **options: Any) -> str:
    return f"= ANY({compiler.process(element.clauses, **options)})"


def is_among(column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
    return _listed(column, None, value=list(values))


def is_among_parameter(column: ColumnElement[Any], name: str) -> ColumnElement[bool]:
    """For a statement that is built once, and given a list by this name."""
    return _listed(column, name)


def _listed(column: ColumnElement[Any], name: str | None, **value: Any) -> ColumnElement[bool]:
    kind = ARRAY(column.type).with_variant(JSON(), "sqlite")
    return column.bool_op("")(_IsListed(bindparam(name, type_=kind, **value)))
