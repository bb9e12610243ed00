"""The months among which a page lets one choose."""

from calendar import monthrange
from datetime import date, datetime

from tenure.core.ledger.months import Month

_OFFERED = 36


def recent_months(now: datetime) -> list[tuple[str, str]]:
    """Each as an operation takes it and as people read it, the latest first."""
    months = (Month(now.year, now.month).plus(-ago) for ago in range(_OFFERED))
    return [(str(month), f"{date(*month, 1):%b %Y}") for month in months]


def days_of(month: str) -> dict[str, str]:
    """The first and last day of `2027-03`, as a list of jobs takes them; else nothing."""
    try:
        first = date.fromisoformat(f"{month}-01")
    except ValueError:
        return {}
    return {"start": str(first), "end": f"{month}-{monthrange(first.year, first.month)[1]}"}
