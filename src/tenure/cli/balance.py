"""`tenure balance`."""

from datetime import timedelta
from typing import Annotated

import typer

from tenure.cli.calls import call, each
from tenure.cli.options import OnlyProject, argument
from tenure.cli.output import View, show, show_list, su
from tenure.cli.reporting import Csv, day, print_csv
from tenure.contract.reports import Balance, ListBalances, ShowBalance
from tenure.core.refusal import invalid

app = typer.Typer()


@app.command()
def balance(
    allocation: Annotated[str | None, argument("[ALLOCATION]", "By default, all of yours.")] = None,
    project: OnlyProject = None,
    csv: Csv = False,
) -> None:
    """Show what is granted, charged, held and left, and when it runs out at the present pace."""
    if allocation and project:
        raise invalid("Give an allocation or --project, not both.")
    one = call(ShowBalance, allocation=allocation) if allocation else None
    balances = [one] if one else each(ListBalances, project=project)
    if csv:
        print_csv(Balance.model_fields, map(dict, balances))
    elif one:
        show(one, _fields)
    else:
        show_list(balances, row_of, "There are no allocations.")


def row_of(balance: Balance) -> View:
    return {
        "allocation": balance.allocation,
        "granted": balance.granted,
        "charged": balance.charged,
        "held": balance.held,
        "left": balance.available,
        "runs out": "after its end" if _outlasts_term(balance) else day(balance.runs_out),
        "state": balance.state,
    }


def _fields(balance: Balance) -> View:
    return {
        "allocation": balance.allocation,
        "state": balance.state,
        "granted": su(balance.granted) or "unmetered",
        "charged": su(balance.charged),
        "held": su(balance.held),
        "left": su(balance.available),
        "pace": f"{su(round(balance.per_day, 2))} a day",
        "runs out": row_of(balance)["runs out"],
        "last day": day(balance.end and balance.end - timedelta(seconds=1)),
    }


def _outlasts_term(balance: Balance) -> bool:
    return bool(balance.runs_out and balance.end and balance.runs_out >= balance.end)
