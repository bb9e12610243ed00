"""A list of people as a spreadsheet saves it: CSV or .xlsx, with a header near the top."""

from pathlib import Path
from typing import NamedTuple

from tenure.core.refusal import invalid, quoted
from tenure.formats import files, sheets, workbooks
from tenure.formats.places import located
from tenure.formats.sheets import EMAIL, MAX_CELL_LENGTH, MAX_ROWS_BEFORE_HEADER, Header, Sheet
from tenure.formats.workbooks import Table

_TITLES = {
    "login": ("login", "username", "loginid", "loginname", "sisloginid", "netid", "userid", "user"),
    "email": ("email", "emailaddress", "mail", "studentemail", "primaryemail"),
    "name": ("displayname", "fullname", "name", "studentname", "student"),
    "first": ("firstname", "givenname", "forename", "first"),
    "last": ("lastname", "surname", "familyname", "last"),
}


class Person(NamedTuple):
    """One row. It has a login or an email; what the list does not give is None."""

    row: int
    login: str | None
    email: str | None
    name: str | None


class ClassList(NamedTuple):
    people: list[Person]
    skipped: list[int]  # Rows below the header that have text, but neither a login nor an email.


def read_class_list(path: Path | str) -> ClassList:
    data = files.read_bytes(path, workbooks.MAX_BYTES)
    with located(str(path)):
        return parse_class_list(data)


def parse_class_list(data: bytes) -> ClassList:
    """Each person once, in the list's order. If any row is wrong, the whole list is refused."""
    sheet = sheets.find_sheet(data, _header, "people")
    if sheet is None:
        raise invalid(
            "No header names a column of logins or of emails. Put a row such as "
            "'Login,Email,Name' above the people."
        )
    return _people(sheet)


def _header(table: Table) -> Header | None:
    if header := sheets.best_header(table, _TITLES, {"login", "email"}):
        return header
    # Addresses are plainly what they are, whereas a first login might be a title.
    filled = [cells for cells in table[: MAX_ROWS_BEFORE_HEADER + 1] if any(cells)]
    if filled and all(len(cells) == 1 and EMAIL.fullmatch(cells[0]) for cells in filled):
        return Header(0, {"email": 0}, 1)
    return None


def _people(sheet: Sheet) -> ClassList:
    seen: dict[str, Person] = {}
    found, problems = ClassList([], []), sheets.Problems()
    for row, cells in sheet.rows():
        with problems.in_row(row):
            person = _person(row, sheet.fields(cells))
            if not (person.login or person.email):
                found.skipped.append(row)
            elif _is_new(person, seen):
                found.people.append(person)
    problems.refuse_if_any()
    if not found.people:
        raise invalid("Nobody is listed below the header.")
    return found


def _person(row: int, given: dict[str, str]) -> Person:
    login, email, name, first, last = (given.get(field, "") for field in _TITLES)
    name = name or f"{first} {last}"
    return Person(row, sheets.login_in(login), sheets.email_in(email), sheets.line_in(name))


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
