"""A centre's records of its Slurm accounts: their projects, people, terms and budgets."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from tenure.core.refusal import invalid, quoted
from tenure.formats import files, sheets, workbooks
from tenure.formats.cells import Dates, Numbers
from tenure.formats.places import located
from tenure.formats.sheets import Header, Sheet, email_in, line_in, login_in
from tenure.formats.workbooks import Table

_TITLES = {
    "account": ("slurmaccount", "slurmaccountname", "account", "accountname", "allocation"),
    "project": ("project", "projectcode", "projectname", "projectid"),
    "title": ("title", "projecttitle"),
    "pi": ("pilogin", "piusername", "pinetid", "pi", "principalinvestigator"),
    "pi_email": ("piemail", "piemailaddress", "pimail"),
    "pi_name": ("piname", "pifullname"),
    "managers": ("managers", "manager"),
    "start": ("start", "startdate", "starts", "begin", "begindate"),
    "end": ("end", "enddate", "ends", "expires", "expiry", "expirydate", "expirationdate"),
    "budget": ("budget", "serviceunits", "budgetsu", "su", "sus"),
    "member": ("member", "login", "username", "user"),
    "email": ("memberemail", "useremail", "email", "emailaddress"),
    "name": ("membername", "fullname"),
}
_UNMETERED = ("unmetered", "unlimited")


class ProjectList(NamedTuple):
    # The fields of `ListedAccount` that each row fills.
    rows: list[dict[str, Any]]
    # Rows that have text, but no account.
    skipped: list[int]
    unread_columns: list[str]


def read_project_list(path: Path | str) -> ProjectList:
    data = files.read_bytes(path, workbooks.MAX_BYTES)
    with located(str(path)):
        return parse_project_list(data)


def parse_project_list(data: bytes) -> ProjectList:
    """If any row is wrong, the whole list is refused."""
    sheet = sheets.find_sheet(data, _header, "accounts")
    if sheet is None:
        raise invalid(
            "No header names a column of Slurm accounts and one of their details. Put a row such "
            "as 'Account,Project,PI,PI email,Start,End,Budget' above them."
        )
    read = sheet.header.columns.values()
    unread = [title for at, title in enumerate(sheet.titles) if title and at not in read]
    found, problems, reader = ProjectList([], [], unread), sheets.Problems(), _RowReader(sheet)
    for row, cells in sheet.rows():
        with problems.in_row(row):
            given = dict.fromkeys(_TITLES, "") | sheet.fields(cells)
            if given["account"]:
                found.rows.append({"row": row} | reader.read(given))
            else:
                found.skipped.append(row)
    problems.refuse_if_any()
    if not found.rows:
        raise invalid("No account is listed below the header.")
    return found


def _header(table: Table) -> Header | None:
    header = sheets.best_header(table, _TITLES, {"account"})
    if not header or len(header.columns) == 1:
        return None
    if "member" not in header.columns:
        # With nobody else in a row, these are the PI's.
        for field in header.columns.keys() & {"email", "name"}:
            header.columns.setdefault(f"pi_{field}", header.columns.pop(field))
    return header


class _RowReader:
    def __init__(self, sheet: Sheet) -> None:
        def cells_of(*fields: str) -> set[str]:
            places = [at for field, at in sheet.header.columns.items() if field in fields]
            return {
                cell for _, cells in sheet.rows() for at in places for cell in cells[at : at + 1]
            }

        self._dates = Dates(cells_of("start", "end"))
        # Where decimals have a comma, spreadsheets separate cells with something else.
        usual_mark = "." if sheet.separator in (",", None) else None
        self._numbers = Numbers(map(_without_unit, cells_of("budget")), usual_mark)

    def read(self, given: dict[str, str]) -> dict[str, Any]:
        managers = filter(None, re.split(r"[\s,;]+", given["managers"]))
        fields: dict[str, Any] = {
            "account": line_in(given["account"]),
            "project": line_in(given["project"]),
            "title": line_in(given["title"]),
            "pi": _person(given["pi"], given["pi_email"], given["pi_name"]),
            "managers": [login_in(manager) for manager in managers],
            "member": _person(given["member"], given["email"], given["name"]),
            "start": self._dates.read(given["start"]),
            "end": self._dates.read(given["end"]),
        }
        filled = {field: value for field, value in fields.items() if value}
        if budget := _without_unit(given["budget"]):
            is_unmetered = budget.lower() in _UNMETERED
            filled["service_units"] = None if is_unmetered else self._numbers.read(budget)
        return filled


def _without_unit(budget: str) -> str:
    return re.sub(r"(?i)(?<=[0-9])\s*SUs?$", "", budget)


def _person(login: str, email: str, name: str) -> dict[str, str | None] | None:
    if " " in login and not name:
        login, name = "", login
    if name and not (login or email):
        raise invalid(f"{quoted(name)} is only a name. Give a login or an email address too.")
    person = {"login": login_in(login), "email": email_in(email), "name": line_in(name)}
    return person if login or email else None
