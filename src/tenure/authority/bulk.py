"""Writing thousands of rows at once, where SQLAlchemy's work on each would be most of the cost."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from sqlalchemy import Table, TextClause, false, text

from tenure.authority.writing import Writing

_MANY = 100


class Insert:
    """Rows are tuples of `columns`. With `adding`, a row that exists has those columns added to.

    Both databases spell that alike, but SQLAlchemy has no portable way to say it.
    """

    def __init__(self, table: Table, columns: Sequence[str], adding: Sequence[str] = ()) -> None:
        self._table = table
        self._columns = tuple(columns)
        names = ", ".join(f'"{column}"' for column in columns)
        self._template = f"INSERT INTO {table.name} ({names}) VALUES ({{}})"
        if adding:
            key = ", ".join(table.primary_key.columns.keys())
            sums = ", ".join(f"{c} = {table.name}.{c} + excluded.{c}" for c in adding)
            self._template += f" ON CONFLICT ({key}) DO UPDATE SET {sums}"

    def write(self, tx: Writing, rows: list[Any]) -> None:
        if len(rows) < _MANY:
            statement = _named(self._template, self._columns)
            for row in rows:
                tx.queue(statement, self._table, dict(zip(self._columns, row, strict=True)))
            return
        # Any write sends what is queued before it, and lets the request be undone.
        tx.execute(self._table.delete().where(false()))
        mark = "?" if tx.connection.dialect.positional else "%s"
        marks = ", ".join([mark] * len(self._columns))
        tx.connection.exec_driver_sql(self._template.format(marks), rows)


@cache
def _named(template: str, columns: tuple[str, ...]) -> TextClause:
    return text(template.format(", ".join(f":{column}" for column in columns)))
