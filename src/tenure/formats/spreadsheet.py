"""CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import TextIO

_FORMULA = re.compile(r"[\t\r\n]|\s*[-+=@\uff0b\uff0d\uff1d\uff20]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")


def write_csv(stream: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Write the rows, the header first among them. Open a file for this with `newline=""`."""
    csv.writer(stream).writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    text = f"{value:f}" if isinstance(value, Decimal) else str(value)
    # Service units travel as text, and a refund must still add up.
    is_formula = _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text
