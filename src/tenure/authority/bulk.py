"""Handling thousands of rows at once, where SQLAlchemy's work on each would be most of the cost."""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import chain
from typing import Any

from sqlalchemy import (
    ARRAY,
    JSON,
    ColumnElement,
    Table,
    Text,
    TextClause,
    any_,
    func,
    literal,
    null,
    select,
    text,
)

from tenure.authority.reading import Reading
from tenure.authority.writing import Writing

_AT_ONCE = 50
_NOTHING = select(null())


class Insert:
    """Rows are tuples of `columns`. With `adding`, a row that exists has those columns added to.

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

    def write(self, tx: Writing, rows: list[Any]) -> None:
        statement = _named(self._template, self._columns)
        queued = (len(rows) - 1) % _AT_ONCE + 1
        for row in rows[:queued]:
            tx.queue(statement, self._table, dict(zip(self._columns, row, strict=True)))
        if rest := rows[queued:]:
            # A read sends what is queued, and so makes the savepoint that can undo the rest.
            tx.execute(_NOTHING)
            starts = range(0, len(rest), _AT_ONCE)
            chunks = [tuple(chain.from_iterable(rest[n : n + _AT_ONCE])) for n in starts]
            tx.connection.exec_driver_sql(self._for_many(tx.connection.dialect.name), chunks)

    def _for_many(self, dialect: str) -> str:
        # A failure undoes the whole turn, so SQLite need not prepare to undo the statement.
        manner, mark = ("OR FAIL", "?") if dialect == "sqlite" else ("", "%s")
        row = f"({', '.join([mark] * len(self._columns))})"
        return self._template.format(manner, ", ".join([row] * _AT_ONCE))


def is_among(
    tx: Reading, column: ColumnElement[str], texts: Collection[str]
) -> ColumnElement[bool]:
    """Like `in_`, with the texts as one parameter."""
    if tx.connection.dialect.name == "postgresql":
        return column == any_(literal(list(texts), ARRAY(Text)))
    listed = func.json_each(literal(list(texts), JSON)).table_valued("value")
    return column.in_(select(listed.c.value))


@cache
def _named(template: str, columns: tuple[str, ...]) -> TextClause:
    return text(template.format("", f"({', '.join(f':{column}' for column in columns)})"))
