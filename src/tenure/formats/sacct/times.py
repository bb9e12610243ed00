"""Times and durations as sacct prints them."""

import re
from datetime import datetime, tzinfo
from itertools import product

from tenure.core.refusal import invalid, quoted

_NO_TIME = frozenset({"", "0", "none", "unknown"})
_EPOCH_DIGITS = (9, 10)
_YEAR_FIRST = re.compile(r"([12][0-9]{3})[-/.]([0-9]{2})[-/.]([0-9]{2})[-T ]([0-9]{1,2}):(.*)")
_DURATION = re.compile(r"(?:(?:([0-9]{1,4})-)?([0-9]{1,5}):)?([0-5]?[0-9]):([0-5][0-9])")
_INTO_HOUR = {f":{second // 60:02}:{second % 60:02}": second for second in range(3600)}


class Times:
    """Reads times, of which those without an offset are in one zone."""

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        # A file has few distinct hours, so most times are two look-ups and a sum.
        self._hours: dict[str, int] = {}
        # Where clocks change, a local time has two readings: the later, by the earlier.
        self.later: dict[int, int] = {}

    def read(self, text: str, column: str) -> int | None:
        """UTC seconds. Of two readings, the earlier."""
        if len(text) in _EPOCH_DIGITS and text.isdecimal():
            return int(text)
        hour = self._hours.get(text[:13])
        if hour is not None and (into_hour := _INTO_HOUR.get(text[13:])) is not None:
            return hour + into_hour
        if text != text.strip():
            return self.read(text.strip(), column)
        return None if text.lower() in _NO_TIME else self._read_date(text, column)

    def settle(
        self, submit: int | None, start: int, end: int | None, elapsed: int | None
    ) -> tuple[int, int | None]:
        """The readings of Start and End that agree best with the rest of the record."""

        def disagreement(reading: tuple[int, int | None]) -> tuple[bool, int, bool]:
            start, end = reading
            spare = 0 if end is None else end - start - (elapsed or 0)
            return spare < 0, abs(spare) if elapsed is not None else 0, start < (submit or 0)

        ends = [None] if end is None else [end, self.later.get(end, end)]
        return min(product([start, self.later.get(start, start)], ends), key=disagreement)

    def _read_date(self, text: str, column: str) -> int:
        match = _YEAR_FIRST.fullmatch(text)
        try:
            iso = "{}-{}-{}T{:0>2}:{}".format(*match.groups()) if match else ""
            moment = datetime.fromisoformat(iso)
        except ValueError:
            raise invalid(
                f"{column} is {quoted(text)}, where a time such as 2027-03-01T09:00:00 belongs. "
                "Run sacct with SLURM_TIME_FORMAT=%s."
            ) from None
        has_offset = moment.tzinfo is not None
        moment = moment if has_offset else moment.replace(tzinfo=self._zone)
        if moment.timestamp() < 0:
            raise invalid(f"{column} is {quoted(text)}, which is before 1970.")
        if has_offset:
            return int(moment.timestamp())
        earlier, later = sorted(int(moment.replace(fold=fold).timestamp()) for fold in (0, 1))
        if earlier != later:
            self.later[earlier] = later
        elif text[13:] in _INTO_HOUR and _hour_has_one_offset(moment):
            self._hours[text[:13]] = earlier - _INTO_HOUR[text[13:]]
        return earlier


def parse_duration(text: str, column: str) -> int:
    match = _DURATION.fullmatch(text.strip())
    if not match:
        raise invalid(f"{column} is {quoted(text)}, where a duration such as 1-02:30:00 belongs.")
    days, hours, minutes, seconds = match.groups("0")
    return int(days) * 86400 + int(hours) * 3600 + int(minutes) * 60 + int(seconds)


def _hour_has_one_offset(moment: datetime) -> bool:
    edges = product((0, 59), (0, 1))
    return len({moment.replace(minute=m, second=m, fold=f).utcoffset() for m, f in edges}) == 1
