"""Who spent it and on what, down to the job; and statements."""

from starlette.responses import Response

from tenure.contract.money import ListLedger
from tenure.contract.reports import ListStatements, ShowStatement, SummarizeUsage, UsageSummary
from tenure.contract.statement_rows import CSV_COLUMNS, csv_rows
from tenure.contract.usage import ListJobs
from tenure.web.months import days_of, recent_months
from tenure.web.page import page
from tenure.web.pages.allocations import show_tab
from tenure.web.visit import Visit

_STATEMENT_LINES = 100


@page("/allocations/{allocation}/usage", "allocations")
def usage(visit: Visit) -> Response:
    summary = visit.ask(SummarizeUsage, "by", "month", **visit.path)
    return show_tab(
        visit,
        "usage.html",
        summary=summary,
        rows=visit.rows_of(summary.rows),
        types=_types(summary),
        days_of=days_of,
        months=recent_months(visit.now),
    )


@page("/allocations/{allocation}/usage.csv", "allocations")
def usage_file(visit: Visit) -> Response:
    summary = visit.ask(SummarizeUsage, "by", "month", **visit.path)
    rows = (
        {summary.by: row.name, "charged": row.charged}
        | {f"{type_}_hours": hours for type_, hours in row.hours.items()}
        for row in summary.rows
    )
    columns = [summary.by, "charged", *(f"{type_}_hours" for type_ in _types(summary))]
    return visit.download(f"usage-{visit.path['allocation']}", columns, rows)


@page("/allocations/{allocation}/jobs", "allocations")
def jobs(visit: Visit) -> Response:
    found = visit.rows(ListJobs, "user", "job", "start", "end", **visit.path)
    return show_tab(visit, "jobs.html", jobs=found)


@page("/allocations/{allocation}/ledger", "allocations")
def ledger(visit: Visit) -> Response:
    return show_tab(visit, "ledger.html", entries=visit.rows(ListLedger, "kind", **visit.path))


@page("/allocations/{allocation}/statement", "allocations")
def statement(visit: Visit) -> Response:
    found = visit.ask(ShowStatement, "month", **visit.path)
    rows = visit.rows_of(found.lines, _STATEMENT_LINES)
    months = recent_months(visit.now)
    return show_tab(visit, "statement.html", statement=found, rows=rows, months=months)


@page("/allocations/{allocation}/statement.csv", "allocations")
def statement_file(visit: Visit) -> Response:
    found = visit.ask(ShowStatement, "month", **visit.path)
    name = f"statement-{found.allocation}-{found.start.astimezone(visit.now.tzinfo):%Y-%m}"
    return visit.download(name, CSV_COLUMNS, csv_rows([found]))


@page("/statements", "statements")
def statements(visit: Visit) -> Response:
    found = visit.rows(ListStatements, "month", "project")
    return visit.show("statements.html", statements=found, months=recent_months(visit.now))


@page("/statements.csv", "statements")
def statements_file(visit: Visit) -> Response:
    month = visit.typed("month") or f"{visit.now:%Y-%m}"
    found = visit.each(ListStatements.parse(visit.filled("project") | {"month": month}))
    return visit.download(f"statements-{month}", CSV_COLUMNS, csv_rows(found))


def _types(summary: UsageSummary) -> list[str]:
    return sorted({type_ for row in summary.rows for type_ in row.hours})
