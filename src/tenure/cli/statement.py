"""`tenure statement`."""

from typing import Annotated

import typer

from tenure.cli.calls import call, each
from tenure.cli.invocation import wants_json
from tenure.cli.options import OnlyProject, argument
from tenure.cli.output import View, print_table, show, show_list, text_of
from tenure.cli.reporting import Csv, From, Month, Until, print_csv
from tenure.cli.terminal import say
from tenure.contract.reports import ListStatements, ShowStatement, Statement
from tenure.contract.statement_rows import CSV_COLUMNS, csv_rows, table_rows
from tenure.core.refusal import invalid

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
        print_csv(CSV_COLUMNS, csv_rows(statements))
    elif not one:
        if statements and not wants_json():
            say(f"Statements {_period(statements[0])}, in SU\n")
        show_list(statements, _summary, "There are no allocations.")
    elif wants_json():
        show(one)
    else:
        say(f"Statement of {one.allocation} ({one.project}) {_period(one)}, in SU\n")
        print_table(list(table_rows(one)))


def _period(statement: Statement) -> str:
    if not statement.start.timestamp():
        return f"until {text_of(statement.end)}"
    return f"from {text_of(statement.start)} to {text_of(statement.end)}"


def _summary(statement: Statement) -> View:
    fields = ("allocation", "project", "opening", "deposits", "charges", "closing")
    return {field: getattr(statement, field) for field in fields}
