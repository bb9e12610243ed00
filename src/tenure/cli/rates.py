"""`tenure rate`."""

from typing import Annotated

import typer

from tenure.cli.calls import call, each
from tenure.cli.options import End, argument, option
from tenure.cli.output import View, show, show_list, show_removed
from tenure.cli.resources import ResourceName
from tenure.contract.resources import AddRate, ListRates, Rate, RemoveRate

app = typer.Typer()


@app.command("add")
def add_rate(
    resource: ResourceName,
    rate: Annotated[str, argument("SU", "Per unit-hour; for memory and disk, per GiB-hour.")],
    start: Annotated[str | None, option("TIME", "When it begins; by default, now.")] = None,
    end: End = None,
) -> None:
    """Give a resource a new rate. Leases keep the rates known when they were granted."""
    added = call(AddRate, resource=resource, rate=rate, start=start, end=end)
    show(added, _row, f"Set the rate of {added.resource}.")


@app.command("list")
def list_rates(
    resource: Annotated[str | None, option("NAME", "Only this resource's.")] = None,
) -> None:
    """List rates. Where they overlap, the latest start wins."""
    show_list(each(ListRates, resource=resource), _row, "There are no rates.")


@app.command("remove")
def remove_rate(rate: Annotated[str, argument("ID", "As `tenure rate list` shows it.")]) -> None:
    """Remove a rate."""
    show_removed(call(RemoveRate, rate=rate), f"the rate {rate}")


def _row(rate: Rate) -> View:
    return {
        "id": rate.id,
        "resource": rate.resource,
        "su/hour": rate.rate,
        "start": rate.start,
        "end": rate.end,
    }
