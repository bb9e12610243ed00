"""How amounts and times read on a page. Times are in the site's zone."""

import json
from collections.abc import Callable, Mapping
from datetime import datetime, time, timedelta
from decimal import ROUND_DOWN, Decimal
from typing import Any

from jinja2 import pass_context
from jinja2.runtime import Context

from tenure.core import hostlist
from tenure.core.leases.want import counted
from tenure.core.times import DAY, HOUR, MINUTE

_NOUNS = {"cpu": "CPU", "gpu": "GPU", "memory": "GiB", "disk": "GiB disk"}
_CENT = Decimal("0.01")


def number(value: Decimal | float) -> str:
    """For reading at a glance. It is rounded toward zero, so that what is left is really there."""
    decimal = Decimal(str(value))
    return exact(decimal.quantize(_CENT if abs(decimal) < 1000 else Decimal(1), ROUND_DOWN) + 0)


def exact(value: Decimal) -> str:
    return f"{value.normalize():,f}"


def short(value: float) -> str:
    """For an axis: `250k`."""
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"


def unit(type_: str) -> str:
    return _NOUNS.get(type_, type_)


def amounts(by_type: Mapping[str, float]) -> str:
    """`16 CPUs, 64 GiB`."""
    return ", ".join(
        f"{number(n)} {unit(type_)}{'s' * (n != 1 and 'GiB' not in unit(type_))}"
        for type_, n in by_type.items()
    )


def length(seconds: float) -> str:
    """Its two largest units: `2 d 4 h`."""
    parts, rest = [], int(seconds)
    for name, size in (("d", DAY), ("h", HOUR), ("min", MINUTE)):
        count, rest = divmod(rest, size)
        if count:
            parts.append(f"{count} {name}")
    return " ".join(parts[:2]) or f"{rest} s"


def roughly(span: timedelta) -> str:
    seconds = abs(span.total_seconds())
    for name, size, least in (("month", 30.44 * DAY, 3), ("day", DAY, 2), ("hour", HOUR, 2)):
        if seconds >= least * size:
            return counted(round(seconds / size), name)
    return counted(max(round(seconds / MINUTE), 1), "minute")


def plain(value: object) -> str:
    """A value from the journal's details."""
    if isinstance(value, dict) and value.keys() == {"from", "to"}:
        return f"{plain(value['from'])} → {plain(value['to'])}"
    if value is None:
        return "none"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _day(when: datetime, now: datetime) -> str:
    return f"{when.day} {when:%b %Y}"


def _last_day(end: datetime, now: datetime) -> str:
    """A term that ends at midnight is known by the day before, as it was typed."""
    return _day(end - timedelta(seconds=1), now)


def _clock(when: datetime, now: datetime) -> str:
    year = "" if when.year == now.year else f" {when.year}"
    return f"{when:%a} {when.day} {when:%b}{year}, {when:%H:%M}"


def _from_now(when: datetime, now: datetime) -> str:
    return f"in {roughly(when - now)}" if when > now else f"{roughly(when - now)} ago"


def _typed_end(end: datetime, now: datetime) -> str:
    """As the value of a field."""
    is_midnight = end.time() == time()
    return f"{end - timedelta(days=1):%Y-%m-%d}" if is_midnight else f"{end:%Y-%m-%dT%H:%M}"


def _local(show: Callable[[datetime, datetime], str]) -> Callable[..., str]:
    @pass_context
    def in_site_zone(context: Context, when: datetime | str | None, otherwise: str = "") -> str:
        if when is None:
            return otherwise
        now = context["visit"].now
        given = datetime.fromisoformat(when) if isinstance(when, str) else when
        return show(given.astimezone(now.tzinfo), now)

    return in_site_zone


FILTERS: dict[str, Callable[..., Any]] = {
    "amounts": amounts,
    "clock": _local(_clock),
    "counted": counted,
    "day": _local(_day),
    "exact": exact,
    "from_now": _local(_from_now),
    "hostlist": hostlist.compress,
    "last_day": _local(_last_day),
    "length": length,
    "number": number,
    "plain": plain,
    "roughly": roughly,
    "typed_end": _local(_typed_end),
    "unit": unit,
}
