"""Finding the header of sacct's output, and from it the layout of the rows."""

import re
from collections.abc import Collection, Sequence
from itertools import chain, islice
from typing import TextIO

from tenure.core.refusal import invalid
from tenure.formats.places import located
from tenure.formats.sacct.columns import COMMAND, check_chargeable, column_name, is_header
from tenure.formats.sacct.fixed_width import RULE, FixedWidth
from tenure.formats.sacct.parsable import Parsable
from tenure.formats.sacct.rows import Lines, Rows, numbered_lines

MAX_LINES_BEFORE_HEADER = 20
MAX_HEADER_LENGTH = 20_000

_FIRST_DELIMITER = re.compile(r'[^\w "\ufeff]+')
_USUAL_DELIMITERS = "|\t;,"


def open_table(
    stream: TextIO, columns: Sequence[str] | None, dispensable: Collection[str], source: str
) -> tuple[list[str], Rows]:
    """The names of the columns, and the rows. A header, if there is one, overrules `columns`."""
    lines = numbered_lines(stream, source)
    head = list(islice(lines, MAX_LINES_BEFORE_HEADER + 2))
    with located(source):
        layout, used = _with_header(head, dispensable) or (_without_header(head, columns), 0)
        check_chargeable(layout.names)
    rest: Lines = chain(head[used:], lines)
    return layout.names, layout.rows(rest)


def _with_header(
    head: list[tuple[int, str]], dispensable: Collection[str]
) -> tuple[Parsable | FixedWidth, int] | None:
    for (number, line), (_, following) in zip(head, [*head[1:], (0, "")], strict=False):
        if len(line) > MAX_HEADER_LENGTH:
            continue
        is_ruled = len(following) <= MAX_HEADER_LENGTH and RULE.fullmatch(following)
        if is_ruled and is_header(map(column_name, line.split())):
            return FixedWidth(line, following, dispensable), number + 1
        # The shell's echo of the command lists the columns too.
        if "sacct " not in line and (delimiter := _delimiter_of_header(line)):
            names = [column_name(title) for title in line.split(delimiter)]
            if is_header(names):
                return Parsable(names, delimiter, is_quoted='"' in line), number
    return None


def _delimiter_of_header(line: str) -> str | None:
    match = _FIRST_DELIMITER.search(line.lstrip(_USUAL_DELIMITERS + "#"))
    return match and match[0]


def _without_header(head: list[tuple[int, str]], columns: Sequence[str] | None) -> Parsable:
    lines = [line for _, line in head if line.strip()]
    if any("\0" in line for line in lines[:1]):
        raise invalid("This is not UTF-8 text. Save it as UTF-8 and try again.")
    if not columns:
        raise invalid(
            "No header names sacct's columns. Name them with --columns, or use this command: "
            + COMMAND
        )
    names = [column_name(title) for title in columns]
    for delimiter in _USUAL_DELIMITERS:
        if rows := [line for line in lines if line.count(delimiter) >= len(names) - 1]:
            # `sacct -p` ends each row with the delimiter, and `sacct -P` does not.
            ended = all(r.endswith(delimiter) and r.count(delimiter) >= len(names) for r in rows)
            return Parsable([*names, ""] if ended else names, delimiter)
    if lines:
        raise invalid(
            f"--columns names {len(names)} columns, but no row at the top has that many fields. "
            "Without a header, the output must be parsable (sacct -P)."
        )
    return Parsable(names, "|")
