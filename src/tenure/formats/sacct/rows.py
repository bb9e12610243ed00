"""What the two layouts of sacct's output have in common."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, TextIO

from tenure.core.refusal import invalid

MAX_ROW_LENGTH = 4_000_000

Lines = Iterator[tuple[int, str]]


class BadRow(NamedTuple):
    line: int
    problem: str


# A row is its first line's number, and a field for each column.
Row = tuple[int, list[str]]
Rows = Iterator[Row | BadRow]


def numbered_lines(stream: TextIO, source: str) -> Lines:
    for number, line in enumerate(iter(partial(stream.readline, MAX_ROW_LENGTH + 1), ""), 1):
        if len(line) > MAX_ROW_LENGTH:
            refusal = invalid(f"The line is over the limit of {MAX_ROW_LENGTH:,} characters.")
            raise refusal.at(f"{source}, line {number}")
        yield number, line.rstrip("\r\n")
