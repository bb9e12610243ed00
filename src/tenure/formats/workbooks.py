"""The cells of a spreadsheet file, as text."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from itertools import islice

from tenure.core.amounts import MIB
from tenure.core.refusal import Refusal, invalid
from tenure.formats.sizes import format_size

MAX_BYTES = 32 * MIB
MAX_ELEMENTS = 1_000_000
MAX_ROWS = 100_000
MAX_COLUMNS = 100

Table = list[list[str]]

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def is_workbook(data: bytes) -> bool:
    """Whether it is a zip, as .xlsx is, or in Excel's older container."""
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_sheets(data: bytes) -> dict[str, Table]:
    """The visible sheets of an .xlsx file, by name. A formula gives its saved value."""
    import openpyxl

    try:
        unpacked = _ReadFewTimes(_unpacked(data))
        with warnings.catch_warnings(action="ignore"):  # They are about styles.
            book = openpyxl.load_workbook(unpacked, read_only=True, data_only=True)
            sheets: dict[str, Table] = {}
            room = MAX_ROWS
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs save them wrong.
                    rows = sheet.iter_rows(max_col=MAX_COLUMNS, values_only=True)
                    sheets[sheet.title] = _table(rows, room)
                    room -= len(sheets[sheet.title])
            return sheets
    except (Refusal, MemoryError):
        raise
    except Exception:  # openpyxl has no one exception for a damaged file.
        raise invalid("This is not a readable .xlsx file. Save it as .xlsx or as CSV.") from None


def _unpacked(data: bytes) -> bytes:
    """The archive without compression. Read at one go, a part may outgrow its stated size."""
    plain, elements = io.BytesIO(), 0
    with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(plain, "w") as copy:
        parts = {part.filename: part for part in archive.infolist()}
        if sum(part.file_size for part in parts.values()) > MAX_BYTES:
            raise invalid(f"Unpacked, it is over the limit of {format_size(MAX_BYTES)}.")
        for name, part in parts.items():
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile  # zipfile unpacks the other kinds without a bound.
            with archive.open(part) as stream:
                copy.writestr(name, content := stream.read(part.file_size))
            elements += content.count(b"<") - content.count(b"</")
    if elements > MAX_ELEMENTS:
        raise invalid(f"It has over {MAX_ELEMENTS:,} XML elements. Save the list as CSV.")
    return plain.getvalue()


class _ReadFewTimes(io.BytesIO):
    """Any number of sheets may name one part, which would then be read for each."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._allowance = 3 * len(data) + MIB

    def read(self, size: int | None = -1) -> bytes:
        self._allowance -= len(data := super().read(size))
        if self._allowance < 0:
            raise zipfile.BadZipFile
        return data


def decode(data: bytes) -> str:
    """Text in any encoding that a spreadsheet offers for CSV."""
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10)
    if not matches:
        raise invalid("This is not text in a known encoding. Save it as CSV UTF-8.")
    # Its own ranking takes UTF-8 with rare Chinese characters for Windows-1252.
    return str(min(matches, key=lambda match: _ENCODINGS.index(match.encoding)))


def read_csv(text: str, separator: str, strict: bool = True) -> Table:
    """Unless `strict`, a quote that is never closed takes in all the rows after it."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict
    )
    try:
        return _table(reader, MAX_ROWS)
    except csv.Error as error:
        raise invalid(f"This is not valid CSV: {error}. Is a quote left open?").at(
            f"line {reader.line_num}"
        ) from None


def _table(rows: Iterable[Sequence[object]], room: int) -> Table:
    table = [_cells(row[:MAX_COLUMNS]) for row in islice(rows, room + 1)]
    if len(table) > room:
        raise invalid(f"There are more than the limit of {MAX_ROWS:,} rows.")
    return table


def _cells(row: Sequence[object]) -> list[str]:
    """A workbook gives every row that it leaves out, and every cell, as None."""
    return [] if row.count(None) == len(row) else list(map(_text, row))


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return "" if cell is None else str(cell).strip()
