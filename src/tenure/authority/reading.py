"""What every handler sees: one state of the database, one moment, and one caller."""

from collections.abc import Callable, Hashable, Sequence
from datetime import tzinfo
from functools import cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

from sqlalchemy import Connection, Executable, Select, Table, bindparam, select

from tenure.authority.memo import MOST_REMEMBERED, Memo
from tenure.core.quota.forest import Forest
from tenure.core.times import show_time
from tenure.formats.places import parsed
from tenure.formats.times import parse_time, parse_zone
from tenure.store import batch, tables
from tenure.store.batch import Result

Record: TypeAlias = batch.Record
T = TypeVar("T")


class Caller(NamedTuple):
    """Without a user, it is Tenure itself or someone who opened the database directly."""

    name: str
    user_id: str | None
    is_admin: bool
    # When the token that they came with expires.
    expires: int | None = None


TENURE = Caller("(tenure)", None, True)


class Reading:
    def __init__(self, connection: Connection, now: int, memo: Memo | None = None) -> None:
        self.connection = connection
        self.now = now
        self.caller = TENURE
        self._memo = memo or Memo()

    def execute(self, statement: Executable, values: Any = None) -> Result:
        return self.connection.execute(statement, values)

    def rows(self, table: Table, **equal: Any) -> Sequence[Record]:
        """The rows with these values, oldest first. Whoever asks for many gets the table read."""
        columns, values = tuple(equal), tuple(equal.values())
        known = self._memo.rows[table][columns]
        if values not in known and not known.is_whole:
            if len(known) > MOST_REMEMBERED:
                known.clear()
            known[values] = self._look_up(table, _select(table, columns), equal)
            if (most := known.rows_paid_for()) and not self._has_more_rows(table, most):
                known.learn_all(columns, self.rows(table))
        return known.get(values, ())

    def row(self, table: Table, **equal: Any) -> Record | None:
        rows = self.rows(table, **equal)
        return rows[0] if rows else None

    def get(self, table: Table, id_: str) -> Record:
        """The row that a foreign key names."""
        return self.rows(table, id=id_)[0]

    def derived(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """A value that depends on no lease and no balance, worked out once."""
        if key not in self._memo.derived:
            self._memo.derived[key] = work_out()
        value: T = self._memo.derived[key]
        return value

    @property
    def site(self) -> Record:
        return self.rows(tables.site)[0]

    @property
    def zone(self) -> tzinfo:
        return self.derived("zone", lambda: parse_zone(self.site.timezone))

    @property
    def quota_trees(self) -> dict[str, Any]:
        trees: dict[str, Any] = self.rows(tables.quota)[0].trees
        return trees

    @property
    def forest(self) -> Forest:
        if self._memo.forest is None:
            self._memo.forest = Forest(self.quota_trees)
        return self._memo.forest

    def time(self, text: str, field: str, *, end: bool = False) -> int:
        return parsed(field, parse_time, text, self.now, self.zone, end=end)

    def end_after(self, start: int | None, text: str) -> int:
        """So that `fri 18:00` to `mon 08:00` is a weekend, on whichever day it is typed."""
        return parsed("end", parse_time, text, self.now, self.zone, end=True, after=start or 0)

    def optional_time(self, text: str | None, field: str, *, end: bool = False) -> int | None:
        return None if text is None else self.time(text, field, end=end)

    def show(self, time: int) -> str:
        return show_time(time, self.zone)

    def _look_up(self, table: Table, query: Executable, values: Any) -> Sequence[Record]:
        return self.execute(query, values).all()

    def _has_more_rows(self, table: Table, than: int) -> bool:
        return bool(self.execute(select(1).select_from(table).offset(than).limit(1)).first())


@cache
def _select(table: Table, columns: tuple[str, ...]) -> Select[Any]:
    matches = (table.c[column] == bindparam(column) for column in columns)
    return table.select().where(*matches).order_by(*table.primary_key)
