"""How amounts and times read on a page. Times are in the site's zone."""

import calendar
import decimal
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import ROUND_DOWN, ROUND_UP, Decimal
from typing import Any

from jinja2 import pass_context
from jinja2.runtime import Context

from tenure.contract.money import LedgerEntry
from tenure.contract.reports import Balance, StatementLine
from tenure.contract.resources import Resource
from tenure.core import hostlist
from tenure.core.ledger.entries import GRANTING
from tenure.core.times import DAY, HOUR, MINUTE
from tenure.core.wording import counted

_NOUNS = {"cpu": "CPU", "gpu": "GPU", "memory": "GiB", "disk": "GiB disk"}
# A day that is sooner than this needs no year.
_NEAR = timedelta(days=300)
# What never ends is given the last year that there is.
_NEVER = 9999
_JOURNAL_TIME = re.compile(r"2[0-9-]{9}T[0-9:]{8}Z")
_MONTHS = tuple(calendar.month_abbr)
_CENT = Decimal("0.01")
# What Slurm counts for a job beside its hardware.
_NOT_HARDWARE = ("billing", "energy", "node")
_LEASE_NEWS = {
    "act": "Action asked for",
    "acted": "Action ended",
    "admit": "Left the queue",
    "adopt": "Adopted",
    "apply": "Changed",
    "clear": "Cleared",
    "create": "Booked",
    "cut": "Cut back",
    "end": "Ended",
    "evict": "Evicted",
    "expire": "Expired",
    "extend": "Extended",
    "fail": "Failed",
    "force": "Quarantine lifted",
    "grow": "Grown",
    "lapse": "Lapsed",
    "linger": "Still being cleared",
    "lose": "Lost hardware",
    "modify": "Change asked for",
    "move": "Moved",
    "preempt": "Preempted",
    "provision": "Being set up",
    "quarantine": "Quarantined",
    "queue": "Joined the queue",
    "redeem": "Redeemed",
    "refuse": "Refused by the cluster",
    "release": "Released",
    "replace": "Given other hardware",
    "revert": "Change undone",
    "shrink": "Partly released",
    "start": "Started",
    "wait": "Delayed",
    "warn": "Overlaps maintenance",
}


def number(value: Decimal | float) -> str:
    """For reading at a glance. It is rounded toward zero, so that what is left is really there."""
    written = value if isinstance(value, Decimal) else Decimal(str(value))
    return exact(written.quantize(_CENT if abs(written) < 100 else Decimal(1), ROUND_DOWN) + 0)


def exact(value: Decimal) -> str:
    return f"{value.normalize():,f}"


def cents(value: Decimal) -> str:
    """For columns that are added up by eye."""
    return f"{value:,.2f}"


def signed(entry: LedgerEntry | StatementLine) -> str:
    """What it does to the balance."""
    amount = entry.amount if entry.kind in GRANTING else -entry.amount
    return f"{amount:+,.2f}".replace("-", "\N{MINUS SIGN}")


def is_falling_short(balance: Balance) -> bool:
    """Whether, at the present pace, the budget runs out before the term does."""
    return bool(balance.runs_out and balance.end and balance.runs_out < balance.end)


def shortfall(balance: Balance) -> Decimal:
    assert balance.runs_out
    assert balance.end
    days = Decimal((balance.end - balance.runs_out) / timedelta(days=1))
    return decimal.Context(prec=2, rounding=ROUND_UP).multiply(balance.per_day, days)


def short(value: float) -> str:
    """For an axis: `250k`."""
    for least, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= least:
            return f"{value / least:g}{suffix}"
    return f"{value:g}"


def unit(type_: str) -> str:
    return _NOUNS.get(type_, type_)


def amounts(by_type: Mapping[str, float]) -> str:
    """`16 CPUs, 64 GiB`."""
    return ", ".join(
        f"{number(n)} {unit(type_)}{'s' * (n != 1 and 'GiB' not in unit(type_))}"
        for type_, n in by_type.items()
    )


def size(by_type: Mapping[str, float]) -> str:
    """Of a job or a node."""
    return amounts({type_: n for type_, n in by_type.items() if type_ not in _NOT_HARDWARE})


def rate(resource: Resource) -> str:
    return f"{exact(resource.rate)} SU per {unit(resource.type)}-hour" if resource.rate else "Free"


def duration(seconds: float) -> str:
    """Its two largest units: `2 d 4 h`."""
    parts, rest = [], int(seconds)
    for name, length in (("d", DAY), ("h", HOUR), ("min", MINUTE)):
        count, rest = divmod(rest, length)
        if count:
            parts.append(f"{count} {name}")
    return " ".join(parts[:2]) or f"{rest} s"


def roughly(span: timedelta) -> str:
    seconds = abs(span.total_seconds())
    for name, length, least in (("month", 30.44 * DAY, 3), ("day", DAY, 2), ("hour", HOUR, 2)):
        if seconds >= least * length:
            return counted(round(seconds / length), name)
    return counted(max(round(seconds / MINUTE), 1), "minute")


def lease_news(action: str) -> str:
    verb = action.removeprefix("lease.")
    return _LEASE_NEWS.get(verb, verb.capitalize())


@pass_context
def details(context: Context, found: Mapping[str, Any]) -> list[str]:
    """Those of an entry of the journal, each in a few words."""

    def words(name: str, value: Any) -> str:
        if name == "total_su":
            return f"price: {number(Decimal(value))} SU"
        if name == "amounts":
            return amounts(value)
        return f"{name.replace('_', ' ')}: {plain(context, value)}"

    # A lease that joins the queue has no price yet, which is not to say that it is free.
    unpriced = "total_su" if "asks" in found else None
    return [words(name, value) for name, value in found.items() if name != unpriced]


def plain(context: Context, value: object) -> str:
    if isinstance(value, dict) and value.keys() == {"from", "to"}:
        return f"{plain(context, value['from'])} → {plain(context, value['to'])}"
    if isinstance(value, dict):
        return ", ".join(f"{key} {plain(context, part)}" for key, part in value.items())
    if isinstance(value, list):
        return ", ".join(plain(context, part) for part in value)
    if isinstance(value, str) and _JOURNAL_TIME.fullmatch(value):
        with suppress(ValueError):
            return _local(_clock)(context, value, "never")
    return "none" if value in (None, "") else str(value)


def _day(when: datetime, now: datetime) -> str:
    return f"{when.day} {_MONTHS[when.month]} {when.year}"


def _near_day(when: datetime, now: datetime) -> str:
    return f"{when.day} {_MONTHS[when.month]}" if when - now < _NEAR else _day(when, now)


def _last_day(end: datetime, now: datetime) -> str:
    """A term that ends at midnight is known by the day before, as it was typed."""
    return _day(end - timedelta(seconds=1), now)


def _clock(when: datetime, now: datetime) -> str:
    year = "" if when.year == now.year else f" {when.year}"
    return f"{when:%a} {when.day} {when:%b}{year}, {when:%H:%M}"


def _from_now(when: datetime, now: datetime) -> str:
    return f"in {roughly(when - now)}" if when > now else f"{roughly(when - now)} ago"


def _typed_start(start: datetime, now: datetime) -> str:
    return f"{start:%Y-%m-%dT%H:%M:%S}".removesuffix(":00")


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
        if given.year >= _NEVER:
            return otherwise
        return show(given.astimezone(now.tzinfo), now)

    return in_site_zone


FILTERS: dict[str, Callable[..., Any]] = {
    "amounts": amounts,
    "cents": cents,
    "clock": _local(_clock),
    "counted": counted,
    "day": _local(_day),
    "details": details,
    "duration": duration,
    "exact": exact,
    "from_now": _local(_from_now),
    "hostlist": hostlist.compress,
    "last_day": _local(_last_day),
    "lease_news": lease_news,
    "month": lambda text: f"{date.fromisoformat(f'{text}-01'):%b %Y}",
    "near_day": _local(_near_day),
    "number": number,
    "rate": rate,
    "roughly": roughly,
    "shortfall": shortfall,
    "signed": signed,
    "size": size,
    "tail": lambda text, most: text if len(text) <= most else f"…{text[1 - most :]}",
    "typed_end": _local(_typed_end),
    "typed_start": _local(_typed_start),
    "unit": unit,
    "upper_first": lambda text: text[:1].upper() + text[1:],
    "zipped": zip,
}
