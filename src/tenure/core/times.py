"""Time is whole UTC seconds. These are its spellings on the way out."""

from datetime import UTC, datetime, timedelta, tzinfo

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def moment(time: int) -> datetime:
    return _EPOCH + timedelta(seconds=time)


def seconds_of(when: datetime) -> int:
    return (when - _EPOCH) // timedelta(seconds=1)


def iso(time: int) -> str:
    return f"{moment(time):%Y-%m-%dT%H:%M:%SZ}"


def show_time(time: int, zone: tzinfo) -> str:
    """The time as people at the site read it, with seconds only where they matter."""
    local = moment(time).astimezone(zone)
    return local.strftime("%Y-%m-%d %H:%M:%S %Z" if local.second else "%Y-%m-%d %H:%M %Z")


def show_duration(seconds: int) -> str:
    """A duration that can be typed back in: `1d2h30m`."""
    parts = []
    for unit, size in (("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", 1)):
        count, seconds = divmod(seconds, size)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"
