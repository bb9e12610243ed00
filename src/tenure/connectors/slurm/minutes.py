"""From the minutes that are left to a GrpTRESMins.

Slurm compares that limit with a counter of its own, which decays, can be reset, and knows nothing
of leases or other clusters. So the limit is that counter plus what is left.
"""

from typing import NamedTuple

from tenure.connectors.slurm.wanted import Minutes

# Slurm multiplies a limit by 60 in 64 bits.
_MOST = 10**15
# Its counter is whole minutes.
_ROUNDING = 2
# That counter and the ledger each count a running job only now and then.
_LAG_MINUTES = 12


class Gauge(NamedTuple):
    """What Slurm shows of one TRES of one association."""

    limit: int | None
    used: int
    # The minutes that running jobs may still take, less those that leases cover.
    running: int
    # How much of the TRES running jobs have.
    width: int


def limit_for(minutes: Minutes, seen: Gauge) -> int:
    """The limit that Slurm has, unless it should move by enough to matter."""
    lag = _ROUNDING + seen.width * _LAG_MINUTES
    # Each bound, with how far Slurm's limit may be from it.
    bounds = [] if minutes.fixed is None else [(minutes.fixed, 0)]
    if minutes.granted is not None:
        if abs(seen.used - minutes.used) <= lag:
            bounds.append((minutes.granted, 0))
        else:
            bounds.append((seen.used + max(0, minutes.granted - minutes.used), lag))
    if minutes.within_cap is not None:
        bounds.append((seen.used + seen.running + minutes.within_cap, lag))
    if minutes.affordable is not None:
        # When little is left, every minute matters.
        leeway = min(_ROUNDING, minutes.affordable // 10) + minutes.affordable // 1000
        is_sinking = minutes.is_draining and minutes.affordable < (seen.limit or 0)
        leeway *= bool(seen.used or seen.width or is_sinking)
        bounds.append((seen.used + seen.running + minutes.affordable, leeway))
    limit, leeway = min(bounds)
    limit = min(max(limit, 0), _MOST)
    return seen.limit if seen.limit is not None and abs(seen.limit - limit) <= leeway else limit
