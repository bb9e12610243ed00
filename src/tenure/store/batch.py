"""Several requests' writes in one transaction, each of which can be undone alone."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeAlias

from sqlalchemy import Connection, CursorResult, Executable, Insert, Row, Table

from tenure.store.tables import metadata

Values = Mapping[str, Any]
Result: TypeAlias = CursorResult[*tuple[Any, ...]]
Record: TypeAlias = Row[*tuple[Any, ...]]
_Queue = defaultdict[Executable, list[Values]]


@cache
def insert_into(table: Table) -> Insert:
    return table.insert()


@cache
def _insert_order() -> dict[Executable, int]:
    return {insert_into(table): rank for rank, table in enumerate(metadata.sorted_tables)}


class Batch:
    """Queues writes until something reads, then sends each statement once with all of its rows.

    Queued inserts go first, parents before children. A request gets a savepoint only if its
    writes must be sent before it is done.
    """

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._kept: _Queue = defaultdict(list)
        self._current: _Queue = defaultdict(list)
        self._has_savepoint = False

    @property
    def has_written(self) -> bool:
        """Whether the current request has anything to undo."""
        return self._has_savepoint or bool(self._current)

    def queue(self, statement: Executable, values: Values) -> None:
        self._current[statement].append(values)

    def execute(self, statement: Executable, values: Any = None) -> Result:
        self._send(self._kept)
        if not self._has_savepoint and (self._current or not statement.is_select):
            self.connection.exec_driver_sql("SAVEPOINT request")
            self._has_savepoint = True
        self._send(self._current)
        return self.connection.execute(statement, values)

    def keep(self) -> None:
        for statement, rows in self._current.items():
            self._kept[statement].extend(rows)
        self._end_request()

    def undo(self) -> None:
        if self._has_savepoint:
            self.connection.exec_driver_sql("ROLLBACK TO SAVEPOINT request")
        self._end_request()

    def finish(self) -> None:
        self._send(self._kept)

    def _end_request(self) -> None:
        self._current.clear()
        if self._has_savepoint:
            self.connection.exec_driver_sql("RELEASE SAVEPOINT request")
            self._has_savepoint = False

    def _send(self, queue: _Queue) -> None:
        order = _insert_order()
        for statement in sorted(queue, key=lambda queued: order.get(queued, len(order))):
            self.connection.execute(statement, queue[statement])
        queue.clear()
