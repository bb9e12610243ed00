"""`tenure project import`."""

import pwd
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

from tenure.cli.calls import call
from tenure.cli.invocation import wants_json
from tenure.cli.options import DryRun, argument, flag, option
from tenure.cli.output import View, print_table, show
from tenure.cli.reporting import day
from tenure.cli.terminal import note, say
from tenure.contract.old_records import (
    MAX_ROWS,
    ImportedAccount,
    ImportedProjects,
    ImportProjects,
    ListedAccount,
)
from tenure.core.refusal import invalid
from tenure.core.wording import counted
from tenure.formats.places import located

_MOST_NAMED = 20


def import_projects(
    file: Annotated[Path, argument("FILE", "CSV or .xlsx, with a column of Slurm accounts.")],
    cluster: Annotated[str | None, option("NAME", "Whose accounts and logins these are.")] = None,
    skip_unknown: Annotated[
        bool, flag("--skip-unknown", "Leave out accounts that have no allocation.")
    ] = False,
    dry_run: DryRun = False,
) -> None:
    """Take projects, PIs, terms and budgets from old records, wholly or not at all."""
    from tenure.formats.project_list import read_project_list

    listed = read_project_list(file)
    if len(listed.rows) > MAX_ROWS:
        raise invalid(f"{file} has {len(listed.rows):,} rows. The most is {MAX_ROWS:,}.")
    rows = []
    for row in listed.rows:
        with located(f"{file}: row {row['row']}"):
            rows.append(ListedAccount.parse(row))
    imported = call(
        ImportProjects,
        rows=rows,
        cluster=cluster,
        skip_unknown=skip_unknown,
        dry_run=dry_run,
    )
    skipped = set(imported.unknown_accounts)
    taken = (row for row in listed.rows if row["account"] not in skipped)
    known_here: dict[str, tuple[str, Sequence[object]]] = {
        "unread_columns": ("Columns that were not read", listed.unread_columns),
        "skipped_rows": ("Rows without an account", listed.skipped),
        "unknown_logins": ("Logins that this machine does not know", _unknown_logins(taken)),
    }
    if wants_json():
        show(imported.model_copy(update={key: found for key, (_, found) in known_here.items()}))
        return
    print_table(list(map(_row, imported.accounts)))
    say(_summary(imported))
    for heading, found in (
        ("Accounts that have no allocation", imported.unknown_accounts),
        ("Logins that were no user's, and are added", imported.new_users),
        *known_here.values(),
    ):
        if found:
            more = f" and {len(found) - _MOST_NAMED:,} more" if found[_MOST_NAMED:] else ""
            note(f"{heading}: {', '.join(map(str, found[:_MOST_NAMED]))}{more}.")
    for warning in imported.warnings:
        note(warning)


def _unknown_logins(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    named = set()
    for row in rows:
        named |= {row[role]["login"] for role in ("pi", "member") if role in row}
        named.update(row.get("managers", ()))
    return sorted(login for login in named if login and not _is_known(login))


def _is_known(login: str) -> bool:
    try:
        pwd.getpwnam(login)
    except KeyError:
        return False
    return True


def _row(account: ImportedAccount) -> View:
    allocation = account.allocation
    return {
        "account": account.account,
        "project": allocation.project,
        "pi": account.pi,
        "first day": day(allocation.start),
        "last day": day(allocation.end and allocation.end - timedelta(seconds=1)),
        "budget": allocation.granted,
        "charged": allocation.charged,
        "taken back": account.taken_back or None,
        "state": allocation.state,
        "changed": account.changed,
    }


def _summary(imported: ImportedProjects) -> str:
    changed = sum(account.changed for account in imported.accounts)
    people = counted(len(imported.changed_users), "user")
    what = (
        f"{changed:,} of {counted(len(imported.accounts), 'account')}, and the details of {people}"
    )
    return (
        f"This would change {what}. Nothing was changed."
        if imported.dry_run
        else f"Changed {what}."
    )
