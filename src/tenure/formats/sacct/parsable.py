"""sacct's parsable layout, in which free text may hold the delimiter and line breaks."""

import csv
from collections.abc import Iterator
from itertools import groupby

from tenure.formats.sacct.columns import FREE_TEXT, READ, SHAPES, column_name
from tenure.formats.sacct.rows import BadRow, Lines, Row, Rows

MAX_SURPLUS_FIELDS = 200


class Parsable:
    def __init__(self, names: list[str], delimiter: str, is_quoted: bool = False) -> None:
        self.names = names
        self._delimiter = delimiter
        # sacct never quotes, but a spreadsheet that has saved its output does.
        self._may_quote = len(delimiter) == 1 and (is_quoted or delimiter in ",;\t")
        # Commas also divide TRES and host lists, so a surplus one could be anywhere.
        free = [name in FREE_TEXT and delimiter != "," for name in names]
        self._first_free = free.index(True) if any(free) else len(names)
        opening = enumerate(names[: self._first_free])
        self._opening = [(index, SHAPES[name]) for index, name in opening if name in SHAPES]
        runs = groupby(range(len(names)), free.__getitem__)
        self._segments = [list(indexes) for is_free, indexes in runs if not is_free]

    def rows(self, lines: Lines) -> Rows:
        width = len(self.names)
        job = self.names.index("jobidraw" if "jobidraw" in self.names else "jobid")
        has_free_text = self._first_free < width
        rows = self._split(lines)
        for number, fields in self._rejoined(rows) if has_free_text else rows:
            has_id = len(fields) == width and fields[job][:1].isdigit()
            if not has_id and self._is_padding(fields):
                continue
            if len(fields) == width:
                yield number, fields
            elif has_free_text and width < len(fields) <= width + MAX_SURPLUS_FIELDS:
                yield from self._realigned(number, fields)
            else:
                yield self._miscounted(number, fields)

    def _split(self, lines: Lines) -> Iterator[Row]:
        delimiter, may_quote = self._delimiter, self._may_quote
        for number, line in lines:
            is_quoted = may_quote and '"' in line
            yield number, self._unquote(line) if is_quoted else line.split(delimiter)

    def _rejoined(self, rows: Iterator[Row]) -> Iterator[Row]:
        """Put together each row that line breaks in its free text have divided."""
        width = len(self.names)
        first, row = next(rows, (0, [""]))
        is_broken = None  # Found out only when a short line raises the question.
        for number, fields in rows:
            if len(row) < width or len(fields) < width:
                if is_broken is None:
                    is_broken = self._is_broken(row)
                if is_broken and not self._begins_row(fields):
                    if len(fields) > 1:
                        row += fields[1:]  # The first is more of the free text, which is not kept.
                        is_broken = None
                    continue
            yield first, row
            first, row, is_broken = number, fields, None
        yield first, row

    def _is_broken(self, fields: list[str]) -> bool:
        if not self._first_free < len(fields) <= len(self.names) + MAX_SURPLUS_FIELDS:
            return False
        return any(fields) and self._opens_well(fields) and not self._fits(fields)

    def _begins_row(self, fields: list[str]) -> bool:
        """A row that was cut short must not swallow the one after it."""
        if self._opening and len(fields) > self._first_free and self._opens_well(fields):
            return True
        return self._fits(fields)

    def _opens_well(self, fields: list[str]) -> bool:
        return all(shape.fullmatch(fields[index]) for index, shape in self._opening)

    def _fits(self, fields: list[str]) -> bool:
        surplus = len(fields) - len(self.names)
        return 0 <= surplus <= MAX_SURPLUS_FIELDS and all(self._shifts(fields))

    def _unquote(self, line: str) -> list[str]:
        try:
            return next(csv.reader([line], delimiter=self._delimiter, strict=True))
        except csv.Error:
            return line.split(self._delimiter)

    def _is_padding(self, fields: list[str]) -> bool:
        """A blank row, or the header again where files have been joined."""
        is_header = len(fields) == len(self.names) and list(map(column_name, fields)) == self.names
        return is_header or not "".join(fields).strip()

    def _miscounted(self, number: int, fields: list[str]) -> BadRow:
        problem = f"Expected {len(self.names)} fields, but found {len(fields)}."
        if self._first_free < len(self.names) < len(fields) - MAX_SURPLUS_FIELDS:
            problem += f" Free text may hold at most {MAX_SURPLUS_FIELDS} delimiters."
        return BadRow(number, problem)

    def _realigned(self, number: int, fields: list[str]) -> Rows:
        """The row, if every way to fit its surplus into free text gives the same job."""
        choices = [{""}] * len(self.names)
        for segment, shifts in zip(self._segments, self._shifts(fields), strict=True):
            for index in segment:
                if self.names[index] in READ:
                    choices[index] = {fields[index + shift] for shift in shifts}
        named = dict(zip(self.names, choices, strict=True))
        ids = named.get("jobidraw", named.get("jobid"))
        if not all(choices):
            yield self._miscounted(number, fields)
        elif all(len(values) == 1 for values in choices):
            yield number, [min(values) for values in choices]
        elif not (ids and all("." in id_ for id_ in ids)):  # A step is not charged in any case.
            yield BadRow(
                number,
                f"Free text holds {self._delimiter!r}, and the row can be read in more than one "
                "way. Run sacct without JobName, Comment and other columns that users write.",
            )

    def _shifts(self, fields: list[str]) -> list[list[int]]:
        """For each run of columns between free text, how far to the right it may have moved."""
        surplus = len(fields) - len(self.names)
        possible = []
        least = 0
        for segment in self._segments:
            shapes = [(i, SHAPES[self.names[i]]) for i in segment if self.names[i] in SHAPES]
            first = surplus if segment[-1] == len(self.names) - 1 else least
            last = 0 if segment[0] == 0 else surplus
            shifts = [
                shift
                for shift in range(first, last + 1)
                if all(shape.fullmatch(fields[index + shift]) for index, shape in shapes)
            ]
            possible.append(shifts)
            least = min(shifts, default=least)
        most = surplus
        for shifts in reversed(possible):
            shifts[:] = [shift for shift in shifts if shift <= most]
            most = max(shifts, default=-1)
        return possible
