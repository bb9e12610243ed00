"""Times and durations as people type them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from fractions import Fraction
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from tenure.core.refusal import Refusal, invalid, quoted, suggestion
from tenure.core.times import DAY, HOUR, MINUTE, moment, seconds_of

MAX_DURATION = 3660 * DAY
# A day inside the range of `datetime`, so that the time exists in every zone.
LAST_TIME = seconds_of(datetime(9999, 12, 30, tzinfo=UTC))

_UNITS = {
    spelling: size
    for size, spellings in (
        (1, "s sec secs second seconds"),
        (MINUTE, "m min mins minute minutes"),
        (HOUR, "h hr hrs hour hours"),
        (DAY, "d day days"),
        (7 * DAY, "w week weeks"),
    )
    for spelling in spellings.split()
}
_PART = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,9})?)\s*([a-z]+)\s*")
_SLURM_DURATION = re.compile(
    r"(?:([0-9]{1,6})-)?([0-9]{1,6}):([0-5][0-9]):([0-5][0-9])"
    r"|([0-9]{1,6})-([0-9]{1,2})(?::([0-5][0-9]))?"
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NAMED_DAY = re.compile(r"(?:([a-z]{3,9})\s*)?(?:([01]?[0-9]|2[0-3]):([0-5][0-9]))?")
_YEAR_FIRST = re.compile(r"([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})(?:[ t]+([0-9].*))?")
_YEAR_LAST = re.compile(r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2,4}\b")
# With the zone's abbreviation, as `show_time` writes it.
_AS_SHOWN = re.compile(r"([0-9-]{10} [0-9:]{4,8}) (?!utc)([a-z]{3,5})")
# zoneinfo imports a package for each part of a name that it does not find.
_ZONE = re.compile(r"[A-Za-z][\w+-]*(?:/[A-Za-z][\w+-]*){0,3}", re.ASCII)
_zones = cache(available_timezones)


def parse_zone(name: str) -> ZoneInfo:
    if _ZONE.fullmatch(name):
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(name)
    hint = suggestion(name, _zones()) or " Write it like America/Chicago or UTC."
    raise invalid(f"{quoted(name)} is not a time zone.{hint}")


@lru_cache(maxsize=1024)
def parse_duration(text: str) -> int:
    """Seconds, from `90s`, `1.5h`, `2d4h` or Slurm's `1-12:00:00`."""
    seconds = _seconds_in(text.strip().lower())
    if seconds is None:
        raise invalid(f"{quoted(text)} is not a duration. Write 90s, 45m, 4h, 2d or 1-12:00:00.")
    if seconds < 1:
        raise invalid(f"The duration {quoted(text)} must be at least one second.")
    if seconds > MAX_DURATION:
        raise invalid(f"The duration {quoted(text)} is over the limit of {MAX_DURATION // DAY}d.")
    return seconds


def parse_time(text: str, now: int, zone: tzinfo, *, end: bool = False, after: int = 0) -> int:
    """The time meant, in the zone unless it has an offset. As an `end`, a bare day is included.

    A weekday or a bare time is the next such, counted from `after` if that is still to come.
    """
    words = text.strip().lower()
    if words == "now":
        return now
    if words[:1] in ("+", "-"):
        return _in_range(now + int(f"{words[0]}1") * parse_duration(words[1:]), text)
    if shown := _AS_SHOWN.fullmatch(words):
        words = shown[1]
    since = now if words.startswith(("today", "tomorrow")) else max(now, after)
    try:
        when = _written_date(words, end) or _named_day(words, since, zone, end)
    except (ValueError, OverflowError) as error:
        raise _not_a_time(text, "" if "isoformat" in str(error) else f"{error}.") from None
    if when is None:
        ambiguous = _YEAR_LAST.match(words)
        raise _not_a_time(text, "its day and month could be either way round." if ambiguous else "")
    if when.tzinfo is None:
        when = _abbreviated(when, zone, shown[2]) if shown else _in_zone(when, zone)
    return _in_range(seconds_of(when), text)


def _seconds_in(words: str) -> int | None:
    if clock := _SLURM_DURATION.fullmatch(words):
        fields = clock.groups()[:4] if clock[2] else clock.groups()[4:]
        return sum(
            int(n or 0) * size for n, size in zip(fields, (DAY, HOUR, MINUTE, 1), strict=False)
        )
    parts = _PART.findall(words[:100])
    if not parts or _PART.sub("", words, count=10) or any(u not in _UNITS for _, u in parts):
        return None
    return int(sum(Fraction(number) * _UNITS[unit] for number, unit in parts))


def _written_date(words: str, end: bool) -> datetime | None:
    if written := _YEAR_FIRST.fullmatch(words):
        day = date(int(written[1]), int(written[2]), int(written[3]))
        if not written[4]:
            return _edge_of(day, end)
        clock = re.sub(r"^[0-9]:", r"0\g<0>", written[4]).replace("utc", "z").replace(" ", "")
        return datetime.fromisoformat(f"{day}T{clock.upper()}")
    return datetime.fromisoformat(words.upper()) if re.match(r"[0-9]{8}t", words) else None


def _named_day(words: str, now: int, zone: tzinfo, end: bool) -> datetime | None:
    """`thu 09:00`, `tomorrow` or `14:00`. A weekday or a bare time means the next such."""
    named = _NAMED_DAY.fullmatch(words)
    if not named or not words:
        return None
    local = moment(now).astimezone(zone).replace(tzinfo=None)
    name = named[1] or ""
    for ahead in {"today": [0], "tomorrow": [1]}.get(name, range(8)):
        day = local.date() + timedelta(days=ahead)
        when = _edge_of(day, end)
        if named[2]:
            when = datetime.combine(day, time(int(named[2]), int(named[3])))
        is_next = _WEEKDAYS[day.weekday()].startswith(name) and when >= local.replace(second=0)
        if is_next or name in ("today", "tomorrow"):
            return when
    return None


def _edge_of(day: date, end: bool) -> datetime:
    # fold=1 marks a day's edge, which nobody typed and so is never refused as ambiguous.
    return datetime.combine(day + timedelta(days=end and day < date.max), time(fold=1))


def _in_zone(naive: datetime, zone: tzinfo) -> datetime:
    first, second = naive.replace(tzinfo=zone, fold=0), naive.replace(tzinfo=zone, fold=1)
    if naive.fold or first.utcoffset() == second.utcoffset():
        return first
    what = "happens twice" if seconds_of(first) < seconds_of(second) else "does not exist"
    choices = [when.isoformat() for when in (first, second)]
    raise invalid(
        f"{naive:%Y-%m-%d %H:%M} {what} in {zone}, where the clocks change. "
        f"Write {choices[0]} or {choices[1]}.",
        choices=choices,
    )


def _abbreviated(naive: datetime, zone: tzinfo, abbreviation: str) -> datetime:
    readings = [naive.replace(tzinfo=zone, fold=fold) for fold in (0, 1)]
    if not (named := [when for when in readings if (when.tzname() or "").lower() == abbreviation]):
        raise invalid(
            f"{zone} is on {readings[0].tzname()} at {naive:%Y-%m-%d %H:%M}, not "
            f"{abbreviation.upper()}. For another zone, write its offset, such as +01:00."
        )
    return named[0] if len(named) == 1 else _in_zone(naive, zone)


def _in_range(seconds: int, text: str) -> int:
    if seconds < 0:
        raise invalid(f"{quoted(text)} is before 1970.")
    return min(seconds, LAST_TIME)


def _not_a_time(text: str, reason: str) -> Refusal:
    return invalid(
        f"{quoted(text)} is not a time{': ' + reason if reason else '.'} "
        "Write 2027-03-01 09:00, thu 09:00, now or +2h."
    )
