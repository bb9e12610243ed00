"""The small pictures that stand in each row of a table. As macros, they would be half its cost."""

from decimal import Decimal
from functools import lru_cache

from markupsafe import Markup

_TONES = {
    "good": ("active", "add", "added", "approved", "healthy", "ok"),
    "warn": ("change", "changed", "pending", "waiting", "warning"),
    "bad": ("denied", "failed", "failing", "preempted", "problem", "remove", "spent"),
}
Amount = Decimal | float


@lru_cache(maxsize=256)
def badge(state: str) -> Markup:
    tone = next((tone for tone, states in _TONES.items() if state in states), "")
    return Markup('<span class="badge {}">{}</span>').format(tone, state.capitalize())


def meter(whole: Amount | None, first: Amount, second: Amount = 0, kind: str = "") -> Markup:
    """The numbers always stand beside it, so it is hidden from those who cannot see it."""
    if not whole or whole < 0:
        return _bars(kind, 0, 0)
    return _bars(kind, percent_of(first, whole), percent_of(float(first) + float(second), whole))


def percent_of(part: Amount, whole: Amount) -> float:
    return round(min(max(100 * float(part) / float(whole), 0), 100), 1)


def _bars(kind: str, first: float, both: float) -> Markup:
    return Markup(
        f'<svg class="meter {Markup.escape(kind) if kind else ""}" aria-hidden="true">'
        f'<rect class="second" width="{both}%" height="100%"/>'
        f'<rect class="first" width="{first}%" height="100%"/></svg>'
    )
