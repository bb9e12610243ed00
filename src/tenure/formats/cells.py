"""Dates and numbers as spreadsheets write them in any country. A whole file settles what one
cell cannot, and what stays ambiguous is refused."""

import calendar
import re
from collections.abc import Iterable
from datetime import date

from tenure.core.refusal import invalid, quoted

# A spreadsheet adds midnight to a date that had no time.
_MIDNIGHT = re.compile(r"(?<![ t])[ t]++(?:0?0:00(?::00(?:\.0+)?)?|12:00(?::00)? ?am)$")
_WITH_TIME = re.compile(r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}[ t]+[0-9]{1,2}:.*")
_YEAR_FIRST = re.compile(
    r"([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})|(20[0-9]{2})([0-9]{2})([0-9]{2})"
)
_YEAR_LAST = re.compile(r"([0-9]{1,2})([-/.])([0-9]{1,2})\2([0-9]{4}|[0-9]{2})")
_NAMED_MONTH = re.compile(
    r"(?:([0-9]{1,2})[-. ]+([a-z]{3,})|([a-z]{3,})[. ]+([0-9]{1,2}))[-., ]+([0-9]{4}|[0-9]{2})"
)
_NUMBERS = {
    mark: re.compile(
        rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{groups} '\u2019_][0-9]{{3}})+)(?:[{mark}][0-9]+)?"
        r"(?:[eE][-+]?[0-9]{1,2})?"
    )
    for mark, groups in ((".", ","), (",", "."))
}


class Dates:
    def __init__(self, texts: Iterable[str]) -> None:
        found = [match for text in texts if (match := _YEAR_LAST.fullmatch(_plain_date(text)))]
        self._is_day_first = any(int(match[1]) > 12 or match[2] == "." for match in found)
        self._is_month_first = any(int(match[3]) > 12 for match in found)

    def read(self, text: str) -> str | None:
        """With the year first. A time of day is passed on as it is."""
        plain = _plain_date(text)
        if not plain or _WITH_TIME.fullmatch(plain):
            return text or None
        try:
            year, month, day = self._numbers(plain, text)
            return date(year + 2000 * (year < 100), month, day).isoformat()
        except ValueError:
            raise invalid(f"{quoted(text)} is not a date. Write it like 2027-03-31.") from None

    def _numbers(self, plain: str, text: str) -> tuple[int, int, int]:
        if match := _YEAR_FIRST.fullmatch(plain):
            year, month, day = map(int, filter(None, match.groups()))
        elif match := _NAMED_MONTH.fullmatch(plain):
            year, day = int(match[5]), int(match[1] or match[4])
            named = [name.lower().startswith(match[2] or match[3]) for name in calendar.month_name]
            month = named.index(True)
        elif match := _YEAR_LAST.fullmatch(plain):
            year, month, day = int(match[4]), int(match[1]), int(match[3])
            if self._is_day_first == self._is_month_first and day != month:
                raise invalid(
                    f"The dates of this file do not show whether {quoted(text)} has the day or "
                    "the month first. Format them like 2027-03-31."
                )
            month, day = (day, month) if self._is_day_first else (month, day)
        else:
            raise ValueError
        return year, month, day


class Numbers:
    def __init__(self, texts: Iterable[str], usual_mark: str | None) -> None:
        """`usual_mark` is the decimal mark to assume if no number shows it."""
        shown = {min(found) for text in texts if len(found := _readings(text)) == 1}
        self._mark = min(shown) if len(shown) == 1 else None if shown else usual_mark

    def read(self, text: str) -> str:
        """With a point for decimals, and digits not grouped."""
        readings = _readings(text)
        if not readings:
            raise invalid(f"{quoted(text)} is not an amount. Write it like 1536.5.")
        if len(values := set(readings.values())) == 1:
            return min(values)
        if self._mark is None:
            raise invalid(
                f"{quoted(text)} could be {' or '.join(sorted(values))}. "
                "Format the column without grouping its digits."
            )
        return readings[self._mark]


def _plain_date(text: str) -> str:
    return _MIDNIGHT.sub("", text.lower())


def _readings(text: str) -> dict[str, str]:
    """By the decimal mark that each assumes."""
    spaced = " ".join(text.split())
    return {
        mark: re.sub(rf"[^-+0-9eE{mark}]", "", spaced).replace(mark, ".")
        for mark, pattern in _NUMBERS.items()
        if pattern.fullmatch(spaced)
    }
