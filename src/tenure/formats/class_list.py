"""A list of people as a spreadsheet saves it: CSV or .xlsx, with a header near the top."""

import re
from pathlib import Path
from typing import NamedTuple

from tenure.core.refusal import Refusal, invalid, quoted
from tenure.formats import files, workbooks
from tenure.formats.places import located
from tenure.formats.workbooks import Table

MAX_ROWS_BEFORE_HEADER = 20
MAX_CELL_LENGTH = 254

_PROBLEMS_SHOWN = 10
_SEPARATORS = ",;\t|"
# Titles without case, spaces or punctuation. Where a list has several, the earlier one counts.
_TITLES = {
    "login": ("login", "username", "loginid", "loginname", "sisloginid", "netid", "userid", "user"),
    "email": ("email", "emailaddress", "mail", "studentemail", "primaryemail"),
    "name": ("displayname", "fullname", "name", "studentname", "student"),
    "first": ("firstname", "givenname", "forename", "first"),
    "last": ("lastname", "surname", "familyname", "last"),
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x9f]")
_LOGIN = re.compile(r"\w[\w.@$-]*")
_EMAIL = re.compile(r"[^\s@<>,;:\"]+@[\w-]+(?:\.[\w-]+)*")


class Person(NamedTuple):
    """One row. It has a login or an email; what the list does not give is None."""

    row: int
    login: str | None
    email: str | None
    name: str | None


class ClassList(NamedTuple):
    people: list[Person]
    skipped: list[int]  # Rows below the header that have text, but neither a login nor an email.


class _Header(NamedTuple):
    row: int
    columns: dict[str, int]
    width: int


def read_class_list(path: Path | str) -> ClassList:
    data = files.read_bytes(path, workbooks.MAX_BYTES)
    with located(str(path)):
        return parse_class_list(data)


def parse_class_list(data: bytes) -> ClassList:
    """Each person once, in the list's order. If any row is wrong, the whole list is refused."""
    found = _in_workbook(data) if workbooks.is_workbook(data) else _in_csv(data)
    if found is None:
        raise invalid(
            "No header names a column of logins or of emails. Put a row such as "
            "'Login,Email,Name' above the people."
        )
    return _people(*found)


def _in_workbook(data: bytes) -> tuple[Table, _Header] | None:
    sheets = workbooks.read_sheets(data)
    lists = {name: (table, head) for name, table in sheets.items() if (head := _header(table))}
    if len(lists) > 1:
        first, second, *_ = map(quoted, lists)
        raise invalid(f"The sheets {first} and {second} both list people. Save one by itself.")
    return next(iter(lists.values()), None)


def _in_csv(data: bytes) -> tuple[Table, _Header] | None:
    """The separator is the one with which the header says the most."""
    text = workbooks.decode(data)
    top = "\n".join(text[:100_000].splitlines()[: 2 * MAX_ROWS_BEFORE_HEADER])
    headers = {mark: _header(workbooks.read_csv(top, mark, strict=False)) for mark in _SEPARATORS}
    sizes = {mark: (len(head.columns), head.width) for mark, head in headers.items() if head}
    table = workbooks.read_csv(text, max(sizes, key=sizes.__getitem__, default=","))
    header = _header(table)
    return (table, header) if header else None


def _header(table: Table) -> _Header | None:
    top = table[: MAX_ROWS_BEFORE_HEADER + 1]
    headers = [_Header(row, _columns(cells), len(cells)) for row, cells in enumerate(top, 1)]
    if usable := [head for head in headers if head.columns.keys() & {"login", "email"}]:
        return max(usable, key=lambda header: len(header.columns))
    # Addresses are plainly what they are, whereas a first login might be a title.
    filled = [cells for cells in top if any(cells)]
    if filled and all(len(cells) == 1 and _EMAIL.fullmatch(cells[0]) for cells in filled):
        return _Header(0, {"email": 0}, 1)
    return None


def _columns(cells: list[str]) -> dict[str, int]:
    titles = [re.sub(r"[\W_]", "", cell).lower() for cell in cells]
    return {
        field: titles.index(title)
        for field, known in _TITLES.items()
        for title in reversed(known)
        if title in titles
    }


def _people(table: Table, header: _Header) -> ClassList:
    seen: dict[str, Person] = {}
    found = ClassList([], [])
    problems = []
    for row, cells in enumerate(table[header.row :], header.row + 1):
        if not any(cells) or (header.row and cells == table[header.row - 1]):
            continue
        try:
            person = _person(row, cells, header)
            if not (person.login or person.email):
                found.skipped.append(row)
            elif _is_new(person, seen):
                found.people.append(person)
        except Refusal as refusal:
            problems.append(refusal.at(f"row {row}").message)
    if problems:
        more = len(problems) - _PROBLEMS_SHOWN
        rest = [f"{more:,} more rows are wrong."] if more > 0 else []
        raise invalid(" ".join(problems[:_PROBLEMS_SHOWN] + rest))
    if not found.people:
        raise invalid("Nobody is listed below the header.")
    return found


def _person(row: int, cells: list[str], header: _Header) -> Person:
    if any(cells[header.width :]):
        raise invalid("It has more cells than the header. Put quotes round a name with a comma.")
    given = {field: cells[at] for field, at in header.columns.items() if at < len(cells)}
    login, email, name, first, last = (given.get(field, "") for field in _TITLES)
    for text in given.values():
        if len(text) > MAX_CELL_LENGTH:
            raise invalid(f"{quoted(text)} is over {MAX_CELL_LENGTH} characters.")
        if _CONTROL.search(text):
            raise invalid(f"{quoted(text)} holds a control character.")
    if login and not _LOGIN.fullmatch(login):
        raise invalid(f"{quoted(login)} is not a login.")
    email = email.removeprefix("mailto:")
    if email and not (_EMAIL.fullmatch(email) and email.isprintable()):
        raise invalid(f"{quoted(email)} is not an email address.")
    name = name or f"{first} {last}"
    return Person(row, login or None, email or None, " ".join(name.split()) or None)


def _is_new(person: Person, seen: dict[str, Person]) -> bool:
    """False for a repeat. Two people cannot share a login or an email."""
    given = {"login": person.login, "email": person.email}
    keys = [
        f"{field} {quoted(text.lower(), MAX_CELL_LENGTH)}" for field, text in given.items() if text
    ]
    for key in keys:
        if earlier := seen.get(key):
            if all(seen.get(other) is earlier for other in keys):
                return False
            raise invalid(f"The {key} is also in row {earlier.row}, whose details differ.")
    seen.update(dict.fromkeys(keys, person))
    return True
