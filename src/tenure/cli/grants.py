"""`tenure grant`."""

from typing import Annotated

import typer

from tenure.cli.calls import call, change, each
from tenure.cli.options import Amount, Clear, Minutes, OfAllocation, clear_option, option
from tenure.cli.output import View, show, show_list, show_removed, text_of
from tenure.cli.resources import ResourceName
from tenure.contract.allocations import (
    AddGrant,
    ChangeGrant,
    Grant,
    ListGrants,
    RemoveGrant,
    ShowGrant,
)
from tenure.contract.members import Override

app = typer.Typer()

Qos = Annotated[str | None, option("NAME", "The QOS that members' jobs get in Slurm.")]


@app.command("add")
def add_grant(
    resource: ResourceName,
    allocation: OfAllocation,
    amount: Amount = None,
    minutes: Minutes = None,
    qos: Qos = None,
) -> None:
    """Let an allocation use a resource."""
    grant = call(
        AddGrant, allocation=allocation, resource=resource, amount=amount, minutes=minutes, qos=qos
    )
    show(grant, _fields, f"Granted {grant.resource} to {grant.allocation}.")


@app.command("show")
def show_grant(resource: ResourceName, allocation: OfAllocation) -> None:
    """Show a grant."""
    show(call(ShowGrant, allocation=allocation, resource=resource), _fields)


@app.command("list")
def list_grants(allocation: OfAllocation) -> None:
    """List an allocation's grants."""
    show_list(each(ListGrants, allocation=allocation), _row, f"{allocation} has no grants.")


@app.command("change")
def change_grant(
    resource: ResourceName,
    allocation: OfAllocation,
    amount: Amount = None,
    minutes: Minutes = None,
    qos: Qos = None,
    clear: Annotated[Clear, clear_option("qos")] = None,
) -> None:
    """Change a grant's limits or QOS. Leases already granted are kept."""
    grant = change(
        ChangeGrant,
        clear,
        allocation=allocation,
        resource=resource,
        amount=amount,
        minutes=minutes,
        qos=qos,
    )
    show(grant, _fields, f"Changed the grant of {grant.resource} to {grant.allocation}.")


@app.command("remove")
def remove_grant(resource: ResourceName, allocation: OfAllocation) -> None:
    """Withdraw a grant that no open lease uses."""
    removed = call(RemoveGrant, allocation=allocation, resource=resource)
    show_removed(removed, f"the grant of {resource} to {allocation}")


def limits_of(grant: Grant | Override) -> str:
    limits = {"at once": grant.amount, "minutes": grant.minutes}
    stated = ", ".join(f"{text_of(limit)} {label}" for label, limit in limits.items() if limit)
    return f"{grant.resource} ({stated or 'no limit'})"


def _row(grant: Grant) -> View:
    return {
        "resource": grant.resource,
        "amount": grant.amount or "no limit",
        "minutes": grant.minutes or "no limit",
        "qos": grant.qos,
    }


def _fields(grant: Grant) -> View:
    return {"allocation": grant.allocation, **_row(grant), "id": grant.id}
