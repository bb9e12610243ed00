"""`tenure member`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from tenure.cli import invocation
from tenure.cli.calls import call, change, each
from tenure.cli.grants import limits_of
from tenure.cli.options import (
    Amount,
    Clear,
    DryRun,
    End,
    Minutes,
    OfAllocation,
    OnlyProject,
    Start,
    Status,
    argument,
    clear_option,
    flag,
    option,
)
from tenure.cli.output import View, print_table, show, show_list, show_removed, su
from tenure.cli.reporting import Csv, print_csv
from tenure.cli.resources import ResourceName
from tenure.cli.terminal import note, say
from tenure.cli.users import UserName
from tenure.contract.groups import ListMemberGroups
from tenure.contract.members import (
    MAX_PEOPLE,
    AddMember,
    ChangeMember,
    ImportedMember,
    ImportedMembers,
    ImportMembers,
    ListMembers,
    Member,
    RemoveMember,
    RemoveOverride,
    SetOverride,
    ShowMember,
)
from tenure.contract.projects import RemoveFromProject
from tenure.core.refusal import invalid

_MOST_ROWS_NAMED = 20

app = typer.Typer()

Cap = Annotated[str | None, option("SU", "The most that this member may spend and hold.")]


@app.command("add")
def add_member(
    user: UserName, allocation: OfAllocation, start: Start = None, end: End = None, cap: Cap = None
) -> None:
    """Let a user use an allocation."""
    member = call(AddMember, allocation=allocation, user=user, start=start, end=end, cap=cap)
    show(member, _fields, f"Added {member.user} to {member.allocation}.")


@app.command("import")
def import_members(
    file: Annotated[Path, argument("FILE", "CSV or .xlsx, with a column of logins or emails.")],
    allocation: OfAllocation,
    cap: Annotated[str | None, option("SU", "The most that each may spend and hold.")] = None,
    end: Annotated[str | None, option("TIME", "When each one's membership ends.")] = None,
    add_users: Annotated[
        bool, flag("--add-users", "Add those who are no users yet. For administrators.")
    ] = False,
    dry_run: DryRun = False,
) -> None:
    """Make everyone on a class list a member, wholly or not at all."""
    from tenure.formats.class_list import read_class_list

    listed = read_class_list(file)
    if len(listed.people) > MAX_PEOPLE:
        raise invalid(f"{file} lists {len(listed.people):,} people. The most is {MAX_PEOPLE:,}.")
    imported = call(
        ImportMembers,
        allocation=allocation,
        people=[person._asdict() for person in listed.people],
        cap=cap,
        end=end,
        add_users=add_users,
        dry_run=dry_run,
    )
    if invocation.wants_json():
        show(imported.model_copy(update={"skipped_rows": listed.skipped}))
    else:
        print_table(list(map(_imported_row, imported.members)))
        say(_summary(imported))
    if listed.skipped:
        note(f"Rows with neither a login nor an email were skipped: {_rows(listed.skipped)}.")


@app.command("export")
def export_members(
    cluster: Annotated[str | None, option("NAME", "Give the logins of this cluster.")] = None,
    project: OnlyProject = None,
    csv: Csv = False,
) -> None:
    """Print each allocation's present members, like `climate:ana,ben`, for group scripts."""
    # All is read first, since a script would take half a list for people who have left.
    groups = list(each(ListMemberGroups, cluster=cluster, project=project))
    if csv:
        rows = (dict(group) | {"login": login} for group in groups for login in group.logins)
        print_csv(("allocation", "project", "login"), rows)
    elif invocation.wants_json():
        show_list(groups, dict, "")
    else:
        for group in groups:
            say(f"{group.allocation}:{','.join(group.logins)}")


@app.command("show")
def show_member(user: UserName, allocation: OfAllocation) -> None:
    """Show a member."""
    show(call(ShowMember, allocation=allocation, user=user), _fields)


@app.command("list")
def list_members(allocation: OfAllocation) -> None:
    """List an allocation's members."""
    show_list(each(ListMembers, allocation=allocation), _row, f"{allocation} has no members.")


@app.command("change")
def change_member(
    user: UserName,
    allocation: OfAllocation,
    start: Start = None,
    end: End = None,
    cap: Cap = None,
    status: Status = None,
    clear: Annotated[Clear, clear_option("start", "end", "cap")] = None,
) -> None:
    """Change a member's dates, cap or status. Leases already granted are kept."""
    member = change(
        ChangeMember,
        clear,
        allocation=allocation,
        user=user,
        start=start,
        end=end,
        cap=cap,
        status=status,
    )
    show(member, _fields, f"Changed {member.user} in {member.allocation}.")


@app.command("override")
def override(
    user: UserName,
    resource: ResourceName,
    allocation: OfAllocation,
    amount: Amount = None,
    minutes: Minutes = None,
    remove: Annotated[bool, flag("--remove", "Give back the whole of the grant.")] = False,
) -> None:
    """Narrow a grant for one member. This replaces their last override of it."""
    if remove == (amount is not None or minutes is not None):
        raise invalid("Give limits, with --amount or --minutes; or else --remove.")
    member = call(
        RemoveOverride if remove else SetOverride,
        allocation=allocation,
        user=user,
        resource=resource,
        amount=amount,
        minutes=minutes,
    )
    done = "Removed" if remove else "Set"
    show(member, _fields, f"{done} the override of {resource} for {member.user}.")


@app.command("remove")
def remove_member(
    user: UserName,
    allocation: Annotated[str | None, option("NAME", "From this allocation.")] = None,
    project: Annotated[
        str | None, option("NAME", "From all of this project's allocations, and its managers.")
    ] = None,
) -> None:
    """Take a user who has no open lease off an allocation, or off a whole project."""
    if (allocation is None) == (project is None):
        raise invalid("Give either --allocation or --project.")
    kind = RemoveMember if project is None else RemoveFromProject
    removed = call(kind, user=user, allocation=allocation, project=project)
    show_removed(removed, f"{user} from {allocation or project}")


def _imported_row(member: ImportedMember) -> View:
    outcome = f"{member.outcome}, as a new user" if member.new_user else member.outcome
    return {"row": member.row, "user": member.user, "outcome": outcome}


def _summary(imported: ImportedMembers) -> str:
    counts = Counter(member.outcome for member in imported.members)
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(counts.items()))
    if imported.dry_run:
        return f"{imported.allocation} would have {outcomes}. Nothing was changed."
    return f"Members of {imported.allocation}: {outcomes}."


def _rows(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers[:_MOST_ROWS_NAMED])) + "…" * (len(numbers) > _MOST_ROWS_NAMED)


def _row(member: Member) -> View:
    return {
        "user": member.user,
        "status": member.status,
        "cap": member.cap,
        "start": member.start,
        "end": member.end,
        "overrides": [limits_of(override) for override in member.overrides],
    }


def _fields(member: Member) -> View:
    return {"allocation": member.allocation, **_row(member), "cap": su(member.cap), "id": member.id}
