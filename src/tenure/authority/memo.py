"""What has been looked up, so that asking again costs no query. Whoever writes clears it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from operator import attrgetter
from typing import Any

from sqlalchemy import Table

from tenure.core.quota.forest import Forest
from tenure.store.batch import Record

MOST_REMEMBERED = 200_000
# One query costs about as much as fetching this many rows.
_ROWS_A_QUERY = 128
_FEWEST_QUERIES = 32


class Matches(dict[tuple[Any, ...], Sequence[Record]]):
    """A table's rows, by their values in some columns."""

    is_whole = False

    def rows_paid_for(self) -> int:
        """Each time that the queries made have doubled, the rows that their cost would fetch."""
        made = len(self)
        is_time = made >= _FEWEST_QUERIES and made.bit_count() == 1
        return min(made * _ROWS_A_QUERY, MOST_REMEMBERED) if is_time else 0

    def learn_all(self, columns: Sequence[str], rows: Iterable[Record]) -> None:
        getters = [attrgetter(column) for column in columns]
        grouped: defaultdict[tuple[Any, ...], list[Record]] = defaultdict(list)
        for row in rows:
            # In SQL, null equals nothing.
            if None not in (values := tuple(get(row) for get in getters)):
                grouped[values].append(row)
        self.update(grouped)
        self.is_whole = True


class Memo:
    def __init__(self) -> None:
        self.rows: defaultdict[Table, defaultdict[tuple[str, ...], Matches]]
        self.rows = defaultdict(lambda: defaultdict(Matches))
        self.derived: dict[Hashable, Any] = {}
        # Too dear to work out again after every write. A `quota.` journal entry outdates it.
        self.forest: Forest | None = None
