"""Statements as the rows of a table, alike on the command line and in the portal."""

from collections.abc import Iterable, Iterator

from tenure.contract.reports import Statement, StatementLine
from tenure.core.ledger.entries import GRANTING

_ABOUT = ("project", "allocation", "start", "end")
_COLUMNS = ("item", "user", "resource", "hours", "deposits", "charges", "balance", "reason")
CSV_COLUMNS = (*_ABOUT, *_COLUMNS)

Row = dict[str, object]


def table_rows(statement: Statement) -> Iterator[Row]:
    total = _row("total", deposits=statement.deposits, charges=statement.charges)
    return _between_balances(statement, [*map(_line, statement.lines), total])


def csv_rows(statements: Iterable[Statement]) -> Iterator[Row]:
    """Without totals, so that a column can be added up."""
    for statement in statements:
        about = {field: getattr(statement, field) for field in _ABOUT}
        yield from (
            about | row for row in _between_balances(statement, map(_line, statement.lines))
        )


def _between_balances(statement: Statement, lines: Iterable[Row]) -> Iterator[Row]:
    if statement.opening is not None:
        yield _row("opening", balance=statement.opening)
    yield from lines
    if statement.closing is not None:
        yield _row("closing", balance=statement.closing)


def _line(line: StatementLine) -> Row:
    side = "deposits" if line.kind in GRANTING else "charges"
    about = {field: getattr(line, field) for field in ("user", "resource", "hours", "reason")}
    return _row(line.kind, **about, **{side: line.amount})


def _row(item: str, **cells: object) -> Row:
    return dict.fromkeys(_COLUMNS) | {"item": item} | cells
