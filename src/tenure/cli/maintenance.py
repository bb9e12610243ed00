"""`tenure maintenance`."""

from typing import Annotated

import typer

from tenure.cli.calls import call, change, each
from tenure.cli.invocation import wants_json
from tenure.cli.options import (
    Clear,
    DryRun,
    For,
    Key,
    Nodes,
    OnlyCluster,
    OrEnd,
    Paths,
    TakesPaths,
    argument,
    clear_option,
    flag,
    option,
)
from tenure.cli.output import View, print_table, show, show_list, show_removed
from tenure.cli.terminal import say
from tenure.contract.maintenance import (
    AddMaintenance,
    ChangeMaintenance,
    ListMaintenance,
    Maintenance,
    MaintenanceChange,
    RemoveMaintenance,
)
from tenure.core import hostlist

app = typer.Typer()

WindowId = Annotated[str, argument("ID", "The window.")]
Start = Annotated[str | None, option("TIME", "When it begins; by default, now.")]
Allocations = Annotated[list[str] | None, option("NAME", "It may still lease; repeatable.")]
Users = Annotated[list[str] | None, option("NAME", "They may still lease; repeatable.")]
Why = Annotated[str | None, option("TEXT", "Why. Everyone can read it.")]


@app.command("add", cls=TakesPaths)
def add_maintenance(
    cluster: Annotated[str, argument("CLUSTER")],
    nodes: Nodes = None,
    resources: Paths = None,
    start: Start = None,
    duration: For = None,
    end: OrEnd = None,
    exempt_allocation: Allocations = None,
    exempt_user: Users = None,
    reason: Why = None,
    key: Key = None,
    dry_run: DryRun = False,
) -> None:
    """Close nodes, racks or the whole cluster for a time.

    Leases that have begun stay, and later ones are moved where they can be. --dry-run shows which.
    With no end, the window lasts until it is removed.
    """
    added = call(
        AddMaintenance,
        key=key,
        cluster=cluster,
        nodes=nodes,
        resources=resources,
        start=start,
        duration=duration,
        end=end,
        exempt_allocations=exempt_allocation,
        exempt_users=exempt_user,
        reason=reason,
        dry_run=dry_run,
    )
    _show_change(added, f"Added the maintenance {added.id}.")


@app.command("change")
def change_maintenance(
    window: WindowId,
    start: Annotated[str | None, option("TIME", "When it begins.")] = None,
    duration: For = None,
    end: OrEnd = None,
    exempt_allocation: Allocations = None,
    exempt_user: Users = None,
    reason: Why = None,
    clear: Annotated[Clear, clear_option("end", "exempt-allocations", "exempt-users")] = None,
    dry_run: DryRun = False,
) -> None:
    """Change a window's times, exemptions or reason.

    Exemptions that are given replace those that it had. Leases are moved as by `add`.
    """
    changed = change(
        ChangeMaintenance,
        clear,
        window=window,
        start=start,
        duration=duration,
        end=end,
        exempt_allocations=exempt_allocation,
        exempt_users=exempt_user,
        reason=reason,
        dry_run=dry_run,
    )
    _show_change(changed, f"Changed the maintenance {changed.id}.")


@app.command("list")
def list_maintenance(
    cluster: OnlyCluster = None, all: Annotated[bool, flag("--all", "Past windows too.")] = False
) -> None:
    """List present and coming maintenance."""
    show_list(each(ListMaintenance, cluster=cluster, all=all), _row, "No maintenance is planned.")


@app.command("remove")
def remove_maintenance(window: WindowId) -> None:
    """Call a window off, or end it now. Leases that were moved stay where they are."""
    show_removed(call(RemoveMaintenance, window=window), f"the maintenance {window}")


def _show_change(window: MaintenanceChange, done: str) -> None:
    show(window, _row, "Dry run: nothing was changed." if window.dry_run else done)
    if wants_json():
        return
    say("" if window.affected else "\nNo lease is affected.")
    if window.affected:
        print_table([dict(lease) for lease in window.affected])


def _row(window: Maintenance) -> View:
    return {
        "id": window.id,
        "cluster": window.cluster,
        "nodes": "all" if window.nodes is None else hostlist.compress(window.nodes),
        "start": window.start,
        "end": window.end or "when removed",
        "exempt": [*window.exempt_allocations, *window.exempt_users],
        "reason": window.reason,
    }
