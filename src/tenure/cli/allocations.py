"""`tenure allocation`."""

from typing import Annotated

import typer

from tenure.cli.calls import call, change, each
from tenure.cli.grants import limits_of
from tenure.cli.options import (
    Clear,
    End,
    Id,
    NewName,
    OnlyProject,
    OnlyUser,
    Reason,
    Rename,
    Start,
    Status,
    Title,
    argument,
    clear_option,
    option,
)
from tenure.cli.output import View, show, show_list, show_removed, su
from tenure.contract.allocations import (
    AddAllocation,
    Allocation,
    AllocationDetail,
    ChangeAllocation,
    ListAllocations,
    RemoveAllocation,
    ShowAllocation,
)
from tenure.core.refusal import invalid, quoted

app = typer.Typer()

AllocationName = Annotated[str, argument("ALLOCATION")]
Budget = Annotated[str | None, option("SU", "The whole budget. Without one, it is unmetered.")]
Quota = Annotated[
    list[str] | None, option("TREE=LEAF", "Its place in each quota tree; repeatable.")
]
MaxPriority = Annotated[
    int | None, option("N", "The highest priority that its members may ask for; by default 0.")
]
Cluster = Annotated[
    str | None, option("NAME", "Where its grants of resources that have no cluster apply.")
]


@app.command("add")
def add_allocation(
    name: NewName,
    project: Annotated[str, option("NAME", "The project that it belongs to.")],
    service_units: Budget = None,
    start: Start = None,
    end: End = None,
    title: Title = None,
    quota: Quota = None,
    max_priority: MaxPriority = None,
    id: Id = None,
) -> None:
    """Give a project an allocation. Then add its grants and members."""
    allocation = call(
        AddAllocation,
        name=name,
        project=project,
        service_units=service_units,
        start=start,
        end=end,
        title=title,
        quota=_leaves(quota),
        max_priority=max_priority,
        id=id,
    )
    show(allocation, _fields, f"Added the allocation {allocation.name}.")


@app.command("show")
def show_allocation(allocation: AllocationName) -> None:
    """Show an allocation, its balance and its grants."""
    show(call(ShowAllocation, allocation=allocation), _fields)


@app.command("list")
def list_allocations(
    project: OnlyProject = None,
    user: OnlyUser = None,
    ends_by: Annotated[str | None, option("TIME", "Only those that end by then.")] = None,
) -> None:
    """List your projects' allocations, or all if you are an administrator."""
    allocations = each(ListAllocations, project=project, user=user, ends_by=ends_by)
    show_list(allocations, _row, "There are no such allocations.")


@app.command("change")
def change_allocation(
    allocation: AllocationName,
    name: Rename = None,
    service_units: Budget = None,
    start: Start = None,
    end: End = None,
    title: Title = None,
    quota: Quota = None,
    max_priority: MaxPriority = None,
    cluster: Cluster = None,
    status: Status = None,
    clear: Annotated[
        Clear, clear_option("service-units", "start", "end", "title", "quota", "cluster")
    ] = None,
    reason: Reason = None,
) -> None:
    """Change an allocation's budget, term or status."""
    changed = change(
        ChangeAllocation,
        clear,
        allocation=allocation,
        name=name,
        service_units=service_units,
        start=start,
        end=end,
        title=title,
        quota=_leaves(quota),
        max_priority=max_priority,
        cluster=cluster,
        status=status,
        reason=reason,
    )
    show(changed, _fields, f"Changed the allocation {changed.name}.")


@app.command("remove")
def remove_allocation(allocation: AllocationName) -> None:
    """Remove an allocation that was never used."""
    show_removed(call(RemoveAllocation, allocation=allocation), f"the allocation {allocation}")


def _leaves(pairs: list[str] | None) -> dict[str, str] | None:
    leaves = {}
    for pair in pairs or ():
        tree, equals, leaf = pair.partition("=")
        if not equals or tree in leaves:
            raise invalid(f"--quota takes TREE=LEAF, once for each tree, not {quoted(pair)}.")
        leaves[tree] = leaf
    return leaves or None


def _row(allocation: Allocation) -> View:
    return {
        "name": allocation.name,
        "project": allocation.project,
        "state": allocation.state,
        "granted": "unmetered" if allocation.granted is None else allocation.granted,
        "available": allocation.available,
        "end": allocation.end,
    }


def _fields(allocation: AllocationDetail) -> View:
    return {
        "name": allocation.name,
        "title": allocation.title,
        "project": allocation.project,
        "state": allocation.state,
        "start": allocation.start,
        "end": allocation.end,
        "granted": su(allocation.granted) or "unmetered",
        "charged": su(allocation.charged),
        "held": su(allocation.held),
        "available": su(allocation.available),
        "grants": [limits_of(grant) for grant in allocation.grants] or "none",
        "quota": allocation.quota,
        "max priority": allocation.max_priority or None,
        "cluster": allocation.cluster,
        "id": allocation.id,
    }
