"""`tenure statement`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from tenure.cli.calls import call, each
from tenure.cli.invocation import wants_json
from tenure.cli.options import OnlyProject, argument
from tenure.cli.output import View, print_table, show, show_list, text_of
from tenure.cli.reporting import Csv, From, Month, Until, print_csv
from tenure.cli.terminal import say
from tenure.contract.reports import ListStatements, ShowStatement, Statement, StatementLine
from tenure.core.ledger.entries import GRANTING
from tenure.core.refusal import invalid

_ABOUT = ("project", "allocation", "start", "end")
_COLUMNS = ("item", "user", "resource", "hours", "deposits", "charges", "balance", "reason")

app = typer.Typer()


@app.command()
def statement(
    allocation: Annotated[str | None, argument("[ALLOCATION]", "By default, all of yours.")] = None,
    project: OnlyProject = None,
    month: Month = None,
    start: From = None,
    end: Until = None,
    csv: Csv = False,
) -> None:
    """Show what came in and went out in a period, by default this month."""
    if allocation and project:
        raise invalid("Give an allocation or --project, not both.")
    period = {"month": month, "start": start, "end": end}
    one = call(ShowStatement, key=None, allocation=allocation, **period) if allocation else None
    statements = [one] if one else list(each(ListStatements, project=project, **period))
    if csv:
        rows = (dict(own) | dict(row) for own in statements for row in _csv_rows(own))
        print_csv((*_ABOUT, *_COLUMNS), rows)
    elif not one:
        if statements and not wants_json():
            say(f"Statements {_period(statements[0])}, in SU\n")
        show_list(statements, _summary, "There are no allocations.")
    elif wants_json():
        show(one)
    else:
        say(f"Statement of {one.allocation} ({one.project}) {_period(one)}, in SU\n")
        total = _row("total", deposits=one.deposits, charges=one.charges)
        lines = [*map(_line, one.lines), total]
        print_table(list(_between_balances(one, lines)))


def _period(statement: Statement) -> str:
    return f"from {text_of(statement.start)} to {text_of(statement.end)}"


def _summary(statement: Statement) -> View:
    fields = ("allocation", "project", "opening", "deposits", "charges", "closing")
    return {field: getattr(statement, field) for field in fields}


def _csv_rows(statement: Statement) -> Iterator[View]:
    """Without a total, so that a column can be added up."""
    return _between_balances(statement, list(map(_line, statement.lines)))


def _between_balances(statement: Statement, lines: list[View]) -> Iterator[View]:
    if statement.opening is not None:
        yield _row("opening", balance=statement.opening)
    yield from lines
    if statement.closing is not None:
        yield _row("closing", balance=statement.closing)


def _line(line: StatementLine) -> View:
    side = "deposits" if line.kind in GRANTING else "charges"
    about = {field: getattr(line, field) for field in ("user", "resource", "hours", "reason")}
    return _row(line.kind, **about, **{side: line.amount})


def _row(item: str, **cells: object) -> View:
    return dict.fromkeys(_COLUMNS) | {"item": item} | cells
