"""Handling thousands of rows at once, where SQLAlchemy's work on each would be most of the cost."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from sqlalchemy import (
    Table,
    TextClause,
    null,
    select,
    text,
)

from tenure.authority.writing import Writing

_FEW = 50
_AT_ONCE = 250
_NOTHING = select(null())


class Insert:
    """With `adding`, a row that exists has those columns added to.

    Both databases spell that alike, but SQLAlchemy has no portable way to say it.
    """

    def __init__(self, table: Table, columns: Sequence[str], adding: Sequence[str] = ()) -> None:
        self._table = table
        self._columns = tuple(columns)
        names = ", ".join(f'"{column}"' for column in columns)
        self._template = f"INSERT {{}} INTO {table.name} ({names}) VALUES {{}}"
        if adding:
            key = ", ".join(table.primary_key.columns.keys())
            sums = ", ".join(f"{c} = {table.name}.{c} + excluded.{c}" for c in adding)
            self._template += f" ON CONFLICT ({key}) DO UPDATE SET {sums}"

    def write(self, tx: Writing, values: list[Any]) -> None:
        """The values are those of the columns, row after row."""
        width = len(self._columns)
        few = values if len(values) <= _FEW * width else values[:width]
        for row in _cut(few, width):
            named = dict(zip(self._columns, row, strict=True))
            tx.queue(_named(self._template, self._columns), self._table, named)
        if len(few) < len(values):
            # A read sends what is queued, and so makes the savepoint that can undo the rest.
            tx.execute(_NOTHING)
            end = len(values) - (len(values) - width) % (_AT_ONCE * width)
            self._send(tx, values[width:end], _AT_ONCE)
            self._send(tx, values[end:], 1)

    def _send(self, tx: Writing, values: list[Any], at_once: int) -> None:
        # A failure undoes the whole turn, so SQLite need not prepare to undo the statement.
        manner, mark = ("OR FAIL", "?") if tx.connection.dialect.name == "sqlite" else ("", "%s")
        row = f"({', '.join([mark] * len(self._columns))})"
        if chunks := _cut(values, at_once * len(self._columns)):
            statement = self._template.format(manner, ", ".join([row] * at_once))
            tx.connection.exec_driver_sql(statement, chunks)


def _cut(values: list[Any], size: int) -> list[tuple[Any, ...]]:
    return [tuple(values[first : first + size]) for first in range(0, len(values), size)]


@cache
def _named(template: str, columns: tuple[str, ...]) -> TextClause:
    return text(template.format("", f"({', '.join(f':{column}' for column in columns)})"))
