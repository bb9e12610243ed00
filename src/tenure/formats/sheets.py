"""A table with a header near its top, as a spreadsheet saves it: CSV or .xlsx."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tenure.core.refusal import Refusal, invalid, quoted
from tenure.formats import workbooks
from tenure.formats.workbooks import Table

MAX_ROWS_BEFORE_HEADER = 20
MAX_CELL_LENGTH = 254
EMAIL = re.compile(r"[^\s@<>,;:\"]+@[\w-]+(?:\.[\w-]+)*")

# By field, without case, spaces or punctuation. Where a sheet has several, the earlier one counts.
Titles = Mapping[str, Sequence[str]]

_PROBLEMS_SHOWN = 10
_SEPARATORS = ",;\t|"
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x9f]")
_TOTAL = re.compile(r"(?:grand |sub-?)?totals?:?", re.IGNORECASE)
_SUM = re.compile(r"[0-9][0-9\s.,'\u2019]*+(?:SUs?)?", re.IGNORECASE)
_LOGIN = re.compile(r"\w[\w.@$-]*")


class Header(NamedTuple):
    row: int
    columns: dict[str, int]
    width: int


class Sheet(NamedTuple):
    table: Table
    header: Header
    # None for a workbook.
    separator: str | None

    @property
    def titles(self) -> list[str]:
        return self.table[self.header.row - 1] if self.header.row else []

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Numbered as a spreadsheet shows them, without blank rows and repeats of the header."""
        for row, cells in enumerate(self.table[self.header.row :], self.header.row + 1):
            if any(cells) and cells != self.titles:
                yield row, cells

    def fields(self, cells: list[str]) -> dict[str, str]:
        if _is_no_record(cells):
            return {}
        if any(cells[self.header.width :]):
            raise invalid("It has more cells than the header. Put quotes round text with a comma.")
        given = {field: cells[at] for field, at in self.header.columns.items() if at < len(cells)}
        for text in given.values():
            if len(text) > MAX_CELL_LENGTH:
                raise invalid(f"{quoted(text)} is over {MAX_CELL_LENGTH} characters.")
            if _CONTROL.search(text):
                raise invalid(f"{quoted(text)} holds a control character.")
        return given


class Problems:
    """Gathers what is wrong with rows, so that one refusal names many."""

    def __init__(self) -> None:
        self._messages: list[str] = []

    @contextmanager
    def in_row(self, row: int) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self._messages.append(refusal.at(f"row {row}").message)

    def refuse_if_any(self) -> None:
        if self._messages:
            more = len(self._messages) - _PROBLEMS_SHOWN
            rest = [f"{more:,} more rows are wrong."] if more > 0 else []
            raise invalid(" ".join(self._messages[:_PROBLEMS_SHOWN] + rest))


def find_sheet(data: bytes, header_of: Callable[[Table], Header | None], what: str) -> Sheet | None:
    if not workbooks.is_workbook(data):
        return _in_csv(data, header_of)
    tables = workbooks.read_sheets(data)
    found = {name: Sheet(t, head, None) for name, t in tables.items() if (head := header_of(t))}
    if len(found) > 1:
        first, second, *_ = map(quoted, found)
        raise invalid(f"The sheets {first} and {second} both list {what}. Save one by itself.")
    return next(iter(found.values()), None)


def best_header(table: Table, titles: Titles, needed: set[str]) -> Header | None:
    """The row near the top that names the most fields, among those with any that is needed."""
    top = enumerate(table[: MAX_ROWS_BEFORE_HEADER + 1], 1)
    headers = (Header(row, _columns(cells, titles), len(cells)) for row, cells in top)
    usable = [header for header in headers if header.columns.keys() & needed]
    return max(usable, key=lambda header: len(header.columns), default=None)


def login_in(text: str) -> str | None:
    if text and not _LOGIN.fullmatch(text):
        raise invalid(f"{quoted(text)} is not a login.")
    return text or None


def email_in(text: str) -> str | None:
    email = text.removeprefix("mailto:")
    if email and not (EMAIL.fullmatch(email) and email.isprintable()):
        raise invalid(f"{quoted(email)} is not an email address.")
    return email or None


def line_in(text: str) -> str | None:
    """Without the unseen marks that come with pasted text, such as those of its direction."""
    if not text.isprintable():
        text = "".join(mark for mark in text if unicodedata.category(mark) != "Cf")
    return " ".join(text.split()) or None


def _is_no_record(cells: list[str]) -> bool:
    """A row of totals, or the fence of a Markdown block. Either stands where a name would."""
    first, *rest = filter(None, cells)
    is_label = first.startswith("```") or bool(_TOTAL.fullmatch(first))
    return is_label and all(map(_SUM.fullmatch, rest))


def _in_csv(data: bytes, header_of: Callable[[Table], Header | None]) -> Sheet | None:
    """The separator is the one with which the header says the most."""
    text = workbooks.decode(data)
    top = "\n".join(text[:100_000].splitlines()[: 2 * MAX_ROWS_BEFORE_HEADER])
    headers = {mark: header_of(workbooks.read_csv(top, mark, strict=False)) for mark in _SEPARATORS}
    sizes = {mark: (len(head.columns), head.width) for mark, head in headers.items() if head}
    separator = max(sizes, key=sizes.__getitem__, default=",")
    table = workbooks.read_csv(text, separator)
    header = header_of(table)
    return Sheet(table, header, separator) if header else None


def _columns(cells: list[str], known: Titles) -> dict[str, int]:
    titles = [re.sub(r"[\W_]", "", cell).lower() for cell in cells]
    return {
        field: titles.index(title)
        for field, spellings in known.items()
        for title in reversed(spellings)
        if title in titles
    }
